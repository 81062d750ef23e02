"""Checks and prepares the target tables, and follows changes to their sources."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial

from pyiceberg.table import Table as IcebergTable
from pyiceberg.table.refs import SnapshotRefType

from qanat.connectors.contract import Activity, Fence, Guarantee, Sink, SinkSetup, Standing, Writer
from qanat.connectors.iceberg.catalogs.warehouse import Warehouse, place_of, require_writable
from qanat.connectors.iceberg.connection import Name
from qanat.connectors.iceberg.options import IcebergSinkOptions
from qanat.connectors.iceberg.sink.altering import Alterations
from qanat.connectors.iceberg.sink.data_files import Tuning
from qanat.connectors.iceberg.sink.definition import mapped, new_definition, target_of
from qanat.connectors.iceberg.sink.partitions import require_known
from qanat.connectors.iceberg.sink.writer import IcebergWriter
from qanat.connectors.iceberg.tables.deletes import DeletedRows
from qanat.connectors.iceberg.tables.identity import server_of
from qanat.connectors.iceberg.tables.manifests import head_of, pieces_in
from qanat.connectors.iceberg.tables.progress import Progress
from qanat.connectors.save_modes import DataSaveMode, SchemaSaveMode, target_has_data, target_is_missing
from qanat.data.table import Table
from qanat.data.table_changes import ChangeKind, TableChange
from qanat.model.errors import JobError, concerning
from qanat.model.json import Json
from qanat.model.progress import Count


class IcebergSink(Sink):
    def __init__(self, options: IcebergSinkOptions) -> None:
        self._options = options
        self._progress = Progress()

    def activity(self, fence: Fence) -> Activity | None:
        return self._progress.activity()

    def destination_of(self, table: Table) -> str:
        return ".".join(target_of(self._options, table))

    def check(self, tables: Sequence[Table], may_hold_checkpoint: bool) -> Guarantee:
        with closing(self._connect()) as warehouse:
            self._check(warehouse, tables)
        return self._options.guarantee(may_hold_checkpoint)

    def standings(self, tables: Sequence[Table]) -> Mapping[str, Standing]:
        with closing(self._connect()) as warehouse:
            is_new = {name: self._options.empties or not warehouse.find(name) for name in self._by_target(tables)}
        return {
            table.id: Standing(starts_afresh=is_new[target_of(self._options, table)], place=self.destination_of(table))
            for table in tables
        }

    def prepare(self, tables: Sequence[Table], may_hold_checkpoint: bool, fence: Fence) -> SinkSetup:
        options = self._options
        with closing(self._connect()) as warehouse:
            self._check(warehouse, tables)
            for name, its in self._by_target(tables).items():
                fence.confirm()
                if options.schema_save_mode is SchemaSaveMode.RECREATE_SCHEMA and warehouse.find(name):
                    warehouse.drop(name)
                self._make_ready(warehouse, name, its, fence)
                if options.data_save_mode is DataSaveMode.DROP_DATA:
                    warehouse.change(name, Alterations(options, fence).empty, fence.confirm)
        return SinkSetup(options.guarantee(may_hold_checkpoint))

    def open(self, tables: Sequence[Table], state: Json, fence: Fence) -> Writer:
        return IcebergWriter(self._options, self._connect(), tables, fence)

    def alter(self, change: TableChange, tables: Sequence[Table], state: Json, fence: Fence) -> None:
        name = target_of(self._options, change.table)
        others = [table for table in self._by_target(tables)[name] if table.id != change.table.id]
        with closing(self._connect()) as warehouse:
            if change.kind is ChangeKind.ADD_TABLE:
                if not warehouse.find(name):
                    self._check_missing(name)
                self._make_ready(warehouse, name, [change.table], fence)
            for step in Alterations(self._options, fence).steps_for(change, others):
                warehouse.change(name, step, fence.confirm)

    def finish(self, tables: Sequence[Table], state: Json, totals: Mapping[str, Count], fence: Fence) -> None:
        with closing(self._connect()) as warehouse:
            for name in self._by_target(tables):
                warehouse.change(name, Alterations(self._options, fence).remove_markers, fence.confirm)

    def _connect(self) -> Warehouse:
        return Warehouse(self._options, self._progress)

    def _by_target(self, tables: Sequence[Table]) -> dict[Name, list[Table]]:
        grouped = defaultdict(list)
        for table in tables:
            grouped[target_of(self._options, table)].append(table)
        return grouped

    def _make_ready(self, warehouse: Warehouse, name: Name, tables: Sequence[Table], fence: Fence) -> None:
        options = self._options
        if not warehouse.find(name):
            comment = {"comment": tables[0].comment} if tables[0].comment else {}
            properties = comment | options.table_properties | options.create_properties
            warehouse.create(name, *new_definition(options, tables[0]), properties)
        for table in tables if options.evolves else ():
            warehouse.change(name, partial(Alterations(options, fence).grow, columns=table.columns), fence.confirm)

    def _check(self, warehouse: Warehouse, tables: Sequence[Table]) -> None:
        options, sources = self._options, {server for table in tables for server, _ in table.read_from}
        for name, its in self._by_target(tables).items():
            with concerning(its[0].id):
                if not (target := warehouse.find(name)):
                    self._check_missing(name)
                elif options.empties and server_of(target) in sources:
                    cause = "the source reads this table, so the save mode would destroy the rows that are to be read"
                    raise JobError(cause, at=place_of(name), fix="write to another table")
                if target and options.schema_save_mode is not SchemaSaveMode.RECREATE_SCHEMA:
                    self._check_present(target)
                    schema = target.schema()
                else:
                    Tuning(options.table_properties | options.create_properties | options.write_properties)
                    schema, _ = new_definition(options, its[0])
            keys = set()
            for table in its:
                with concerning(table.id):
                    keys.add(tuple(f.field_id for f in mapped(options, table, schema, will_evolve=options.evolves).key))
            if len(keys) > 1:
                fix = "set iceberg.table.primary-keys"
                raise JobError("the tables that go to it have different keys", at=place_of(name), fix=fix)

    def _check_missing(self, name: Name) -> None:
        mode = self._options.schema_save_mode
        if mode in (SchemaSaveMode.ERROR_WHEN_SCHEMA_NOT_EXIST, SchemaSaveMode.IGNORE):
            cause = f"there is no such table, and schema_save_mode is {mode}"
            raise target_is_missing(cause, place_of(name))

    def _check_present(self, target: IcebergTable) -> None:
        options, at = self._options, place_of(target.name())
        require_writable(target)
        require_known(target.spec(), at)
        Tuning(target.properties | options.write_properties)
        if (ref := target.refs().get(options.branch)) and ref.snapshot_ref_type is not SnapshotRefType.BRANCH:
            raise JobError(f"{options.branch!r} is a tag", at=at, fix="name a branch in iceberg.table.commit-branch")
        if options.data_save_mode is DataSaveMode.ERROR_WHEN_DATA_EXISTS:
            deleted, pieces = DeletedRows(target), pieces_in(target, head_of(target, options.branch))
            if any(len(deleted.of(each.file, each.deletes)) < each.file.record_count for each in pieces):
                cause = "it holds rows, and data_save_mode is ERROR_WHEN_DATA_EXISTS"
                raise target_has_data(cause, at)
