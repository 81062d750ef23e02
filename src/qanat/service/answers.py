"""Answers a client's questions about jobs, in the same JSON through the store and over HTTP."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from qanat.control.explaining import Wait
from qanat.model.errors import UnknownJob
from qanat.model.progress import Count, Counts
from qanat.model.records import Run, RunKind, RunState, Task
from qanat.plan.model import Plan, Plugin
from qanat.service import shapes
from qanat.service.owners import end_abandoned_runs, end_if_abandoned
from qanat.service.shapes import time_or_none, time_text
from qanat.service.status import Status, find_run, job_of, status_of, summary_of
from qanat.service.why import Why, why
from qanat.store.history import Among
from qanat.store.lags import streams_behind
from qanat.store.opening import Store
from qanat.store.sealing import only_looking

_HISTORY_LIMIT = 20
_PAGE_SIZE = 1000


def named_run(store: Store, job_id: int, run_id: str | None = None) -> Run:
    """The newest under this id, unless `run_id` names one."""
    run = find_run(store, job_id) if run_id is None else store.runs.view(run_id).run
    if run.job_id != job_id:
        raise UnknownJob(f"run {run.id} is not one of job {job_id}")
    if run.kind is not RunKind.JOB:
        raise UnknownJob(f"run {run.id} is not a job's")
    return end_if_abandoned(store, run)


def any_run(store: Store, job_id: int) -> Run:
    """A job's, a workflow's or a step's."""
    return end_if_abandoned(store, store.runs.find_any(job_id) or find_run(store, job_id))


def logged_run(store: Store, job_id: int) -> Run:
    """A step writes to the log of its workflow's run. What a preview has met is not for every reader."""
    run = any_run(store, job_id)
    if run.kind is RunKind.PREVIEW:
        return find_run(store, job_id)  # It raises, and says what the id is.
    return store.runs.view(run.parent_id).run if run.kind is RunKind.STEP and run.parent_id else run


def listing(store: Store, which: shapes.Which, limit: int, offset: int) -> Iterator[list[shapes.Job]]:
    """Each page takes one short query."""
    end_abandoned_runs(store)
    among, now = Among(which), time.time()
    if limit <= _PAGE_SIZE:
        yield [job_of(run, now) for run in store.history.page(among, limit, offset)]
        return
    start, end = offset, offset + limit
    for page in store.history.pages(among, _PAGE_SIZE):
        yield [job_of(run, now) for run in page[start:end]]
        start, end = max(start - len(page), 0), end - len(page)
        if end <= 0:
            return


def report(store: Store, job_id: int, run_id: str | None = None) -> shapes.Report:
    status, now = status_of(store, named_run(store, job_id, run_id).id), time.time()
    run = status.run
    waits = [wait for wait in why(store, run.id, now).waits if not wait.is_working] if run.state.is_live else []
    by_task = {(task.pipeline, task.number): wait.what for wait in waits for task in wait.tasks}
    return {
        **summary_of(status, now),
        "waiting_for": in_one_line(waits[0]) if waits else None,
        "moved": _traffic(status.plan, status.totals.moved),
        "committed": _traffic(status.plan, status.totals.committed),
        "lag": lag_of(store, run, now),
        "tasks": [_task_report(status, task, by_task.get((task.pipeline, task.number))) for task in status.tasks],
        "history": history_of(store, run),
    }


def history_of(store: Store, run: Run) -> list[shapes.Event]:
    return [{"at": time_text(at), "message": text} for at, text in store.runs.events(run.id, _HISTORY_LIMIT)]


def explanation(store: Store, job_id: int) -> shapes.Explanation:
    run, now = any_run(store, job_id), time.time()
    return explained(why_of(store, run, now), now, lag_of(store, run, now))


def lag_of(store: Store, run: Run, now: float) -> shapes.Lag | None:
    for stream in streams_behind(store.database, run.id) if run.state is RunState.RUNNING else ():
        lag = stream.lag
        return {"seconds": round(max(now - lag.as_of, 0), 3), "bytes": lag.bytes, "messages": lag.messages}
    return None


@only_looking()
def why_of(store: Store, run: Run, now: float) -> Why:
    if run.kind is RunKind.WORKFLOW and (view := store.courses.view(run.id)).run.state.is_live:
        # Commands about jobs start sooner without these.
        from qanat.control.workflows.facts import Facts
        from qanat.service.workflows.waits import waits_of_workflow

        return Why(view.run, tuple(waits_of_workflow(store, Facts(store), view, now)))
    return why(store, run.id, now)


def explained(found: Why, now: float, lag: shapes.Lag | None = None) -> shapes.Explanation:
    return {
        **job_of(found.run, now),
        "kind": found.run.kind,
        "asked_at": time_text(now),
        "waits": [_waiting(wait) for wait in _merged(found.waits)],
        "lag": lag,
        "cause": found.cause,
        "fix": found.fix,
    }


def in_one_line(wait: Wait) -> str:
    return "".join(f"step {name}: " for name in wait.steps) + f"{wait.what}; {wait.then}"


def _merged(waits: Sequence[Wait]) -> list[Wait]:
    """One for all the tasks that wait for the same thing, with their earliest times. Those at work come last."""
    alike: dict[tuple[str, str], list[Wait]] = {}
    for wait in sorted(waits, key=lambda wait: wait.is_working):
        alike.setdefault((wait.what, wait.then), []).append(wait)
    return [
        replace(
            group[0],
            tasks=tuple(task for wait in group for task in wait.tasks),
            steps=tuple(dict.fromkeys(name for wait in group for name in wait.steps)),
            since=_earliest(wait.since for wait in group),
            then_at=_earliest(wait.then_at for wait in group),
        )
        for group in alike.values()
    ]


def _earliest(times: Iterable[float | None]) -> float | None:
    return min((each for each in times if each is not None), default=None)


def _waiting(wait: Wait) -> shapes.Waiting:
    return {
        "tasks": [{"pipeline": task.pipeline, "task": task.number} for task in wait.tasks],
        "steps": list(wait.steps),
        "what": wait.what,
        "since": time_or_none(wait.since),
        "then": wait.then,
        "then_at": time_or_none(wait.then_at),
        "blocking_jobs": list(map(str, wait.blocking_job_ids)),
    }


def _task_report(status: Status, task: Task, waiting_for: str | None) -> shapes.TaskReport:
    key = task.pipeline, task.number
    return {
        "pipeline": task.pipeline,
        "task": task.number,
        "phase": task.phase,
        "state": task.state,
        "attempts": task.epoch,
        "waiting_for": waiting_for,
        "moved": _traffic(status.plan, status.totals.moved_by_task.get(key, {})),
        "committed": _traffic(status.plan, status.totals.committed_by_task.get(key, {})),
    }


def _traffic(plan: Plan, counts: Counts) -> shapes.Traffic:
    def total(plugins: Iterable[Plugin]) -> Count:
        return sum((count for plugin in plugins for count in counts.get(plugin.id, {}).values()), Count())

    read = total(source for pipeline in plan.pipelines for source in pipeline.sources)
    given = total(sink for pipeline in plan.pipelines for sink in pipeline.sinks)
    return {"rows_read": read.rows, "bytes_read": read.bytes, "rows_written": given.rows, "bytes_written": given.bytes}
