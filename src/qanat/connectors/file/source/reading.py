"""Reads one share, with marks from which it can go on."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import islice

from qanat.connectors.contract import Event, Mark, Reader, Reject
from qanat.connectors.file.source.options import FileTable
from qanat.connectors.file.source.rows import TableRows
from qanat.connectors.file.source.work import Piece, from_json
from qanat.connectors.options import SourceSetting
from qanat.connectors.storage.contract import Entry, Storage
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.model.errors import JobError, concerning
from qanat.model.json import Json


class FileReader(Reader):
    """A position is a piece's index, the number of its rows that have been sent, and that of its rejects if any have.

    The two are counted apart, since only the order within each is the same at every reading.
    """

    def __init__(
        self,
        storage: Storage,
        configs: Mapping[str, FileTable],
        tables: Sequence[Table],
        work: Json,
        after: Json,
        setting: SourceSetting,
    ) -> None:
        self._failed = setting.failed_tables
        self._storage = storage
        self._work = work
        contents, self._pieces = from_json(work["tables"])
        by_id = {table.id: table for table in tables}
        self._rows = {
            table_id: TableRows(storage, configs[table_id], by_id[table_id], found, setting.sets_rows_aside)
            for table_id, found in contents.items()
        }
        self._events = self._read(*(after or (0, 0)))

    def __iter__(self) -> Iterator[Event]:
        return self._events

    def close(self) -> None:
        with closing(self._storage):
            self._events.close()

    def _read(self, first_piece: int, *sent: int) -> Generator[Event]:
        for index, piece in islice(enumerate(self._pieces), first_piece, None):
            if piece.table_id not in self._failed:
                with concerning(piece.table_id), self._unchanged(piece.file):
                    yield from self._read_piece(index, piece, *(sent if index == first_piece else ()))
            yield Mark([index + 1, 0])

    def _read_piece(self, index: int, piece: Piece, rows_sent: int = 0, rejects_sent: int = 0) -> Iterator[Event]:
        """Marks come before batches, so the last rows wait for the checks at the piece's end.

        What was sent before is read again and dropped. Marks go on meanwhile, to show progress.
        """
        rows, rows_seen, rejects_seen = self._rows[piece.table_id], 0, 0
        is_past_mark = False

        def mark() -> Mark:
            return Mark([index, rows_sent, rejects_sent] if rejects_sent else [index, rows_sent])

        with closing(rows.of(piece)) as events:
            for event in events:
                unsent: Iterable[Batch | Reject]
                if isinstance(event, Reject):
                    is_sent, unsent = rejects_seen < rejects_sent, [event]
                    rejects_seen += 1
                else:
                    is_sent = rows_seen + len(event) <= rows_sent
                    unsent = self._slices(event, max(0, rows_sent - rows_seen))
                    rows_seen += len(event)
                if is_sent:
                    yield mark()
                    is_past_mark = False
                    continue
                for each in unsent:
                    if is_past_mark and rows.may_mark_within_files:
                        yield mark()
                    yield each
                    is_past_mark = True
                    if isinstance(each, Reject):
                        rejects_sent += 1
                    else:
                        rows_sent += len(each)
        if rows_seen < rows_sent or rejects_seen < rejects_sent:
            raise _changed(piece.file, "it has fewer rows than were read from it before")

    def _slices(self, batch: Batch, first_row: int) -> Iterator[Batch]:
        """As much in each as may lie between two marks."""
        rows: int = self._work["rows_per_mark"] or len(batch)
        if size := self._work["bytes_per_mark"]:
            rows = min(rows, max(1, len(batch) * size // max(1, batch.nbytes)))
        return (batch.slice(start, rows) for start in range(first_row, len(batch), rows))

    @contextmanager
    def _unchanged(self, listed: Entry) -> Iterator[None]:
        self._require_unchanged(listed)
        try:
            yield
        except JobError:
            self._require_unchanged(listed)  # That would be the true cause.
            raise
        self._require_unchanged(listed)

    def _require_unchanged(self, listed: Entry) -> None:
        now = self._storage.entry(listed.path)
        if now is None:
            fix = "put it back as it was and resume the job, or start a new one"
            raise JobError("it was there when the job began, and is gone", at=listed.path, fix=fix, code="COMMON-22")
        if now.size != listed.size:
            raise _changed(listed, f"it had {listed.size:,} bytes and has {now.size:,}")
        if now.modified != listed.modified:
            raise _changed(listed, "it has another time of modification")


def _changed(file: Entry, how: str) -> JobError:
    fix = (
        "start a new job, which reads every file again, so first remove what this one has delivered. "
        "Write files under a name that starts with a dot, and rename them once they are whole"
    )
    return JobError(f"it has changed since the job began: {how}", at=file.path, fix=fix)
