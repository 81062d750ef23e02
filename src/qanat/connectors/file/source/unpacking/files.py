"""Turns a stored file into the files that a format reads: itself, its content, or its members."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import BinaryIO

from qanat.connectors.file.source.listing import is_data, matches
from qanat.connectors.file.source.options import Archive, FileTable
from qanat.connectors.file.source.unpacking.archives import Member, tar_members, zip_members
from qanat.connectors.file.source.unpacking.guards import (
    HEAD_BYTES,
    Limits,
    explaining_damage,
    require_packing,
    require_plain,
)
from qanat.connectors.file.source.unpacking.gunzip import Gunzip
from qanat.connectors.file.source.unpacking.streams import blocks_of, stream_of, view_of
from qanat.connectors.formats import Format, extension_of
from qanat.connectors.formats.compression import lzop_blocks
from qanat.connectors.formats.contract import InputFile
from qanat.connectors.formats.options import Codec
from qanat.connectors.storage.contract import Entry, Storage
from qanat.model.errors import JobError, TransientError

log = logging.getLogger(__name__)

_NAMES_SHOWN = 5
_FORMATS_WITH_LINES = (Format.TEXT, Format.CSV, Format.JSON, Format.XML)


def plain_file(storage: Storage, file: Entry, options: FileTable, *, is_vetted: bool = False) -> InputFile:
    """`is_vetted` spares a look at its start, which is a request of its own on a server."""

    def open_vetted() -> BinaryIO:
        return _vetted(storage.open(file.path), partial(require_plain, name=file.path, format_=options.format))

    return InputFile(file.path, partial(storage.open, file.path) if is_vetted else open_vetted, file.size)


def unpack(
    storage: Storage, file: Entry, options: FileTable, *, must_seek: bool, verifies: bool = True
) -> Generator[InputFile]:
    """Each can be opened until the next is asked for. If it `verifies`, what a format left unread is checked too."""
    if options.packing is Archive.NONE:
        yield plain_file(storage, file, options)
        return
    with closing(_contents(storage, file, options, warns=verifies)) as contents:
        for content in contents:
            if must_seek:
                with _temporary_copy(content) as copy:
                    yield InputFile(content.name, partial(view_of, copy, copy.tell()), copy.tell())
            else:
                yield InputFile(content.name, content.open, None)
                if verifies:
                    content.verify()


class _Content:
    def __init__(self, name: str, blocks: Callable[[], Generator[bytes]], format_: Format | None) -> None:
        self.name = name
        self._blocks = blocks
        self._format = format_
        self._was_read_whole = False

    def blocks(self) -> Generator[bytes]:
        line = 1

        def place() -> str:
            return f"{self.name}:{line}" if self._format in _FORMATS_WITH_LINES else self.name

        with explaining_damage(self.name, place), closing(self._blocks()) as blocks:
            for number, block in enumerate(blocks):
                if number == 0:
                    require_plain(block[:HEAD_BYTES], self.name, self._format)
                line += block.count(b"\n")
                yield block
        self._was_read_whole = True

    def open(self) -> BinaryIO:
        return stream_of(self.blocks())

    def verify(self) -> None:
        """Checksums come last."""
        if not self._was_read_whole:
            for _ in self.blocks():
                pass


def _contents(storage: Storage, file: Entry, options: FileTable, warns: bool) -> Generator[_Content]:
    limits, packing = Limits(file.path, options), options.packing
    outermost = Archive.GZ if packing is Archive.TAR_GZ else packing

    def open_packed() -> BinaryIO:
        return _vetted(storage.open(file.path), partial(require_packing, name=file.path, expected=outermost))

    def decompressed() -> Generator[bytes]:
        with open_packed() as stream:
            yield from _lzop(stream, limits) if packing is Codec.LZO else blocks_of(Gunzip(stream, limits).read)

    if packing in (Archive.GZ, Codec.LZO):
        yield _Content(file.path, decompressed, options.format)
        return
    with explaining_damage(file.path), open_packed() as stream:
        if packing is Archive.ZIP:
            members = zip_members(stream, file.size, limits)
        else:
            members = tar_members(Gunzip(stream, limits) if packing is Archive.TAR_GZ else stream, limits)
        yield from _chosen(members, file.path, options, warns)


def _lzop(stream: BinaryIO, limits: Limits) -> Iterator[bytes]:
    unpacked_bytes = 0
    for block in lzop_blocks(stream):
        unpacked_bytes += len(block)
        limits.check_size(unpacked_bytes, stream.tell())
        yield block


def _chosen(members: Iterable[Member], archive: str, options: FileTable, warns: bool) -> Iterator[_Content]:
    assert options.format
    ending = r"\.xlsx?" if options.format is Format.EXCEL else "\\" + extension_of(options.format)
    own_pattern = options.archive_member_pattern
    skipped, has_any = [], False
    for member in members:
        if not is_data("/".join(name for name in member.name.split("/") if name not in (".", "..")), options.format):
            continue
        is_wanted = matches(own_pattern or f"(?is).*{ending}", member.name)
        if is_wanted and member.blocks:
            has_any = True
            yield _Content(f"{archive}!{member.name}", member.blocks, options.format)
        elif is_wanted or not own_pattern:
            skipped.append(repr(member.name) + ("" if member.blocks else " (a link or device)"))
    more = f" and {len(skipped) - _NAMES_SHOWN:,} more" if len(skipped) > _NAMES_SHOWN else ""
    names = ", ".join(skipped[:_NAMES_SHOWN]) + more
    if skipped and not has_any:
        fix = "correct file_format_type, or say which members to read with archive_member_pattern"
        raise JobError(f"it holds no {options.format} file, only {names}", at=archive, fix=fix)
    if warns and skipped:
        log.warning("%s: skipped as not %s files: %s", archive, options.format, names)
    elif warns and own_pattern and not has_any:
        log.warning("%s: archive_member_pattern leaves out every member", archive)


def _vetted(stream: BinaryIO, check: Callable[[bytes], None]) -> BinaryIO:
    with ExitStack() as unless_good:
        unless_good.enter_context(stream)
        check(stream.read(HEAD_BYTES))
        stream.seek(0)
        unless_good.pop_all()
    return stream


def _temporary_copy(content: _Content) -> BinaryIO:
    try:
        with ExitStack() as unless_whole:
            copy = unless_whole.enter_context(tempfile.TemporaryFile())
            copy.writelines(content.blocks())
            copy.flush()
            unless_whole.pop_all()
    except OSError as error:
        cause = f"cannot unpack it into a temporary file: {error.strerror}"
        raise TransientError(cause, at=content.name, fix="free some space, or set TMPDIR to a larger disk") from None
    return copy
