"""Looks at a copy's files and folders."""

from __future__ import annotations

import logging
import posixpath
import re
import shlex
from collections.abc import Sequence
from contextlib import closing

from qanat.connectors.file.partitions import folder_name
from qanat.connectors.file.sink.clashes import is_within, overlap
from qanat.connectors.file.source.options import FileTable
from qanat.connectors.formats import Format
from qanat.connectors.storage.contract import Storage
from qanat.data.table import TablePath
from qanat.model.errors import ConfigError
from qanat.model.json import Json
from qanat.service.copying import choosing, endings, folders
from qanat.service.copying.folders import FileSet
from qanat.service.copying.places import Files
from qanat.service.copying.request import Request

log = logging.getLogger(__name__)

_USE_AN_ENDING = f"a file's name must end in one of {endings.KNOWN}"
_NAMED = 5


def tables_in(source: Files, patterns: Sequence[str], sets_rows_aside: bool = False) -> dict[str, dict[str, Json]]:
    """The source's options for each table, by its name."""
    with closing(source.storage()) as storage:
        sets = _sets_at(storage, source, warns=not patterns)
        paths = [TablePath(None, None, each.name) for each in sets]
        # People name a table by its file, too.
        patterns = [endings.stem_of(pattern) for pattern in patterns] or ["*"]
        names = {path.name for path in choosing.matching(patterns, paths, str(source))}
        folders.require_one_table_each(sets := [each for each in sets if each.name in names])
        tables = {each.name: options for each in sets if (options := _options_of(storage, each, sets_rows_aside))}
    if not tables:
        raise ConfigError("there are no rows here to tell the columns", at=str(source))
    return tables


def _sets_at(storage: Storage, source: Files, *, warns: bool) -> list[FileSet]:
    path = storage.resolve(source.path)
    if storage.is_folder(path):
        below = (posixpath.relpath(entry.path, path) for entry in storage.walk(path))
        sets, others = folders.sets_in(path, below)
        if not sets:
            raise ConfigError("this folder holds no file that can be copied", at=str(source), fix=_USE_AN_ENDING)
        if others and warns:
            more = f" and {len(others) - _NAMED} more" if len(others) > _NAMED else ""
            log.warning("%s: passing over %s%s: %s", source, ", ".join(others[:_NAMED]), more, _USE_AN_ENDING)
        return sets
    if not storage.entry(path):
        fix = "name its folder, and choose with --table" if "*" in path else "correct the path"
        raise ConfigError("there is no such file or folder", at=str(source), fix=fix)
    if not source.ending:
        raise ConfigError("this file's name does not tell its format", at=str(source), fix=_USE_AN_ENDING)
    return [folders.file_set(path, source.ending)]


def _options_of(storage: Storage, files: FileSet, sets_rows_aside: bool) -> dict[str, Json] | None:
    if "${" in files.path:
        raise ConfigError("a job would take the ${ in this path for a variable", at=files.path, fix="rename it")
    schema: dict[str, Json] = {"table": files.name}
    if files.ending.format == Format.JSON:
        from qanat.service.copying.json_types import json_fields  # It loads Arrow, which other copies do without.

        if not (fields := json_fields(storage, FileTable.model_validate(files.options), sets_rows_aside)):
            log.warning("%s: no row tells its columns, so there is no table %s", files.path, files.name)
            return None
        schema["fields"] = fields
    return files.options | {"schema": schema}


def require_elsewhere(target: Files, names: Sequence[str], source: Files) -> None:
    with closing(target.storage()) as storage, closing(source.storage()) as its_storage:
        path, read = storage.resolve(target.path), its_storage.identity(its_storage.resolve(source.path))
        written = map(storage.identity, _folders_of(path, names))
        if is_within(storage.identity(path), read) or any(overlap(each, read) for each in written):
            raise ConfigError("the copy would write where it reads", at=str(target), fix="choose another TO")


def require_free(target: Files, names: Sequence[str], request: Request) -> None:
    """`names` are those of the tables that will be written."""
    with closing(target.storage()) as storage:
        path = storage.resolve(target.path)
        if target.ending:
            _require_one_file(storage, target, names, request.replace or request.resume is not None)
        elif storage.is_folder(path):
            _mind_old_files(storage, list(filter(storage.is_folder, _folders_of(path, names))), request)
        elif storage.entry(path):
            raise ConfigError("this is a file of no known format", at=str(target), fix="choose another TO")
        elif re.search(r"\.[A-Za-z]+$", path) and not target.is_folder:
            fix = f"{_USE_AN_ENDING}, or .db for SQLite. For a folder, end it with /"
            raise ConfigError("this name does not tell a format", at=str(target), fix=fix)


def _folders_of(path: str, names: Sequence[str]) -> list[str]:
    return [posixpath.join(path, folder_name(name)) for name in names]


def _mind_old_files(storage: Storage, taken: Sequence[str], request: Request) -> None:
    """The user did not name these folders: one may share a table's name by chance."""
    if request.replace:
        for entry in (entry for folder in taken for entry in storage.walk(folder)):
            if not (folders.is_part(name := posixpath.basename(entry.path)) or name == "_SUCCESS"):
                cause = "--replace would delete this file, which no copy wrote"
                raise ConfigError(cause, at=entry.path, fix="move it away, or choose another TO")
    elif request.adds_rows or request.print or request.resume is not None:
        return
    elif used := next((folder for folder in taken if next(storage.walk(folder), None)), None):
        cause = "it has files already, so rows could be doubled"
        raise ConfigError(cause, at=used, fix="replace them with --replace, or choose another TO")


def _require_one_file(storage: Storage, target: Files, names: Sequence[str], may_replace: bool) -> None:
    if len(names) > 1:
        cause = f"one file cannot hold {len(names):,} tables"
        fix = f"choose one, as with --table {shlex.quote(names[0])}, or name a folder"
        raise ConfigError(cause, at=str(target), fix=fix)
    if target.path.lower().endswith(".xls"):
        raise ConfigError("workbooks are written only as .xlsx", at=str(target), fix="add the x")
    if storage.entry(storage.resolve(target.path)) and not may_replace:
        raise ConfigError("this file exists", at=str(target), fix="add --replace, or choose another name")
