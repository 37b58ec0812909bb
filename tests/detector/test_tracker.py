import awkward as ak
import numpy as np
import pytest

from support import differing, events_with
from tagscan.data.truth import Origin
from tagscan.detector import measure
from tagscan.detector.measure import Region, Simulation
from tagscan.detector.settings import Detector
from tagscan.physics.helix import PARAMETERS

N = 40_000
EVERYTHING = Region(
    np.ones(N, bool),
    cone=100,
    min_pt=1e-3,
    max_d0=1e3,
    max_z0_sin_theta=1e4,
    max_v0_z0_sin_theta=1e4,
)
PION = {"pt": 2, "eta": 1, "phi": 0.5, "pdg": 211, "charge": 1}


def chunks(pool=None, particle=None, **detector):
    """N measured events that hold one particle each."""
    events = events_with([1] * N, dict.fromkeys(("pt", "eta", "phi"), 1), **PION | (particle or {}))
    return list(Simulation(Detector(**detector), 1, pool).around_jets(events, EVERYTHING))


def measured(**settings):
    return ak.concatenate(chunks(**settings))


def gun(**settings):
    """All their tracks in turn."""
    return ak.flatten(measured(**settings).tracks)


def stacked(records, names):
    return np.stack([np.asarray(records[name]) for name in names], axis=1)


def residuals(tracks):
    return stacked(tracks, PARAMETERS) - [0, 0, 0.5, np.sinh(1), 0.5]


def test_the_five_parameters_and_the_vertex_have_the_papers_widths():
    events = measured()
    tracks, widths = ak.flatten(events.tracks), [0.010, 0.100, 1e-4, 1e-3, 1e-3]
    np.testing.assert_allclose(residuals(tracks).std(axis=0), widths, rtol=0.015)
    errors = stacked(tracks, [f"{name}_error" for name in PARAMETERS])
    np.testing.assert_allclose(errors, np.tile(widths, (N, 1)))
    vertices = stacked(events.vertex, "xyz")
    np.testing.assert_allclose(vertices.std(axis=0), [0.05, 0.05, 0.1], rtol=0.015)


def test_scales_reuse_the_same_deviates():
    nominal, worse, mismodelled = gun(), gun(resolution_scale=1.5), gun(mismodel_scale=1.5)
    for tracks, assumed in ((worse, 1.5), (mismodelled, 1)):
        np.testing.assert_allclose(residuals(tracks), 1.5 * residuals(nominal), atol=1e-12)
        np.testing.assert_allclose(tracks.d0_error, assumed * 0.010)
    wide, usual = (stacked(measured(primary_vertex={"scale": s}).vertex, "xyz") for s in (2, 1))
    np.testing.assert_allclose(wide, 2 * usual)


def test_a_lower_efficiency_keeps_a_subset_of_the_same_tracks():
    most, fewer = (np.asarray(gun(efficiency_scale=e).d0) for e in (0.95, 0.9))
    assert (len(most) / N, len(fewer) / N) == pytest.approx((0.95, 0.9), abs=0.005)
    assert np.isin(fewer, most).all()


def test_scattering_and_tables_depend_on_pt_and_eta():
    table = {"pt": [0, 1.5], "eta": [0, 0.8], "values": [[0.1, 0.2], [0.3, 0.4]]}
    formula = {"constant": 0.01, "scattering": 0.06}
    tracks = gun(
        resolution={"d0": formula, "z0": formula, "phi": {"pt": [0, 1], "values": [1e-3, 2e-3]}},
        efficiency=table,
    )
    expected = [
        np.hypot(0.01, 0.03 * np.cosh(1) ** 0.5),
        np.hypot(0.01, 0.03 * np.cosh(1) ** 1.5),
        2e-3,
    ]
    np.testing.assert_allclose(residuals(tracks)[:, :3].std(axis=0), expected, rtol=0.025)
    assert len(tracks) / N == pytest.approx(0.4, abs=0.01)


def test_assumed_widths_follow_the_measured_momentum_not_the_true():
    tracks = gun(resolution={"d0": {"constant": 1e-9, "scattering": 0.06}, "inverse_pt": 0.05})
    expected = 0.06 * abs(tracks.q_over_pt) * (1 + tracks.cot**2) ** 0.25
    np.testing.assert_allclose(tracks.d0_error, expected)


def test_tails_widen_only_the_smearing():
    tracks = gun(tails={"fraction": 0.1, "scale": 4})
    assert ak.var(tracks.d0) / 0.010**2 == pytest.approx(0.9 + 0.1 * 16, rel=0.06)
    assert ak.all(tracks.d0_error == 0.010)


def test_acceptance_in_eta_and_production_radius():
    assert len(gun(max_eta=0.9)) == 0
    assert [len(gun(particle={"x": 80}, max_radius=r)) for r in (79, 81)] == [0, N]


def test_photons_convert_at_the_rate_and_radius_of_the_material():
    layer = {"radius": 30, "radiation_lengths": 0.1, "interaction_lengths": 0}
    events = measured(particle={"pdg": 22, "charge": 0, "pt": 20}, material=[layer])
    pairs, tracks = events.tracks[ak.num(events.tracks) > 0], ak.flatten(events.tracks)
    assert len(tracks) / 2 / N == pytest.approx(1 - np.exp(-7 / 9 * 0.1 * np.cosh(1)), rel=0.04)
    assert ak.all(tracks.origin == Origin.MATERIAL.value)
    assert np.median(ak.sum(pairs.pt, axis=1)) == pytest.approx(20, rel=0.01)
    # A track that leaves radius r radially misses the beam by r^2 / 2R.
    soft = tracks[(tracks.pt > 0.5) & (tracks.pt < 2)]
    sagitta = 30**2 / 2 * 0.6e-3 / soft.pt
    assert np.median(abs(soft.d0) / sagitta) == pytest.approx(1, abs=0.02)


def test_hadrons_interact_and_muons_do_not():
    material = [{"radius": 30, "radiation_lengths": 0, "interaction_lengths": 0.1}]
    origin = gun(material=material).origin
    survived = ak.sum(origin == Origin.PROMPT.value) / N
    assert survived == pytest.approx(np.exp(-0.1 * np.cosh(1)), abs=0.006)
    assert ak.sum(origin == Origin.MATERIAL.value) > N / 10
    assert len(gun(particle={"pdg": 13}, material=material)) == N


def test_fakes_and_lepton_flags_come_at_their_rates():
    tracks = gun(fakes={"rate": 0.1, "d0": 0.5})
    fake = tracks[tracks.origin == Origin.FAKE.value]
    assert (len(fake) / N, ak.std(fake.d0)) == pytest.approx((0.1, 0.5), rel=0.05)
    muons, pions = gun(particle={"pdg": -13, "pt": 5}), gun(particle={"pt": 5})
    assert ak.mean(muons.lepton == 13) == pytest.approx(0.95, abs=0.005)
    assert ak.mean(pions.lepton == 11) == pytest.approx(0.005, abs=0.0015)


def test_pile_up_is_poisson_nested_and_spread_along_the_beam():
    collisions = ak.with_field(events_with([1, 0], **PION), [False, True], "elastic")
    pool = ak.Array(collisions, attrs={"cross_section": 100.0})

    def overlaid(**pileup):
        tracks = measured(pool=pool, pileup=pileup).tracks
        return ak.flatten(tracks[tracks.origin == Origin.PILEUP.value]), ak.num(tracks) - 1

    (low, _), (high, counts) = overlaid(luminosity=0.015), overlaid(luminosity=0.045)
    # Half are elastic.
    assert (ak.mean(counts), ak.var(counts)) == pytest.approx((2.25, 2.25), rel=0.03)
    assert np.isin(np.asarray(low.z0), np.asarray(high.z0)).all()
    assert ak.std(high.z0) == pytest.approx(56 * np.sqrt(2), rel=0.02)
    assert np.hypot(ak.mean(np.cos(high.phi)), ak.mean(np.sin(high.phi))) < 0.015
    assert ak.mean(overlaid(mean=6)[1]) == pytest.approx(6, rel=0.01)  # inelastic only


def test_the_size_of_a_chunk_changes_nothing(monkeypatch):
    whole = measured(efficiency=0.9)
    monkeypatch.setattr(measure, "_CHUNK_TRACKS", 9000)
    pieces = chunks(efficiency=0.9)
    assert len(pieces) > 3
    # `helix` repeats the other fields, with whatever lay in the padding between them.
    assert differing(ak.concatenate(pieces), whole) <= {"tracks.helix"}
