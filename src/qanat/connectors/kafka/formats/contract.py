"""What a format does: messages to columns, and rows to the bytes of messages."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa
from confluent_kafka import Message

from qanat.connectors.formats.json.careful import read_decoded
from qanat.connectors.formats.json.scanning import BadJson
from qanat.connectors.kafka.options import FormatOptions
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.data.table import Column, Table
from qanat.model.json import Json

if TYPE_CHECKING:
    from qanat.connectors.kafka.source.table import TopicTable

Change = tuple[RowKind, Json]

_REGISTRY_HEADER_BYTES = 5


class BadMessage(Exception):
    """One of the messages cannot be read. The caller finds out which."""

    def __init__(self, cause: str, fix: str | None = None, column: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix
        self.column = column


@dataclass(frozen=True)
class Decoded:
    columns: list[pa.Array]
    kinds: pa.Array | None = None
    origins: list[int] | None = None
    """For each row, the index of its message. None: each message gave one row."""


class Decoder(ABC):
    takes_null_values = False

    def __init__(self, options: TopicTable, columns: Sequence[Column]) -> None:
        self.options = options
        self.columns = columns

    @abstractmethod
    def decode(self, messages: Sequence[Message]) -> Decoded: ...


class RowDecoder(Decoder):
    """Takes a message at a time apart. Its values then pass SeaTunnel's rules for JSON, which change none."""

    def decode(self, messages: Sequence[Message]) -> Decoded:
        origins, kinds, rows = [], [], []
        for index, message in enumerate(messages):
            for kind, row in self.changes_in(message.value() or b""):
                origins.append(index)
                kinds.append(kind)
                rows.append(row)
        arrays = arrays_of(rows, self.columns, self.columns)
        return Decoded(list(arrays.values()), pa.array(kinds, pa.int8()) if any(kinds) else None, origins)

    @abstractmethod
    def changes_in(self, value: bytes) -> Iterable[Change]: ...


class Encoder(ABC):
    def __init__(self, options: FormatOptions, table: Table, is_key: bool) -> None:
        self.options = options
        self.table = table

    @abstractmethod
    def encode(self, batch: Batch) -> pa.Array:
        """Text or bytes for each row."""

    def place(self, column: str | None = None) -> str:
        return f"table {self.table.id}" + (f", column {column}" if column else "")


def arrays_of(rows: Sequence[Json], columns: Sequence[Column], wanted: Sequence[Column]) -> dict[str, pa.Array]:
    for row in rows:
        if not isinstance(row, dict | list):
            raise BadMessage("a row in it is missing, or is neither an object nor a list")
    try:
        return read_decoded(enumerate(rows), columns, wanted)
    except BadJson as bad:
        raise BadMessage(bad.cause, bad.fix, bad.column) from None


def texts_of(values: Sequence[bytes | str | None], fix: str | None = None) -> pa.Array:
    try:
        return pa.array(values, pa.binary()).cast(pa.string())
    except pa.ArrowInvalid:
        raise BadMessage("it is not UTF-8 text", fix or "set the format that the topic has") from None


def without_registry_header(value: bytes) -> bytes:
    if len(value) < _REGISTRY_HEADER_BYTES or value[0]:
        raise BadMessage("it does not start with a schema registry's header", "remove strip_schema_registry_header")
    return value[_REGISTRY_HEADER_BYTES:]
