"""Formulas of a table's columns, as in `pt > 20 && abs(eta) < 2.5`. Nothing else can be run."""

import ast
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from tagscan.arrays import Array
from tagscan.errors import UserError, suggest

MAX_LENGTH = 2000
FUNCTIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    **{name: (1, getattr(np, name)) for name in ("abs", "sqrt", "exp", "log", "log10", "isnan")},
    **{name: (1, getattr(np, name)) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{"min": (2, np.minimum), "max": (2, np.maximum), "hypot": (2, np.hypot)},
    "where": (3, np.where),
    "bit": (2, lambda flags, n: np.asarray(flags, "i8") >> n & 1),
}
"""By name: the number of arguments, and the function."""
_OPERATORS: dict[type, Callable[..., Any]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Mod: np.mod, ast.Pow: np.float_power, ast.USub: np.negative, ast.UAdd: np.positive},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal},
    **{ast.And: np.logical_and, ast.Or: np.logical_or, ast.Not: np.logical_not},
}
# As words, these bind more weakly than a comparison, which is how people mean them.
_SPELLINGS = {"&&": " and ", "&": " and ", "||": " or ", "|": " or ", "!": " not ", "~": " not "}
_TOKENS = re.compile(r"""`[^`]+`|"[^"]*"|'[^']*'|&&?|\|\|?|!(?!=)|~""")
_ITEM = re.compile(r"(.+)\[(\d+)\]")
_NAMES = (ast.Name, ast.Attribute, ast.Subscript)

Columns = Mapping[str, Array]


@dataclass(frozen=True)
class Expression:
    """A formula that is ready to be evaluated."""

    text: str
    names: frozenset[str]  # the columns that it reads
    defined: frozenset[str]  # the definitions that it reads them through
    guarded: frozenset[str]  # the columns that it tests or clips at a number of 0 or less
    computes: bool  # whether it is more than a column under another name
    _evaluate: Callable[[Columns], Any]

    def __call__(self, columns: Columns, rows: int) -> Array:
        """Its value in each of so many rows."""
        try:
            with np.errstate(all="ignore"):
                return np.broadcast_to(self._evaluate(columns), rows)
        except TypeError as error:
            raise UserError(f"'{self.text}' mixes text and numbers") from error


def item_of(name: str) -> tuple[str, int | None]:
    """The column and the place in its lists that a name such as `PSWeight[2]` stands for."""
    match = _ITEM.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, None)


def parse(
    text: str, known: Collection[str], defined: Mapping[str, Expression] | None = None
) -> Expression:
    """A column's name, or a formula of `known` columns and `defined` ones."""
    parser = _Parser(text, known, defined or {})
    is_column = text in known or text in parser.defined
    evaluate = parser.column(text) if is_column else parser.formula()
    names, through, guarded = map(frozenset, (parser.names, parser.through, parser.guarded))
    return Expression(text, names, through, guarded, parser.computes, evaluate)


class _Parser:
    def __init__(
        self, text: str, known: Collection[str], defined: Mapping[str, Expression]
    ) -> None:
        self.text, self.known, self.defined = text, known, defined
        self.names, self.through, self.guarded = set[str](), set[str](), set[str]()
        self.computes = False
        self.quoted: dict[str, str] = {}

    def column(self, name: str) -> Callable[[Columns], Any]:
        if name in self.defined:
            self.names |= (own := self.defined[name]).names
            self.through |= {name, *own.defined}
            self.guarded |= own.guarded
            self.computes |= own.computes
            return own._evaluate
        if name not in self.known and item_of(name)[0] not in self.known:
            raise self.absent(name)
        self.names.add(name)
        return lambda columns: columns[name]

    def absent(self, name: str) -> UserError:
        return UserError(f"no column '{name}'. {near(name, [*self.defined, *self.known])}")

    def formula(self) -> Callable[[Columns], Any]:
        if len(self.text) > MAX_LENGTH:
            raise UserError(f"an expression may have up to {MAX_LENGTH} characters")
        try:
            source = " ".join(_TOKENS.sub(self.respelt, self.text).splitlines()).strip()
            self.require_brackets(tree := ast.parse(source, mode="eval").body, source.encode())
            return self.node(tree)
        except (SyntaxError, RecursionError) as error:
            if re.fullmatch(r"[\w .]+", self.text):
                raise self.absent(self.text) from error
            advice = "Compare with ==, and put a name with spaces between backticks."
            raise UserError(f"'{self.text}' is no column and no expression. {advice}") from error

    def require_brackets(self, tree: ast.expr, source: bytes) -> None:
        """In `!a * w` and `a & b * w` the conditions would swallow the weight."""
        for node in ast.walk(tree):
            match node:
                case ast.UnaryOp(ast.Not(), ast.BinOp() as operand):
                    unclear = b"(" not in source[node.col_offset : operand.col_offset]
                case ast.BoolOp(_, values):
                    unclear = any(map(_is_weighted_condition, values))
                case _:
                    unclear = False
            if unclear:
                advice = "Bracket the whole condition, as in (!a) * w or (a && b) * w."
                raise UserError(f"'{self.text}' mixes a condition and arithmetic. {advice}")

    def respelt(self, token: re.Match[str]) -> str:
        if token[0].startswith("`"):
            self.quoted[stand_in := f"_quoted_{len(self.quoted)}"] = token[0][1:-1]
            return stand_in
        return _SPELLINGS.get(token[0], token[0])

    def node(self, node: ast.expr) -> Callable[[Columns], Any]:
        match node:
            case ast.Constant(value=int() | float() | str() as value):
                return lambda columns: value
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self.column(self.name_in(node))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return self.applied(_OPERATORS[type(op)], operand)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return self.applied(_OPERATORS[type(op)], left, right)
            case ast.BoolOp(op, values):
                if not all(map(self.read_by, values)):
                    advice = "Test bit(flags, 2) for flags & 4."
                    raise UserError(f"'{self.text}': & and | join conditions. {advice}")
                return self.applied(lambda *each: reduce(_OPERATORS[type(op)], each), *values)
            case ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                self.note_guard(left, right)
                return self.applied(_OPERATORS[type(op)], left, right)
            case ast.Compare(left, [op, *further], [right, *rest]) if further:
                both = [ast.Compare(left, [op], [right]), ast.Compare(right, further, rest)]
                return self.applied(np.logical_and, *both)
            case ast.Call(ast.Name(name), arguments, []):
                if name not in FUNCTIONS:
                    raise UserError(f"no function '{name}'. {suggest(name, FUNCTIONS)}")
                if len(arguments) != FUNCTIONS[name][0]:
                    raise UserError(f"'{self.text}': {name} takes {FUNCTIONS[name][0]} argument(s)")
                if name == "max":
                    self.note_guard(*arguments)
                return self.applied(FUNCTIONS[name][1], *arguments)
        advice = " A power is written **." * ("^" in self.text)
        raise UserError(f"'{self.text}': cannot evaluate {ast.unparse(node)}.{advice}")

    def read_by(self, node: ast.AST) -> set[str]:
        """The columns in one part of the formula."""
        if not isinstance(node, _NAMES):
            parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
            return set[str]().union(*map(self.read_by, parts))
        name = self.name_in(node)
        return {*self.defined[name].names} if name in self.defined else {name}

    def name_in(self, node: ast.expr) -> str:
        return re.sub(r"\w+", lambda m: self.quoted.get(m[0], m[0]), ast.unparse(node))

    def note_guard(self, *pair: ast.expr) -> None:
        """In `x == -1`, `x < 0` or `max(x, 0)`, the user sees to x's -1."""
        if any(re.fullmatch(r"-[\d.]+|0|0\.0", ast.unparse(node)) for node in pair):
            self.guarded.update(*(self.read_by(n) for n in pair if isinstance(n, _NAMES)))

    def applied(self, function: Callable[..., Any], *nodes: ast.expr) -> Callable[[Columns], Any]:
        parts, self.computes = list(map(self.node, nodes)), True
        return lambda columns: function(*(_wide(part(columns)) for part in parts))


def _is_weighted_condition(node: ast.expr) -> bool:
    is_product = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div)
    return is_product and not _is_condition(node)


def _is_condition(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, ast.Mult() | ast.Add(), right):
            return _is_condition(left) and _is_condition(right)
        case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
            return True
    return isinstance(node, ast.Call) and ast.unparse(node.func) in ("isnan", "bit")


def _wide(values: Any) -> Any:
    """Files hold bytes and unsigned numbers, whose sums and differences would wrap around; and
    half precision, which is too coarse to compute in."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf":
        return values
    wide = np.promote_types(values.dtype, "f4") if values.dtype.kind == "f" else "i8"
    return values.astype(wide, copy=False)


def near(typed: str, known: Collection[str]) -> str:
    """The columns whose names are most like a wrong one, as a sentence."""
    from difflib import get_close_matches

    lowered = {name.lower(): name for name in known}
    close = get_close_matches(typed.lower(), lowered, n=5)
    close += [name for name in lowered if typed.lower() in name and name not in close]
    if close:
        return f"Near it: {', '.join(lowered[name] for name in close[:8])}."
    return f"The columns: {', '.join(list(known)[:40])}{', ...' * (len(known) > 40)}."
