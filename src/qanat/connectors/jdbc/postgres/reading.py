"""Bulk reads from PostgreSQL, by binary `COPY`. A type that `binary.py` does not decode is selected as its text."""

from __future__ import annotations

import select
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial

import psycopg
import pyarrow as pa

from qanat.connectors.jdbc.dialect import Selection
from qanat.connectors.jdbc.postgres import arrays, binary
from qanat.connectors.jdbc.postgres.catalog import PostgresCatalog
from qanat.connectors.jdbc.postgres.session import PostgresSession
from qanat.connectors.jdbc.postgres.types import is_read_as_binary
from qanat.data import text
from qanat.data.batch import Batch, EncodedBatch, Layout, batch_bytes_for
from qanat.data.table import Column
from qanat.data.types import Kind
from qanat.model.errors import JobError

_POLL_MILLISECONDS = 100
"""TLS may hold decrypted bytes that the socket no longer shows, so a wait for the socket must be short."""


def read(session: PostgresSession, selection: Selection) -> Iterator[Batch]:
    table = selection.table
    expressions = ", ".join(_expression(session.quote(column.name), column) for column in table.columns)
    query = f"SELECT {expressions} FROM {selection.source}{selection.ending}"
    is_all_binary = all(map(is_read_as_binary, table.columns))
    last: EncodedBatch | None = None
    is_decoding_wanted = not is_all_binary
    # A transaction's lock keeps the types as they are found here.
    with nullcontext() if session.is_in_transaction else session.transaction():
        _require_unchanged(PostgresCatalog(session).result_columns(query), table.columns)
        statement = f"COPY ({query}) TO STDOUT (FORMAT binary)"
        for data, row_sizes in _copy_out(session, statement, batch_bytes_for(len(table.columns))):
            decode = partial(_decode, data, row_sizes, table.columns)
            # If the sinks decode these batches anyway, it is better done here, while they write.
            is_decoding_wanted = is_decoding_wanted or (last is not None and last.is_decoded)
            if is_decoding_wanted:
                yield Batch.of(table, decode())
            else:
                layout = Layout(row_sizes, decode)
                yield (last := EncodedBatch(table, binary.ENCODING, data, len(row_sizes), decode, layout))


def _require_unchanged(found: Sequence[Column], expected: Sequence[Column]) -> None:
    """Binary values do not say what they are, so those of another type would be misread."""
    for now, then in zip(found, expected, strict=True):
        if is_read_as_binary(then) and now.native != then.native:
            raise JobError(
                f"its type has changed from {then.native} to {now.native} since the job was prepared",
                at=f"column {then.name}",
                fix="start a new job",
            )


def _copy_out(session: PostgresSession, statement: str, batch_bytes: int) -> Iterator[tuple[bytearray, list[int]]]:
    """Rows, and the size of each. psycopg's own iterator would cost more than all the rest of a copy."""
    connection = session.connection
    libpq = connection.pgconn
    readable, silent_seconds = select.poll(), 0.0
    with session.translating():
        readable.register(libpq.socket, select.POLLIN)
        session.call(partial(libpq.send_query, statement.encode()))
        next_row, data, sizes, is_first = libpq.get_copy_data, bytearray(), [], True
        while True:
            size, row = next_row(1)
            while size > 0:
                data += row
                sizes.append(size)
                size, row = next_row(1)
            if is_first and sizes:  # The header comes with the first row.
                del data[: len(binary.HEADER)]
                sizes[0] -= len(binary.HEADER)
                is_first = False
            if sizes and sizes[-1] == len(binary.TRAILER):
                del data[-sizes.pop() :]
            if size < 0:
                break
            if len(data) >= batch_bytes:
                yield data, sizes
                data, sizes = bytearray(), []
            silent_seconds = 0 if readable.poll(_POLL_MILLISECONDS) else silent_seconds + _POLL_MILLISECONDS / 1000
            if connection.socket_seconds and silent_seconds >= connection.socket_seconds:
                raise psycopg.OperationalError("no rows came")
            libpq.consume_input()
    session.call(lambda: None)  # An error in mid-stream is told only now.
    if sizes:
        yield data, sizes


def _expression(name: str, column: Column) -> str:
    if is_read_as_binary(column):
        return name
    if column.native == "inet":  # Its cast would add a mask that the value does not show.
        return f"nullif(concat({name}), '')"
    return f"{name}::numeric::text" if column.native == "money" else f"{name}::text"


def _decode(
    data: bytearray, row_sizes: Sequence[int], columns: Sequence[Column], count: int | None = None
) -> list[pa.Array]:
    columns = columns[:count]
    raw = binary.split_columns(data, row_sizes, len(columns))
    return [
        binary.decode(values, column.type) if is_read_as_binary(column) else from_text(values.view(pa.string()), column)
        for values, column in zip(raw, columns, strict=True)
    ]


def from_text(values: pa.Array, column: Column) -> pa.Array:
    if column.type.kind is Kind.ARRAY:
        return arrays.parse(values, column.type.children[0])
    return text.parse(values, column.type)
