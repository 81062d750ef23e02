"""Reads what Kafka Connect's JsonConverter writes: a payload, alone or with its schema."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from qanat.connectors.kafka.formats.contract import BadMessage, Change, RowDecoder
from qanat.connectors.kafka.formats.json_rows import parsed
from qanat.connectors.kafka.formats.logical import Convert, row_converter
from qanat.connectors.kafka.source.table import TopicTable
from qanat.data.kinds import RowKind
from qanat.data.table import Column
from qanat.model.json import Json

_PAYLOAD = b',"payload":'
_MOST_SCHEMAS = 64


class ConnectDecoder(RowDecoder):
    def __init__(self, options: TopicTable, columns: Sequence[Column]) -> None:
        super().__init__(options, columns)
        self._fields = {column.name: (column.type, column.scale) for column in columns}
        self._without_schema = row_converter(None, self._fields)
        self._by_start: dict[bytes, Convert] = {}

    def changes_in(self, value: bytes) -> Iterable[Change]:
        payload, convert = self.unwrapped(value)
        rows = payload if isinstance(payload, list) else [] if payload is None else [payload]
        return [(RowKind.INSERT, convert(row)) for row in rows]

    def row_schema(self, schema: Json) -> Json:
        return schema.get("items", schema)

    def unwrapped(self, value: bytes) -> tuple[Json, Convert]:
        """The schema is most of a message and seldom changes, so one that was seen before is not parsed again."""
        start, _, rest = value.partition(_PAYLOAD)
        if (convert := self._by_start.get(start)) and rest.endswith(b"}"):
            try:
                return parsed(rest[:-1]), convert
            except BadMessage:
                pass  # The payload may not be the last member.
        document = parsed(value)
        if not (isinstance(document, dict) and "payload" in document and document.keys() <= {"schema", "payload"}):
            return document, self._without_schema
        try:
            convert = row_converter(document.get("schema") and self.row_schema(document["schema"]), self._fields)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise BadMessage("its 'schema' is not one of Kafka Connect's") from None
        if rest and list(document) == ["schema", "payload"] and len(self._by_start) < _MOST_SCHEMAS:
            self._by_start[start] = convert
        return document["payload"], convert
