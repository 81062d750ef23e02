"""A connection to MySQL or MariaDB.

Other connections cannot see a session's attributes on every server, so it wears its tag as a named lock.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

import pymysql

from qanat.connectors.contract import Activity
from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.mysql import errors, running, wire
from qanat.connectors.jdbc.mysql.connecting import connect
from qanat.connectors.jdbc.mysql.settings import settings_of
from qanat.connectors.jdbc.session import LOCK_SECONDS, Result, Session, Tag
from qanat.data.zones import zone_named
from qanat.model.errors import JobError, QanatError, TransientError

_MODES_THAT_CHANGE_VALUES = {
    *("EMPTY_STRING_IS_NULL", "PAD_CHAR_TO_FULL_LENGTH", "REAL_AS_FLOAT"),
    *("NO_ZERO_DATE", "NO_ZERO_IN_DATE", "TRADITIONAL"),
}
_WRITING_MODES = {"STRICT_ALL_TABLES", "NO_AUTO_VALUE_ON_ZERO", "NO_ENGINE_SUBSTITUTION"}
_PATIENCE_SECONDS = 86_400
"""The server must not hang up on a reader whose target is slow, or a writer whose source is."""


class MySqlSession(Session):
    now_sql = "UNIX_TIMESTAMP()"
    is_mid_result = False
    """A bulk read has begun, and not come to its end."""

    def __init__(self, address: Address, writes: bool) -> None:
        self._address = address
        self._writes = writes
        self.settings = settings_of(address)
        self.zone = self.settings.zone
        self.connection = connect(address, self.settings)
        self.is_mariadb = "MariaDB" in self.connection.get_server_info()
        try:
            self._set_up()
        except BaseException:
            self.close()
            raise

    @property
    def can_serve_again(self) -> bool:
        # A reset would undo init_connect, and not run it again.
        return not (self._has_init_connect or self.is_mid_result)

    def wipe(self) -> None:
        with self.translating():
            wire.reset(self.connection)

    def renew(self, writes: bool) -> bool:
        self._writes = writes
        collation = f" COLLATE {self.connection.collation}" if self.connection.collation else ""
        self.execute(f"SET NAMES utf8mb4{collation}, autocommit = 1")
        if self._address.database:  # The server looks at a database's privileges only now.
            with self.translating():
                self.connection.select_db(self._address.database)
        self._set_up()
        return self.can_serve_again

    def _set_up(self) -> None:
        if self.settings.session_variables:
            # Connector/J also takes a semicolon between them.
            listed = re.sub(r"""('[^']*'|"[^"]*")|;""", lambda part: part[1] or ",", self.settings.session_variables)
            self.execute(f"SET SESSION {listed.rstrip(', ')}")
            self.execute("SET autocommit = 1, character_set_client = utf8mb4, character_set_results = utf8mb4")
        if self.settings.sets_session_zone and self.zone:
            offset = datetime.now(zone_named(self.zone)).isoformat()[-6:]
            self.execute("SET time_zone = %s", [self.zone if "/" in self.zone else offset])
        [(modes, self.database, self.max_packet_bytes, local_infile, self.own_zone, system_zone, *flags)] = self.query(
            "SELECT @@sql_mode, DATABASE(), @@max_allowed_packet, @@local_infile, @@time_zone, @@system_time_zone, "
            "@@log_bin AND @@binlog_format = 'STATEMENT', @@init_connect <> ''"
        )
        logs_statements, self._has_init_connect = flags
        self.may_load_data = bool(local_infile) and self.settings.allows_load_data
        # An abbreviation such as CST names several zones.
        self._zone_name = self.own_zone if self.own_zone != "SYSTEM" else "UTC" if system_zone == "UTC" else None
        self.may_repeat_hours = not re.fullmatch(r"UTC|[-+][\d:]+", self._zone_name or "")
        self._own_modes = modes
        kept = set(modes.split(",")) - _MODES_THAT_CHANGE_VALUES - {""}
        self.has_backslash_escapes = "NO_BACKSLASH_ESCAPES" not in kept
        self.execute(
            "SET sql_mode = %s, sql_notes = 1, sql_safe_updates = 0, sql_select_limit = 18446744073709551615, "
            "completion_type = 0, group_concat_max_len = GREATEST(@@group_concat_max_len, @@max_allowed_packet), "
            "net_write_timeout = %s, net_read_timeout = %s, wait_timeout = %s",
            [",".join(sorted(kept | _WRITING_MODES if self._writes else kept)), *[_PATIENCE_SECONDS] * 3],
        )
        if self._writes and self.is_mariadb:  # The cache answers for 'A' with what it found for 'a' before a write.
            self.execute("SET optimizer_switch = 'subquery_cache=off'")
        if self._writes and not logs_statements:  # Gap locks would make parallel writers deadlock.
            self.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except pymysql.MySQLError as error:
            raise self.error(*errors.code_and_words(error)) from None
        except UnicodeError as error:
            raise JobError(f"a statement or its result is not valid Unicode: {error}") from None
        except RuntimeError as error:
            if "LOAD_LOCAL" not in str(error):
                raise
            cause = "the server asked for a file of the worker's, as for LOAD DATA LOCAL, and none is ever sent"
            raise JobError(cause, fix="read the file with a LocalFile source") from None

    def error(self, code: int, said: str) -> QanatError:
        return errors.error_of(self._address, code, said)

    def _cursor_after(self, sql: str, parameters: Sequence[object] | None) -> Any:
        with self.translating():
            cursor = self.connection.cursor()
            cursor.execute(sql, parameters)
            return cursor

    def execute(self, sql: str, parameters: Sequence[object] | None = None) -> int:
        return int(self._cursor_after(sql, parameters).rowcount)

    def execute_exactly(self, sql: str, parameters: Sequence[object] | None = None) -> None:
        """Even in strict mode, rounding is only a note."""
        if self._cursor_after(sql, parameters).warning_count:
            for code, said in self.warnings():
                if code in errors.CHANGED_WHEN_WRITTEN:
                    raise self.error(code, said)

    def warnings(self) -> list[tuple[int, str]]:
        return [(code, said) for _, code, said in self.query("SHOW WARNINGS")]

    def query(self, sql: str, parameters: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        return list(self._cursor_after(sql, parameters).fetchall())

    def execute_for_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        for row in rows:
            self.execute_exactly(sql, row)

    def run(self, sql: str, values: Sequence[object], limit: int, may_end_early: bool) -> Result:
        with self.translating():
            return running.run(self.connection, sql, values, limit, may_end_early)

    def act_as_any_client(self) -> None:
        self.execute("SET sql_mode = %s", [self._own_modes])

    def literal(self, value: str | bytes) -> str:
        if isinstance(value, bytes):
            return f"X'{value.hex()}'"
        escaped = value.replace("\\", "\\\\") if self.has_backslash_escapes else value
        return "'" + escaped.replace("'", "''") + "'"

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def on_conflict_keep(self, column: str) -> str:
        return f"ON DUPLICATE KEY UPDATE {column} = {column}"

    def begin(self) -> None:
        # Unlike BEGIN, this outlasts the commit that a DDL statement brings with it.
        self.execute("SET autocommit = 0")

    def commit(self) -> None:
        self.execute("COMMIT")
        self.execute("SET autocommit = 1")

    def close(self) -> None:
        wire.say_goodbye(self.connection)

    def server_zone(self) -> tzinfo | None:
        zone = zone_named(self._zone_name) if self._zone_name else None
        return UTC if zone and zone.utcoffset(None) == timedelta() else zone

    def limit_lock_waits(self, is_limited: bool) -> None:
        self.execute(f"SET lock_wait_timeout = {LOCK_SECONDS if is_limited else 'DEFAULT'}")

    def wear(self, tag: Tag) -> None:
        try:
            self.query("SELECT GET_LOCK(%s, %s)", [str(tag), LOCK_SECONDS])
        except JobError:  # Galera has no named locks. The commit table's row still fences rows.
            return
        if tag.epoch > 1:
            self.end_connections(Tag(tag.task, tag.epoch - 1))
        # DDL commits by itself, so only this lock keeps two attempts' save modes apart.
        while self._writes and self.query("SELECT GET_LOCK(%s, %s)", [tag.task, LOCK_SECONDS]) != [(1,)]:
            holder = self._holder_of(tag.task)
            if holder and self._process(holder)[0] != "Killed":  # One that is rolling back is worth the wait.
                raise TransientError(
                    f"{self._address}: connection {holder} still holds this task", fix=f"end it with KILL {holder}"
                )

    def end_connections(self, tag: Tag) -> None:
        for epoch in range(1, tag.epoch + 1):
            with suppress(JobError):  # It has just gone, or belongs to another account.
                if holder := self._holder_of(str(Tag(tag.task, epoch))):
                    self.execute("KILL %s", [holder])

    def activity(self, tag: Tag) -> Activity | None:
        if not (holder := self._holder_of(str(tag))):
            return None
        command, state, statement = self._process(holder)
        doing = f"on {self._address}, {statement[:120]!r}"
        if blocker := self._row_lock_blocker(holder):
            return Activity(False, f"{doing} waits for a row lock held by connection {blocker}")
        if state.startswith("Waiting for") and "lock" in state:
            return Activity(False, f"{doing} is {state.lower()}")
        is_at_socket = state in ("Sending to client", "Writing to net", "Reading from net", "Receiving from client")
        return Activity(True, f"{doing} is working") if command in ("Query", "Execute") and not is_at_socket else None

    def _holder_of(self, lock: str) -> int | None:
        holder: int | None = self.query("SELECT IS_USED_LOCK(%s)", [lock])[0][0]
        return holder

    def _process(self, connection_id: int) -> tuple[str, str, str]:
        for row in self.query("SHOW PROCESSLIST"):
            if row[0] == connection_id:
                return row[4], row[6] or "", row[7] or ""
        return "", "", ""

    def _row_lock_blocker(self, connection_id: int) -> int | None:
        with suppress(JobError):  # It takes privileges that most accounts lack.
            rows = self.query("SELECT blocking_pid FROM sys.innodb_lock_waits WHERE waiting_pid = %s", [connection_id])
            return int(rows[0][0]) if rows else None
        return None
