"""`REPLACE_DATA` for a folder: new files wait in a hidden folder until all are complete, and then the old ones go.

A file `plan` waits with them. It is empty until the swap begins, and then lists both kinds, so that a swap that was cut
short can go on without taking new files for old.
"""

from __future__ import annotations

import hashlib
import json
import posixpath
import re
import time
from collections.abc import Collection, Iterable

from qanat.connectors.contract import Fence
from qanat.connectors.file.sink.clashes import nearest_folder
from qanat.connectors.file.sink.destinations import Destinations
from qanat.connectors.storage.contract import Entry, Storage
from qanat.model.errors import JobError
from qanat.model.json import Json

_WAITING = ".qanat-new"
_PLAN = "plan"
_MARK = "~"
"""Around each name that waits, so that it is not hidden and matches nobody's *.csv."""
_IDLE_SECONDS = 86_400


class Replacement:
    def __init__(self, storage: Storage, folder: str, fence: Fence, own_folders: Collection[str] = ()) -> None:
        """Those of the sink's `own_folders` that lie below this one are left to themselves."""
        self._storage = storage
        self._folder = folder
        self._fence = fence
        self._own_folders = own_folders
        self._all_waiting = posixpath.join(folder, _WAITING)
        sink = re.sub(r"\D", "", fence.plugin)
        self._waiting = posixpath.join(self._all_waiting, f"{fence.run_id}-{sink}")
        self._plan = posixpath.join(self._waiting, _PLAN)

    def begin(self) -> str:
        """Returns a digest of the old files."""
        self._fence.confirm()
        self._storage.make_folder(self._waiting)
        if not self._storage.entry(self._plan):
            self._storage.create(self._plan).complete()
        self._drop_abandoned()
        return _digest(self._shown())

    def waiting_place(self, path: str) -> str:
        names = posixpath.relpath(path, self._folder).split("/")
        return posixpath.join(self._waiting, *(f"{_MARK}{name}{_MARK}" for name in names))

    def swap(self, old_digest: str, has_rows: bool) -> None:
        """May be repeated. At no time is a row in no file."""
        if not (plan_file := self._storage.entry(self._plan)):
            self._require_done(old_digest, has_rows)
            return
        plan = self._read_plan() if plan_file.size else self._make_plan()
        self._fence.confirm()
        for path in plan["new"]:
            if self._storage.entry(waiting := self.waiting_place(path)):
                self._storage.move(waiting, path)
            elif not self._storage.entry(path):
                raise self._lost()
        for path in plan["old"]:
            self._storage.remove(path)
        self._storage.prune(self._folder)
        self._storage.remove(self._plan)

    def tidy(self) -> None:
        self._storage.remove(self._waiting)
        if self._storage.is_folder(self._all_waiting) and not next(self._storage.walk(self._all_waiting), None):
            self._storage.remove(self._all_waiting)

    def _drop_abandoned(self) -> None:
        """What idle runs have left waiting. Before loading, or a job that keeps failing would fill the disk."""
        changed: dict[str, float] = {}
        for entry in self._storage.walk(self._all_waiting):
            run = posixpath.relpath(entry.path, self._all_waiting).partition("/")[0]
            changed[run] = max(entry.modified, changed.get(run, 0))
        for run, last in changed.items():
            if last < time.time() - _IDLE_SECONDS and not run.startswith(self._fence.run_id):
                self._storage.remove(posixpath.join(self._all_waiting, run))

    def _shown(self) -> list[Entry]:
        return [
            entry
            for entry in self._storage.walk(self._folder, follows_links=False)
            if nearest_folder(entry.path, self._own_folders) in (self._folder, None)
        ]

    def _new(self) -> list[str]:
        waiting = self._storage.walk(self._waiting) if self._storage.is_folder(self._waiting) else ()
        paths = (posixpath.relpath(entry.path, self._waiting) for entry in waiting)
        return [
            posixpath.join(self._folder, *(name[1:-1] for name in path.split("/")))
            for path in paths
            if path.startswith(_MARK)
        ]

    def _make_plan(self) -> Json:
        # Listed before asking, so that a stale attempt never has its successor's files on its list.
        new, old = self._new(), {entry.path for entry in self._shown()}
        for path in new:
            if blocker := nearest_folder(path, old):
                raise JobError(
                    "a new file needs a folder of this name", at=blocker, fix="remove it, and resume the job"
                )
        self._fence.confirm()
        Destinations(self._storage, [self._folder]).make_way(new)
        plan = {"new": sorted(new), "old": sorted(old.difference(new))}
        draft = self._storage.create(drafted := f"{self._plan}-{self._fence.epoch}")
        draft.stream.write(json.dumps(plan).encode())
        draft.complete()
        self._storage.move(drafted, self._plan)
        return plan

    def _read_plan(self) -> Json:
        with self._storage.open(self._plan) as stream:
            return json.load(stream)

    def _require_done(self, old_digest: str, has_rows: bool) -> None:
        shown = self._shown()
        if self._new() or ((has_rows or shown) and _digest(shown) == old_digest):
            raise self._lost()

    def _lost(self) -> JobError:
        return JobError(
            f"its new files were kept in {self._waiting}, and some or all of that is gone",
            at=self._folder,
            fix="resume on the machine that has that folder, or start a new job",
        )


def _digest(entries: Iterable[Entry]) -> str:
    listed = sorted((entry.path, entry.size, entry.modified) for entry in entries)
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()[:16]
