"""From a batch to the loads that apply it: fit its values, then append, upsert or delete."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting import Fit, Rules, fit
from qanat.connectors.fitting.explaining import explaining
from qanat.connectors.jdbc import rejects_table, shadows
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.dialect import Dialect
from qanat.connectors.jdbc.discovery import existing_table
from qanat.connectors.jdbc.endpoint import naming
from qanat.connectors.jdbc.errors import KeyConflict
from qanat.connectors.jdbc.fitted_rows import fitted, rules_for
from qanat.connectors.jdbc.loader import Loader
from qanat.connectors.jdbc.mapping import TableMapping, map_columns, map_table, target_name
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.statement import Statement, bind_statement
from qanat.connectors.jdbc.swapper import Shadow
from qanat.data import changes
from qanat.data.batch import Batch, EncodedBatch
from qanat.data.kinds import RowKind
from qanat.data.table import Column, Table, TablePath
from qanat.data.types import DataType, Kind
from qanat.model.errors import BadRow, JobError

log = logging.getLogger(__name__)

_ONE_CHANGE = 2
"""The rows of an update."""
_ANOTHER_KEY = (
    "a row that is upserted by ({key}) needs a value of another unique key, which a different row holds. "
    "If rows of the source have traded values, use REPLACE_DATA (--replace). If the source has deleted that row, "
    "use that too, or incremental.mirror_deletes (--mirror-deletes)"
)


class TableWriters:
    """Looks at each target when its first batch arrives, so a task pays only for the tables that it writes."""

    def __init__(
        self, dialect: Dialect[Any], catalog: Catalog[Any], options: JdbcSinkOptions, replaced: Sequence[Shadow] = ()
    ) -> None:
        self._dialect = dialect
        self._shadows = {shadow.target: shadow.path for shadow in replaced}
        self._catalog = catalog
        self._loader: Loader[Any] = dialect.loader(catalog.session)
        self._options = options
        self._writers: dict[str, _GeneratedWriter | _StatementWriter] = {}
        self._can_roll_back: dict[TablePath | None, bool] = {}
        self.tables_a_transaction = self._catalog.tables_a_transaction
        self.bytes_a_transaction = self._catalog.bytes_a_transaction

    def write(self, batch: Batch) -> None:
        self._writer_of(batch.table).write(batch)

    @property
    def loader(self) -> Loader[Any]:
        """A session has room for only one, since it names its temporary tables."""
        return self._loader

    def write_rejects(self, batch: Batch) -> None:
        rejects_table.append(self._dialect, self._catalog.session, batch)

    def can_roll_back(self, table: Table) -> bool:
        """As far as is known: a user's statement may write anywhere."""
        path = self._writer_of(table).path
        if path not in self._can_roll_back:
            self._can_roll_back[path] = path is None or self._catalog.can_roll_back(path)
        return self._can_roll_back[path]

    def matches_keys(self, table: Table) -> bool:
        """If not, its rows are written without a savepoint."""
        return self._writer_of(table).matches_keys

    def _writer_of(self, table: Table) -> _GeneratedWriter | _StatementWriter:
        if table.id not in self._writers:
            self._writers[table.id] = self._writer_for(table)
        return self._writers[table.id]

    def _writer_for(self, table: Table) -> _GeneratedWriter | _StatementWriter:
        rules = rules_for(self._dialect, self._catalog.session, self._options, table)
        if self._options.query:
            return _StatementWriter(self._loader, bind_statement(self._catalog, self._options, table), rules)
        target = existing_table(self._catalog, self._catalog.path_of(target_name(self._options, table)))
        with naming(target.path):
            if shadow := self._shadows.get(target.path):
                shadows.require(self._catalog, shadow)
            mapping = map_table(self._options, table, replace(target, path=shadow or target.path))
        # Trying a plain load first needs a unique index to refuse it, and a rollback to undo it.
        may_try = mapping.destination.is_key_unique and self._catalog.can_roll_back(target.path)
        return _GeneratedWriter(self._loader, target.path, mapping, rules, may_try)


def fill_column(
    dialect: Dialect[Any],
    session: Session,
    options: JdbcSinkOptions,
    table: Table,
    target: Table,
    column: Column,
    value: pa.Array,
) -> None:
    """Give the one `value` to the rows that have none in a column that has just been added."""
    mapping, loader = map_columns([column], [column.name], target), dialect.loader(session)
    batch = Batch.of(replace(table, columns=(column,), keys=()), [value])
    rows = fitted(batch, mapping, rules_for(dialect, session, options, table), loader)
    place, name = (
        sql.replace("%", "%%") for sql in (session.name_of(target.path), session.quote(rows.schema.names[0]))
    )
    loader.run_for_each(f"UPDATE {place} SET {name} = %s WHERE {name} IS NULL", rows.columns, mapping.destination)


class _GeneratedWriter:
    def __init__(
        self, loader: Loader[Any], path: TablePath, mapping: TableMapping, rules: Rules, tries_append: bool
    ) -> None:
        self._loader = loader
        self._mapping = mapping
        self._to = mapping.destination
        self._rules = rules
        self._tries_append = tries_append
        self._is_shadow = self._to.table.path != path
        self.path = path
        self.matches_keys = bool(self._to.key)

    def write(self, batch: Batch) -> None:
        with naming(self.path), shadows.unnamed(self._to.table, self.path) if self._is_shadow else nullcontext():
            if self._passes_through(batch):
                return
            rows = fitted(batch, self._mapping, self._rules, self._loader)
            if batch.kinds is not None and pc.any(pc.not_equal(batch.kinds, RowKind.INSERT.value)).as_py():
                self._apply_changes(rows, batch.kinds)
            elif not self._append(partial(self._loader.append, self._to, rows)):
                self._upsert(rows.take(changes.last_for_each_key(rows, self._to.key)))

    def _upsert(self, rows: pa.RecordBatch) -> None:
        try:
            self._loader.upsert(self._to, rows)
        except KeyConflict as conflict:
            if not self._is_shadow:  # That holds no old row, so the new ones clash among themselves.
                advice = _ANOTHER_KEY.format(key=", ".join(self._to.key))
                conflict.fix = f"{advice}. Otherwise, {conflict.fix}" if conflict.fix else advice
            raise

    def _passes_through(self, batch: Batch) -> bool:
        """Append it without decoding it, if that can be done."""
        return (
            isinstance(batch, EncodedBatch)
            and self._mapping.sources == batch.table.columns
            and self._loader.takes_as_encoded(self._to, batch)
            and self._append(partial(self._loader.append_encoded, self._to, batch))
        )

    def _append(self, load: Callable[[], None]) -> bool:
        """False if the rows must be upserted instead."""
        if self._mapping.upserts:
            # Where one key was taken, more will be.
            self._tries_append = self._tries_append and self._loader.unless_key_is_taken(load)
            return self._tries_append
        try:
            load()
        except KeyConflict as conflict:
            conflict.fix = "to replace such rows, name the target's key in primary_keys and leave enable_upsert on"
            raise
        return True

    def _apply_changes(self, rows: pa.RecordBatch, kinds: pa.Array) -> None:
        key = list(self._to.key)
        if not key:
            raise JobError(
                "updates and deletes have arrived, and it has no key to find rows by", fix="set primary_keys"
            )
        for name in key:
            if pc.any(pc.and_(rows[name].is_null(), changes.is_removal(kinds))).as_py():
                raise BadRow(f"an update or delete has NULL in its key column {name}, so it matches no row")
        self._apply_in_order(rows, kinds)

    def _apply_in_order(self, rows: pa.RecordBatch, kinds: pa.Array) -> None:
        """Rows that trade a unique value can do so only by way of the steps that reducing them leaves out."""
        if len(self._to.table.unique_keys) <= 1 or len(rows) <= _ONE_CHANGE:
            self._apply_reduced(rows, kinds)
        elif not self._loader.unless_key_is_taken(partial(self._apply_reduced, rows, kinds)):
            middle = len(rows) // 2
            middle += kinds[middle - 1].as_py() == RowKind.UPDATE_BEFORE
            self._apply_in_order(rows[:middle], kinds[:middle])
            self._apply_in_order(rows[middle:], kinds[middle:])

    def _apply_reduced(self, rows: pa.RecordBatch, kinds: pa.Array) -> None:
        key = list(self._to.key)
        last = changes.last_for_each_key(rows, key)
        rows, is_removal = rows.take(last), changes.is_removal(kinds.take(last))
        if len(removed := rows.filter(is_removal)):
            self._loader.delete(self._to.key_only, removed.select(key))
        if len(kept := rows.filter(pc.invert(is_removal))):
            self._loader.upsert(self._to, kept)


class _StatementWriter:
    matches_keys = False

    def __init__(self, loader: Loader[Any], statement: Statement, rules: Rules) -> None:
        self._loader = loader
        self._statement = statement
        self._rules = rules
        self._has_warned = False
        self.path = statement.target.path if statement.target else None

    def write(self, batch: Batch) -> None:
        if not self._has_warned and batch.kinds is not None and changes.is_removal(batch.kinds).true_count:
            self._has_warned = True
            log.warning("table %s has updates or deletes, and the query runs for their old rows too", batch.table.id)
        statement, mapping = self._statement, self._statement.mapping
        if mapping is None:
            written = statement.target or batch.table
            with naming(written.path), explaining(batch, statement.sources, statement.sources):
                values = [self._bindable(batch.rows[column.name], column) for column in statement.sources]
                self._loader.run_for_each(statement.sql, values, None)
            return
        with naming(mapping.destination.table.path):
            rows = fitted(batch, mapping, self._rules, self._loader)
            if statement.is_bulk:
                self._loader.append(mapping.destination, rows)
            else:
                self._loader.run_for_each(statement.sql, rows.columns, mapping.destination)

    def _bindable(self, values: pa.Array, column: Column) -> pa.Array:
        if not pa.types.is_nested(values.type) or (pa.types.is_list(values.type) and self._loader.binds_lists):
            return values
        return fit(values, Fit(column, Column(column.name, DataType(Kind.STRING)), self._rules))
