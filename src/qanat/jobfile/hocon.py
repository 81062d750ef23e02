"""Parses SeaTunnel's HOCON dialect, in which a dot is an ordinary character and `->` separates a path."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from qanat.jobfile.limits import Budget, require_shallow
from qanat.jobfile.scanner import INVISIBLE, Scanner, never_closed
from qanat.jobfile.syntax import Append, Block, Concatenation, Entry, Expression, Items, Reference
from qanat.jobfile.tree import Kind, Scalar
from qanat.jobfile.warnings import Warnings
from qanat.model.errors import ConfigError, Location

_UNQUOTED_CHARACTER = rf'(?:[^\s{INVISIBLE}$"{{}}\[\]:=,+#`^?!@*&\\/]|/(?!/))'
_UNQUOTED = re.compile(rf"{_UNQUOTED_CHARACTER}++")
_UNQUOTED_KEY = re.compile(rf"(?:(?!->){_UNQUOTED_CHARACTER})++")
_NUMBER = re.compile(rf"-?[0-9]++(?:\.[0-9]*+)?+(?:[eE][+-]?[0-9]++)?+(?!{_UNQUOTED_CHARACTER})")
_SPACE = re.compile(rf"(?:[^\S\n]|[{INVISIBLE}])++")
_COMMENT = re.compile(r"(?:#|//)[^\n]*+")
_BLANK_LINES = re.compile(rf"(?:[\s{INVISIBLE}]++|{_COMMENT.pattern})++")
_TRIPLE_QUOTED = re.compile(r'""".*?"{3,}', re.DOTALL)
_INCLUDE = re.compile(r'include\s*+(?="|(?:required|file|url|classpath)\()')
_REMOTE_INCLUDE = re.compile(r"(?:url|classpath)\(")
_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*://")
_WORDS = {"true": Kind.BOOLEAN, "false": Kind.BOOLEAN, "null": Kind.NULL}

_QUOTE_IT = "a value that holds any of $ : = , + # ` ^ ? ! @ * & \\ { } [ ] or // needs double quotes"


@dataclass(frozen=True)
class Include:
    name: str
    is_required: bool
    at: Location
    depth: int
    """How many objects and lists are open around it."""


class HoconParser:
    def __init__(
        self, scanner: Scanner, budget: Budget, warnings: Warnings, include: Callable[[Include], Sequence[Entry]]
    ) -> None:
        self._scanner = scanner
        self._budget = budget
        self._warnings = warnings
        self._include = include

    def parse(self, depth: int = 0) -> Block:
        scanner = self._scanner
        scanner.discard(_BLANK_LINES)
        at = scanner.location()
        if scanner.peek() == "[":
            raise scanner.error("a job file holds named sections, not a list", "start with env { } or source { }")
        if not scanner.skip("{"):
            return self._block("", scanner.location(0), depth + 1)
        root = self._block("}", at, depth + 1)
        scanner.discard(_BLANK_LINES)
        if scanner.peek():
            raise scanner.error("there is more text after the } that closes the job", "check the braces above")
        return root

    def parse_value(self, depth: int) -> Expression:
        """Text that is one value, inside `depth` objects and lists."""
        scanner = self._scanner
        scanner.discard(_BLANK_LINES)
        value = self._value(depth)
        scanner.discard(_BLANK_LINES)
        if scanner.peek():
            raise scanner.error("there is more text after the end of this value", "check the brackets before it")
        return value

    def _elements(self, closing: str, opened_at: Location) -> Iterator[None]:
        """Stops at the start of each element, for the caller to read it. The end of the text closes ""."""
        scanner = self._scanner
        scanner.discard(_BLANK_LINES)
        while (upcoming := scanner.peek()) != closing:
            if not upcoming:
                raise never_closed("{" if closing == "}" else "[", opened_at)
            if upcoming in "}]":
                if not closing:
                    raise scanner.error("this bracket closes nothing", "remove it, or check the brackets above")
                cause = f"expected {closing} to close the bracket on line {opened_at.line}"
                raise scanner.error(cause, "check the brackets between the two")
            yield
            has_line_break = "\n" in scanner.discard(_BLANK_LINES)
            if scanner.skip(","):
                scanner.discard(_BLANK_LINES)
            elif not has_line_break and scanner.peek() not in ("", "}", "]"):
                raise scanner.error(
                    "the value cannot go on with this character",
                    f"{_QUOTE_IT}; two options on one line need a comma between them",
                )
        scanner.skip(closing)

    def _block(self, closing: str, at: Location, depth: int) -> Block:
        require_shallow(depth, at)
        entries: list[Entry] = []
        for _ in self._elements(closing, at):
            entry_at = self._scanner.location()
            if self._scanner.take(_INCLUDE):
                included = self._include(self._include_statement(entry_at, depth))
                entries.extend(replace(entry, is_included=True) for entry in included)
            else:
                entries.append(self._entry(entry_at, depth))
        return Block(tuple(entries), at)

    def _entry(self, at: Location, depth: int) -> Entry:
        scanner = self._scanner
        *outer_keys, key = self._path()
        depth += len(outer_keys)
        require_shallow(depth, at)
        scanner.discard(_BLANK_LINES)
        appends = scanner.skip("+=")
        if not (appends or scanner.skip("=") or scanner.skip(":") or scanner.peek() == "{"):
            raise ConfigError(
                "this key is not followed by =, : or {", at=at, fix=f"write key = value; {_QUOTE_IT}, and so does a key"
            )
        after_separator = scanner.location()
        starts_on_later_line = "\n" in scanner.discard(_BLANK_LINES)
        value = self._value(depth, missing_at=after_separator)
        if starts_on_later_line and scanner.peek() == "=":
            raise _missing_value(after_separator)
        entry = Entry(key, at, Append(value, at) if appends else value)
        for outer_key in reversed(outer_keys):
            entry = Entry(outer_key, at, Block((entry,), at))
        return entry

    def _path(self) -> list[str]:
        keys = [self._key()]
        while self._scanner.skip("->"):
            self._budget.spend(self._scanner.location(), values=1)
            self._scanner.take(_SPACE)
            keys.append(self._key())
        return keys

    def _key(self) -> str:
        scanner = self._scanner
        scanner.refuse_typographic_quote()
        pieces: list[str] = []
        while True:
            if scanner.peek() == '"':
                pieces.append(self._string())
            elif word := scanner.take(_UNQUOTED_KEY):
                pieces.append(word)
            elif pieces:
                return "".join(pieces[:-1])
            else:
                raise scanner.error("expected a key here", "a key with special characters needs double quotes")
            pieces.append(scanner.take(_SPACE))

    def _value(self, depth: int, missing_at: Location | None = None) -> Expression:
        scanner = self._scanner
        scanner.refuse_typographic_quote()
        first = self._part(depth)
        if first is None:
            if scanner.peek() in ("", ",", "}", "]"):
                raise _missing_value(missing_at or scanner.location())
            raise scanner.error("a value cannot start with this character", _QUOTE_IT)
        parts: list[Expression | str] = [first]
        while True:
            space = scanner.take(_SPACE)
            part = self._part(depth)
            if part is None:
                return first if len(parts) == 1 else Concatenation(tuple(parts), first.at)
            parts += (space, part) if space else (part,)

    def _part(self, depth: int) -> Expression | None:
        scanner = self._scanner
        if scanner.peek() in ("\n", ","):
            return None
        at = scanner.location()
        part: Expression
        if scanner.peek() == '"':
            part = Scalar(Kind.TEXT, self._string(), at)
        elif scanner.skip("{"):
            part = self._block("}", at, depth + 1)
        elif scanner.skip("["):
            require_shallow(depth + 1, at)
            part = Items(tuple([self._value(depth + 1) for _ in self._elements("]", at)]), at)
        elif scanner.skip("${"):
            part = self._reference(at)
        elif number := scanner.take(_NUMBER):
            part = self._unquoted(Kind.NUMBER, number, at)
        elif word := scanner.take(_UNQUOTED):
            part = self._unquoted(_WORDS.get(word, Kind.TEXT), word, at)
        else:
            return None
        self._budget.spend(at, values=1)
        return part

    def _unquoted(self, kind: Kind, text: str, at: Location) -> Scalar:
        if _COMMENT.match(self._scanner.text, self._scanner.offset):
            self._warnings.add(
                self._scanner.location(),
                "a comment starts here and cuts the value short",
                "put the value in double quotes, or a space before the comment",
            )
        return Scalar(kind, text, at)

    def _string(self) -> str:
        scanner = self._scanner
        if not scanner.text.startswith('"""', scanner.offset):
            return scanner.quoted_string(allow_control_characters=True)
        if quoted := scanner.take(_TRIPLE_QUOTED):
            return quoted[3:-3]
        raise scanner.error('this """ string is never closed', 'end it with """')

    def _reference(self, at: Location) -> Reference:
        scanner = self._scanner
        is_optional = scanner.skip("?")
        scanner.take(_SPACE)
        path = self._path()
        if scanner.peek() == ":":
            raise ConfigError("a variable with a default needs quotes", at=at, fix='write "${name:default}"')
        if not scanner.skip("}"):
            raise ConfigError("this ${ is not closed", at=at, fix="write ${name}, or put the value in double quotes")
        return Reference(tuple(path), is_optional, at)

    def _include_statement(self, at: Location, depth: int) -> Include:
        scanner = self._scanner
        opened = []
        for wrapper in ("required(", "file("):
            if scanner.skip(wrapper):
                opened.append(wrapper)
                scanner.take(_SPACE)
        malformed = ConfigError(
            "this include is malformed", at=at, fix='write include "name.conf" or include required("name.conf")'
        )
        remote = ConfigError("only files can be included", at=at, fix='save it beside the job: include "name.conf"')
        if scanner.peek() != '"':
            raise remote if scanner.take(_REMOTE_INCLUDE) else malformed
        name = self._string()
        if _URL.match(name):
            raise remote
        if not name or "\0" in name:
            raise malformed
        for _ in opened:
            scanner.take(_SPACE)
            if not scanner.skip(")"):
                raise malformed
        return Include(name, "required(" in opened, at, depth)


def _missing_value(at: Location) -> ConfigError:
    return ConfigError("a value is missing here", at=at, fix='write one, or "" for empty text')
