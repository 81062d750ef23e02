"""A Jdbc sink's targets as they stand, on one connection however many they are."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from qanat.connectors.contract import Fence
from qanat.connectors.jdbc import commit_place, preparing
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.dialect import Selection
from qanat.connectors.jdbc.endpoint import JdbcEndpoint, naming
from qanat.connectors.jdbc.fitted_rows import rules_for
from qanat.connectors.jdbc.loans import Loan
from qanat.connectors.jdbc.preparing import Target
from qanat.connectors.jdbc.readback.expecting import Expectation, Form
from qanat.connectors.jdbc.readback.mending import JdbcMender
from qanat.connectors.jdbc.readback.packing import packed
from qanat.connectors.jdbc.readback.spelling import spelled
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.statement import bind_statement
from qanat.connectors.readback import Copy, Mender, ReadBack
from qanat.connectors.save_modes import DataSaveMode, SchemaPolicy, SchemaSaveMode
from qanat.data.batch import Batch
from qanat.data.table import Column, Table
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError


class JdbcReadBack(ReadBack):
    def __init__(
        self,
        sink: JdbcEndpoint,
        options: JdbcSinkOptions,
        catalog: Catalog[Any],
        tables: Sequence[Table],
        connect_to_create: Callable[[Fence], Loan] | None,
    ) -> None:
        self._sink = sink
        self._options = options
        self._catalog = catalog
        self._connect_to_create = connect_to_create
        self._expectation = Expectation(sink.dialect, catalog.session)
        self._rules = {table.id: rules_for(sink.dialect, catalog.session, options, table) for table in tables}
        _require_plain_inserts(catalog, options, tables)
        server, by_id = catalog.server(), {table.id: table for table in tables}
        targets = preparing.survey(catalog, _without_save_modes(options), tables)
        self._targets = {_copy_of(target, options, server, by_id): target for target in targets}
        self.copies = list(self._targets)

    def expected(self, copy: Copy, batch: Batch, *, roughly: bool = False) -> list[pa.Array]:
        mapping, rules = self._targets[copy].mappings[batch.table.id], self._rules[batch.table.id]
        source_of = dict(zip(mapping.destination.names, mapping.sources, strict=True))
        columns = ((source_of[target.name], target, _form_of(copy, target, roughly)) for target in copy.columns)
        with naming(copy.name):
            return [
                self._expectation.of(batch.rows[source.name], source, target, rules, form)
                for source, target, form in columns
            ]

    def read(self, copies: Sequence[Copy], fence: Fence) -> Generator[tuple[Copy, Batch]]:
        dialect = self._sink.dialect
        with self._sink.connect(fence) as session:
            session.limit_lock_waits(True)
            catalog = dialect.catalog(session)
            for copy in copies:
                path = self._targets[copy].path
                rows = f"{session.name_of(path)} qanat_rows"
                with naming(path):
                    table = catalog.as_found(Table(path, tuple(map(_as_read, copy.columns))), rows)
                    yield from ((copy, batch) for batch in dialect.read(session, Selection(table, rows)))

    def found(self, copy: Copy, stored: Batch, *, roughly: bool = False) -> list[pa.Array]:
        pairs = zip(stored.rows.columns, copy.columns, strict=False)
        return [_form_of(copy, column, roughly)(values, column) for values, column in pairs]

    def rejects(self, table_name: str) -> Iterator[Batch]:
        session, first = self._catalog.session, next(iter(self._targets.values()))
        if table := self._catalog.table(commit_place.beside(first.path, self._catalog, table_name)):
            with naming(table.path):
                yield from self._sink.dialect.read(
                    session, Selection(table, f"{session.name_of(table.path)} qanat_rows")
                )

    def create_missing(self, fence: Fence) -> None:
        missing = [target for target in self._targets.values() if not target.exists]
        if missing and self._connect_to_create:
            with self._connect_to_create(fence) as session:
                session.limit_lock_waits(True)
                fence.confirm()
                preparing.define_tables(self._sink.dialect.catalog(session), missing, fence.confirm)

    @contextmanager
    def mending(self, fence: Fence) -> Iterator[Mender]:
        with self._sink.connect(fence, writes=True) as session:
            session.limit_lock_waits(True)
            tables = {copy: target.table for copy, target in self._targets.items()}
            yield JdbcMender(self._sink.dialect, session, self._options, tables, fence)

    def close(self) -> None:
        self._catalog.session.close()


def _require_plain_inserts(catalog: Catalog[Any], options: JdbcSinkOptions, tables: Sequence[Table]) -> None:
    if options.query and not all(bind_statement(catalog, options, table).mapping for table in tables):
        raise JobError(
            "its query is no plain INSERT of one value for each column, so what it writes cannot be compared",
            fix="set generate_sink_sql = true, and compute values in a transform",
        )


def _without_save_modes(options: JdbcSinkOptions) -> JdbcSinkOptions:
    """So that a target is seen as it is, and not as a run would leave it."""
    policy = SchemaPolicy.STOP if options.schema_policy is SchemaPolicy.APPLY else options.schema_policy
    modes = {
        "schema_save_mode": SchemaSaveMode.CREATE_SCHEMA_WHEN_NOT_EXIST,
        "data_save_mode": DataSaveMode.APPEND_DATA,
    }
    return options.model_copy(update={**modes, "schema_policy": policy})


def _copy_of(target: Target, options: JdbcSinkOptions, server: str | None, tables: Mapping[str, Table]) -> Copy:
    name, table_ids = str(target.path), tuple(target.mappings)
    if not target.exists:
        return Copy(name, server, table_ids, exists=False)
    written, mappings = target.always_written, target.mappings.values()
    if not written:
        raise JobError("the tables that go to it share no column to compare", at=f"table {name}")
    if options.query:
        key = next((key.columns for key in target.table.unique_keys if written.issuperset(key.columns)), ())
        upserts = bool(key)  # Or else the query would have failed on a repeated key.
    else:
        key, *others = {mapping.destination.key for mapping in mappings}
        key, upserts = () if others else key, all(mapping.upserts for mapping in mappings)
    columns = tuple(column for column in next(iter(mappings)).destination.columns if column.name in written)
    is_twin = all(
        tables[table_id].catalog == target.table.catalog
        and (mapping.sources, mapping.destination.columns) == (tables[table_id].columns, columns)
        and [source.native for source in mapping.sources] == [column.native for column in columns]
        for table_id, mapping in target.mappings.items()
    )
    is_emptied = options.empties_tables or options.replaces_rows
    return Copy(name, server, table_ids, True, columns, key, upserts, is_emptied, is_twin)


def _form_of(copy: Copy, column: Column, roughly: bool) -> Form:
    return packed if roughly and column.name not in copy.key else spelled


def _as_read(column: Column) -> Column:
    """Only its text holds every array, map or row."""
    return replace(column, type=DataType(Kind.STRING)) if column.type.children else column
