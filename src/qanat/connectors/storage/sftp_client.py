"""Paramiko's SFTP client, with transfers that keep many requests under way and check every answer.

Paramiko's own prefetch has no bound on memory, and its pipelined writes and its `close` drop errors.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import paramiko
from paramiko import sftp
from paramiko.message import Message

from qanat.connectors.storage.session import Denied, Failure, Missing, Refusal, Unsupported
from qanat.connectors.storage.streams import Chunks

_REQUEST_BYTES = 1 << 15
"""The most that every server must take."""
_MOST_REQUESTS = 128
WINDOW_BYTES = 2 * _MOST_REQUESTS * _REQUEST_BYTES
_FSYNC = "fsync@openssh.com"
_REFUSALS = {
    sftp.SFTP_NO_SUCH_FILE: Missing,
    sftp.SFTP_PERMISSION_DENIED: Denied,
    sftp.SFTP_OP_UNSUPPORTED: Unsupported,
    sftp.SFTP_FAILURE: Failure,
    sftp.SFTP_NO_CONNECTION: ConnectionError,
    sftp.SFTP_CONNECTION_LOST: ConnectionError,
}


class _EndOfFile(EOFError):
    """The server's answer, where a plain `EOFError` is a lost connection."""


class SftpClient(paramiko.SFTPClient):
    # Private to paramiko, and so missing from its stubs.
    _request: Any
    _async_request: Any
    _read_response: Any

    def __init__(self, channel: paramiko.Channel) -> None:
        self._answers: dict[int, tuple[int, Message]] = {}
        self._greeting = b""
        super().__init__(channel)

    def offers(self, extension: str) -> bool:
        """Some servers hang up when asked for one that they lack."""
        return extension.encode() in self._greeting

    def chunks(self, path: str, start: int, end: int, wanted: int) -> Chunks:
        with self._opened(path, sftp.SFTP_FLAG_READ) as (handle, pending), suppress(_EndOfFile):
            asked_to = position = start
            while position < end:
                # The more that has been read in a row, the more is likely to be.
                ahead = min(max(wanted, position - start), _MOST_REQUESTS * _REQUEST_BYTES)
                while asked_to < min(end, position + ahead):
                    pending.append(self._ask_to_read(handle, asked_to, _REQUEST_BYTES))
                    asked_to += _REQUEST_BYTES
                due = min(position + _REQUEST_BYTES, end)
                while position < due:
                    if not (data := self._answer(pending.popleft()).get_string()[: due - position]):
                        return
                    position += len(data)
                    if position < due:  # A server may give less than it was asked for.
                        pending.appendleft(self._ask_to_read(handle, position, due - position))
                    yield data

    def upload(self, file: BinaryIO, path: str) -> None:
        flags = sftp.SFTP_FLAG_WRITE | sftp.SFTP_FLAG_CREATE | sftp.SFTP_FLAG_TRUNC
        with self._opened(path, flags) as (handle, pending):
            offset = 0
            while data := file.read(_REQUEST_BYTES):
                pending.append(self._async_request(self, sftp.CMD_WRITE, handle, sftp.int64(offset), data))
                offset += len(data)
                if len(pending) == _MOST_REQUESTS:
                    self._answer(pending.popleft())
            while pending:
                self._answer(pending.popleft())
            if self.offers(_FSYNC):
                with suppress(Unsupported, Denied):
                    self._request(sftp.CMD_EXTENDED, _FSYNC, handle)

    @contextmanager
    def _opened(self, path: str, flags: int) -> Iterator[tuple[bytes, deque[int]]]:
        """Its handle, and a place for the requests that await an answer."""
        handle = self._request(sftp.CMD_OPEN, path, flags, paramiko.SFTPAttributes())[1].get_string()
        pending: deque[int] = deque()
        try:
            yield handle, pending
        except (Refusal, GeneratorExit):
            self._close_file(handle, pending)
            raise
        self._close_file(handle, pending)

    def _close_file(self, handle: bytes, pending: deque[int]) -> None:
        for number in pending:
            with suppress(Refusal, _EndOfFile):
                self._answer(number)
        self._request(sftp.CMD_CLOSE, handle)

    def _ask_to_read(self, handle: bytes, offset: int, count: int) -> int:
        number: int = self._async_request(self, sftp.CMD_READ, handle, sftp.int64(offset), count)
        return number

    def _answer(self, number: int) -> Message:
        while number not in self._answers:
            self._read_response()
        kind, message = self._answers.pop(number)
        if kind == sftp.CMD_STATUS:
            self._convert_status(message)
        return message

    def _read_packet(self) -> tuple[int, bytes]:
        kind, data = super()._read_packet()  # type: ignore[misc]
        if kind == sftp.CMD_VERSION:
            self._greeting = data
        return kind, data

    def _async_response(self, kind: int, message: Message, number: int) -> None:
        self._answers[number] = kind, message

    def _convert_status(self, message: Message) -> None:
        code, words = message.get_int(), message.get_string()
        if code == sftp.SFTP_EOF:
            raise _EndOfFile
        if code != sftp.SFTP_OK:
            raise _REFUSALS.get(code, Refusal)(words.decode(errors="replace") or f"status {code}")
