"""Text from the bytes of any character set.

Python's codecs differ from the server's in dozens of characters, so the server is asked for its own tables.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import pyarrow as pa

from qanat.connectors.cdc.mysql.rows.arrays import each
from qanat.connectors.cdc.mysql.server import charset_of
from qanat.connectors.jdbc.mysql.reading import not_unicode
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.data import text
from qanat.data.table import Column

Decoder: TypeAlias = Callable[[bytes], str]

_UTF8 = ("utf8mb4", "utf8mb3", "utf8", "binary")
_WIDE = {"utf16": "utf-16-be", "utf16le": "utf-16-le", "ucs2": "utf-16-be", "utf32": "utf-32-be"}
_UNLIKE_ASCII = {*_WIDE, "swe7"}
_LATIN1 = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_NIBBLES = " UNION ALL ".join(f"SELECT '{digit:X}' h" for digit in range(16))
_OCTETS = f"(SELECT CONCAT(a.h, b.h) h FROM ({_NIBBLES}) a, ({_NIBBLES}) b)"
_SINGLES = f"SELECT h FROM {_OCTETS} a"
_PAIRS = f"SELECT CONCAT(a.h, b.h) h FROM {_OCTETS} a, {_OCTETS} b WHERE a.h >= '80'"
_EUC_TRIPLES = f"SELECT CONCAT('8F', h) FROM ({_PAIRS}) p"
_GB_HALVES = f"(SELECT h FROM ({_PAIRS}) p WHERE SUBSTR(h, 3) BETWEEN '30' AND '39')"
_GB_QUADS = f"SELECT CONCAT(a.h, b.h) FROM {_GB_HALVES} a, {_GB_HALVES} b WHERE a.h < '85'"
_LONGER = {"ujis": _EUC_TRIPLES, "eucjpms": _EUC_TRIPLES, "gb18030": _GB_QUADS}
_LONGER_SHAPES = {"ujis": rb"\x8f..|", "eucjpms": rb"\x8f..|", "gb18030": rb"[\x81-\xfe][0-9]..|"}


class Charsets:
    def __init__(self, connect: Callable[[], MySqlSession]) -> None:
        self._connect = connect
        self._decoders: dict[str, Decoder] = {
            **dict.fromkeys(_UTF8, bytes.decode),
            **{charset: partial(bytes.decode, encoding=codec) for charset, codec in _WIDE.items()},
            "latin1": lambda raw: codecs.charmap_decode(raw, "strict", _LATIN1)[0],
        }

    def decode(self, raw: bytes, charset: str) -> str:
        """Raises `ValueError` for a character that Unicode lacks."""
        if raw.isascii() and charset not in _UNLIKE_ASCII:
            return raw.decode()
        if charset not in self._decoders:
            with self._connect() as session:
                self._decoders[charset] = _decoder(charset, _characters(session, charset))
        return self._decoders[charset](raw)

    def strings(self, raw: pa.Array, column: Column) -> pa.Array:
        charset = charset_of(column.collation)

        def decode(value: bytes) -> str:
            try:
                return self.decode(value, charset)
            except ValueError:
                raise not_unicode(pa.array([b"\xff" + value]), column) from None

        if charset in _UTF8 or (charset not in _UNLIKE_ASCII and bytes(text.bytes_of(raw)).isascii()):
            try:
                return raw.cast(pa.string())
            except pa.ArrowInvalid:
                raise not_unicode(raw, column) from None
        return each(raw, decode, pa.string())


def _characters(session: MySqlSession, charset: str) -> dict[bytes, str]:
    """Every sequence of bytes that the server reads as one character of Unicode."""
    [(most_bytes,)] = session.query(
        "SELECT maxlen FROM information_schema.character_sets WHERE character_set_name = %s", [charset]
    )
    candidates = " UNION ALL ".join(filter(None, (_SINGLES, most_bytes > 1 and _PAIRS, _LONGER.get(charset))))
    own = f"CONVERT(UNHEX(h) USING {charset})"
    rows = session.query(
        f"SELECT UNHEX(h), CONVERT({own} USING utf8mb4) FROM ({candidates}) c "
        f"WHERE CHAR_LENGTH({own}) = 1 AND HEX({own}) = h"
    )
    return {raw: character for raw, character in rows if character != "?" or raw == b"?"}


def _decoder(charset: str, characters: dict[bytes, str]) -> Decoder:
    leads = re.escape(bytes({raw[0] for raw in characters if len(raw) == 2}))
    shape = re.compile(_LONGER_SHAPES.get(charset, b"") + (b"[%b].|." % leads if leads else b"."), re.DOTALL)

    def unlisted(raw: bytes) -> str:
        if len(raw) == 4 and raw[0] >= 0x90:  # Past the first plane, GB 18030 is a formula.
            return raw.decode("gb18030")
        raise ValueError(f"{charset} {raw.hex()} is not in Unicode")

    return lambda raw: "".join([characters.get(part) or unlisted(part) for part in shape.findall(raw)])
