"""Puts files together again from the rows of a binary source."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from qanat.connectors.file.sink.naming import Names
from qanat.connectors.file.sink.staging import Staging
from qanat.connectors.file.sink.targets import Target
from qanat.connectors.storage.contract import NewFile
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.data.types import INTEGERS, Kind
from qanat.model.errors import JobError


def check_binary(table: Table) -> None:
    kinds = [column.type.kind for column in table.columns]
    if len(kinds) != 3 or kinds[:2] != [Kind.BYTES, Kind.STRING] or kinds[2] not in INTEGERS:
        raise JobError(
            "binary files are made from three columns: data (bytes), relativePath (string) and partIndex (bigint)",
            at=f"table {table.id}",
            fix="read with file_format_type = binary, or give the rows that shape with a transform",
        )


class BinaryFiles:
    def __init__(self, targets: Sequence[Target], staging: Staging) -> None:
        self._targets = {target.source.id: target for target in targets}
        self._staging = staging
        self._staged: dict[str, str] = {}
        """By the path that each is to have."""
        self._file: NewFile | None = None
        self._expected: tuple[str, int] | None = None

    def write(self, batch: Batch) -> None:
        target = self._targets[batch.table.id]
        for _, rows in target.divide(batch):
            for data, relative, part in zip(*(column.to_pylist() for column in rows.rows.columns), strict=True):
                path = posixpath.join(target.folder, _inside_the_folder(relative, batch.table))
                if part == 0:
                    self._start(path, target)
                elif (path, part) != self._expected:
                    cause = f"its part {part} does not follow the part before it"
                    raise JobError(cause, at=path, fix="send each file's parts together and in order, from 0")
                assert self._file
                self._file.stream.write(data or b"")
                self._expected = (path, part + 1)

    def complete(self, names: Names) -> list[tuple[str, str]]:
        self._close()
        staged, self._staged = self._staged, {}
        return [(place, path) for path, place in staged.items()]

    def abandon(self) -> None:
        if self._file:
            self._file.abandon()

    def _start(self, path: str, target: Target) -> None:
        self._close()
        if path in self._staged:
            raise JobError("two files have this path", at=path, fix="give each table its own folder with ${table_name}")
        self._staged[path], self._file = self._staging.create(target.staging_root)

    def _close(self) -> None:
        if self._file:
            self._file.complete()
        self._file, self._expected = None, None


def _inside_the_folder(relative: str | None, table: Table) -> str:
    # SeaTunnel's own source can give a leading slash, and Windows' backslashes lead upwards on some servers.
    names = [name for name in (relative or "").split("/") if name not in ("", ".")]
    leads_out = ".." in (relative or "").replace("\\", "/").split("/")
    if not names or leads_out or names[0].startswith(".qanat-") or any(sign < " " for sign in relative or ""):
        raise JobError(
            f"{'NULL' if relative is None else repr(relative)} is not the path of a file inside the sink's folder",
            at=f"table {table.id}, column {table.names[1]}",
            fix="give each file a relative path without ..",
        )
    return "/".join(names)
