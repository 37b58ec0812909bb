"""Where a helix crosses a tracker's layers, and what each measures there. Units: mm, rad."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from tagscan.arrays import Array
from tagscan.detector.layers import Layer, Tracking
from tagscan.physics.compiled import inlined, inner
from tagscan.physics.covariance import CROSSING
from tagscan.physics.elementary import cos_sin

BARREL, DISKS, CHAMBER = range(3)
SURFACE = np.dtype(
    [
        *((name, "i8") for name in ("shape", "number", "hits", "wires")),
        *((name, "f8") for name in ("radius", "outer_radius", "z", "efficiency")),
        *((name, "f8") for name in ("radiation_lengths", "interaction_lengths")),
        *((f"{n}_{part}", "f8") for n in "uv" for part in ("cos", "sin", "variance")),
    ]
)
"""A layer as kernels take it. `z` is a barrel's half-length; `number` keys its random numbers.

u and v are its coordinates, each at an angle to the azimuthal direction. For a chamber they hold
its innermost and outermost wires.
"""
# Gauss's rule: a few crossings carry nearly all that a chamber's many wires do. By [count, node].
_MOST_NODES, _WIRES_A_NODE = 7, 16
_NODES, _WEIGHTS = np.zeros((2, _MOST_NODES + 1, _MOST_NODES))
for _n in range(1, _MOST_NODES + 1):
    _NODES[_n, :_n], _WEIGHTS[_n, :_n] = np.array(np.polynomial.legendre.leggauss(_n)) / 2
_GRAZING = 0.995  # the sine of the flattest angle at which a curling track still counts as leaving


class Geometry(NamedTuple):
    """A layered tracker in the form that kernels take, with room for one particle's crossings."""

    surfaces: Array
    crossings: Array
    centre: Array  # one number: the detector's z, seen from the present event's hard collision
    min_hits: int
    min_wires: int
    scattering_tail: float


class Course(NamedTuple):
    """A particle's helix, and the stretch of its transverse path on which the particle lives."""

    d0: float
    z0: float
    phi: float
    cot: float
    curvature: float
    start: float
    stop: float


def outwards(layers: Mapping[str, Layer]) -> list[str]:
    """The layers' names, roughly in the order in which tracks meet them."""
    return sorted(layers, key=lambda name: _order(layers[name]))


def _order(layer: Layer) -> tuple[float, float]:
    return (layer.outer_radius or 0, layer.z) if layer.z else (layer.radius, 0)


def geometry_of(layers: Mapping[str, Layer], tracking: Tracking) -> Geometry:
    """The layers as kernels take them, `outwards`."""
    surfaces = np.array([_surface(name, layers[name]) for name in outwards(layers)], SURFACE)
    room = np.zeros(len(surfaces) * _MOST_NODES + 1, CROSSING)  # The last is for swaps.
    return Geometry(
        surfaces, room, np.zeros(1), tracking.min_hits, tracking.min_wires, tracking.scattering_tail
    )


def _surface(name: str, layer: Layer) -> tuple[float, ...]:
    widths, angles, hits = layer.resolution, layer.stereo, min(len(layer.resolution), 1)
    if layer.wires:
        widths, angles, hits = widths * 2, (angles * 2 or (0, 0))[:2], 0
    elif len(angles) == 1:  # strips on both sides, at this angle to each other
        widths, angles, hits = widths * 2, (angles[0] / 2, -angles[0] / 2), 2
    u, v = (
        (math.cos(angle), math.sin(angle), width**2)
        for angle, width in zip(angles or (0, math.pi / 2), (*widths, 0, 0), strict=False)
    )
    return (
        {"barrel": BARREL, "disks": DISKS, "chamber": CHAMBER}[layer.shape],
        *(crc32(name.encode()), hits, layer.wires or 0),
        *(layer.radius, layer.outer_radius or 0, layer.z or layer.half_length or math.inf),
        *(layer.efficiency, layer.radiation_lengths, layer.nuclear_thickness, *u, *v),
    )


@inner
def cross(geometry: Geometry, given: Course) -> int:
    """Fill in the crossings from the perigee until the particle stops or curls, by rising path.

    Returns their number. Those before its start are not `reached`.
    """
    crossings, n, (d0, z0, phi, cot, curvature, start, stop) = geometry.crossings, 0, given
    course = Course(d0, z0 - geometry.centre[0], phi, cot, curvature, start, stop)
    for index, surface in enumerate(geometry.surfaces):
        before = n
        if surface.shape == CHAMBER:
            n = _through_chamber(surface, course, crossings, n)
        elif surface.shape == BARREL:
            n += _at_radius(surface.radius, surface.z, course, crossings[n])
        else:
            n += _at_disks(surface, course, crossings[n])
        for k in range(before, n):
            at = crossings[k]
            # A secondary starts on the layer in which it was made, and does not cross that again.
            at.surface, at.reached = index, at.path > course.start + 1e-3
            while k and crossings[k - 1].path > crossings[k].path:
                crossings[-1] = crossings[k]
                crossings[k] = crossings[k - 1]
                crossings[k - 1] = crossings[-1]
                k -= 1
    return n


@inlined
def _at_radius(radius: float, half_length: float, course: Course, at: Any) -> int:
    squared = (radius**2 - course.d0**2) * (1 / (1 + course.curvature * course.d0))
    if not squared > 0:
        return 0
    chord = math.sqrt(squared)
    half = course.curvature * chord / 2  # the sine of half the angle turned
    if abs(half) > _GRAZING or abs(course.z0 + chord * course.cot) > half_length + 2 * abs(
        course.z0
    ):
        return 0
    h = half**2
    series = 1 + h * (1 / 6 + h * (3 / 40 + h * (15 / 336 + h * (35 / 1152 + h * 63 / 2816))))
    path = chord * (series if h < 0.1 else math.asin(half) / half)
    if path > course.stop or abs(course.z0 + path * course.cot) > half_length:
        return 0
    cos_half = math.sqrt(1 - half**2)
    at.path, at.radius, at.share = path, radius, 1.0
    at.ahead, at.aside = chord * cos_half, course.d0 + chord * half
    at.cos_turn, at.sin_turn = 1 - 2 * half**2, 2 * half * cos_half
    outwards = max(at.cos_turn * at.ahead + at.sin_turn * at.aside, 0.05 * radius)
    at.thickness = math.sqrt(1 + course.cot**2) * radius / outwards
    return 1


@inlined
def _at_disks(surface: Any, course: Course, at: Any) -> int:
    path = (math.copysign(surface.z, course.cot) - course.z0) * (1 / course.cot)
    turn = path * course.curvature
    if not (0 < path < course.stop and abs(turn) < math.pi):
        return 0
    shortest = path * (1 - turn**2 / 24) - abs(course.d0)  # bounds on the radius, with no sine
    if shortest > surface.outer_radius or path + abs(course.d0) < surface.radius:
        return 0
    chord = path * sinc(turn / 2)
    cos_half, sin_half = cos_sin(turn / 2)[0], chord * course.curvature / 2
    at.ahead, at.aside = chord * cos_half, course.d0 + chord * sin_half
    at.path, at.radius, at.share = path, math.sqrt(at.ahead**2 + at.aside**2), 1.0
    at.cos_turn, at.sin_turn = 1 - 2 * sin_half**2, 2 * sin_half * cos_half
    at.thickness = math.sqrt(1 + course.cot**-2)
    return int(surface.radius < at.radius < surface.outer_radius)


@inlined
def _through_chamber(surface: Any, course: Course, crossings: Array, n: int) -> int:
    leaves = (math.copysign(surface.z, course.cot) - course.z0) / course.cot
    last = min(course.stop, abs(leaves), 2 * math.asin(_GRAZING) / abs(course.curvature))
    if leaves < 0 or last <= course.start:
        return n
    low = max(surface.radius, radius_at(course, max(course.start, 0.0)))
    high = min(surface.outer_radius, radius_at(course, min(last, 1e6)))
    nodes = min(max(surface.wires // _WIRES_A_NODE, 3), _MOST_NODES)
    for k in range(nodes if high > low else 0):
        at = crossings[n]
        if _at_radius((low + high) / 2 + _NODES[nodes, k] * (high - low), np.inf, course, at):
            at.share = _WEIGHTS[nodes, k] * (high - low) / (surface.outer_radius - surface.radius)
            n += 1
    return n


@inlined
def sinc(angle: float) -> float:
    """sin(x) / x."""
    return cos_sin(angle)[1] / angle if abs(angle) > 1e-3 else 1 - angle**2 / 6


@inner
def radius_at(course: Course, path: float) -> float:
    """The distance from the beam line after a transverse path from the perigee."""
    chord = path * sinc(path * course.curvature / 2)
    return math.sqrt(course.d0**2 + (1 + course.curvature * course.d0) * chord**2)


@inlined
def _incidence(at: Any) -> tuple[float, float]:
    """The track's transverse direction: its parts outwards, and along the azimuth."""
    outwards = at.cos_turn * at.ahead + at.sin_turn * at.aside
    unit = 1 / at.radius
    return unit * outwards, unit * (at.sin_turn * at.ahead - at.cos_turn * at.aside)


@inlined
def set_coordinates(surface: Any, cot: float, at: Any) -> None:
    """Fill in what the layer measures at a crossing."""
    cos, sin = _incidence(at)
    # The hit's shift along the azimuth, and along z or the radius, for the track's two shifts.
    if surface.shape == DISKS:
        azimuthal, other = (cos, -sin / cot), (-sin, -cos / cot)
    else:
        slant = 1 / max(cos, 0.05)
        azimuthal, other = (slant, 0.0), (cot * sin * slant, 1.0)
    u_cos, u_sin, v_cos, v_sin = surface.u_cos, surface.u_sin, surface.v_cos, surface.v_sin
    at.u_variance, at.v_variance = surface.u_variance, surface.v_variance
    if surface.shape == CHAMBER:  # Half of the wires lean each way.
        depth = (at.radius - surface.radius) / (surface.outer_radius - surface.radius)
        u_sin += depth * (v_sin - u_sin)
        u_cos = v_cos = math.sqrt(1 - u_sin**2)
        v_sin, wires = -u_sin, at.share * surface.wires * surface.efficiency
        at.u_variance = (2 if u_sin else 1) * surface.u_variance / wires
        at.v_variance = at.u_variance if u_sin else 0.0
    at.u_sideways = u_cos * azimuthal[0] + u_sin * other[0]
    at.u_lengthways = u_cos * azimuthal[1] + u_sin * other[1]
    at.v_sideways = v_cos * azimuthal[0] + v_sin * other[0]
    at.v_lengthways = v_cos * azimuthal[1] + v_sin * other[1]
