import re

import pytest

from support import ROOT, shipped
from tagscan.errors import UserError
from tagscan.flow.plan import Plan
from tagscan.flow.samples import sample_key
from tagscan.reconstruct.channels import CHANNELS
from tagscan.study.library import Library
from tagscan.train.taggers import transformer


@pytest.mark.parametrize(
    ("study", "overrides", "message"),
    [
        ("lep_charm", {"channel": "hemisphere"}, "channel: unknown channel.*'hemispheres'"),
        ("lep_charm", {"mixture": {"uds": 0.6}}, "mixture.uds: unknown key"),
        ("lep_charm", {"mixture": {"b": None}}, "mixture.b: is required"),
        ("lep_charm", {"source": {"min_momentum": 1}}, "source.min_momentum: the thrust needs"),
        (
            "lep_charm",
            {"source": {"pythia": "23:onMode = on"}},
            "source.pythia: .*sets this itself",
        ),
        ("lep_charm", {"detector": {"pileup": {"mean": 5}}}, "detector.pileup: does not apply"),
        ("lep_charm", {"taggers": {"ann": {"select": 28}}}, "ann.select: it has only 27"),
        ("lep_charm", {"taggers": {"svm": {"solver": "exact"}}}, "svm.solver: exact takes up to"),
        ("lep_charm", {"source": {"energy": 189}}, "mixture: holds at the Z"),
        ("lep_charm", {"source": {"pythia": "WeakDoubleBoson:all = on"}}, "another process"),
        (
            "lep_charm",
            {"scans": {"resolution": {"setting": "detector.ionisation.overlap", "values": 0.1}}},
            "no effect",
        ),
        ("lep_muon", {"scans": {"dedx": {"setting": "detector.photons.angle"}}}, "no effect"),
        ("lep_muon", {"sizes": {"A": {"b": 100}}}, "sizes.A.b: unknown key"),
        ("lep_muon", {"reconstruction": {"min_momentum": 1}}, "source.min_momentum: reconstr"),
        ("lep_muon", {"taggers": {"bdt": {"features": "sv_mass"}}}, "unknown feature 'sv_mass'"),
        ("belle2", {"source": {"electron_energy": 8}}, "an Upsilon\\(4S\\) needs"),
        ("belle2", {"source": {"pythia": "ParticleDecays:mixB = on"}}, "sets this itself"),
        ("belle2", {"detector": {"acceptance": {"min_theta": 0.3}}}, "acceptance.min_theta: must"),
        ("belle2", {"detector": {"identification": {"muon": 3}}}, "muon: needs 8 value"),
        ("belle2", {"evaluation": {"headline": 0.7}}, "evaluation.headline: .*no threshold"),
        ("belle2", {"taggers": {"transformer": {"tokens": "track"}}}, "Did you mean 'tracks'"),
        ("belle2", {"taggers": {"transformer": {"tokens": {"tracks": "origin"}}}}, "'origin'"),
        ("lhc", {"taggers": {"transformer": {"features": ["pt", "label"]}}}, "feature 'label'"),
        ("lhc", {"reconstruction": {"token_tracks": {"min_pt": 0.3}}}, "token_tracks.min_pt"),
    ],
)
def test_bad_settings_are_named(study, overrides, message):
    with pytest.raises(UserError, match=message):
        shipped(study, overrides)


def test_no_channel_offers_truth_as_an_input():
    truth = {"label", "cause", "origin", "start", "species", "group", "weight", "event", "own"}
    for channel in CHANNELS.values():
        assert not truth & {*channel.features, *channel.own_token}.union(*channel.tokens.values())


def test_only_studies_with_a_transformer_need_torch(monkeypatch):
    monkeypatch.setattr(transformer, "find_spec", lambda name: None)
    needing = set()
    for name in Library([ROOT / "config"]).study_names():
        try:
            Plan(name, shipped(name)).evaluate_point("nominal")
        except UserError as error:
            assert re.search(
                r"taggers.transformer: .*pip install 'tagscan\[transformer\]'", str(error)
            )
            needing.add(name)
    assert needing == {"paper_modern", "lhc", "belle2"}


def test_a_preset_gives_defaults_that_keys_override():
    settings = {"preset": "tflat", "epochs": 2}
    tagger = shipped("belle2", {"taggers": {"transformer": settings}}).taggers["transformer"]
    assert (tagger.width, tagger.blocks, tagger.norm, tagger.epochs) == (128, 6, "post", 2)
    assert (tagger.origin_task, tagger.vertex_task) == (0, 0)


def test_counting_on_fewer_candidates_adds_shards_to_the_same_sample():
    usual, wary = (
        shipped("lep_muon"),
        shipped("lep_muon", {"source": {"candidates_per_event": 0.03}}),
    )
    assert sample_key(usual) == sample_key(wary) != sample_key(shipped("lep_charm"))
    assert wary.per_shard("muon") < usual.per_shard("muon")
    assert sample_key(shipped("lep_charm")) == sample_key(shipped("lep_bottom"))
