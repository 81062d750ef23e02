"""The life cycle of one task. Pure: no I/O and no clock."""

from __future__ import annotations

from dataclasses import replace

from qanat.model.needs import Needs
from qanat.model.records import Attempt, AttemptState, Task, TaskState

MAX_STALL_RETRIES = 1
MAX_LOSSES = 10
"""A lost process spends no retry, but a job that kills its own process (out of memory, say) must end."""
SETTLE_WAIT_SECONDS = 30
"""For a slot to settle in. Without one, the run ends unsettled."""


def after_attempt(task: Task, attempt: Attempt, needs: Needs, now: float) -> Task:
    """Where a running task goes once its attempt has ended."""
    outcome = attempt.outcome
    if attempt.has_checkpointed and not task.is_settling:
        task = replace(task, losses=0)  # Or a stream would fail on its eleventh failover, years apart.
        if attempt.is_endless:
            task = replace(task, failures=0, stalls=0)
    if outcome.is_settled is not None:
        task = replace(task, is_unsettled=not outcome.is_settled)
    if task.is_settling and not (task.is_unsettled and _was_cut_short(task, outcome.state)):
        return _closed(task)

    match outcome.state:
        case AttemptState.SUCCEEDED:
            return replace(task, state=TaskState.DONE)
        case AttemptState.STOPPED:
            return replace(task, state=TaskState.WAITING, due_at=now)
        case AttemptState.LOST if task.losses < MAX_LOSSES:
            return replace(task, state=TaskState.WAITING, due_at=now, losses=task.losses + 1)
        case AttemptState.STALLED if task.stalls < MAX_STALL_RETRIES:
            return replace(task, state=TaskState.WAITING, due_at=now, stalls=task.stalls + 1)
        case AttemptState.FAILED if outcome.is_retryable and task.failures < needs.retry_times:
            due_at = now + needs.retry_interval_seconds
            return replace(task, state=TaskState.WAITING, due_at=due_at, failures=task.failures + 1)
    return give_up(replace(task, error=outcome.error or f"its attempt ended as {outcome.state}"), now)


def _was_cut_short(task: Task, state: AttemptState) -> bool:
    return state is AttemptState.STOPPED or (state is AttemptState.LOST and task.losses < MAX_LOSSES)


def settle_deadline(task: Task) -> float | None:
    return task.due_at + SETTLE_WAIT_SECONDS if task.is_settling and task.state is TaskState.WAITING else None


def after_waiting(task: Task, now: float) -> Task:
    deadline = settle_deadline(task)
    return _closed(task) if deadline is not None and now >= deadline else task


def give_up(task: Task, now: float) -> Task:
    """Move no more rows. If the targets may be ahead of the store, one last attempt looks at them."""
    if task.is_unsettled:
        return replace(task, state=TaskState.WAITING, due_at=now, is_settling=True)
    return _closed(task)


def _closed(task: Task) -> Task:
    return replace(task, state=TaskState.FAILED if task.error else TaskState.STOPPED, is_settling=False)


def abandoned(task: Task) -> Task:
    """Its engine is gone, and nobody is left to settle it."""
    if not task.state.is_live:
        return task
    return _closed(replace(task, is_unsettled=task.is_unsettled or task.state is TaskState.RUNNING))


def resumed(task: Task, now: float) -> Task:
    """Epochs go on rising, so that attempts from before the resume stay fenced out."""
    if task.state is TaskState.DONE:
        return task
    return Task(task.pipeline, task.number, task.phase, epoch=task.epoch, due_at=now, is_unsettled=task.is_unsettled)
