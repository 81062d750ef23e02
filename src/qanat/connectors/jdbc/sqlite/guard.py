"""Keeps SQL from reaching past its database: to files that jobs may not use, or into the process itself."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from qanat.model.confinement import Confinement, OutOfBounds
from qanat.model.errors import JobError, QanatError

_RUN_CODE = ("load_extension", "fts3_tokenizer")
"""The second takes a function's address."""
_SET_FOLDERS = ("temp_store_directory", "data_store_directory")
_NO_FILE = ("", ":memory:")


class Guard:
    """SQLite's authorizer. It can only say no, so it keeps its reason for whoever reports the error."""

    def __init__(self, confinement: Confinement) -> None:
        self._confinement = confinement
        self._refusal: QanatError | None = None

    def __call__(self, action: int, first: str | None, second: str | None, *_: str | None) -> int:
        try:
            self._check(action, first, second)
        except QanatError as error:
            self._refusal = error
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    def take_refusal(self) -> QanatError | None:
        refusal, self._refusal = self._refusal, None
        return refusal

    def _check(self, action: int, first: str | None, second: str | None) -> None:
        if action == sqlite3.SQLITE_FUNCTION and (second or "").lower() in _RUN_CODE:
            raise JobError(f"{second}() could run code on the worker", fix="do without it")
        if not self._confinement.is_on:
            return
        if action == sqlite3.SQLITE_PRAGMA and (first or "").lower() in _SET_FOLDERS:
            raise OutOfBounds(f"PRAGMA {first} would write outside the folders that jobs may use", fix="remove it")
        if action == sqlite3.SQLITE_ATTACH and first not in _NO_FILE:  # VACUUM INTO attaches its target too.
            if first is None or first.startswith("file:"):
                cause = "where jobs are confined, ATTACH and VACUUM INTO take neither an expression nor a URI"
                raise OutOfBounds(cause, fix="write the file's path in quotes")
            self._confinement.require_path(Path(first).absolute())
