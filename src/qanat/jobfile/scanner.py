"""A cursor over job text, and the quoted strings that HOCON and JSON share.

No syntax error repeats the text that it stopped at, because that may be part of a password.
"""

from __future__ import annotations

import json
import re
from array import array
from bisect import bisect_right

from qanat.jobfile.decoding import SAVE_AS_UTF8
from qanat.model.errors import ConfigError, Location

INVISIBLE = "\ufeff\u200b\u2060"
"""Left behind by copying from web pages and by joining files. Outside quotes they count as white space."""
TYPOGRAPHIC_QUOTES = frozenset("\u201c\u201d\u201e\u201f\u2018\u2019\u201a\u00ab\u00bb\uff02")

_STRING_BODY = re.compile(r'(?:[^"\\\n]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_UTF8 = "the file is not valid UTF-8 here; it may be in another encoding, such as Windows-1252 or GBK"


class Scanner:
    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self.offset = 0
        self._file = file
        self._line_starts = array("I", (start.end() for start in re.finditer(r"\A|\n", text)))

    def location(self, offset: int | None = None) -> Location:
        offset = self.offset if offset is None else offset
        line = bisect_right(self._line_starts, offset)
        return Location(self._file, line, offset - self._line_starts[line - 1] + 1)

    def peek(self) -> str:
        """The next character, or "" at the end."""
        return self.text[self.offset : self.offset + 1]

    def skip(self, literal: str) -> bool:
        found = self.text.startswith(literal, self.offset)
        if found:
            self.offset += len(literal)
        return found

    def take(self, pattern: re.Pattern[str]) -> str:
        """Move past what `pattern` matches here, and return it; "" if it does not match."""
        text = self.discard(pattern)
        if not text.isascii() and (undecodable := _SURROGATE.search(text)):
            self.offset -= len(text) - undecodable.start()
            raise self.error(_NOT_UTF8, SAVE_AS_UTF8)
        return text

    def discard(self, pattern: re.Pattern[str]) -> str:
        """The same for comments, whose encoding does not matter."""
        found = pattern.match(self.text, self.offset)
        if found is None:
            return ""
        self.offset = found.end()
        return found.group()

    def error(self, cause: str, fix: str) -> ConfigError:
        if _SURROGATE.match(self.peek()):
            cause, fix = _NOT_UTF8, SAVE_AS_UTF8
        elif self.text.startswith("```", self.offset):
            cause, fix = "this is a Markdown code fence, copied along with the job", "remove the line"
        return ConfigError(cause, at=self.location(), fix=fix)

    def refuse_typographic_quote(self) -> None:
        if self.peek() in TYPOGRAPHIC_QUOTES:
            raise self.error(
                "this is a typographic quote, as word processors write them", 'use straight double quotes: "'
            )

    def quoted_string(self, *, allow_control_characters: bool) -> str:
        start = self.offset
        self.offset += 1
        body = self.take(_STRING_BODY)
        if self.peek() == "\\":
            raise self.error("this backslash starts no known escape", "write \\\\ for a backslash")
        if not self.skip('"'):
            self.offset = start
            if not TYPOGRAPHIC_QUOTES.isdisjoint(body):
                raise self.error(
                    "this string is not closed, and holds a typographic quote", 'close it with a straight quote: "'
                )
            raise self.error("this string is not closed on its line", 'close it with "; write a line break as \\n')
        if not allow_control_characters and (control := _CONTROL_CHARACTER.search(body)):
            self.offset = start + 1 + control.start()
            raise self.error("a JSON string cannot hold a raw tab or control character", "escape it, as in \\t")
        if "\\" not in body:
            return body
        text: str = json.loads(f'"{body}"', strict=False)
        if _SURROGATE.search(text):
            self.offset = start
            raise self.error("a \\u escape in this string is half of a surrogate pair", "write both halves")
        return text


def never_closed(bracket: str, at: Location) -> ConfigError:
    closing = {"{": "}", "[": "]", "(": ")"}[bracket]
    return ConfigError(f"this {bracket} is never closed", at=at, fix=f"add the missing {closing}")
