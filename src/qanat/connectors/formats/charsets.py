"""Character sets by the names that Java gives them."""

from __future__ import annotations

import codecs
import re

_JAVA_NAMES = {
    "unicode": "UTF-16",
    "unicodebig": "UTF-16",
    "unicodelittle": "UTF-16",
    "utf-16le-bom": "UTF-16",
    "utf-32be-bom": "UTF-32",
    "utf-32le-bom": "UTF-32",
    "iso-10646-ucs-2": "UTF-16BE",
    "windows-31j": "cp932",
    "pck": "Shift_JIS",
    "euc-cn": "GB2312",
    "latin-9": "ISO-8859-15",
    "macroman": "mac-roman",
    "maccentraleurope": "mac-latin2",
}
_CODE_PAGE = re.compile(r"(?:windows|ms|ibm|cp)-?0*(\d+)")
_NOT_CHARSETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined", "charmap", "utf-7"}


def python_charset(name: str) -> str | None:
    """The name itself if Python knows it, or else Python's name for the same character set."""
    bare = name.lower().removeprefix("x-").replace("_", "-")
    page = _CODE_PAGE.fullmatch(bare)
    candidates = (name, _JAVA_NAMES.get(bare), bare, page and f"cp{page[1]:0>3}")
    return next((each for each in candidates if each and _is_charset(each)), None)


def _is_charset(name: str) -> bool:
    try:
        return codecs.lookup(name).name not in _NOT_CHARSETS and bool("a".encode(name))
    except (LookupError, ValueError):
        return False
