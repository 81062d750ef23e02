"""Writes text and CSV."""

from __future__ import annotations

import codecs
import logging
from collections.abc import Sequence
from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats import Format
from qanat.connectors.formats.compression import compressing
from qanat.connectors.formats.contract import Encoder, FormatWriter
from qanat.connectors.formats.delimited.fields import Fields
from qanat.connectors.formats.delimited.nesting import check_depth
from qanat.connectors.formats.options import Writing
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.data.text import bytes_of, first_where, joined, shown
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError

log = logging.getLogger(__name__)


class DelimitedWriter(FormatWriter):
    def __init__(self, options: Writing) -> None:
        self.options = options
        self._warned: set[str] = set()

    def check(self, table: Table) -> None:
        for column in table.columns:
            check_depth(column.name, column.type)

    def open(self, table: Table, stream: BinaryIO) -> Encoder:
        return _Encoder(self, table, stream)

    def warn_of_empty(self, place: str) -> None:
        if place not in self._warned and not self.options.allow_loss:
            self._warned.add(place)
            log.warning('%s: empty values will read back as NULL; null_format = "\\\\N" keeps them apart', place)


class _Encoder(Encoder):
    def __init__(self, writer: DelimitedWriter, table: Table, stream: BinaryIO) -> None:
        self._options = options = writer.options
        self._table = table
        self._delimiter = options.delimiter_in(options.format)
        # Lines that were read whole, for want of a schema, are written whole.
        are_lines = options.format is Format.TEXT and table.names == ("content",)
        self._places = [f"table {table.id}, column {name}" for name in table.names]
        self._fields = [
            Fields(options, None if are_lines else self._delimiter, partial(writer.warn_of_empty, place))
            for place in self._places
        ]
        self._stream = compressing(stream, options.codec)
        self._is_utf8 = codecs.lookup(options.encoding).name == "utf-8"
        self._encoder = codecs.getincrementalencoder(options.encoding)("replace" if options.allow_loss else "strict")
        self._is_at_start = True
        if options.enable_header_write:
            self._write([pa.array([name]) for name in table.names], [DataType(Kind.STRING)] * len(table.names))

    def write(self, batches: Sequence[Batch]) -> None:
        for batch in filter(len, batches):
            self._write(batch.rows.columns, [column.type for column in self._table.columns])

    def finish(self) -> None:
        if not self._is_at_start:
            self._stream.write(self._encoder.encode("", final=True))
        self._stream.close()

    def _write(self, columns: Sequence[pa.Array], types: Sequence[DataType]) -> None:
        fields = []
        for place, maker, values, type_ in zip(self._places, self._fields, columns, types, strict=True):
            try:
                fields.append(maker.of(values, type_))
            except JobError as error:
                raise JobError(error.cause, at=place, fix=error.fix) from None
        fields[-1] = joined(fields[-1], self._options.row_delimiter)
        lines = joined(*fields, separator=self._delimiter)
        self._refuse_early_ends(lines)
        data = bytes_of(lines)
        if self._is_at_start and self._is_utf8 and bytes(data[:3]) == codecs.BOM_UTF8:
            self._stream.write(codecs.BOM_UTF8)  # Readers drop one, and this is part of a value.
        self._is_at_start = False
        self._stream.write(data if self._is_utf8 else self._encode(data, fields))

    def _refuse_early_ends(self, lines: pa.Array) -> None:
        """Values and delimiters together may spell a row_delimiter that has a delimiter's characters in it."""
        options, end = self._options, self._options.row_delimiter
        if options.allow_loss or self._fields[0].may_quote or not set(end) & set(self._delimiter):
            return
        is_early = pc.less(pc.add(pc.find_substring(lines, end), len(end.encode())), pc.binary_length(lines))
        if (row := first_where(is_early)) is not None:
            cause = f"the row {shown(lines, row)} holds the row_delimiter before its end, so it could not be read back"
            raise JobError(cause, at=f"table {self._table.id}", fix="choose another, or set allow_loss = true")

    def _encode(self, data: memoryview, fields: Sequence[pa.Array]) -> bytes:
        try:
            return self._encoder.encode(str(data, "utf-8"))
        except UnicodeEncodeError as error:
            character = error.object[error.start]
        cause = f"{self._options.encoding} has no character {character!r} (U+{ord(character):04X})"
        fix = "set encoding = UTF-8, or allow_loss = true to write ? in its place"
        for place, texts in zip(self._places, fields, strict=True):
            if (row := first_where(pc.match_substring(texts, character))) is not None:
                raise JobError(f"{cause}, which is in {shown(texts, row)}", at=place, fix=fix)
        raise JobError(f"{cause}, which is in a delimiter", fix=fix)
