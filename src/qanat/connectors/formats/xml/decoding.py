"""An XML file as UTF-8, since Expat knows no character set of several bytes, such as GBK."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO, cast

from qanat.connectors.formats.charsets import python_charset
from qanat.connectors.formats.delimited.decoding import as_utf8
from qanat.connectors.formats.xml.parser import CHUNK_BYTES
from qanat.model.errors import JobError

# The first bytes that XML itself gives a meaning. UTF-32's start with UTF-16's, so they come first.
_STARTS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8"),
    ((b"<\0?\0",), "utf-16-le"),
    ((b"\0<\0?",), "utf-16-be"),
)
_DECLARED = re.compile(rb"""<\?xml\s[^>]*?\bencoding\s*=\s*["']([A-Za-z][\w.-]{0,40})["']""")
_MARK_BAD_BYTES = "qanat.xml"

# XML forbids U+FFFF, so the parser stops at a bad byte, and gives its line and column.
codecs.register_error(_MARK_BAD_BYTES, lambda error: ("\uffff", cast(UnicodeDecodeError, error).end))


def utf8_chunks(stream: BinaryIO, name: str, option: str, marks_bad_bytes: bool) -> Iterator[bytes]:
    """A bad byte stops the parser, unless it is marked as `as_utf8` does."""
    head = stream.read(CHUNK_BYTES)
    chunks = chain([head], iter(partial(stream.read, CHUNK_BYTES), b""))
    encoding = _encoding_of(head, option)
    unreadable = JobError(f"the file cannot be read as {encoding}", at=f"{name}:1", fix="set `encoding` to its own")
    if (known := python_charset(encoding)) is None:
        raise unreadable
    try:
        if marks_bad_bytes:
            yield from as_utf8(chunks, codecs.lookup(known).name)
        elif codecs.lookup(known).name == "utf-8":
            yield from chunks
        else:
            yield from map(str.encode, codecs.iterdecode(chunks, known, _MARK_BAD_BYTES))
    except UnicodeError:  # UTF-16 without its mark.
        raise unreadable from None


def _encoding_of(head: bytes, option: str) -> str:
    for starts, encoding in _STARTS:
        if head.startswith(starts):
            return encoding
    declared = _DECLARED.match(head)
    if not declared or codecs.lookup(option).name != "utf-8":
        return option
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says. .NET writes such files.
    return option if declared[1].lower().startswith(b"utf") else declared[1].decode()
