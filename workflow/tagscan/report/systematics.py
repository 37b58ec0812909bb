"""Each source's shifts of the frozen taggers at their fixed thresholds, with the total."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tagscan.arrays import Array
from tagscan.evaluate.histograms import SIGNAL
from tagscan.evaluate.records import Measure, Series
from tagscan.evaluate.settings import NOMINAL
from tagscan.evaluate.shifts import Shift, Total, shift, size, total
from tagscan.report.findings import Findings
from tagscan.study.points import Point

_FEW_EFFECTIVE = 0.1  # as a share of nominal's, as that was generated
_FEWEST_EFFECTIVE = 100  # or in number, where the weights have cost half or more


@dataclass(frozen=True)
class Observable:
    """A number that sources shift."""

    name: str
    words: str
    of_class: str | None = None  # whose efficiency it is; otherwise it is the metric `name`


@dataclass(frozen=True)
class Breakdown:
    """One observable's nominal value, and by scan its shifts down and up."""

    value: float
    error: float
    shifts: dict[str, tuple[Shift | None, Shift | None]]
    total: Total

    def size(self, scan: str) -> float:
        """A source's part in the total, if it is resolved."""
        return size([side for side in self.shifts[scan] if side])

    def is_resolved(self, scan: str) -> bool:
        """Whether a source counts in the total."""
        return self.total.resolved[list(self.shifts).index(scan)]


def frozen_series(findings: Findings) -> list[Series]:
    """At nominal, those that are also evaluated frozen under some source."""
    varied = (point.name for pair in findings.sources.values() for point in pair if point)
    frozen = {s.at_nominal for point in varied for s in findings.series(point) if s.frozen}
    return [series for series in findings.series() if series in frozen]


def main_series(findings: Findings) -> list[Series]:
    """Of those, each tagger's first training."""
    return [series for series in frozen_series(findings) if series == findings.main(series.tagger)]


def observables(findings: Findings) -> list[Observable]:
    """The signal's efficiency, each background's mistag rate, and any metric that is no rate."""
    if not findings.has_thresholds:
        return [Observable(name, words) for name, words in findings.metrics.items()]
    rates = [
        Observable(f"{name}_mistag_rate", f"{name} mistag rate", name)
        for name in findings.study.classes.backgrounds
    ]
    purity = [Observable("fixed_cut_purity", "purity")] * ("purity" in findings.metrics)
    return [Observable("efficiency", findings.efficiency, SIGNAL), *rates, *purity]


def pt_bins(findings: Findings, series: Series, observable: Observable) -> dict[int, list[float]]:
    """The edges of the bins of pT that hold any candidate, by their number from 1."""
    if not observable.of_class:
        return {}
    edges, rates = findings.study.evaluation.pt_bins, _rates(findings, series, observable)
    filled = np.flatnonzero(np.isfinite(rates[0, 1:, 0])).tolist()
    return {n + 1: [edges[n], edges[n + 1]] for n in filled if len(filled) > 1}


def breakdown(
    findings: Findings, series: Series, observable: Observable, at: float | None, pt_bin: int = 0
) -> Breakdown:
    """Of a nominal series at one working point: in a bin of pT, or with 0 in all."""

    def resampled(point: str) -> Array:
        own = series._replace(point=point)
        if observable.of_class:
            rates = _rates(findings, own, observable)
            return np.asarray(rates[findings.working_points.index(at), pt_bin])
        found = findings.points[point].metrics[Measure(own, observable.name, at)]
        value = np.nan if found.is_limit else found.value  # The shift of a limit says nothing.
        return np.asarray(value * (1 + np.r_[0, found.deviations]))

    nominal, shifts = resampled(NOMINAL), {}
    for scan, pair in findings.sources.items():
        down, up = (shift(resampled(point.name), nominal) if point else None for point in pair)
        if down or up:
            shifts[scan] = down, up
    sides = [[side for side in pair if side] for pair in shifts.values()]
    summed = total(sides, findings.study.verdicts.p_value)
    error = float(np.nan_to_num(nominal[1:] - nominal[0]).std(ddof=1))
    return Breakdown(float(nominal[0]), error, shifts, summed)


def _rates(findings: Findings, series: Series, observable: Observable) -> Array:
    return findings.detail(series, f"{observable.of_class}/resampled")


def few_effective(findings: Findings, point: str) -> str:
    """A sentence, if a point's weights leave too few effective candidates to trust its errors."""
    own, nominal = (findings.points[name].facts for name in (point, NOMINAL))
    # Before any `modelling` of the study's own.
    plain = nominal.get("effective_stored") or nominal.get("effective", {})
    for name, left in own.get("effective", {}).items() if plain else ():
        # A point may have another number of candidates, so each counts by its own.
        share = left / own["jets"][name] / (plain[name] / nominal["jets"][name])
        if share < _FEW_EFFECTIVE or (share < 0.5 and left < _FEWEST_EFFECTIVE):
            kind = findings.study.classes.signal if name == SIGNAL else name
            return (
                f"The weights of {point} leave only {left:,.0f} effective {kind} "
                f"{findings.study.traits.noun}s of {own['jets'][name]:,}, too few to trust its "
                "numbers and their errors. Take a smaller step, or generate that point."
            )
    return ""


def thin_sources(findings: Findings) -> list[str]:
    """The sources with such a point; all of them, if nominal is one."""
    return [
        scan
        for scan, pair in findings.sources.items()
        if any(few_effective(findings, point.name) for point in (Point(), *pair) if point)
    ]


def weight_warnings(findings: Findings) -> Iterator[str]:
    """Those sentences, for all points that the findings have."""
    return filter(None, (few_effective(findings, point) for point in findings.points))
