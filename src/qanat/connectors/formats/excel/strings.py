"""The strings that a workbook's cells share, which are the one thing that must be held while a sheet is read."""

from __future__ import annotations

import re
from array import array

from qanat.connectors.formats.excel.package import Package
from qanat.connectors.formats.xml.parser import MOST_DEPTH, LocalNames
from qanat.model.errors import JobError

MOST_SHARED_BYTES = 512 << 20
"""As XML, which is more than they take in memory."""

_ESCAPES = re.compile(r"(?:_x[0-9A-Fa-f]{4}_)++")


def unescaped(text: str) -> str:
    """Excel writes a character that XML cannot hold as `_x0001_`."""
    return _ESCAPES.sub(_characters, text) if "_x" in text else text


def _characters(found: re.Match[str]) -> str:
    try:
        return bytes.fromhex(found.group().replace("_", "").replace("x", "")).decode("utf-16-be")
    except UnicodeDecodeError:
        return found.group()


class SharedStrings:
    """End to end, since a Python object for each would take several times the room."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._starts = array("I", [0])

    def __getitem__(self, index: int) -> str:
        if index < 0:
            raise IndexError(index)
        return self._data[self._starts[index] : self._starts[index + 1]].decode()

    def load(self, package: Package, part: str) -> None:
        if (size := package.size_of(part)) > MOST_SHARED_BYTES:
            cause = f"its shared strings take {size:,} bytes, past the limit of {MOST_SHARED_BYTES >> 20} MiB"
            raise JobError(cause, at=package.file, fix="split the workbook, or save the sheet as CSV")
        parser, local = package.parser(part), LocalNames()
        pieces: list[str] = []
        above = [""]

        def start(name: str, _: dict[str, str]) -> None:
            pieces.clear()
            above.append(local[name])
            if len(above) > MOST_DEPTH:
                raise parser.too_deep()

        def end(_: str) -> None:
            tag = above.pop()
            if tag == "t" and above[-1] != "rPh":  # That one says how the text is pronounced.
                self._data += unescaped("".join(pieces)).encode()
            elif tag == "si":
                self._starts.append(len(self._data))
                parser.held_bytes = 0

        parser.expat.StartElementHandler = start
        parser.expat.EndElementHandler = end
        parser.expat.CharacterDataHandler = pieces.append
        for _ in package.parse(part, parser):
            pass
