"""Stops a run. The request is stored, so it needs no leader and survives any failover."""

from __future__ import annotations

from qanat.control import runs
from qanat.model.records import Changes, Run, StopKind
from qanat.service.status import find_run
from qanat.store.opening import Store

ACTIONS = {StopKind.SAVEPOINT: "stop with a savepoint", StopKind.CANCEL: "stop", StopKind.FORCE: "stop by force"}
"""In the audit log."""
_REASONS = {
    StopKind.SAVEPOINT: "asked to stop with a savepoint",
    StopKind.CANCEL: "asked to stop",
    StopKind.FORCE: "stopped by force",
}


def stop(store: Store, job_id: int, kind: StopKind, now: float) -> Run:
    """Does not wait for running tasks. An ended job is left as it is."""
    run_id = find_run(store, job_id).id
    while True:  # Each turn that fails has lost to another decision about this run.
        view = store.runs.followed(job_id, run_id)
        changes = runs.stop(view, kind, _REASONS[kind], now)
        if changes == Changes(view.run) or store.runs.apply(changes, now):
            return changes.run
