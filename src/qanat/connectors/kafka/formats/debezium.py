"""Reads Debezium's change events."""

from __future__ import annotations

import base64
from collections.abc import Iterable

from qanat.connectors.kafka.formats.changes import event_in, images, unknown
from qanat.connectors.kafka.formats.connect import ConnectDecoder
from qanat.connectors.kafka.formats.contract import BadMessage, Change
from qanat.model.json import Json

_OPERATIONS = {"c": "i", "r": "i", "u": "u", "d": "d"}
_WHOLE_ROWS = "on PostgreSQL, set the table's REPLICA IDENTITY to FULL"
_UNAVAILABLE = b"__debezium_unavailable_value"
_PLACEHOLDERS = (_UNAVAILABLE.decode(), base64.b64encode(_UNAVAILABLE).decode())


class DebeziumDecoder(ConnectDecoder):
    def changes_in(self, value: bytes) -> Iterable[Change]:
        payload, convert = self.unwrapped(value)
        if payload is None or self._is_of_another_table(payload):
            return []
        event, operation = event_in(payload, "op")
        if operation == "m":  # A note in PostgreSQL's log.
            return []
        if operation not in _OPERATIONS:
            raise unknown(operation)
        before, after = event.get("before"), event.get("after")
        if operation == "u" and isinstance(before, dict) and isinstance(after, dict):
            after = self._completed(after, before)
        return images(_OPERATIONS[operation], convert(before), convert(after), _WHOLE_ROWS)

    def row_schema(self, schema: Json) -> Json:
        return next((field for field in schema["fields"] if field["field"] in ("before", "after")), None)

    def _is_of_another_table(self, payload: Json) -> bool:
        if not (wanted := self.options.debezium_table) or not isinstance(payload, dict):
            return False
        source = payload["source"] if isinstance(payload.get("source"), dict) else {}
        source = {"db": source.get("database")} | source  # As SeaTunnel's sink writes it, and ours.
        names = {"db": wanted.database_name, "schema": wanted.schema_name, "table": wanted.table_name}
        return any(name and source.get(key) != name for key, name in names.items())

    def _completed(self, after: dict[str, Json], before: dict[str, Json]) -> dict[str, Json]:
        """PostgreSQL's log leaves out a long value that did not change, and Debezium puts words in its place."""
        missing = [key for key, value in after.items() if isinstance(value, str) and value in _PLACEHOLDERS]
        for key in missing:
            is_read = any(column.name.lower() == key.lower() for column in self.columns)
            if is_read and before.get(key) in (None, *_PLACEHOLDERS):
                raise BadMessage("the event does not hold this column's value", _WHOLE_ROWS, key)
        return after | {key: before.get(key) for key in missing}
