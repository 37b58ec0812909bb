import numpy as np
import pytest

from tagscan.detect import events
from tagscan.detect.events import Interest, measure
from tagscan.detect.helix import COT, D0, LEPTON, ORIGIN, PHI, Q_OVER_PT, WIDTH, Z0
from tagscan.detect.settings import Detector
from tagscan.generate.origins import Origin
from tagscan.generate.settings import ShardId
from tagscan.generate.truth import PARTICLE_TYPES, PileupPool, Shard

N = 40_000
EVERYTHING = Interest(cone=100, min_pt=0.5, max_z0_sin_theta=1e4)


def particles(count, **values):
    values = {"pt": 2, "eta": 1, "phi": 0.5, "pdg": 211, "charge": 1} | values
    return {
        name: np.full(count, values.get(name, 0), kind) for name, kind in PARTICLE_TYPES.items()
    }


def gun(pool=None, particle=None, **detector):
    """The tracks of N events that hold one particle each."""
    numbers, ones = np.arange(N, dtype="i4"), np.ones(N, "i4")
    shard = Shard(
        ShardId(role="test", flavour="light", index=0),
        jets={"event": numbers, **{name: np.ones(N, "f4") for name in ("pt", "eta", "phi")}},
        events={"production": 0 * ones, "n_particles": ones},
        productions={"n_particles": np.zeros(1, "i4")},
        own_particles=particles(N, **(particle or {})),
        shared_particles=particles(0),
    )
    runs = list(measure(shard, numbers, Detector(**detector), pool, EVERYTHING, seed=1))
    return np.concatenate([run.tracks for run in runs]), runs


def residuals(tracks):
    return tracks[:, :WIDTH] - [0, 0, 0.5, np.sinh(1), 0.5]


def test_the_five_parameters_and_the_vertex_have_the_papers_widths():
    tracks, runs = gun()
    widths = [0.010, 0.100, 1e-4, 1e-3, 1e-3]
    np.testing.assert_allclose(residuals(tracks).std(axis=0), widths, rtol=0.015)
    np.testing.assert_allclose(tracks[:, WIDTH : 2 * WIDTH], np.tile(widths, (N, 1)))
    np.testing.assert_allclose(runs[0].vertex.std(axis=0), [0.05, 0.05, 0.1], rtol=0.015)


def test_scales_reuse_the_same_deviates():
    nominal, worse, mismodelled = gun()[0], gun(resolution_scale=1.5)[0], gun(mismodel_scale=1.5)[0]
    for tracks, assumed in ((worse, 1.5), (mismodelled, 1)):
        np.testing.assert_allclose(residuals(tracks), 1.5 * residuals(nominal), atol=1e-12)
        np.testing.assert_allclose(tracks[:, WIDTH + D0], assumed * 0.010)
    np.testing.assert_allclose(
        gun(primary_vertex={"scale": 2})[1][0].vertex, 2 * gun()[1][0].vertex
    )


def test_a_lower_efficiency_keeps_a_subset_of_the_same_tracks():
    most, fewer = (gun(efficiency_scale=e)[0][:, D0] for e in (0.95, 0.9))
    assert (len(most) / N, len(fewer) / N) == pytest.approx((0.95, 0.9), abs=0.005)
    assert np.isin(fewer, most).all()


def test_scattering_and_tables_depend_on_pt_and_eta():
    table = {"pt": [0, 1.5], "eta": [0, 0.8], "values": [[0.1, 0.2], [0.3, 0.4]]}
    formula = {"constant": 0.01, "scattering": 0.06}
    tracks, _ = gun(
        resolution={"d0": formula, "z0": formula, "phi": {"pt": [0, 1], "values": [1e-3, 2e-3]}},
        efficiency=table,
    )
    expected = [
        np.hypot(0.01, 0.03 * np.cosh(1) ** 0.5),
        np.hypot(0.01, 0.03 * np.cosh(1) ** 1.5),
        2e-3,
    ]
    np.testing.assert_allclose(
        residuals(tracks)[:, [D0, Z0, PHI]].std(axis=0), expected, rtol=0.025
    )
    assert len(tracks) / N == pytest.approx(0.4, abs=0.01)


def test_assumed_widths_follow_the_measured_momentum_not_the_true():
    tracks, _ = gun(resolution={"d0": {"constant": 1e-9, "scattering": 0.06}, "inverse_pt": 0.05})
    expected = 0.06 * np.abs(tracks[:, Q_OVER_PT]) * (1 + tracks[:, COT] ** 2) ** 0.25
    np.testing.assert_allclose(tracks[:, WIDTH + D0], expected)


def test_tails_widen_only_the_smearing():
    tracks, _ = gun(tails={"fraction": 0.1, "scale": 4})
    assert tracks[:, D0].var() / 0.010**2 == pytest.approx(0.9 + 0.1 * 16, rel=0.06)
    assert (tracks[:, WIDTH + D0] == 0.010).all()


def test_acceptance_in_eta_and_production_radius():
    assert len(gun(max_eta=0.9)[0]) == 0
    assert [len(gun(particle={"x": 80}, max_radius=r)[0]) for r in (79, 81)] == [0, N]


def test_photons_convert_at_the_rate_and_radius_of_the_material():
    layer = {"radius": 30, "radiation_lengths": 0.1, "interaction_lengths": 0}
    tracks, _ = gun(particle={"pdg": 22, "charge": 0, "pt": 20}, material=[layer])
    assert len(tracks) / 2 / N == pytest.approx(1 - np.exp(-7 / 9 * 0.1 * np.cosh(1)), rel=0.04)
    assert (tracks[:, ORIGIN] == Origin.MATERIAL).all()
    assert np.median(1 / np.abs(tracks[:, Q_OVER_PT]).reshape(-1, 2) @ [1, 1]) == pytest.approx(
        20, rel=0.01
    )
    # A track that leaves radius r radially misses the beam by r^2 / 2R.
    soft = (np.abs(tracks[:, Q_OVER_PT]) > 0.5) & (np.abs(tracks[:, Q_OVER_PT]) < 2)
    sagitta = 30**2 / 2 * 0.6e-3 * np.abs(tracks[soft, Q_OVER_PT])
    assert np.median(np.abs(tracks[soft, D0]) / sagitta) == pytest.approx(1, abs=0.02)


def test_hadrons_interact_and_muons_do_not():
    material = [{"radius": 30, "radiation_lengths": 0, "interaction_lengths": 0.1}]
    tracks, _ = gun(material=material)
    assert np.mean(tracks[:, ORIGIN] == Origin.PROMPT) * len(tracks) / N == pytest.approx(
        np.exp(-0.1 * np.cosh(1)), abs=0.006
    )
    assert np.count_nonzero(tracks[:, ORIGIN] == Origin.MATERIAL) > N / 10
    assert len(gun(particle={"pdg": 13}, material=material)[0]) == N


def test_fakes_and_lepton_flags_come_at_their_rates():
    tracks, _ = gun(fakes={"rate": 0.1, "d0": 0.5})
    fake = tracks[tracks[:, ORIGIN] == Origin.FAKE]
    assert (len(fake) / N, fake[:, D0].std()) == pytest.approx((0.1, 0.5), rel=0.05)
    assert np.mean(gun(particle={"pdg": -13, "pt": 5})[0][:, LEPTON] == 13) == pytest.approx(
        0.95, abs=0.005
    )
    assert np.mean(gun(particle={"pt": 5})[0][:, LEPTON] == 11) == pytest.approx(0.005, abs=0.0015)


def test_pile_up_is_poisson_nested_and_spread_along_the_beam():
    collisions = {"n_particles": np.array([1, 0], "i4"), "elastic": np.array([False, True])}
    pool = PileupPool(100.0, collisions, particles(1))

    def overlaid(**pileup):
        tracks, runs = gun(pool, pileup=pileup)
        counts = np.concatenate([np.diff(run.first_track) for run in runs]) - 1
        return tracks[tracks[:, ORIGIN] == Origin.PILEUP], counts

    (low, _), (high, counts) = overlaid(luminosity=0.015), overlaid(luminosity=0.045)
    assert (counts.mean(), counts.var()) == pytest.approx(
        (2.25, 2.25), rel=0.03
    )  # half are elastic
    assert np.isin(low[:, Z0], high[:, Z0]).all()
    assert high[:, Z0].std() == pytest.approx(56 * np.sqrt(2), rel=0.02)
    assert abs(np.exp(1j * high[:, PHI]).mean()) < 0.015
    assert overlaid(mean=6)[1].mean() == pytest.approx(6, rel=0.01)  # inelastic only


def test_the_size_of_a_run_changes_nothing(monkeypatch):
    whole, _ = gun(efficiency=0.9)
    monkeypatch.setattr(events, "_BUFFER_TRACKS", 9000)
    pieces, runs = gun(efficiency=0.9)
    assert len(runs) > 3
    np.testing.assert_array_equal(pieces, whole)
