"""Finds the files of a table."""

from __future__ import annotations

import logging
import posixpath
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from qanat.connectors.file.partitions import LEFTOVER_FOLDERS
from qanat.connectors.file.source.options import FileTable, epoch_seconds
from qanat.connectors.formats import Format
from qanat.connectors.storage.contract import Entry, Storage
from qanat.data.java.patterns import pattern_of
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

_PARQUET_SUMMARIES = ("_metadata", "_common_metadata")


@dataclass(frozen=True)
class Listing:
    folder: str
    """The table's path, or the folder above it if that is a file. It ends with a `/`."""
    files: list[Entry]
    """In the order of their paths."""


def list_files(storage: Storage, options: FileTable) -> Listing:
    assert options.path
    path = storage.resolve(options.path)
    if storage.is_folder(path):
        folder = posixpath.join(path, "")
        found = [entry for entry in storage.walk(path) if is_data(entry.path.removeprefix(folder), options.format)]
    elif entry := storage.entry(path):
        folder, found = posixpath.join(posixpath.dirname(path), ""), [entry]
    else:
        fix = "name a folder, and choose its files with file_filter_pattern" if "*" in path else storage.missing_fix
        raise JobError("there is no such file or folder", at=path, fix=fix, code="COMMON-22")
    found = [entry for entry in found if entry.size]
    files = sorted(filter(_filter_of(options, path), found), key=lambda entry: entry.path)
    if found and not files:
        log.warning("%s: the filters leave out every file, such as %s", path, found[0].path)
    return Listing(folder, files if options.format is Format.BINARY else _each_once(storage, path, files))


def _each_once(storage: Storage, root: str, files: list[Entry]) -> list[Entry]:
    """A link such as `latest` beside its target would double the rows. The path with no link in it is kept."""
    lookalikes = Counter((entry.size, entry.modified) for entry in files)
    names: dict[str, list[str]] = {}
    for entry in files:
        if lookalikes[entry.size, entry.modified] > 1:
            names.setdefault(storage.without_links(entry.path), []).append(entry.path)
    real_root, repeats = storage.without_links(root), set[str]()
    for real, paths in names.items():
        direct = root + real.removeprefix(real_root)
        repeats |= set(paths) - {direct if direct in paths else paths[0]}
    if repeats:
        log.warning("%s: links lead to files that are read by another name, as %s does", root, min(repeats))
    return [entry for entry in files if entry.path not in repeats]


def is_data(relative_path: str, format_: Format | None) -> bool:
    """As against what programs leave beside their files: markers, locks and unfinished work."""
    *folders, name = relative_path.split("/")
    if name == "_SUCCESS" or any(part.startswith(".") for part in (*folders, name)):
        return False
    if format_ is Format.BINARY:
        return True
    is_lock = format_ is Format.EXCEL and name.startswith("~$")
    is_summary = format_ is Format.PARQUET and name in _PARQUET_SUMMARIES
    return not (is_lock or is_summary or LEFTOVER_FOLDERS.intersection(folders))


def matches(pattern: str, path: str) -> bool:
    """Whether the path's last name matches, or the whole path if the pattern holds a `/`."""
    fullmatch = pattern_of(pattern).fullmatch
    return fullmatch(posixpath.basename(path)) or ("/" in pattern and fullmatch(path))


def _filter_of(options: FileTable, root: str) -> Callable[[Entry], bool]:
    start, end = epoch_seconds(options.file_filter_modified_start), epoch_seconds(options.file_filter_modified_end)
    pattern = options.file_filter_pattern
    root_as_written = (options.path or "").rstrip("/")

    def passes(entry: Entry) -> bool:
        spellings = {entry.path, root_as_written + entry.path.removeprefix(root.rstrip("/"))}
        return (
            entry.path.endswith(options.filename_extension or "")
            and (start is None or start <= entry.modified)
            and (end is None or entry.modified < end)
            and any(text in entry.path for text in options.read_partitions or [""])
            and (not pattern or any(matches(pattern, path) for path in spellings))
        )

    return passes
