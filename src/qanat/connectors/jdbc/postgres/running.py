"""Runs a statement that a user wrote, and reads its rows one at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg import generators
from psycopg.pq import ExecStatus

from qanat.connectors.jdbc.session import Result, TextRow
from qanat.model.errors import JobError

_BOOLEAN_OID = 16
_COPYING = (ExecStatus.COPY_IN, ExecStatus.COPY_OUT, ExecStatus.COPY_BOTH)


def run(
    connection: psycopg.Connection[Any], sql: str, values: Sequence[object], limit: int, may_end_early: bool
) -> Result:
    # The server itself binds values only in queries and changes of rows, and not in SET or CREATE.
    sql = psycopg.ClientCursor(connection).mogrify(sql, values)
    if not may_end_early:
        return _run(connection, sql, limit)
    with connection.transaction():
        _run(connection, f"DECLARE qanat_rows NO SCROLL CURSOR FOR {sql}", 0)
        result = _run(connection, f"FETCH {limit + 1} FROM qanat_rows", limit)
        _run(connection, "CLOSE qanat_rows", 0)
    return result


def _run(connection: psycopg.Connection[Any], sql: str, limit: int) -> Result:
    client = connection.pgconn
    client.send_query_params(sql.encode(), None)  # Sent this way, it cannot be more than one statement.
    client.set_single_row_mode()
    connection.wait(generators.send(client))
    rows: list[TextRow] = []
    last = None
    while result := connection.wait(generators.fetch(client)):
        if result.status in _COPYING:
            raise JobError("a step has nothing to copy from or to", fix="use a SeaTunnel step, or psql in a Shell step")
        if result.status != ExecStatus.SINGLE_TUPLE:
            last = result
        elif len(rows) < limit:
            rows.append([_text(result.get_value(0, n), result.ftype(n)) for n in range(result.nfields)])
        if (
            result.status == ExecStatus.FATAL_ERROR
            and result.error_field(psycopg.pq.DiagnosticField.SEVERITY_NONLOCALIZED) != b"ERROR"
        ):
            break  # The connection is lost, and reading on would hide why.
    assert last is not None
    if last.status == ExecStatus.FATAL_ERROR:
        error = psycopg.errors.error_from_result(last)
        raise error if error.sqlstate else psycopg.OperationalError(str(error))
    columns = [(last.fname(n) or b"").decode(errors="replace") for n in range(last.nfields)]
    return Result(columns, rows, last.command_tuples or len(rows))


def _text(value: bytes | None, type_oid: int) -> str | None:
    if value is None:
        return None
    return str(value == b"t").lower() if type_oid == _BOOLEAN_OID else value.decode(errors="replace")
