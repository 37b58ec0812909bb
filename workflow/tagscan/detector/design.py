"""What a detector does to single particles, worked out with no event. Units: mm, GeV, degrees."""

import math

import numpy as np

from tagscan.arrays import Array, Table
from tagscan.detector.geometry import CHAMBER, Course, Geometry, cross, geometry_of, outwards
from tagscan.detector.hits import beta_p, leave_hits, set_covariance
from tagscan.detector.settings import Detector
from tagscan.detector.smearing import TRACK
from tagscan.detector.tracker import Tracker, set_widths, tracker_of
from tagscan.physics.compiled import kernel
from tagscan.physics.constants import CURVATURE_PER_TESLA, PION
from tagscan.physics.covariance import Shape, fit_covariance, is_determined
from tagscan.physics.helix import PARAMETERS, perigee


def widths(detector: Detector, pt: Array, theta: Array, start: float = 0) -> Table:
    """For each pT and polar angle, the Gaussian widths and the hits of a positive pion.

    It starts `start` from the beam, on its line of flight, and every layer that it crosses gives a
    hit. The widths are NaN where the detector finds no track.
    """
    pt, theta = (np.array(own, float).ravel() for own in np.broadcast_arrays(pt, theta))
    tracks, cot = np.zeros(len(pt), TRACK), 1 / np.tan(np.radians(theta))
    if detector.layers:
        bend, scale = CURVATURE_PER_TESLA * detector.field, detector.resolution_scale
        _by_layers(_perfect(detector), bend, scale, pt, cot, float(start), tracks)
    else:
        _by_formulas(tracker_of(detector), pt, cot, tracks)
    found = (tracks["d0_error"] > 0) & detector.accepts(np.radians(theta))
    found &= abs(np.arcsinh(cot)) <= (detector.max_eta or np.inf)
    found &= start <= (detector.max_radius or np.inf)
    d0, z0, phi, cot, inverse = (np.where(found, tracks[f"{n}_error"], np.nan) for n in PARAMETERS)
    of_widths = {"d0": d0, "z0": z0, "relative_pt": inverse * pt, "phi": phi, "cot_theta": cot}
    hits = {name: tracks[name] for name in ("hits", "wires") if detector.layers}
    return {"pt": pt, "theta": theta, **of_widths, **hits}


def radiation_lengths(detector: Detector, theta: Array) -> Table:
    """For each layer, what a straight line from the centre crosses of it at each polar angle."""
    layers = detector.placed_layers
    crossed = _crossed(geometry_of(layers, detector.tracking), 1 / np.tan(np.radians(theta)))
    return dict(zip(outwards(layers), crossed, strict=True))


def _perfect(detector: Detector) -> Geometry:
    geometry = geometry_of(detector.placed_layers, detector.tracking)
    surfaces = geometry.surfaces
    surfaces["efficiency"][(surfaces["shape"] != CHAMBER) & (surfaces["efficiency"] > 0)] = 1
    return geometry


@kernel
def _by_layers(
    geometry: Geometry,
    bend: float,
    scale: float,
    pt: Array,
    cot: Array,
    start: float,
    tracks: Array,
) -> None:
    for i, track in enumerate(tracks):
        curvature = bend / pt[i]
        d0, z0, phi, path = perigee(start, 0.0, start * cot[i], 0.0, cot[i], curvature)
        course = Course(d0, z0, phi, cot[i], curvature, path, math.inf)
        hits = leave_hits(geometry, cross(geometry, course), course, np.uint64(0))
        track.hits, track.wires = min(hits.solid, 255), round(hits.wires)
        if hits.solid >= geometry.min_hits or hits.wires >= geometry.min_wires:
            crossings, shape = (
                geometry.crossings[: hits.crossings],
                Shape(d0, cot[i], curvature, bend),
            )
            covariance, _ = fit_covariance(crossings, shape, beta_p(pt[i], cot[i], PION), False)
            if is_determined(covariance):
                set_covariance(track, covariance, scale)


@kernel
def _by_formulas(tracker: Tracker, pt: Array, cot: Array, tracks: Array) -> None:
    for i, track in enumerate(tracks):
        set_widths(tracker, pt[i], cot[i], track)


@kernel
def _crossed(geometry: Geometry, cot: Array) -> Array:
    found = np.zeros((len(geometry.surfaces), len(cot)))
    for i in range(len(cot)):
        count = cross(geometry, Course(0.0, 0.0, 0.0, cot[i], 0.0, 0.0, math.inf))
        for at in geometry.crossings[:count]:
            own = geometry.surfaces[at.surface].radiation_lengths
            found[at.surface, i] += own * at.share * at.thickness
    return found
