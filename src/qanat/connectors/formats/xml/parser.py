"""Expat, held to limits. It is never given a way to open a file or a URL."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from xml.parsers import expat

from qanat.model.errors import JobError, Location

CHUNK_BYTES = 256 << 10
MOST_ROW_BYTES = 32 << 20
MOST_DEPTH = 256
MOST_NAMES = 100_000
MOST_ENTITY_CHARACTERS = 1024
"""Of what one entity expands to, and of all default values of attributes together."""

_REFERENCE = re.compile(r"&(?!#|(?:amp|lt|gt|quot|apos);)([^&;]*+)")
_REFERENCE_START = re.compile(rb"&(?!#|(?:amp|lt|gt|quot|apos);)")
_INVALID_TOKEN = expat.errors.codes[expat.errors.XML_ERROR_INVALID_TOKEN]
_TOKEN_FIX = "look there for a bare & or <, a control character, or a byte of another character set than `encoding`"


class LocalNames(dict[str, str]):
    """Each name without its namespace prefix."""

    def __missing__(self, name: str) -> str:
        self[name] = name.rpartition(":")[2]
        return self[name]


class Parser:
    """Its user sets the handlers of `expat`, counts depth, and sets `held_bytes` to 0 between rows."""

    def __init__(self, name: str, encoding: str | None = None) -> None:
        self.name = name
        self.held_bytes = 0
        self._held_references = 0
        self._entity_sizes: dict[str, int] = {}
        self._longest_entity = 0
        self._default_characters = 0
        self._names: dict[str, str] = {}
        self.expat = expat.ParserCreate(encoding, None, self._names)
        self.expat.buffer_text = True
        self.expat.EntityDeclHandler = self._declare_entity
        self.expat.AttlistDeclHandler = self._declare_attribute
        # Expat would silently drop the entities that only an unread DTD declares.
        self.expat.NotStandaloneHandler = self._refuse_outside_dtd

    def parse(self, chunks: Iterable[bytes]) -> Iterator[None]:
        """Pauses after each chunk."""
        for chunk in chunks:
            earlier = self._held_references if self.held_bytes else 0
            self._held_references = earlier + len(_REFERENCE_START.findall(chunk))
            self.held_bytes += len(chunk)
            self._require_room()
            self._feed(chunk, is_last=False)
            if len(self._names) > MOST_NAMES:
                raise self.error(f"elements and attributes have more than the limit of {MOST_NAMES:,} different names")
            yield
        self._feed(b"", is_last=True)
        yield

    def location(self) -> Location:
        return Location(self.name, self.expat.CurrentLineNumber, self.expat.CurrentColumnNumber + 1)

    def error(self, cause: str, fix: str | None = None) -> JobError:
        return JobError(cause, at=self.location(), fix=fix)

    def too_deep(self) -> JobError:
        return self.error(f"elements nest deeper than the limit of {MOST_DEPTH}", "look for tags that are never closed")

    def _require_room(self) -> None:
        """Expat expands entities before any handler sees them, so each reference counts as the longest."""
        if self.held_bytes + self._held_references * self._longest_entity > MOST_ROW_BYTES:
            cause = f"a row or tag is larger than the limit of {MOST_ROW_BYTES >> 20} MiB, entities counted"
            raise self.error(cause, "check that the row's tag is that of one row, and that it is closed")

    def _feed(self, chunk: bytes, *, is_last: bool) -> None:
        try:
            self.expat.Parse(chunk, is_last)
        except expat.ExpatError as error:
            at = Location(self.name, error.lineno, error.offset + 1)
            if is_last:
                raise JobError("the XML ends too early", at=at, fix="check that the file is complete") from None
            if error.code == _INVALID_TOKEN:
                raise JobError("XML does not allow this character here", at=at, fix=_TOKEN_FIX) from None
            raise JobError(f"this is not well-formed XML: {expat.ErrorString(error.code)}", at=at) from None

    def _declare_entity(self, name: str, is_parameter: bool, value: str | None, *_: str | None) -> None:
        if value is None or is_parameter:
            kind = "an external" if value is None else "a parameter"
            raise self.error(f"{name} is {kind} entity, which is never read", "write its text in its place")
        size = len(value)
        for other in _REFERENCE.findall(value):
            if other not in self._entity_sizes:
                raise self.error(f"the entity {name} uses one that is not declared above it", "declare that one first")
            size += self._entity_sizes[other]
        if size > MOST_ENTITY_CHARACTERS:
            cause = f"the entity {name} expands past the limit of {MOST_ENTITY_CHARACTERS:,} characters"
            raise self.error(cause, "write its text in its place")
        self._entity_sizes[name] = size
        self._longest_entity = max(self._longest_entity, size)
        self._require_room()

    def _declare_attribute(self, element: str, name: str, type_: str, default: str | None, is_required: bool) -> None:
        self._default_characters += 0 if default is None else len(name) + len(default)
        if self._default_characters > MOST_ENTITY_CHARACTERS:
            raise self.error(f"the defaults of attributes pass the limit of {MOST_ENTITY_CHARACTERS:,} characters")

    def _refuse_outside_dtd(self) -> int:
        fix = 'remove the DOCTYPE, or declare standalone="yes" if the file needs nothing from its DTD'
        raise self.error("the file refers to an external DTD, which is never read", fix)
