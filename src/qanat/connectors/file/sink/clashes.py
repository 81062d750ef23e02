"""How a file sink could destroy what another part of its job reads or writes, as far as the options show."""

from __future__ import annotations

import posixpath
from collections.abc import Collection
from typing import TYPE_CHECKING

from qanat.connectors.file.source.options import FileSourceOptions
from qanat.connectors.formats import Format
from qanat.connectors.options import Clash

if TYPE_CHECKING:
    from qanat.connectors.file.sink.options import FileSinkOptions


def clash_with_source(sink: FileSinkOptions, source: FileSourceOptions) -> Clash | None:
    read = (table.path for table in source.tables if table.path)
    if sink.deletes_files and sink.site() == source.site() and any(overlap(sink.path, path) for path in read):
        fix = "write to a folder that is neither above nor below the source's"
        return Clash("its save mode would destroy the files that are to be read by", fix, is_certain=True)
    return None


def clash_with_sink(sink: FileSinkOptions, other: FileSinkOptions, shares_pipeline: bool) -> Clash | None:
    if sink.site() != other.site():
        return None
    # A table's name in a path may or may not keep the two apart.
    is_certain = "${" not in sink.path + other.path
    deletes_late = sink.replaces_files or (sink.empties_folders and not shares_pipeline)
    if deletes_late and is_within(other.path, sink.path):
        fix = "give each a folder of its own, or feed one sink from both sources"
        return Clash("its save mode may run late, and delete the files of", fix, is_certain)
    if not sink.has_unique_names and sink.format is not Format.BINARY and _naming(sink) == _naming(other):
        fix = "give each a path or a file_name_expression of its own"
        is_certain &= "${" not in sink.name_expression.replace("${now}", "")
        return Clash("its files may have the same names as, and replace, those of", fix, is_certain)
    return None


def _naming(sink: FileSinkOptions) -> tuple[object, ...]:
    partitions = (sink.partition_by, sink.partition_expression)
    return _plain(sink.path), partitions, sink.name_expression, sink.single_file_mode, sink.ending


def overlap(first: str, second: str) -> bool:
    return is_within(first, second) or is_within(second, first)


def is_within(path: str, folder: str) -> bool:
    """At or below it. Both are paths, or both are storages' identities."""
    return _plain(path).startswith(_plain(folder))


def nearest_folder(path: str, folders: Collection[str]) -> str | None:
    """Of those above it."""
    while path != (parent := posixpath.dirname(path)):
        if (path := parent) in folders:
            return path
    return None


def _plain(path: str) -> str:
    return posixpath.normpath(path).rstrip("/") + "/"
