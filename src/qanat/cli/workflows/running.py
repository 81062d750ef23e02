"""The commands that start and change runs, and their `--wait`."""

from __future__ import annotations

import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial

from qanat.cli.client import client_of_environment
from qanat.cli.client.interface import Client, once
from qanat.cli.text import say, say_if_possible
from qanat.cli.workflows import tables
from qanat.cli.workflows.following import follow
from qanat.model.quantities import counted
from qanat.model.records import RunState, StopKind
from qanat.model.workflows import operation_to_go_on
from qanat.service.shapes import epoch_seconds
from qanat.service.workflows.shapes import (
    BackfillRequest,
    Named,
    Operation,
    OperationRequest,
    StartRequest,
    WorkflowRun,
)

Waiting = Mapping[str, str] | None
"""The tags for work that is done here, or None for a command that does not wait."""

_LOOK = "qanat workflow runs"


def start(named: Named, request: StartRequest, waiting: Waiting) -> int:
    with closing(client_of_environment()) as client:
        run = once(partial(client.workflows.start, named, request), _LOOK)
        say_if_possible(f"{tables.title(run)} started")
        return _finish(client, run, waiting)


def start_backfill(named: Named, request: BackfillRequest, waiting: Waiting) -> int:
    with closing(client_of_environment()) as client:
        runs = once(partial(client.workflows.backfill, named, request), _LOOK)
        span = f"from {min(runs, key=_when)['logical_time']} to {max(runs, key=_when)['logical_time']}"
        say_if_possible(f"Backfill {runs[0]['id']} ({runs[0]['name']}) started: {counted(len(runs), 'run')}, {span}")
        return _finish(client, runs[0], waiting)


def _when(run: WorkflowRun) -> float:
    return epoch_seconds(run["logical_time"])


def operate(run_id: int, operation: Operation, request: OperationRequest, waiting: Waiting) -> int:
    with closing(client_of_environment()) as client:
        run = client.workflows.operate(run_id, operation, request)
        if operation in ("pause", "stop", "force-success"):
            has_others = request.whole_backfill and run["backfill"]
            say_if_possible(f"Backfill {run['backfill']} is stopped" if has_others else _after_halt(run))
            return 0
        say_if_possible(f"{tables.title(run)} {'runs again' if operation == 'rerun' else 'goes on'}")
        return _finish(client, run, waiting)


def halt(client: Client, run_id: int, kind: StopKind) -> str:
    """For `qanat stop`, whose savepoint is a workflow's pause."""
    operation: Operation = "pause" if kind is StopKind.SAVEPOINT else "stop"
    return _after_halt(client.workflows.operate(run_id, operation, OperationRequest(force=kind is StopKind.FORCE)))


def _after_halt(run: WorkflowRun) -> str:
    if not run["state"].is_live:
        return f"{tables.title(run)} is {run['state']}"
    if run["stop"] == StopKind.SAVEPOINT:
        return f"{tables.title(run)} is pausing, and will be PAUSED once its running steps have ended"
    return f"{tables.title(run)} is stopping, and will be CANCELED once its steps have ended"


def _finish(client: Client, run: WorkflowRun, waiting: Waiting) -> int:
    """A run of a backfill stands for all of it, since the later dates go on behind it."""
    if waiting is None:
        if not client.has_server():
            say("warning: no server is running; it goes on once `qanat server` is started on this store", sys.stderr)
        return 0
    ending = follow(client, run, waiting)
    if ending.goes_on:
        say(
            f"Run {run['id']} goes on. `qanat status {run['id']}` shows it, and `qanat stop {run['id']}` stops it.",
            sys.stderr,
        )
    elif run["backfill"]:
        say_if_possible(tables.runs(ending.runs))
        _tell_of_unfinished([each for each in ending.runs if not each["state"].is_live])
    else:
        say_if_possible(tables.summary(client.workflows.report(int(run["id"]))))
        _tell_of_unfinished(ending.runs)
    if all(each["state"] is RunState.FINISHED for each in ending.runs):
        return 0
    return 128 + signal.Signals(ending.signal) if ending.signal else 1


def _tell_of_unfinished(runs: Sequence[WorkflowRun]) -> None:
    if run := next((run for run in runs if run["state"] is not RunState.FINISHED), None):
        if run["error"]:
            say(f"error: {run['error']}", sys.stderr)
        operation = operation_to_go_on(run["state"])
        say(f"Its log: qanat logs {run['id']}\nTo go on: qanat workflow {operation} {run['id']}", sys.stderr)
