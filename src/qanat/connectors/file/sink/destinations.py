"""Finds what would stop a file from being published, while it can still be refused: a checkpoint cannot be."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence
from functools import cache

from qanat.connectors.file.sink.clashes import is_within, nearest_folder
from qanat.connectors.storage.contract import Storage
from qanat.model.errors import JobError


class Destinations:
    def __init__(self, storage: Storage, roots: Iterable[str]) -> None:
        self._storage = storage
        self._roots = set(roots)
        self._identity_of_root = cache(storage.identity)  # On a server, each answer takes several round trips.

    def make_way(self, paths: Sequence[str]) -> None:
        for folder in sorted({posixpath.dirname(path) for path in paths} - self._roots):
            self._require_inside(folder)
            self._storage.make_folder(folder)
        for path in paths:
            if self._storage.is_folder(path):
                raise JobError("a folder has this file's name", at=path, fix="give one of the two another name")

    def _require_inside(self, folder: str) -> None:
        root = nearest_folder(folder, self._roots) or folder
        if not is_within(self._storage.identity(folder), self._identity_of_root(root)):
            raise JobError(f"a link leads from here out of {root}", at=folder, fix="remove the link, or mend the value")
