"""`qanat submit`, `resume` and `stop`."""

from __future__ import annotations

import math
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from types import FrameType

from qanat.cli.client import client_of_environment
from qanat.cli.client.interface import Client
from qanat.cli.client.waiting import wait_for_end
from qanat.cli.reports import summary, title
from qanat.cli.text import exit_code_of, say, say_if_possible
from qanat.cli.variables import variables_of
from qanat.jobfile.reading import read_job
from qanat.model.errors import ConfigError, IdInUse, TransientError, UnknownJob
from qanat.model.quantities import counted
from qanat.model.records import RunState, StopKind
from qanat.service.shapes import Job, Order, Receipt, Report

_QUIET_SECONDS = 2
"""Shorter waits are how every job starts. And no two are told closer together, however often their numbers change."""
_LINE_SECONDS = 5


def submit_job(
    path: Path,
    variables: Sequence[str],
    *,
    job_id: int | None,
    resume: int | None,
    name: str | None,
    priority: int | None,
    wait: bool,
) -> int:
    with closing(client_of_environment()) as client:
        document, is_resume = read_job(path, variables_of(variables)), resume is not None
        job = client.submit(Order(document, resume if is_resume else job_id, name, priority, is_resume))
        return _follow(client, job, is_resume, wait)


def resume_job(job_id: int, snapshots: Sequence[str], wait: bool) -> int:
    with closing(client_of_environment()) as client:
        try:
            job = client.resume(job_id, snapshots)
        except IdInUse:
            if not client.status(job_id)["state"].is_live:  # Over HTTP, every refusal for a state is this one.
                raise
            raise IdInUse(f"job {job_id} is still running", fix=f"see: qanat why {job_id}") from None
        return _follow(client, job, True, wait)


def stop_jobs(job_ids: Sequence[int], kind: StopKind) -> int:
    """An unknown id does not keep the others from being stopped."""
    code = 0
    with closing(client_of_environment()) as client:
        for job_id in job_ids:
            try:
                say_if_possible(_stop(client, job_id, kind))
            except ConfigError as error:
                say(f"error: {error}", sys.stderr)
                code = exit_code_of(error)
    return code


def _stop(client: Client, job_id: int, kind: StopKind) -> str:
    try:
        return _after_stop(client.stop(job_id, kind))
    except UnknownJob:
        if not client.is_workflow_run(job_id):
            raise
    from qanat.cli.workflows.running import halt

    return halt(client, job_id, kind)


def _after_stop(job: Job) -> str:
    if job["state"].is_live:
        end = RunState.SAVEPOINT_DONE if job["stop"] == StopKind.SAVEPOINT else RunState.CANCELED
        return f"{title(job)} is stopping, and will be {end} once its tasks have ended"
    return f"{title(job)} is {job['state']}" if job["stop"] else f"{title(job)} had already ended as {job['state']}"


def _follow(client: Client, job: Receipt, is_resume: bool, wait: bool) -> int:
    try:
        if wait:
            signal.signal(signal.SIGINT, _interrupt)
            signal.signal(signal.SIGTERM, _interrupt)
        for warning in job["warnings"]:
            say(f"warning: {warning}", sys.stderr)
        is_done = job["state"] is RunState.FINISHED
        what = "submitted" if not is_resume else "has nothing left to do" if is_done else "resumed"
        say_if_possible(f"{title(job)} {what}")
        if not wait:
            return 0
        report = wait_for_end(client, job, _Commentary(job["warnings"]), _tell_of_outage)
    except _Interrupted as interruption:
        say(
            f"Job {job['id']} goes on. `qanat status {job['id']}` shows it, and `qanat stop {job['id']}` stops it.",
            sys.stderr,
        )
        return 128 + interruption.number

    say_if_possible(summary(report))
    if report["state"] is RunState.FINISHED:
        return 0
    if report["error"]:
        say(f"error: {report['error']}", sys.stderr)
    if report["tables"] or not report["error"]:  # A job that failed before it had prepared has nothing to go on from.
        say(f"To go on from where it stopped: qanat resume {job['id']}", sys.stderr)
    return 1


class _Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


def _interrupt(number: int, frame: FrameType | None) -> None:
    signal.signal(number, signal.SIG_DFL)
    raise _Interrupted(number)


def _tell_of_outage(error: TransientError) -> None:
    cause = str(error).partition("\n")[0]
    say(f"warning: still waiting, though the job cannot be seen for now: {cause}", sys.stderr)


class WaitTeller:
    """Says what a run waits for, whenever that changes."""

    def __init__(self, told: str | None = None) -> None:
        self._told = told
        self._due_at = math.inf

    def __call__(self, waiting_for: str | None) -> None:
        now = time.monotonic()
        if waiting_for is None:
            self._told = None
        if waiting_for == self._told:
            self._due_at = math.inf
        elif now >= self._due_at:
            self._told, self._due_at = waiting_for, math.inf
            say_if_possible(f"waiting: {waiting_for}")
        else:
            self._due_at = min(self._due_at, now + _QUIET_SECONDS)


class _Commentary:
    """What the job waits for, and its rows now and then."""

    def __init__(self, warnings: Sequence[str]) -> None:
        self._tell_of_wait = WaitTeller(warnings[-1] if warnings else None)
        self._rows = 0
        self._rows_due_at = time.monotonic() + _LINE_SECONDS

    def __call__(self, report: Report) -> None:
        self._tell_of_wait(report["waiting_for"])
        now, rows = time.monotonic(), report["moved"]["rows_read"]
        if rows != self._rows and now >= self._rows_due_at:
            self._rows, self._rows_due_at = rows, now + _LINE_SECONDS
            say_if_possible(counted(rows, "row"))
