"""Weight a test sample to another's spectrum in pT and |eta|, class by class."""

from collections.abc import Callable, Iterable

import numpy as np

from tagscan.arrays import Array, Table, concatenate
from tagscan.errors import UserError
from tagscan.evaluate.settings import CHUNK

Parts = Callable[[], Iterable[Table]]
"""Each call gives a sample's flat columns anew."""
_PER_CELL = 100  # candidates of a class, so that the factors' own noise stays small
_MOST_PT_BINS, _MOST_ETA_BINS = 30, 8
_MOST_UNCOVERED = 0.01


def matched(parts: Parts, nominal: Parts, names: dict[int, str]) -> Parts:
    """The parts, with weights that give each class nominal's spectrum and keep its total."""
    edges = {label: _edges(nominal, label) for label in names}
    factors = {}
    for (label, name), own, wanted in zip(
        names.items(), _spectra(parts, edges), _spectra(nominal, edges), strict=True
    ):
        covered = (own > 0) & (wanted > 0)
        if (missing := 1 - wanted[covered].sum() / wanted.sum()) > _MOST_UNCOVERED:
            raise UserError(
                f"match_spectrum: {missing:.0%} of nominal's {name} candidates lie at a pT and eta "
                "where this point has none. Give both the same cuts, or enlarge sizes.test."
            )
        factors[label] = np.divide(wanted, own, np.zeros(len(own)), where=covered)
        factors[label] *= own.sum() / wanted[covered].sum()

    def reweighted() -> Iterable[Table]:
        for part in parts():
            weight = part["weight"].astype("f8")
            for label, own in edges.items():
                rows = part["label"] == label
                weight[rows] *= factors[label][_cells(part, rows, own)]
            yield part | {"weight": weight}

    return reweighted


def _edges(parts: Parts, label: int) -> tuple[Array, Array]:
    """Inner edges at quantiles, from an ever smaller share of a large sample."""
    pieces, count = [], 0
    for part in parts():
        rows = np.flatnonzero(part["label"] == label)
        step = 1 + count // CHUNK
        pieces.append({"pt": part["pt"][rows[::step]], "eta": abs(part["eta"][rows[::step]])})
        count += len(rows)
    values, cells = concatenate(pieces), count // _PER_CELL
    eta_bins = int(np.clip(np.sqrt(cells / 4), 1, _MOST_ETA_BINS))
    pt_bins = int(np.clip(cells // eta_bins, 1, _MOST_PT_BINS))
    return (
        np.quantile(values["pt"], np.arange(1, pt_bins) / pt_bins),
        np.quantile(values["eta"], np.arange(1, eta_bins) / eta_bins),
    )


def _cells(part: Table, rows: Array, edges: tuple[Array, Array]) -> Array:
    pt, eta = map(np.searchsorted, edges, (part["pt"][rows], abs(part["eta"][rows])))
    return np.asarray(pt * (len(edges[1]) + 1) + eta)


def _spectra(parts: Parts, edges: dict[int, tuple[Array, Array]]) -> list[Array]:
    """Each class's weight in each of its cells."""
    sums = [np.zeros((len(pt) + 1) * (len(eta) + 1)) for pt, eta in edges.values()]
    for part in parts():
        for total, (label, own) in zip(sums, edges.items(), strict=True):
            rows = part["label"] == label
            total += np.bincount(_cells(part, rows, own), part["weight"][rows], len(total))
    return sums
