"""A page of sentences, figures and tables: one file, with no script and no link outside."""

import base64
import re
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import yaml
from markupsafe import Markup, escape

from tagscan.report.tables import PUBLISHED, Block
from tagscan.report.verdicts import Verdict

_TYPES = {"png": "image/png", "pdf": "application/pdf", "csv": "text/csv;charset=utf-8"}


@dataclass(frozen=True)
class Picture:
    """A figure with its files, as addresses that hold them."""

    name: str
    caption: str
    files: dict[str, str]
    pixels: tuple[int, int]

    @classmethod
    def read(cls, folder: Path, name: str, caption: str) -> "Picture":
        """The figure of this name in a folder."""
        data = {suffix: (folder / f"{name}.{suffix}").read_bytes() for suffix in _TYPES}
        files = {s: f"data:{_TYPES[s]};base64,{base64.b64encode(data[s]).decode()}" for s in data}
        return cls(name, caption, files, struct.unpack(">II", data["png"][16:24]))


@dataclass(frozen=True)
class Part:
    """Some figures and tables of a section, under a heading if it has several parts."""

    heading: str = ""
    pictures: list[Picture] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    in_sight: int = 6  # of the figures; the others are folded away


@dataclass(frozen=True)
class Page:
    """All its words are plain text."""

    title: str
    subtitle: str
    opening: Sequence[str]
    sections: Mapping[str, Sequence[Part]]
    first: Picture | None = None  # beside the opening
    remarks: Sequence[str] = ()  # in sight, under the opening
    notes: Sequence[str] = ()  # on the errors, folded away there
    verdicts: Mapping[str, Sequence[Verdict]] = field(default_factory=dict)
    provenance: Mapping[str, Any] | None = None

    def write(self, path: Path) -> None:
        """Write it as HTML."""
        environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        environment.filters["numbers"] = _with_numbers
        template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
        given = (self.provenance or {}).get("settings", {})
        settings = {key: value for key, value in given.items() if key != "published"}
        text = template.render(
            **vars(self),
            published=PUBLISHED,
            settings=yaml.safe_dump(
                settings, sort_keys=False, default_flow_style=None, allow_unicode=True
            ),
        )
        path.write_text(text, encoding="utf-8")


def _with_numbers(text: object) -> Markup:
    """Any text as HTML, with each number and its errors in one piece; uneven ones are stacked."""
    errors = r'<span class="errors"><span> +\2</span><span> −\3</span></span>'
    whole = rf'<span class="number">\1{errors}\4</span>'
    html = re.sub(r"^-(?=\d)", "−", str(escape(text)))
    html = re.sub(r"([+−]?[\d.]*\d) \+([\d.]*\d) −([\d.]*\d)(%?)", whole, html)
    return Markup(html.replace(" ± ", "&nbsp;±&nbsp;"))
