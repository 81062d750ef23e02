"""A connection to PostgreSQL, through psycopg."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import tzinfo
from math import ceil
from typing import Any, TypeVar

import psycopg
from psycopg import sql as composing
from psycopg.abc import PQGen
from psycopg.pq.abc import PGresult

from qanat.connectors.contract import Activity
from qanat.connectors.jdbc import address as network
from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.errors import PARENTS_FIRST, Denied, KeyConflict, MissingDatabase
from qanat.connectors.jdbc.postgres import running
from qanat.connectors.jdbc.postgres.settings import Settings, settings_of
from qanat.connectors.jdbc.session import LOCK_SECONDS, Result, Session, Tag
from qanat.data.zones import zone_named
from qanat.model.errors import BadRow, JobError, QanatError, TransientError

T = TypeVar("T")

# Lost connections, deadlocks, exhausted resources, shutdowns, I/O errors; a lock timeout; a standby.
_PASSING_STATES = ("08", "40", "53", "57", "58", "55P03", "25006", "25P03")
_OUT_OF_MEMORY = "53200"
"""Also of room for locks. Then the server's hint names the setting."""
# A value, a constraint, a view's check; a trigger's RAISE; a value too large for its index.
_BAD_ROW_STATES = ("22", "23", "44", "P0001", "54000")
_REFUSED_LOGIN = re.compile(
    r"authentication failed|no password supplied|pg_hba\.conf|role .* |permission denied|must be su"
)
_REFUSED_OPTIONS = re.compile(r"configuration parameter|for parameter|parameter .* (cannot|requires)|command-line arg")
_REFUSED_TLS = re.compile(r"certificate|does not support SSL|private key|invalid .* value")
_TEXT_FORMATS = (
    "SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 3; SET bytea_output = hex; "
    "SET standard_conforming_strings = on; SET array_nulls = on; SET xmloption = content"
)
_NO_OWN_CREDENTIALS = {"password": "", **dict.fromkeys(("passfile", "sslcert", "sslkey"), "/dev/null/none")}
"""Or libpq would offer the worker's, which may be the store's, to whichever server a job names."""
_LOGIN_TRIGGERS = "SELECT 1 FROM pg_event_trigger WHERE evtevent = 'login'"
_WEARERS = "FROM pg_stat_activity WHERE application_name = ANY(%s) AND pid <> pg_backend_pid()"


class _Connection(psycopg.Connection[tuple[Any, ...]]):
    socket_seconds: float | None = None

    def wait(self, gen: PQGen[T], interval: float = 0.1, timeout: float | None = None) -> T:
        return super().wait(gen, interval, timeout or self.socket_seconds)


class PostgresSession(Session):
    now_sql = "CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS bigint)"

    def __init__(self, address: Address, writes: bool, *, replicates: bool = False) -> None:
        self._address = address
        self._settings = settings = settings_of(address)
        self.zone = settings.zone
        self.built_in_types: dict[tuple[int, int], str] = {}
        """The names that have been looked up, by oid and modifier."""
        libpq: dict[str, Any] = {
            "host": ",".join(host for host, _ in address.hosts),
            "port": ",".join(str(port) for _, port in address.hosts),
            "dbname": address.database,
            "user": address.user,
            "password": address.password,
            "application_name": "qanat",
            "client_encoding": "UTF8",
            "connect_timeout": ceil(settings.connect_seconds),
            "keepalives_idle": network.KEEPALIVE_IDLE_SECONDS,
            "keepalives_interval": network.KEEPALIVE_INTERVAL_SECONDS,
            "keepalives_count": network.KEEPALIVE_COUNT,
            **settings.libpq,
        }
        if address.confinement.is_on:
            libpq = _NO_OWN_CREDENTIALS | {name: value for name, value in libpq.items() if value is not None}
        if replicates:  # Such a connection takes no parameters apart from its statements.
            libpq |= {"replication": "database", "cursor_factory": psycopg.ClientCursor}
        try:
            self.connection = _Connection.connect(autocommit=True, prepare_threshold=None, **libpq)
        except psycopg.Error as error:
            raise _connect_error(address, " ".join(str(error).split())) from None
        except UnicodeError:
            raise JobError(
                f"cannot connect to {address}: the host's name is malformed", fix="correct the URL"
            ) from None
        self.connection.socket_seconds = settings.socket_seconds
        self._cursor = self.connection.cursor()
        self.named_schema = _first_schema(settings.search_path or "")
        try:
            self._defaults = self._configure(settings)
        except BaseException:
            self.close()
            raise

    def for_replication(self) -> PostgresSession:
        """Another connection, under the same tag."""
        session = PostgresSession(self._address, False, replicates=True)
        [(tag,)] = self.query("SHOW application_name")
        session.execute(f"SET application_name = {session.literal(tag)}")
        return session

    @property
    def is_in_transaction(self) -> bool:
        return bool(self.connection.pgconn.transaction_status != psycopg.pq.TransactionStatus.IDLE)

    @property
    def can_serve_again(self) -> bool:
        return self._defaults is not None and not self.is_in_transaction

    def wipe(self) -> None:
        self.execute("DISCARD ALL")

    def renew(self, writes: bool) -> bool:
        self.execute("RESET ROLE")  # On older servers, DISCARD ALL also drops the role that a login starts with.
        return self._configure(self._settings) == self._defaults

    def _configure(self, settings: Settings) -> list[tuple[Any, ...]] | None:
        """Returns what a connection reads only once: the settings of roles and databases. None if there is more."""
        # A transaction is idle whenever the other end of the copy is slow. The stall timeout bounds that.
        self.execute(f"{_TEXT_FORMATS}; SET idle_in_transaction_session_timeout = 0")
        if settings.zone and (zone := zone_named(settings.zone)):  # For the times that only the server can read.
            offset = zone.utcoffset(None)
            name = self.literal(settings.zone) if offset is None else f"{offset.total_seconds() / 3600}"
            self.execute(f"SET TIME ZONE {name}")
        if settings.search_path:
            self.query("SELECT set_config('search_path', %s, false)", [settings.search_path])
        if self.connection.info.server_version >= 140000:
            with suppress(JobError):  # Not on every operating system.
                self.execute("SET client_connection_check_interval = '5s'")
        with suppress(JobError):  # Not on every server that speaks this protocol.
            if self.connection.info.server_version >= 170000 and self.query(_LOGIN_TRIGGERS):
                return None
            return self.query("SELECT setdatabase, setrole, setconfig::text FROM pg_db_role_setting")
        return None

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._error(error) from None

    def _error(self, error: psycopg.Error) -> QanatError:
        state, diagnosis = error.sqlstate or "", error.diag
        parts = (diagnosis.message_primary or str(error), diagnosis.message_detail, diagnosis.context)
        cause = "; ".join(" ".join(part.split())[:300] for part in parts if part)
        if state.startswith(_PASSING_STATES) or (not state and isinstance(error, psycopg.OperationalError)):
            if self.connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.ACTIVE and not state:
                cause = f"the server was silent for longer than socketTimeout ({cause})"
            fix = (state == _OUT_OF_MEMORY and diagnosis.message_hint) or "check the server, and resume the job"
            return TransientError(f"{self._address}: {cause}", fix=fix)
        if state == "42501":
            return Denied(cause, fix=f"grant it to {self._address.user}")
        if state == "23503":
            return BadRow(cause, fix=PARENTS_FIRST)
        kind = KeyConflict if state == "23505" else BadRow if state.startswith(_BAD_ROW_STATES) else JobError
        return kind(cause, fix=diagnosis.message_hint)

    def execute(self, sql: str, parameters: Sequence[object] | None = None) -> int:
        with self.translating():
            return self._cursor.execute(sql, parameters).rowcount

    def query(self, sql: str, parameters: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        with self.translating():
            return self._cursor.execute(sql, parameters).fetchall()

    def execute_for_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.translating():
            self._cursor.executemany(sql, rows)

    def run(self, sql: str, values: Sequence[object], limit: int, may_end_early: bool) -> Result:
        with self.translating():
            return running.run(self.connection, sql, values, limit, may_end_early)

    def call(self, send: Callable[[], None]) -> list[PGresult]:
        """A request that psycopg does not make, sent through libpq itself, and its results."""
        with self.translating():
            send()
            results: list[PGresult] = self.connection.wait(psycopg.generators.execute(self.connection.pgconn))
            for result in results:
                if result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
                    error = psycopg.errors.error_from_result(result)
                    raise error if error.sqlstate else psycopg.OperationalError(str(error))
            return results

    def literal(self, value: str | bytes) -> str:
        with self.translating():
            return composing.Literal(value).as_string(self.connection).strip()

    def begin(self) -> None:
        self.execute("BEGIN ISOLATION LEVEL READ COMMITTED")

    def close(self) -> None:
        self.connection.close()

    def server_zone(self) -> tzinfo | None:
        name = self.connection.info.parameter_status("TimeZone") or ""
        # Only names: the server reads the sign of an offset the other way round.
        return zone_named(name) if re.fullmatch(r"[A-Za-z]+|\w+/[\w/+-]+", name) else None

    def check_constraints_at_once(self) -> None:
        self.execute("SET CONSTRAINTS ALL IMMEDIATE")

    def limit_lock_waits(self, is_limited: bool) -> None:
        self.execute(f"SET lock_timeout = '{LOCK_SECONDS}s'" if is_limited else "RESET lock_timeout")

    def wear(self, tag: Tag) -> None:
        self.query("SELECT set_config('application_name', %s, false)", [str(tag)])
        if tag.epoch > 1:
            self.end_connections(Tag(tag.task, tag.epoch - 1))

    def end_connections(self, tag: Tag) -> None:
        tags = [str(Tag(tag.task, epoch)) for epoch in range(1, tag.epoch + 1)]
        with suppress(Denied):  # They belong to another account. Whatever they block will name them.
            self.query(f"SELECT pg_terminate_backend(pid) {_WEARERS}", [tags])

    def activity(self, tag: Tag) -> Activity | None:
        found = self.query(f"SELECT state, wait_event_type, query, pg_blocking_pids(pid) {_WEARERS}", [[str(tag)]])
        for state, wait, statement, blockers in found:
            if blockers:
                who = self.query(
                    "SELECT format('process %%s (%%s)', pid, concat_ws(', ', usename, nullif(application_name, ''))) "
                    "FROM pg_stat_activity WHERE pid = ANY(%s)",
                    [blockers],
                )
                holders = " and ".join(name for (name,) in who) or "another transaction"
                return Activity(False, f"on {self._address}, {statement[:120]!r} waits for a lock held by {holders}")
            if state == "active" and wait != "Client":
                return Activity(True, f"{self._address} is working on {statement[:120]!r}")
        return None


def _first_schema(search_path: str) -> str | None:
    first = re.match(r'\s*(?:"((?:[^"]|"")+)"|([^\s,]+))', search_path)
    name = first and (first[1].replace('""', '"') if first[1] else first[2].lower())
    return None if name == "$user" else name


def _connect_error(address: Address, said: str) -> QanatError:
    """libpq gives no error code for a failed connection, so its words must do. Unknown words are retried."""
    cause = f"cannot connect to {address}: {said.rpartition('FATAL: ')[2].removeprefix('connection failed: ')}"
    if re.search(r"database .* does not exist", said):
        return MissingDatabase(cause, fix="create it, or correct its name", code="API-04")
    if _REFUSED_LOGIN.search(said) and "too many" not in said:
        return JobError(cause, fix="check user and password")
    if _REFUSED_OPTIONS.search(said):
        return JobError(cause, fix="correct options in the URL")
    if _REFUSED_TLS.search(said):
        return JobError(cause, fix="check sslmode, sslrootcert and the host's name in the URL")
    return TransientError(cause, fix="check the host and port, and that the server is up")
