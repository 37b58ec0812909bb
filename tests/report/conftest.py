import pytest

from findings import normal_findings
from support import ROOT
from tagscan.study.documents import Layer
from tagscan.study.library import Library


@pytest.fixture(scope="session")
def tiny():
    """The study `tiny` with some changes."""
    return lambda changes: Library([ROOT / "tests", ROOT / "config"]).load(
        "tiny", [Layer("test", changes)]
    )


@pytest.fixture(scope="session")
def gridded(tiny):
    """Two taggers of one label, over a grid in which the gain from narrow tracks fades."""
    study = tiny(
        {
            "sizes": {"test": {"b": 20_000, "light": 60_000}},
            "trainings": "single",
            "taggers": {"bdt": {"label": "Trees"}, "fisher": {"label": "Trees", "scans": "frozen"}},
            "scans": {
                "size": None,
                "pileup": {"label": "Pile-up $", "retrain": True},
                "resolution": {"label": "Scale of the widths", "values": [0.5]},
            },
            "grids": {"both": ["resolution", "pileup"]},
            "figures": {"style": "CMS", "experiment": "Ours", "status": "Internal"},
        }
    )
    by_point = {
        "nominal": 2.2,
        "resolution_0.5": 2.6,
        "pileup_0.03": 2.0,
        "pileup_0.03+resolution_0.5": 2.1,
    }
    findings = normal_findings(
        study, lambda s, pt: by_point[s.point] - 0.5 * (s.tagger == "fisher")
    )
    return findings, by_point
