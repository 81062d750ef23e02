"""What a file's first lines say: its delimiter, where its rows start, and which field is which column."""

from __future__ import annotations

import json
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

from qanat.connectors.formats import Format
from qanat.connectors.formats.cells.errors import BadHeader
from qanat.connectors.formats.cells.headers import (
    filled,
    find_header,
    find_unmentioned_header,
    looks_like_values,
    match_header,
    refuse_shifted,
    weigh_unmentioned_header,
)
from qanat.connectors.formats.delimited.decoding import BAD_BYTE, Lookahead, count_lines
from qanat.connectors.formats.delimited.dialect import Dialect
from qanat.connectors.formats.options import Reading
from qanat.data.table import Column

_SAMPLE_ROWS = 40
_SAMPLE_BYTES = 64 << 10
_USUAL_DELIMITERS = (",", ";", "\t", "|", "\x01")
_SEPARATOR_LINE = re.compile(rb'("?)sep=([^\w"\r\n\x80-\xff])\1\2*[\r\n]', re.IGNORECASE)
_IN_QUOTES = re.compile(r'".*"')
_REGEX_ESCAPE = re.compile(r"\\(?:0([0-7]{1,3})|u([0-9a-fA-F]{4})|(t)|(\W))")


@dataclass(frozen=True)
class Head:
    dialect: Dialect
    lines: int
    """Before the first row."""
    width: int
    """The fields of every row."""
    used: int
    """Any fields after so many have no name, and must be empty."""
    header: Sequence[str] | None = None
    notes: Sequence[str] = ()
    """What was decided without the job saying so."""


class BadHead(BadHeader):
    def __init__(self, line: int, cause: str, fix: str | None) -> None:
        super().__init__(cause, fix)
        self.line = line


@contextmanager
def _blaming(line: int) -> Iterator[None]:
    try:
        yield
    except BadHeader as error:
        raise BadHead(line, error.cause, error.fix) from None


def read_head(text: Lookahead, options: Reading) -> Head:
    """Takes all that comes before the first row. In `text`, rows have been masked and fields have not."""
    columns = options.table_schema.table_columns if options.table_schema else ()
    has_fields = bool(columns) or options.csv_use_header_line
    stated = None
    may_state = options.format is Format.CSV and (len(columns) > 1 or options.csv_use_header_line)
    if may_state and (line := _SEPARATOR_LINE.match(text.peek(_SAMPLE_BYTES))):
        stated = line[2].decode()
        text.take_line()
    skipped: deque[bytes] = deque(maxlen=_SAMPLE_ROWS)
    lines, goal = int(bool(stated)), bool(stated) + options.skip_header_row_number
    while lines < goal and text.peek(1):
        skipped.append(text.take_line(_SAMPLE_BYTES))
        lines += 1
    if not has_fields:
        return Head(Dialect(options, options.format, None), lines, 1, 1)

    sample = _Sample(options, columns, b"".join(skipped), _first_lines(text, options.max_row_bytes), lines)
    head = (_Reading(sample, stated) if stated else _choose_delimiter(sample)).head()
    for _ in range(head.lines - lines):
        text.take_line()
    return head


def _first_lines(text: Lookahead, most_bytes: int) -> bytes:
    size = _SAMPLE_BYTES
    while len(data := text.peek(size)) == size:
        if count_lines([data]) > 2 or size > most_bytes:
            return data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
        size *= 4
    return data if data.endswith((b"\n", b"\r")) or not data else data + b"\n"


@dataclass(frozen=True)
class _Sample:
    options: Reading
    columns: Sequence[Column]
    skipped: bytes
    data: bytes
    lines_before: int


def _choose_delimiter(sample: _Sample) -> _Reading:
    """The job's. If it gives none, and only one of the usual ones fits the file, then that one."""
    options = sample.options
    delimiter = options.delimiter_in(options.format)
    if delimiter.encode() not in sample.data:  # SeaTunnel long took it as a regular expression, so jobs say `\\|`.
        delimiter = _REGEX_ESCAPE.sub(_unescape, delimiter)
    if (first := _Reading(sample, delimiter)).fits(exactly=False):
        return first
    others = (each for each in _USUAL_DELIMITERS if each.encode() in sample.data and each not in options.row_delimiter)
    fitting = [reading for each in others if (reading := _Reading(sample, each)).fits(exactly=True)]
    if not fitting:
        return first
    found = " or ".join(repr(reading.dialect.delimiter) for reading in fitting)
    if len(fitting) > 1 or options.field_delimiter:
        cause = f"its fields seem to be separated by {found}, not by {delimiter!r}"
        raise BadHead(sample.lines_before + 1, cause, "set field_delimiter to that of the file")
    fitting[0].notes.append(f"its fields are separated by {found}")
    return fitting[0]


def _unescape(found: re.Match[str]) -> str:
    octal, hexadecimal, tab, mark = found.groups()
    return mark or ("\t" if tab else chr(int(octal, 8) if octal else int(hexadecimal, 16)))


class _Reading:
    """The sample, if this is its delimiter."""

    def __init__(self, sample: _Sample, delimiter: str) -> None:
        self._sample, self._options, self._columns = sample, sample.options, sample.columns
        self.dialect = Dialect(sample.options, sample.options.format, delimiter)
        self.notes: list[str] = []
        self._rows: list[list[str]] = []
        self._lines = [sample.lines_before]
        """For each row, how many lines come before it, or before the first row that is not skipped."""
        self._bad_rows: set[int] = set()
        self._add_rows(sample.skipped, are_skipped=True)
        self._skipped = len(self._rows)
        self._add_rows(sample.data, are_skipped=False)

    def _add_rows(self, written: bytes, *, are_skipped: bool) -> None:
        data, at, grammar = b"".join(self.dialect.mask_fields([written])), 0, self.dialect.grammar
        extent = grammar.whole_rows(data)
        if (
            extent.opening is not None
            and extent.closing is None
            and (extent.end or not self._options.csv_use_header_line)
        ):
            data = data[: extent.end]  # The lines of a field that goes on past the sample are not rows.
        for _ in range(_SAMPLE_ROWS):
            if at == len(data):
                break
            fields, end = grammar.fields(data, at)
            if BAD_BYTE in data[at:end]:
                self._bad_rows.add(len(self._rows))
            self._rows.append([self.dialect.text_of(grammar.unquoted(each)) for each in fields])
            self._lines.append(self._lines[-1] + (0 if are_skipped else count_lines([data[at:end]])))
            at = end

    def fits(self, *, exactly: bool) -> bool:
        if not self._columns:
            return self._header is not None and len(self._rows[self._header]) > 1 and self._usual_width >= self._named
        if self._options.csv_use_header_line or self._header is not None:
            return self._header is not None and self._names_every_column(self._header)
        is_lenient = not exactly and (self._options.format is Format.TEXT or self._options.allow_ragged_rows)
        return self._width == self._usual_width >= self._named or (is_lenient and self._usual_width > 1)

    def head(self) -> Head:
        index, line = self._header, self._lines[self._first_row]
        self._note_spelling()
        if index is None:
            return self._without_rows() if self._options.csv_use_header_line else self._by_position()
        self._check_header(index)
        if dropped := sum(map(bool, map(filled, self._rows[self._skipped : index]))):
            self.notes.append(f"{dropped} of its lines are above the header, and are not read")
        header = self._rows[index]
        used = max([self._named, *(_named(row) for row in self._body if len(row) == self._width <= len(header))])
        return Head(self.dialect, line, self._width, used, header[:used], self.notes)

    def _note_spelling(self) -> None:
        """Spaces and quotes that stay in the values, though they seem to belong to the file."""
        rows = [row for row in self._body if len(row) > 1]
        if not rows:
            return
        delimiter = self.dialect.delimiter or ""
        first = rows[0] if self._header is None else self._rows[self._header]
        if len(first) > 1 and all(field.startswith(" ") for field in first[1:]):
            fix = f"field_delimiter = {json.dumps(delimiter + ' ')} leaves it out"
            self.notes.append(f"a space follows its delimiters, and is kept in strings; {fix}")
        columns = zip(*rows, strict=False)
        if not self.dialect.quote and any(all(map(_IN_QUOTES.fullmatch, column)) for column in columns):
            self.notes.append("its fields are in quotes, which are kept; csv with a quote_char takes them off")

    def _without_rows(self) -> Head:
        data, lines = self._sample.data, self._sample.lines_before
        if data.strip() or count_lines([data]) > _SAMPLE_ROWS:
            raise BadHead(
                lines + 1, f"there is no header in the first {_SAMPLE_ROWS} rows", "put the columns' names there"
            )
        return Head(self.dialect, lines + count_lines([data]), 1, 1)

    def _by_position(self) -> Head:
        options, width, wanted = self._options, self._width, self._named
        if not options.denies_header:
            for line, row in enumerate(self._rows[: self._skipped], self._sample.lines_before - self._skipped + 1):
                with _blaming(line):
                    refuse_shifted(row, self._columns)
        if options.format is Format.TEXT and width != wanted:
            outcome = "the rest are not read" if width > wanted else "the last columns are NULL"
            self.notes.append(f"its rows have {width} fields and the schema has {wanted}, so {outcome}")
        used = width if options.format is Format.TEXT else wanted
        return Head(self.dialect, self._sample.lines_before, width, used, None, self.notes)

    def _check_header(self, index: int) -> None:
        options, header = self._options, self._rows[index]
        line = self._lines[index] + (index >= self._skipped)
        if index in self._bad_rows:
            cause = f"the header {', '.join(header)[:200]} is not text in {options.encoding}"
            raise BadHead(line, cause, "set encoding to that of the file, such as gbk or windows-1252")
        with _blaming(line):
            match_header(header, self._columns)
        if not self._columns and self._skipped and looks_like_values(header):
            above = self._rows[self._skipped - 1]
            if filled(above) >= len(header) and not looks_like_values(above):
                cause = "skip_header_row_number skips what seems to be the header"
                raise BadHead(line - 1, cause, "with csv_use_header_line, count only the lines above the header")
        if options.csv_use_header_line:
            return
        with _blaming(line):
            if weigh_unmentioned_header(header, self._columns, is_skipped=index < self._skipped):
                self.notes.append(f"line {line} is a header, by which its columns are found")

    @cached_property
    def _header(self) -> int | None:
        if self._options.denies_header:
            return None
        if not self._options.csv_use_header_line:
            return find_unmentioned_header(self._rows, self._columns, self._skipped)
        start = 0 if self._columns else self._skipped
        with suppress(BadHeader):
            return start + find_header(self._rows[start:], self._columns)
        return None

    def _names_every_column(self, index: int) -> bool:
        try:
            match_header(self._rows[index], self._columns)
        except BadHeader:
            return False
        return True

    @property
    def _first_row(self) -> int:
        return max(self._skipped, 0 if self._header is None else self._header + 1)

    @cached_property
    def _body(self) -> list[list[str]]:
        return [row for row in self._rows[self._first_row :] if len(row) > 1 or filled(row)]

    @cached_property
    def _named(self) -> int:
        return len(self._columns) if self._header is None else _named(self._rows[self._header])

    @cached_property
    def _usual_width(self) -> int:
        counts = Counter(map(len, self._body))
        return max(counts, key=lambda width: (counts[width], width == self._named), default=self._named)

    @cached_property
    def _width(self) -> int:
        usual, named = self._usual_width, self._named
        if self._header is not None and named <= usual <= len(self._rows[self._header]):
            return usual
        if self._header is None and self._options.format is Format.TEXT and usual > 1:
            return max(usual, named) if self._options.allow_ragged_rows else usual
        # Some programs end every row with a delimiter.
        rows = [row for row in self._body if len(row) == usual]
        return usual if usual > named and len(rows) > 1 and not any(filled(row[named:]) for row in rows) else named


def _named(row: Sequence[str]) -> int:
    """Its length without the empty fields at its end."""
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)
