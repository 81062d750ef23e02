"""Makes the log's entries of its events. No I/O."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Altered, Boundary, Entry, LostLog, Rows, Watch
from qanat.connectors.cdc.mysql import events
from qanat.connectors.cdc.mysql.cursor import Cursor
from qanat.connectors.cdc.mysql.ddl.effects import NOTHING, Watched, WritesRows, combined, effect_of
from qanat.connectors.cdc.mysql.ddl.statement import Statement
from qanat.connectors.cdc.mysql.events import Event
from qanat.connectors.cdc.mysql.rows import images
from qanat.connectors.cdc.mysql.rows.table_map import Layout, check, layout_of, names_in
from qanat.model.errors import JobError

_OPENINGS = {events.GTID, events.ANONYMOUS_GTID, events.TAGGED_GTID, events.MARIADB_GTID}
_STATEMENTS = {events.QUERY, events.COMPRESSED_QUERY, events.LOAD_QUERY}
_PLACE_MARKS = {events.FORMAT, events.HEARTBEAT, events.PREVIOUS_GTIDS, events.MARIADB_GTID_LIST}
_MARIADB_FLAGS, _STANDS_ALONE, _PREPARES_XA = 12, 1, 64
_EVENTS_BETWEEN_PAUSES = 2048
"""The reader gets its turn even within a huge transaction that has nothing for it."""
_AFRESH = "then: qanat resume ID --snapshot TABLE"


@dataclass(slots=True)
class _Transaction:
    is_one_statement: bool
    is_xa: bool
    tables: dict[bytes, tuple[str, Layout] | None] = field(default_factory=dict)
    """By the number that the server gave each. None: it is not watched."""
    rows_given: int = 0
    passed_over: Iterator[int] = field(default_factory=lambda: count(1))
    savepoints: dict[bytes, int] = field(default_factory=dict)
    """`rows_given` at each."""
    effect: Altered = NOTHING


class Transactions:
    def __init__(
        self, cursor: Cursor, watch: Watch, folds_names: bool, read: Callable[[events.Query], Statement]
    ) -> None:
        self._cursor = cursor
        self._watched = Watched(watch, folds_names)
        self._read = read
        self._open: _Transaction | None = None
        self._checked: dict[str, tuple[Definition, bytes, Layout]] = {}

    def entries(self, source: Iterable[Event | None]) -> Iterator[Entry]:
        cursor = self._cursor
        for event in source:
            if event is None:
                yield None
            elif (kind := event.kind) in _OPENINGS:
                self._abandon("ends without a commit")
                flags = event.body[_MARIADB_FLAGS] if kind == events.MARIADB_GTID else _STANDS_ALONE
                self._open = _Transaction(bool(flags & _STANDS_ALONE), bool(flags & _PREPARES_XA))
                yield cursor.begin(event)
            elif kind == events.ROTATE:
                self._abandon("is cut off by the end of its file")
                cursor.rotate(event)
            elif kind == events.INCIDENT:
                said = event.body[3:].decode(errors="replace")
                raise LostLog(f"the server notes an incident, so changes may be missing: {said}", at=str(cursor))
            elif kind in _PLACE_MARKS or kind in events.WITHOUT_EFFECT or event.flags & events.IGNORABLE:
                if self._open is None:
                    cursor.pass_between_transactions(event)
                    yield Boundary(cursor.point)
            elif (transaction := self._open) is None:
                raise LostLog("this is not the start of a transaction", at=str(cursor))
            elif kind == events.TABLE_MAP:
                transaction.tables[event.body[:6]] = self._mapped(transaction, event.body[8:])
            elif kind in images.ROW_EVENTS:
                if table := transaction.tables.get(event.body[:6]):
                    transaction.rows_given += 1
                    yield self._rows(event, *table)
                elif next(transaction.passed_over) % _EVENTS_BETWEEN_PAUSES == 0:
                    yield None
            elif kind == events.PAYLOAD:
                yield from self.entries(events.unpacked(event))
            elif kind in (events.XID, events.XA_PREPARE) or self._ends_with(transaction, event):
                cursor.advance(event)
                point, self._open = cursor.commit(), None
                if transaction.effect is not NOTHING:  # Held until now, so that no point lies within a transaction.
                    yield replace(transaction.effect, point=point)
                yield Boundary(point)

    def _mapped(self, transaction: _Transaction, table_map: bytes) -> tuple[str, Layout] | None:
        if (definition := self._watched.find(*names_in(table_map))) is None:
            return None
        table_id = definition.table.id
        if table_id in transaction.effect.gone:  # CREATE OR REPLACE .. SELECT
            return None
        if transaction.is_xa:
            raise JobError(
                "an XA transaction changes this table, and the log gives its rows before their fate is known",
                at=self._place(table_id),
                fix=f"write to captured tables without XA, and {_AFRESH}",
            )
        known = self._checked.get(table_id)
        if not known or known[0] is not definition or known[1] != table_map:
            layout = layout_of(table_map)
            check(layout, definition, self._place(table_id))
            known = self._checked[table_id] = definition, table_map, layout
        return table_id, known[2]

    def _rows(self, event: Event, table_id: str, layout: Layout) -> Rows:
        try:
            found = images.images_in(event, layout)
        except JobError as error:
            error.at = self._place(table_id)
            raise
        return Rows(table_id, found, len(found.data), 2 if found.is_update else 1)

    def _ends_with(self, transaction: _Transaction, event: Event) -> bool:
        """Takes in a statement, and says whether it is the transaction's last."""
        if event.kind not in _STATEMENTS:
            raise JobError(
                f"the binary log has an event of type {event.kind}, which Qanat does not know",
                at=str(self._cursor),
                fix="use a later release of Qanat",
            )
        sql = events.plain_sql(event.body) if event.kind == events.QUERY else events.query_of(event).sql
        if sql == b"BEGIN" or sql.startswith(b"XA START"):
            transaction.is_one_statement, transaction.is_xa = False, sql != b"BEGIN"
        elif sql == b"COMMIT":
            return True
        elif sql == b"ROLLBACK":
            self._refuse_undone(transaction.rows_given, "is rolled back")
            return True
        elif sql.startswith(b"SAVEPOINT "):
            transaction.savepoints[_savepoint(sql.removeprefix(b"SAVEPOINT "))] = transaction.rows_given
        elif sql.startswith(b"ROLLBACK TO "):
            kept = transaction.savepoints.get(_savepoint(sql.removeprefix(b"ROLLBACK TO ")), 0)
            self._refuse_undone(transaction.rows_given - kept, "has a ROLLBACK TO SAVEPOINT")
        elif not (query := events.query_of(event)).is_tentative:
            self._take(transaction, self._read(query))
        return transaction.is_one_statement

    def _take(self, transaction: _Transaction, statement: Statement) -> None:
        try:
            effect = effect_of(statement, self._watched)
        except WritesRows as table_id:
            raise JobError(
                f"a change is logged as a statement, without its rows: {statement.sql[:80]!r}",
                at=self._place(str(table_id)),
                fix=f"set binlog_format = ROW for the server and for the session that wrote it, and {_AFRESH}",
            ) from None
        if effect != NOTHING:
            transaction.effect = combined(transaction.effect, effect)

    def _abandon(self, how: str) -> None:
        if self._open:
            self._refuse_undone(self._open.rows_given, how)
            self._open = None

    def _refuse_undone(self, entry_count: int, how: str) -> None:
        if entry_count:
            raise JobError(
                f"a transaction {how} after the log has given its changes to captured tables",
                at=str(self._cursor),
                fix=f"keep MyISAM and temporary tables out of transactions that write captured tables, and {_AFRESH}",
            )

    def _place(self, table_id: str) -> str:
        return f"table {table_id}, at {self._cursor}"


def _savepoint(name: bytes) -> bytes:
    return name.strip(b'`"').lower()
