"""The change events of Canal, Maxwell and Oracle GoldenGate, and the writing of those and Debezium's."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats import Format as FileFormat
from qanat.connectors.formats.json.changes import ENVELOPES, OLD, ROW, Envelopes, ending_of, inserts_and_deletes
from qanat.connectors.formats.json.writing import objects_of
from qanat.connectors.kafka.formats.contract import BadMessage, Change, Encoder, RowDecoder
from qanat.connectors.kafka.formats.json_rows import parsed
from qanat.connectors.kafka.options import Format
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.data.text import joined
from qanat.model.json import Json

_OGG = Envelopes(
    f'"before":null,"after":{ROW},"op_type":"I"',
    f'"before":{ROW},"after":null,"op_type":"D"',
    f'"before":{OLD},"after":{ROW},"op_type":"U"',
)
_MAXWELL_INSERTS = ("insert", "bootstrap-insert")
_MAXWELL_NOTICES = ("bootstrap-", "table-", "database-")


def event_in(document: Json, key: str) -> tuple[dict[str, Json], str]:
    """The event, and its operation."""
    if not isinstance(document, dict) or not isinstance(document.get(key), str):
        raise BadMessage(f"it is no change event, since it has no {key!r}", "set the format that the topic has")
    return document, document[key]


def images(operation: str, before: Json, after: Json, fix: str) -> list[Change]:
    """`operation` is the first letter of insert, update or delete."""
    if operation != "i" and before is None:
        raise BadMessage("it is an update or a delete without the old row", fix)
    if operation == "u":
        return [(RowKind.UPDATE_BEFORE, before), (RowKind.UPDATE_AFTER, after)]
    return [(RowKind.INSERT, after)] if operation == "i" else [(RowKind.DELETE, before)]


def unknown(operation: str) -> BadMessage:
    return BadMessage(f"its operation {operation[:40]!r} is no insert, update or delete")


def _from_differences(operation: str, row: Json, old: Json) -> list[Change]:
    """`old` has just the columns that changed. One that is null in it was null."""
    if operation == "update" and not (isinstance(row, dict) and isinstance(old, dict | None)):
        raise BadMessage("the rows of an update are not objects")
    before = row | (old or {}) if operation == "update" else row
    return images(operation[0], before, row, "have the source log whole rows")


class CanalDecoder(RowDecoder):
    def changes_in(self, value: bytes) -> Iterator[Change]:
        event, operation = event_in(parsed(value), "type")
        if operation.upper() == "TRUNCATE":
            raise unknown(operation)  # To pass over it would leave the target with rows that are gone.
        if event.get("isDdl") or (event.get("data") is None and operation.upper() in ("QUERY", "CREATE", "ALTER")):
            return
        if (name := operation.lower()) not in ("insert", "update", "delete"):
            raise unknown(operation)
        rows = _listed(event.get("data"))
        olds = _listed(event["old"]) if name == "update" and event.get("old") else [None] * len(rows)
        if len(olds) != len(rows):
            raise BadMessage(f"it has {len(rows)} rows in 'data', and {len(olds)} in 'old'")
        for row, old in zip(rows, olds, strict=True):
            yield from _from_differences(name, row, old)


def _listed(rows: Json) -> list[Json]:
    """SeaTunnel 2.3.8 wrote one row without a list."""
    return rows if isinstance(rows, list) else [rows]


class MaxwellDecoder(RowDecoder):
    def changes_in(self, value: bytes) -> Iterable[Change]:
        event, operation = event_in(parsed(value), "type")
        name = "insert" if operation.lower() in _MAXWELL_INSERTS else operation.lower()
        if name in ("insert", "update", "delete"):
            return _from_differences(name, event.get("data"), event.get("old"))
        if name.startswith(_MAXWELL_NOTICES):
            return []
        raise unknown(operation)


class OggDecoder(RowDecoder):
    def changes_in(self, value: bytes) -> Iterable[Change]:
        event, operation = event_in(parsed(value), "op_type")
        if operation not in ("I", "U", "D"):
            raise unknown(operation)
        before, after = event.get("before"), event.get("after")
        if operation == "U" and isinstance(before, dict) and isinstance(after, dict):
            after = before | after  # A compressed update leaves out what did not change.
        return images(operation.lower(), before, after, "have GoldenGate send old rows, with GETUPDATEBEFORES")


class ChangeEncoder(Encoder):
    """As in SeaTunnel, an update is a delete and then an insert. So each half can go where its own key belongs."""

    def encode(self, batch: Batch) -> pa.Array:
        rows = objects_of(self.table, batch.rows.columns)
        if self.options.format is Format.OGG_JSON:
            ending = f',"table":{json.dumps(self.table.id, ensure_ascii=False)}}}'
            return inserts_and_deletes(_OGG, ending, rows, batch.kinds)
        format_ = FileFormat(self.options.format.value)
        return inserts_and_deletes(ENVELOPES[format_], self._ending(format_, batch), rows, batch.kinds)

    def _ending(self, format_: FileFormat, batch: Batch) -> pa.Array | str:
        """A file's, whose last member is the time of the change, with that time if the source tells it."""
        ending = ending_of(format_, self.table.path)
        if batch.stamps is None or "EventTime" not in batch.stamps.schema.names:
            return ending
        times = pc.divide(batch.stamps["EventTime"], 1000 if format_ is FileFormat.MAXWELL_JSON else 1)
        return joined(ending.removesuffix("null}"), pc.fill_null(times.cast(pa.string()), "null"), "}")
