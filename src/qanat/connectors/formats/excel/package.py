"""The zip file of XML parts that an .xlsx workbook is."""

from __future__ import annotations

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO, NamedTuple
from urllib.parse import unquote

from qanat.connectors.formats.excel.sheet import SAVE_AS_XLSX
from qanat.connectors.formats.xml.parser import CHUNK_BYTES, MOST_DEPTH, LocalNames, Parser
from qanat.model.errors import JobError

MOST_SETTINGS_BYTES = 64 << 20
"""Of each part that lists sheets, styles or other parts."""


class Link(NamedTuple):
    kind: str
    part: str


class Package:
    def __init__(self, stream: BinaryIO, file: str, most_bytes: int) -> None:
        self.file = file
        with self._naming_damage():
            self._zip = zipfile.ZipFile(stream)
        self._parts = {each.filename.replace("\\", "/").lstrip("/").lower(): each for each in self._zip.infolist()}
        # No part is ever read past the size that it declares.
        if (size := sum(each.file_size for each in self._zip.infolist())) > most_bytes:
            cause = f"the workbook unpacks to {size:,} bytes, past the limit of {most_bytes:,}"
            raise JobError(cause, at=file, fix="raise max_unpacked_bytes if that is expected")

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._parts

    def size_of(self, part: str) -> int:
        return self._info(part).file_size

    def parser(self, part: str) -> Parser:
        parser = Parser(f"{self.file}!{part}")

        def refuse_doctype(*_: object) -> None:
            raise self.damaged(f"{part} has a DOCTYPE")

        parser.expat.StartDoctypeDeclHandler = refuse_doctype
        return parser

    def parse(self, part: str, parser: Parser) -> Iterator[None]:
        """Pauses after each chunk."""
        with self._naming_damage(), self._zip.open(self._info(part)) as stream:
            yield from parser.parse(iter(partial(stream.read, CHUNK_BYTES), b""))

    def elements(self, part: str, *paths: str) -> Iterator[tuple[str, dict[str, str]]]:
        """The attributes of each element that is one of these `parent/child`, with no prefixes."""
        if self.size_of(part) > MOST_SETTINGS_BYTES:
            cause = f"its part {part} is larger than the limit of {MOST_SETTINGS_BYTES >> 20} MiB"
            raise JobError(cause, at=self.file, fix="copy the sheet's values into a new workbook")
        parser, local, above = self.parser(part), LocalNames(), [""]
        found: list[tuple[str, dict[str, str]]] = []

        def start(name: str, attributes: dict[str, str]) -> None:
            if (path := f"{above[-1]}/{local[name]}") in paths:
                found.append((path, {local[key]: value for key, value in attributes.items()}))
            above.append(local[name])
            parser.held_bytes = 0
            if len(above) > MOST_DEPTH:
                raise parser.too_deep()

        parser.expat.StartElementHandler = start
        parser.expat.EndElementHandler = lambda _: above.pop()
        for _ in self.parse(part, parser):
            yield from found
            found.clear()

    def links(self, part: str) -> dict[str, Link]:
        """The parts that this one refers to, by their ids. The package itself is ""."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        links = {}
        for _, link in self.elements(listing, "Relationships/Relationship") if listing in self else ():
            target = posixpath.normpath(posixpath.join(folder, unquote(link.get("Target", "")).replace("\\", "/")))
            links[link.get("Id", "")] = Link(link.get("Type", "").rpartition("/")[2], target.lstrip("/"))
        return links

    def damaged(self, why: str) -> JobError:
        return JobError(f"the workbook is damaged: {why}", at=self.file, fix=f"copy it again, or {SAVE_AS_XLSX}")

    def _info(self, part: str) -> zipfile.ZipInfo:
        if part not in self:
            raise self.damaged(f"it lacks its part {part}")
        info = self._parts[part.lower()]
        if info.flag_bits & 1:
            raise JobError("the workbook is encrypted", at=self.file, fix="save it without a password")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or info.header_offset < 0:
            raise self.damaged(f"{part} is not packed as Excel packs it")
        return info

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
            raise self.damaged("it is cut short, or its bytes have changed") from None
        except (ValueError, LookupError):
            raise self.damaged("a cell's address, style or value is not as Excel writes it") from None
