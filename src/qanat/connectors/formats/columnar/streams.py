"""Stands between Arrow and a storage's stream."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeVar

import pyarrow as pa

T = TypeVar("T")


class Guarded:
    """Arrow closes what it is given, writes when it is collected, and turns a stream's errors into its own.

    This keeps the stream open, and keeps its error, so that a server that is away is not taken for a damaged file.
    """

    closed = False

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._failure: Exception | None = None

    def close(self) -> None:
        """The stream's owner closes it."""

    @contextmanager
    def explaining(self, explain: Callable[[str], Exception]) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if self._failure:
                raise self._failure from None
            if isinstance(error, MemoryError):
                raise
            raise explain(" ".join(str(error).split())[:300]) from None
        if self._failure:
            raise self._failure

    def _watched(self, call: Callable[..., T], *arguments: object) -> T:
        try:
            return call(*arguments)
        except Exception as error:
            self._failure = self._failure or error
            raise


class Inlet(Guarded):
    def read(self, size: int = -1) -> bytes:
        return self._watched(self._stream.read, size)

    def seek(self, offset: int, whence: int = 0) -> int:
        if whence == 0 and not 0 <= offset < 1 << 40:  # The file's fault, not the storage's.
            raise OSError(f"it points to byte {offset}")
        return self._watched(self._stream.seek, offset, whence)

    def tell(self) -> int:
        return self._stream.tell()

    def seekable(self) -> bool:
        return True


class Outlet(Guarded):
    _written = 0
    is_abandoned = False

    def write(self, data: bytes) -> int:
        if not (self.is_abandoned or self._failure):
            # Raised by `explaining`: an error inside the ORC library's writing would abort the process.
            with suppress(Exception):
                self._watched(self._stream.write, data)
        self._written += len(data)
        return len(data)

    def tell(self) -> int:
        return self._written

    def flush(self) -> None:
        """The stream's owner flushes it."""
