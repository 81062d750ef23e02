"""Reads the rows of one response."""

from __future__ import annotations

import hashlib
import json
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice
from typing import IO

import pyarrow as pa

from qanat.connectors.contract import Reject
from qanat.connectors.documents import Documents
from qanat.connectors.formats.json.decoding import SKIMMING
from qanat.connectors.formats.json.scanning import BadJson
from qanat.connectors.http.source.json_text import cut_out_list
from qanat.connectors.http.source.options import HttpSourceOptions
from qanat.connectors.http.source.selecting import Selection, Selector
from qanat.connectors.text_rows import texts_as_rows
from qanat.data.batch import BATCH_BYTES, Batch
from qanat.data.json_path.paths import MISSING
from qanat.data.table import Table
from qanat.model.errors import BadRow, JobError
from qanat.model.json import Json

_MOST_CELLS = 1 << 18
"""Of one batch. Short rows under a wide schema would otherwise fill memory with NULLs."""
_COMPARED_ROWS = 1000
_MOST_GUESSED_CHARACTERS = 4 * BATCH_BYTES


@dataclass
class Page:
    """All but `events` is complete only once those have been read, except that the digest comes before the first."""

    events: Iterator[Batch | Reject]
    digest: str | None = None
    """Of its first rows, if it has any."""
    rows: int = 0
    cursor: Json = MISSING


class PageReader:
    def __init__(self, options: HttpSourceOptions, table: Table, *, sets_rows_aside: bool) -> None:
        self._options = options
        self._table = table
        self._sets_rows_aside = sets_rows_aside
        self._selector = Selector(options)
        self._documents = Documents(table, sets_rows_aside=sets_rows_aside)
        self._strict = Documents(table, sets_rows_aside=False)
        self._may_guess = True
        self._most_rows = max(_MOST_CELLS // len(table.columns), 1)

    def read(self, body: IO[bytes], at: str) -> Page:
        page = Page(iter(()))
        read = self._lines if self._options.enable_multi_lines else self._whole
        page.events = read(page, body, at)
        return page

    def _whole(self, page: Page, body: IO[bytes], at: str) -> Iterator[Batch | Reject]:
        """A document that cannot be read is no bad row: it hides how many rows it held, and the next page."""
        data = body.read()
        try:
            if not self._options.table_schema:
                yield from self._content(page, data, at)
                return
            if not data.strip():
                return
            text = _decoded(data)
            del data
            selection, events = self._guessed(text, at) or self._selected(text, at)
        except BadJson as bad:
            raise JobError(bad.cause, at=at, fix=bad.fix) from None
        del text
        rows = selection.rows
        page.rows = len(rows) + selection.passed_over
        page.cursor, page.digest = selection.cursor, _digest(selection.records or rows)
        self._require_a_column(rows, at)
        yield from events

    def _guessed(self, text: str, at: str) -> tuple[Selection, Iterable[Batch | Reject]] | None:
        """Reading every row is what proves the guess, so none is passed on before that. One miss ends the guessing."""
        if not self._may_guess or len(text) > _MOST_GUESSED_CHARACTERS:
            return None
        selection = self._selector.cut(text, may_guess=True)
        if selection and len(selection.rows) <= 4 * self._most_rows:
            with suppress(BadRow):
                return selection, list(self._read(self._strict, selection.rows, at))
        self._may_guess = False
        return None

    def _selected(self, text: str, at: str) -> tuple[Selection, Iterable[Batch | Reject]]:
        selection = self._selector.select(text)
        return selection, self._read(self._documents, selection.rows, at)

    def _read(self, documents: Documents, rows: list[str], at: str) -> Iterator[Batch | Reject]:
        for start, end in self._runs(rows):
            yield from documents.read(rows[start:end], partial(_place, at, "row", range(start + 1, end + 1)))

    def _content(self, page: Page, data: bytes, at: str) -> Iterator[Batch | Reject]:
        """The response is one row, but for paging a list counts its items."""
        if data and (paging := self._options.paging):
            text = _decoded(data)
            page.rows = len(cut[0]) if (cut := cut_out_list(text, ())) else 1
            if not (cut or paging.cursor_path or paging.total_page_size or paging.batch_size == 1):
                fix = "set pageing.total_page_size, or give a schema and content_field"
                raise JobError("the response is no list, so there is no telling if the page is full", at=at, fix=fix)
            page.cursor, page.digest = self._selector.cursor_in(text), _digest([text] if page.rows else [])
        if data:
            yield from self._texts([data], lambda _: at)

    def _lines(self, page: Page, body: IO[bytes], at: str) -> Iterator[Batch | Reject]:
        read = 0
        while block := body.read(BATCH_BYTES // 2) + body.readline():
            lines = block.splitlines()
            for start in range(0, len(lines), self._most_rows):
                for event in self._some_lines(page, lines[start : start + self._most_rows], read + start + 1, at):
                    page.rows += len(event) if isinstance(event, Batch) else 1
                    page.digest = page.digest or hashlib.sha256(block).hexdigest()[:32]
                    yield event
            read += len(lines)

    def _some_lines(self, page: Page, lines: list[bytes], first: int, at: str) -> Iterator[Batch | Reject]:
        if not self._options.table_schema:
            with suppress(BadJson):  # Only the last line may hold a cursor, and it need not.
                page.cursor = self._selector.cursor_in(_decoded(lines[-1]))
            yield from self._texts(lines, partial(_place, at, "line", range(first, first + len(lines))))
            return
        numbers = [number for number, line in enumerate(lines, first) if line.strip()]
        if not self._selector.has_paths:
            yield from self._documents.read([lines[n - first] for n in numbers], partial(_place, at, "line", numbers))
            return
        rows: list[str] = []
        places: list[int] = []
        for number in numbers:
            try:
                selection = self._selector.select(_decoded(line := lines[number - first]))
            except BadJson as bad:
                if not self._sets_rows_aside:
                    raise BadRow(bad.cause, at=f"{at}, line {number}", fix=bad.fix) from None
                yield Reject(self._table.id, bad.cause, f"{at}, line {number}", line.decode(errors="backslashreplace"))
                continue
            rows += selection.rows
            page.rows += selection.passed_over
            places += [number] * len(selection.rows)
            page.digest = page.digest or _digest(selection.records or selection.rows)
            page.cursor = page.cursor if selection.cursor is MISSING else selection.cursor
        for start, end in self._runs(rows):
            yield from self._documents.read(rows[start:end], partial(_place, at, "line", places[start:end]))

    def _texts(self, texts: list[bytes], origin_of: Callable[[int], str]) -> Iterator[Batch | Reject]:
        return texts_as_rows(self._table, pa.array(texts, pa.binary()), origin_of, sets_aside=self._sets_rows_aside)

    def _runs(self, rows: list[str]) -> Iterator[tuple[int, int]]:
        start = 0
        while start < len(rows):
            sizes = list(accumulate(map(len, rows[start : start + self._most_rows])))
            yield start, (start := start + max(bisect_left(sizes, BATCH_BYTES), 1))

    def _require_a_column(self, rows: list[str], at: str) -> None:
        """An envelope, or an error under the status 200, would become rows of nothing but NULLs."""
        path, names = self._options.content_path, set(map(str.lower, self._table.names))
        if not rows or self._options.column_paths or (path and not path.is_definite):
            return
        for row in rows:
            members = SKIMMING.decode(row) if row.startswith("{") else None
            if not (members and names.isdisjoint(map(str.lower, members))):
                return
        members = SKIMMING.decode(rows[0])
        key = next((key for key, value in members.items() if isinstance(value, dict | list)), "data")
        keys = ", ".join(map(repr, list(members)[:8]))[:200]
        deeper = json.dumps(f"{self._options.content_field if path else '$'}.{key[:40]}")
        fix = f"if the rows lie deeper, name their place, as in content_field = {deeper}"
        raise JobError(f"the response has none of the schema's columns; it has {keys}", at=at, fix=fix)


def _decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        fix = "have the server name its charset in Content-Type"
        raise BadJson(0, f"it is not UTF-8 text: byte {error.start + 1} is 0x{data[error.start]:02X}", fix) from None


def _digest(rows: Iterable[str]) -> str | None:
    text = "\n".join(islice(rows, _COMPARED_ROWS))
    return hashlib.sha256(text.encode()).hexdigest()[:32] if text else None


def _place(at: str, unit: str, numbers: Sequence[int], index: int) -> str:
    return f"{at}, {unit} {numbers[index]}"
