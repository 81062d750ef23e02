"""Parses the statements of the SQL job format. A query is only cut out here: the Sql transform reads it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from qanat.jobfile.limits import Budget
from qanat.jobfile.scanner import Scanner, never_closed
from qanat.jobfile.sql_scanner import WORD, Excerpt, SqlScanner
from qanat.jobfile.syntax import Entry, Expression
from qanat.jobfile.tree import Kind, Scalar
from qanat.model.errors import ConfigError

_BARE = re.compile(r"(?:[\w.+]|-(?!-))++")
_REFERENCE = re.compile(r"\$\{[^}\n]*+\}")
_ANY_CHARACTER = re.compile(r".", re.DOTALL)
_NOT_LINE_END = re.compile(r"[^\n]")
_ESCAPE = re.compile(r'(?:\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})++|\\')
_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTES = ("'", '"', "`")

_OPTION_FORM = "write 'key' = 'value', with commas between options and '' for a quote inside a value"
_CREATE_FORM = "write CREATE TABLE name WITH (...); or CREATE TABLE name AS SELECT ... FROM other;"
_INSERT_FORM = "write INSERT INTO sink SELECT ... FROM source; or INSERT INTO sink SELECT source;"


@dataclass(frozen=True)
class Selection:
    table: Scalar
    query: Scalar | None
    """None for `SELECT table`, which takes its rows as they are."""


@dataclass(frozen=True)
class CreateWith:
    name: Scalar
    options: dict[str, Entry]
    value_count: int
    character_count: int
    """Of its options as written, which are worked out again for each INSERT."""


@dataclass(frozen=True)
class CreateAs:
    name: Scalar
    selection: Selection


@dataclass(frozen=True)
class Insert:
    name: Scalar
    selection: Selection


Statement: TypeAlias = CreateWith | CreateAs | Insert


class StatementParser:
    def __init__(self, scanner: SqlScanner, budget: Budget, parse_hocon: Callable[[Scanner], Expression]) -> None:
        self._scanner = scanner
        self._budget = budget
        self._parse_hocon = parse_hocon

    def parse(self) -> Iterator[Statement]:
        scanner = self._scanner
        while True:
            at = scanner.next_location()
            if not scanner.peek():
                return
            self._budget.spend(at, values=1)
            if scanner.accept("CREATE"):
                yield self._create()
            elif scanner.accept("INSERT"):
                yield self._insert()
            elif scanner.peek() != ";":
                raise scanner.error("a SQL job holds only CREATE TABLE and INSERT INTO statements", _INSERT_FORM)
            if not scanner.accept(";") and scanner.peek():
                raise scanner.error("expected ; here", "end each statement with ;")

    def _create(self) -> CreateWith | CreateAs:
        scanner = self._scanner
        scanner.accept("TEMPORARY")
        scanner.expect("TABLE", _CREATE_FORM)
        if scanner.accept("IF"):
            scanner.expect("NOT", _CREATE_FORM)
            scanner.expect("EXISTS", _CREATE_FORM)
        name = self._name()
        self._skip_columns()
        if scanner.accept("WITH"):
            spent, start = self._budget.values_spent, scanner.offset
            options = self._options()
            return CreateWith(name, options, self._budget.values_spent - spent, scanner.offset - start)
        if not scanner.accept("AS"):
            raise scanner.error("expected WITH or AS here", _CREATE_FORM)
        selection = self._selection(_CREATE_FORM)
        if selection.query is None:
            raise ConfigError("this SELECT has no FROM", at=selection.table.at, fix=_CREATE_FORM)
        return CreateAs(name, selection)

    def _insert(self) -> Insert:
        scanner = self._scanner
        scanner.expect("INTO", _INSERT_FORM)
        name = self._name()
        if scanner.peek() == "(":
            raise scanner.error("an INSERT takes no list of columns", "name them in the SELECT, with AS")
        return Insert(name, self._selection(_INSERT_FORM))

    def _name(self) -> Scalar:
        """The last part of `db.name`, as in SeaTunnel."""
        scanner = self._scanner
        while True:
            at = scanner.next_location()
            name = scanner.unquoted().text if scanner.peek() in ('"', "`") else scanner.take(WORD)
            if not name:
                raise scanner.error("expected the name of a table here", "put a name that holds signs in backticks")
            if not scanner.accept("."):
                return Scalar(Kind.TEXT, name, at)

    def _skip_columns(self) -> None:
        scanner = self._scanner
        at = scanner.location()
        depth = int(scanner.skip("("))
        while depth:
            scanner.skip_blanks()
            if (token := self._token()) in ("", ";"):
                raise never_closed("(", at)
            depth += (token == "(") - (token == ")")

    def _token(self) -> str:
        scanner = self._scanner
        return scanner.quoted() if scanner.peek() in _QUOTES else scanner.take(WORD) or scanner.take(_ANY_CHARACTER)

    def _options(self) -> dict[str, Entry]:
        scanner = self._scanner
        scanner.expect("(", _CREATE_FORM)
        options: dict[str, Entry] = {}
        while not scanner.accept(")"):
            at = scanner.location()
            self._budget.spend(at, values=1)
            key = scanner.unquoted().text.strip() if scanner.peek() in _QUOTES else scanner.take(_BARE)
            if not key:
                raise scanner.error("expected the name of an option, or )", _OPTION_FORM)
            scanner.expect("=", _OPTION_FORM)
            options[key] = Entry(key, at, self._value())
            if not scanner.accept(",") and scanner.peek() != ")":
                raise scanner.error("expected , or ) here", _OPTION_FORM)
        return options

    def _value(self) -> Expression:
        scanner = self._scanner
        at, start = scanner.next_location(), scanner.offset
        if reference := scanner.take(_REFERENCE):
            return self._parse_hocon(Excerpt(scanner, start, reference))
        if bare := scanner.take(_BARE):
            return Scalar(Kind.TEXT, bare, at)
        if scanner.peek() not in ("'", '"'):
            raise scanner.error("expected a value here", _OPTION_FORM)
        value = scanner.unquoted()
        trimmed = value.text.strip()
        if trimmed[:1] + trimmed[-1:] in ("{}", "[]"):
            return self._parse_hocon(value)
        return Scalar(Kind.TEXT, _unescaped(value), at)

    def _selection(self, form: str) -> Selection:
        scanner = self._scanner
        at, start = scanner.next_location(), scanner.offset
        scanner.expect("SELECT", form)
        # Comments turn into as many spaces, so that a place in the query is still a place in the file.
        pieces = [scanner.text[start : scanner.offset]]
        first_start, table_start, previous, depth = scanner.offset, None, "", 0
        while True:
            pieces.append(_NOT_LINE_END.sub(" ", scanner.skip_blanks()))
            if scanner.peek() in ("", ";"):
                break
            token_start, token = scanner.offset, self._token()
            pieces.append(token)
            word = token.upper()
            depth += (word == "(") - (word == ")")
            if (previous, word) in (("INSERT", "INTO"), ("CREATE", "TABLE")):
                cause = "another statement starts before this one has ended"
                raise ConfigError(cause, at=scanner.location(token_start), fix="end each statement with ;")
            if word == "FROM" and not depth and table_start is None and previous not in (".", "DISTINCT"):
                table_start = scanner.offset
            previous = word
        end = scanner.offset
        if table_start is None:
            scanner.offset = first_start
            scanner.skip_blanks()
            if scanner.peek() in ('"', "`") or WORD.match(scanner.peek()):
                table = self._name()
                if scanner.offset == end:
                    return Selection(table, None)
            raise ConfigError("this SELECT has no FROM", at=at, fix=form)
        table = self._name_at(table_start)
        scanner.offset = end
        return Selection(table, Scalar(Kind.TEXT, "".join(pieces).rstrip(), at))

    def _name_at(self, offset: int) -> Scalar:
        scanner = self._scanner
        scanner.offset = offset
        scanner.skip_blanks()
        if scanner.peek() == "(":
            raise scanner.error("a SELECT reads one table, not a subquery", "give it a CREATE TABLE name AS of its own")
        return self._name()


def _unescaped(value: Excerpt) -> str:
    """SeaTunnel pastes a value into a HOCON string, so its jobs write a tab as \\t."""

    def character(found: re.Match[str]) -> str:
        if found.group() == "\\" or _SURROGATE.search(text := str(json.loads(f'"{found.group()}"'))):
            at = value.location(found.start())
            raise ConfigError("this backslash starts no known escape", at=at, fix="write \\\\ for a backslash")
        return text

    return _ESCAPE.sub(character, value.text)
