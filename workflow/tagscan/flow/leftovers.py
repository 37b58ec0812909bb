"""Remove what a finished study no longer vouches for, so that no stale number lies beside it."""

import shutil
from pathlib import Path

from tagscan.errors import UserError
from tagscan.flow import receipts
from tagscan.flow.plan import Plan
from tagscan.study.points import table_points


def remove_leftovers(folder: Path, plan: Plan) -> None:
    """Tables of dropped scans, and the numbers of unlisted points built with other settings.

    The tables and metrics went to previous/ when the run began. Candidates and models stay.
    """
    tables = table_points(plan.study)
    for table in folder.glob("tables/[!.]*"):
        if table.stem not in tables and receipts.read(table):
            table.unlink()
    for metrics in folder.glob("points/*/metrics.csv"):
        try:
            current = receipts.key_of(metrics) == plan.evaluate_point(metrics.parent.name).key
        except UserError:
            current = False
        if not current and metrics.parent.name not in {p.name for t in tables.values() for p in t}:
            shutil.rmtree(metrics.with_name("scores"), ignore_errors=True)
            metrics.with_name("evaluation.npz").unlink(missing_ok=True)
            metrics.unlink()
