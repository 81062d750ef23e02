"""Finds the rows, and the next page's cursor, in a JSON document. No I/O."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from operator import itemgetter

from qanat.connectors.documents import parse_exactly
from qanat.connectors.formats.json.scanning import BadJson
from qanat.connectors.http.source.json_text import as_json, cut_out_list
from qanat.connectors.http.source.options import HttpSourceOptions
from qanat.data.json_path.paths import MISSING, WILDCARD, Path
from qanat.model.json import Json

_ROOT = Path(())
_ALLOW_MISSING = "set json_filed_missed_return_null = true"


@dataclass(frozen=True)
class Selection:
    rows: list[str]
    """The JSON of each."""
    cursor: Json = MISSING
    records: Iterable[str] | None = None
    """What the rows were taken from, if they hold only some of it."""
    passed_over: int = 0
    """How many more records there were than rows, as under a filter. They too fill a page."""


class Selector:
    def __init__(self, options: HttpSourceOptions) -> None:
        self._options = options
        self._cursor_path = options.paging.cursor_path if options.paging else None
        self._columns = {name: path.split() for name, path in options.column_paths.items()}
        self._rows_path = options.content_path or _ROOT
        if records := self._records_as_they_are():
            self._rows_path, self._columns = records, {}
        self._can_cut = not self._columns and _can_cut(self._rows_path, self._cursor_path)

    @property
    def has_paths(self) -> bool:
        return bool(self._options.content_path or self._options.column_paths or self._cursor_path)

    def cut(self, text: str, *, may_guess: bool = False) -> Selection | None:
        """The quick way, for rows that are the objects of one list. On guesses, see `cut_out_list`."""
        if self._can_cut and (cut := cut_out_list(text, self._rows_path.keys, may_guess=may_guess)):
            with suppress(BadJson):  # The whole text gives the true place of the fault.
                items, rest = cut[0], parse_exactly(cut[1])
                # Of two members with one name, the last counts.
                if set(map(itemgetter(0), items)) <= {"{"} and self._rows_path.find(rest, rest) == []:
                    return Selection(items, self._cursor_in(rest))
        return None

    def select(self, text: str) -> Selection:
        """Raises `BadJson`."""
        if selection := self.cut(text):
            return selection
        document = _parsed(text)
        cursor = self._cursor_in(document)
        may_be_absent = self._options.allows_missing or not document or is_cursor(cursor)
        if self._columns:
            heads = (head for head, _ in self._columns.values())
            return _counted(self._zipped(document, cursor, may_be_absent), heads, document)
        if (found := _find(self._rows_path, document)) is MISSING and not may_be_absent:
            raise _nothing_found(self._options.content_field or "the paths of json_field", document)
        if found == {} and self._options.paging and not self._options.enable_multi_lines:
            return Selection([], cursor)
        # On its own, a list would be taken for several rows.
        rows = ([row] if isinstance(row, list) else row for row in _rows_in(found, self._rows_path))
        return _counted(Selection(list(map(as_json, rows)), cursor), [self._rows_path], document)

    def cursor_in(self, text: str) -> Json:
        return self._cursor_in(_parsed(text)) if self._cursor_path else MISSING

    def _cursor_in(self, document: Json) -> Json:
        if not (path := self._cursor_path):
            return MISSING
        return next(iter(_matches(path, document) or ()), MISSING)

    def _zipped(self, document: Json, cursor: Json, may_be_absent: bool) -> Selection:
        """A record that lacks a value gives a null in its own row, so that the later rows stay whole."""
        records = {name: _matches(head, document) for name, (head, _) in self._columns.items()}
        if all(each is None for each in records.values()) and not may_be_absent:
            raise _nothing_found("the paths of json_field", document)
        columns = {
            name: [_or_null(tail.find(record, document)) for record in records[name] or ()]
            for name, (_, tail) in self._columns.items()
        }
        longest = max(columns, key=lambda name: len(columns[name]))
        for name, (head, _) in self._columns.items():
            if head.is_definite and not columns[name] and len(columns[longest]) == 1:
                columns[name] = [None]
        shortest = min(columns, key=lambda name: len(columns[name]))
        if len(columns[shortest]) < len(columns[longest]) and not self._options.allows_missing:
            counts = " and ".join(f"{len(columns[name])} for {name!r}" for name in (longest, shortest))
            fix = f"correct the paths, or to end the shorter lists in nulls, {_ALLOW_MISSING}"
            raise BadJson(0, f"json_field must find as many values for each column, and finds {counts}", fix)
        rows = [as_json(dict(zip(columns, values, strict=True))) for values in zip_longest(*columns.values())]
        return Selection(rows, cursor, map(as_json, records[longest] or ()))

    def _records_as_they_are(self) -> Path | None:
        """Most often `json_field` takes each column from the member of that name, in the objects of one list."""
        schema, heads = self._options.table_schema, {head for head, _ in self._columns.values()}
        if not (schema and len(heads) == 1 and (head := heads.pop()).selectors == (WILDCARD,)):
            return None
        tails = {name: tail.keys for name, (_, tail) in self._columns.items()}
        return head if tails == {column.name: (column.name,) for column in schema.table_columns} else None


def is_cursor(found: Json) -> bool:
    return not (found is MISSING or found is None or found is False or found in ("", [], {}))


def _can_cut(rows: Path, cursor: Path | None) -> bool:
    """The rows are the items of one list, and the cursor is surely not among them."""
    is_apart = not cursor or (
        not cursor.selectors and any(left != right for left, right in zip(rows.keys, cursor.keys, strict=False))
    )
    return rows.selectors in ((), (WILDCARD,)) and not rows.function and is_apart


def _parsed(text: str) -> Json:
    try:
        return parse_exactly(text)
    except BadJson as bad:
        fix = "if it has a document on each line, set enable_multi_lines = true" if "Extra data" in bad.cause else None
        raise BadJson(0, bad.cause, fix) from None


def _counted(selection: Selection, paths: Iterable[Path], document: Json) -> Selection:
    """A page's records are the items of the list from which a path starts to choose."""
    starts = (_start_of(path, document) for path in paths if not path.is_definite)
    records = max((start for start in starts if isinstance(start, list)), key=len, default=[])
    if (passed_over := len(records) - len(selection.rows)) <= 0:
        return selection
    return replace(selection, records=map(as_json, records), passed_over=passed_over)


def _start_of(path: Path, document: Json) -> Json:
    return Path(path.keys).find(document, document)


def _find(path: Path, document: Json) -> Json:
    """A text or a number where the list should be is no empty list."""
    start = _start_of(path, document)
    is_plain_value = not (start is MISSING or isinstance(start, dict | list | None))
    return MISSING if path.selectors and is_plain_value else path.find(document, document)


def _matches(path: Path, document: Json) -> list[Json] | None:
    if (found := _find(path, document)) is MISSING:
        return None
    return [found] if path.is_definite or path.function else list(found)


def _rows_in(found: Json, path: Path) -> list[Json]:
    """A list is one row, by position, only if it is no list of rows."""
    if found is MISSING or found is None:
        return []
    if path.is_definite or path.function:
        holds_rows = isinstance(found, list) and (path == _ROOT or _starts_with(found, (dict, list)))
        return found if holds_rows else [found]
    return [row for each in found for row in (each if isinstance(each, list) and _starts_with(each, dict) else [each])]


def _starts_with(items: list[Json], kinds: type | tuple[type, ...]) -> bool:
    """A null tells nothing."""
    return next((isinstance(item, kinds) for item in items if item is not None), True)


def _or_null(value: Json) -> Json:
    return None if value is MISSING else value


def _nothing_found(paths: str, document: Json) -> BadJson:
    """An API may well report an error under the status 200, and that must not pass for the last page."""
    has = f"the keys {', '.join(map(repr, list(document)[:8]))}"[:200] if isinstance(document, dict) else "no keys"
    fix = f"correct the path. If the server leaves an empty list out, {_ALLOW_MISSING}"
    return BadJson(0, f"there is nothing at {paths} in the response, which has {has}", fix)
