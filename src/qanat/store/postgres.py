"""What keeps a PostgreSQL store unblocked when one of its clients freezes, or its primary moves."""

from __future__ import annotations

import os
import socket
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from qanat.model.errors import ConfigError

URL_FIX = "set QANAT_STORE to postgresql://user:password@host:5432/database, or unset it for the embedded store"
_READ_ONLY = "25006"
_END_TRANSACTIONS = sa.text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = :name AND usename = current_user AND xact_start IS NOT NULL AND pid <> pg_backend_pid()
""")


def url_of(text: str, client_id: str, lease_seconds: int) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise ConfigError("this is not a URL", at="QANAT_STORE", fix=URL_FIX) from None
    if "@" in f"{url.host}{url.database}":  # The rest of a password, which errors would show as the host.
        raise ConfigError("this URL has more than one @", at="QANAT_STORE", fix="write @ in a password as %40")
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise ConfigError("a shared store must be PostgreSQL", at="QANAT_STORE", fix=URL_FIX)
    # A process that freezes in a transaction must not block its successor for longer than a lease.
    timeouts = f"-c lock_timeout={lease_seconds // 2}s -c idle_in_transaction_session_timeout={lease_seconds // 2}s"
    # A plan that was cached while the store was small would read whole tables after a burst.
    planning = "-c plan_cache_mode=force_custom_plan -c jit=off"
    # Statistics take a new run for a small one. Only an index scan stops at its LIMIT whatever they say.
    # Every join is by key, and one by hashing or merging would read a whole index instead.
    scanning = "-c enable_bitmapscan=off -c enable_seqscan=off -c enable_hashjoin=off -c enable_mergejoin=off"
    settings = {
        "connect_timeout": str(lease_seconds),
        "keepalives_idle": str(lease_seconds),
        "keepalives_interval": "2",
        "tcp_user_timeout": str(lease_seconds * 2000),
        "target_session_attrs": "read-write",
        **url.query,
        "application_name": _name_of(client_id),
        "options": f"{timeouts} {planning} {scanning} -c synchronous_commit=on {url.query.get('options', '')}",
    }
    return url.set(drivername="postgresql+psycopg", query=settings)


def address_of(url: sa.URL) -> str:
    """Without the account. Hosts in the query win, as they do for libpq."""
    hosts = ",".join(url.normalized_query.get("host", ())) or f"{url.host or 'localhost'}:{url.port or 5432}"
    return f"{hosts}/{url.database or ''}"


def new_engine(url: sa.URL, **pooling: Any) -> sa.Engine:
    engine = sa.create_engine(url, isolation_level="READ COMMITTED", max_overflow=0, **pooling)
    engine.dialect.use_insertmanyvalues_wo_returning = True  # Many rows a statement, since there is no pipeline.
    sa.event.listen(engine, "do_executemany", _one_at_a_time)
    sa.event.listen(engine, "handle_error", _leave_a_former_primary)
    return engine


def begin(connection: sa.Connection, *, is_writing: bool) -> None:
    """Each statement has its own snapshot anyway, so around reads BEGIN and COMMIT would only be two round trips."""
    driver: Any = connection.connection.driver_connection
    if driver.autocommit == is_writing:
        driver.autocommit = not is_writing


def own_address(connection: sa.Connection) -> str:
    driver: Any = connection.connection.driver_connection
    with socket.socket(fileno=os.dup(driver.fileno())) as twin:
        return "127.0.0.1" if twin.family == socket.AF_UNIX else str(twin.getsockname()[0])


def end_transactions_of(connection: sa.Connection, client_id: str) -> None:
    """A client that froze in the middle of a message is not idle, so no timeout takes its locks away."""
    if connection.dialect.name == "postgresql":
        connection.execute(_END_TRANSACTIONS, {"name": _name_of(client_id)})


def _name_of(client_id: str) -> str:
    return f"qanat store {client_id}"


def _one_at_a_time(cursor: Any, statement: str, rows: Sequence[Any], context: object) -> bool:
    """psycopg would pipeline them, and a client that freezes in a pipeline never counts as idle."""
    for parameters in rows:
        cursor.execute(statement, parameters)
    return True


def _leave_a_former_primary(context: sa.engine.ExceptionContext) -> None:
    if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
        context.is_disconnect = True
