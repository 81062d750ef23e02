"""From pgoutput's messages to the log's entries."""

from __future__ import annotations

import struct
from collections import deque
from collections.abc import Iterator

from qanat.connectors.cdc.log import Altered, Begin, Boundary, Entry, Point, Rows, Stream
from qanat.connectors.cdc.postgres.points import Transaction
from qanat.connectors.cdc.postgres.relations import Relations
from qanat.connectors.cdc.postgres.rows import KIND_AT
from qanat.connectors.cdc.postgres.wire import Wire, malformed

_BODY_AT = KIND_AT + 1
_KEEPALIVE, _BEGIN, _COMMIT, _RELATION, _TRUNCATE = b"kBCRT"
_OF_ROWS = frozenset(b"IUD")
_OID = slice(_BODY_AT, _BODY_AT + 4)
_UNIX_SECONDS_IN_2000 = 946_684_800
_MOST_MESSAGES_AN_ENTRY = 500
_unpack_begin = struct.Struct(f"!{_BODY_AT}xQqI").unpack_from
_unpack_commit_end = struct.Struct(f"!{_BODY_AT + 9}xQ").unpack_from
_unpack_keepalive = struct.Struct("!xQ").unpack_from
_LEAST_BYTES = {_KEEPALIVE: 9, _BEGIN: _BODY_AT + 20, _COMMIT: _BODY_AT + 17}


def _kind_of(message: bytes) -> int:
    kind = _KEEPALIVE if message[:1] == b"k" else message[KIND_AT] if len(message) > KIND_AT else None
    if kind is None or len(message) < _LEAST_BYTES.get(kind, 0):
        raise malformed("a short message")
    return kind


class PostgresStream(Stream):
    def __init__(self, wire: Wire, relations: Relations, after: Point, recent: deque[Transaction]) -> None:
        """It notes in `recent` the transactions that it gives."""
        self._wire = wire
        self._relations = relations
        self._recent = recent
        self._lsn: int = after["lsn"]
        self._resumes_within: list[int] | None = after.get("within")
        self._transaction: Transaction | None = None
        self._changes_read = self._changes_to_skip = 0

    def acknowledge(self, point: Point) -> None:
        self._wire.saved_lsn = point["lsn"]

    def close(self) -> None:
        self._wire.close()

    def __iter__(self) -> Iterator[Entry]:
        for messages in self._wire.messages():
            if self._transaction is None and not self._resumes_within:
                self._relations.look_at_the_catalog()
            if not messages:
                yield None
            run: list[bytes] = []
            for message in messages:
                kind = _kind_of(message)
                is_row = kind in _OF_ROWS
                if run and not (is_row and message[_OID] == run[0][_OID] and len(run) < _MOST_MESSAGES_AN_ENTRY):
                    yield from self._rows(run)
                    run = []
                if is_row:
                    run.append(message)
                else:
                    yield from self._other(kind, message)
            if run:
                yield from self._rows(run)

    def _rows(self, run: list[bytes]) -> Iterator[Entry]:
        if (skipped := min(self._changes_to_skip - self._changes_read, len(run))) > 0:
            run, self._changes_read = run[skipped:], self._changes_read + skipped
        if run and self._transaction:
            oid = run[0][_OID]
            if altered := self._relations.before_rows(oid, self._transaction, self._point):
                yield altered
            self._changes_read += len(run)
            if table_id := self._relations.followed(oid):
                yield Rows(table_id, run, sum(map(len, run)), len(run))

    def _other(self, kind: int, message: bytes) -> Iterator[Entry]:
        if kind == _BEGIN:
            commit_lsn, microseconds, xid = _unpack_begin(message)
            if not self._resumes_within:
                yield from self._catalog_changes(commit_lsn)
            self._transaction, self._changes_read, self._changes_to_skip = Transaction(commit_lsn, xid), 0, 0
            if self._resumes_within and commit_lsn >= self._resumes_within[0]:
                self._changes_to_skip = self._resumes_within[1] if commit_lsn == self._resumes_within[0] else 0
                self._resumes_within = None
            self._recent.append(self._transaction)
            yield Begin(self._transaction, _UNIX_SECONDS_IN_2000 + microseconds / 1e6)
        elif kind == _COMMIT:
            self._transaction, (self._lsn,) = None, _unpack_commit_end(message)
            yield Boundary({"lsn": self._lsn})
        elif kind == _KEEPALIVE and self._transaction is None and not self._resumes_within:
            yield from self._catalog_changes(lsn := max(self._lsn, *_unpack_keepalive(message)))
            self._lsn = lsn
            yield Boundary({"lsn": lsn})
        elif kind == _RELATION:
            self._relations.describe(message[_BODY_AT:])
        elif kind == _TRUNCATE:
            self._changes_read += 1
            oids = [message[at : at + 4] for at in range(_BODY_AT + 5, len(message), 4)]
            if self._changes_read > self._changes_to_skip and (
                altered := self._relations.truncation(oids, self._point())
            ):
                yield altered

    def _catalog_changes(self, lsn: int) -> Iterator[Altered]:
        """All that was logged before `lsn` has been given."""
        if altered := self._relations.from_the_catalog(lsn, {"lsn": self._lsn}):
            yield altered

    def _point(self) -> Point:
        assert self._transaction
        return {"lsn": self._lsn, "within": [self._transaction.commit_lsn, self._changes_read]}
