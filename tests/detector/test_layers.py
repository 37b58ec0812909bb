import awkward as ak
import numpy as np
import pytest
from pydantic import ValidationError
from scipy import optimize, stats

from support import ROOT, events_with
from tagscan.data.truth import Origin
from tagscan.detector.design import radiation_lengths, widths
from tagscan.detector.measure import Simulation, helices
from tagscan.detector.settings import Detector
from tagscan.physics.constants import CURVATURE_PER_TESLA, PION
from tagscan.physics.helix import CORRELATIONS, PARAMETERS
from tagscan.physics.vertex import fit_vertex
from tagscan.study.detectors import read_detector
from tagscan.study.library import Library

N, BEND = 20_000, CURVATURE_PER_TESLA * 2
NO_TAIL = {"scattering_tail": 0}
PIXEL = {"radiation_lengths": 0.01, "interaction_lengths": 0, "resolution": [0.01, 0.02]}
SILICON = {"pipe": {"radius": 10, "radiation_lengths": 0.01, "interaction_lengths": 0}} | {
    f"layer{n}": PIXEL | {"radius": radius} for n, radius in enumerate((20, 40, 100, 300, 600), 1)
}


def shipped(name):
    return read_detector(Library([ROOT / "config"]), name)[1]


def gun(layers=SILICON, particle=None, count=N, **detector):
    """The measured events of one muon each, unless another particle is given."""
    muon = {"pt": 2, "eta": 0.5, "phi": 0, "pdg": 13, "charge": 1} | (particle or {})
    events = events_with([1] * count, **muon)
    detector = {"beam_spot": {"z": 0}} | detector
    return Simulation(Detector(layers=layers, **detector), 1).measure(events)


def tracks_of(*arguments, **options):
    return ak.flatten(gun(*arguments, **options).tracks)


def covariances(tracks):
    rows = helices(tracks)
    errors = np.stack([rows[f"{name}_error"] for name in PARAMETERS], axis=1)
    matrix = np.tile(np.eye(5), (len(rows), 1, 1))
    for (i, j), name in zip(np.transpose(np.triu_indices(5, 1)), CORRELATIONS, strict=True):
        matrix[:, i, j] = matrix[:, j, i] = rows[name]
    return matrix * errors[:, None] * errors[..., None]


def highland(thickness, p):
    return 0.0136 * np.hypot(p, PION) / p**2 * thickness**0.5 * (1 + 0.038 * np.log(thickness))


def test_without_material_the_widths_are_glucksterns_and_a_straight_lines():
    radii, n = np.linspace(100, 1000, 10), 9
    layers = {f"r{k}": {"radius": r, "resolution": [0.05, 0.2]} for k, r in enumerate(radii)}
    found = widths(Detector(layers=layers), np.array(100.0), np.array(90.0))
    curvature = 0.05 / 900**2 * np.sqrt(720 * n**3 / ((n - 1) * (n + 1) * (n + 2) * (n + 3)))
    assert found["relative_pt"] == pytest.approx(100 * curvature / -BEND, rel=1e-3)
    z0 = 0.2 * np.sqrt(np.mean(radii**2) / (len(radii) * radii.var()))
    assert found["z0"] == pytest.approx(z0, rel=1e-3)


@pytest.mark.parametrize("theta", [90, 30])
def test_a_pipe_alone_widens_d0_by_its_radius_times_the_scattering_angle(theta):
    layers = {f"r{r}": {"radius": r, "resolution": [1e-5, 1e-5]} for r in (30, 60, 90)}
    detector, sin = Detector(layers=layers | {"pipe": SILICON["pipe"]}), np.sin(np.radians(theta))
    found, angle = widths(detector, np.array(2.0), np.array(theta)), highland(0.01 / sin, 2 / sin)
    assert (found["d0"], found["z0"]) == pytest.approx(
        (10 * angle / sin, 10 * angle / sin**2), rel=2e-3
    )


def traced(layers, start, kinks):
    """Each layer's two coordinates, and its way through it, by stepping a helix in space."""
    d0, z, phi, cot, q_over_pt = start
    x, y, p, found, ways = -d0 * np.sin(phi), d0 * np.cos(phi), np.hypot(1, cot) / q_over_pt, [], []
    for layer, (across, upwards) in zip(layers.values(), kinks, strict=True):
        k = BEND * np.hypot(1, cot) / p

        def at(s, x=x, y=y, z=z, phi=phi, cot=cot, k=k):
            turned = phi + k * s
            return (
                x + (np.sin(turned) - np.sin(phi)) / k,
                y - (np.cos(turned) - np.cos(phi)) / k,
                z + cot * s,
            )

        def beyond(s, layer=layer, at=at):
            return at(s)[2] - layer["z"] if "z" in layer else np.hypot(*at(s)[:2]) - layer["radius"]

        s = optimize.brentq(beyond, 0, 900, xtol=1e-13)
        (x, y, z), phi, theta = at(s), phi + k * s, np.arctan2(1, cot)
        found.append((np.arctan2(y, x), np.hypot(x, y) if "z" in layer else z, np.hypot(x, y)))
        slant = np.cos(theta) if "z" in layer else np.sin(theta) * np.cos(phi - np.arctan2(y, x))
        ways.append(1 / slant)
        phi, cot = phi + across / np.sin(theta), 1 / np.tan(theta + upwards)
    return np.array(found), np.array(ways)


def test_the_covariance_is_that_of_a_global_least_squares_fit():
    strips = {"radiation_lengths": 0.02, "resolution": 0.02, "stereo": 0.1}
    layers = {name: SILICON[name] for name in ("pipe", "layer1", "layer2")} | {
        "near": PIXEL | {"z": 200, "outer_radius": 500},
        "strips": strips | {"radius": 300},
        "far": strips | {"z": 700, "outer_radius": 900},
    }
    pt, cot, none = 0.8, np.sinh(1), np.zeros(2 * len(layers))
    start = np.array([0, 0, 0, cot, 1 / pt])
    places, ways = traced(layers, start, none.reshape(-1, 2))
    radii = places[:, 2]
    angles = [(0.05, -0.05) if "stereo" in layer else (0, np.pi / 2) for layer in layers.values()]

    def hits(changes):
        found = traced(layers, start + changes[:5], changes[5:].reshape(-1, 2))[0]
        mixed = np.cos(angles) * (found[:, 0] * radii)[:, None] + np.sin(angles) * found[:, 1:2]
        return mixed[1:].ravel()

    slopes = np.transpose([(hits(step) - hits(-step)) / 2e-6 for step in 1e-6 * np.eye(17)])
    thickness = ways * [layer["radiation_lengths"] for layer in layers.values()]
    scatters = slopes[:, 5:] * np.repeat(highland(thickness, pt * np.cosh(1)), 2)
    noise = np.diag(np.square([0.01, 0.02] * 3 + [0.02] * 4)) + scatters @ scatters.T
    expected = np.linalg.inv(slopes[:, :5].T @ np.linalg.solve(noise, slopes[:, :5]))

    tracks = tracks_of(layers, {"pt": pt, "eta": 1}, 200, tracking=NO_TAIL)
    scale = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    np.testing.assert_allclose(
        covariances(tracks).mean(axis=0) / scale, expected / scale, atol=0.005
    )
    assert set(tracks.hits.tolist()) == {7}


@pytest.mark.parametrize("start", [0, 900])
def test_a_chamber_is_as_good_as_its_wires_one_by_one(start):
    size = {"half_length": 2000, "radiation_lengths": 0.003}
    chamber = size | {
        "radius": 400,
        "outer_radius": 2000,
        "wires": 100,
        "resolution": 0.1,
        "stereo": 0.05,
    }
    wires = {
        f"wire{k}": size
        | {"radius": 408 + 16 * k, "radiation_lengths": 3e-5}
        | {"resolution": [0.1, 1e6], "stereo": [0.05 * (-1) ** k, 0]}
        for k in range(100)
    }
    grid = np.array([[2], [10], [100]]), np.array([90, 35]), start
    merged, single = (widths(Detector(layers=own), *grid) for own in ({"gas": chamber}, wires))
    for name in ("d0", "z0", "relative_pt"):
        np.testing.assert_allclose(merged[name], single[name], rtol=0.06)
    np.testing.assert_allclose(merged["wires"], single["hits"], atol=1)


@pytest.mark.parametrize(
    ("name", "pt", "eta"), [("idea", 1, 0.3), ("cld", 3, 1.5), ("atlas", 8, -2.2)]
)
def test_tracks_have_a_chi_square_of_five_parameters(name, pt, eta):
    tracks = tracks_of(shipped(name).layers, {"pt": pt, "eta": eta}, 5000, tracking=NO_TAIL)
    residuals = np.stack([tracks[n] for n in PARAMETERS], axis=1) - [0, 0, 0, np.sinh(eta), 1 / pt]
    residuals = np.asarray(residuals)[..., None]
    chi2 = (residuals * np.linalg.solve(covariances(tracks), residuals)).sum(axis=(1, 2))
    assert stats.kstest(chi2, stats.chi2(5).cdf).pvalue > 0.001


def test_scattering_has_rutherfords_tail():
    layers = {f"r{r}": {"radius": r, "resolution": [1e-5, 1e-5]} for r in (30, 60, 90)}
    tracks = tracks_of(layers | {"pipe": SILICON["pipe"]}, {"eta": 0}, 100_000)
    angle = np.hypot(tracks.d0, tracks.z0) / 10
    for far in (0.005, 0.01):  # 9 and 18 widths
        expected = 0.01 * 0.0051**2 * (1 / (2 * far) ** 2 - 1 / 0.054**2)
        assert ak.mean(angle > far) == pytest.approx(expected, abs=4 * (expected / 1e5) ** 0.5)
    assert np.quantile(abs(tracks.d0 / tracks.d0_error), 0.6827) == pytest.approx(1, abs=0.035)


def test_a_track_from_beyond_a_layer_lacks_its_hit_and_is_measured_worse():
    inside, beyond = (tracks_of(particle={"x": x}, count=3000) for x in (19, 21))
    assert ak.all((inside.hits == 5) & (inside.missing_inner_hits == 0))
    assert ak.all((beyond.hits == 4) & (beyond.missing_inner_hits == 1))
    assert ak.std(beyond.d0) > 1.5 * ak.std(inside.d0)
    assert len(tracks_of(particle={"x": 101}, count=100)) == 0


def test_the_assumed_covariance_tells_neither_the_start_nor_the_species():
    def relative(**particle):
        tracks = tracks_of(particle={"pt": 0.6, "eta": 0} | particle, tracking=NO_TAIL, count=3000)
        assert np.corrcoef(tracks.d0_error, tracks.pt)[0, 1] < -0.99
        return ak.mean(tracks.d0_error), ak.std(tracks.d0 / tracks.d0_error)

    (error, pull), (past_pipe, less), (proton, more) = (
        relative(),
        relative(x=11),
        relative(pdg=2212),
    )
    assert (past_pipe, proton) == pytest.approx((error, error), rel=0.002)
    assert less < 0.95 * pull < 1.5 * pull < more


def test_vertices_of_correlated_tracks_have_unit_pulls():
    truth, rng, n = np.array([6.0, 1.0, 3.0]), np.random.default_rng(1), 4
    values = {"pt": 0.7 + rng.exponential(3, n * 2000), "charge": rng.choice([-1, 1], n * 2000)}
    values |= {name: rng.normal(mean, 0.2, n * 2000) for name, mean in (("eta", 0.5), ("phi", 0.2))}
    events = events_with(
        [n] * 2000,
        pdg=13,
        index=np.arange(n * 2000),
        **values,
        **dict(zip("xyz", truth, strict=True)),
    )
    measured = Simulation(Detector(layers=SILICON, tracking=NO_TAIL), 1).measure(events)
    tracks, chi2, pulls, fits = helices(ak.flatten(measured.tracks)), np.empty(n), [], []
    for members in np.arange(len(tracks)).reshape(-1, n):
        vertex, covariance, _ = fit_vertex(tracks, members, BEND, (0.0, 0.0, 0.0), chi2)
        pulls.append((vertex - truth) / np.sqrt(np.take(covariance, [0, 3, 5])))
        fits.append(chi2.sum())
    assert np.abs(np.mean(pulls, axis=0)).max() < 0.08
    assert np.abs(np.std(pulls, axis=0) - 1).max() < 0.05
    assert stats.kstest(fits, stats.chi2(2 * n - 3).cdf).pvalue > 0.001


def test_each_layer_has_its_efficiency_and_a_lower_one_keeps_a_subset_of_the_hits():
    def missing(efficiency, **others):
        layers = SILICON | {"layer1": SILICON["layer1"] | {"efficiency": efficiency}} | others
        return np.asarray(tracks_of({k: v for k, v in layers.items() if v}).missing_inner_hits)

    few, many = missing(0.95), missing(0.8)
    assert (few.mean(), many.mean()) == pytest.approx((0.05, 0.2), abs=0.008)
    assert (many >= few).all()
    np.testing.assert_array_equal(missing(0.8, pipe=None), many)


def test_moving_a_layer_keeps_the_deviates_and_scales_keep_their_meaning():
    nominal = tracks_of(tracking=NO_TAIL)
    moved = tracks_of(groups={"all": {"shift": 5}}, tracking=NO_TAIL)
    assert np.corrcoef(nominal.d0, moved.d0)[0, 1] > 0.9999
    assert ak.std(moved.d0) > 1.15 * ak.std(nominal.d0)
    for key, assumed in (("resolution_scale", 1.5), ("mismodel_scale", 1)):
        tracks = tracks_of(tracking=NO_TAIL, **{key: 1.5})
        np.testing.assert_allclose(tracks.d0, 1.5 * nominal.d0)
        assert ak.mean(tracks.d0_error) == pytest.approx(
            assumed * ak.mean(nominal.d0_error), rel=0.01
        )


@pytest.mark.parametrize(("half_length", "crossed"), [(16, 0.1 * np.cosh(0.5)), (15, 0)])
def test_photons_convert_in_finite_layers(half_length, crossed):
    clear = {name: own | {"radiation_lengths": 0} for name, own in SILICON.items()}
    layers = clear | {"foil": {"radius": 30, "half_length": half_length, "radiation_lengths": 0.1}}
    events = gun(layers, {"pdg": 22, "charge": 0, "pt": 20})
    assert ak.mean(ak.num(events.tracks) > 0) == pytest.approx(
        1 - np.exp(-7 / 9 * crossed), rel=0.06
    )
    assert ak.all(events.tracks.missing_inner_hits == 1)


def test_a_hadron_that_interacts_or_decays_keeps_only_its_hits_so_far():
    wall = {"wall": {"radius": 200, "interaction_lengths": 0.2}}
    tracks = tracks_of(SILICON | wall, {"pdg": 2212, "eta": 0})
    own = tracks[tracks.origin == Origin.PROMPT.value]
    assert len(own) == N
    assert ak.mean(own.hits == 3) == pytest.approx(1 - np.exp(-0.2), abs=0.01)
    kaons = tracks_of(particle={"pdg": 321, "pt": 1, "eta": 0})
    assert ak.sum(kaons.hits == 5) / N == pytest.approx(np.exp(-604 * 0.4937 / 3711), abs=0.008)


def test_the_beam_spot_moves_tracks_past_the_end_of_a_layer():
    layers = SILICON | {"layer1": SILICON["layer1"] | {"half_length": 30}}
    tracks = tracks_of(layers, {"eta": 1e-3}, beam_spot={"z": 30})
    assert ak.mean(tracks.hits == 5) == pytest.approx(0.6827, abs=0.01)


def test_a_soft_track_curls_before_the_outer_layers():
    found = widths(Detector(layers=SILICON), np.array([0.02, 0.1, 0.19]), np.array(90))
    assert found["hits"].tolist() == [2, 4, 5]
    assert np.isnan(found["d0"]).tolist() == [True, False, False]


def test_the_material_grows_with_the_way_through_barrels_and_disks():
    layers = SILICON | {
        "disks": {"z": 300, "radius": 50, "outer_radius": 200, "radiation_lengths": 0.02}
    }
    found = radiation_lengths(Detector(layers=layers), np.array([90, 30, 150, 5]))
    np.testing.assert_allclose(found["pipe"], 0.01 / np.sin(np.radians([90, 30, 150, 5])))
    np.testing.assert_allclose(
        found["disks"], np.array([0, 1, 1, 0]) * 0.02 / np.cos(np.radians(30))
    )


def test_the_shipped_detectors_have_their_published_widths():
    idea = widths(shipped("idea"), np.array([1, 3, 10]), np.array(90))
    np.testing.assert_allclose(1000 * idea["d0"], [14.4, 6.35, 3.0], rtol=0.025)
    atlas = widths(shipped("atlas"), np.array([0.7, 1.4, 2.8, 4.9, 7.7, 12, 30]), np.array(90))
    np.testing.assert_allclose(1000 * atlas["d0"], [80, 45, 28, 20, 16, 14, 11.5], rtol=0.25)
    np.testing.assert_allclose(1000 * atlas["z0"], [140, 96, 75, 58, 55, 55, 47], rtol=0.25)


def test_a_group_changes_its_layers_alone():
    layers = SILICON | {name: SILICON[name] | {"group": "inner"} for name in ("layer1", "layer2")}
    groups = {"inner": {"shift": 3, "material_scale": 2}, "all": {"resolution_scale": 2}}
    placed = Detector(layers=layers, groups=groups).placed_layers
    assert [layer.radius for layer in placed.values()] == [10, 23, 43, 100, 300, 600]
    assert [placed[n].radiation_lengths for n in ("layer2", "layer3")] == [0.02, 0.01]
    assert placed["layer3"].resolution == (0.02, 0.04)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"layers": {"pipe": {"radius": 10}}}, "a helix needs three"),
        ({"layers": SILICON | {"x": {"z": 100}}}, "is required for disks"),
        (
            {"layers": SILICON | {"x": {"radius": 5, "outer_radius": 9}}},
            "does not apply to a barrel",
        ),
        ({"layers": SILICON | {"x": {"radius": 5, "resolution": [3, 3]}}}, "3 µm is 0.003"),
        ({"layers": SILICON | {"a.b": {"radius": 5}}}, "a name must match"),
        ({"layers": SILICON, "groups": {"outer": {"shift": 1}}}, "no layer has this `group`"),
        ({"layers": SILICON, "groups": {"all": {"shift": -10}}}, "past the centre"),
        ({"layers": SILICON, "resolution": {"d0": 0.02}}, "follows from the `layers`"),
        ({"tracking": {"min_hits": 5}}, "applies to a tracker of `layers`"),
    ],
)
def test_a_faulty_design_is_refused_with_its_cause(changes, cause):
    with pytest.raises(ValidationError, match=cause):
        Detector(**changes)
