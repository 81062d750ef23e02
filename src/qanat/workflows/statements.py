"""A Sql step's text as statements, with foreign values bound and never pasted."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from qanat.connectors.jdbc.address import Product
from qanat.connectors.jdbc.sql_text import statements, tokens
from qanat.model.errors import JobError
from qanat.model.values import Value, ValueType
from qanat.workflows.parameters import NAME, Parameters, grown
from qanat.workflows.scripts import plain_text

_HOLE = "\0"
_RAW = re.compile(rf"!\{{({NAME})\}}")
_DATE_OR_TIME = re.compile(r"[0-9]{4}([-/])[0-9]{2}\1[0-9]{2}(?:[ T][0-9:.+Z-]+)?|[0-9]{2}:[0-9:.]+")
_CONSTANT = r"(?:'(?:[^']|'')*+'|-?[0-9.]++)"
_IS_SQL_ALREADY = re.compile(
    rf"(?is)\s*+(?:'(?:[^']|'')*+'|{_CONSTANT}(?:\s*+,\s*+{_CONSTANT})++|\w*+\(.*\)|null|true|false|current_\w++)\s*"
)
_BEFORE_A_VALUE = {"=", "<", ">", "LIKE", "ILIKE", "BETWEEN", "THEN", "ELSE"}
_LISTS = {"VALUES", "VALUE", "IN"}
_QUERY_WORDS = {"SELECT", "WITH", "SHOW", "DESC", "DESCRIBE", "EXPLAIN", "VALUES", "TABLE", "PRAGMA", "("}
_CHANGING_WORDS = {"INSERT", "UPDATE", "DELETE", "DROP", "ALTER", "CREATE", "MERGE"}
_EXPONENTS_OF_A_DOUBLE = range(-324, 309)
_BACKSLASHED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "%": "\\%", "_": "\\_"}


@dataclass(frozen=True)
class Statement:
    sql: str
    """Its parameters are written `%s`, and a percent sign is `%%`."""
    values: tuple[object, ...]


def is_query(sql: str, product: Product = Product.MYSQL) -> bool:
    """For a step that does not say. If any statement is not one, they all run."""
    outlines = [
        [text.upper() for kind, text in tokens(each, product) if kind == "other"] for each in statements(sql, product)
    ]
    return all(map(_only_reads, outlines))


def _only_reads(words: list[str]) -> bool:
    verbs = {word for before, word in pairwise(words) if before not in ("FOR", "KEY", "SHOW", ".")}
    return bool(words) and words[0] in _QUERY_WORDS and _CHANGING_WORDS.isdisjoint(verbs)


def statements_of(sql: str, parameters: Parameters, product: Product) -> list[Statement]:
    parts = list(parameters.parts(_with_raw_values(sql, parameters)))
    if any(_HOLE in part for part in parts if isinstance(part, str)):
        raise JobError("the SQL holds a NUL character", fix="remove it, or pass that value as ${name}")
    holes = iter([part for part in parts if not isinstance(part, str)])
    outline = list(tokens("".join(part if isinstance(part, str) else _HOLE for part in parts), product))
    is_doubtful = any(_may_end_elsewhere(kind, text, product) for kind, text in outline)
    bound = [_Binder(each, holes, product, is_doubtful).statement() for each in _split(outline)]
    return [statement for statement in bound if statement.sql]


def _with_raw_values(sql: str, parameters: Parameters) -> str:
    size = 0

    def pasted(found: re.Match[str]) -> str:
        nonlocal size
        if (value := parameters.get(found[1])) is None:
            return found[0]
        size = grown(size, value)
        return value.text

    return _RAW.sub(pasted, sql)


def _split(outline: Sequence[tuple[str, str]]) -> Iterator[list[tuple[str, str]]]:
    """At semicolons, but for those in the body of a routine or trigger."""
    statement: list[tuple[str, str]] = []
    words: list[str] = []
    depth = 0
    is_routine = False
    for kind, text in outline:
        if kind == "end" and depth <= 0:
            yield statement
            statement, words, depth, is_routine = [], [], 0, False
            continue
        statement.append((kind, text))
        if kind in ("other", "end"):
            words.append(word := text.upper())
            is_routine |= words[0] == "CREATE" and word in ("PROCEDURE", "FUNCTION", "TRIGGER", "EVENT")
            if is_routine and words[-2] == "END":
                depth += word in ("IF", "LOOP", "WHILE", "REPEAT")
            elif is_routine:
                depth += word in ("BEGIN", "CASE")
            depth -= is_routine and word == "END"
    yield statement


def _may_end_elsewhere(kind: str, text: str, product: Product) -> bool:
    """PostgreSQL's and DuckDB's comments nest, and MySQL's quotes depend on its mode."""
    if product in (Product.POSTGRES, Product.DUCKDB):
        return kind == "comment" and text.startswith("/*") and "/*" in text[2:]
    return product is Product.MYSQL and kind == "quoted" and re.search(r"""\\['"]""", text) is not None


class _Binder:
    def __init__(
        self, outline: list[tuple[str, str]], holes: Iterator[tuple[str, Value]], product: Product, is_doubtful: bool
    ) -> None:
        self._outline = outline
        self._holes = holes
        self._product = product
        self._is_doubtful = is_doubtful
        self._values: list[object] = []
        self._before: list[str] = [""]
        self._brackets: list[bool] = []
        """For each that is open: whether it holds a list of values."""
        self._was_list = False

    def statement(self) -> Statement:
        sql = "".join(self._token(place, kind, text) for place, (kind, text) in enumerate(self._outline))
        return Statement(sql.strip() if len(self._before) > 1 else "", tuple(self._values))

    def _token(self, place: int, kind: str, text: str) -> str:
        found = [self._next_hole() for _ in range(text.count(_HOLE))]
        if not found or kind == "comment":
            sql = _literally(text.replace(_HOLE, "?"))
        elif kind == "quoted":
            sql = self._quoted(text, found)
        else:
            sql = self._bare(place, *found[0])
        if kind not in ("space", "comment"):
            self._note(text.upper())
        return sql

    def _next_hole(self) -> tuple[str, Value]:
        name, value = next(self._holes)
        if self._is_doubtful:
            plain_text(name, value, "write '' for a quote in the SQL's own strings, and put no comment in another")
        return name, value

    def _note(self, word: str) -> None:
        if word == "(":
            self._brackets.append(self._before[-1] in _LISTS or (self._was_list and self._before[-2:] == [")", ","]))
        elif word == ")" and self._brackets:
            self._was_list = self._brackets.pop()
        self._before.append(word)

    def _bare(self, place: int, name: str, value: Value) -> str:
        neighbours = (self._outline[n] for n in (place - 1, place + 1) if 0 <= n < len(self._outline))
        if any(kind == "other" and re.match(rf"[\w.{_HOLE}]", text) for kind, text in neighbours):
            return _literally(_as_part_of_a_name(name, value))
        # Where only a value can stand, DolphinScheduler's own quoting is what the author counted on.
        is_value = (
            self._before[-1] in _BEFORE_A_VALUE
            or self._before[-3:][::2] == ["BETWEEN", "AND"]
            or (self._before[-1] in ("(", ",") and self._brackets[-1:] == [True])
            or _DATE_OR_TIME.fullmatch(value.text) is not None  # Or it would be a subtraction.
        )
        if value.is_foreign or value.type is ValueType.LIST or (is_value and not _IS_SQL_ALREADY.fullmatch(value.text)):
            return self._bind(_typed(name, value))
        would_be_a_comment = self._before[-1] == "-" == value.text[:1]
        return " " * would_be_a_comment + _literally(value.text)

    def _quoted(self, text: str, found: list[tuple[str, Value]]) -> str:
        is_string = text.lstrip("eE")[0] == "'" or (text[0] == '"' and self._product is Product.MYSQL)
        if not is_string or text[-1] not in "'\"":
            return _literally(_filled(text, [_as_part_of_a_name(*hole) for hole in found]))
        if text[1:-1] == _HOLE and found[0][1].type is ValueType.LIST:
            return self._bind(_typed(*found[0]))
        # Unlike a bound value, text may stand in a view, or after N or DATE.
        if not any(value.is_foreign or re.search(r"""['"\\\0]""", value.text) for _, value in found):
            return _literally(_filled(text, [value.text for _, value in found]))
        quote, inside = text[-1], text.lstrip("eE")[1:-1]
        if self._product is Product.MYSQL or text[0] in "eE":
            inside = re.sub(r"(?s)\\(.)", lambda escape: _BACKSLASHED.get(escape[1], escape[1]), inside)
        return self._bind([_filled(inside.replace(quote * 2, quote), [value.text for _, value in found])])

    def _bind(self, values: Sequence[object]) -> str:
        self._values += values
        # The spaces keep a negative number from making a comment with a minus sign before it.
        return f" {', '.join(['%s'] * len(values)) or 'NULL'} "


def _as_part_of_a_name(name: str, value: Value) -> str:
    if any(piece.is_foreign and not re.fullmatch(r"\w+", piece.text) for piece in value.pieces):
        raise JobError(
            f"the value of {name} comes from a start request or another step, and cannot be bound where it stands",
            fix=f"there it may hold only letters, digits and _; write !{{{name}}} to paste it whatever it holds",
        )
    return value.text


def _typed(name: str, value: Value) -> Sequence[object]:
    text = value.text
    try:
        match value.type:
            case ValueType.INTEGER | ValueType.LONG:
                return [int(text)]
            case ValueType.FLOAT | ValueType.DOUBLE:
                return [_fraction(text)]
            case ValueType.BOOLEAN:
                return [{"true": True, "1": True, "false": False, "0": False}[text.strip().lower()]]
            case ValueType.LIST:
                items = json.loads(text or "[]", parse_float=_fraction, parse_constant=_fraction)
                if isinstance(items, list) and not any(isinstance(item, list | dict) for item in items):
                    return items
            case _:
                return [text]
    except (ValueError, ArithmeticError, KeyError, RecursionError):
        pass
    raise JobError(f"the value of {name} is not of its type, {value.type}", fix="correct the value, or the type")


def _fraction(text: str) -> Decimal:
    """Drivers write out every digit, so 1e999999999 would take a gigabyte."""
    if not (number := Decimal(text)).is_finite() or number.adjusted() not in _EXPONENTS_OF_A_DOUBLE:
        raise ValueError
    return number


def _filled(text: str, fillings: list[str]) -> str:
    return "".join(part + filling for part, filling in zip(text.split(_HOLE), [*fillings, ""], strict=True))


def _literally(sql: str) -> str:
    return sql.replace("%", "%%")
