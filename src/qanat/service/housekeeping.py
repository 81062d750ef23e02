"""Keeps the store and the logs from growing for ever."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from qanat.model.home import Home
from qanat.model.quantities import DAY_SECONDS
from qanat.service.logs.own import RUN_ID
from qanat.service.owners import end_abandoned_runs, is_unlocked
from qanat.store.opening import Store

RESUMABLE_SECONDS = 7 * DAY_SECONDS
"""How long a failed or cancelled job that has moved rows can be resumed, if the history is shorter."""
WORKFLOW_SECONDS = 93 * DAY_SECONDS
"""How long a workflow's run is kept, if the history is shorter. A Dependent step may look two months back."""
_ALERT_SECONDS = 7 * DAY_SECONDS
_AUDIT_SECONDS = 400 * DAY_SECONDS
"""A yearly review finds a whole year."""
_BATCH = 200
_WORKFLOW_BATCH = 20
_STALE_LOCK_SECONDS = 60
"""A lock file is made a moment before it is locked."""


def tidy_store(store: Store, history_seconds: float, now: float) -> bool:
    """The leader's part. Whether there is more to do at once."""
    end_abandoned_runs(store)
    expired = store.history.expire(now - history_seconds, now - RESUMABLE_SECONDS, _BATCH)
    store.history.fold_tallies()
    workflows = store.courses.expire(now - max(history_seconds, WORKFLOW_SECONDS), _WORKFLOW_BATCH)
    store.outbox.expire(now - _ALERT_SECONDS, _BATCH)
    deeds = store.audit.expire(now - _AUDIT_SECONDS, _BATCH)
    return _BATCH in (expired, deeds) or workflows == _WORKFLOW_BATCH


class Sweeper:
    """Each server's part: the files in its own home. A large folder takes several steps."""

    def __init__(self, store: Store, home: Home, history_seconds: float | None) -> None:
        """Logs are kept for ever if `history_seconds` is None."""
        self._store = store
        self._home = home
        self._history_seconds = history_seconds
        self._old_logs: Iterator[Path] | None = None

    def step(self) -> bool:
        if self._old_logs is None:
            for lock in _older_than(self._home.locks_path, _STALE_LOCK_SECONDS):
                # While its worker is in the store, the file is the proof that it has died.
                if is_unlocked(lock) and self._store.workers.find(lock.name) is None:
                    _remove(lock)
            if self._history_seconds is None:
                return False
            self._old_logs = _older_than(self._home.logs_path, self._history_seconds)
        batch = list(islice(self._old_logs, _BATCH))
        logs = {
            path.stem: path for path in batch if path == self._home.log_path(path.stem) and RUN_ID.fullmatch(path.stem)
        }
        for run_id in logs.keys() - (self._store.history.job_ids(logs) if logs else {}).keys():
            _remove(logs[run_id])
        if len(batch) < _BATCH:
            self._old_logs = None
        return self._old_logs is not None


def _older_than(folder: Path, seconds: float) -> Iterator[Path]:
    before = time.time() - seconds
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.stat().st_mtime < before:
                    yield Path(entry.path)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
