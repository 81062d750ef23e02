"""Reads a job from a file or from text."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path

from qanat.jobfile.decoding import decode, normalize
from qanat.jobfile.hocon import HoconParser, Include
from qanat.jobfile.limits import MAX_FILE_BYTES, MAX_INCLUDE_DEPTH, MAX_INCLUDES, Budget, too_large
from qanat.jobfile.resolving import StandIns, resolve
from qanat.jobfile.scanner import Scanner
from qanat.jobfile.sections import list_plugins
from qanat.jobfile.sql_job import parse_sql_job
from qanat.jobfile.strict_json import JsonParser
from qanat.jobfile.syntax import Block, Entry
from qanat.jobfile.tree import Document
from qanat.jobfile.variables import refuse_sink_placeholders
from qanat.jobfile.warnings import Warnings
from qanat.model.confinement import Confinement
from qanat.model.errors import ConfigError, Location


class Format(StrEnum):
    HOCON = "hocon"
    JSON = "json"
    SQL = "sql"

    @classmethod
    def of_file(cls, path: Path) -> Format:
        return {".json": cls.JSON, ".sql": cls.SQL}.get(path.suffix.lower(), cls.HOCON)


class Files:
    """This machine's. A workflow brings its own."""

    def read(self, path: Path) -> bytes:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)

    def require_allowed(self, path: Path, at: Location) -> None:
        Confinement.from_environment().require_path(path.absolute(), at)

    def exists(self, path: Path) -> bool:
        return path.is_file()

    def is_same(self, one: Path, other: Path) -> bool:
        return one.samefile(other)


_DISK = Files()


def read_job(
    path: Path, variables: Mapping[str, str], files: Files = _DISK, environment: Mapping[str, str] = os.environ
) -> Document:
    """The file's name decides its format. It may include other files and refer to the environment."""
    reader = _Reader(files)
    return reader.document(reader.parse_file(path), variables, environment)


def read_job_text(
    text: str, variables: Mapping[str, str], *, format: Format = Format.HOCON, name: str = "job"
) -> Document:
    """For text sent by someone else: it reaches neither this machine's files nor its environment."""
    reader = _Reader()
    reader.count_bytes(len(text.encode(errors="replace")), Location(name, 1, 1))
    return reader.document(reader.parse_text(text, name, format, _refuse_include), variables, StandIns())


def _refuse_include(include: Include) -> Sequence[Entry]:
    raise ConfigError("a job sent as text cannot include files", at=include.at, fix="paste the file's content here")


class _Reader:
    """Holds one job, with all its includes, to the limits."""

    def __init__(self, files: Files = _DISK) -> None:
        self._files = files
        self._budget = Budget()
        self._warnings = Warnings()
        self._byte_count = 0
        self._include_count = 0

    def document(self, root: Block, variables: Mapping[str, str], environment: Mapping[str, str]) -> Document:
        refuse_sink_placeholders(variables)
        tree = resolve(list_plugins(root, self._warnings), variables, environment, self._warnings)
        return Document(tree, tuple(self._warnings))

    def count_bytes(self, count: int, at: Location) -> None:
        self._byte_count += count
        if self._byte_count > MAX_FILE_BYTES:
            raise too_large(at)

    def parse_text(
        self, text: str, name: str, format: Format, include: Callable[[Include], Sequence[Entry]], depth: int = 0
    ) -> Block:
        start = Location(name, 1, 1)
        if format is Format.SQL:
            return parse_sql_job(normalize(text, name), name, self._budget, self._warnings, include, depth)
        scanner = Scanner(normalize(text, name), name)
        if format is Format.HOCON:
            return HoconParser(scanner, self._budget, self._warnings, include).parse(depth)
        if not scanner.text.strip():
            return Block((), start)
        root = JsonParser(scanner, self._budget).parse(depth)
        if not isinstance(root, Block):
            raise ConfigError("a JSON job is one object", at=root.at, fix='write {"source": [...], "sink": [...]}')
        return root

    def parse_file(self, path: Path, include: Include | None = None, includers: tuple[Path, ...] = ()) -> Block:
        try:
            data = self._files.read(path)
        except OSError as error:
            raise _unreadable(path, error, include) from None
        self.count_bytes(len(data), include.at if include else Location(str(path), 1, 1))
        return self.parse_text(
            decode(data, str(path)),
            str(path),
            Format.of_file(path),
            partial(self._include, (*includers, path)),
            depth=include.depth - 1 if include else 0,
        )

    def _include(self, includers: tuple[Path, ...], include: Include) -> Sequence[Entry]:
        self._include_count += 1
        if self._include_count > MAX_INCLUDES or len(includers) > MAX_INCLUDE_DEPTH:
            raise ConfigError(
                f"includes go past the limit of {MAX_INCLUDES} in all and {MAX_INCLUDE_DEPTH} inside each other",
                at=include.at,
                fix="merge some of the files",
            )
        entries: list[Entry] = []
        for path in self._files_of(include, includers[-1].parent):
            if any(self._files.is_same(path, includer) for includer in includers):
                raise ConfigError(f"{path} includes itself", at=include.at, fix="remove one include of the cycle")
            entries += self.parse_file(path, include, includers).entries
        return entries

    def _files_of(self, include: Include, folder: Path) -> list[Path]:
        named = folder / include.name
        self._files.require_allowed(named, include.at)
        try:
            # A name without its extension means every format that exists, with HOCON laid over JSON.
            candidates = [named] if self._files.exists(named) else [Path(f"{named}.json"), Path(f"{named}.conf")]
            for candidate in candidates:
                self._files.require_allowed(candidate, include.at)
            found = list(filter(self._files.exists, candidates))
        except OSError as error:
            raise _unreadable(named, error, include) from None
        if not found:
            cause, fix = f"there is no file {named} to include", "a name is relative to the file that includes it"
            if include.is_required:
                raise ConfigError(cause, at=include.at, fix=fix)
            self._warnings.add(include.at, cause, fix)
        return found


def _unreadable(path: Path, error: OSError, include: Include | None) -> ConfigError:
    fix = "name a file that you may read"
    if include:
        return ConfigError(f"cannot read {path}: {error.strerror}", at=include.at, fix=fix)
    if isinstance(error, FileNotFoundError):
        return ConfigError("there is no such job file", at=str(path), fix="check the name and the current directory")
    if isinstance(error, IsADirectoryError):
        return ConfigError("this is a directory, not a job file", at=str(path), fix="name one of the files in it")
    return ConfigError(f"cannot read the job file: {error.strerror}", at=str(path), fix=fix)
