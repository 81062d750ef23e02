"""What happens next to one run, given its stored rows. Pure: no I/O and no clock.

There is no closing handshake: a run has ended when its stored tasks have.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from qanat.control import tasks as lifecycle
from qanat.control.leases import CLIENT_LEASE_SECONDS
from qanat.control.turns import scheduled
from qanat.model.alerts import Alert, Occasion
from qanat.model.errors import QanatError
from qanat.model.needs import Needs
from qanat.model.records import (
    AttemptState,
    Changes,
    Outcome,
    Phase,
    Run,
    RunKind,
    RunState,
    RunView,
    StopKind,
    Task,
    TaskState,
    Worker,
)

_MISHAPS = {
    AttemptState.STALLED: (Occasion.TIMEOUT, "has stalled"),
    AttemptState.LOST: (Occasion.FAILOVER, "has lost a task's process"),
}


def begin(run: Run, needs: Needs, reasons: Sequence[str], now: float) -> Changes:
    numbers = range(1, len(needs.pipelines) + 1)
    tasks = tuple(Task(number, 0, Phase.PREPARE, due_at=now) for number in numbers)
    return Changes(scheduled(_held(run, needs, now), tasks, needs, now), tasks, reasons=tuple(reasons))


def _held(run: Run, needs: Needs, now: float) -> Run:
    return replace(run, held_since=now if needs.minds_namesakes else None)


def release(view: RunView, warning: str | None, now: float) -> Changes:
    """A held job's turn has come. Only now does it begin to wait for a slot."""
    run = replace(view.run, held_since=None, notice=warning or view.run.notice)
    tasks = [replace(task, due_at=now) if task.state is TaskState.WAITING else task for task in view.tasks]
    return _changes(view, run, tasks, [warning] if warning else [], now)


def review(view: RunView, now: float) -> Changes:
    """Take in ended attempts, start the next phases, and end the run if nothing is left."""
    if not view.run.state.is_live:
        return Changes(view.run)
    tasks, reasons = _after_attempts(view, now)

    # Pipelines fail alone, and a stop reaches them all.
    halting = {task.pipeline for task in tasks if task.error or view.run.stop_kind}
    tasks = [
        lifecycle.give_up(task, now)
        if task.pipeline in halting and task.state is TaskState.WAITING and not task.is_settling
        else lifecycle.after_waiting(task, now)
        for task in tasks
    ]
    to_come = [
        task
        for pipeline, shares in view.share_counts.items()
        for task in _next_phase(
            [task for task in tasks if task.pipeline == pipeline], shares, view.follower_counts.get(pipeline, 0), now
        )
    ]
    tasks = sorted(tasks + [task for task in to_come if task.pipeline not in halting], key=_place)
    stops = tuple(
        replace(attempt, is_stop_asked=True)
        for task in tasks
        if task.pipeline in halting and task.state is TaskState.RUNNING and not task.is_settling
        if not (attempt := view.attempt_of(task)).is_stop_asked
    )

    run = view.run
    if not any(task.state.is_live for task in tasks):
        is_complete = not to_come and all(task.state is TaskState.DONE for task in tasks)
        run = _ended(run, tasks, is_complete, now)
    return replace(_changes(view, run, tasks, reasons, now), stops=stops, alerts=_alerts(view))


def stop(view: RunView, kind: StopKind, reason: str, now: float) -> Changes:
    """A run that holds no slot ends here and now."""
    run = view.run
    if not run.state.is_live or not kind.exceeds(run.stop_kind):
        return Changes(run)
    asked_at = now if run.stop_asked_at is None else run.stop_asked_at
    run = replace(run, stop_asked_at=asked_at, stop_kind=kind, stop_reason=reason)
    changes = review(replace(view, run=run), now)
    if (kind is StopKind.FORCE or run.held_since is not None) and changes.run.state.is_live:
        tasks = [lifecycle.abandoned(task) for task in after(view, changes).tasks]
        run = replace(_ended(run, tasks, False, now), state=RunState.CANCELED)
        changes = _changes(view, run, tasks, changes.reasons, now)
    return replace(changes, reasons=(reason, *changes.reasons))


def lose_client(view: RunView, now: float) -> Changes:
    """Nobody asked for this stop. It is an error, so that a client that comes back does not report success."""
    if view.run.stop_kind or not view.run.state.is_live:
        return Changes(view.run)
    reason = f"cancelled, since the client that waited for it was silent for {CLIENT_LEASE_SECONDS} s"
    error = QanatError(reason, fix="resume it; with --close-job false or --async, a job outlives its client")
    return stop(replace(view, run=replace(view.run, error=str(error))), StopKind.CANCEL, reason, now)


def abandon(view: RunView, cause: str, now: float) -> Changes:
    """Fail a run that nobody can take further: its engine has gone, or the queue refuses it."""
    tasks = [lifecycle.abandoned(task) for task in view.tasks]
    run = replace(_ended(view.run, tasks, False, now), state=RunState.FAILED, error=cause)
    return _changes(view, run, tasks, [cause], now)


def orphaned(run: Run, owner: Worker | None, what_it_did: str) -> str:
    """The cause for abandoning the run of a command."""
    fix = f"go on from its checkpoints with --resume {run.job_id}"
    if run.kind is RunKind.WORKFLOW:
        fix = f"go on with: qanat workflow recover {run.job_id}"
    return str(QanatError(f"{owner.name if owner else 'its process'} {what_it_did}", fix=fix))


def resume(view: RunView, needs: Needs, owner: str, name: str, fingerprint: str, now: float) -> Changes:
    """The same run goes on under a new owner, with its retries restored."""
    run = replace(reopened(view.run, owner), name=name, fingerprint=fingerprint)
    return _revived(view, _held(run, needs, now), needs, now)


def continuing(failed: Run, changes: Changes) -> Changes:
    """Says that `job.resume_failed` is the cause of a resume."""
    notice = f"going on from the checkpoints of job {failed.job_id}, which ended as {failed.state} (job.resume_failed)"
    return replace(changes, run=replace(changes.run, notice=notice), reasons=(notice,))


def take_over(heir: RunView, failed: RunView, now: float) -> tuple[Changes, Changes]:
    """Checkpoints hang on a run, in the targets too, so the two jobs exchange runs, and each keeps its id.

    Returns the changes to the failed run, and to the heir's unused one, which becomes the record of the failure.
    """
    new, old = heir.run, failed.run
    run = replace(reopened(old, new.owner), job_id=new.job_id, created_at=new.created_at, started_at=None)
    changes = continuing(old, _revived(failed, replace(run, fingerprint=new.fingerprint), heir.needs, now))
    notice = f"job {new.job_id} went on from its checkpoints"
    record = replace(old, id=new.id, version=new.version, continued_in=old.id, notice=notice)
    return changes, Changes(record, reasons=(notice,))


def _revived(view: RunView, run: Run, needs: Needs, now: float) -> Changes:
    revived = replace(view, run=run, needs=needs, tasks=tuple(lifecycle.resumed(task, now) for task in view.tasks))
    reviewed = review(revived, now)  # It may have stopped between two phases.
    tasks = _changed(view, after(revived, reviewed).tasks)
    return Changes(reviewed.run, tasks, reasons=(f"resumed after it ended as {view.run.state}",))


def reopened(was: Run, owner: str) -> Run:
    run = Run(was.id, was.job_id, was.name, RunState.PENDING, owner, was.created_at, was.version, was.started_at)
    run = replace(run, kind=was.kind, parent_id=was.parent_id, parent_step=was.parent_step)
    return replace(run, is_resumed=True, is_awaited=was.is_awaited)


def after(view: RunView, changes: Changes) -> RunView:
    """The rows once these changes are written."""
    tasks = {_place(task): task for task in (*view.tasks, *changes.tasks)}
    attempts = {(each.id.pipeline, each.id.task): each for each in (*changes.launches, *changes.stops)}
    run = replace(changes.run, version=changes.run.version + 1)
    return replace(view, run=run, tasks=tuple(sorted(tasks.values(), key=_place)), attempts=view.attempts | attempts)


def _place(task: Task) -> tuple[int, int]:
    return task.pipeline, task.number


def _after_attempts(view: RunView, now: float) -> tuple[list[Task], list[str]]:
    tasks, reasons = [], []
    for task in view.tasks:
        if task.state is TaskState.RUNNING and not (attempt := view.attempt_of(task)).state.is_live:
            before, task = task, lifecycle.after_attempt(task, attempt, view.needs, now)
            reasons += _reasons(before, task, attempt.outcome, view.needs)
        tasks.append(task)
    return tasks, reasons


def _alerts(view: RunView) -> tuple[Alert, ...]:
    """One of each kind, however many tasks a lost worker ran."""
    if view.run.kind is RunKind.PREVIEW:
        return ()
    outcomes = (view.attempt_of(task).outcome for task in view.tasks if task.state is TaskState.RUNNING)
    causes = {_MISHAPS[outcome.state]: outcome.error or "" for outcome in outcomes if outcome.state in _MISHAPS}
    run, channels = view.run, view.needs.channels
    return tuple(
        Alert(occasion, run.name, f"{run.title} {words}", cause, channels)
        for (occasion, words), cause in causes.items()
    )


def _next_phase(tasks: Sequence[Task], shares: int | None, followers: int, now: float) -> list[Task]:
    if shares is None or shares <= 1 or any(task.state is not TaskState.DONE for task in tasks):
        return []
    last = max(tasks, key=lambda task: task.number)
    for phase, end in ((Phase.MOVE, shares - followers), (Phase.FOLLOW, shares), (Phase.FINISH, shares + 1)):
        if last.number < end:
            return [Task(last.pipeline, number, phase, due_at=now) for number in range(last.number + 1, end + 1)]
    return []


def _ended(run: Run, tasks: Sequence[Task], is_complete: bool, now: float) -> Run:
    errors = dict.fromkeys(task.error for task in tasks if task.error)
    stopped = RunState.SAVEPOINT_DONE if run.stop_kind is StopKind.SAVEPOINT else RunState.CANCELED
    state = RunState.FAILED if errors else RunState.FINISHED if is_complete else stopped
    is_unsettled = any(task.is_unsettled for task in tasks if task.state is not TaskState.DONE)
    error = "\n".join(errors) or (None if is_complete else run.error)
    return replace(run, state=state, ended_at=now, error=error, is_unsettled=is_unsettled)


def _changes(view: RunView, run: Run, tasks: Sequence[Task], reasons: Sequence[str], now: float) -> Changes:
    return Changes(scheduled(run, tasks, view.needs, now), _changed(view, tasks), reasons=tuple(reasons))


def _changed(view: RunView, tasks: Sequence[Task]) -> tuple[Task, ...]:
    stored = set(view.tasks)
    return tuple(task for task in tasks if task not in stored)


def _reasons(before: Task, task: Task, outcome: Outcome, needs: Needs) -> list[str]:
    cause = (outcome.error or "").partition("\n")[0]
    if before.is_settling:
        return [f"{task.label} could not be settled: {cause}"] if task.is_unsettled and cause else []
    if task.error or outcome.state in (AttemptState.SUCCEEDED, AttemptState.STOPPED):
        return []
    if outcome.state is AttemptState.FAILED:
        retry = f"retry {task.failures} of {needs.retry_times} in {needs.retry_interval_seconds:g} s"
        return [f"{task.label} failed, {retry}: {cause}"]
    return [f"{task.label} starts again from its checkpoint: {cause}"]
