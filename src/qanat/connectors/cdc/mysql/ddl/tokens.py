"""A statement's words, and a way to take them one by one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from qanat.connectors.cdc.mysql.ddl.statement import Mode, Statement, Unfollowable

_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}
_LETTER = r"[\w$\x80-\U0010ffff]"
_OPENINGS = ("'", '"', "`", "/*")
_BARE = re.compile(rf"(?P<space>[ \t-\r]+)|(?P<WORD>{_LETTER}+)|(?P<MARK>.)")


class Sort(Enum):
    WORD = auto()
    NAME = auto()
    """In quotes."""
    TEXT = auto()
    NUMBER = auto()
    MARK = auto()


class Token(NamedTuple):
    sort: Sort
    text: str

    @property
    def keyword(self) -> str:
        return self.text.upper() if self.sort in (Sort.WORD, Sort.MARK) else ""


@cache
def _pattern(has_escapes: bool, has_ansi_quotes: bool) -> re.Pattern[str]:
    def quoted(mark: str, is_text: bool) -> str:
        inner = rf"[^{mark}\\]++|\\." if is_text and has_escapes else f"[^{mark}]++"
        return f"{mark}(?:{inner}|{mark}{mark})*+{mark}"

    names, texts = ('`"', "'") if has_ansi_quotes else ("`", "'\"")
    return re.compile(
        r"(?P<opening>/\*(?P<mariadb>M)?!(?P<version>\d{5,6})?)"
        r"|(?P<space>[ \t-\r]+|/\*.*?\*/|(?:#|--(?=[\0- ]|$))[^\n]*)"
        rf"|(?P<NAME>{'|'.join(quoted(mark, False) for mark in names)})"
        rf"|(?P<TEXT>{'|'.join(quoted(mark, True) for mark in texts)})"
        rf"|(?P<NUMBER>(?<![`\"\w])(?<![`\"\w]\.)(?:\d++(?:\.\d*+)?|\.\d++)(?:[eE][-+]?\d++)?(?!{_LETTER}))"
        rf"|(?P<WORD>{_LETTER}+)|(?P<MARK>.)",
        re.DOTALL,
    )


def _tokens(statement: Statement) -> Iterator[Token]:
    sql, server, at, is_in_comment = statement.sql, statement.server, 0, False
    has_escapes = not statement.sql_mode & Mode.NO_BACKSLASH_ESCAPES
    pattern = _pattern(has_escapes, bool(statement.sql_mode & Mode.ANSI_QUOTES))
    while found := pattern.match(sql, at):
        sort, text, at = found.lastgroup or "", found[0], found.end()
        if sort == "opening":
            is_in_comment = int(found["version"] or 0) <= server.version and (server.is_mariadb or not found["mariadb"])
            if not is_in_comment:
                at = end + 2 if (end := sql.find("*/", at)) >= 0 else len(sql)
        elif is_in_comment and sql.startswith("*/", found.start()):
            at, is_in_comment = found.start() + 2, False
        elif sort in ("NAME", "TEXT"):
            yield Token(Sort[sort], _unquoted(text, has_escapes and sort == "TEXT"))
        elif sort != "space" and text != ";":
            yield Token(Sort[sort], text)
            if sort == "MARK" and sql.startswith(_OPENINGS, found.start()):
                pattern = (
                    _BARE  # It is never closed, and to search again from each later one would take quadratic time.
                )


def _unquoted(text: str, has_escapes: bool) -> str:
    mark, inner = text[0], text[1:-1]
    if not has_escapes:
        return inner.replace(mark * 2, mark)
    return re.sub(rf"(?s)\\(.)|{mark}{mark}", lambda at: _ESCAPES.get(at[1], at[1]) if at[1] else mark, inner)


class Tokens:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._at = 0

    @classmethod
    def of(cls, statement: Statement) -> Tokens:
        return cls(list(_tokens(statement)))

    def __bool__(self) -> bool:
        return self._at < len(self._tokens)

    @property
    def rest(self) -> list[Token]:
        return self._tokens[self._at :]

    @property
    def next_sort(self) -> Sort | None:
        return self._tokens[self._at].sort if self else None

    def sees(self, *phrases: str) -> str | None:
        """The first of these phrases of keywords that comes next."""
        for phrase in phrases:
            words = phrase.split()
            if [token.keyword for token in self._tokens[self._at : self._at + len(words)]] == words:
                return phrase
        return None

    def take(self, *phrases: str) -> str | None:
        if phrase := self.sees(*phrases):
            self._at += len(phrase.split())
        return phrase

    def take_all(self, *phrases: str) -> set[str]:
        return set(iter(lambda: self.take(*phrases) or "", ""))

    def has(self, keyword: str) -> bool:
        return any(token.keyword == keyword for token in self.rest)

    def pop(self) -> Token:
        if not self:
            raise self.confusion()
        self._at += 1
        return self._tokens[self._at - 1]

    def name(self) -> str:
        if self.next_sort not in (Sort.WORD, Sort.NAME, Sort.TEXT):
            raise self.confusion()
        return self.pop().text

    def setting(self) -> str:
        self.take("=")
        return self.pop().text.lower()

    def path(self, database: str) -> tuple[str, str]:
        self.take(".")
        first = self.name()
        return (first, self.name()) if self.take(".") else (database, first)

    def skip(self) -> None:
        """One token, or all that is in brackets."""
        depth = 0
        while depth := depth + {"(": 1, ")": -1}.get(self.pop().keyword, 0):
            pass

    def bracketed(self) -> list[Tokens]:
        """The items in the brackets that come next, if any do."""
        if not self.sees("("):
            return []
        start = self._at
        self.skip()
        return Tokens(self._tokens[start + 1 : self._at - 1]).items()

    def items(self) -> list[Tokens]:
        """The rest, cut at its outer commas."""
        items = []
        while self:
            start = self._at
            while self and not self.sees(","):
                self.skip()
            items.append(Tokens(self._tokens[start : self._at]))
            self.take(",")
        return items

    def confusion(self) -> Unfollowable:
        near = " ".join(token.text for token in self._tokens[max(0, self._at - 2) :][:6])
        return Unfollowable(f"it was altered in a way that Qanat cannot follow, near {near!r}")
