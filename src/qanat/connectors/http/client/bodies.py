"""A response's body as UTF-8, however it was compressed and encoded."""

from __future__ import annotations

import codecs
import gzip
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from functools import partial
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import IO

import requests

from qanat.connectors.formats.charsets import python_charset
from qanat.data.batch import BATCH_BYTES
from qanat.model.errors import JobError, TransientError

_BLOCK_BYTES = 64 << 10
_MARKED_CHARSETS = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
"""The mark of UTF-32 starts with that of UTF-16, so it comes first."""


def download(response: requests.Response, most_bytes: int) -> IO[bytes]:
    """All of it is here before any row is passed on, so a response that breaks off can simply be asked for again."""
    if (response.raw.length_remaining or 0) > most_bytes:
        raise _too_large(most_bytes)
    file = SpooledTemporaryFile(4 * BATCH_BYTES)  # noqa: SIM115
    try:
        for block in _as_utf8(_within(most_bytes, _blocks(response)), response):
            _keep(block, file)
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return file


def start_of(response: requests.Response) -> str:
    """As much as can be had of its first block. Reading a short body to its end lets the connection be used again."""
    start = b""
    with suppress(Exception):  # The status has come, and is the answer whatever follows.
        for block in _blocks(response):
            if len(start := start + block) >= _BLOCK_BYTES:
                break
    return start.decode(errors="replace")


def _blocks(response: requests.Response) -> Iterator[bytes]:
    if response.headers.get("Content-Encoding", "").strip().lower() in ("gzip", "x-gzip"):
        # Unlike urllib3, this notices a stream that ends too soon.
        return iter(partial(gzip.GzipFile(fileobj=response.raw).read, _BLOCK_BYTES), b"")
    return iter(partial(response.raw.read, _BLOCK_BYTES, decode_content=True), b"")


def _within(most_bytes: int, blocks: Iterator[bytes]) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        if (size := size + len(block)) > most_bytes:
            raise _too_large(most_bytes)
        yield block


def _as_utf8(blocks: Iterator[bytes], response: requests.Response) -> Iterator[bytes]:
    first = next(blocks, b"")
    marked = next((name for name in _MARKED_CHARSETS if first.startswith("\ufeff".encode(name))), None)
    charset = marked or _declared_charset(response)
    blocks = chain([first.removeprefix("\ufeff".encode(marked)) if marked else first], blocks)
    # Whatever is declared ASCII and is not is nearly always UTF-8. Bad UTF-8 is found later, row by row.
    if codecs.lookup(charset).name in ("utf-8", "ascii"):
        yield from blocks
        return
    try:
        yield from map(str.encode, codecs.iterdecode(blocks, charset))
    except UnicodeError:
        raise JobError(f"the response is not {charset}, as it says it is", fix="correct the server") from None


def _declared_charset(response: requests.Response) -> str:
    header = Message()
    header["Content-Type"] = response.headers.get("Content-Type", "")
    if not (charset := python_charset(name := header.get_content_charset() or "utf-8")):
        raise JobError(f"the response is in the character set {name[:40]!r}, which is unknown")
    return charset


def _keep(block: bytes, file: IO[bytes]) -> None:
    try:
        file.write(block)
    except OSError as error:
        fix = "free some space, or set TMPDIR"
        raise TransientError(f"cannot keep the response in a temporary file: {error.strerror}", fix=fix) from None


def _too_large(most_bytes: int) -> JobError:
    fix = "ask for it in pages, or raise max_response_bytes"
    return JobError(f"the response holds more than {most_bytes:,} bytes, or never ends", fix=fix)
