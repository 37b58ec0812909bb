import re
import typing

import pytest
import yaml

from support import ROOT
from tagscan.channels import CHANNELS
from tagscan.channels.b_mesons import CATEGORIES, CATEGORY_COLUMNS, CATEGORY_SUMS
from tagscan.detector.settings import PARTS, Dependence, Detector
from tagscan.fields import Settings
from tagscan.sources import SOURCES
from tagscan.study.library import Library
from tagscan.study.schema import Published, Study
from tagscan.taggers import TAGGERS
from tagscan.taggers.base import Tagger


def keys_of(annotation, path, seen):
    """The path to each key. Settings that recur are described once, where they first stand."""
    if isinstance(annotation, type) and issubclass(annotation, Settings) and annotation not in seen:
        seen.add(annotation)
        for name, field in annotation.model_fields.items():
            if name != "kind":
                yield (*path, name)
                yield from keys_of(field.annotation, (*path, name), seen)
    for argument in typing.get_args(annotation):
        yield from keys_of(argument, path, seen)


def all_keys():
    seen = {Published, SOURCES["pileup"]}
    yield from keys_of(Dependence, ("detector",), seen)
    yield from keys_of(Study, (), seen)
    yield from (("source", "kind"), ("detector", "kind"), ("taggers", "kind"))
    for name in CHANNELS.paths:
        yield from keys_of(CHANNELS[name], (), seen)
    for name in SOURCES.paths:
        yield from keys_of(SOURCES[name], ("source",), seen)
    for name in PARTS.paths:
        yield from keys_of(PARTS[name], ("detector", name), seen)
    for name in TAGGERS.paths:
        own = keys_of(TAGGERS[name], ("taggers", name), seen)
        yield from (path for path in own if path[-1] not in Tagger.model_fields)


def quoted(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def all_pages():
    return "\n## \n".join(page(path.name) for path in sorted((ROOT / "docs").glob("*.md")))


def rows(text, first_column):
    """For each row of such tables, the names in its heading, first column and column `of`."""
    for section in re.split(r"(?m)^## ", text):
        for table in re.findall(r"(?m)(?:^\|.*\n)+", section):
            lines = [[cell.strip() for cell in line.split("|")[1:]] for line in table.splitlines()]
            header, context = lines[0], quoted(section.partition("\n")[0])
            context |= {"taggers", "transformer"} if "`tflat`" in header else set()
            for cells in lines[2:] if header[0] == first_column else ():
                yield context | quoted(cells[0]) | quoted(cells[1] * (header[1] == "of"))


def without_a_row(text):
    found = list(rows(text, "key"))
    return sorted({".".join(p) for p in all_keys() if not any({*p} <= row for row in found)})


def test_every_setting_has_a_row_in_a_table():
    assert len(set(all_keys())) > 200
    assert without_a_row(all_pages()) == []
    kinds = set().union(*rows(all_pages(), "`kind`"))
    assert {*TAGGERS.paths, *SOURCES.paths} - kinds == {"pileup"}  # No study names that one.


def test_a_mention_elsewhere_does_not_stand_for_a_row():
    text = all_pages().replace("| `tails.fraction`, `scale` |", "| `tails.fraction` |")
    assert "detector.tails.scale" in without_a_row(f"{text}\nSee `detector.tails.scale`.\n")


def test_every_feature_is_documented():
    names = {*CATEGORY_COLUMNS, *CATEGORY_SUMS}.union(*CATEGORY_COLUMNS.values())
    for traits in (CHANNELS[name].traits for name in CHANNELS.paths if name != "table"):
        names |= (set(traits.features) - set(CATEGORIES)).union(*traits.tokens.values())
    assert (
        names - quoted(page("physics.md") + page("channels.md") + page("transformer.md")) == set()
    )


def test_the_tutorials_files_are_valid_and_short(tmp_path):
    text = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    detector, study = re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)
    for name, content in (("detectors/upgrade.yaml", detector), ("studies/pixels.yaml", study)):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(content)
    loaded = Library([tmp_path, ROOT / "config"]).load("pixels")
    assert loaded.detector.layers["pixel0"].radius == 28
    assert len(study.splitlines()) <= 25


def test_the_released_tutorial_still_loads():
    loaded = Library([ROOT / "tests/studies/released_tutorial", ROOT / "config"]).load("pixels")
    assert loaded.detector.resolution.d0.constant == 0.008


def test_the_example_of_layers_is_a_detector():
    (text,) = re.findall(r"```yaml\n(.*?)```", page("detector.md"), re.DOTALL)
    shapes = [layer.shape for layer in Detector(**yaml.safe_load(text)).layers.values()]
    assert set(shapes) == {"barrel", "disks", "chamber"}


def prose(path):
    return re.sub(r"(?s)```.*?```", "", path.read_text(encoding="utf-8"))


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {
        "",
        *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings),
    }


def test_every_link_leads_somewhere_and_every_page_and_figure_is_reached():
    broken, reached = [], set()
    for path in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for link in re.findall(r'(?:\]\(|src=")([^)":]+)[)"]', prose(path)):
            name, _, anchor = link.partition("#")
            reached.add(target := (path.parent / name).resolve() if name else path)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {link}")
    assert not broken, "\n".join(broken)
    assert {*ROOT.glob("docs/**/*.*")} - reached == set()


@pytest.mark.parametrize("name", ["configuration.md", "channels.md", "report.md"])
def test_the_examples_that_are_whole_studies_load(name, tmp_path):
    blocks = re.findall(r"```yaml\n(.*?)```", page(name), re.DOTALL)
    whole = [text for text in blocks if re.search(r"(?m)^(extends|sizes):", text)]
    assert whole
    (tmp_path / "studies").mkdir()
    for number, text in enumerate(whole):
        (tmp_path / f"studies/example{number}.yaml").write_text(text, encoding="utf-8")
        assert Library([tmp_path, ROOT / "config"]).load(f"example{number}").taggers


def test_the_design_tutorials_files_are_valid(tmp_path):
    parts, study = re.findall(r"```yaml\n(.*?)```", page("design_tutorial.md"), re.DOTALL)
    # A converted card has only a tracker, whose layers are named after the card's labels.
    idea = yaml.safe_load((ROOT / "config/detectors/idea.yaml").read_text(encoding="utf-8"))
    idea["layers"]["vtxlow1"] = idea["layers"].pop("vertex1") | {"group": "vtxlow"}
    tracker = yaml.safe_dump({key: idea[key] for key in ("field", "layers")})
    for name, text in (("detectors/mine.yaml", tracker + parts), ("studies/design.yaml", study)):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text, encoding="utf-8")
    loaded = Library([tmp_path, ROOT / "config"]).load("design")
    assert {"radius", "material"} < loaded.scans.keys()
