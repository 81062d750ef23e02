"""A row as delimited text, with Hive's separators inside arrays, maps and rows. Nothing is quoted or escaped."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from confluent_kafka import Message

from qanat.connectors.formats import Format as FileFormat
from qanat.connectors.formats.cells.kernels import null_where
from qanat.connectors.formats.delimited.fields import Fields
from qanat.connectors.formats.delimited.nesting import check_depth, element_of, parse_field
from qanat.connectors.formats.options import Reading, Writing
from qanat.connectors.kafka.formats.contract import BadMessage, Decoded, Decoder, Encoder, texts_of
from qanat.connectors.kafka.options import FormatOptions
from qanat.connectors.kafka.source.table import TopicTable
from qanat.data.batch import Batch
from qanat.data.table import Column, Table
from qanat.data.text import joined
from qanat.data.types import Kind
from qanat.model.errors import JobError

log = logging.getLogger(__name__)


class TextDecoder(Decoder):
    """As in SeaTunnel, missing fields at the end are null and extra ones are ignored."""

    def __init__(self, options: TopicTable, columns: Sequence[Column]) -> None:
        super().__init__(options, columns)
        self._layout = Reading.model_construct(allow_ragged_rows=True)
        for column in columns:
            check_depth(column.name, column.type)

    def decode(self, messages: Sequence[Message]) -> Decoded:
        fields = pc.split_pattern(texts_of([message.value() for message in messages]), self.options.field_delimiter)
        return Decoded([self._column(element_of(fields, place), column) for place, column in enumerate(self.columns)])

    def _column(self, texts: pa.Array, column: Column) -> pa.Array:
        try:
            return parse_field(null_where(texts, pc.equal(texts, "")), column.type, self._layout)
        except JobError as bad:
            raise BadMessage(bad.cause, "correct the value, or the column's type in `schema`", column.name) from None


class TextEncoder(Encoder):
    def __init__(self, options: FormatOptions, table: Table, is_key: bool) -> None:
        super().__init__(options, table, is_key)
        # A message ends by itself, so the delimiter is the only mark that a value may not hold. A key is never split.
        layout = Writing.model_construct(
            format=FileFormat.TEXT, row_delimiter=options.field_delimiter, allow_loss=is_key
        )
        self._warned = set(table.names) if is_key else set()
        self._fields = [Fields(layout, None, partial(self._warn_of_empty, name)) for name in table.names]
        for column in table.columns:
            check_depth(column.name, column.type)

    def encode(self, batch: Batch) -> pa.Array:
        if [column.type.kind for column in self.table.columns] in ([Kind.STRING], [Kind.BYTES]):
            return pc.fill_null(batch.rows.column(0), "")
        fields = []
        for column, maker, values in zip(self.table.columns, self._fields, batch.rows.columns, strict=True):
            try:
                fields.append(maker.of(values, column.type))
            except JobError as error:
                fix = "write json, or choose another field_delimiter"
                raise JobError(error.cause, at=self.place(column.name), fix=fix) from None
        return joined(*fields, separator=self.options.field_delimiter)

    def _warn_of_empty(self, column: str) -> None:
        if column not in self._warned:
            self._warned.add(column)
            log.warning("%s: empty values will read back as NULL; json keeps them apart", self.place(column))
