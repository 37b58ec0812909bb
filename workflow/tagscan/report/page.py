"""report.html: what a study's page holds, and in which order."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tagscan.evaluate.settings import NOMINAL
from tagscan.report.answers import leading
from tagscan.report.captions import CAPTIONS, SECTIONS
from tagscan.report.findings import Findings
from tagscan.report.layout import Page, Part, Picture
from tagscan.report.opening import opening
from tagscan.report.sample import stamp_words
from tagscan.report.tables import blocks_of, headline_block
from tagscan.report.verdicts import caveats, standard, verdicts, warnings
from tagscan.study.points import table_points
from tagscan.study.schema import MEAN_RATIOS, SYSTEMATICS

_OF_ONE_SCAN = ("scan", "varied", "grid", "gain")
_TABLES = {NOMINAL: "Performance", MEAN_RATIOS: "Comparisons", SYSTEMATICS: "Systematics"}
_FIRST = {
    "grid": ("gain",),
    "shifts": ("shifts", "systematics"),
    "comparisons": ("comparisons",),
    "curves": ("rejection", "purity", "calibration"),
}


def write_page(findings: Findings, figures: Path, provenance: dict[str, Any], path: Path) -> None:
    """Write the report as one HTML file, with the figures of this folder inside."""
    study, kinds = findings.study, {kind: place for place, kind in enumerate(CAPTIONS)}
    names = sorted(file.stem for file in figures.glob("*.png"))
    others = study.taggers.keys() - {leading(findings)}
    names.sort(key=lambda name: not others.isdisjoint(name.split("-")[1:2]))
    names.sort(key=lambda name: kinds.get(name.split("-")[0], len(kinds)))
    pictures = {name: Picture.read(figures, name, _caption(name)[1]) for name in names}
    wanted = (kind for key in (study.figures.first, *_FIRST) for kind in _FIRST[key])
    name = next((n for kind in wanted for n in names if n.split("-")[0] == kind), "")
    first = pictures.pop(name, None)
    sections = {title: list(_parts(findings, title, [*pictures.values()])) for title in SECTIONS}
    Page(
        title=study.title or findings.name,
        subtitle=_sample(findings),
        opening=opening(findings),
        first=first,
        remarks=warnings(findings),
        notes=[standard(findings), *caveats(findings)],
        sections={title: parts for title, parts in sections.items() if parts},
        verdicts=verdicts(findings),
        provenance=provenance,
    ).write(path)


def _sample(findings: Findings) -> str:
    study, facts = findings.study, findings.points[NOMINAL].facts
    labels = f"{study.channel.labelling} labels" * bool(study.channel.labelling)
    *counts, last = (
        f"{count:,} {study.classes.signal if kind == 'signal' else kind}"
        for kind, count in facts["jets"].items()
    )
    return (
        f"{'; '.join(filter(None, ('Simulation', *stamp_words(study), labels)))}. Tested on "
        f"{', '.join(counts)} and {last} {study.traits.noun}s from "
        f"{facts['production_events']:,} independent events."
    )


def _caption(name: str) -> tuple[str, str]:
    """A figure without an entry is one of a channel's own plots of inputs."""
    return CAPTIONS.get(name.split("-")[0], CAPTIONS["features"])


def _parts(findings: Findings, section: str, pictures: Sequence[Picture]) -> Iterator[Part]:
    study, tables = findings.study, table_points(findings.study)
    own = [picture for picture in pictures if _caption(picture.name)[0] == section]
    general = [picture for picture in own if picture.name.split("-")[0] not in _OF_ONE_SCAN]
    shown = (table for table, title in _TABLES.items() if title == section and table in tables)
    blocks = [block for table in shown for block in blocks_of(findings, table)]
    if section == _TABLES[NOMINAL] and findings.has_thresholds:
        blocks.insert(0, headline_block(findings))
    if general or blocks:
        yield Part("", general, blocks)
    for table in (*study.scans, *study.grids) if section == "Scans" else ():
        heading = " × ".join(map(findings.scan_label, study.grids.get(table, (table,))))
        drawn = [p for p in own if p not in general and p.name.split("-")[1] == table]
        yield Part(heading, drawn, blocks_of(findings, table))
