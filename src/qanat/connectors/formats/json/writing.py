"""Writes one JSON object a row."""

from __future__ import annotations

import codecs
import json
from collections.abc import Sequence
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.compression import compressing
from qanat.connectors.formats.contract import Encoder, FormatWriter
from qanat.connectors.formats.options import Writing
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.json_columns import json_objects, json_texts
from qanat.data.table import Table
from qanat.data.types import row_of
from qanat.model.errors import JobError


class JsonWriter(FormatWriter):
    def __init__(self, options: Writing) -> None:
        self._options = options

    def open(self, table: Table, stream: BinaryIO) -> Encoder:
        return JsonEncoder(self._options, table, stream)


class JsonEncoder(Encoder):
    def __init__(self, options: Writing, table: Table, stream: BinaryIO) -> None:
        self._options = options
        self._table = table
        self._stream = compressing(stream, options.codec)
        self._is_utf8 = codecs.lookup(options.encoding).name == "utf-8"
        self._encoder = codecs.getincrementalencoder(options.encoding)()

    def write(self, batches: Sequence[Batch]) -> None:
        for batch in filter(len, batches):
            self._write_lines(self._objects(batch))

    def finish(self) -> None:
        self._stream.close()

    def _objects(self, batch: Batch) -> pa.Array:
        return objects_of(self._table, batch.rows.columns, self._options.allow_loss)

    def _write_lines(self, lines: pa.Array) -> None:
        data = text.bytes_of(text.joined(lines, self._options.row_delimiter))
        self._stream.write(data if self._is_utf8 else self._encoded(str(data, "utf-8")))

    def _encoded(self, lines: str) -> bytes:
        """A character that the character set lacks is written as JSON's escape for it."""
        encoding = self._options.encoding
        lacking = (c for c in set(lines) if not c.isascii() and c.encode(encoding, "ignore").decode(encoding) != c)
        escapes = {ord(character): json.dumps(character)[1:-1] for character in lacking}
        return self._encoder.encode(lines.translate(escapes) if escapes else lines, final=True)


def objects_of(table: Table, columns: Sequence[pa.Array], allow_loss: bool = False) -> pa.Array:
    """The JSON of each row. An error names its column."""
    for column, values in zip(table.columns, columns, strict=True):
        if column.type.children and text.is_text(values) and not allow_loss:
            odd = values.filter(pc.match_substring_regex(values, r"^(\{\{|\[)"))
            raise JobError(
                f"{text.shown(odd if len(odd) else values, 0)} is not an array of the column's type",
                at=f"table {table.id}, column {column.name}",
                fix="cast the column to text in the source's query",
            )
    try:
        return json_objects(columns, row_of({column.name: column.type for column in table.columns}))
    except JobError:
        _blame_column(table, columns)
        raise


def _blame_column(table: Table, columns: Sequence[pa.Array]) -> None:
    for column, values in zip(table.columns, columns, strict=True):
        try:
            json_texts(values, column.type)
        except JobError as error:
            raise JobError(error.cause, at=f"table {table.id}, column {column.name}") from None
