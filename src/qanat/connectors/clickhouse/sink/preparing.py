"""Save modes, and the guarantee that the targets allow."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import cached_property

from qanat.connectors.clickhouse import catalog, sql_text
from qanat.connectors.clickhouse.endpoint import Connections
from qanat.connectors.clickhouse.errors import Lasting, Refusal
from qanat.connectors.clickhouse.sink import deduplication
from qanat.connectors.clickhouse.sink.creation import create_statement
from qanat.connectors.clickhouse.sink.deduplication import CREATED_WINDOW, WINDOW_SETTING
from qanat.connectors.clickhouse.sink.mapping import TableMapping, calendar_of
from qanat.connectors.clickhouse.sink.options import STAGED, ClickhouseSinkOptions, repeating
from qanat.connectors.clickhouse.sink.staging import create_stage, drop_stage
from qanat.connectors.clickhouse.sink.target import Target, find_target
from qanat.connectors.clickhouse.sink.times import Calendar
from qanat.connectors.clickhouse.sql_text import qualified, quoted
from qanat.connectors.contract import Fence, Guarantee
from qanat.connectors.placeholders import fill
from qanat.connectors.save_modes import DataSaveMode, SchemaSaveMode, target_has_data, target_is_missing
from qanat.data.table import Table, TablePath
from qanat.model.errors import JobError, concerning

log = logging.getLogger(__name__)


class Targets:
    """Those of some tables, of which several may share one."""

    def __init__(self, options: ClickhouseSinkOptions, connections: Connections, tables: Sequence[Table]) -> None:
        self._options = options
        self._connections = connections
        self._connection = connections.main  # So that no table is blamed for a fault of the whole server.
        self._tables = tables
        self._found: dict[TablePath, Target | None] = {}

    def found(self, table: Table) -> Target | None:
        if (path := self._options.target_of(table)) not in self._found:
            self._found[path] = find_target(self._connections, path, self._options.split_mode)
        return self._found[path]

    def mapping(self, table: Table) -> TableMapping:
        with concerning(table.id):
            if (target := self.found(table)) is None:
                raise self._missing(table)
            return TableMapping(table, target, self._options, self._calendar)

    def to_create(self) -> list[Table]:
        """For each such target, the first of its tables."""
        return [table for table in self._firsts() if self._will_be_created(table)]

    def check(self) -> None:
        for table in self._tables:
            with concerning(table.id):
                self._check(table)

    def apply_save_modes(self, fence: Fence) -> None:
        created = self.to_create()
        for table in self._firsts():
            with concerning(table.id):
                if table in created:
                    fence.confirm()
                    self.create(table)
                elif self._options.data_save_mode is DataSaveMode.DROP_DATA:
                    fence.confirm()
                    self.empty(self.mapping(table).target)
        if self._options.data_save_mode is DataSaveMode.CUSTOM_PROCESSING:
            scripts = {fill(self._options.custom_sql or "", table, is_sql=True): table for table in self._tables}
            for script, table in scripts.items():
                fence.confirm()
                database = self._options.target_of(table).database or ""
                exists = catalog.has_database(self._connection, database)
                for statement in sql_text.split(script, ";"):
                    self._connection.run(statement, {"mutations_sync": 2}, database=database if exists else None)
            self._found.clear()

    def create(self, table: Table) -> None:
        connection, path = self._connection, self._options.target_of(table)
        statement = create_statement(self._options, table)
        if not catalog.has_database(connection, path.database or ""):
            connection.run(f"CREATE DATABASE IF NOT EXISTS {quoted(path.database or '')}")
        if self._options.schema_save_mode is SchemaSaveMode.RECREATE_SCHEMA:
            connection.run(f"DROP TABLE IF EXISTS {qualified(path)} SYNC")
        connection.run(statement, database=path.database)
        self._found.pop(path, None)
        if (target := self.found(table)) is None:
            fix = "have it name `${database}`.`${table}`"
            raise JobError("save_mode_create_template did not create it", at=f"table {path}", fix=fix)
        if deduplication.lacks_window(target.table.engine, statement):
            connection.run(f"ALTER TABLE {qualified(path)} MODIFY SETTING {WINDOW_SETTING} = {CREATED_WINDOW}")
            del self._found[path]

    def empty(self, target: Target) -> None:
        target.require_own_rows("be emptied")
        for shard in target.shards:
            self._connections.to(shard.addresses).run(
                f"TRUNCATE TABLE {qualified(shard.table.path)}", {"alter_sync": 2}
            )

    def guarantee(self, fence: Fence | None = None) -> Guarantee:
        """With a fence, the targets are prepared, and a staging table is tried beside them."""
        options = self._options
        if options.support_upsert or options.is_exactly_once is False:
            return options.guarantee(False)
        causes = (self.why_repeats(table, is_prepared=bool(fence)) for table in self._firsts())
        if not (cause := next(filter(None, causes), None) or self._why_no_stages(fence)):
            return STAGED
        if options.is_exactly_once:
            raise JobError(f"exactly once cannot be had: {cause}", fix="change that, or remove is_exactly_once")
        return repeating(cause)

    def why_repeats(self, table: Table, *, is_prepared: bool) -> str | None:
        if not is_prepared and self._will_be_created(table):
            engine = deduplication.engine_in(statement := create_statement(self._options, table))
            is_settled_later = deduplication.lacks_window(engine, statement) or self._options.split_mode
            cause = None if is_settled_later else deduplication.why_repeats(self._connection, engine, statement)
        elif target := self.found(table):
            causes = (
                deduplication.why_repeats(self._connections.to(addresses), stored.engine, stored.engine_clause)
                for addresses, stored, _ in target.shards
            )
            cause = next(filter(None, causes), None)
        else:
            cause = "does not exist yet"
        return cause and f"{self._options.target_of(table)} {cause}"

    def warn_of_views(self) -> None:
        for target in filter(None, self._found.values()):
            if any(shard.table.has_views for shard in target.shards):
                log.warning(
                    "%s: its materialized views get each row once only if their tables honour tokens too", target.place
                )

    def _why_no_stages(self, fence: Fence | None) -> str | None:
        if not self._connection.can_set("insert_deduplication_token"):
            return "the user may not set insert_deduplication_token"
        if not self._options.split_mode and self._connection.is_balanced():
            return f"several servers answer at {self._connection.address}, and a staging table would be on only one"
        if fence is None:
            return None
        shards = (shard for table in self._firsts() for shard in self.mapping(table).target.shards)
        for shard in {(shard.addresses, shard.table.path.database): shard for shard in shards}.values():
            connection = self._connections.to(shard.addresses)
            try:
                stage = create_stage(connection, shard.table.path, fence, ())
                try:
                    connection.run(f"INSERT INTO {stage.table} SELECT * FROM {stage.table}")
                finally:
                    drop_stage(connection, stage.table)
            except Refusal as refusal:
                if refusal.number != Lasting.ACCESS_DENIED:
                    raise
                return f"the user may not create, fill, read and drop staging tables in {shard.table.path.database}"
        return None

    def _check(self, table: Table) -> None:
        options, target = self._options, self.found(table)
        options.table_check()(table)
        if target and options.may_clash():
            self._refuse_to_empty_a_source(target)
        if self._will_be_created(table):
            if options.split_mode and not options.save_mode_create_template:
                fix = "create it and its shards' tables first, or remove split_mode"
                raise JobError("split_mode needs a Distributed table", at=f"table {options.target_of(table)}", fix=fix)
            create_statement(options, table)
        elif options.data_save_mode is DataSaveMode.CUSTOM_PROCESSING:  # Which may make or mend the table.
            if target is None and options.schema_save_mode is not SchemaSaveMode.IGNORE:
                raise self._missing(table)
        else:
            self._check_rows(self.mapping(table).target)

    def _check_rows(self, target: Target) -> None:
        if self._options.data_save_mode is DataSaveMode.DROP_DATA:
            target.require_own_rows("be emptied")
        elif self._options.data_save_mode is DataSaveMode.ERROR_WHEN_DATA_EXISTS and any(
            catalog.has_rows(self._connections.to(shard.addresses), shard.table.path) for shard in target.shards
        ):
            raise target_has_data("it has rows", target.place)

    def _refuse_to_empty_a_source(self, target: Target) -> None:
        read = {origin for table in self._tables for origin in table.read_from}
        emptied = {(self._connections.to(shard.addresses).server_id, str(shard.table.path)) for shard in target.shards}
        if read & {*emptied, (self._connection.server_id, str(target.table.path))}:
            cause = "it is both source and target, so the save mode would destroy the rows that are to be read"
            raise JobError(cause, at=target.place, fix="name another target with database or table")

    def _will_be_created(self, table: Table) -> bool:
        mode = self._options.schema_save_mode
        is_wanted = mode is SchemaSaveMode.CREATE_SCHEMA_WHEN_NOT_EXIST and self.found(table) is None
        return is_wanted or mode is SchemaSaveMode.RECREATE_SCHEMA

    def _firsts(self) -> list[Table]:
        firsts: dict[TablePath, Table] = {}
        for table in self._tables:
            firsts.setdefault(self._options.target_of(table), table)
        return list(firsts.values())

    def _missing(self, table: Table) -> JobError:
        fix = "create it, or set schema_save_mode = CREATE_SCHEMA_WHEN_NOT_EXIST for a new run"
        return target_is_missing("it does not exist", f"table {self._options.target_of(table)}", fix)

    @cached_property
    def _calendar(self) -> Calendar:
        return calendar_of(self._connection)
