"""Writes each row as an event of Canal, Debezium or Maxwell, in the envelopes of SeaTunnel 2.3.13."""

from __future__ import annotations

from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats import Format
from qanat.connectors.formats.contract import Encoder, FormatWriter
from qanat.connectors.formats.json.writing import JsonEncoder
from qanat.connectors.formats.options import Writing
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.changes import is_removal
from qanat.data.kinds import RowKind
from qanat.data.table import Table, TablePath
from qanat.model.json import compact

ROW, OLD = "\0row\0", "\0old\0"


class Envelopes(NamedTuple):
    """The start of each kind of event, up to the name of its table."""

    insert: str
    delete: str
    update: str


ENVELOPES = {
    Format.CANAL_JSON: Envelopes(
        f'"old":null,"data":[{ROW}],"type":"INSERT"',
        f'"old":null,"data":[{ROW}],"type":"DELETE"',
        f'"old":[{OLD}],"data":[{ROW}],"type":"UPDATE"',
    ),
    Format.MAXWELL_JSON: Envelopes(
        f'"old":null,"data":{ROW},"type":"insert"',
        f'"old":null,"data":{ROW},"type":"delete"',
        f'"old":{OLD},"data":{ROW},"type":"update"',
    ),
    Format.DEBEZIUM_JSON: Envelopes(
        f'"before":null,"after":{ROW},"op":"c"',
        f'"before":{ROW},"after":null,"op":"d"',
        f'"before":{OLD},"after":{ROW},"op":"u"',
    ),
}


class ChangeWriter(FormatWriter):
    def __init__(self, options: Writing) -> None:
        self._options = options

    def open(self, table: Table, stream: BinaryIO) -> Encoder:
        return _ChangeEncoder(self._options, table, stream)


class _ChangeEncoder(JsonEncoder):
    """Half an update that has no other half next to it in the same file is a delete or an insert."""

    def __init__(self, options: Writing, table: Table, stream: BinaryIO) -> None:
        super().__init__(options, table, stream)
        self._envelopes = ENVELOPES[options.format]
        self._ending = ending_of(options.format, table.path)
        self._held = pa.array([], pa.string())
        """An update's old row, if the last batch ended on one."""

    def write(self, batches: Sequence[Batch]) -> None:
        for batch in filter(len, batches):
            kinds = _kinds(RowKind.INSERT, len(batch)) if batch.kinds is None else batch.kinds
            kinds = pa.concat_arrays([_kinds(RowKind.UPDATE_BEFORE, len(self._held)), kinds])
            rows = pa.concat_arrays([self._held, self._objects(batch)])
            waits = self._options.merge_update_event and kinds[-1].as_py() == RowKind.UPDATE_BEFORE
            end = len(rows) - waits
            self._held = rows[end:]
            if end:
                self._write_lines(self._events(rows[:end], kinds[:end]))

    def finish(self) -> None:
        if len(self._held):
            self._write_lines(_filled(self._envelopes.delete, self._ending, self._held))
        super().finish()

    def _events(self, rows: pa.Array, kinds: pa.Array) -> pa.Array:
        events = inserts_and_deletes(self._envelopes, self._ending, rows, kinds)
        if not self._options.merge_update_event:
            return events
        is_pair = pc.and_(pc.equal(kinds[:-1], RowKind.UPDATE_BEFORE), pc.equal(kinds[1:], RowKind.UPDATE_AFTER))
        updates = _filled(self._envelopes.update, self._ending, rows[1:].filter(is_pair), rows[:-1].filter(is_pair))
        events = pc.replace_with_mask(events, pa.concat_arrays([pa.array([False]), is_pair]), updates)
        return events.filter(pa.concat_arrays([pc.invert(is_pair), pa.array([True])]))


def inserts_and_deletes(
    envelopes: Envelopes, ending: pa.Array | str, rows: pa.Array, kinds: pa.Array | None
) -> pa.Array:
    """An event for each row's JSON."""
    events = _filled(envelopes.insert, ending, rows)
    if kinds is not None and (is_removed := is_removal(kinds)).true_count:
        return pc.if_else(is_removed, _filled(envelopes.delete, ending, rows), events)
    return events


def _filled(envelope: str, ending: pa.Array | str, rows: pa.Array, old: pa.Array | None = None) -> pa.Array:
    parts = [{"row": rows, "old": old}.get(part, part) for part in envelope.split("\0")]
    return text.joined("{", *parts, ending)


def _kinds(kind: RowKind, count: int) -> pa.Array:
    return pa.repeat(pa.scalar(kind, pa.int8()), count)


def ending_of(format_: Format, path: TablePath) -> str:
    """Rows carry no time of their change."""
    names = {"database": path.database, "table": path.name}
    is_debezium = format_ is Format.DEBEZIUM_JSON
    rest = {"source": {"schema": path.schema, **names}, "ts_ms": None} if is_debezium else {**names, "ts": None}
    return "," + compact(rest)[1:]
