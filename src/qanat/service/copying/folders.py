"""Which tables the files below a folder make. Pure."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from qanat.connectors.file.partitions import value_of
from qanat.connectors.file.source.listing import is_data
from qanat.connectors.formats import Format
from qanat.model.errors import ConfigError
from qanat.model.json import Json
from qanat.service.copying.endings import Ending, ending_of, stem_of

_PART = re.compile(r"T_-?\d+_[0-9a-f]{10}_\d+_\d+|part-\d+")


@dataclass(frozen=True)
class FileSet:
    """The files of one table."""

    name: str
    path: str
    ending: Ending
    below: tuple[str, ...] = ()
    """Of a folder: all its files, with those that are not data."""

    @property
    def options(self) -> dict[str, Json]:
        options = {"path": self.path, **self.ending.layout}
        if self.ending.format == Format.CSV:
            options["csv_use_header_line"] = True
        if self.ending.is_packed:
            options["archive_compress_codec"] = "gz"
        if not all(map(ending_of, self.below)):
            options["file_filter_pattern"] = f"(?i).*{re.escape(str(self.ending))}"
        if "=" in self.path and not any("/" in path for path in self.below):
            options["parse_partition_from_path"] = False  # A folder above it would add a column.
        return options


def is_part(name: str) -> bool:
    """Named as Qanat, Spark and Arrow name the pieces of one table."""
    return _PART.match(name) is not None


def _table_name(file_or_folder: str) -> str:
    """A dot would part it into a database and a table."""
    return (value_of(file_or_folder) or file_or_folder).replace(".", "_")


def file_set(path: str, ending: Ending) -> FileSet:
    return FileSet(stem_of(posixpath.basename(path)).replace(".", "_"), path, ending)


def sets_in(folder: str, below: Iterable[str]) -> tuple[list[FileSet], list[str]]:
    """The tables, and the names in the folder that make none. `below` are the paths of its files, relative to it."""
    paths = sorted(path for path in below if is_data(path, Format.EXCEL) and is_data(path, Format.PARQUET))
    data = [path for path in paths if ending_of(path)]
    if data and all(is_part(path) or ("/" in path and _is_partitioned(path)) for path in data):
        return [_folder_set(folder, paths)], []
    groups: dict[str, list[str]] = defaultdict(list)
    for name, _, rest in (path.partition("/") for path in paths):
        groups[name].append(rest)
    sets, others = [], []
    for name, inside in groups.items():
        if inside == [""] and (ending := ending_of(name)):
            sets.append(file_set(posixpath.join(folder, name), ending))
        elif any(map(ending_of, inside)):
            sets.append(_folder_set(posixpath.join(folder, name), inside))
        else:
            others.append(name)
    return sets, others


def require_one_table_each(sets: Sequence[FileSet]) -> None:
    seen: dict[str, FileSet] = {}
    for each in sets:
        if (first := seen.setdefault(each.name.lower(), each)) is not each:
            cause = f"{first.path} and {each.path} would both become the table {each.name}"
            raise ConfigError(cause, fix="rename one; or, to join them, put them in one sub-folder")
        data = [path for path in each.below if ending_of(path)]
        if other := next((path for path in data if ending_of(path) != each.ending), None):
            cause = f"it would be one table, and holds both {each.ending} and {ending_of(other)} files"
            raise ConfigError(cause, at=each.path, fix="leave it out with --table, or copy it by itself")
        if nested := next((path for path in data if not _is_partitioned(path)), None):
            cause = f"it would be one table, and has folders of its own, as in {nested}"
            raise ConfigError(cause, at=each.path, fix="leave it out with --table, or copy it by itself")


def _folder_set(folder: str, below: Sequence[str]) -> FileSet:
    ending = next(filter(None, map(ending_of, below)))
    return FileSet(_table_name(posixpath.basename(folder)) or "data", folder, ending, tuple(below))


def _is_partitioned(path: str) -> bool:
    return all("=" in folder for folder in path.split("/")[:-1])
