"""report.html: one file, with no script and no link to anything outside it."""

import base64
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import yaml

from tagscan.evaluate.settings import NOMINAL
from tagscan.report.captions import CAPTIONS, FOLDED, SECTIONS
from tagscan.report.findings import Findings
from tagscan.report.opening import opening
from tagscan.report.sample import stamp_words
from tagscan.report.tables import PUBLISHED, Block, blocks_of
from tagscan.report.verdicts import caveats, standard, verdicts
from tagscan.study.points import table_points
from tagscan.study.schema import MEAN_RATIOS, SYSTEMATICS

_TYPES = {"png": "image/png", "pdf": "application/pdf", "csv": "text/csv;charset=utf-8"}
_OF_ONE_SCAN = ("scan", "varied", "grid", "gain")
_TABLES = {NOMINAL: "Performance", MEAN_RATIOS: "Comparisons", SYSTEMATICS: "Systematics"}
_FIRST = {"curves": ("rejection", "purity", "calibration")}


@dataclass(frozen=True)
class Picture:
    """A figure with its files, as addresses that hold them."""

    name: str
    caption: str
    files: dict[str, str]
    pixels: tuple[int, int]

    @classmethod
    def read(cls, folder: Path, name: str) -> "Picture":
        """The figure of this name in a folder."""
        data = {suffix: (folder / f"{name}.{suffix}").read_bytes() for suffix in _TYPES}
        files = {s: f"data:{_TYPES[s]};base64,{base64.b64encode(data[s]).decode()}" for s in data}
        return cls(name, _caption(name)[1], files, struct.unpack(">II", data["png"][16:24]))


@dataclass(frozen=True)
class Part:
    """Some figures and tables of a section, under a heading if it has several parts."""

    heading: str = ""
    pictures: list[Picture] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)


def write_report(findings: Findings, folder: Path) -> None:
    """Write figures/ and report.html in a folder, from evaluations alone."""
    from tagscan.report.figures.gallery import draw_figures

    draw_figures(findings, folder / "figures")
    write_page(findings, folder / "figures", None, folder / "report.html")


def write_page(
    findings: Findings, figures: Path, provenance: dict[str, Any] | None, path: Path
) -> None:
    """Write the report as one HTML file, with its figures inside."""
    kinds = {kind: place for place, kind in enumerate(CAPTIONS)}
    names = sorted(file.stem for file in figures.glob("*.png"))
    names.sort(key=lambda name: kinds.get(name.split("-")[0], len(kinds)))
    wanted = (findings.study.figures.first, "shifts", "comparisons", "curves")
    first = next((n for kind in wanted for n in _FIRST.get(kind, (kind,)) if n in names), None)
    pictures = [Picture.read(figures, name) for name in names if name != first]
    sections = {title: list(_parts(findings, title, pictures)) for title in SECTIONS}

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    settings = {k: v for k, v in (provenance or {}).get("settings", {}).items() if k != "published"}
    page = template.render(
        name=findings.name,
        study=findings.study,
        sample=[words for words in stamp_words(findings.study) if words],
        facts=findings.points[NOMINAL].facts,
        opening=opening(findings),
        first=first and Picture.read(figures, first),
        standard=standard(findings),
        caveats=caveats(findings),
        verdicts=verdicts(findings),
        sections={title: parts for title, parts in sections.items() if parts},
        folded=FOLDED,
        published=PUBLISHED,
        provenance=provenance,
        settings=yaml.safe_dump(
            settings, sort_keys=False, default_flow_style=None, allow_unicode=True
        ),
    )
    path.write_text(page, encoding="utf-8")


def _caption(name: str) -> tuple[str, str]:
    """A figure without an entry is one of a channel's own plots of inputs."""
    return CAPTIONS.get(name.split("-")[0], CAPTIONS["features"])


def _parts(findings: Findings, section: str, pictures: Sequence[Picture]) -> Iterator[Part]:
    study, tables = findings.study, table_points(findings.study)
    own = [picture for picture in pictures if _caption(picture.name)[0] == section]
    general = [picture for picture in own if picture.name.split("-")[0] not in _OF_ONE_SCAN]
    shown = (table for table, title in _TABLES.items() if title == section and table in tables)
    blocks = [block for table in shown for block in blocks_of(findings, table)]
    if general or blocks:
        yield Part("", general, blocks)
    for table in (*study.scans, *study.grids) if section == "Scans" else ():
        heading = " × ".join(map(findings.scan_label, study.grids.get(table, (table,))))
        drawn = [p for p in own if p not in general and p.name.split("-")[1] == table]
        yield Part(heading, drawn, blocks_of(findings, table))
