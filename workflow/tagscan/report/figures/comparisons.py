"""Forest plots of a study's comparisons: methods, shifts over scans, and gains over grids."""

from collections.abc import Sequence

from tagscan.evaluate.records import Measure
from tagscan.evaluate.settings import NOMINAL
from tagscan.report.answers import Comparison, is_drawn, methods, scanned, shifts
from tagscan.report.figures.forest import Row, forest
from tagscan.report.figures.sheet import Figures, Sheet
from tagscan.report.findings import Findings
from tagscan.report.grids import crossed, gains
from tagscan.study.points import nominal_value

_NAMED = 3  # The opening names so many scans, so they are shown even if they have no figures.
_STAR = "* The error leaves out the noise of training."


def _metric(findings: Findings) -> str:
    return findings.metrics[findings.main_metric] + findings.at(findings.headline)


def _noted(rows: Sequence[Row], quantity: str, unity: float = 1, note: str = "") -> Sheet:
    sheet = forest(rows, quantity, unity)
    starred = any(number.mark for row in rows for number in row.numbers.values())
    sheet.footnote = " ".join(filter(None, ("Paired 68% errors.", note, _STAR * starred)))
    return sheet


def method_forest(findings: Findings) -> Figures:
    """Kinds of tagger against the reference, and then each tagger's ways of training."""
    compared = [found for found in methods(findings) if found.ratio]
    compared.sort(key=lambda found: found.series.tagger == found.reference.tagger)
    if rows := [_method_row(findings, found) for found in compared]:
        note = "Where both sides have replicas, the mean over them." * any(
            c.means for c in compared
        )
        yield "comparisons", _noted(rows, f"Ratio of {_metric(findings)}", note=note)


def _method_row(findings: Findings, found: Comparison) -> Row:
    one, other = found.series, found.reference
    if one.tagger == other.tagger:
        group, label = findings.tagger_label(one.tagger), f"{one.training} / {other.training}"
    else:
        group, label = (
            f"Divided by {findings.tagger_label(other.tagger)}",
            findings.tagger_label(one.tagger),
        )
        several = max(len(findings.study.trainings_of(s.tagger)) for s in (one, other)) > 1
        label += f", {one.training}" * several + f", {found.inputs} inputs" * bool(found.inputs)
    return Row(label, {"ratio": found.quantity()}, group)


def shift_forests(findings: Findings) -> Figures:
    """For each tagger that is scanned, the scans by how far they move it."""
    for number, tagger in enumerate(scanned(findings)):
        rows, every = [], shifts(findings, tagger)
        largest = [*dict.fromkeys(own.scan for own in every if own.main.significant)][:_NAMED]
        for shift in (own for own in every if is_drawn(findings, own.scan) or own.scan in largest):
            modes = {"retrained": shift.retrained, "frozen": shift.frozen}
            if not findings.can_retrain(shift.main.series):
                modes = {"change": shift.main}
            numbers = {name: found.quantity(percent=True) for name, found in modes.items() if found}
            values = nominal_value(findings.study, shift.scan), shift.value
            nominal, label = (findings.value_label(shift.scan, value) for value in values)
            label = f"{nominal} → " * (nominal != NOMINAL) + label
            rows.append(Row(label, numbers, findings.scan_label(shift.scan)))
        if rows and (tagger in findings.combined_taggers or not number):
            main = findings.main(tagger)
            level = findings.points[main.point].metrics[
                Measure(main, findings.main_metric, findings.headline)
            ]
            unit = "%" * (findings.factor > 1)
            note = f"{findings.label(main)} has {findings.quantity(level)}{unit} at nominal."
            quantity = (
                f"Relative change in {_metric(findings)} (%), {findings.tagger_label(tagger)}"
            )
            yield "shifts" + f"-{tagger}" * bool(number), _noted(rows, quantity, 0, note)


def gain_forests(findings: Findings) -> Figures:
    """For each grid, what its first scan does at each value of its second."""
    for grid, (down, across) in findings.study.grids.items():
        rows = []
        for like in (s for s in crossed(findings, grid) if s.at_nominal == findings.main(s.tagger)):
            for cell in gains(findings, grid, like, findings.main_metric, findings.headline):
                if cell.ratio:
                    change = findings.change_label(down, cell.first)
                    group = f"{findings.label(like)}: {findings.scan_label(down)} at {change}"
                    double = cell.double and {"double ratio": cell.quantity(findings, cell.double)}
                    numbers = {"factor": cell.quantity(findings, cell.ratio)}
                    label = findings.value_label(across, cell.second)
                    rows.append(Row(label, numbers, group, double or {}))
        if rows:
            note = f"Rows: {findings.scan_label(across)}."
            yield f"gain-{grid}", _noted(rows, f"Factor on {_metric(findings)}", note=note)
