"""Tables as text, however people save them. The first lines show how; pyarrow reads the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from xopen import xopen

from tagscan.arrays import Array
from tagscan.errors import UserError
from tagscan.ntuples.base import Chunk, Ntuple

_HEAD = 300  # lines
_CELLS_AT_ONCE = 2_000_000
_SEPARATORS = ("\t", ";", "|", ",", " ")  # A comma or a space may also stand within a value.
_BLANK = ' \t\n,;|"\xa0\x1a'
_MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-")
_TRUTHS = {"true": "1", "false": "0"}
_NUMBER = re.compile(r"[-+−]?(inf|[\d.,]*\d[\d.,]*(e[-+−]?\d+)?)", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,]\d{3})+")
_COMMENT = re.compile(r'[\s"]*#(?!N/A|[A-Z/0]+[!?])')  # A spreadsheet's errors are none.
_RULE = re.compile(r"[-=+:|*\s]*--[-=+:|*\s]*")  # under a header, as in Markdown


@contextmanager
def open_text(path: Path, tree: str | None) -> Iterator[Ntuple]:
    """The table in a text file, which may be compressed."""
    yield _Text(path)


def _lines(path: Path) -> Iterator[str]:
    with xopen(path, "rt", threads=0, encoding="utf-8-sig", errors="replace") as file:
        yield from file


def _cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "), [])
    return [cell.strip() for cell in cells]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or cell.lower() in _TRUTHS


def _shape(lines: Sequence[str], separator: str) -> tuple[int, int, int]:
    """How many of the rows with a number have the commonest width; their numbers; that width."""
    rows = [row for line in lines if any(map(_is_number, row := _cells(line, separator)))]
    for width, count in Counter(len(row) for row in rows if len(row) > 1).most_common(1):
        return count, sum(sum(map(_is_number, row)) for row in rows), width
    return 0, 0, 0


class _Text(Ntuple):
    def __init__(self, path: Path) -> None:
        head = dict(enumerate(islice(_lines(path), _HEAD)))
        if any("\0" in line for line in head.values()):
            raise UserError("is neither ROOT, HDF5, Parquet nor UTF-8 text. Save text as UTF-8.")
        head = {n: line for n, line in head.items() if line.strip(_BLANK)}
        body = [line for line in head.values() if not _COMMENT.match(line)]
        shapes = {separator: _shape(body, separator) for separator in _SEPARATORS}
        most = max(count for count, _, _ in shapes.values())
        if not most:
            raise UserError("holds no row with two or more columns and a number in one")
        # Decimal commas split a line too, but into pieces that no header matches.
        for separator in (s for s in _SEPARATORS if shapes[s][0] >= 0.8 * most):
            if found := _header(head, separator, shapes[separator][2]):
                break
        else:
            separator = max(shapes, key=lambda separator: shapes[separator])
            raise UserError(
                f"its rows have {shapes[separator][2]} values, separated by {separator!r}, but no "
                "line above them has as many names. Add a header; and with decimal commas, "
                "separate by ';'."
            )
        self.path, self._separator = path, separator
        self._header, self._first, self._columns = head[found[0]], found[1], found[2]
        self.names = [name for name in self._columns if name]
        rows = (_cells(line, separator) for n, line in head.items() if n >= self._first)
        columns = zip(*(row for row in rows if len(row) == len(self._columns)), strict=True)
        values = dict(zip(self._columns, columns, strict=True))
        self._words = {
            name
            for name, cells in values.items()
            if not any(map(_is_number, cells)) and {c.lower() for c in cells} - {*_MISSING}
        }
        numbers = [c for cells in values.values() for c in cells if _is_number(c)]
        marks = Counter(
            re.sub(r"[^.,]", "", cell)[-1:]
            for cell in numbers
            if not _MAYBE_THOUSANDS.fullmatch(cell)
        )
        self._decimal = "," if marks[","] > marks["."] else "."

    def chunks(self, names: Collection[str], rows: int) -> Iterator[Chunk]:
        for name in (name for name in names if self._columns.count(name) > 1):
            raise UserError(f"two columns are named '{name}'")
        rows, done = min(rows, _CELLS_AT_ONCE // len(self._columns)), self._first
        lines = islice(_lines(self.path), done, None)
        while block := list(islice(lines, rows)):
            if kept := list(filter(self._is_row, block)):
                try:
                    yield self._parsed(kept, names)
                except pa.ArrowInvalid as error:
                    raise UserError(self._fault(block, done, names) or str(error)) from error
            done += len(block)

    def _is_row(self, line: str) -> bool:
        """Files that were joined repeat the header."""
        start = line.lstrip(_BLANK)[:1]
        return bool(start) and line != self._header and not (start == "#" and _COMMENT.match(line))

    def _parsed(self, lines: list[str], names: Collection[str]) -> Chunk:
        if self._separator == " ":
            lines = [" ".join(line.split()) + "\n" for line in lines]
        places = {name: str(self._columns.index(name)) for name in names}
        text = "".join(lines).encode()
        table = pyarrow.csv.read_csv(
            io.BytesIO(text),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=len(text) + 1,
                column_names=list(map(str, range(len(self._columns)))),
            ),
            pyarrow.csv.ParseOptions(delimiter=self._separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places.values(), pa.string()),
                include_columns=list(places.values()),
            ),
        )
        return {name: self._values(name, table[place]) for name, place in places.items()}

    def _values(self, name: str, cells: Any) -> Array:
        """Whole numbers stay whole, since an event's number may not fit in a float."""
        cells = pc.utf8_trim(cells, ' \t"\xa0')
        if name in self._words:
            return cells.to_numpy(zero_copy_only=False).astype(str)  # type: ignore[no-any-return]
        if self._decimal == ",":  # A point is then no decimal one, and must not parse.
            cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
        try:
            numbers = _numbers(cells)
        except pa.ArrowInvalid:
            cells = pc.utf8_lower(pc.replace_substring(cells, "−", "-"))
            for word, number in _TRUTHS.items():
                cells = pc.if_else(pc.equal(cells, word), number, cells)
            numbers = _numbers(pc.if_else(pc.is_in(cells, pa.array(_MISSING)), "nan", cells))
        return numbers.to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]

    def _fault(self, block: Sequence[str], done: int, names: Collection[str]) -> str | None:
        """The first line that cannot be read, and why. Halving finds it quickly."""
        if len(block) > 1:
            half = len(block) // 2
            try:
                self._parsed([*filter(self._is_row, block[:half])] or ["\n"], names)
            except pa.ArrowInvalid:
                return self._fault(block[:half], done, names)
            return self._fault(block[half:], done + half, names)
        cells, place = _cells(block[0], self._separator), f"line {done + 1}"
        if len(cells) != len(self._columns):
            return f"{place} has {len(cells)} values, but the header has {len(self._columns)}"
        for name in names:
            try:
                self._values(name, pa.array([cell := cells[self._columns.index(name)]]))
            except pa.ArrowInvalid:
                advice = (
                    f" The file's decimal mark is '{self._decimal}': use it, and no other mark."
                )
                advice *= _is_number(re.sub(r"[\s']", "", cell))
                return f"{place}: the column '{name}' holds '{cell}', which is no number.{advice}"
        return None


def _numbers(cells: Any) -> Any:
    whole = (
        pc.all(pc.ascii_is_decimal(cells)).as_py() and pc.max(pc.binary_length(cells)).as_py() < 19
    )
    return pc.cast(cells, pa.int64() if whole else pa.float64())


def _lacks_values(cells: Sequence[str]) -> bool:
    """Whether it is a row with a word for a missing number, other than those that units use."""
    return bool({cell.lower() for cell in cells} & {*_MISSING} - {"", "-", "n/a", "none"})


def _header(lines: dict[int, str], separator: str, width: int) -> tuple[int, int, list[str]] | None:
    """The lines of the header and of the first row, and the names. It skips titles and units."""
    found: list[tuple[int, list[str]]] = []
    strays: list[int] = []  # with numbers, but unlike a row: part of a title, or a faulty row
    for number, line in lines.items():
        comment = _COMMENT.match(line)
        cells = _cells(line.lstrip().lstrip("#") if comment else line, separator)
        numbers, filled = sum(map(_is_number, cells)), sum(map(bool, cells))
        if found and len(cells) == width and not comment and _lacks_values(cells):
            break
        if len(cells) == width and numbers and not comment and 2 * filled > width:
            if found or 2 * numbers >= filled:
                break
        elif not numbers and len(cells) in (width, width - 1) and not _RULE.fullmatch(line):
            found.append((number, cells))
        elif numbers and not comment:
            strays.append(number)
    else:
        return None
    # Rows may end in a separator that the header lacks.
    rows = (
        _cells(line, separator)
        for n, line in lines.items()
        if n >= number and not _COMMENT.match(line)
    )
    end_empty = not any(row[-1] for row in rows if len(row) == width)
    fitting = [(n, names) for n, names in found if len(names) == width or end_empty]
    if not fitting:
        return None
    # Words above a header can fit it by chance only where spaces separate; units stand below it.
    order = reversed(fitting) if separator == " " else fitting
    place, names = max(order, key=lambda one: len({*one[1]} - {""}))
    return (
        place,
        min([number, *(n for n in strays if n > place)]),
        names + [""] * (width - len(names)),
    )
