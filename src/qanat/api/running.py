"""Runs a job from this process, as `qanat run` does."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import closing

from qanat.api.arguments import Block, Place, Variables, document_of
from qanat.api.checking import checking_types
from qanat.api.results import Result, result_of
from qanat.executors.nursery import Nursery
from qanat.executors.run_log import Entry
from qanat.model.home import Home
from qanat.model.masking import Masker
from qanat.model.records import Run
from qanat.plan.model import Plan
from qanat.plan.planner import plan_job
from qanat.plan.plugins import slow_imports
from qanat.service.local_run import LocalRun
from qanat.service.status import Status, summary_of

_MOST_WARNINGS = 1000


@checking_types()
def run(job: Place | Block, variables: Variables | None = None, *, resume: int | None = None) -> Result:
    """Run a job and wait for it. It is a file's path, its text, or a dict of `env`, `source` and `sink`.

    A `KeyboardInterrupt` stops the job cleanly, and is then raised. `resume` goes on from that job's checkpoints.
    """
    return run_plan(plan_job(document_of(job, variables)), resume)


def run_plan(plan: Plan, resume: int | None = None, warnings: Sequence[str] = ()) -> Result:
    listener = _Listener([*warnings, *map(Masker(plan.secrets), plan.warnings)])
    with closing(Nursery(is_for_one_job=True)) as nursery:
        nursery.preload(slow_imports(plan))
        status = _in_a_thread(LocalRun(plan, Home.from_environment(), nursery, listener), resume)
    return result_of(summary_of(status, time.time()), listener.warnings)


def _in_a_thread(local: LocalRun, resume: int | None) -> Status:
    """So that an interruption finds this thread waiting, and never in the middle of the coordinator's work."""
    outcome: Future[Status] = Future()

    def work() -> None:
        try:
            outcome.set_result(local.run(resume, resume is not None, {}))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="qanat", daemon=True).start()
    try:
        return outcome.result()
    finally:
        local.ask_to_stop()
        outcome.exception()  # Waits for the stop.


class _Listener:
    def __init__(self, warnings: list[str]) -> None:
        self.warnings = warnings

    def started(self, run: Run, is_resumed: bool) -> None:
        pass

    def logged(self, entry: Entry) -> None:
        if entry.level >= logging.WARNING and not entry.is_data and len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(entry.text)

    def progressed(self, rows: int, estimated_rows: int | None, waiting_for: str | None) -> None:
        pass
