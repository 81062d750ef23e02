"""The streams of a remote storage: a download that can seek, and a file that is written here first."""

from __future__ import annotations

import io
import os
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

from qanat.connectors.storage.contract import NewFile
from qanat.model.errors import TransientError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

Chunks: TypeAlias = Generator[bytes, None, None]

BUFFER_BYTES = 1 << 16
_MOST_SKIPPED_BYTES = 1 << 18
"""Reading past a gap this small costs less than asking anew."""


def download(place: str, size: int, chunks: Callable[[int, int], Chunks]) -> BinaryIO:
    """`chunks(start, wanted)` gives the file from `start` on. The caller needs `wanted` bytes, and perhaps all."""
    return io.BufferedReader(_Download(place, size, chunks), BUFFER_BYTES)


def changed(place: str) -> TransientError:
    fix = "let whoever writes it use a name that starts with a dot, and rename it when it is whole"
    return TransientError("it changed while it was being read", at=place, fix=fix, code="COMMON-01")


class _Download(io.RawIOBase):
    def __init__(self, place: str, size: int, chunks: Callable[[int, int], Chunks]) -> None:
        self.name = place
        self._size = size
        self._start = chunks
        self._position = 0
        self._chunks: Chunks | None = None
        self._held = memoryview(b"")
        self._fetched_to = 0
        """Where `_held` ends."""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError("a place before the start of the file was asked for")
        self._position = position
        return position

    def readall(self) -> bytes:
        return b"".join(iter(lambda: bytes(self._take(self._size)), b""))

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        target = memoryview(buffer).cast("B")
        piece = self._take(len(target))
        target[: len(piece)] = piece
        return len(piece)

    def close(self) -> None:
        self._stop()
        super().close()

    def _take(self, most: int) -> memoryview:
        if self._position >= self._size:
            return memoryview(b"")
        if not self._fetched_to - len(self._held) <= self._position <= self._fetched_to + _MOST_SKIPPED_BYTES:
            self._stop()
        while not self._held or self._position >= self._fetched_to:
            self._fetch(most)
        piece = self._held[self._position - self._fetched_to :][:most]
        self._position += len(piece)
        return piece

    def _fetch(self, wanted: int) -> None:
        # Set aside meanwhile, so that a read that follows a failure starts afresh.
        chunks, self._chunks, self._held = self._chunks, None, memoryview(b"")
        if chunks is None:
            chunks, self._fetched_to = self._start(self._position, wanted), self._position
        if not (chunk := next(chunks, b"")):
            cause = f"its download ended after {self._fetched_to:,} of {self._size:,} bytes"
            raise TransientError(cause, at=self.name, code="COMMON-01")
        self._chunks, self._held = chunks, memoryview(chunk)
        self._fetched_to += len(chunk)

    def _stop(self) -> None:
        if self._chunks:
            self._chunks.close()
        self._chunks, self._held = None, memoryview(b"")


class SpooledFile(NewFile):
    """Collects its bytes in a temporary file that has no name, so that nothing of it outlives the process.

    `send` is given that file by `complete`, and each time that it holds `part_bytes` with more to come.
    """

    def __init__(self, place: str, send: Callable[[BinaryIO, bool], None], part_bytes: int | None = None) -> None:
        self._spool = _Spool(place, send, part_bytes)
        self.stream = io.BufferedWriter(self._spool, BUFFER_BYTES)

    def complete(self) -> None:
        with self.stream:
            self.stream.flush()
            self._spool.hand_on(is_last=True)

    def abandon(self) -> None:
        self._spool.close()


class _Spool(io.RawIOBase):
    def __init__(self, place: str, send: Callable[[BinaryIO, bool], None], part_bytes: int | None) -> None:
        self._place = place
        self._send = send
        self._part_bytes = part_bytes
        self._file: BinaryIO | None = None
        self._written = 0
        self._sent = 0
        self._failure: BaseException | None = None
        """Once some bytes are missing, nothing may follow them."""

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._written

    def write(self, data: ReadableBuffer, /) -> int:
        if self._written - self._sent == self._part_bytes:
            self.hand_on(is_last=False)
        room = self._part_bytes and self._part_bytes - (self._written - self._sent)
        with self._on_disk() as file:
            count = file.write(memoryview(data).cast("B")[:room])
        self._written += count
        return count

    def hand_on(self, is_last: bool) -> None:
        """The file is then the sender's to close."""
        with self._on_disk() as file:
            file.seek(0)
        self._file, self._sent = None, self._written
        try:
            self._send(file, is_last)
        except BaseException as error:
            self._failure = error
            raise

    def close(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
        super().close()

    @contextmanager
    def _on_disk(self) -> Iterator[BinaryIO]:
        if self._failure:
            raise self._failure
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            yield self._file
        except OSError as error:
            cause = f"cannot keep it in a temporary file until it is sent: {error.strerror or error}"
            fix = "free some space on the worker, or set TMPDIR to a folder that has some"
            self._failure = TransientError(cause, at=self._place, fix=fix, code="COMMON-01")
            raise self._failure from None
