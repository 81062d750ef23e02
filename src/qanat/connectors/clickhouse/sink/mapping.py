"""One table's columns on their way into its target's."""

from __future__ import annotations

from datetime import UTC

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.clickhouse.catalog import StoredColumn
from qanat.connectors.clickhouse.connection import Connection
from qanat.connectors.clickhouse.native_types import NativeType, data_type, parsed
from qanat.connectors.clickhouse.sink.encoding import encoded, is_writable, sent_as
from qanat.connectors.clickhouse.sink.literals import in_lists, literals_of
from qanat.connectors.clickhouse.sink.options import ClickhouseSinkOptions
from qanat.connectors.clickhouse.sink.target import Target
from qanat.connectors.clickhouse.sink.times import Calendar
from qanat.connectors.clickhouse.sql_text import literal, quoted
from qanat.connectors.fitting import Fit, Rules
from qanat.connectors.fitting.explaining import explaining
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.changes import is_removal
from qanat.data.table import Column, Table
from qanat.data.zones import zone_named
from qanat.model.errors import JobError


def calendar_of(connection: Connection) -> Calendar:
    has_all_years = connection.value("SELECT toDate32('0001-01-01')") == "0001-01-01"
    return Calendar(zone_named(connection.zone_name) or UTC, has_all_years)


class TableMapping:
    """Encoded rows have a column for each of the table's, under a plain name of ours."""

    def __init__(self, table: Table, target: Target, options: ClickhouseSinkOptions, calendar: Calendar) -> None:
        self.table = table
        self.target = target
        self.upserts = options.support_upsert
        self._calendar = calendar
        self._rules = Rules(options.allow_loss)
        self.stored = [self._stored(column) for column in table.columns]
        self._natives = [parsed(column.type) for column in self.stored]
        self._columns = [
            Column(column.name, data_type(native), native=column.type)
            for column, native in zip(self.stored, self._natives, strict=True)
        ]
        self._names = [f"c{number}" for number in range(len(table.columns))]
        self._key = [table.names.index(name) for name in options.key_of(table)]
        self.key = [self._names[number] for number in self._key]
        sharding_key = options.sharding_key_of(table)
        self.sharding_key = self._names[table.names.index(sharding_key)] if sharding_key else None
        if sharding_key and self._natives[table.names.index(sharding_key)].children:
            raise JobError(f"the sharding key {sharding_key} is not a plain value", at=target.place)
        if self.upserts:
            self._require_key()

    @property
    def replaces_by_itself(self) -> bool:
        """Whether a new row takes the place of the old one with its key, when they are merged or read with FINAL."""
        table, *others = (shard.table for shard in self.target.shards)
        has_our_key = set(table.sorting_key) == {self.stored[number].name for number in self._key}
        return (
            table.engine.endswith("ReplacingMergeTree")
            and has_our_key
            and (not others or self.sharding_key in self.key)
        )

    @property
    def column_list(self) -> str:
        return ", ".join(quoted(column.name) for column in self.stored)

    def selected_from_input(self, *more: str) -> str:
        structure = (f"{n} {native.with_leaves(sent_as)}" for n, native in zip(self._names, self._natives, strict=True))
        values = ", ".join([*map(_received, self._names, self._natives), *more])
        return f"SELECT {values} FROM input({literal(', '.join(structure))})"

    def encode(self, batch: Batch) -> pa.RecordBatch:
        """Of a row that is removed only the key counts, and the rest is NULL. Raises `BadRow`."""
        is_keyed = self.upserts or batch.kinds is not None
        if is_keyed:
            self._require_key()
        kept, places = batch, None
        if batch.kinds is not None and (is_removed := is_removal(batch.kinds)).true_count:
            is_kept = pc.invert(is_removed)
            kept = batch.filter(is_kept)
            places = pc.if_else(is_kept, pc.subtract(pc.cumulative_sum(is_kept.cast(pa.int64())), 1), None)
        columns = []
        for number in range(len(self._names)):
            if number in self._key:
                columns.append(self.encode_column(batch, number, is_key=is_keyed))
            else:
                values = self.encode_column(kept, number)
                columns.append(values if places is None else values.take(places))
        return pa.RecordBatch.from_arrays(columns, names=self._names)

    def encode_column(self, batch: Batch, number: int, *, is_key: bool = False) -> pa.Array:
        values, how = batch.rows[number], Fit(self.table.columns[number], self._columns[number], self._rules)
        with explaining(batch, self.table.columns, self._columns):
            if is_key:
                how.refuse(values.is_null(), "is NULL, by which no row can be found")
            return encoded(values, self._natives[number], how, self._calendar)

    def conditions_for(self, rows: pa.RecordBatch) -> list[str]:
        """Together they find the target's rows that have the keys of these."""
        columns = (
            f"toTimeZone({quoted(self.stored[n].name)}, 'UTC')"
            if self._natives[n].is_time
            else quoted(self.stored[n].name)
            for n in self._key
        )
        keys = text.joined(*(literals_of(rows[name]) for name in self.key), separator=",").unique()
        left = ", ".join(columns)
        return [
            f"({left}) IN ({listed})" for listed in in_lists(text.joined("(", keys, ")") if self._key[1:] else keys)
        ]

    def _require_key(self) -> None:
        self.target.require_own_rows("update or delete rows")
        if not self._key:
            raise JobError("an update or a delete needs a key", at=f"table {self.table.id}", fix="set primary_key")
        if any(self._natives[number].children or self._natives[number].name == "JSON" for number in self._key):
            raise JobError("its key is not of plain values", at=self.target.place, fix="choose another primary_key")

    def _stored(self, column: Column) -> StoredColumn:
        columns, place = self.target.shards[0].table.columns, self.target.place
        found = [each for each in columns if each.name == column.name] or [
            each for each in columns if each.name.lower() == column.name.lower() and each.name not in self.table.names
        ]
        leave_out = "leave it out with a transform"
        if len(found) != 1:
            raise JobError(f"it has no column {column.name}", at=place, fix=f"add the column, or {leave_out}")
        if found[0].is_computed:
            raise JobError(
                f"its column {column.name} is {found[0].default_kind}, so it takes no values", at=place, fix=leave_out
            )
        if not is_writable(parsed(found[0].type)):
            cause = f"its column {column.name} has the type {found[0].type}, which cannot be written exactly"
            raise JobError(cause, at=place, fix=f"change the column's type, or {leave_out}")
        return found[0]


def _received(name: str, native: NativeType) -> str:
    return f"CAST({name} AS {native.in_utc()})" if native.has_nanoseconds else name
