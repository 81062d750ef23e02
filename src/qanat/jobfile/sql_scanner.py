"""The words, strings and comments of the SQL job format. As in `scanner`, no error repeats the text."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence

from qanat.jobfile.scanner import INVISIBLE, TYPOGRAPHIC_QUOTES, Scanner
from qanat.jobfile.warnings import Warnings
from qanat.model.errors import ConfigError, Location

WORD = re.compile(r"\w[\w$]*+")
QUOTED = re.compile(r"""'(?:[^']++|'')*+'|"(?:[^"]++|"")*+"|`(?:[^`]++|``)*+`""")

_BLANK = re.compile(rf"(?:[\s{INVISIBLE}]++|--[^\n]*+)++")
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_CONFIG_START = re.compile(r"/\* config[^\S\n]*+\n")
_CONFIG_END = re.compile(r"^[^\S\n]*+\*/[^\S\n]*+$", re.MULTILINE)
_NEARLY_CONFIG = re.compile(r"/\*++\s*+config\s++[\w.]++\s*+[{=:]", re.IGNORECASE)
_COMMENT_LINE = re.compile(r"^[^\S\n]*+--[^\n]*+", re.MULTILINE)


class Excerpt(Scanner):
    """Part of a file, to be parsed on its own, whose places are those in the file."""

    def __init__(self, whole: Scanner, start: int, text: str, doubled: Sequence[int] = ()) -> None:
        """`doubled` has the offset in `text` of each quote that the file writes twice."""
        super().__init__(text, "")
        self._whole = whole
        self._start = start
        self._doubled = doubled

    def location(self, offset: int | None = None) -> Location:
        offset = self.offset if offset is None else offset
        return self._whole.location(self._start + offset + bisect_left(self._doubled, offset))


class SqlScanner(Scanner):
    def __init__(self, text: str, file: str, warnings: Warnings) -> None:
        super().__init__(text, file)
        self.configs: dict[Location, Excerpt] = {}
        """The `/* config` blocks that have been passed."""
        self._warnings = warnings

    def skip_blanks(self) -> str:
        """Move past white space and comments, and return them."""
        start = self.offset
        self.discard(_BLANK)
        while self.text.startswith("/*", self.offset):
            self._skip_block()
            self.discard(_BLANK)
        return self.text[start : self.offset]

    def next_location(self) -> Location:
        self.skip_blanks()
        return self.location()

    def accept(self, expected: str) -> bool:
        """Move past this sign, or this keyword in any letter case, if it is next."""
        self.skip_blanks()
        if not expected.isalpha():
            return self.skip(expected)
        word = WORD.match(self.text, self.offset)
        return word is not None and word.group().upper() == expected and self.skip(word.group())

    def expect(self, expected: str, fix: str) -> None:
        if not self.accept(expected):
            raise self.error(f"expected {expected} here", fix)

    def quoted(self) -> str:
        """As written, with its quotes."""
        if written := self.take(QUOTED):
            return written
        quote = self.peek()
        raise self.error(f"this {quote} is never closed", f"close it, and write {quote * 2} for a quote inside")

    def unquoted(self) -> Excerpt:
        start, written = self.offset + 1, self.quoted()
        quote, inside = written[0], written[1:-1]
        doubled = [found.start() - count for count, found in enumerate(re.finditer(quote * 2, inside))]
        return Excerpt(self, start, inside.replace(quote * 2, quote), doubled)

    def error(self, cause: str, fix: str) -> ConfigError:
        if self.peek() in TYPOGRAPHIC_QUOTES:
            cause, fix = "this is a typographic quote, as word processors write them", "use straight quotes: '"
        return super().error(cause, fix)

    def _skip_block(self) -> None:
        at = self.location()
        if self.discard(_CONFIG_START):
            end = _CONFIG_END.search(self.text, self.offset)
            if end is None:
                raise ConfigError("this config block is never closed", at=at, fix="end it with */ on a line of its own")
            hocon = _COMMENT_LINE.sub(lambda line: " " * len(line.group()), self.text[self.offset : end.start()])
            self.configs[at] = Excerpt(self, self.offset, hocon)
            self.offset = end.end()
        elif not (comment := self.discard(_COMMENT)):
            raise ConfigError("this comment is never closed", at=at, fix="end it with */")
        elif _NEARLY_CONFIG.match(comment):
            fix = "to apply it, write /* config and */ each on a line of its own"
            self._warnings.add(at, "this is a comment, not a config block", fix)
