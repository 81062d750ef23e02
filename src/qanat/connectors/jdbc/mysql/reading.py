"""Bulk reads from MySQL: a table's rows in the binary protocol, and any others as text that Arrow casts."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import pymysql

from qanat.connectors.jdbc.dialect import Selection
from qanat.connectors.jdbc.mysql import binary_rows, errors, instants, types, wire
from qanat.connectors.jdbc.mysql.rows import split_columns
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.connectors.jdbc.mysql.settings import ZeroDates
from qanat.data import text
from qanat.data.batch import Batch, batch_bytes_for
from qanat.data.table import Column
from qanat.data.types import Kind
from qanat.model.errors import JobError

Blocks: TypeAlias = Iterator[Iterable[pa.Array]]

_CELL_BYTES = 8
"""What a NULL may take in Arrow, though it arrives as one bit."""
_ALL_IN_UNICODE = ("utf", "ucs2", "latin1", "binary")
"""The character sets in which every character has a place in Unicode."""
_ENDS_IN_ORDER = re.compile(r"\bORDER\s+BY\b(?!.*\b(?:LIMIT|OFFSET|FETCH|FOR|LOCK)\b)", re.IGNORECASE | re.DOTALL)


def read(session: MySqlSession, selection: Selection) -> Iterator[Batch]:
    columns = selection.table.columns
    names = [session.quote(column.name) for column in columns]
    zoned = [name for name, column in zip(names, columns, strict=True) if column.type.kind is Kind.TIMESTAMP_TZ]
    source, in_utc = instants.selecting(session, _source(session, selection), zoned)
    expressions = [in_utc.get(name) or _expression(name, column) for name, column in zip(names, columns, strict=True)]
    rest = f"FROM {source}{selection.ending}"
    query, own = f"SELECT {', '.join(expressions)} {rest}", selection.same_as if expressions == names else None
    # Only a base table has keys. An expression may be declared narrower than its values, which would then be cut.
    is_plain_table = bool(selection.table.keys) and not source.startswith("(")
    with session.translating():
        session.is_mid_result = True
        blocks = _binary_blocks(session, expressions, rest, columns) if is_plain_table else None
        for block in blocks or _text_blocks(session, own or query, columns, is_users_own=bool(own)):
            pairs = zip(block, columns, strict=True)
            zero_dates = session.settings.zero_dates
            typed = [typed_column(part, c, zero_dates) if part.type == pa.binary() else part for part, c in pairs]
            yield Batch.of(selection.table, typed)
        session.is_mid_result = False


def _text_blocks(session: MySqlSession, query: str, columns: Sequence[Column], *, is_users_own: bool) -> Blocks:
    fields = wire.start_query(session.connection, query)
    if is_users_own and [field.name for field in fields] != [column.name for column in columns]:
        raise JobError("the query's columns have changed since the job was prepared", fix="start a new job")
    for data, starts in _row_packets(session, columns):
        yield split_columns(data, starts, len(columns))


def _binary_blocks(
    session: MySqlSession, expressions: Sequence[str], rest: str, columns: Sequence[Column]
) -> Blocks | None:
    """None if the rows must be read as text."""
    connection = session.connection
    query = f"SELECT {', '.join(map(binary_rows.selected, expressions, columns))} {rest}"
    try:
        statement, fields = wire.prepare(connection, query)
    except pymysql.MySQLError as error:
        if errors.code_and_words(error)[0] in errors.PASSING:
            raise
        return None  # Not every server or proxy prepares statements. Any other fault will come again.

    def blocks() -> Blocks:
        for data, starts in _row_packets(session, columns):
            yield binary_rows.decode(data, starts, fields, columns)
        wire.forget(connection, statement)

    if binary_rows.are_decodable(fields, columns):
        if binary_rows.are_decodable(fields := wire.start_prepared(connection, statement), columns):
            return blocks()
        deque(_row_packets(session, columns), maxlen=0)  # A column has changed just now, or a proxy had guessed.
    wire.forget(connection, statement)
    return None


def _row_packets(session: MySqlSession, columns: Sequence[Column]) -> Iterator[wire.Rows]:
    block_bytes = batch_bytes_for(len(columns))
    block_rows = block_bytes // (_CELL_BYTES * len(columns))
    return wire.row_packets(session.connection, partial(_refuse_cut_values, session), block_bytes, block_rows)


def _source(session: MySqlSession, selection: Selection) -> str:
    """MariaDB drops the ORDER BY of a query that stands in brackets, unless it has a LIMIT."""
    if session.is_mariadb and selection.same_as and _ENDS_IN_ORDER.search(selection.same_as):
        return f"({selection.same_as} LIMIT {(1 << 64) - 1}) qanat_rows"
    return selection.source


def _refuse_cut_values(session: MySqlSession) -> None:
    for code, said in session.warnings():
        if variable := errors.CUT_WHEN_READ.get(code):
            raise JobError(f"the query lost part of a value: {said}", fix=f"raise the server's {variable}")


def _expression(name: str, column: Column) -> str:
    is_bits = (column.native or "").startswith("bit")
    match column.type.kind:
        case Kind.FLOAT:  # The server prints only six of its digits.
            return f"{name} * 1e0"
        case Kind.BOOLEAN if is_bits:
            return f"{name} + 0"
        case Kind.BYTES if is_bits:  # In some plans it would arrive as digits.
            return f"UNHEX(LPAD(HEX({name}), {2 * (column.length or 8)}, '0'))"
        case Kind.STRING if column.collation and not column.collation.startswith(_ALL_IN_UNICODE):
            # The server sends "?" for a character that Unicode lacks. Such a value is made to fail `typed_column`.
            unicode = f"CONVERT({name} USING utf8mb4)"
            is_whole = " = ".join(f"CHAR_LENGTH(REPLACE({form}, '?', ''))" for form in (name, unicode))
            return f"IF({is_whole}, CAST({unicode} AS BINARY), CONCAT(X'FF', CAST({name} AS BINARY)))"
    return name


def typed_column(raw: pa.Array, column: Column, zero_dates: ZeroDates) -> pa.Array:
    """From a binary array of the server's text for each value."""
    kind = column.type.kind
    if kind is Kind.BYTES:
        return raw
    try:
        values = raw.cast(pa.string()) if kind is Kind.STRING else raw.view(pa.string())
    except pa.ArrowInvalid:
        raise not_unicode(raw, column) from None
    if kind in types.DATED and zero_dates is ZeroDates.NULL:
        values = pc.if_else(pc.starts_with(values, "0000-00-00"), None, values)
    elif kind in types.DATED and zero_dates is ZeroDates.ROUND:
        values = pc.replace_substring(values, "0000-00-00", "0001-01-01")
    if (
        kind is Kind.BOOLEAN
        and (row := text.first_where(pc.invert(pc.match_substring_regex(values, "^[01]$")))) is not None
    ):
        raise JobError(
            f"the value {values[row]} is neither true nor false",
            at=f"column {column.name}",
            fix="set int_type_narrowing = false",
        )
    return instants.parse(values, column) if kind is Kind.TIMESTAMP_TZ else text.parse(values, column.type)


def not_unicode(raw: pa.Array, column: Column) -> JobError:
    value = next(value for value in raw.to_pylist() if value and value.decode(errors="ignore").encode() != value)
    stored = pa.array([value.removeprefix(b"\xff")])
    return JobError(
        f"the value {text.shown(stored, 0)} has a character that Unicode lacks",
        at=f"column {column.name}",
        fix="read it as bytes, with CAST(.. AS BINARY) in a query",
    )
