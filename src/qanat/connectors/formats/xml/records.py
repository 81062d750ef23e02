"""Finds the rows of an XML file, and the text of their fields."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from qanat.connectors.formats.xml.originals import Originals
from qanat.connectors.formats.xml.parser import MOST_DEPTH, LocalNames, Parser
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

_XML_OWN = ("xmlns:", "xml:", "xsi:")
_FIELD_BYTES = 16


@dataclass(slots=True)
class Record:
    line: int
    texts: dict[str, str | None]
    """By the name of the column."""
    lines: dict[str, int]
    """Of the fields that are elements."""
    start: int = 0
    end_tag: int = 0
    fault: str | None = None
    """These three are set only if rows are set aside."""


class _Columns(dict[str, str | None]):
    """The column that a name in the file stands for: as it is, else without its prefix, else in another letter case."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__({name: name for name in names})
        self._exact = set(names)
        self._folded = {name.casefold(): name for name in reversed(names)}

    def __missing__(self, name: str) -> str | None:
        local = name.rpartition(":")[2]
        if name == "xmlns" or name.startswith(_XML_OWN):
            self[name] = None
        else:
            self[name] = local if local in self._exact else self._folded.get(local.casefold())
        return self[name]


class RecordFinder:
    """A row is any element at the end of `path`, at any depth, even inside another row.

    With `originals`, a fault of one row is noted in its record, whose text is there until the next batch is asked for.
    """

    def __init__(
        self,
        name: str,
        path: Sequence[str],
        columns: Sequence[str],
        wanted: Sequence[str],
        uses_attributes: bool,
        originals: Originals | None,
    ) -> None:
        self._originals = originals
        self._outermost_start = 0
        self._parser = Parser(name, "utf-8")
        self._path = path
        self._tag = path[-1]
        self._columns = _Columns(columns)
        self._wanted = set(wanted)
        self._uses_attributes = uses_attributes
        self._local = LocalNames()
        self._open: list[str] = []
        self._open_rows: list[tuple[int, Record]] = []
        """Each with the depth of its children."""
        self._field: str | None = None
        self._pieces: list[str] = []
        self._records: list[Record] = []
        self._size = 0
        self._has_rows = self._has_fields = False
        self._unmatched: str | None = None
        """A name in a row that is no column."""
        self._stray: str | None = None
        """An element outside all rows that looks like a row."""
        self._parser.expat.StartElementHandler = self._start
        self._parser.expat.EndElementHandler = self._end

    def batches(self, chunks: Iterable[bytes], batch_bytes: int) -> Iterator[list[Record]]:
        originals = self._originals
        for _ in self._parser.parse(originals.passing(chunks) if originals else chunks):
            size = self._size + _FIELD_BYTES * len(self._wanted) * len(self._records)
            if size >= batch_bytes or (originals and originals.size >= 8 * batch_bytes):
                yield from self._take_closed(batch_bytes)
                if originals:
                    originals.forget_before(self._outermost_start)
        self._require_matches()
        yield from self._take_closed(batch_bytes)

    def _take_closed(self, batch_bytes: int) -> Iterator[list[Record]]:
        records, end = self._records, len(self._records)
        if self._open_rows:
            end = next(place for place in reversed(range(end)) if records[place] is self._open_rows[0][1])
        step = max(batch_bytes // (_FIELD_BYTES * max(len(self._wanted), 1)), 1)
        for start in range(0, end, step):
            yield records[start : min(start + step, end)]
        del records[:end]
        self._size = 0

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if self._field is not None:
            cause = f"column {self._field}: its element holds the element <{name}>, where text is expected"
            self._refuse(cause, "leave the column out, or read the inner elements as rows with xml_row_tag")
            self._pieces.clear()
            self._field = self._parser.expat.CharacterDataHandler = None
        if self._originals and not self._open_rows:
            self._outermost_start = self._parser.expat.CurrentByteIndex
        depth = len(self._open)
        if depth >= MOST_DEPTH:
            raise self._parser.too_deep()
        self._open.append(name)
        if self._open_rows and self._open_rows[-1][0] == depth:
            if not self._uses_attributes and (column := self._columns[name]) is not None:
                return self._start_field(column, attributes)
            self._unmatched = name
        if self._tag in (name, self._local[name]) and self._is_on_path():
            return self._start_row(attributes)
        if not self._open_rows:
            self._parser.held_bytes = 0
            if depth and not self._has_rows and self._stray is None:
                self._look_for_stray(name, attributes)
        return None

    def _is_on_path(self) -> bool:
        last = self._open[-len(self._path) :]
        return len(last) == len(self._path) and all(
            step in (name, self._local[name]) for step, name in zip(self._path, last, strict=True)
        )

    def _start_row(self, attributes: dict[str, str]) -> None:
        record = Record(self._parser.expat.CurrentLineNumber, {}, {})
        if self._originals:
            record.start = self._parser.expat.CurrentByteIndex
        self._has_rows = True
        self._records.append(record)
        self._open_rows.append((len(self._open), record))
        for name, text in attributes.items():
            if not self._uses_attributes or (column := self._columns[name]) is None:
                if not name.startswith(("xmlns", *_XML_OWN)):
                    self._unmatched = name
                continue
            self._has_fields = True
            if column in self._wanted:
                if column in record.texts:
                    self._refuse_repeated(column)
                record.texts[column] = text
                self._size += len(text)

    def _start_field(self, column: str, attributes: dict[str, str]) -> None:
        self._has_fields = True
        if column not in self._wanted:
            return
        record = self._open_rows[-1][1]
        if column in record.lines:
            self._refuse_repeated(column)
        record.lines[column] = self._parser.expat.CurrentLineNumber
        if not (attributes and any(k.endswith(":nil") and v in ("true", "1") for k, v in attributes.items())):
            self._field = column
            self._parser.expat.CharacterDataHandler = self._pieces.append

    def _end(self, name: str) -> None:
        if self._field is not None:
            text = self._open_rows[-1][1].texts[self._field] = "".join(self._pieces)
            self._size += len(text)
            self._pieces.clear()
            self._field = self._parser.expat.CharacterDataHandler = None
        elif self._open_rows and self._open_rows[-1][0] == len(self._open):
            _, record = self._open_rows.pop()
            if self._originals:
                record.end_tag = self._parser.expat.CurrentByteIndex
            if not self._open_rows:
                self._parser.held_bytes = 0
        self._open.pop()

    def _look_for_stray(self, name: str, attributes: dict[str, str]) -> None:
        if self._local[name].casefold() == self._tag.casefold() or any(map(self._columns.__getitem__, attributes)):
            self._stray = name
        elif self._columns[name]:
            self._stray = self._open[-2]

    def _refuse_repeated(self, column: str) -> None:
        fix = "leave the column out, write its prefix in `schema`, or read these elements as rows with xml_row_tag"
        self._refuse(f"column {column}: one row has it twice", fix)

    def _refuse(self, cause: str, fix: str) -> None:
        if not self._originals:
            raise self._parser.error(cause, fix)
        record = self._open_rows[-1][1]
        record.fault = record.fault or cause

    def _require_matches(self) -> None:
        file, tag = self._parser.name, "/".join(self._path)
        if not self._has_rows and self._stray:
            raise JobError(f"no element is named {tag}", at=file, fix=f'did you mean xml_row_tag = "{self._stray}"?')
        if not self._has_rows:
            log.info("%s has no %s element, so it gives no rows", file, tag)
        elif self._unmatched and not self._has_fields:
            form = "an attribute" if self._uses_attributes else "a child"
            cause = f"no {tag} element has {form} that is named like a column; they hold {self._unmatched}"
            raise JobError(cause, at=file, fix="check xml_use_attr_format, and the names in `schema`")
