"""A row as delimited text, with Hive's separators inside arrays, maps and rows. Nothing is quoted or escaped."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from confluent_kafka import Message

from qanat.connectors.formats.delimited.messages import BadField, MessageReader, MessageWriter
from qanat.connectors.kafka.formats.contract import BadMessage, Decoded, Decoder, Encoder, texts_of
from qanat.connectors.kafka.options import FormatOptions
from qanat.connectors.kafka.source.table import TopicTable
from qanat.data.batch import Batch
from qanat.data.table import Column, Table
from qanat.model.errors import JobError

log = logging.getLogger(__name__)


class TextDecoder(Decoder):
    def __init__(self, options: TopicTable, columns: Sequence[Column]) -> None:
        super().__init__(options, columns)
        self._reader = MessageReader(columns, options.field_delimiter, inner_rows_may_be_ragged=True)

    def decode(self, messages: Sequence[Message]) -> Decoded:
        try:
            return Decoded(self._reader.read(texts_of([message.value() for message in messages])))
        except BadField as bad:
            raise BadMessage(bad.cause, bad.fix, bad.column) from None


class TextEncoder(Encoder):
    def __init__(self, options: FormatOptions, table: Table, is_key: bool) -> None:
        super().__init__(options, table, is_key)
        self._is_read_back = not is_key
        self._writer = MessageWriter(table.columns, options.field_delimiter, self._warn_of_empty, allow_loss=is_key)

    def encode(self, batch: Batch) -> pa.Array:
        if self._writer.is_one_value:
            return pc.fill_null(batch.rows.column(0), "")
        try:
            return self._writer.write(batch.rows.columns)
        except BadField as bad:
            raise JobError(bad.cause, at=self.place(bad.column), fix=bad.fix) from None

    def _warn_of_empty(self, column: str) -> None:
        if self._is_read_back:
            log.warning("%s: empty values will read back as NULL; json keeps them apart", self.place(column))
