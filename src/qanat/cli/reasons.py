"""What `qanat why` prints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from qanat.cli.reports import lag_text, local
from qanat.model.quantities import counted, duration
from qanat.model.records import RunKind
from qanat.service.shapes import Explanation, TaskName, Waiting, epoch_seconds

_SHOWN_WAITS = 8
_SHOWN_RANGES = 6
_NOUNS = {RunKind.JOB: "job", RunKind.WORKFLOW: "run", RunKind.STEP: "step", RunKind.PREVIEW: "preview"}


def in_words(job: Explanation) -> str:
    if job["ended_at"]:
        return "\n".join(_ending(job, job["ended_at"]))
    heading = f"{_title(job)} is {job['state']}, {duration(job['seconds'])} after its submission."
    if job["lag"]:
        heading += f"\nIts targets are behind by {lag_text(job['lag'])}."
    waits, now = job["waits"], epoch_seconds(job["asked_at"])
    parts = [heading, *("\n".join(_wait(job, wait, now)) for wait in waits[:_SHOWN_WAITS])]
    part = "step" if job["kind"] == RunKind.WORKFLOW else "task"
    if others := sum(len(wait["tasks"]) + len(wait["steps"]) for wait in waits[_SHOWN_WAITS:]):
        parts.append(f"--json also has what holds for {counted(others, f'more {part}')}.")
    if not waits:
        parts.append(f"Its {part}s have just ended, and the coordinator's next pass takes that in.")
    return "\n\n".join(parts)


def _title(job: Explanation) -> str:
    return f"{_NOUNS[RunKind(job['kind'])].capitalize()} {job['id']} ({job['name']})"


def _ending(job: Explanation, ended_at: str) -> Iterator[str]:
    yield f"{_title(job)} ended as {job['state']} at {local(ended_at)}, and waits for nothing."
    if job["cause"]:
        yield _labelled("cause", job["cause"])
    if job["fix"]:
        yield _labelled("fix" if job["error"] else "next", job["fix"])


def _wait(job: Explanation, wait: Waiting, now: float) -> Iterator[str]:
    whole = f"The {_NOUNS[RunKind(job['kind'])]}"
    who = _tasks(wait["tasks"]) if wait["tasks"] else _steps(wait["steps"]) if wait["steps"] else whole
    yield f"{who}: {wait['what']}"
    if since := wait["since"]:
        yield _labelled("since", f"{local(since)} ({duration(max(now - epoch_seconds(since), 0))} ago)")
    yield _labelled("next", wait["then"])
    if then_at := wait["then_at"]:
        left = epoch_seconds(then_at) - now
        yield _labelled("when", f"{local(then_at)} ({f'in {duration(left)}' if left > 0 else 'due now'})")


def _labelled(label: str, text: str) -> str:
    start = f"  {label + ':':<7}"
    return start + text.replace("\n", "\n" + " " * len(start))


def _steps(names: Sequence[str]) -> str:
    more = f" and {len(names) - _SHOWN_RANGES:,} more" if len(names) > _SHOWN_RANGES else ""
    return f"Step{'s' * (len(names) > 1)} {', '.join(names[:_SHOWN_RANGES])}{more}"


def _tasks(tasks: Sequence[TaskName]) -> str:
    """Such as "Pipeline 1 tasks 1-40, 42"."""
    numbers: dict[int, list[int]] = {}
    for pipeline, number in sorted((task["pipeline"], task["task"]) for task in tasks):
        numbers.setdefault(pipeline, []).append(number)
    ranges = {pipeline: _ranges(its) for pipeline, its in numbers.items()}
    if sum(map(len, ranges.values())) > _SHOWN_RANGES:
        return f"{counted(len(tasks), 'task')} of {counted(len(ranges), 'pipeline')}"
    named = (f"pipeline {p} task{'s' * (len(numbers[p]) > 1)} {', '.join(its)}" for p, its in ranges.items())
    return " and ".join(named).capitalize()


def _ranges(numbers: Sequence[int]) -> list[str]:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0]))
    return [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
