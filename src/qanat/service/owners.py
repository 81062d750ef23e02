"""Whether the process that owns a run still lives, and what becomes of the run if it does not."""

from __future__ import annotations

import fcntl
import os
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from qanat.control import runs
from qanat.model.errors import ConfigError, QanatError
from qanat.model.home import Home
from qanat.model.records import SERVERS, Run, RunKind, Worker
from qanat.store.database import LEASE_SECONDS, StoreUnavailable
from qanat.store.opening import Store

_POLL_SECONDS = 0.1


def this_process(store: Store, home: Home, slots: int | None, tags: Mapping[str, str]) -> Worker:
    """As a worker for its own runs."""
    own_id = store.database.client_id
    worker = Worker(own_id, socket.gethostname(), os.getpid(), slots, dict(tags), str(home.lock_path(own_id)))
    return replace(worker, heard_at=time.time(), serves=own_id, home_id=home.read_id())


@contextmanager
def registered(store: Store, worker: Worker) -> Iterator[Worker]:
    """The kernel drops its lock however it dies."""
    path = Path(worker.lock_path)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            store.workers.renew(worker)
        except StoreUnavailable:
            path.unlink()
            raise
        try:
            yield worker
        finally:
            with suppress(StoreUnavailable):  # Then the file stays, as the proof that this worker has gone.
                store.workers.remove(worker.id, f"{worker.name} shut down", time.time())
                path.unlink(missing_ok=True)


def end_abandoned_runs(store: Store) -> None:
    """A killed `qanat run` cannot say that it has ended, so whoever looks next says it."""
    live = store.runs.live_outside_the_queue()
    owners = {owner_id: store.workers.find(owner_id) for owner_id in {run.owner for run in live}}
    gone = {owner_id for owner_id, owner in owners.items() if owner is None or has_died(owner)}
    # Workflows first, since each stops its own steps, and the last dates of a backfill before the first.
    for run in sorted(live, key=lambda run: (run.kind is not RunKind.WORKFLOW, run.parent_id or "", -run.created_at)):
        if run.owner in gone:
            _abandon(store, run, owners[run.owner], f"ended before the {run.kind} did")


def end_if_abandoned(store: Store, run: Run) -> Run:
    if run.state.is_live and run.owner != SERVERS and (not (owner := store.workers.find(run.owner)) or has_died(owner)):
        end_abandoned_runs(store)
        return store.runs.view(run.id).run
    return run


def take_from_silent_owner(store: Store, run: Run, is_stop_asked: Callable[[], bool]) -> None:
    """For an owner that is frozen or on another machine. Its lease runs out on this process's clock."""
    owner = store.workers.find(run.owner)
    deadline = time.monotonic() + LEASE_SECONDS
    while owner and not has_died(owner) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        if is_stop_asked():
            raise QanatError(f"stopped before taking job {run.job_id} over, which is left as it was")
        latest = store.workers.find(run.owner)
        if latest and latest.heard_at != owner.heard_at:
            raise ConfigError(
                f"job {run.job_id} is still running, in {owner.name}",
                fix="stop it there (Ctrl-C), or wait for it to end",
            )
        owner = latest
    _abandon(store, run, owner, "stopped answering")


def take_from_silent_namesakes(store: Store, name: str, is_stop_asked: Callable[[], bool]) -> None:
    """No file lock shows that a command on another machine was killed, and its job would hold the name for ever."""
    for run in store.runs.live_outside_the_queue():
        owner = store.workers.find(run.owner) if run.kind is RunKind.JOB and run.name == name else None
        if owner and owner.host != socket.gethostname():
            with suppress(ConfigError):  # It answers.
                take_from_silent_owner(store, run, is_stop_asked)


def is_any_server_alive(store: Store, now: float) -> bool:
    servers = [node for node in store.workers.serving(SERVERS) if node.role.may_lead]
    return any(now - each.heard_at < LEASE_SECONDS and not has_died(each) for each in servers)


def has_died(worker: Worker) -> bool:
    return worker.host == socket.gethostname() and is_unlocked(Path(worker.lock_path))


def is_unlocked(path: Path) -> bool:
    try:
        with path.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:  # Still locked, or on another machine.
        return False
    return True


def _abandon(store: Store, run: Run, owner: Worker | None, what_it_did: str) -> None:
    cause = runs.orphaned(run, owner, what_it_did)
    if run.kind is RunKind.WORKFLOW:
        from qanat.service.workflows.operating import abandon  # Commands about jobs start sooner without it.

        abandon(store, run, cause)
    while (view := store.runs.view(run.id)).run.state.is_live and view.run.owner == run.owner:
        store.runs.apply(runs.abandon(view, cause, time.time()), time.time())
    if owner and has_died(owner):
        store.workers.remove(owner.id, cause, time.time())
        Path(owner.lock_path).unlink(missing_ok=True)
