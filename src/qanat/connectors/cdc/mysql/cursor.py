"""Keeps the place in the log as events pass. No I/O."""

from __future__ import annotations

from qanat.connectors.cdc.log import Begin, LostLog
from qanat.connectors.cdc.mysql import events, gtids, points
from qanat.connectors.cdc.mysql.events import Event, little
from qanat.connectors.cdc.mysql.points import BinlogPoint, Position, Transaction, file_number
from qanat.connectors.cdc.mysql.server import Server

OFFSET_RANGE = 1 << 32
"""Events and requests have 32 bits for an offset, and one huge transaction can make a longer file."""


class Cursor:
    def __init__(self, server: Server, start: BinlogPoint, purged: str | None, doubt_until: Position | None) -> None:
        """With `purged`, a history that is unknown is taken from the start of the next file.

        `doubt_until` is given if the server finds the place by GTIDs: it may skip transactions that far.
        """
        self._server = server
        self._purged = purged
        self._doubt_until = doubt_until
        self.file, self.offset = start["file"], start["offset"]
        self._created = None if doubt_until else start["created"]
        self._history = None if start["gtids"] is None else gtids.history_of(start["gtids"], server.is_mariadb)
        self._open: gtids.Gtid | None = None

    @property
    def point(self) -> BinlogPoint:
        point: BinlogPoint = {
            "server": self._server.identity,
            "file": self.file,
            "offset": self.offset,
            "created": self._created,
            "gtids": None if self._history is None else str(self._history),
        }
        if self._doubt_until and points.position_of(point) < self._doubt_until:
            point["needs_gtids"] = True
        return point

    def __str__(self) -> str:
        return f"{self.file}:{self.offset}"

    def advance(self, event: Event) -> None:
        if event.end:
            self.offset += (event.end - self.offset) % OFFSET_RANGE

    def begin(self, event: Event) -> Begin:
        self._open, time = gtids.opening(event)
        self.advance(event)
        return Begin(Transaction(self._server.identity, (file_number(self.file), self.offset), self._open), time)

    def commit(self) -> BinlogPoint:
        if self._open is None:  # No set of GTIDs can say that this one has been read.
            self._history = None
        elif self._history is not None:
            self._history.add(self._open)
        return self.point

    def rotate(self, event: Event) -> None:
        file = event.body[8:].decode()
        if file != self.file:
            self._created = None
        self.file, self.offset = file, little(event.body[:8])

    def pass_between_transactions(self, event: Event) -> None:
        if event.kind == events.FORMAT:
            if self._created not in (None, event.time):
                raise LostLog(f"the server's {self.file} is not the file that was read: its binary log has been reset")
            self._created = event.time
        elif event.kind in (events.PREVIOUS_GTIDS, events.MARIADB_GTID_LIST):
            if self._history is None and self._purged is not None:
                self._history = gtids.history_of(f"{self._purged},{gtids.listed(event)}", self._server.is_mariadb)
        elif event.kind == events.HEARTBEAT and event.body != self.file.encode():
            return
        # The events that head a file are sent again to a reader who starts further on.
        self.offset = max(self.offset, event.end)
