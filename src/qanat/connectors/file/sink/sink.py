"""The file sink's phases, and its save modes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext

from qanat.connectors.contract import Fence, Guarantee, Sink, SinkSetup, Standing, Writer
from qanat.connectors.file.partitions import folder_name
from qanat.connectors.file.sink.binary import check_binary
from qanat.connectors.file.sink.clashes import overlap
from qanat.connectors.file.sink.options import FileSinkOptions
from qanat.connectors.file.sink.replacing import Replacement
from qanat.connectors.file.sink.rows import RowFiles
from qanat.connectors.file.sink.targets import Target
from qanat.connectors.file.sink.writer import FileWriter
from qanat.connectors.formats import Format, writer_of
from qanat.connectors.placeholders import fill
from qanat.connectors.save_modes import DataSaveMode, SchemaSaveMode, target_has_data, target_is_missing
from qanat.connectors.storage.contract import Storage
from qanat.data.table import Table
from qanat.data.table_changes import TableChange
from qanat.model.errors import JobError, concerning
from qanat.model.json import Json
from qanat.model.progress import Count


class FileSink(Sink):
    """Its state is each table's folder and staging root, so that a relative path means the same after a resume.

    If the folder's files are to be replaced, a digest of those follows.
    """

    def __init__(self, options: FileSinkOptions) -> None:
        self._options = options

    def check(self, tables: Sequence[Table], may_hold_checkpoint: bool) -> Guarantee:
        with closing(self._options.storage()) as storage:
            self._checked_places(storage, tables)
        return self._options.guarantee(may_hold_checkpoint)

    def destination_of(self, table: Table) -> str:
        return fill(self._options.path, table, escape=folder_name)

    def standings(self, tables: Sequence[Table]) -> Mapping[str, Standing]:
        """A missing folder does not start afresh: many jobs write each run to a folder of its own."""
        options = self._options
        standings: dict[str, Standing] = {}
        with closing(options.storage()) as storage:
            for folder, its in _by_folder(tables, self._places(storage, tables)).items():
                with _blaming(its):
                    has_rows = storage.is_folder(folder) and _has_files(storage, folder)
                standing = Standing(
                    starts_afresh=options.deletes_files, is_replaced=options.replaces_files, has_rows=has_rows
                )
                standings |= {table.id: standing for table in its}
        return standings

    def prepare(self, tables: Sequence[Table], may_hold_checkpoint: bool, fence: Fence) -> SinkSetup:
        with closing(self._options.storage()) as storage:
            places = self._checked_places(storage, tables)
            folders = _by_folder(tables, places)
            for folder, its in folders.items():
                with _blaming(its):
                    storage.make_folder(folder)
                    if self._is_replaced(its[0]):
                        digest = Replacement(storage, folder, fence, folders).begin()
                        places |= {table.id: [*places[table.id], digest] for table in its}
                    elif self._options.empties_folders:
                        _empty(storage, folder, fence)
        return SinkSetup(self._options.guarantee(may_hold_checkpoint), places)

    def open(self, tables: Sequence[Table], state: Json, fence: Fence) -> Writer:
        if added := [table for table in tables if table.id not in state]:
            with closing(self._options.storage()) as storage:
                state = state | self._places(storage, added)
        replaced = {folder for folder, _, *digest in state.values() if digest}
        return FileWriter(self._options, self._targets(tables, state), fence, replaced)

    def alter(self, change: TableChange, tables: Sequence[Table], state: Json, fence: Fence) -> None:
        """Files from here on have the new columns."""
        super().alter(change, tables, state, fence)
        with closing(self._options.storage()) as storage:
            self._check_tables([change.table], self._places(storage, [change.table]))

    def finish(self, tables: Sequence[Table], state: Json, totals: Mapping[str, Count], fence: Fence) -> None:
        self._swap({table.id for table in tables}, state, totals, fence)
        empty = self._targets([table for table in tables if table.id not in totals], state)
        if not (empty and self._options.create_empty_file_when_no_data):
            return
        with closing(FileWriter(self._options, empty, fence)) as writer:
            if isinstance(writer.files, RowFiles):
                writer.sweep()
                for target in empty:
                    writer.files.add_empty_file(target)
                # No checkpoint has the number 0, and a second finish replaces these files with their like.
                writer.publish(writer.stage(0))
                writer.sweep()

    def _swap(self, complete: set[str], state: Json, totals: Mapping[str, Count], fence: Fence) -> None:
        """A folder keeps its old files if one of its tables has failed."""
        replaced = defaultdict(list)
        for table_id, (folder, _, *digest) in state.items():
            if digest:
                replaced[folder, digest[0]].append(table_id)
        folders = {folder for folder, *_ in state.values()}
        with closing(self._options.storage()) as storage:
            for (folder, old_digest), table_ids in replaced.items():
                replacement = Replacement(storage, folder, fence, folders)
                with concerning(table_ids[0]):
                    if complete.issuperset(table_ids):
                        replacement.swap(old_digest, has_rows=any(table_id in totals for table_id in table_ids))
                    replacement.tidy()

    def _is_replaced(self, table: Table) -> bool:
        return self._options.replaces_files or table.replaces_target

    def _targets(self, tables: Sequence[Table], places: Json) -> list[Target]:
        return [Target.of(table, self._options, *places[table.id][:2]) for table in tables]

    def _places(self, storage: Storage, tables: Sequence[Table]) -> dict[str, list[str]]:
        def resolved(path: str, table: Table) -> str:
            return storage.resolve(fill(path, table, escape=folder_name))

        path, tmp_path = self._options.path, self._options.tmp_path
        return {table.id: [resolved(path, table), resolved(tmp_path or path, table)] for table in tables}

    def _check_tables(self, tables: Sequence[Table], places: Json) -> None:
        check = check_binary if self._options.format is Format.BINARY else writer_of(self._options).check
        for table in tables:
            with concerning(table.id):
                check(self._targets([table], places)[0].written)

    def _checked_places(self, storage: Storage, tables: Sequence[Table]) -> dict[str, list[str]]:
        places = self._places(storage, tables)
        self._check_tables(tables, places)
        sources = {server for table in tables for server, _ in table.read_from}
        for folder, its in _by_folder(tables, places).items():
            if len(kept := [table.id for table in its if not self._is_replaced(table)]) not in (0, len(its)):
                cause = f"its files must be replaced, and that would lose those of {kept[0]}"
                raise JobError(cause, at=folder, fix="put ${table_name} in path")
            with _blaming(its):
                self._check_folder(storage, folder, sources, is_replaced=not kept)
        return places

    def _check_folder(self, storage: Storage, folder: str, sources: Collection[str], is_replaced: bool) -> None:
        options = self._options
        if not storage.is_folder(folder):
            if storage.entry(folder):
                raise JobError("this is a file, and a sink's path is a folder", at=folder, fix="choose another path")
            if options.schema_save_mode is SchemaSaveMode.ERROR_WHEN_SCHEMA_NOT_EXIST:
                cause = "there is no such folder, and schema_save_mode is ERROR_WHEN_SCHEMA_NOT_EXIST"
                raise target_is_missing(cause, folder)
        elif options.empties_folders or is_replaced:
            if folder == "/":
                raise JobError("a save mode will not empty the root folder", at=folder, fix="name a folder below it")
            own = storage.identity(folder)
            if any(overlap(own, source) for source in sources):
                cause = "the source reads from here, so the save mode would destroy the files that are to be read"
                raise JobError(cause, at=folder, fix="write to a folder that is neither above nor below the source's")
        elif options.data_save_mode == DataSaveMode.ERROR_WHEN_DATA_EXISTS and _has_files(storage, folder):
            cause = "it holds files, and data_save_mode is ERROR_WHEN_DATA_EXISTS"
            raise target_has_data(cause, folder)


def _by_folder(tables: Sequence[Table], places: Mapping[str, Sequence[str]]) -> dict[str, list[Table]]:
    folders = defaultdict(list)
    for table in tables:
        folders[places[table.id][0]].append(table)
    return folders


def _blaming(sharers: Sequence[Table]) -> AbstractContextManager[None]:
    """What is wrong with a shared folder is no one table's fault."""
    return concerning(sharers[0].id) if len(sharers) == 1 else nullcontext()


def _has_files(storage: Storage, folder: str) -> bool:
    return next(storage.walk(folder), None) is not None


def _empty(storage: Storage, folder: str, fence: Fence) -> None:
    # Listed before asking, so that a stale attempt never has its successor's files on its list.
    doomed = [entry.path for entry in storage.walk(folder, follows_links=False)]
    fence.confirm()
    for path in doomed:
        storage.remove(path)
    storage.prune(folder)
