"""Turns batches into staged files, with bounds on memory and on open files however many partitions there are."""

from __future__ import annotations

import logging
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO

import pyarrow.compute as pc

from qanat.connectors.file.sink.naming import Names
from qanat.connectors.file.sink.options import FileSinkOptions
from qanat.connectors.file.sink.staging import Staging
from qanat.connectors.file.sink.targets import Target
from qanat.connectors.formats import Format, writer_of
from qanat.data.batch import Batch
from qanat.model.errors import QanatError

log = logging.getLogger(__name__)

MOST_OPEN_FILES = 64
MOST_WAITING_BYTES = 64 << 20
_ARRAY_OVERHEAD_BYTES = 512
_FORMATS_OF_CHANGES = (Format.CANAL_JSON, Format.DEBEZIUM_JSON, Format.MAXWELL_JSON)


@dataclass(eq=False)
class _Folder:
    """The rows of one table for one folder."""

    target: Target
    path: str
    waiting: list[Batch] = field(default_factory=list)
    waiting_bytes: int = 0


class _OpenFile:
    def __init__(self, owner: RowFiles, target: Target) -> None:
        self.staged, self.file = owner.staging.create(target.staging_root)
        self.rows = 0
        try:
            self.encoder = owner.format.open(target.written, self.file.stream)
        except BaseException:
            self.file.abandon()
            raise


class RowFiles:
    def __init__(self, options: FileSinkOptions, targets: Sequence[Target], staging: Staging) -> None:
        self.staging = staging
        self.format = writer_of(options)
        self._options = options
        self._targets = {target.source.id: target for target in targets}
        self._most_rows = min(
            sys.maxsize if options.single_file_mode else options.batch_size, self.format.most_rows or sys.maxsize
        )
        # A single file cannot be closed to make room for another.
        self._most_open = sys.maxsize if options.single_file_mode else MOST_OPEN_FILES
        self._folders: dict[tuple[str, str], _Folder] = {}
        self._open: dict[_Folder, _OpenFile] = {}
        """The one written to longest ago comes first."""
        self._complete: list[tuple[str, _Folder]] = []
        self._waiting_bytes = 0
        self._should_warn_of_changes = options.format not in _FORMATS_OF_CHANGES

    def write(self, batch: Batch) -> None:
        self._warn_of_changes(batch)
        target = self._targets[batch.table.id]
        for path, rows in target.divide(batch):
            folder = self._folder(target, path)
            size = rows.rows.nbytes + _ARRAY_OVERHEAD_BYTES * rows.rows.num_columns
            folder.waiting.append(rows)
            folder.waiting_bytes += size
            self._waiting_bytes += size
            has_room = folder in self._open or len(self._open) < self._most_open
            if has_room and folder.waiting_bytes >= self.format.bytes_at_once:
                self._drain(folder)
        if self._waiting_bytes > MOST_WAITING_BYTES:
            for folder in sorted(self._folders.values(), key=lambda folder: -folder.waiting_bytes):
                if self._waiting_bytes > MOST_WAITING_BYTES // 2:
                    self._drain(folder)

    def tried_out(self, batch: Batch) -> Batch:
        """Raises for a row that no file could hold. Found while writing, it would spoil the file."""
        target = self._targets[batch.table.id]
        encoder = self.format.open(target.written, BytesIO())
        try:
            for _, rows in target.divide(batch):
                encoder.try_out(rows)
        finally:
            encoder.abandon()
        return batch

    def add_empty_file(self, target: Target) -> None:
        self._file_in(self._folder(target, target.folder))

    def complete(self, names: Names) -> list[tuple[str, str]]:
        """Each staged file, with the path that it is to have."""
        for folder in sorted(self._folders.values(), key=lambda folder: folder not in self._open):
            self._drain(folder)
            if folder in self._open:
                self._close(folder)
        moves = [(staged, names.next_in(folder.path, folder.target.source)) for staged, folder in self._complete]
        self._folders, self._complete = {}, []
        return moves

    def abandon(self) -> None:
        for each in self._open.values():
            with suppress(QanatError):
                each.encoder.abandon()
            each.file.abandon()

    def _folder(self, target: Target, path: str) -> _Folder:
        if (key := (target.source.id, path)) not in self._folders:
            self._folders[key] = _Folder(target, path)
        return self._folders[key]

    def _drain(self, folder: _Folder) -> None:
        waiting, folder.waiting = folder.waiting[::-1], []
        self._waiting_bytes -= folder.waiting_bytes
        folder.waiting_bytes = 0
        while waiting:
            file, taken = self._file_in(folder), []
            while waiting and (room := self._most_rows - file.rows):
                batch = waiting.pop()
                if len(batch) > room:
                    waiting.append(batch.slice(room, len(batch) - room))
                    batch = batch.slice(0, room)
                taken.append(batch)
                file.rows += len(batch)
            file.encoder.write(taken)
            if file.rows == self._most_rows:
                self._close(folder)

    def _file_in(self, folder: _Folder) -> _OpenFile:
        if folder in self._open:
            self._open[folder] = self._open.pop(folder)
        else:
            if len(self._open) >= self._most_open:
                self._close(next(iter(self._open)))
            self._open[folder] = _OpenFile(self, folder.target)
        return self._open[folder]

    def _close(self, folder: _Folder) -> None:
        each = self._open[folder]
        each.encoder.finish()
        each.file.complete()
        del self._open[folder]
        self._complete.append((each.staged, folder))

    def _warn_of_changes(self, batch: Batch) -> None:
        if self._should_warn_of_changes and batch.kinds is not None and pc.max(batch.kinds).as_py():
            self._should_warn_of_changes = False
            log.warning(
                "table %s has updates or deletes, which %s files show as plain rows; "
                "the RowKindExtractor transform keeps each row's kind in a column",
                batch.table.id,
                self._options.format,
            )
