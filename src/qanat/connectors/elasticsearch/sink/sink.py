"""The Elasticsearch sink: its save modes, and what a change of schema does."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext

from qanat.connectors.contract import Delivery, Fence, Guarantee, Sink, SinkSetup, Writer
from qanat.connectors.elasticsearch.client.cluster import Cluster, Index
from qanat.connectors.elasticsearch.sink.options import AT_LEAST_ONCE, ONCE_BY_KEY, ElasticsearchSinkOptions
from qanat.connectors.elasticsearch.sink.targets import Targets, if_permitted, missing
from qanat.connectors.elasticsearch.sink.writer import DocumentWriter
from qanat.connectors.save_modes import DataSaveMode, SchemaSaveMode, target_has_data
from qanat.data.table import Table
from qanat.data.table_changes import ChangeKind, TableChange
from qanat.model.errors import JobError, concerning
from qanat.model.json import Json
from qanat.model.progress import Count

log = logging.getLogger(__name__)

_SEVERAL_INDEXES = "stands for several indexes and writes to one, so no upsert or delete finds a document in the others"


class ElasticsearchSink(Sink):
    def __init__(self, options: ElasticsearchSinkOptions) -> None:
        self._options = options

    def destination_of(self, table: Table) -> str:
        return self._options.index_pattern(table)

    def check(self, tables: Sequence[Table], may_hold_checkpoint: bool) -> Guarantee:
        for table in tables:
            with concerning(table.id):
                self._options.check_table(table)
        is_by_key = bool(self._options.primary_keys) and all(map(self._options.key_columns, tables))
        guarantee = ONCE_BY_KEY if is_by_key else AT_LEAST_ONCE
        with self._targets() as targets:
            for name, its in self._by_index(tables).items():
                with concerning(its[0].id):
                    self._check_index(targets, name, indexes := targets.behind(name), tables)
                if len(indexes) > 1 and any(map(self._options.key_columns, its)):
                    guarantee = Guarantee(Delivery.AT_LEAST_ONCE, f"{name} {_SEVERAL_INDEXES}")
                    log.warning("%s", guarantee.reason)
                if len(its) > 1 and self._options.key_columns(its[0]):
                    log.warning("index %s takes several tables, whose rows share a document if they share a key", name)
        return guarantee

    def prepare(self, tables: Sequence[Table], may_hold_checkpoint: bool, fence: Fence) -> SinkSetup:
        options, guarantee = self._options, self.check(tables, may_hold_checkpoint)
        with self._targets() as targets:
            for name, its in self._by_index(tables).items():
                fence.confirm()
                with concerning(its[0].id) if len(its) == 1 else nullcontext():
                    if options.schema_save_mode is SchemaSaveMode.RECREATE_SCHEMA:
                        targets.drop(name)
                    elif options.data_save_mode is DataSaveMode.DROP_DATA and targets.exists(name):
                        targets.empty(name, fence)
                for table in its:
                    with concerning(table.id):
                        targets.ready(name, table)
        return SinkSetup(guarantee)

    def open(self, tables: Sequence[Table], state: Json, fence: Fence) -> Writer:
        return DocumentWriter(self._options)

    def alter(self, change: TableChange, tables: Sequence[Table], state: Json, fence: Fence) -> None:
        """The next writer maps whatever columns are new."""
        self._options.check_table(change.table)
        if change.kind.empties:
            self._empty(change, tables, fence)
        elif _outdates_documents(change):
            log.warning("table %s: %s, and the documents that are there stay as they are", change.table.id, change)

    def finish(self, tables: Sequence[Table], state: Json, totals: Mapping[str, Count], fence: Fence) -> None:
        """So that whatever runs next finds every document."""
        with closing(Cluster(self._options)) as cluster:
            for pattern in dict.fromkeys(map(self.destination_of, tables)):
                with if_permitted():
                    cluster.refresh(pattern)

    @contextmanager
    def _targets(self) -> Iterator[Targets]:
        with closing(Cluster(self._options)) as cluster:
            cluster.greet()
            yield Targets(cluster, self._options.schema_save_mode)

    def _by_index(self, tables: Sequence[Table]) -> dict[str, list[Table]]:
        """Without those whose rows name their index."""
        found = defaultdict(list)
        for table in tables:
            if "*" not in (name := self.destination_of(table)):
                found[name].append(table)
        return found

    def _check_index(self, targets: Targets, name: str, indexes: Sequence[Index], tables: Sequence[Table]) -> None:
        options, at = self._options, f"index {name}"
        is_recreated = options.schema_save_mode is SchemaSaveMode.RECREATE_SCHEMA
        if not indexes and options.schema_save_mode is SchemaSaveMode.ERROR_WHEN_SCHEMA_NOT_EXIST:
            raise missing(name)
        if options.may_clash():
            _refuse_to_empty_a_source(indexes, tables)
        if is_recreated and any(index.name != name for index in indexes):
            raise JobError("it is an alias or a data stream, so it cannot be made again", at=at, fix="use DROP_DATA")
        must_be_empty = options.data_save_mode is DataSaveMode.ERROR_WHEN_DATA_EXISTS and not is_recreated
        if must_be_empty and targets.exists(name) and targets.has_documents(name):
            raise target_has_data("it has documents", at)
        if any(str(index.settings.get("index.translog.durability")).lower() == "async" for index in indexes):
            log.warning("%s has translog.durability = async, so a crash of its nodes may lose committed rows", at)

    def _empty(self, change: TableChange, tables: Sequence[Table], fence: Fence) -> None:
        table, name = change.table, self.destination_of(change.table)
        if len(self._by_index(tables).get(name, ())) == 1:
            with self._targets() as targets:
                if targets.exists(name):
                    targets.empty(name, fence)
        elif change.kind is ChangeKind.TRUNCATE:
            cause = f"{change}, and its documents cannot be told from others in {name}"
            fix = "delete them yourself, and resume with schema-changes.policy = ignore"
            raise JobError(cause, at=f"table {table.id}", fix=fix)
        else:
            super().alter(change, tables, None, fence)


def _outdates_documents(change: TableChange) -> bool:
    if change.kind is ChangeKind.ADD_COLUMN:
        return bool(change.new and change.new.default is not None and not change.is_read_again)
    return change.kind in (ChangeKind.DROP_COLUMN, ChangeKind.RENAME_COLUMN)


def _refuse_to_empty_a_source(indexes: Sequence[Index], tables: Sequence[Table]) -> None:
    read = {uuid for table in tables for uuid, _ in table.read_from}
    for index in indexes:
        if index.uuid in read:
            cause = "it is both source and target, so the save mode would destroy the documents that are to be read"
            raise JobError(cause, at=f"index {index.name}", fix="write to another index")
