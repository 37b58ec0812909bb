import awkward as ak
import numpy as np
import pytest
from scipy import stats

from tagscan.data.lists import fields_of, records
from tagscan.detector.measure import track_lists
from tagscan.detector.settings import Detector
from tagscan.detector.smearing import TRACK
from tagscan.features.jets import chain_features, further_features, paper_features
from tagscan.features.selections import TracksAndVertices
from tagscan.features.tracks import JetTracks
from tagscan.physics.constants import CURVATURE_PER_TESLA
from tagscan.physics.helix import PARAMETERS, perigee
from tagscan.physics.impact import impact_parameters
from tagscan.physics.primary import fit_primary_vertices
from tagscan.physics.v0 import Windows, find_v0s
from tagscan.physics.vertex import AXIS, VERTEX, crossing, fit_vertex

BEND = CURVATURE_PER_TESLA * 2
PAPER = np.array([0.010, 0.100, 1e-4, 1e-3, 1e-3])
COARSE_ANGLES = np.array([0.010, 0.050, 1e-3, 2e-3, 1e-2])  # Here the lever arm dominates.
PRIMARY = np.array([(0, 0, 0, 0.05**2, 0, 0, 0.05**2, 0, 0.1**2)], VERTEX)
KAON, LAMBDA, PHOTON = (
    (0.4976, 0.13957, 0.13957),
    (1.1157, 0.93827, 0.13957),
    (0.0011, 0.000511, 0.000511),
)


def tracks_from(vertex, momenta, charges, rng=None, widths=PAPER):
    rows = np.zeros((len(momenta), len(PARAMETERS)))
    for row, (px, py, pz), charge in zip(rows, momenta, charges, strict=True):
        pt = np.hypot(px, py)
        d0, z0, phi, _ = perigee(
            *map(float, vertex), np.arctan2(py, px), pz / pt, BEND * charge / pt
        )
        row[:] = d0, z0, phi, pz / pt, charge / pt
    if rng:
        rows += widths * rng.standard_normal(rows.shape)
    tracks = np.zeros(len(rows), TRACK)
    for name, values, width in zip(PARAMETERS, rows.T, widths, strict=True):
        tracks[name], tracks[f"{name}_error"] = values, width
    tracks["first_hit_radius"] = np.inf
    tracks["cos_phi"], tracks["sin_phi"] = np.cos(tracks["phi"]), np.sin(tracks["phi"])
    tracks["pt"] = 1 / np.abs(tracks["q_over_pt"])
    tracks["pz"] = tracks["pt"] * tracks["cot"]
    return tracks


def joined(*parts):
    return np.concatenate(parts, dtype=TRACK)


def spray(rng, count, phi, eta, spread=0.2):
    pt = 0.5 + rng.exponential(3, count)
    phis, etas = rng.normal(phi, spread, count), rng.normal(eta, spread, count)
    return np.stack([pt * np.cos(phis), pt * np.sin(phis), pt * np.sinh(etas)], axis=1)


@pytest.mark.parametrize(
    ("radius", "charges", "widths"),
    [
        (1, (1, -1, 1, -1), PAPER),
        (10, (1, 1, 1), PAPER),
        (10, (1, -1), PAPER),
        (50, (1, 1, 1, 1), PAPER),
        (50, (-1, -1, -1, -1), PAPER),
        (50, (1, -1, 1, -1, 1, -1), COARSE_ANGLES),
    ],
)
def test_pulls_are_standard_and_the_chi_square_probability_flat(radius, charges, widths):
    rng, n = np.random.default_rng(1), len(charges)
    pulls, chi2s, chi2 = [], [], np.empty(n)
    for _ in range(6000):
        phi, eta = rng.uniform(-np.pi, np.pi), rng.uniform(-2, 2)
        truth = radius * np.array([np.cos(phi), np.sin(phi), np.sinh(eta)])
        tracks = tracks_from(truth, spray(rng, n, phi, eta), charges, rng, widths)
        seed = crossing(tracks[0], tracks[1], BEND) if n == 2 else (0.0, 0.0, 0.0)
        vertex, covariance, converged = fit_vertex(tracks, np.arange(n), BEND, seed, chi2)
        if converged:
            pulls.append((vertex - truth) / np.sqrt(np.take(covariance, [0, 3, 5])))
            chi2s.append(chi2.sum())
    assert len(pulls) > 0.995 * 6000
    assert np.abs(np.mean(pulls, axis=0)).max() < 0.05
    assert np.abs(np.std(pulls, axis=0) - 1).max() < 0.05
    assert stats.kstest(stats.chi2.sf(chi2s, 2 * n - 3), "uniform").pvalue > 0.001


def two_body(mass, first, second, momentum=8.0):
    """Momenta of a decay across the line of flight, which is the x axis."""
    across = np.sqrt((mass**2 - (first + second) ** 2) * (mass**2 - (first - second) ** 2)) / (
        2 * mass
    )
    along = momentum / mass * np.hypot(across, [first, second])
    return np.array(
        [[along[0], 0.8 * across, 0.6 * across], [along[1], -0.8 * across, -0.6 * across]]
    )


def find(tracks, layers=(), cone=1.5):
    """The vertex of a jet along the x axis that has all these tracks, and which are in it."""
    material = [{"radius": r, "radiation_lengths": 0, "interaction_lengths": 0} for r in layers]
    detector = Detector(material=material)
    event = {
        "tracks": track_lists(tracks, np.array([len(tracks)])),
        "vertex": records(fields_of(PRIMARY)),
        "jets": ak.Array([[{"pt": 50.0, "eta": 0.0, "phi": 0.0}]]),
    }
    cuts = TracksAndVertices(
        tracks={"cone": cone, "max_d0": 1000, "max_z0_sin_theta": 1000},
        vertex={"min_significance": 0},
    )
    found = JetTracks(records(event), detector, cuts)
    jets, (seen,) = found.jets, found.token_tracks
    features = paper_features(jets) | further_features(jets) | chain_features(jets)
    features |= {"tracks": jets.tracks, "seen": [seen], "vertices": found.vertices}
    members = seen.in_vertex[ak.argsort(seen.row)].tolist()
    assert ak.all(np.diff(abs(np.asarray(seen.d0_significance))) <= 0)
    return {name: values[0] for name, values in features.items()}, members


D_MESON = tracks_from((5, 0, 0), two_body(1.865, 0.13957, 0.13957), (1, -1))


def test_a_vertex_has_its_mass_and_flight_distance():
    found, members = find(D_MESON)
    assert (found["sv_mass"], found["sv_distance"]) == pytest.approx((1.865, 5), rel=1e-4)
    assert 60 < found["sv_significance"] < 5 / 0.05
    assert members == [True, True]


@pytest.mark.parametrize("masses", [KAON, LAMBDA, PHOTON])
@pytest.mark.parametrize("charge", [1, -1])
def test_v0s_give_no_vertex_and_stay_out_of_one(masses, charge):
    v0 = tracks_from((40, 0, 0), two_body(*masses), (charge, -charge))
    assert find(v0, layers=[30])[0]["sv_mass"] == 0
    found, members = find(joined(v0, D_MESON), layers=[30])
    assert members == [False, False, True, True]
    assert (len(found["tracks"]), found["n_vetoed"]) == (2, 2)  # They enter no jet weight.
    assert found["vertices"].distance.tolist() == pytest.approx([5, 40], abs=0.5)


TURNED = np.array([[np.cos(0.3), np.sin(0.3), 0], [-np.sin(0.3), np.cos(0.3), 0], [0, 0, 1]])


def test_a_v0_is_found_with_one_track_outside_the_jet():
    kaon = tracks_from(np.array([40, 0, 0]) @ TURNED, two_body(*KAON, momentum=2) @ TURNED, (1, -1))
    assert find(kaon, cone=0.3)[0]["seen"].in_v0.tolist() == [True]


def test_a_pair_of_a_kaons_mass_that_is_near_or_points_astray_is_a_vertex():
    for place in ((5, 0, 0), (40, 4, 0)):
        found, _ = find(tracks_from(place, two_body(*KAON), (1, -1)))
        assert found["sv_mass"] == pytest.approx(KAON[0], rel=1e-3)


def test_a_pair_with_hits_before_its_vertex_is_none():
    tracks = D_MESON.copy()
    tracks["first_hit_radius"] = [2, 30]
    assert find(tracks)[0]["sv_mass"] == 0


@pytest.mark.parametrize("scale", [0.1, 0.01])
def test_precise_tracks_resolve_the_chain_from_b_to_d(scale):
    rng, both = np.random.default_rng(5), 0
    for _ in range(40):
        b, d, lone = (
            tracks_from((x, 0, 0), spray(rng, n, 0, 0, 0.25), [1] * n, rng, scale * PAPER)
            for x, n in ((4, 2), (9, 3), (2, 1))
        )
        found, _ = find(joined(b, d, lone))
        assert found["sv_tracks"] >= 2
        places = sorted(found["vertices"].distance.tolist())
        both += places == pytest.approx([4, 9], abs=0.3) and found["chain_tracks"] == 6
    assert both >= 34


def pairs_in(*groups, displaced=True):
    tracks, first = joined(*groups), np.cumsum([0, *map(len, groups)])
    flags = np.full(len(tracks), displaced)
    primaries, windows = np.zeros(len(groups), VERTEX), Windows(0.015, 0.008, 0.040, 10.0)
    return find_v0s(tracks, first, primaries, (flags, flags, flags), BEND, windows)


def kinds_of(pairs):
    return pairs[["is_kaon", "is_lambda", "is_photon"]].tolist()


@pytest.mark.parametrize("charge", [1, -1])
def test_the_v0_finder_gives_each_its_kind_vertex_and_momentum(charge):
    v0s = [tracks_from((40, 0, 0), two_body(*m), (charge, -charge)) for m in (KAON, LAMBDA, PHOTON)]
    pairs = pairs_in(*v0s, D_MESON[:0], D_MESON)
    assert pairs["group"].tolist() == [0, 1, 2]
    assert kinds_of(pairs) == [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
    found = pairs[["x", "y", "z", "px", "py"]].tolist()
    np.testing.assert_allclose(found, [(40, 0, 0, 8, 0)] * 3, rtol=0.01, atol=1e-3)
    assert pairs[["harder", "softer"]][1].tolist() == (2, 3)  # the proton and the pion


def test_a_v0_is_neutral_displaced_and_within_its_window():
    def pair(masses, charges=(1, -1)):
        return tracks_from((40, 0, 0), two_body(*masses), charges)

    assert len(pairs_in(pair(KAON, (1, 1)), pair(LAMBDA, (-1, -1)))) == 0
    assert len(pairs_in(pair(KAON), displaced=False)) == 0
    for (mass, *daughters), kind, window in (
        (KAON, "is_kaon", 0.015),
        (LAMBDA, "is_lambda", 0.008),
    ):
        shifted = [pair((mass + n * window, *daughters)) for n in (-1.05, -0.95, 0.95, 1.05)]
        found = pairs_in(*shifted)
        assert found["group"][found[kind]].tolist() == [1, 2]


def test_vertices_in_material_or_behind_the_collision_are_dropped():
    assert find(D_MESON, layers=[5.1])[0]["sv_mass"] == 0
    assert find(D_MESON, layers=[6])[0]["sv_mass"] > 0  # Many widths away.
    assert find(tracks_from((-5, 0, 0), two_body(1.865, 0.14, 0.14), (1, -1)))[0]["sv_mass"] == 0


def test_an_outlier_is_removed():
    rng = np.random.default_rng(2)
    momenta = spray(rng, 5, 0, 0, spread=0.3)
    good = tracks_from((8, 0, 0), momenta[:4], (1, 1, 1, 1))
    # It starts on the first track, further out, so that it pairs with that one.
    outlier = tracks_from(
        (8, 0, 0) + 3 * momenta[0] / np.linalg.norm(momenta[0]), [[3, -1.5, 1]], [1]
    )
    found, members = find(joined(good, outlier))
    assert members == [True] * 4 + [False]
    assert found["sv_distance"] == pytest.approx(8, abs=1e-3)


@pytest.mark.parametrize("flight", [3, -3])
def test_the_sign_says_whether_a_track_crosses_the_axis_ahead(flight):
    rng, phi, eta = np.random.default_rng(3), 3.1, -1.0
    origin = flight * np.array([np.cos(phi), np.sin(phi), np.sinh(eta)])
    tracks = tracks_from(origin, 5 * spray(rng, 200, phi, eta, 0.1), rng.choice([-1, 1], 200))
    axis, cuts = np.array([(0, eta, phi)], AXIS), (1.0, 0.5, 3.5, 5.0)
    _, impact, _ = impact_parameters(tracks, np.array([0, 200]), PRIMARY, axis, BEND, cuts, None)
    assert len(impact) == 200
    for name in ("d0", "z0"):
        assert np.mean(np.sign(impact[name]) == np.sign(flight)) > 0.95


def test_the_fitted_primary_vertex_is_the_hard_one_with_honest_errors():
    rng, events = np.random.default_rng(4), []
    truth = rng.normal(0, [0.01, 0.01, 40], (1500, 3))
    for vertex in truth:
        hard = tracks_from(vertex, 2 * spray(rng, 20, 0, 0, 1.2), rng.choice([-1, 1], 20), rng)
        soft = tracks_from(
            vertex + np.array([0, 0, 3]), spray(rng, 25, 0, 0, 1.2) / 3, [1] * 25, rng
        )
        decay = tracks_from(vertex + np.array([4, 0, 0]), spray(rng, 3, 0, 0, 0.3), [1, -1, 1], rng)
        events += [soft, hard, decay]
    beams = np.array([(0, 0, 0, 0.01**2, 0, 0, 0.01**2, 0, 40**2)] * 1500, VERTEX)
    found = fit_primary_vertices(joined(*events), 48 * np.arange(1501), beams, BEND, 0.5, False)
    pulls = np.transpose(
        [(found[x] - own) / np.sqrt(found[x + x]) for x, own in zip("xyz", truth.T, strict=True)]
    )
    assert np.abs(pulls.mean(axis=0)).max() < 0.1
    assert np.abs(pulls.std(axis=0) - 1).max() < 0.12
