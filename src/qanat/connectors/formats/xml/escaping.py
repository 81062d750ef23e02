"""Text as XML writes it."""

from __future__ import annotations

from xml.parsers import expat

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.text import bytes_of, holds_any

FORBIDDEN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
"""The characters that XML 1.0 cannot hold, even as references."""

_FORBIDDEN_CHARACTERS = [chr(code) for code in (*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF)]
# A parser turns a raw CR into a line feed, and in an attribute any raw white space into a space.
_IN_TEXT = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_IN_ATTRIBUTE = _IN_TEXT | {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"}


def escaped(texts: pa.Array, *, in_attribute: bool = False) -> pa.Array:
    references = _IN_ATTRIBUTE if in_attribute else _IN_TEXT
    for character in holds_any(texts, "".join(references)):
        texts = pc.replace_substring(texts, character, references[character])
    return texts


def forbidden_in(texts: pa.Array) -> list[str]:
    """It may also give some that lie under a null."""
    data = bytes(bytes_of(texts))
    return [character for character in _FORBIDDEN_CHARACTERS if character.encode() in data]


def is_name(name: str) -> bool:
    """A parser is asked, since parsers allow less than the standard. A prefix would need a namespace."""
    found: list[str] = []
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = lambda element, _: found.append(element)
    try:
        parser.Parse(f"<{name}/>", True)
    except (expat.ExpatError, UnicodeError):
        return False
    return found == [name] and name != "xmlns"
