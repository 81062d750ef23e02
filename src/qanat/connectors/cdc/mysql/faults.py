"""Whatever would keep a change from the log, or the log from this account."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Fault
from qanat.connectors.cdc.mysql.ddl.clauses import ENGINES_THAT_LOG
from qanat.connectors.cdc.mysql.defining import OF_TABLE, has_members
from qanat.connectors.cdc.mysql.notes import Notes
from qanat.connectors.cdc.mysql.rows.table_map import expected_slot
from qanat.connectors.cdc.mysql.server import Server, charset_of
from qanat.connectors.jdbc.errors import Denied
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.data.table import TablePath
from qanat.data.types import Kind
from qanat.model.errors import JobError

_NEEDED = {"binlog_format": "ROW", "binlog_row_image": "FULL", "binlog_row_value_options": ""}
_OTHERS = ("log_bin", "log_slave_updates", "log_replica_updates", "innodb_native_foreign_keys")
_ENGINES_WITHOUT_ROWS = ("blackhole", "federated", "mrg_myisam", "connect", "spider", "performance_schema")
_CASCADES = """
    SELECT constraint_name FROM information_schema.referential_constraints
    WHERE constraint_schema = %s AND table_name = %s
    AND (delete_rule NOT IN ('RESTRICT', 'NO ACTION') OR update_rule NOT IN ('RESTRICT', 'NO ACTION'))"""
_OLD_TIMES = f"SELECT column_name FROM information_schema.columns {OF_TABLE} AND column_type LIKE '%%/* %%5.%%*/'"


def _variables(session: MySqlSession) -> dict[str, str]:
    return dict(session.query("SHOW GLOBAL VARIABLES WHERE variable_name IN %s", [(*_NEEDED, *_OTHERS)]))


def _account(session: MySqlSession) -> str:
    user, _, host = session.query("SELECT CURRENT_USER()")[0][0].rpartition("@")
    return f"{session.literal(user)}@{session.literal(host)}"


def _is_denied(attempt: Callable[[], object]) -> bool:
    """Trying is the only test that also knows of roles."""
    try:
        attempt()
    except Denied:
        return True
    return False


def server_faults(session: MySqlSession, server: Server, try_dump: Callable[[], object]) -> Iterator[Fault]:
    variables = _variables(session)
    if variables["log_bin"] != "ON":
        yield Fault("the server writes no binary log", "put log_bin in the server's option file, and restart it")
    for name, needed in _NEEDED.items():
        if variables.get(name, needed) != needed:
            kept = f"GLOBAL {name} = '{needed}', also in the option file"
            setting = kept if server.is_mariadb or server.version < 80000 else f"PERSIST {name} = '{needed}'"
            yield Fault(f"{name} is {variables[name]}", f"SET {setting}; then reconnect the writers")
    name = "log_replica_updates" if "log_replica_updates" in variables else "log_slave_updates"
    if variables[name] != "ON" and _is_replica(session, server):
        yield Fault(
            "the server is a replica that does not log what it replicates",
            f"put {name} = ON in its option file, and restart it",
        )
    if _is_denied(lambda: session.query(server.status_sql)):
        grant = "BINLOG MONITOR" if server.is_mariadb and server.version >= 100502 else "REPLICATION CLIENT"
        yield Fault("the account may not ask where the binary log ends", f"GRANT {grant} ON *.* TO {_account(session)}")
    if _is_denied(try_dump):
        yield Fault("the account may not read the binary log", f"GRANT REPLICATION SLAVE ON *.* TO {_account(session)}")
    if _has_prepared_xa(session):
        yield Fault(
            "an XA transaction is prepared, and the log gave its rows before now, so they would be missed",
            "end it with XA COMMIT or XA ROLLBACK before the first snapshot, if it wrote a captured table",
            is_fatal=False,
        )


def _has_prepared_xa(session: MySqlSession) -> bool:
    try:
        return bool(session.query("XA RECOVER"))
    except JobError:  # On MySQL it takes XA_RECOVER_ADMIN.
        return False


def _is_replica(session: MySqlSession, server: Server) -> bool:
    if server.is_mariadb:  # Unlike the replica's status, this takes no grant.
        return bool(session.query("SHOW GLOBAL STATUS WHERE variable_name = 'Slaves_running' AND value > 0"))
    try:
        return bool(session.query("SHOW REPLICA STATUS" if server.version >= 80022 else "SHOW SLAVE STATUS"))
    except Denied:  # That is a fault of its own.
        return False


def table_faults(
    session: MySqlSession, server: Server, path: TablePath, define: Callable[[TablePath], Definition | None]
) -> Iterator[Fault]:
    name, names = session.name_of(path), [path.database, path.name]
    try:
        session.query(f"SELECT * FROM {name} LIMIT 0")
    except Denied:
        yield Fault("the account may not read all of it", f"GRANT SELECT ON {name} TO {_account(session)}")
        return
    except JobError:
        if define(path) is not None:
            raise
    found = session.query(f"SELECT table_type, LOWER(engine) FROM information_schema.tables {OF_TABLE}", names)
    if not found or not (definition := define(path)):
        return
    [(sort, engine)] = found
    if sort not in ("BASE TABLE", "SYSTEM VERSIONED"):
        yield Fault(f"it is a {sort.lower()}, and the log has only tables' rows", "capture tables instead")
        return
    if engine != "innodb":
        yield _engine_fault(engine, f"ALTER TABLE {name} ENGINE = InnoDB")
    yield from _filter_faults(session, server, path)
    yield from _column_faults(definition)
    for (column,) in session.query(_OLD_TIMES, names):
        yield Fault(f"column {column} is stored in a format older than the log's", f"ALTER TABLE {name} FORCE")
    if _variables(session).get("innodb_native_foreign_keys") != "OFF":
        for (constraint,) in session.query(_CASCADES, names):
            yield Fault(
                f"the server does not log the changes that the foreign key {constraint} makes to it",
                "give the target the same foreign key, or change these rows by statements of their own",
                is_fatal=False,
            )


def _engine_fault(engine: str, fix: str) -> Fault:
    if engine in _ENGINES_WITHOUT_ROWS:
        return Fault(f"it has the engine {engine}, whose rows can change without the log", fix)
    lack = "a snapshot of it may repeat changes" if engine in ENGINES_THAT_LOG else "the log may not show all changes"
    return Fault(f"it has the engine {engine}, so {lack}", fix, is_fatal=False)


def _filter_faults(session: MySqlSession, server: Server, path: TablePath) -> Iterator[Fault]:
    try:
        status = session.query(server.status_sql)
    except Denied:  # That is a fault of the server's.
        return
    fold = str.lower if server.folds_names else str
    for _, _, only, ignored, *_ in status:
        if only and fold(path.database or "") not in fold(only).split(","):
            fix = f"add binlog_do_db = {path.database} to its option file, and restart it"
            yield Fault(f"the server logs only the databases {only}", fix)
        elif not only and fold(path.database or "") in fold(ignored).split(","):
            fix = f"take binlog_ignore_db = {path.database} from its option file, and restart it"
            yield Fault(f"the server does not log the database {path.database}", fix)


def _column_faults(definition: Definition) -> Iterator[Fault]:
    row_end = Notes.of(definition).row_end
    for number, column in definition.columns.items():
        place, native = f"column {column.name}", column.native or ""
        is_of_bytes = has_members(column) and charset_of(column.collation) == "binary"
        if not expected_slot(column) or native == "year(2)" or (is_of_bytes and ("?" in native or "x'" in native)):
            yield Fault(f"{place} is {native}, which Qanat cannot read from the log", "change the column's type")
        elif number == row_end and column.type.kind is not Kind.TIMESTAMP_TZ:
            yield Fault(
                f"{place} versions rows by transaction, so the server logs statements in place of rows",
                "version the table by TIMESTAMP(6) columns",
            )
