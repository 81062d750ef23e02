"""A run for each of a workflow's past times, and if asked for those of the workflows that depend on it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from qanat.model.errors import ConfigError
from qanat.model.records import Run
from qanat.model.workflows import Course, Workflow
from qanat.service.workflows import catalog, launching
from qanat.service.workflows.shapes import BackfillRequest, Named
from qanat.store.opening import Store
from qanat.workflows.cron import parse_cron
from qanat.workflows.definition import Definition, Settings
from qanat.workflows.steps import Dependent
from qanat.workflows.times import logical_time_of, zone_of
from qanat.workflows.timetable import Timetable

MAX_RUNS = 2000
"""They are stored in one transaction, which must be shorter than a lease."""
_MAX_PARAMETER_CHARACTERS = 16 * 2**20
_MIDNIGHTS = "0 0 0 * * ?"


def backfill(store: Store, named: Named, request: BackfillRequest, key: str | None, now: float) -> Run:
    """Its first run. The times are dealt out to chains, in each of which a run waits for the last one to finish."""
    if request.parallel < 0:
        raise ConfigError("parallel cannot be negative", fix="give the number of chains, or 0 for one a run")
    workflow = catalog.find(store, named)
    definition = catalog.definition_of(store, workflow)
    members = [(workflow, definition), *_dependents(store, workflow, request)]
    start, size = launching.start_of(definition, request), sum(map(len, request.parameters.values()))
    new: list[tuple[Settings, Course]] = []
    for member, its in members:
        times = _times_of(member, its.workflow, request)
        if not (times or new):
            raise ConfigError("the schedule has no tick between these times", fix="widen them, or name times with --at")
        if (count := len(new) + len(times)) > MAX_RUNS or len(request.times) > MAX_RUNS * 2:
            raise ConfigError(f"a backfill has {MAX_RUNS:,} runs at most", fix="split it into several")
        if count * size > _MAX_PARAMETER_CHARACTERS:
            raise ConfigError("the parameters are too long for so many runs", fix="pass large data in a file or table")
        first_chain, chains = len(new), request.parallel or len(times)
        for place, when in enumerate(sorted(times, reverse=request.descending)):
            its_start = replace(start, chain=first_chain + place % chains)
            new.append((its.workflow, launching.course_of(member, its.workflow, its_start, request, when)))
        start = replace(start, steps=None)  # They are the first workflow's.
    return launching.stored(store, new, key, launching.fingerprint_of(named, request), now)


def _dependents(store: Store, root: Workflow, request: BackfillRequest) -> Iterator[tuple[Workflow, Definition]]:
    """The scheduled ones. Their runs are stored with those that they depend on, so each finds one to wait for."""
    if request.dependents == "none":
        return
    scheduled = [each for each in store.workflows.matching() if each.next_tick is not None and each.id != root.id]
    stored = store.workflows.newest_definitions([each.id for each in scheduled])
    left = {each: Definition.from_json(stored[key]) for each in scheduled if (key := (each.id, each.version)) in stored}
    level = [root]
    while level:
        names = {(each.project, each.name) for each in level}
        level = [each for each, definition in left.items() if not names.isdisjoint(_awaited_by(definition))]
        yield from [(each, left.pop(each)) for each in level]
        if request.dependents == "direct":
            return


def _awaited_by(definition: Definition) -> Iterator[tuple[str, str]]:
    groups = (group for step in definition.tasks if isinstance(step, Dependent) for group in step.groups)
    for item in (item for group in groups for item in group.groups):
        yield item.project_name or definition.workflow.project, item.workflow_name


def _times_of(workflow: Workflow, settings: Settings, request: BackfillRequest) -> set[float]:
    """On the workflow's own clock. It stops soon after `MAX_RUNS`."""
    zone = zone_of(settings.timezone)
    if request.times and not (request.first or request.last):
        return {logical_time_of(text, zone) for text in request.times[: MAX_RUNS * 2]}
    if request.times or not (request.first and request.last):
        raise ConfigError("a backfill needs its times", fix="give both --from and --to, or else --at for each")
    is_a_day = len(request.last.strip()) <= len("2025-01-31")
    first, last = logical_time_of(request.first, zone), logical_time_of(request.last, zone)
    end = logical_time_of(f"{request.last.strip()}T23:59:59", zone) if is_a_day else last
    if end < first:
        raise ConfigError(
            "the backfill ends before it starts", fix="swap the two; a descending backfill also names the earlier first"
        )
    cron = settings.schedule if settings.schedule and workflow.is_schedule_on else _MIDNIGHTS
    ticks = Timetable(parse_cron(cron), zone).between(first, end)
    return set(islice(ticks, MAX_RUNS + 1)) or ({first} if first == last else set())
