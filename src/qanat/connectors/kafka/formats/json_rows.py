"""A row as a JSON object. A message that is an array holds several."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import pyarrow as pa
from confluent_kafka import Message

from qanat.connectors.documents import parse_exactly, read_objects
from qanat.connectors.formats.json.quick import QuickReader
from qanat.connectors.formats.json.scanning import BadJson
from qanat.connectors.formats.json.writing import objects_of
from qanat.connectors.kafka.formats.contract import (
    BadMessage,
    Change,
    Decoded,
    Encoder,
    RowDecoder,
    arrays_of,
    texts_of,
)
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.model.json import Json


def parsed(value: bytes) -> Json:
    try:
        return parse_exactly(value.decode())
    except UnicodeDecodeError:
        raise BadMessage("it is not UTF-8 text", "set the format that the topic has") from None
    except BadJson as bad:
        raise BadMessage(bad.cause) from None


class JsonDecoder(RowDecoder):
    def decode(self, messages: Sequence[Message]) -> Decoded:
        values = [message.value() or b"" for message in messages]
        if not (arrays := read_objects(self._quick, texts_of(values))):
            return super().decode(messages)
        if rest := [column for column in self.columns if column.name not in arrays]:
            arrays |= arrays_of(list(map(parsed, values)), self.columns, rest)
        return Decoded([arrays[column.name] for column in self.columns])

    def changes_in(self, value: bytes) -> Iterable[Change]:
        document = parsed(value)
        return [(RowKind.INSERT, row) for row in (document if isinstance(document, list) else [document])]

    @cached_property
    def _quick(self) -> QuickReader:
        return QuickReader(self.columns, self.columns)


class JsonEncoder(Encoder):
    def encode(self, batch: Batch) -> pa.Array:
        return objects_of(self.table, batch.rows.columns)
