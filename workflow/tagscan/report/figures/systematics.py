"""The sources of uncertainty, ranked by how far they move each efficiency and mistag rate."""

from tagscan.fields import SIDES
from tagscan.report.figures.forest import Row, forest
from tagscan.report.figures.sheet import Figures
from tagscan.report.findings import Findings
from tagscan.report.markup import percent
from tagscan.report.systematics import Breakdown, breakdown, main_series, observables
from tagscan.report.systematics_table import as_quantity, total_cells


def rankings(findings: Findings) -> Figures:
    """For each tagger and observable: the resolved sources from the largest, then the others."""
    at = findings.headline
    for series in main_series(findings):
        for observable in observables(findings):
            if not (found := breakdown(findings, series, observable, at)).total.at_most:
                continue  # No source moves it.
            threshold = f" at its {percent(at)} threshold" if at else ""
            axis = f"Relative shift of the {observable.words} of {findings.label(series)}"
            axis += f"{threshold} (%)"
            sheet = forest(_rows(findings, found), axis, unity=0)
            resolved, _, at_most = total_cells(found)
            sheet.footnote = (
                f"Total of the resolved sources: {resolved}. With the unresolved ones: {at_most} "
                "at 95% confidence. The tagger is frozen; 68% errors from the test sample."
            )
            yield f"systematics-{series.tagger}-{observable.name}", sheet


def _rows(findings: Findings, found: Breakdown) -> list[Row]:
    def reach(scan: str) -> float:
        """An unresolved source ranks by what it may hide."""
        if found.is_resolved(scan):
            return found.size(scan)
        return max(abs(side.value) + side.error for side in found.shifts[scan] if side)

    rows = []
    for scan in sorted(found.shifts, key=lambda scan: (not found.is_resolved(scan), -reach(scan))):
        sides = zip(SIDES, found.shifts[scan], strict=True)
        numbers = {side: as_quantity(own) for side, own in sides if own}
        group = "Resolved" if found.is_resolved(scan) else "Unresolved in this test sample"
        rows.append(Row(findings.scan_label(scan), numbers, group))
    return rows
