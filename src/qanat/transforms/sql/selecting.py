"""A query as a step: WHERE, then the select items, then each LATERAL VIEW."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.batch import BATCH_BYTES, Batch
from qanat.data.kinds import RowKind
from qanat.data.table import Column, Table
from qanat.data.types import INTEGERS, Kind
from qanat.model.errors import JobError
from qanat.transforms.contract import Step
from qanat.transforms.sql.binding import Binder
from qanat.transforms.sql.exploding import Explosion
from qanat.transforms.sql.expressions import Applied, Expression, Input
from qanat.transforms.sql.rows import Rows
from qanat.transforms.sql.syntax import Cast, Item, Query, QueryError, Star
from qanat.transforms.sql.values import TooManyRows, spread

_SPREAD_BYTES = 8 * BATCH_BYTES


def step_of(query: Query, table: Table) -> Step:
    with _reported(table):
        selection = _Selection(query, table)
        stages: list[_Selection | Explosion] = [selection]
        for view in query.views:
            stages.append(Explosion(view, stages[-1].table, query.table_name))

    def apply(batch: Batch) -> Iterator[Batch]:
        pending = [(0, iter([batch]))]
        with _reported(table):
            while pending:
                depth, batches = pending[-1]
                if (arrived := next(batches, None)) is None:
                    pending.pop()
                elif depth == len(stages):
                    yield arrived
                else:
                    pending.append((depth + 1, _in_parts(stages[depth], arrived)))

    return Step((stages[-1].table,), apply)


def _in_parts(stage: _Selection | Explosion, batch: Batch) -> Iterator[Batch]:
    """A stage raises `TooManyRows` before it gives any."""
    try:
        yield from stage.apply(batch)
    except TooManyRows:
        half = len(batch) // 2
        yield from _in_parts(stage, batch.slice(0, half))
        yield from _in_parts(stage, batch.slice(half, len(batch) - half))


@contextmanager
def _reported(table: Table) -> Iterator[None]:
    try:
        yield
    except QueryError as error:
        raise JobError(error.cause, at=f"table {table.id}, {error.at}", fix=error.fix) from None


class _Selection:
    def __init__(self, query: Query, source: Table) -> None:
        fix = "LATERAL VIEW comes after WHERE and the select items, and adds its column by itself"
        binder = Binder(source.columns, (query.table_name, source.path.name), {view.name: fix for view in query.views})
        self._where = binder.condition(query.where) if query.where else None
        self._values: list[Expression] = []
        columns: dict[str, Column] = {}
        identifying = set()
        for item in query.items:
            for name, value in _bound(item, binder, source):
                if name in columns:
                    raise QueryError(item.value.at, f"two columns are named {name!r}", "name one of them with AS")
                columns[name] = _column(name, value, source)
                self._values.append(value)
                if _stands_for(item, value, source) == name:
                    identifying.add(name)
        keys = tuple(key for key in source.keys if identifying.issuperset(key.columns))
        self.table = replace(source, columns=tuple(columns.values()), keys=keys)
        self._keeps_columns = self.table == source and all(
            isinstance(value, Input) and value.index == index for index, value in enumerate(self._values)
        )
        self._most_rows = max(1, _SPREAD_BYTES // max(1, binder.constant_bytes))

    def apply(self, batch: Batch) -> Iterator[Batch]:
        if self._keeps_columns and not self._where:
            yield batch
            return
        if len(batch) > self._most_rows:
            raise TooManyRows
        rows, kinds, stamps = Rows(batch.rows.columns, len(batch)), batch.kinds, batch.stamps
        if self._where:
            is_kept = self._where.holds(rows)
            rows = rows.where(is_kept)
            kinds = None if kinds is None else _kept_kinds(kinds, is_kept)
            stamps = None if stamps is None else stamps.filter(is_kept)
        if self._keeps_columns and rows.count == len(batch):
            yield batch
        elif rows.count:
            columns = [spread(value.values(rows), rows.count) for value in self._values]
            yield from _bounded(Batch.of(self.table, columns, kinds, stamps))


def _bound(item: Item, binder: Binder, source: Table) -> Sequence[tuple[str, Expression]]:
    if not isinstance(star := item.value, Star):
        return [(item.name, binder.bind(item.value))]
    if star.qualifier and not binder.names_table(star.qualifier):
        raise QueryError(star.at, f"{star.qualifier} is not the table's name", "write *, or name each field")
    return [(column.name, Input(star.at, column.type, index)) for index, column in enumerate(source.columns)]


def _column(name: str, value: Expression, source: Table) -> Column:
    return replace(source.columns[value.index], name=name) if isinstance(value, Input) else Column(name, value.type)


def _stands_for(item: Item, value: Expression, source: Table) -> str | None:
    """The column whose different values stay different in this one. An upsert by any other would lose rows."""
    if isinstance(item.value, Cast) and not item.value.is_try and isinstance(value, Applied):
        operand, kind = value.operands[0], value.type.kind
        widens = operand.type.kind in INTEGERS and kind in (*INTEGERS, Kind.DECIMAL)
        if kind is Kind.STRING or widens or operand.type == value.type:
            value = operand
    return source.names[value.index] if isinstance(value, Input) else None


def _kept_kinds(kinds: pa.Array, is_kept: pa.BooleanArray) -> pa.Array:
    """An update that takes a row out of the result is a delete, and one that brings it in is an insert."""
    no = pa.array([False])
    is_update = pc.and_(pc.equal(kinds[:-1], RowKind.UPDATE_BEFORE), pc.equal(kinds[1:], RowKind.UPDATE_AFTER))
    leaves = pa.concat_arrays([pc.and_not(is_update, is_kept[1:]), no])
    enters = pa.concat_arrays([no, pc.and_not(is_update, is_kept[:-1])])
    delete, insert = (pa.scalar(kind, pa.int8()) for kind in (RowKind.DELETE, RowKind.INSERT))
    return pc.if_else(leaves, delete, pc.if_else(enters, insert, kinds)).filter(is_kept)


def _bounded(batch: Batch) -> Iterator[Batch]:
    if len(batch) == 1 or batch.nbytes <= 4 * BATCH_BYTES:
        yield batch
    else:
        half = len(batch) // 2
        yield from _bounded(batch.slice(0, half))
        yield from _bounded(batch.slice(half, len(batch) - half))
