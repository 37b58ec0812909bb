import awkward as ak
import numpy as np
import pytest

from support import ROOT, differing, reconstructed
from tagscan.channels.jets import FURTHER, PAPER
from tagscan.data.traits import LIKELIHOODS
from tagscan.data.truth import Origin
from tagscan.detector import measure
from tagscan.detector.settings import Detector
from tagscan.study.detectors import read_detector
from tagscan.study.library import Library


def test_prompt_tracks_have_unit_significance_once_the_vertex_counts(light_shard):
    def prompt(with_vertex):
        tracks = reconstructed(light_shard, significance_with_vertex_error=with_vertex).tracks
        return tracks[tracks.origin == Origin.PROMPT.value]

    tracks = prompt(True)
    assert ak.std(tracks.d0_significance) == pytest.approx(1, rel=0.05)
    assert ak.std(tracks.z0_significance) == pytest.approx(1, rel=0.05)
    assert ak.std(prompt(False).d0_significance) == pytest.approx(np.hypot(1, 5), rel=0.05)


def test_features_agree_with_the_stored_tracks(b_shard):
    jets = reconstructed(b_shard)
    tracks = jets.tracks
    ranked = ak.fill_none(ak.pad_none(ak.sort(tracks.d0_significance, ascending=False), 3), 0)
    p = tracks.pt * np.cosh(tracks.delta_eta + jets.eta)
    expected = {
        "n_tracks": ak.num(tracks),
        "max_d0_significance": ranked[:, 0],
        "second_d0_significance": ranked[:, 1],
        "third_d0_significance": ranked[:, 2],
        "max_z0_significance": ak.fill_none(ak.max(tracks.z0_significance, axis=1), 0),
        "sv_tracks": ak.sum(tracks.in_vertex, axis=1),
        "sv_fraction": ak.sum(p * tracks.in_vertex, axis=1) / (ak.sum(p, axis=1) + 1e-30),
        "lepton_fraction": ak.fill_none(ak.max(tracks.pt[tracks.lepton > 0], axis=1), 0) / jets.pt,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(jets[name], values, rtol=2e-3, err_msg=name)
    assert ak.max(np.hypot(tracks.delta_eta, tracks.delta_phi)) < 0.401
    assert ak.max(abs(tracks.d0)) <= 3.5
    assert ak.min(tracks.pt) >= 0.5


def test_b_jets_have_vertices_and_soft_leptons_and_light_jets_few(b_shard, light_shard):
    b, light = reconstructed(b_shard), reconstructed(light_shard)
    assert ak.mean(b.sv_mass > 0) > 0.5
    assert ak.mean(light.sv_mass > 0) < 0.08
    assert np.quantile(b.sv_mass, 0.98) < 5.3
    assert 0.5 < np.median(b.lepton_pt_rel[b.lepton_pt_rel > 0]) < 1.5


def test_jets_without_a_track_stay_with_zeros(b_shard):
    jets = reconstructed(b_shard, tracks={"min_pt": 30})
    bare = jets[jets.n_tracks == 0]
    assert len(jets) == 2000
    assert len(bare)
    for name in {*PAPER, *FURTHER} - {*LIKELIHOODS, "n_vetoed"}:
        assert ak.all(np.isfinite(jets[name]))
        assert not ak.any(bare[name]), name


def test_no_feature_sees_a_particles_origin_or_the_jets_label(b_shard):
    blinded = ak.with_field(b_shard, 0 * b_shard.jets.hadron, ("jets", "hadron"))
    for name in ("particles", "shared"):
        blinded = ak.with_field(blinded, 0 * b_shard[name].origin, (name, "origin"))
    assert differing(reconstructed(b_shard), reconstructed(blinded)) == {"cause", "tracks.origin"}


@pytest.mark.parametrize("name", ["paper", "atlas"])
def test_skipping_far_particles_changes_next_to_nothing(b_shard, pool, monkeypatch, name):
    detector = read_detector(Library([ROOT / "config"]), name)[0] | {"pileup": {"mean": 20}}
    detector["primary_vertex"] = {"fitted": False}  # A fit could choose a distant collision.
    quick = reconstructed(b_shard, pool, detector=detector)
    monkeypatch.setattr(measure, "_MARGIN_WIDTHS", 1e6)
    monkeypatch.setattr(Detector, "softest_passing", lambda *_: 0)
    thorough = reconstructed(b_shard, pool, detector=detector)
    assert ak.sum(quick.tracks.origin == Origin.PILEUP.value) > 200
    changed = (quick.n_tracks != thorough.n_tracks) | (quick.sv_tracks != thorough.sv_tracks)
    changed = changed | (
        abs(quick.max_d0_significance - thorough.max_d0_significance)
        > 0.1 + 0.05 * abs(quick.max_d0_significance)
    )
    assert ak.mean(changed) < 0.01
