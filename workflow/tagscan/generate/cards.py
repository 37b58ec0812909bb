"""Pythia's settings as users write them, to a list of whole lines. Pythia itself is not loaded."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tagscan.errors import UserError

# What only steers Pythia's example programs, its printing or its seed.
_STEERING = ("main:", "next:", "init:show", "stat:", "print:", "random:")


def name_and_value(line: str) -> tuple[str, str]:
    """A setting's name, in lower case, and the text after it. The equals sign is optional."""
    name, value = [*re.split(r"\s*\+?=\s*|\s+", line.strip(), maxsplit=1), ""][:2]
    return name.lower().replace("::", ":"), value


def about_decays(name: str) -> bool:
    """Whether a setting is one of particle data or of decays: all that acts on showered events."""
    return name[:1].isdigit() or name.lower().startswith(("particledecays:", "taudecays:"))


def read_card(path: Path) -> list[str]:
    """The settings of a card and of the files that it includes."""
    return card_lines(_file_lines(path, ()), str(path))


def card_lines(lines: Iterable[str], origin: str) -> list[str]:
    """The settings of a card, without those that only steer a program."""
    settings = whole_lines(lines, origin)
    settings = [line for line in settings if not line.lower().startswith(_STEERING)]
    if not settings:
        raise UserError(f"{origin}: holds no Pythia setting")
    return settings


def whole_lines(lines: Iterable[str], origin: str) -> list[str]:
    """One line a setting: comments dropped, lists in braces joined, and includes expanded."""
    settings = list(_expanded("\n".join(lines), origin, ()))
    subruns = [value for name, value in map(name_and_value, settings) if name == "main:subrun"]
    if len(subruns := list(dict.fromkeys(subruns))) > 1:
        raise UserError(
            f"{origin}: has the subruns {', '.join(subruns)} (Main:subrun), but a source is one "
            "run. Keep one; or write each subrun's events to a file, and give those as "
            "source.files, which weights them by their cross-sections."
        )
    return settings


def named_files(lines: Iterable[str]) -> list[Path]:
    """The files that settings name, such as an SLHA spectrum or a PDF grid."""
    values = (name_and_value(line)[1].split(" ")[0] for line in lines)
    names = (value.removeprefix("LHAGrid1:") for value in values)
    return [Path(name) for name in names if os.path.isfile(name)]  # noqa: PTH113


def _file_lines(path: Path, including: tuple[Path, ...]) -> list[str]:
    if path.resolve() in (other.resolve() for other in including):
        raise UserError(f"{including[-1]}: includes {path}, which forms a cycle")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise UserError(f"{path}: not UTF-8 text; save it as UTF-8")
    return list(_expanded(text, str(path), (*including, path)))


def _expanded(text: str, origin: str, including: tuple[Path, ...]) -> Iterator[str]:
    for line in _joined(text, origin):
        name, value = name_and_value(line)
        found = _included(value, including) if name == "include" else None
        # Pythia finds, or misses, the files that it ships itself.
        yield from _file_lines(found, including) if found else [line]


def _included(name: str, including: Sequence[Path]) -> Path | None:
    """Where Pythia would look for the file, and then beside the card that asks for it."""
    folders = [
        "",
        *os.environ.get("PYTHIA8CMND", "").split(":"),
        *(str(p.parent) for p in including[-1:]),
    ]
    return next((path for f in folders if (path := Path(f, name)).is_file()), None)


def _joined(text: str, origin: str) -> Iterator[str]:
    started, in_comment = "", False
    for number, raw in enumerate(text.splitlines(), 1):
        if not in_comment and re.match(r"\s*/\*.*\*/", raw):
            raise UserError(
                f"{origin}, line {number}: for Pythia a comment that starts with /* lasts until a "
                "line starts with */. Start this one with !"
            )
        if in_comment or raw.lstrip().startswith("/*"):
            in_comment = not raw.lstrip().startswith("*/")
            continue
        line = " ".join(re.split("[!#]", raw)[0].split())
        if not started and not line[:1].isalnum():
            # Pythia takes a line that starts with any other character for a comment.
            if re.match(r"""["'“‘\u200b\ufeff]+\w+:\w+|-\d+:\w+""", line):  # noqa: RUF001
                raise UserError(
                    f"{origin}, line {number}: Pythia would take {line!r} for a comment. Remove "
                    "its first character, or start the line with !"
                )
            continue
        started = f"{started} {line}".strip()
        if started.count("{") <= started.count("}") and not started.endswith("="):
            yield started
            started = ""
    if started:
        raise UserError(f"{origin}: '{started[:80]}' lacks its value or its closing brace")
    if in_comment:
        raise UserError(f"{origin}: a comment that starts with /* needs a line that starts with */")
