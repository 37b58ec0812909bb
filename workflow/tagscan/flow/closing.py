"""What a run ends with: the results that were asked for."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tagscan.evaluate.settings import NOMINAL
from tagscan.flow.plan import Plan
from tagscan.report.settings import ReportParams

_TARGET = re.compile(
    r"results/(?P<study>[^/]+)/(?:(?P<report>report\.html|summary\.md)|tables/(?P<table>[^/.]+)\.\w+"
    r"|points/(?P<point>[^/]+)/(?:metrics\.csv|evaluation\.npz))"
)


def results_asked_for(
    targets: Iterable[str], plan_of: Callable[[str], Plan], is_current: Callable[[Path], bool]
) -> Iterator[str]:
    """For each target: a study's summary, a table or a point's numbers; and where it lies."""
    for target in dict.fromkeys(targets):
        path, found = Path(target), _TARGET.fullmatch(target)
        if not found:
            yield f"Result:  {path.resolve()}"
            continue
        folder = Path("results", found["study"])
        if found["report"]:
            yield "\n" + (folder / "summary.md").read_text(encoding="utf-8")
            yield f"Results: {folder.resolve()}\nReport:  {(folder / 'report.html').resolve()}"
        elif found["table"]:
            yield "\n" + path.with_suffix(".md").read_text(encoding="utf-8")
            yield f"Table:   {path.resolve()}"
        else:
            yield "\n" + _point(plan_of(found["study"]), found["point"], folder, is_current)
            yield f"Numbers: {path.resolve()}"


def _point(plan: Plan, point: str, folder: Path, is_current: Callable[[Path], bool]) -> str:
    from tagscan.report.findings import Findings
    from tagscan.report.text import point_text

    own, nominal = (folder / "points" / name / "evaluation.npz" for name in (point, NOMINAL))
    files = [own, nominal] if is_current(nominal) else [own]
    return point_text(Findings.load(ReportParams(name=plan.name, study=plan.study), files), point)
