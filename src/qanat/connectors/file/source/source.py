"""The file source: lists files, finds their columns, and divides them among readers."""

from __future__ import annotations

import logging
import posixpath
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from qanat.connectors.contract import Fence, Pace, Reader, Share, Source
from qanat.connectors.file.source import work
from qanat.connectors.file.source.binary import check_binary_files
from qanat.connectors.file.source.listing import Listing, list_files
from qanat.connectors.file.source.options import Archive, FileSourceOptions, FileTable
from qanat.connectors.file.source.reading import FileReader
from qanat.connectors.file.source.shape import BINARY_COLUMNS, partitions_of, table_of
from qanat.connectors.file.source.unpacking.files import plain_file, unpack
from qanat.connectors.file.source.work import Contents, Piece
from qanat.connectors.formats import Format, reader_of
from qanat.connectors.formats.contract import InputFile
from qanat.connectors.options import SourceSetting
from qanat.connectors.storage.contract import Entry, Storage
from qanat.data.table import Column, Table
from qanat.model.json import Json

log = logging.getLogger(__name__)


class FileSource(Source):
    reads_in_order = True

    def __init__(self, options: FileSourceOptions, setting: SourceSetting) -> None:
        self._options = options
        self._setting = setting
        self._configs = {str(each.table_path(setting.output_name)): each for each in options.tables}
        # `divide` shares out the very files that `describe` saw.
        self._files: dict[str, list[Entry]] = {}
        self._contents: dict[str, Contents] = {}

    def describe(self, fence: Fence | None = None) -> Sequence[Table]:
        tables = []
        with closing(self._options.storage()) as storage:
            for table_id, config in self._configs.items():
                with self._setting.failed_tables.guarding(table_id):
                    if table := self._describe(storage, table_id, config):
                        tables.append(table)
        return tables

    def _describe(self, storage: Storage, table_id: str, config: FileTable) -> Table | None:
        listing = list_files(storage, config)
        if not (columns := _columns_in(storage, config, listing.files, self._setting.sets_rows_aside)):
            log.warning("%s: no file or schema tells its columns, so there is no table %s", config.path, table_id)
            return None
        table = table_of(config, self._setting.output_name, columns, _partition_names(config, listing, columns))
        self._files[table_id], self._contents[table_id] = listing.files, Contents(listing.folder, columns)
        return replace(table, server=storage.identity(storage.resolve(config.path or "")))

    def divide(self, tables: Sequence[Table], pace: Pace, fence: Fence) -> Sequence[Share]:
        failed = self._setting.failed_tables
        files = {table.id: self._files[table.id] for table in tables if table.id not in failed}
        piece_bytes = work.piece_bytes([file.size for own in files.values() for file in own], pace.readers)
        pieces, sizes = [], []
        with closing(self._options.storage()) as storage:
            for table_id, own in files.items():
                with failed.guarding(table_id):
                    cut = [(file, _parts_of(storage, self._configs[table_id], file, piece_bytes)) for file in own]
                    pieces += [Piece(table_id, file, part) for file, parts in cut for part in parts]
                    sizes += [file.size // len(parts) for file, parts in cut for _ in parts]
        marks = {"rows_per_mark": pace.rows_per_mark, "bytes_per_mark": pace.bytes_per_mark}
        hands = work.deal(pieces, sizes, pace.readers)
        return [Share({"tables": work.to_json(hand, self._contents), **marks}) for hand in hands]

    def open(self, tables: Sequence[Table], work: Json, after: Json, fence: Fence) -> Reader:
        return FileReader(self._options.storage(), self._configs, tables, work, after, self._setting)


def _columns_in(
    storage: Storage, config: FileTable, files: Sequence[Entry], sets_rows_aside: bool
) -> tuple[Column, ...]:
    if config.format is Format.BINARY:
        check_binary_files(config, files)
        return BINARY_COLUMNS
    format_ = reader_of(config, sets_rows_aside)

    def inputs() -> Generator[InputFile]:
        for file in files:
            yield from unpack(storage, file, config, must_seek=format_.needs_seeking, verifies=False)

    with closing(inputs()) as opened:
        return format_.describe(opened)


def _partition_names(config: FileTable, listing: Listing, columns: Sequence[Column]) -> list[str]:
    """Of all files, since the folders of some may lack one."""
    if not config.has_partitions:
        return []
    folders = dict.fromkeys(posixpath.dirname(file.path) for file in listing.files) or [listing.folder]
    names = [name for folder in folders for name in partitions_of(folder)]
    if not listing.files:  # A job that names a partition must not fail on a day without files.
        known = {column.name.lower() for column in columns}
        names += (name for name in config.read_columns if name.lower() not in known)
    return list(dict.fromkeys(names))


def _parts_of(storage: Storage, config: FileTable, file: Entry, piece_bytes: int) -> Sequence[Json]:
    if file.size <= piece_bytes or config.format is Format.BINARY or config.packing is not Archive.NONE:
        return [None]
    return reader_of(config).split(plain_file(storage, file, config), work.evened(piece_bytes, file.size))
