"""The binary log's events, and what is read from those that hold no rows."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from qanat.model.errors import JobError

QUERY, STOP, ROTATE, FORMAT, XID, LOAD_QUERY, TABLE_MAP = 2, 3, 4, 15, 16, 18, 19
INCIDENT, HEARTBEAT, GTID, ANONYMOUS_GTID, PREVIOUS_GTIDS = 26, 27, 33, 34, 35
XA_PREPARE, PARTIAL_UPDATE, PAYLOAD, TAGGED_GTID = 38, 39, 40, 42
MARIADB_GTID, MARIADB_GTID_LIST, COMPRESSED_QUERY = 162, 163, 165
WITHOUT_EFFECT = {STOP, 5, 9, 11, 13, 14, 17, 28, 29, 36, 37, 160, 161, 164}
"""Context for logged statements, comments on rows, and the notes of Group Replication and of crash recovery."""
FIRST_OFFSET = 4
HEADER = struct.Struct("<IBIIIH")
"""Time, kind, server id, size, end, flags."""
IGNORABLE = 0x80

_QUERY_HEADER = struct.Struct("<8xBHH")
_LOAD_HEADER_BYTES = 13
_OPTIONS, _SQL_MODE, _CHARSETS, _DATABASES = 0, 1, 4, 12
_EXPLICIT_TIMESTAMPS, _UTF8MB4_COLLATION, _ALTER_PHASE = 16, 18, 130
_SETTING_BYTES = {0: 4, 1: 8, 3: 4, 4: 6, 7: 2, 8: 2, 9: 8, 10: 4, 13: 3, 16: 1, 17: 8, 18: 2, 19: 1, 20: 1}
_SETTING_BYTES |= {128: 3, 129: 8, 130: 1}
_SETTING_TEXTS = {5: 1, 6: 1, 11: 2}
_TOO_MANY_DATABASES = 254
_MARIADB_EXPLICIT_TIMESTAMPS = 1 << 24
_ALTER_STARTED_OR_UNDONE = 2 | 8
_LENGTH_BYTES = {252: 2, 253: 3, 254: 8}
_COMPRESSION_FIELD, _ZSTD = 2, 0


class Event(NamedTuple):
    kind: int
    time: int
    server_id: int
    end: int
    """The low 32 bits of the offset after it; 0 if it has no place of its own in a file."""
    flags: int
    body: bytes


class Query(NamedTuple):
    """A logged statement, and the settings of its session."""

    sql: bytes
    database: str
    has_failed: bool
    sql_mode: int
    client_collation: int
    utf8mb4_collation: int
    has_explicit_timestamps: bool
    is_tentative: bool
    """MariaDB may log an ALTER as it starts, and again as it commits or is undone."""


def little(data: bytes) -> int:
    return int.from_bytes(data, "little")


def packed_number(data: bytes, at: int) -> tuple[int, int]:
    """And where it ends."""
    width = _LENGTH_BYTES.get(data[at], 0)
    return little(data[at + 1 : at + 1 + width]) if width else data[at], at + 1 + width


def inflated(data: bytes) -> bytes:
    """MariaDB's compressed events and columns start with a byte of flags and the length of the original."""
    if not data or not data[0]:
        return data[1:]
    is_bare = data[0] & 8
    return zlib.decompress(data[1 + (data[0] & 7) :], -zlib.MAX_WBITS if is_bare else zlib.MAX_WBITS)


def query_of(event: Event) -> Query:
    body = event.body
    name_bytes, error_code, setting_bytes = _QUERY_HEADER.unpack_from(body)
    start = _QUERY_HEADER.size + (_LOAD_HEADER_BYTES if event.kind == LOAD_QUERY else 0)
    name = start + setting_bytes
    settings = dict(_settings(body[start:name]))
    sql = body[name + name_bytes + 1 :]
    return Query(
        inflated(sql) if event.kind == COMPRESSED_QUERY else sql,
        body[name : name + name_bytes].decode(),
        error_code != 0,
        settings.get(_SQL_MODE, 0),
        settings.get(_CHARSETS, 0) & 0xFFFF,
        settings.get(_UTF8MB4_COLLATION, 0),
        bool(settings.get(_EXPLICIT_TIMESTAMPS, settings.get(_OPTIONS, 0) & _MARIADB_EXPLICIT_TIMESTAMPS)),
        bool(settings.get(_ALTER_PHASE, 0) & _ALTER_STARTED_OR_UNDONE),
    )


def plain_sql(body: bytes) -> bytes:
    """Of a `QUERY` event. Most say only BEGIN, and need no settings."""
    name_bytes, _, setting_bytes = _QUERY_HEADER.unpack_from(body)
    return body[_QUERY_HEADER.size + setting_bytes + name_bytes + 1 :]


def _settings(data: bytes) -> Iterator[tuple[int, int]]:
    """As far as the first unknown one: servers write the newest last."""
    at = 0
    while at < len(data):
        code, at = data[at], at + 1
        if size := _SETTING_BYTES.get(code):
            yield code, little(data[at : at + size])
            at += size
        elif code in _SETTING_TEXTS:
            for _ in range(_SETTING_TEXTS[code]):
                at += 1 + data[at]
        elif code == _DATABASES:
            count, at = data[at], at + 1
            for _ in range(count % _TOO_MANY_DATABASES):
                at = data.index(0, at) + 1
        else:
            return


def unpacked(payload: Event) -> Iterator[Event]:
    """The events of one of MySQL's compressed transactions, one at a time. They all end where it does."""
    body, at = payload.body, 0
    while field := body[at]:
        size, at = packed_number(body, at + 1)
        if field == _COMPRESSION_FIELD and packed_number(body, at)[0] != _ZSTD:
            raise JobError(
                "a transaction is compressed by something other than zstd",
                fix="SET PERSIST binlog_transaction_compression = OFF",
            )
        at += size
    with pa.CompressedInputStream(pa.BufferReader(memoryview(body)[at + 1 :]), "zstd") as stream:
        while header := stream.read(HEADER.size):
            time, kind, server_id, size, _, flags = HEADER.unpack(header)
            yield Event(kind, time, server_id, payload.end, flags, stream.read(size - HEADER.size))
