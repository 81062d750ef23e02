"""Applies one step of a schema change to its target. Each looks first, so that it can be repeated."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from qanat.connectors.jdbc import preparing
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.commit_table import ensure_exists
from qanat.connectors.jdbc.dialect import Dialect
from qanat.connectors.jdbc.discovery import column_named, existing_table
from qanat.connectors.jdbc.mapping import space_and_name, table_to_create, target_name
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.table_writing import fill_column
from qanat.data import text
from qanat.data.table import Column, Table
from qanat.data.table_changes import ChangeKind, TableChange
from qanat.data.widening import holds
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

_IGNORE = "or set the source's schema-changes.policy = ignore"


def check_for_query(change: TableChange) -> None:
    """A user's statement takes its values by place, and says nothing of how to empty its target."""
    if change.kind is ChangeKind.START_AGAIN:
        log.warning("table %s: the sink's query gets its rows again, and nothing is deleted first", change.table.id)
    elif change.kind not in (ChangeKind.ADD_TABLE, ChangeKind.RETYPE_COLUMN):
        raise JobError("the sink writes with a query of its own", fix=f"start a new job, {_IGNORE}")


class Alteration:
    def __init__(
        self,
        dialect: Dialect[Any],
        session: Session,
        options: JdbcSinkOptions,
        change: TableChange,
        tables: Sequence[Table],
    ) -> None:
        self._dialect = dialect
        self._session = session
        self._catalog: Catalog[Any] = dialect.catalog(session)
        self._options = options
        self._change = change
        self.path = self._catalog.path_of(target_name(options, change.table))
        namesakes = (table for table in tables if space_and_name(options, table)[1] == self.path.name)
        others = (table for table in namesakes if table.id != change.table.id)
        self._sharers = [table for table in others if self._catalog.path_of(target_name(options, table)) == self.path]
        """The other tables that go to this target."""
        self._start = f"ALTER TABLE {session.name_of(self.path)}"

    def apply(self) -> None:
        kind, old, new = self._change.kind, self._in_target(self._change.old), self._in_target(self._change.new)
        target = self._catalog.table(self.path)
        if kind is ChangeKind.ADD_TABLE and not self._sharers:
            targets = preparing.survey(self._catalog, self._options, [self._change.table])
            preparing.report(self._catalog, self._options, [self._change.table], targets)
            preparing.define_tables(self._catalog, targets, lambda: None)
            preparing.empty_tables(self._catalog, self._options, targets, lambda: None)
        elif target is None:  # Its owner has dropped it, to have it made anew from a snapshot.
            if kind is ChangeKind.START_AGAIN:
                ensure_exists(
                    self._catalog, replace(table_to_create(self._options, self._change.table), path=self.path)
                )
        elif kind.empties:
            self._empty()
        elif old and new and kind is ChangeKind.RENAME_COLUMN:
            self._rename(target, old, new)
        elif old and new:
            self._retype(target, old, new)
        elif old:
            self._drop(target, old)
        elif new:
            self._add(target, new)

    def _in_target(self, column: Column | None) -> Column | None:
        return column and replace(column, name=self._options.field_ide.apply(column.name))

    def _empty(self) -> None:
        if not self._sharers:
            self._catalog.empty([self.path])
        elif self._change.kind is ChangeKind.TRUNCATE:
            again = f"qanat resume ID --snapshot {self._change.table.id}"
            raise JobError("it also holds the rows of other tables", fix=f"delete that table's rows, and then: {again}")
        else:
            log.warning("%s also holds other tables' rows, so it keeps any that the source has lost", self.path)

    def _in_sharers(self, name: str) -> list[Column]:
        columns = (self._in_target(column) for table in self._sharers for column in table.columns)
        return [column for column in columns if column and column.name == name]

    def _add(self, target: Table, column: Column) -> None:
        """It may hold NULL, since a change's own rows need not have come yet."""
        fill, table, shared = column.default, self._change.table, self._in_sharers(column.name)
        if any(other.default != fill for other in shared) and not self._change.is_read_again:
            raise JobError(
                "it also holds the rows of tables in which that column got another default",
                fix=f"have this table's rows read again: qanat resume ID --snapshot {table.id}",
            )
        default = None if fill is None or column.sink_type else self._catalog.default_of(column, fill)
        if is_new := column_named(target, column.name) is None:
            addition = self._catalog.addition(self.path, column.name, self._catalog.declared_type(column, table))
            self._session.execute(addition + (f" DEFAULT {default}" if default else ""))
        if fill is not None and not (default and (is_new or shared)):
            value = text.parse(pa.array([fill]), column.type)
            target = existing_table(self._catalog, self.path)
            with self._session.transaction():
                fill_column(self._dialect, self._session, self._options, table, target, column, value)

    def _drop(self, target: Table, column: Column) -> None:
        if self._in_sharers(column.name):
            log.warning("%s keeps the column %s, and its values, while other tables have it", self.path, column.name)
        elif found := column_named(target, column.name):
            if target.primary_key and found.name in target.primary_key.columns:
                raise JobError(f"{found.name} is in its key", fix="drop the target, and resume with --snapshot")
            for statement in self._catalog.before_dropping(target, found):
                self._session.execute(statement)
            self._session.execute(f"{self._start} DROP COLUMN {self._session.quote(found.name)}")

    def _rename(self, target: Table, old: Column, new: Column) -> None:
        found, taken = column_named(target, old.name), column_named(target, new.name)
        if found and taken and found != taken:
            raise JobError(f"it has a column {taken.name} already", fix="drop or rename that one, and resume the job")
        if found and found.name != new.name:
            quote = self._session.quote
            self._session.execute(f"{self._start} RENAME COLUMN {quote(found.name)} TO {quote(new.name)}")

    def _retype(self, target: Table, old: Column, new: Column) -> None:
        """Never narrows. A type that neither holds the new one nor fits in it is replaced, if the rows come again."""
        found = column_named(target, new.name)
        is_replaced = self._change.is_read_again and not (holds(new, old) or holds(old, new) or new.sink_type)
        if is_replaced and not self._sharers and not (found and (holds(found, new) or holds(new, found))):
            self._drop(target, new)
            self._add(existing_table(self._catalog, self.path), new)
        elif found:
            is_too_narrow = holds(new, found) and not (holds(found, new) or holds(old, new) or new.sink_type)
            new_type = self._catalog.declared_type(new, self._change.table) if is_too_narrow else None
            allows_null = new.nullable and not old.nullable and not found.nullable
            if new_type or allows_null:
                for statement in self._catalog.widening(target, found, new_type, allows_null):
                    self._session.execute(statement)
