"""The exchanges that PyMySQL does row by row, from a file, or not at all.

PyMySQL connects, authenticates and encrypts. This is the only module that uses its private methods.
"""

from __future__ import annotations

import ssl
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypeAlias

import pymysql
from pymysql.constants import COMMAND, CR
from pymysql.protocol import FieldDescriptorPacket, OKPacketWrapper

Connection: TypeAlias = Any
Field: TypeAlias = Any
Rows: TypeAlias = tuple[bytearray, list[int]]
"""Row packets, and the place in them where each row starts."""

_HEADER = 4
_MAX_PAYLOAD = 0xFFFFFF
_EOF, _ERROR = 0xFE, 0xFF
_COM_RESET_CONNECTION = 0x1F
_UPLOAD_PACKET_BYTES = 1 << 16


def socket_of(connection: Connection) -> Any:
    return connection._sock


def use_tls(connection: Connection, context: ssl.SSLContext, is_required: bool) -> None:
    """PyMySQL's own optional TLS loads every system certificate, only to verify nothing."""
    connection.ssl, connection.ctx, connection._ssl_required = True, context, is_required


def set_read_timeout(connection: Connection, seconds: float | None) -> None:
    connection._read_timeout = connection._write_timeout = seconds


def say_goodbye(connection: Connection) -> None:
    """Close, without waiting long on a server that has stopped reading."""
    if connection.open:
        set_read_timeout(connection, 1)
        connection.close()


def reset(connection: Connection) -> None:
    """Rolls back, and drops the session's variables, locks and temporary tables."""
    connection._execute_command(_COM_RESET_CONNECTION, b"")
    connection._read_ok_packet()


def describe(connection: Connection, query: str) -> list[Field]:
    """A statement's result columns, without running it."""
    statement, fields = prepare(connection, query)
    forget(connection, statement)
    return fields


def prepare(connection: Connection, query: str) -> tuple[int, list[Field]]:
    """The statement's number, and its result columns."""
    connection._execute_command(COMMAND.COM_STMT_PREPARE, query)
    statement, column_count, parameter_count = connection._read_packet().read_struct("<xIHH")
    _fields(connection, parameter_count)
    return statement, _fields(connection, column_count)


def forget(connection: Connection, statement: int) -> None:
    connection._execute_command(COMMAND.COM_STMT_CLOSE, struct.pack("<I", statement))


def _fields(connection: Connection, count: int) -> list[Field]:
    fields = [connection._read_packet(FieldDescriptorPacket) for _ in range(count)]
    if count:
        connection._read_packet()  # EOF
    return fields


def start_query(connection: Connection, query: str) -> list[Field]:
    connection._execute_command(COMMAND.COM_QUERY, query)
    return _fields(connection, connection._read_packet().read_length_encoded_integer())


def start_prepared(connection: Connection, statement: int) -> list[Field]:
    """One without parameters. Its rows come in the binary protocol."""
    no_cursor, once = 0, 1
    connection._execute_command(COMMAND.COM_STMT_EXECUTE, struct.pack("<IBI", statement, no_cursor, once))
    return _fields(connection, connection._read_packet().read_length_encoded_integer())


def row_packets(
    connection: Connection, on_warnings: Callable[[], None], block_bytes: int, block_rows: int
) -> Iterator[Rows]:
    """The rest of a started query, in blocks that end at either limit. Only packets' headers are read here.

    If the query warned, `on_warnings` is called before the last block, with the connection free.
    """
    data, starts, at = bytearray(), list[int](), 0
    while True:
        at = _find_rows(data, at, starts)
        size = _size_of_whole_packet(data, at)
        if size is None and at < block_bytes and len(starts) < block_rows:
            data += receive(connection)
            continue
        if size is not None and size < _MAX_PAYLOAD:  # Whole, and yet not a row: the end.
            if _warning_count(bytes(data[at + _HEADER : at + _HEADER + size])):
                on_warnings()
            if starts:
                yield data, starts
            return
        if starts:
            yield data, starts
        data, starts, at = data[at:], [], 0
        if size == _MAX_PAYLOAD:
            row, data = _long_row(connection, data)
            yield row, [0]


def _find_rows(data: bytearray, at: int, starts: list[int]) -> int:
    """Adds the starts of the whole one-packet rows from `at` on, and says where they end. It runs for every row."""
    known = len(starts)
    with suppress(IndexError):
        while True:
            size = data[at]
            if data[at + 1] or data[at + 2]:
                size += data[at + 1] << 8 | data[at + 2] << 16
                if size == _MAX_PAYLOAD:
                    break
            at += _HEADER
            starts.append(at)
            at += size
    # What is no whole row can only come last: a part of a packet, the end, and after that an error's parting word.
    if at > len(data):
        at = starts.pop() - _HEADER
    while len(starts) > known and data[starts[-1]] >= _EOF:
        at = starts.pop() - _HEADER
    return at


def _size_of_whole_packet(data: bytearray, at: int) -> int | None:
    """None until all of it has arrived."""
    size = int.from_bytes(data[at : at + 3], "little")
    return size if at + _HEADER + size <= len(data) else None


def _warning_count(last_packet: bytes) -> int:
    if last_packet[0] == _ERROR:
        pymysql.err.raise_mysql_exception(last_packet)
    return int.from_bytes(last_packet[1:3], "little")


def _long_row(connection: Connection, data: bytearray) -> tuple[bytearray, bytearray]:
    """A row of 16 MB or more comes as full packets, and then a shorter one."""
    row = bytearray()
    while True:
        while (size := _size_of_whole_packet(data, 0)) is None:
            data += receive(connection)
        row += data[_HEADER : _HEADER + size]
        del data[: _HEADER + size]
        if size < _MAX_PAYLOAD:
            return row, data


def receive(connection: Connection) -> bytes:
    try:
        data: bytes = connection._rfile.read1(1 << 18)
    except OSError as error:
        raise pymysql.OperationalError(CR.CR_SERVER_LOST, f"Lost connection during a query ({error})") from None
    if not data:
        raise pymysql.OperationalError(CR.CR_SERVER_LOST, "Lost connection during a query")
    return data


def load_data(connection: Connection, statement: str, data: memoryview) -> tuple[int, int]:
    """Counts of rows and of warnings. Whatever file the server asks for, it gets `data` and nothing else."""
    connection._execute_command(COMMAND.COM_QUERY, statement)
    if not connection._read_packet().is_load_local_packet():
        raise pymysql.OperationalError(CR.CR_COMMANDS_OUT_OF_SYNC, "the server did not ask for the rows")
    for start in range(0, len(data), _UPLOAD_PACKET_BYTES):
        connection.write_packet(data[start : start + _UPLOAD_PACKET_BYTES])
    connection.write_packet(b"")
    done: Any = OKPacketWrapper(connection._read_packet())
    return done.affected_rows, done.warning_count
