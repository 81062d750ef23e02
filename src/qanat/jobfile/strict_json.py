"""Parses strict JSON. The standard library's parser keeps no positions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from qanat.jobfile.limits import Budget, require_shallow
from qanat.jobfile.scanner import INVISIBLE, Scanner, never_closed
from qanat.jobfile.syntax import Block, Entry, Expression, Items
from qanat.jobfile.tree import JSON_NUMBER, Kind, Scalar
from qanat.model.errors import ConfigError, Location

_SPACE = re.compile(rf"[\s{INVISIBLE}]+")
_WORD = re.compile("true|false|null")


class JsonParser:
    def __init__(self, scanner: Scanner, budget: Budget) -> None:
        self._scanner = scanner
        self._budget = budget

    def parse(self, depth: int = 0) -> Expression:
        self._scanner.take(_SPACE)
        value = self._value(depth)
        self._scanner.take(_SPACE)
        if self._scanner.peek():
            raise self._expected("nothing more after the closing bracket", "check the brackets above")
        return value

    def _value(self, depth: int) -> Expression:
        scanner = self._scanner
        at = scanner.location()
        self._budget.spend(at, values=1)
        if scanner.skip("{"):
            return self._object(at, depth + 1)
        if scanner.skip("["):
            require_shallow(depth + 1, at)
            return Items(tuple([self._value(depth + 1) for _ in self._elements("[", "]", at)]), at)
        if scanner.peek() == '"':
            return Scalar(Kind.TEXT, scanner.quoted_string(allow_control_characters=False), at)
        if word := scanner.take(_WORD):
            return Scalar(Kind.NULL if word == "null" else Kind.BOOLEAN, word, at)
        if number := scanner.take(JSON_NUMBER):
            return Scalar(Kind.NUMBER, number, at)
        raise self._expected("a value", "put text in double quotes")

    def _object(self, at: Location, depth: int) -> Block:
        require_shallow(depth, at)
        scanner = self._scanner
        entries: dict[str, Entry] = {}
        for _ in self._elements("{", "}", at):
            key_at = scanner.location()
            if scanner.peek() != '"':
                raise self._expected("a key in double quotes", 'write "key": value')
            key = scanner.quoted_string(allow_control_characters=False)
            if key in entries:
                raise ConfigError(
                    f"this key is already set on line {entries[key].at.line}", at=key_at, fix="remove one of the two"
                )
            scanner.take(_SPACE)
            if not scanner.skip(":"):
                raise self._expected("a colon after the key", 'write "key": value')
            scanner.take(_SPACE)
            entries[key] = Entry(key, key_at, self._value(depth))
        return Block(tuple(entries.values()), at)

    def _elements(self, opening: str, closing: str, at: Location) -> Iterator[None]:
        """Stops at the start of each element, for the caller to read it."""
        scanner = self._scanner
        scanner.take(_SPACE)
        if scanner.skip(closing):
            return
        while scanner.peek():
            yield
            scanner.take(_SPACE)
            if scanner.skip(closing):
                return
            comma = scanner.offset
            if scanner.peek() and not scanner.skip(","):
                raise self._expected(f"a comma or {closing}", 'add it, or write \\" for a quote inside a string')
            scanner.take(_SPACE)
            if scanner.peek() == closing:
                raise ConfigError("JSON allows no trailing comma", at=scanner.location(comma), fix="remove it")
        raise never_closed(opening, at)

    def _expected(self, what: str, fix: str) -> ConfigError:
        self._scanner.refuse_typographic_quote()
        if self._scanner.peek() in ("#", "/"):
            return self._scanner.error("JSON allows no comments", "remove it, or give the file a name ending in .conf")
        return self._scanner.error(f"JSON expects {what} here", fix)
