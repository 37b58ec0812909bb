import awkward as ak
import numpy as np
import pytest

from support import differing, events_with, shipped
from tagscan.errors import UserError

BASE = {"scans": None, "verdicts": None, "taggers": {"transformer": {"epochs": 1}}}
TIMED = {"detector": {"timing": {"resolution": 10, "radius": 1000}}}
NEUTRALS = {
    "further_tokens": "neutrals",
    "source": {"keep": {"neutral_hadrons": True}},
    "detector": {"photons": {"stochastic": 0, "constant": 0, "angle": 0}, "neutral_hadrons": {}},
}


def candidates(study, extras=("tokens",)):
    """Of jets with a kaon, a pion, two photons and a neutron, and a photon far off."""
    particles = {
        **{"pdg": [321, 211, 22, 22, 2112, 22], "charge": [1, -1, 0, 0, 0, 0], "index": range(6)},
        **{"pt": [1, 1.2, 2, 4, 30, 9], "phi": [0, 0.05, 0.1, -0.2, 0, 2]},
    }
    values = {name: np.tile(own, 300) for name, own in particles.items()}
    events = events_with([6] * 300, {"pt": 40, "eta": 0, "phi": 0, "hadron": 0}, **values)
    return study.pipeline.candidates(events, None, "test", extras)


def test_a_detector_with_timing_gives_jets_its_track_columns_and_changes_nothing_else():
    plain, timed = shipped("paper", BASE), shipped("paper", BASE | TIMED)
    added = {*timed.taggers["transformer"].tokens["tokens"]} - {*plain.traits.tokens["tokens"]}
    assert "kaon_id" in added and "neutrals" not in timed.traits.tokens
    found = candidates(timed)
    assert differing(found, candidates(plain)) == {f"tokens.{name}" for name in added}
    tracks = ak.flatten(found.tokens)
    assert np.median(tracks.kaon_id[tracks.charge > 0]) > 0.99
    assert ak.max(tracks.kaon_id[tracks.charge < 0]) < 0.01
    assert not differing(candidates(timed, ()), candidates(plain, ()))


def test_a_point_without_the_part_keeps_the_columns():
    scan = {"timing": {"setting": "detector.timing.efficiency", "values": [0]}}
    study = shipped("paper", BASE | TIMED)
    scanned = shipped("paper", BASE | TIMED | {"scans": scan})
    assert "detector.timing" not in scanned.idle
    dump = study.model_dump(mode="json", exclude={"published"})
    del dump["detector"]["timing"]
    point = type(study).model_validate(dump)
    assert point.traits.tokens == study.traits.tokens
    assert set(ak.flatten(candidates(point).tokens.tof_mass_squared).tolist()) == {0}


def test_neutral_tokens_are_the_clusters_in_the_cone_from_the_hardest_down():
    study = shipped("paper", BASE | NEUTRALS)
    assert "neutrals" in study.taggers["transformer"].tokens
    neutrals = candidates(study).neutrals
    photons = neutrals[neutrals.is_photon]
    np.testing.assert_allclose(photons.pt_fraction.to_numpy(), [[0.1, 0.05]] * 300, rtol=1e-3)
    np.testing.assert_allclose(photons.delta_phi.to_numpy(), [[-0.2, 0.1]] * 300, rtol=1e-3)
    assert ak.mean(neutrals.pt_fraction[:, 0]) == pytest.approx(0.75, abs=0.04)


@pytest.mark.parametrize(
    ("left_out", "cause"),
    [("source", "source.keep.neutral_hadrons: must be true"), ("detector", "neutrals need")],
)
def test_neutrals_that_nothing_would_measure_are_refused(left_out, cause):
    with pytest.raises(UserError, match=cause):
        shipped("paper", BASE | {key: own for key, own in NEUTRALS.items() if key != left_out})


def test_a_misspelt_kind_of_token_is_refused():
    with pytest.raises(UserError, match=r"further_tokens.*'identification' or 'neutrals'"):
        shipped("paper", BASE | {"further_tokens": "photons"})
