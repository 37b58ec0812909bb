import re

import pytest

from support import ROOT, shipped
from tagscan.channels import CHANNELS
from tagscan.data.traits import Traits
from tagscan.errors import UserError
from tagscan.flow.plan import Plan
from tagscan.flow.samples import Stock
from tagscan.study.library import Library
from tagscan.taggers import transformer


def sample_key(study):
    return Stock(study.seed, study.pipeline.source).key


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
        ("lep_charm", {"detector": {"pileup": {"mean": 5}}}, "detector.pileup: is of protons"),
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
    for traits in (CHANNELS[name].traits for name in CHANNELS.paths if name != "table"):
        assert not truth & {*traits.features, *traits.own_token}.union(*traits.tokens.values())


@pytest.mark.parametrize("name", ["label", "origin", "cause"])
@pytest.mark.parametrize("place", ["feature_sets", "own_token", "tokens"])
def test_a_users_channel_cannot_offer_truth_either(name, place):
    inputs = {"feature_sets": {}, place: (name,) if place == "own_token" else {"all": (name,)}}
    with pytest.raises(ValueError, match=f"{name}: truth cannot be"):
        Traits("toy", {"one": 1, "other": 0}, "rejection", **inputs)


def test_a_detector_may_hold_parts_that_its_channel_does_not_use():
    study = shipped("lep_charm", {"detector": {"muon_system": {"coverage": 0.5}}})
    assert study.detector.parts["muon_system"].coverage == 0.5
    assert study.pipeline == shipped("lep_charm").pipeline


def test_steps_can_be_named_by_import_path():
    changes = {
        "channel": "tagscan.channels.muons.Muons",
        "taggers": {"own": {"kind": "tagscan.taggers.fisher.Fisher"}},
    }
    study = shipped("lep_muon", changes)
    assert type(study.channel) is CHANNELS["muons"]
    assert type(study.taggers["own"]).__name__ == "Fisher"
    with pytest.raises(UserError, match=r"channel: .*Fisher is not a subclass of Channel"):
        shipped("lep_muon", {"channel": "tagscan.taggers.fisher.Fisher"})


def test_only_studies_with_a_transformer_need_torch(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(transformer, "find_spec", lambda name: None)
    needing = set()
    for name in Library([ROOT / "config"]).study_names():
        try:
            plan = Plan(name, shipped(name))
            for tagger in plan.study.taggers:
                plan.score_tagger("nominal", tagger)
        except UserError as error:
            assert re.search(
                r"taggers.transformer: .*pip install 'tagscan\[transformer\]'", str(error)
            )
            needing.add(name)
    assert needing == {"paper_modern", "lhc", "atlas", "fcc", "fcc_small", "belle2"}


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
    assert wary.source.per_shard("muon") < usual.source.per_shard("muon")
    assert sample_key(shipped("lep_charm")) == sample_key(shipped("lep_bottom"))
