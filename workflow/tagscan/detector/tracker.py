"""A tracker's settings as kernels take them, and what its tables say of a particle. mm, GeV."""

import math
from typing import NamedTuple

import numpy as np

from tagscan.arrays import Array
from tagscan.detector.sections import Cylinder, Dependence, Resolution
from tagscan.detector.settings import Detector
from tagscan.physics.compiled import inlined
from tagscan.physics.constants import CURVATURE_PER_TESLA
from tagscan.physics.elementary import asinh
from tagscan.physics.helix import Helix

_EFFICIENCY = 5  # its place in the table, after the five widths


class Tracker(NamedTuple):
    """A detector's settings in the form that kernels take."""

    bend: float  # curvature per q/pT
    pt_edges: Array
    eta_edges: Array
    table: Array  # [eta bin, pT bin, five widths and the efficiency]
    scattering: Array
    scale: float
    mismodel: float
    tail_fraction: float
    tail_scale: float
    min_pt: float  # Softer particles are of no use to the channel.
    max_eta: float
    max_radius: float
    acceptance: tuple[float, float]  # the least and the largest measured cot(theta)
    fake_rate: float
    fake_d0: float
    fake_z0: float
    material: Array  # records with the fields of `Cylinder`
    lepton_min_pt: float
    electron: tuple[float, float]  # efficiency and fake rate
    muon: tuple[float, float]


def tracker_of(detector: Detector, min_pt: float = 0) -> Tracker:
    """The tracker's settings, with all tables on common bins."""
    widths: list[Dependence] = [getattr(detector.resolution, n) for n in Resolution.model_fields]
    curves = [*widths, detector.efficiency]
    pt, eta = (np.unique(np.concatenate([getattr(c, n) for c in curves])) for n in ("pt", "eta"))

    def on_common_bins(curve: Dependence) -> Array:
        row, column = (
            np.maximum(np.searchsorted(own, common, side="right") - 1, 0)
            for own, common in ((curve.eta, eta), (curve.pt, pt))
        )
        return np.array(curve.table, float)[row[:, None], column]

    scales = [detector.resolution_scale] * len(widths) + [detector.efficiency_scale]
    electron, muon, fakes = detector.leptons.electron, detector.leptons.muon, detector.fakes
    material = [tuple(dict(cylinder).values()) for cylinder in detector.material]
    largest, least = 1 / np.tan(np.maximum(detector.polar_range, 1e-30))
    return Tracker(
        bend=CURVATURE_PER_TESLA * detector.field,
        pt_edges=pt.astype(float),
        eta_edges=eta.astype(float),
        table=np.stack([on_common_bins(curve) for curve in curves], axis=2) * scales,
        scattering=np.array([w.scattering for w in widths], float) * detector.resolution_scale,
        scale=float(detector.resolution_scale),
        mismodel=float(detector.mismodel_scale),
        tail_fraction=float(detector.tails.fraction),
        tail_scale=float(detector.tails.scale),
        min_pt=float(min_pt),
        max_eta=float(detector.max_eta or np.inf),
        max_radius=float(detector.max_radius or np.inf),
        acceptance=(float(least), float(largest)),
        fake_rate=fakes.rate,
        fake_d0=fakes.d0,
        fake_z0=fakes.z0,
        material=np.array(material, [(name, "f8") for name in Cylinder.model_fields]),
        lepton_min_pt=detector.leptons.min_pt,
        electron=(electron.efficiency, electron.fake_rate),
        muon=(muon.efficiency, muon.fake_rate),
    )


@inlined
def _bin(edges: Array, value: float) -> int:
    found = 0
    while found + 1 < len(edges) and edges[found + 1] <= value:
        found += 1
    return found


@inlined
def _bins(tracker: Tracker, pt: float, cot: float) -> tuple[int, int]:
    row = _bin(tracker.eta_edges, abs(asinh(cot))) if len(tracker.eta_edges) > 1 else 0
    return row, _bin(tracker.pt_edges, pt)


@inlined
def set_widths(tracker: Tracker, pt: float, cot: float, track: Helix) -> None:
    """Fill in a parametric tracker's widths at this pT and polar angle.

    Scattering goes as 1 / (pT sqrt(sin theta)) across the beam, with a further 1 / sin theta along.
    """
    (row, column), across = _bins(tracker, pt, cot), math.sqrt(1 + cot**2)

    def width(k: int, path: float) -> float:
        constant, scattering = float(tracker.table[row, column, k]), tracker.scattering[k]
        return math.sqrt(constant**2 + (scattering / pt) ** 2 * path) if scattering else constant

    track.d0_error, track.z0_error = width(0, across), width(1, across**3)
    track.phi_error, track.cot_error = width(2, across), width(3, across**3)
    track.q_over_pt_error = width(4, across)


@inlined
def efficiency(tracker: Tracker, pt: float, cot: float) -> float:
    """The chance that a track is found, beside what its hits decide."""
    row, column = _bins(tracker, pt, cot)
    return float(tracker.table[row, column, _EFFICIENCY])
