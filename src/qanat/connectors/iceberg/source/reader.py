"""Reads one share's files, snapshot by snapshot. Its position is a `Cursor` for each table."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
from pyiceberg.table import Table as IcebergTable
from pyiceberg.table.snapshots import Operation, Snapshot
from pyiceberg.types import NestedField

from qanat.connectors.contract import Event, Idle, Mark, Reader, Reject
from qanat.connectors.formats.columnar.arrays import BadValue
from qanat.connectors.formats.columnar.showing import text_of
from qanat.connectors.iceberg.catalogs.warehouse import Warehouse
from qanat.connectors.iceberg.options import IcebergSourceOptions
from qanat.connectors.iceberg.source.history import Cursor, following, head_of, snapshot_of
from qanat.connectors.iceberg.tables.deletes import DeletedRows, without
from qanat.connectors.iceberg.tables.manifests import Piece, pieces_added_by, pieces_in
from qanat.connectors.iceberg.tables.reading import converted, stored_rows
from qanat.connectors.iceberg.tables.types import field_named, our_type
from qanat.connectors.options import SourceSetting
from qanat.connectors.sifting import sifted
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.model.errors import BadRow, JobError, concerning
from qanat.model.json import Json
from qanat.model.progress import Lag

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.5
_OPENING_BYTES = 1 << 20
"""What opening a file costs, as bytes read. Like all of `own_pieces`, stored positions depend on it."""
_START_OVER = "start a new run, and keep snapshots for longer"


def own_pieces(pieces: Iterable[Piece], reader: int, readers: int) -> Iterator[Piece]:
    """Each file goes to the reader that has least so far."""
    loads = [0] * readers
    for piece in pieces:
        idlest = loads.index(min(loads))
        loads[idlest] += piece.file.file_size_in_bytes + _OPENING_BYTES
        if idlest == reader:
            yield piece


class IcebergReader(Reader):
    def __init__(
        self,
        options: IcebergSourceOptions,
        setting: SourceSetting,
        warehouse: Warehouse,
        tables: Sequence[Table],
        work: Json,
        after: Json,
    ) -> None:
        self._options = options
        self._setting = setting
        self._work = work
        self._tables = [table for table in tables if table.id in work["scans"]]
        self._scans = {".".join(scan.name): scan for scan in options.scans}
        self._cursors = {id_: Cursor(*(after[id_] if after else each["start"])) for id_, each in work["scans"].items()}
        self._warehouse = warehouse
        self._told: set[tuple[str, str]] = set()

    def __iter__(self) -> Iterator[Event]:
        tables = self._tables
        while True:
            looked_at = time.time()
            for table in tables:
                with concerning(table.id):
                    yield from () if table.id in self._setting.failed_tables else self._catch_up(table)
            if not (tables := [table for table in tables if self._work["scans"][table.id]["follows"]]):
                yield self._mark()
                return
            next_look = time.monotonic() + self._options.scan_interval_ms / 1000
            while True:
                yield Idle(Lag(looked_at))
                if (left := next_look - time.monotonic()) <= 0:
                    break
                time.sleep(min(left, _IDLE_SECONDS))

    def close(self) -> None:
        self._warehouse.close()

    def _mark(self) -> Mark:
        return Mark({id_: list(cursor) for id_, cursor in self._cursors.items()})

    def _catch_up(self, table: Table) -> Iterator[Event]:
        scan, work, cursor = self._scans[table.id], self._work["scans"][table.id], self._cursors[table.id]
        if cursor.file is None and not work["follows"] and cursor.snapshot == work["last"]:
            return
        source = self._warehouse.load(scan.name, work["uuid"])
        if cursor.snapshot is not None and cursor.file is not None:
            yield from self._read_snapshot(table, source, snapshot_of(source, cursor.snapshot, _START_OVER))
        last = head_of(source, scan.branch) if work["follows"] else snapshot_of(source, work["last"], _START_OVER)
        for snapshot in following(source, cursor.snapshot, last):
            self._cursors[table.id] = Cursor(snapshot.snapshot_id)
            self._tell_of_new_columns(table, source)
            yield from self._read_snapshot(table, source, snapshot)

    def _read_snapshot(self, table: Table, source: IcebergTable, snapshot: Snapshot) -> Iterator[Event]:
        start, readers = self._cursors[table.id], self._work["readers"]
        pieces = pieces_in(source, snapshot) if start.is_whole else self._added(table, source, snapshot)
        fields, deleted_rows = self._fields(table, source), DeletedRows(source)
        reader = (self._work["reader"] + snapshot.snapshot_id) % readers  # Or the first would get every lone file.
        for number, piece in enumerate(own_pieces(pieces, reader, readers)):
            if number < (start.file or 0):
                continue
            deleted, row = deleted_rows.of(piece.file, piece.deletes), 0
            skipped = start.row if number == start.file else 0
            for rows in stored_rows(source, piece.file, fields) if skipped < piece.file.record_count else ():
                step = self._setting.rows_per_mark or len(rows)
                for offset in range(max(skipped - row, 0), len(rows), step):
                    some = rows.slice(offset, step)
                    yield from self._events(table, fields, without(some, row + offset, deleted), piece.file.file_path)
                    self._cursors[table.id] = start._replace(file=number, row=row + offset + len(some))
                    yield self._mark()
                row += len(rows)
        self._cursors[table.id] = Cursor(snapshot.snapshot_id, file=None)
        yield self._mark()

    def _added(self, table: Table, source: IcebergTable, snapshot: Snapshot) -> Iterable[Piece]:
        operation = snapshot.summary.operation if snapshot.summary else Operation.OVERWRITE
        if operation is Operation.APPEND:
            return pieces_added_by(source, snapshot)
        if operation is not Operation.REPLACE:  # That one only moves rows between files.
            cause = f"snapshot {snapshot.snapshot_id} ({operation.value}) is no append, so it cannot be followed"
            if not self._options.skip_overwrite_snapshots:
                fix = "read the whole table in a new run, or set skip_overwrite_snapshots = true to do without it"
                raise JobError(cause, at=f"table {table.id}", fix=fix)
            log.warning("table %s: %s: it is skipped", table.id, cause)
        return ()

    def _fields(self, table: Table, source: IcebergTable) -> list[NestedField]:
        """Those that the run began with, by id, in their present types."""
        first = source.schemas().get(self._work["scans"][table.id]["schema"], source.schema())
        present = {field.field_id: field for field in source.schema().fields}
        fields = []
        for name in table.names:
            if not (field := field_named(first.fields, name, self._options.case_sensitive)):
                raise JobError(f"it no longer has the column {name!r}", at=f"table {table.id}", fix="start a new run")
            is_widened = self._work["scans"][table.id]["follows"] and field.field_type.is_primitive
            fields.append(present.get(field.field_id, field) if is_widened else field)
        return fields

    def _tell_of_new_columns(self, table: Table, source: IcebergTable) -> None:
        if not self._scans[table.id].table_schema:
            read = {field.field_id for field in self._fields(table, source)}
            for field in source.schema().fields:
                if field.field_id not in read and (table.id, field.name) not in self._told:
                    self._told.add((table.id, field.name))
                    log.warning("table %s has a new column %s, which only a new run reads", table.id, field.name)

    def _events(self, table: Table, fields: Sequence[NestedField], rows: pa.RecordBatch, file: str) -> Iterator[Event]:
        if not len(rows):
            return
        stored, convert = Batch(table, rows).coming_from(file), partial(_converted, fields)
        for each in sifted(stored, convert, BadRow) if self._setting.sets_rows_aside else [convert(stored)]:
            if isinstance(each, Reject) and isinstance(each.content, Batch):
                each = replace(each, content=text_of(each.content.rows))
            yield each


def _converted(fields: Sequence[NestedField], stored: Batch) -> Batch:
    columns = []
    for values, field, column in zip(stored.rows.columns, fields, stored.table.columns, strict=True):
        try:
            columns.append(converted(values, our_type(field.field_type), column.type))
        except BadValue as bad:
            fault = JobError if bad.row is None else BadRow
            fix = "give the column a type in `schema` that holds it"
            raise fault(bad.cause, at=f"{stored.origin}, column {column.name}", fix=fix) from None
    return Batch.of(stored.table, columns).coming_from(stored.origin)
