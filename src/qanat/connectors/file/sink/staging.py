"""Keeps one attempt's files out of sight until a checkpoint lists them.

Each attempt stages in folders of its own, named for its run, sink, task and epoch. So the next one
can delete what it left without a listing, and a stale one can touch nothing of its successor's.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from qanat.connectors.contract import Fence
from qanat.connectors.storage.contract import NewFile, Storage
from qanat.model.errors import JobError, QanatError

_WITNESS = "intact"
"""While this file is there, a staged file that is gone was published, and not lost with its folder."""


class Staging:
    def __init__(self, storage: Storage, fence: Fence, roots: Iterable[str]) -> None:
        self._storage = storage
        self._fence = fence
        self._roots = set(roots)
        self._own_folders: set[str] = set()
        self._files_made = 0
        self._is_swept = False
        self._may_be_listed = False

    def create(self, root: str) -> tuple[str, NewFile]:
        folder = self._folder(root, self._fence.epoch)
        if folder not in self._own_folders:
            self._own_folders.add(folder)
            self._storage.make_folder(folder)
            self._storage.create(posixpath.join(folder, _WITNESS)).complete()
        self._files_made += 1
        path = posixpath.join(folder, str(self._files_made))  # With no ending, it matches nobody's *.csv.
        return path, self._storage.create(path)

    def hand_over(self) -> None:
        """From now on a checkpoint may list the files. An attempt that has been replaced still deletes its own."""
        self._fence.confirm()
        self._may_be_listed = True

    def publish(self, moves: Sequence[Sequence[str]]) -> None:
        for folder in dict.fromkeys(posixpath.dirname(target) for _, target in moves):
            self._storage.make_folder(folder)
        for staged, target in moves:
            if self._storage.entry(staged):
                self._storage.move(staged, target)
            elif not self._storage.entry(posixpath.join(posixpath.dirname(staged), _WITNESS)):
                self._require_published(staged, target)

    def sweep(self) -> None:
        self._may_be_listed = False
        if not self._is_swept:
            for root in self._roots:
                for epoch in range(1, self._fence.epoch):
                    self._storage.remove(self._folder(root, epoch))
            self._is_swept = True

    def close(self) -> None:
        if not self._may_be_listed:
            with suppress(QanatError):  # The next attempt sweeps.
                for folder in self._own_folders:
                    self._storage.remove(folder)

    def _require_published(self, staged: str, target: str) -> None:
        if not self._storage.entry(target):
            raise JobError(
                f"a checkpoint lists it as staged in {staged}, and it is in neither place",
                at=target,
                fix="resume on the machine that has that folder, or put it back. If it is lost, start a new job",
            )

    def _folder(self, root: str, epoch: int) -> str:
        fence = self._fence
        sink = re.sub(r"\D", "", fence.plugin)
        return posixpath.join(root, f".qanat-{fence.run_id}-{sink}-{fence.task}-{epoch}")
