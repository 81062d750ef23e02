"""`qanat run`."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from qanat.cli.signals import stop_on_signals
from qanat.cli.text import say, say_if_possible
from qanat.cli.variables import variables_of
from qanat.executors.nursery import Nursery
from qanat.jobfile.reading import read_job
from qanat.model.home import Home
from qanat.model.masking import Masker
from qanat.model.pandas_hiding import hide_pandas
from qanat.model.records import RunState
from qanat.plan.env import with_snapshots
from qanat.plan.model import Plan, Plugin
from qanat.plan.planner import plan_job
from qanat.plan.plugins import slow_imports

_AFRESH = "run it once with job.resume_failed = false"


def run_job(
    path: Path,
    variables: Sequence[str],
    job_id: int | None,
    resume: int | None,
    snapshots: Sequence[str],
    tags: Mapping[str, str],
    nursery: Nursery,
) -> int:
    hide_pandas()  # From this process, which runs no code of the user's.
    plan = with_snapshots(plan_job(read_job(path, variables_of(variables))), snapshots)
    return run_plan(plan, job_id, resume, tags, nursery)


def run_plan(
    plan: Plan,
    job_id: int | None,
    resume: int | None,
    tags: Mapping[str, str],
    nursery: Nursery,
    judge: Plugin | None = None,
    afresh: str = _AFRESH,
) -> int:
    """If `judge` fails the job before it has prepared, the command's arguments were bad.

    `afresh` says how to start a new job, where the same command would continue the failed one.
    """
    for warning in plan.warnings:
        say(f"warning: {Masker(plan.secrets)(warning)}", sys.stderr)
    nursery.preload(slow_imports(plan))

    # The store's libraries load while the nursery loads the drivers.
    from qanat.cli.progress import progress_display
    from qanat.cli.reports import summary
    from qanat.service.local_run import LocalRun
    from qanat.service.status import summary_of

    # The store's libraries log a traceback for each lost connection, which the job reports in its own words.
    logging.getLogger().addHandler(logging.NullHandler())
    with closing(progress_display()) as display:
        local = LocalRun(plan, Home.from_environment(), nursery, display)
        signals = stop_on_signals(local.ask_to_stop)
        status = local.run(job_id if resume is None else resume, resume is not None, tags)

    say_if_possible(summary(summary_of(status, time.time())))
    run = status.run
    if run.state is RunState.FINISHED:
        return 0
    if run.error:
        say(f"error: {run.error}", sys.stderr)
    if run.error and status.given_up and not plan.settings.is_streaming:
        return 1  # A resume would not go back to them.
    if status.tables and plan.settings.resumes_failed_run and _calls_for_a_new_job(run.error or ""):
        say(f"The same command would only continue job {run.job_id}. To start a new job, {afresh}", sys.stderr)
    elif status.tables or not run.error:  # A job that failed before it had prepared has nothing to go on from.
        how = "again" if plan.settings.resumes_failed_run else f"with --resume {run.job_id}"
        say(f"To go on from where it stopped, run the same command {how}", sys.stderr)
    elif judge and judge.label in run.error:
        return 2
    return 128 + signals[0] if signals and run.state is RunState.CANCELED else 1


def _calls_for_a_new_job(error: str) -> bool:
    """Only its text is stored."""
    return "start a new job" in error.partition("\n  fix: ")[2]
