"""A row as a JSON object. A message that is an array holds several."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
from confluent_kafka import Message

from qanat.connectors.file.formats.json.decoding import EXACT, TOO_DEEP, is_too_deep
from qanat.connectors.file.formats.json.quick import QuickReader
from qanat.connectors.file.formats.json.writing import objects_of
from qanat.connectors.kafka.formats.contract import (
    BadMessage,
    Change,
    Decoded,
    Encoder,
    RowDecoder,
    arrays_of,
    texts_of,
)
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.model.json import Json


def parsed(value: bytes) -> Json:
    """With every number as it was written."""
    try:
        written = value.decode()
        document = EXACT.decode(written)
    except UnicodeDecodeError:
        raise BadMessage("it is not UTF-8 text", "set the format that the topic has") from None
    except RecursionError:
        raise BadMessage(TOO_DEEP) from None
    except ValueError as error:
        raise BadMessage(f"it is not JSON ({error}): {written[:60]!r}") from None
    if isinstance(document, dict | list) and is_too_deep(written, document):
        raise BadMessage(TOO_DEEP)
    return document


class JsonDecoder(RowDecoder):
    def decode(self, messages: Sequence[Message]) -> Decoded:
        values = [message.value() or b"" for message in messages]
        if not (arrays := self._read_quickly(texts_of(values))):
            return super().decode(messages)
        if rest := [column for column in self.columns if column.name not in arrays]:
            arrays |= arrays_of(list(map(parsed, values)), self.columns, rest)
        return Decoded([arrays[column.name] for column in self.columns])

    def changes_in(self, value: bytes) -> Iterable[Change]:
        document = parsed(value)
        return [(RowKind.INSERT, row) for row in (document if isinstance(document, list) else [document])]

    def _read_quickly(self, texts: pa.Array) -> dict[str, pa.Array]:
        """No object can span `}` and then `{`. So if the counts agree, each message was exactly one."""
        texts = pc.utf8_trim(texts, " \t\r\n")
        if pc.and_(pc.starts_with(texts, "{"), pc.ends_with(texts, "}")).false_count:
            return {}
        arrays = self._quick.read(bytes(text.bytes_of(text.joined(texts, "\n"))))
        return arrays if all(len(values) == len(texts) for values in arrays.values()) else {}

    @cached_property
    def _quick(self) -> QuickReader:
        return QuickReader(self.columns, self.columns)


class JsonEncoder(Encoder):
    def encode(self, batch: Batch) -> pa.Array:
        return objects_of(self.table, batch.rows.columns)
