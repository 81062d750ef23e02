"""Follows a change to a source's table. Each step looks at the target first, so it may be repeated."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from qanat.connectors.clickhouse.connection import Connection
from qanat.connectors.clickhouse.native_types import parsed
from qanat.connectors.clickhouse.sink.creation import declared_type
from qanat.connectors.clickhouse.sink.encoding import encoded
from qanat.connectors.clickhouse.sink.literals import literals_of
from qanat.connectors.clickhouse.sink.mapping import calendar_of
from qanat.connectors.clickhouse.sink.target import Target
from qanat.connectors.clickhouse.sql_text import qualified, quoted
from qanat.connectors.fitting import Fit, Misfit, Rules
from qanat.data import text
from qanat.data.table import Column, Table
from qanat.data.table_changes import ChangeKind, TableChange
from qanat.data.widening import holds
from qanat.model.errors import JobError

log = logging.getLogger(__name__)


def alter_columns(connection: Connection, target: Target, change: TableChange, sharers: Sequence[Table]) -> None:
    """`sharers` are the other tables that go to this target."""
    if not (action := _action(connection, target, change, sharers)):
        return
    if target.table.distribution:
        raise JobError(
            f"{change}, and a Distributed table is not altered",
            fix=f"{action} on each shard and on it, and resume the job",
        )
    connection.run(f"ALTER TABLE {qualified(target.table.path)} {action}", {"alter_sync": 2})


def _action(connection: Connection, target: Target, change: TableChange, sharers: Sequence[Table]) -> str | None:
    types = {column.name: column.type for column in target.table.columns}
    old, new = change.old, change.new
    is_still_written = old and any(old.name in table.names for table in sharers)
    if old and new and change.kind is ChangeKind.RENAME_COLUMN:
        if old.name in types and new.name in types:
            raise JobError(f"it has a column {new.name} already", fix="drop or rename that one, and resume the job")
        return f"RENAME COLUMN {quoted(old.name)} TO {quoted(new.name)}" if old.name in types else None
    if old and new:
        return _widening(types.get(new.name), old, new, change.table)
    if old and is_still_written:
        log.warning("%s keeps the column %s, and its values, while other tables have it", target.place, old.name)
    elif old and old.name in types:
        return f"DROP COLUMN {quoted(old.name)}"
    elif new and new.name not in types:
        # It may hold NULL, since other tables' rows, or a change's own, need not have it.
        type_ = declared_type(replace(new, nullable=True), change.table)
        default = "" if new.default is None else f" DEFAULT {_constant(connection, new, type_)}"
        return f"ADD COLUMN {quoted(new.name)} {type_}{default}"
    return None


def _widening(present: str | None, old: Column, new: Column, table: Table) -> str | None:
    """Never narrows, and keeps a type that the user chose: a value that it cannot hold is then a named error."""
    if present is None:
        return None
    native = parsed(present)
    is_ours = parsed(declared_type(replace(old, nullable=native.is_nullable), table)) == native
    is_nullable = native.is_nullable or (new.nullable and not old.nullable and not native.children)
    wider = parsed(declared_type(new, table)) if is_ours and holds(new, old) else native
    wanted = replace(wider, is_nullable=is_nullable)
    return None if wanted == native else f"MODIFY COLUMN {quoted(new.name)} {wanted}"


def _constant(connection: Connection, column: Column, type_: str) -> str:
    native, how = parsed(type_), Fit(column, replace(column, scale=None), Rules())
    try:
        value = encoded(text.parse(pa.array([column.default]), column.type), native, how, calendar_of(connection))
    except (Misfit, pa.ArrowNotImplementedError):
        cause = f"the new column {column.name} cannot be given the default {column.default!r}"
        raise JobError(cause, fix="add the column yourself, and resume the job") from None
    written: str = literals_of(value)[0].as_py()
    return f"toDateTime64({written}, {native.digits}, 'UTC')" if native.is_time else f"CAST({written} AS {type_})"
