"""report.html: what a study's page holds, and in which order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tagscan.evaluate.settings import NOMINAL
from tagscan.report.answers import is_drawn, leading
from tagscan.report.captions import CAPTIONS, FOLDED, SECTIONS
from tagscan.report.findings import Findings
from tagscan.report.layout import Page, Part, Picture
from tagscan.report.markup import listing
from tagscan.report.opening import opening
from tagscan.report.sample import stamp_words
from tagscan.report.systematics import observables
from tagscan.report.tables import Block, blocks_of, headline_block
from tagscan.report.verdicts import caveats, standard, verdicts, warnings
from tagscan.study.points import table_points
from tagscan.study.schema import MEAN_RATIOS, SYSTEMATICS

_OF_ONE_SCAN = ("scan", "varied", "grid", "gain")
_BY_METRIC = {"rejection": 0, "trainings": 1, "scan": 1}  # how many names stand before the metric
_TABLES = {NOMINAL: "Performance", MEAN_RATIOS: "Comparisons", SYSTEMATICS: "Systematics"}
_FIRST = {
    "grid": ("gain",),
    "shifts": ("priorities", "shifts", "systematics"),
    "comparisons": ("comparisons",),
    "curves": ("pair", "rejection", "purity", "calibration"),
}


def write_page(findings: Findings, figures: Path, provenance: dict[str, Any], path: Path) -> None:
    """Write the report as one HTML file, with the figures of this folder inside."""
    study, names = findings.study, _in_order(findings, [f.stem for f in figures.glob("*.png")])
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
        remarks=[*warnings(findings), *study.notes],
        notes=[standard(findings), *caveats(findings)],
        sections={title: parts for title, parts in sections.items() if parts},
        verdicts=verdicts(findings),
        provenance=provenance,
    ).write(path)


def _in_order(findings: Findings, names: Sequence[str]) -> list[str]:
    """By kind, with the lesser backgrounds last; the leading tagger's first; then as declared."""
    study, kinds = findings.study, [*CAPTIONS]
    others = study.taggers.keys() - {leading(findings)}
    declared = [*study.evaluation.pairs, *(own.name for own in observables(findings))]

    def place(name: str) -> tuple[object, ...]:
        kind, *parts = name.split("-")
        return (
            _is_lesser(findings, name),
            kinds.index(kind) if kind in kinds else len(kinds),
            not others.isdisjoint(parts[:1]),
            [(declared.index(p), "") if p in declared else (len(declared), p) for p in parts],
        )

    return sorted(names, key=place)


def _is_lesser(findings: Findings, name: str) -> bool:
    """Whether a figure repeats one of the main metric's for another background."""
    kind, *parts = name.split("-")
    lesser = {metric.removesuffix("_rejection") for metric in [*findings.metrics][1:]}
    return kind in _BY_METRIC and not lesser.isdisjoint(parts[_BY_METRIC[kind] :])


def _sample(findings: Findings) -> str:
    study, facts = findings.study, findings.points[NOMINAL].facts
    labels = f"{study.channel.labelling} labels" * bool(study.channel.labelling)
    counts = listing(
        f"{count:,} {study.classes.signal if kind == 'signal' else kind}"
        for kind, count in facts["jets"].items()
    )
    return (
        f"{'; '.join(filter(None, ('Simulation', *stamp_words(study), labels)))}. Tested on "
        f"{counts} {study.traits.noun}s from "
        f"{facts['production_events']:,} independent events."
    )


def _caption(name: str) -> tuple[str, str]:
    """A figure without an entry is one of a channel's own plots of inputs."""
    return CAPTIONS.get(name.split("-")[0], CAPTIONS["features"])


def _parts(findings: Findings, section: str, pictures: Sequence[Picture]) -> Iterator[Part]:
    tables = table_points(findings.study)
    own = [picture for picture in pictures if _caption(picture.name)[0] == section]
    general = [picture for picture in own if picture.name.split("-")[0] not in _OF_ONE_SCAN]
    shown = (table for table, title in _TABLES.items() if title == section and table in tables)
    blocks = [block for table in shown for block in blocks_of(findings, table)]
    if section == _TABLES[NOMINAL] and findings.has_thresholds:
        blocks.insert(0, headline_block(findings))
    if general or blocks:
        in_sight = 0 if section in FOLDED else 4 if len(general) > 6 else 6
        yield Part("", general, blocks, in_sight)
    if section == "Scans":
        yield from _scans(findings, [picture for picture in own if picture not in general])


def _scans(findings: Findings, pictures: Sequence[Picture]) -> Iterator[Part]:
    """A part for each scan and grid; and one for all the scans that have no figures."""
    study, ranked = findings.study, list[Block]()
    for table in (*study.scans, *study.grids):
        heading = " × ".join(map(findings.scan_label, study.grids.get(table, (table,))))
        blocks = blocks_of(findings, table)
        if table in study.scans and not is_drawn(findings, table):
            ranked += [replace(block, title=f"{heading}. {block.title}") for block in blocks]
            continue
        drawn = [picture for picture in pictures if picture.name.split("-")[1] == table]
        yield Part(heading, drawn, blocks, sum(not _is_lesser(findings, p.name) for p in drawn))
    if ranked:
        yield Part("Variations of the model (ranked under Systematics)", [], ranked)
