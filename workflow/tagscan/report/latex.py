"""Tables as LaTeX that needs no package, and that fits the text of an A4 article.

Widths are estimated, in ems. A wide table gets shorter lines and then smaller type; one that is
still too wide, or too long, goes on in another.
"""

import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from tagscan.report.markup import Quantity
from tagscan.report.tables import PUBLISHED, Block, Cell

_TEXT_WIDTHS = {"small": 35.0, "footnotesize": 38.5, "scriptsize": 42.0}
"""Those of the class `article` in each size of type, be it at 10, 11 or 12 pt."""
_TEXT_HEIGHT = 33  # lines, with those of the caption
_MOST_FLOATS = 16
_PADDING = 0.75  # of each column
_WIDEST = ((15.0, 10.0), (15.0, 4.0), (10.5, 4.0))  # the first column, and the others' headings
_WIDEST_CELL = 10.0

Grid = list[list[list[Cell]]]
"""For each row and column, the lines of its cell."""

_GREEK = dict(
    zip(
        "αβγδεϵζηθϑικλμµνξπρσςτυφϕχψωΓΔΘΛΞΠΣΥϒΦΨΩ",
        [
            "alpha",
            "beta",
            "gamma",
            "delta",
            "varepsilon",
            "epsilon",
            "zeta",
            "eta",
            "theta",
            "vartheta",
            "iota",
            "kappa",
            "lambda",
            "mu",
            "mu",
            "nu",
            "xi",
            "pi",
            "rho",
            "sigma",
            "varsigma",
            "tau",
            "upsilon",
            "varphi",
            "phi",
            "chi",
            "psi",
            "omega",
            "Gamma",
            "Delta",
            "Theta",
            "Lambda",
            "Xi",
            "Pi",
            "Sigma",
            "Upsilon",
            "Upsilon",
            "Phi",
            "Psi",
            "Omega",
        ],
        strict=True,
    )
)
_SYMBOLS = dict(
    zip(
        "±∓×÷·≥≤≠≈≃≡∼∝≪≫→←↔⇒↑↓√∞∑∫∂∇⊕⊗⊥∥ℓℏ⟨⟩†•",  # noqa: RUF001
        [
            "pm",
            "mp",
            "times",
            "div",
            "cdot",
            "geq",
            "leq",
            "neq",
            "approx",
            "simeq",
            "equiv",
            "sim",
            "propto",
            "ll",
            "gg",
            "rightarrow",
            "leftarrow",
            "leftrightarrow",
            "Rightarrow",
            "uparrow",
            "downarrow",
            "surd",
            "infty",
            "sum",
            "int",
            "partial",
            "nabla",
            "oplus",
            "otimes",
            "perp",
            "parallel",
            "ell",
            "hbar",
            "langle",
            "rangle",
            "dagger",
            "bullet",
        ],
        strict=True,
    )
)
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}"},
    **{"^": r"\textasciicircum{}", "<": "$<$", ">": "$>$", "|": "$|$", '"': r"\texttt{\char34}"},
    # At the start of a row these would be taken for options of the line break before it.
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
    **{character: f"$\\{name}$" for character, name in (_GREEK | _SYMBOLS).items()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),  # noqa: RUF001
    **{"−": "$-$", "°": r"$^\circ$", "\u2032": "$'$", "…": r"\dots{}", "\u2013": "--", "—": "---"},
    **{"“": "``", "”": "''", "\u2018": "`", "\u2019": "'", "ß": r"\ss{}"},
    **{"ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ł": r"\l{}", "Ł": r"\L{}"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0305\u0307\u0308\u030a\u030c\u0327",
        "`'^~==.\"rvc",
        strict=True,
    )
)


def latex(text: str) -> str:
    """Text that LaTeX prints as it is. A character that it cannot print shows as its code."""
    pieces: list[str] = []
    for whole in unicodedata.normalize("NFC", text):
        for character in whole if whole in _LATEX else unicodedata.normalize("NFD", whole):
            if character in _ACCENTS and pieces:
                pieces[-1] = f"\\{_ACCENTS[character]}{{{pieces[-1]}}}"
            elif character == "-" and pieces[-1:] == ["-"]:
                pieces += ["{}", "-"]  # or the two would make a dash
            else:
                pieces.append(_character(character))
    return "".join(pieces)


def _character(character: str) -> str:
    if character in _LATEX or (character.isascii() and character.isprintable()):
        return _LATEX.get(character, character)
    if character.isspace():
        return " "
    if (plain := unicodedata.normalize("NFKD", character)) == character:
        return f"{{[}}U+{ord(character):04X}{{]}}"
    shift = {"<super>": "^", "<sub>": "_"}.get(unicodedata.decomposition(character).split()[0])
    return f"${shift}{{\\mbox{{\\tiny {latex(plain)}}}}}$" if shift else latex(plain)


def latex_tables(blocks: Iterable[Block]) -> str:
    """A file of floats. A long one starts new pages, since LaTeX can hold back only so many."""
    floats = [text for block in blocks for text in _floats(block)]
    return "\\clearpage\n".join(
        "\n".join(floats[start : start + _MOST_FLOATS])
        for start in range(0, len(floats), _MOST_FLOATS)
    )


def _floats(block: Block) -> list[str]:
    """The block as one float, or as several if it does not fit a page."""
    layouts = (_layout(block, size, *widest) for size in _TEXT_WIDTHS for widest in _WIDEST)
    size, (header, *rows), groups = min(layouts, key=lambda layout: len(layout[2]))
    caption = f"{block.title}. {block.note}"
    room = max(_TEXT_HEIGHT - int(_width(caption) / 28) - max(map(len, header)) - 2, 6)
    floats: list[list[str]] = []
    used = 0
    for group in groups:
        columns = (*range(block.names), *group)
        for part in _row_groups(rows, room):
            lines = 1 + max(map(len, header)) + sum(max(map(len, row)) for row in part)
            if not floats or used + lines > room + 1 + max(map(len, header)):
                floats.append([])
                used = 0
            floats[-1].append(_tabular([[row[i] for i in columns] for row in (header, *part)]))
            used += lines
    return [
        f"\\begin{{table}}[htbp]\n\\centering\\sloppy\\{size}\n"
        "\\setlength{\\tabcolsep}{3pt}\\renewcommand{\\arraystretch}{1.15}\n"
        f"\\caption{{{_breakable(f'{block.title}, continued' if number else caption)}}}\n"
        + "\\par\\medskip\n".join(["", *tabulars])
        + "\\end{table}\n"
        for number, tabulars in enumerate(floats)
    ]


def _layout(block: Block, size: str, first: float, heading: float) -> tuple[str, Grid, list[range]]:
    """The size of type, the cells in lines, and the columns that stand together."""
    rows, limits = (block.header, *block.rows), [first]
    for head, *cells in list(zip(*rows, strict=True))[1:]:
        unbroken = max(map(_width, [*str(head).split(), *cells]), default=0)
        limits.append(min(max(unbroken, heading), _WIDEST_CELL))
    grid = [list(map(_lines, row, limits)) for row in rows]
    widths = [
        _PADDING + max(_width(line) for cell in column for line in cell)
        for column in zip(*grid, strict=True)
    ]
    widths[0] += any(row[0] == PUBLISHED for row in block.rows)
    return size, grid, _column_groups(widths, block.names, _TEXT_WIDTHS[size])


def _width(cell: Cell) -> float:
    """In ems of Computer Modern; never less than it is."""
    if isinstance(cell, Quantity):
        value, up, down = cell.parts()
        errors = 1.25 + _width(up) if up == down else 0.8 + 0.8 * max(_width(up), _width(down))
        return _width(value + "%" * cell.percent + cell.mark) + errors
    return sum(map(_character_width, cell))


@cache
def _character_width(character: str) -> float:
    if character in " .,:;'!ijlft()[]":
        return 0.35 if character in " ft()" else 0.29
    if character.isdigit() or (character.islower() and character not in "mw"):
        width = 0.52 if character.isdigit() or character in "acegorsz" else 0.56
    else:
        width = 1.03 if character in "MW→←↔⇒—…" else 0.84
    return 5.8 if "U+" in _character(character) else width


def _lines(cell: Cell, limit: float) -> list[Cell]:
    """A text in as few lines as fit."""
    if isinstance(cell, Quantity) or _width(cell) <= limit:
        return [cell]
    options = (textwrap.wrap(cell, letters) for letters in range(int(3 * limit), 0, -1))
    return [*next((own for own in options if max(map(_width, own)) <= limit), cell)]


def _column_groups(widths: Sequence[float], names: int, room: float) -> list[range]:
    """The columns after the rows' names, in as few groups of equal length as fit beside those."""
    count = len(widths) - names
    for parts in range(1, count + 1):
        size = -(-count // parts)
        groups = [range(i, min(i + size, len(widths))) for i in range(names, len(widths), size)]
        if all(sum(widths[i] for i in (*range(names), *group)) <= room for group in groups):
            break
    return groups


def _row_groups(rows: Grid, room: int) -> Iterator[Grid]:
    part: Grid = []
    for row in rows:
        full = sum(max(map(len, own)) for own in (*part, row)) > room
        if part and full and row[0] != [PUBLISHED]:
            yield part
            part = []
        part.append(row)
    yield part


def _tabular(rows: Sequence[Sequence[Sequence[Cell]]]) -> str:
    def cell(lines: Sequence[Cell], side: str, base: str) -> str:
        text = r" \\ ".join(c.latex() if isinstance(c, Quantity) else latex(c) for c in lines)
        several = f"\\begin{{tabular}}[{base}]{{@{{}}{side}@{{}}}}{text}\\end{{tabular}}"
        return several if len(lines) > 1 else r"\quad " * (list(lines) == [PUBLISHED]) + text

    header, *body = (
        " & ".join(cell(c, "r" if i else "l", "t" if n else "b") for i, c in enumerate(row))
        + r" \\"
        for n, row in enumerate(rows)
    )
    start = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return "\n".join([start, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}", ""])


def _breakable(text: str) -> str:
    """A caption, whose longest words may be broken anywhere."""
    words = (r"\allowbreak{}".join(map(latex, textwrap.wrap(word, 24))) for word in text.split())
    return " ".join(words)
