"""A connection on which the server sends its log.

mysql-replication makes the request and frames each event. Its own loop is not used: that reconnects in silence,
opens a second connection, and cannot say that nothing has come.
"""

from __future__ import annotations

import secrets
import select
import time
import zlib
from collections.abc import Iterator
from types import SimpleNamespace

from pymysql.protocol import MysqlPacket
from pymysqlreplication import BinLogStreamReader
from pymysqlreplication.packet import BinLogPacketWrapper

from qanat.connectors.cdc.log import QUIET_SECONDS, SILENCE_SECONDS, LostLog
from qanat.connectors.cdc.mysql import events
from qanat.connectors.cdc.mysql.events import Event, little
from qanat.connectors.jdbc.mysql import wire
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.model.errors import JobError, QanatError, TransientError

HEARTBEAT_SECONDS = 1
_CANNOT_SEND_LOG, _SAME_SERVER_ID = 1236, 4052
_MAX_PAYLOAD = 0xFFFFFF
_ERROR = 0xFF
_BODY = 1 + events.HEADER.size
_CRC_RESIDUE = 0x2144DF1C
"""The CRC-32 of any bytes that end in their own."""
_MADE_UP_BY_SENDER = (events.ROTATE, events.HEARTBEAT)
_HEADER_ONLY: tuple[object, ...] = ({}, SimpleNamespace(charset="utf8mb4"), (0, 0, 0), False, frozenset(), *[None] * 9)
"""Arguments with which the library reads no event's body."""


def random_server_id() -> int:
    """Far above those that people choose."""
    return (1 << 30) + secrets.randbelow(1 << 30)


class Dump:
    """It owns the session. Given `gtids`, the server finds the place itself."""

    def __init__(self, session: MySqlSession, server_id: int, file: str, offset: int, gtids: str | None) -> None:
        self._session = session
        self._server_id = server_id
        self._has_checksums = False
        try:
            self._request(file, offset, gtids)
        except BaseException:
            session.close()
            raise

    def _request(self, file: str, offset: int, gtids: str | None) -> None:
        session = self._session
        session.execute(  # The library knows only the older names, and not that an older file may have checksums.
            "SET @source_binlog_checksum = @@GLOBAL.binlog_checksum, "
            "@master_binlog_checksum = @@GLOBAL.binlog_checksum, @source_heartbeat_period = %s",
            [HEARTBEAT_SECONDS * 10**9],
        )
        if session.is_mariadb and gtids is not None:
            session.execute("SET @slave_connect_state = %s, @slave_gtid_strict_mode = 1", [gtids])
        reader = BinLogStreamReader(
            {},
            self._server_id,
            pymysql_wrapper=lambda **_: session.connection,
            blocking=True,
            resume_stream=True,
            log_file=file,
            log_pos=offset,
            auto_position=None if session.is_mariadb else gtids,
            slave_heartbeat=HEARTBEAT_SECONDS,
            enable_logging=False,
        )
        with session.translating():
            reader._BinLogStreamReader__connect_to_stream()
        wire.socket_of(session.connection).settimeout(SILENCE_SECONDS)

    def __iter__(self) -> Iterator[Event | None]:
        """None: nothing whole has come for `QUIET_SECONDS`."""
        data, long_packet = bytearray(), bytearray()
        for received in self._blocks():
            if not received:
                yield None
                continue
            data += received
            at, size = 0, len(data)
            while at + 4 <= size and (end := at + 4 + (data[at] | data[at + 1] << 8 | data[at + 2] << 16)) <= size:
                packet, at = data[at + 4 : end], end
                if len(packet) == _MAX_PAYLOAD:
                    long_packet += packet
                    continue
                if long_packet:
                    packet, long_packet = long_packet + packet, bytearray()
                yield self._event(bytes(packet))
            del data[:at]

    def _blocks(self) -> Iterator[bytes]:
        """Only time spent waiting counts as silence, since the reader may pause for hours."""
        connection, poll, silent_seconds = self._session.connection, select.poll(), 0.0
        poll.register(wire.socket_of(connection), select.POLLIN)
        while connection.open:
            began = time.monotonic()
            if poll.poll(QUIET_SECONDS * 1000):
                with self._session.translating():
                    block = wire.receive(connection)
                silent_seconds = 0
                yield block
                continue
            silent_seconds += min(time.monotonic() - began, 2 * QUIET_SECONDS)  # We may have been the one asleep.
            if silent_seconds >= SILENCE_SECONDS:
                raise TransientError(
                    f"the server has sent neither changes nor a heartbeat for {SILENCE_SECONDS} s",
                    fix="check the server and the network, and resume the job",
                )
            yield b""
        raise TransientError("the connection for the binary log is closed")

    def _event(self, packet: bytes) -> Event:
        if packet[0]:
            raise self._ending(packet)
        framed = BinLogPacketWrapper(MysqlPacket(packet, "utf8"), *_HEADER_ONLY)
        kind, end = framed.event_type, len(packet)
        if kind == events.FORMAT:
            self._has_checksums = packet[-5] == 1
        elif self._has_checksums or kind in _MADE_UP_BY_SENDER:
            if zlib.crc32(packet[1:]) == _CRC_RESIDUE:
                end -= 4
            elif kind not in _MADE_UP_BY_SENDER:
                raise TransientError(
                    f"the binary log's event that ends at offset {framed.log_pos} fails its checksum",
                    fix="if it does so again, check the file with mysqlbinlog --verify-binlog-checksum",
                )
        return Event(kind, framed.timestamp, framed.server_id, framed.log_pos, framed.flags, packet[_BODY:end])

    def _ending(self, packet: bytes) -> QanatError:
        if packet[0] != _ERROR:
            return TransientError("the server has stopped sending its binary log", fix="resume the job once it is up")
        code, said = little(packet[1:3]), packet[9 if packet[3:4] == b"#" else 3 :].decode(errors="replace")
        if code == _SAME_SERVER_ID or "same server_uuid/server_id" in said:
            return JobError(
                f"another reader of the binary log has taken server-id {self._server_id}",
                fix="give each job and replica a server-id of its own, or leave the option out",
            )
        if code == _CANNOT_SEND_LOG and "max_allowed_packet" not in said:
            return LostLog(f"the server cannot send its binary log from there: {said}")
        return self._session.error(code, said)

    def close(self) -> None:
        self._session.close()
