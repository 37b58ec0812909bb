"""report.html: one file, with no script and no link to anything outside it."""

import base64
from collections import defaultdict
from pathlib import Path
from typing import Any

import jinja2
import yaml

from tagscan.evaluate.settings import NOMINAL
from tagscan.report.captions import CAPTIONS
from tagscan.report.findings import Findings
from tagscan.report.tables import PUBLISHED, blocks_of
from tagscan.report.verdicts import caveats, standard, verdicts
from tagscan.study.points import table_points
from tagscan.study.schema import MEAN_RATIOS, SYSTEMATICS


def write_page(findings: Findings, figures: Path, provenance: dict[str, Any], path: Path) -> None:
    """Write the report as one HTML file, with its figures inside."""
    sections: dict[str, list[dict[str, Any]]] = defaultdict(list)
    names = sorted(file.stem for file in figures.glob("*.png"))

    def add_figures(kind: str, subject: str | None = None) -> None:
        section, caption = CAPTIONS[kind]
        images = {
            name: base64.b64encode((figures / f"{name}.png").read_bytes()).decode()
            for name in names
            if name.split("-")[0] == kind and (subject is None or name.split("-")[1] == subject)
        }
        if images:
            sections[section].append({"images": images, "caption": caption})

    tables = list(table_points(findings.study))
    sections["Performance"].append({"blocks": blocks_of(findings, NOMINAL)})
    if MEAN_RATIOS in tables:
        sections["Performance"].append({"blocks": blocks_of(findings, MEAN_RATIOS)})
    for kind, (section, _) in CAPTIONS.items():
        if section != "Scans":
            add_figures(kind)
        elif kind == "scan":
            for table in (*findings.study.scans, *findings.study.grids):
                sections[section].append({"heading": table})
                add_figures("scan" if table in findings.study.scans else "grid", table)
                sections[section].append({"blocks": blocks_of(findings, table)})
            if SYSTEMATICS in tables:
                sections["Systematics"].append({"blocks": blocks_of(findings, SYSTEMATICS)})

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    settings = {key: value for key, value in provenance["settings"].items() if key != "published"}
    page = template.render(
        name=findings.name,
        study=findings.study,
        facts=findings.points[NOMINAL].facts,
        standard=standard(findings),
        caveats=caveats(findings),
        verdicts=verdicts(findings),
        sections=sections,
        published=PUBLISHED,
        provenance=provenance,
        settings=yaml.safe_dump(
            settings, sort_keys=False, default_flow_style=None, allow_unicode=True
        ),
    )
    path.write_text(page, encoding="utf-8")
