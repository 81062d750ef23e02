"""Runs a statement that a user wrote, and reads its rows one at a time."""

from __future__ import annotations

from collections.abc import Sequence

from pymysql.cursors import SSCursor

from qanat.connectors.jdbc.mysql import wire
from qanat.connectors.jdbc.session import Result
from qanat.model.errors import JobError


def run(connection: wire.Connection, sql: str, values: Sequence[object], limit: int, may_end_early: bool) -> Result:
    if not may_end_early:
        return _run(connection, sql, values, limit)
    _run(connection, "SET sql_select_limit = %s", [limit + 1], 0)
    result = _run(connection, sql, values, limit)
    _run(connection, "SET sql_select_limit = DEFAULT", [], 0)
    return result


def _run(connection: wire.Connection, sql: str, values: Sequence[object], limit: int) -> Result:
    cursor = connection.cursor(SSCursor)
    decoders, connection.decoders = connection.decoders, {}  # Values stay as the server writes them.
    try:
        changed = cursor.execute(sql, tuple(values))
        columns = [column[0] for column in cursor.description or ()]
        result = Result.of(columns, cursor.fetchall_unbuffered(), limit) if columns else Result([], [], changed)
        cursor.close()  # Reads a procedure's later results, any of which may be an error.
    except RuntimeError:
        raise JobError("a step sends no local file", fix="use a SeaTunnel step, or mysql in a Shell step") from None
    finally:
        connection.decoders = decoders
    return result
