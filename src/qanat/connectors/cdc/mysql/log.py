"""The binary log of MySQL or MariaDB, as capture sees it. Nothing here takes a lock or changes the server."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import cached_property

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Fault, Log, LostLog, Place, Point, Rows, Sight, Stream, View, Watch
from qanat.connectors.cdc.mysql import defining, faults, gtids, points, server
from qanat.connectors.cdc.mysql.barrier import Barrier, open_view, snapshot_of
from qanat.connectors.cdc.mysql.charsets import Charsets
from qanat.connectors.cdc.mysql.dump import Dump, random_server_id
from qanat.connectors.cdc.mysql.events import FIRST_OFFSET
from qanat.connectors.cdc.mysql.points import BinlogPoint, Transaction, file_number, position_of
from qanat.connectors.cdc.mysql.rows import decoding
from qanat.connectors.cdc.mysql.rows.values import Values
from qanat.connectors.cdc.mysql.scanning import Scanner
from qanat.connectors.cdc.mysql.server import Server
from qanat.connectors.cdc.mysql.stream import BinlogStream, open_stream
from qanat.connectors.jdbc.mysql.catalog import MySqlCatalog
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.data.batch import Batch
from qanat.data.table import TablePath
from qanat.model.errors import JobError, TransientError

_SIGHT_ATTEMPTS = 10
_NO_SUCH_TABLE = ("(error 1146)", "(error 1049)")
_LOST_TO_DDL = ("(error 1412)", "(error 1213)")


class MySqlLog(Log[MySqlSession]):
    def __init__(self, session: MySqlSession, connect: Callable[[], MySqlSession], server_id: int | None) -> None:
        super().__init__(session)
        self._connect = connect
        self._server_id = random_server_id() if server_id is None else server_id
        self._charsets = Charsets(connect)
        self._barrier = Barrier(session)
        # A second reader with the same id would end the first one's stream.
        self._scanner = Scanner(lambda start, watch: self._open(start, watch, random_server_id()))

    @cached_property
    def _server(self) -> Server:
        return Server.of(self.session)

    def server_faults(self) -> list[Fault]:
        return list(faults.server_faults(self.session, self._server, self._try_dump))

    def _try_dump(self) -> None:
        with closing(Dump(self._connect(), random_server_id(), "", FIRST_OFFSET, None)) as dump, suppress(LostLog):
            next(filter(None, dump))

    def table_faults(self, path: TablePath) -> list[Fault]:
        return list(faults.table_faults(self.session, self._server, path, self.define))

    def define(self, path: TablePath) -> Definition | None:
        return defining.define(self.session, path)

    def is_current(self, definition: Definition) -> bool:
        table = MySqlCatalog(self.session).table(definition.table.path)
        if table is None or not defining.has_same_columns(table, definition.table):
            return False
        # A NULL that a column may now hold would be refused by a target that has not heard of that.
        return all(
            was.nullable or not now.nullable for was, now in zip(definition.table.columns, table.columns, strict=True)
        )

    def head(self) -> BinlogPoint:
        return server.head(self.session, self._server)

    def pin(self) -> tuple[View, Point]:
        low = self._visible_head()
        point = self._scanner.settled(low, low if low["gtids"] is None else self.head())
        self._barrier.wait_for(point)
        return point, point

    def _visible_head(self) -> BinlogPoint:
        head = self.head()
        self._barrier.wait_for(head)
        return head

    def locate(self, place: Place) -> Point:
        if place.gtids:
            return self._at_gtids(place.gtids)
        head, sizes = self.head(), server.file_bytes(self.session)
        files = list(sizes)
        if place.time_ms is not None:
            return self._scanner.at_time(head, files, place.time_ms / 1000)
        if place.file is None:
            return self._scanner.first(head, files[0], lambda _: True)
        goal = head | {"file": place.file, "offset": max(place.offset or 0, FIRST_OFFSET), "gtids": None}
        if place.file.rpartition(".")[0] != head["file"].rpartition(".")[0] or not file_number(place.file):
            raise JobError(f"{place.file} is not one of the server's binary logs", fix=f"name one like {head['file']}")
        if position_of(goal) > position_of(head):
            return goal
        if place.file not in sizes:
            raise LostLog(f"the server no longer has {place.file}: its oldest binary log is {files[0]}")
        if goal["offset"] > sizes[place.file]:
            raise JobError(f"{place.file} has no offset {place.offset}", fix=f"use one up to {sizes[place.file]}")
        return self._scanner.at_offset(head, place.file, goal["offset"])

    def _at_gtids(self, text: str) -> BinlogPoint:
        try:
            history = gtids.history_of(text, self.session.is_mariadb)
        except ValueError as error:
            shape = "@@gtid_binlog_pos" if self.session.is_mariadb else "@@gtid_executed"
            raise JobError(
                f"{str(error)!r} is not a GTID of this server's kind", fix=f"write it as {shape} is"
            ) from None
        if self.head()["gtids"] is None:
            raise JobError("the server has no GTIDs", fix="give a file and an offset, or set gtid_mode = ON")
        return BinlogPoint(server=None, file="", offset=0, created=None, gtids=str(history))

    def has_reached(self, point: Point, goal: Point | View) -> bool:
        return points.has_reached(point, goal, self.session.is_mariadb)

    def holds(self, view: View, transaction: Transaction) -> bool:
        return points.holds(view, transaction, self.session.is_mariadb)

    def bytes_between(self, point: Point, head: Point) -> int | None:
        is_one_file = point["file"] == head["file"]
        return points.bytes_between(point, head, {head["file"]: 0} if is_one_file else server.file_bytes(self.session))

    def describe(self, point: Point) -> str:
        return points.describe(point)

    def hold_still(self, path: TablePath) -> bool:
        self.session.begin()
        return self._touch(path, row_count=0)

    def _touch(self, path: TablePath, row_count: int) -> bool:
        """Takes the lock on its definition that any query takes. False if there is no such table."""
        try:
            self.session.query(f"SELECT 1 FROM {self.session.name_of(path)} LIMIT {row_count}")
        except JobError as error:
            if error.cause.endswith(_NO_SUCH_TABLE):
                return False
            raise
        return True

    def sight(self, definition: Definition) -> Sight | None:
        path = definition.table.path
        look = self._exact_sight if self.session.is_mariadb else self._bounded_sight
        for _ in range(_SIGHT_ATTEMPTS):
            earlier, visible = self.head(), self._visible_head()
            open_view(self.session)
            try:
                # Only reading a row shows whether the table has been rebuilt since the view was opened.
                if not self._touch(path, row_count=1) or not self.is_current(definition):
                    return None
                if sight := look(earlier, visible, definition):
                    return sight
            except TransientError as error:
                if not error.cause.endswith(_LOST_TO_DDL):
                    raise
            self.session.commit()
        raise TransientError(
            f"the table was altered or changed in bulk during each of {_SIGHT_ATTEMPTS} attempts to read it",
            at=f"table {path}",
            fix="resume the job once that work has ended",
        )

    def _exact_sight(self, earlier: BinlogPoint, visible: BinlogPoint, _: Definition) -> Sight:
        """MariaDB says where the view ends. Asking it for the GTIDs there would have it read the whole file."""
        file, offset = snapshot_of(self.session)
        end = visible | {"file": file, "offset": offset}
        return Sight(end if end == earlier else self._scanner.settled(earlier, end))

    def _bounded_sight(self, _: BinlogPoint, visible: BinlogPoint, definition: Definition) -> Sight | None:
        """MySQL's view holds all that was visible, and nothing after the head."""
        head = self.head()
        if head == visible:
            return Sight(head)
        window = self._scanner.window(visible, head, definition)
        return Sight(*window) if window else None

    def follow(self, after: Point, watch: Watch) -> Stream:
        return self._open(after, watch, self._server_id)

    def _open(self, after: BinlogPoint, watch: Watch, server_id: int) -> BinlogStream:
        known = self._server
        return open_stream(self._connect(), known, server_id, after, watch, self._charsets)

    def decode(self, definition: Definition, entries: Sequence[Rows]) -> tuple[Batch, Sequence[int]]:
        return decoding.decode(definition, entries, Values(self._charsets, self.session.settings.zero_dates))
