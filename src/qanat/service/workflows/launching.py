"""Starts a workflow by hand. Accepted means stored."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from enum import StrEnum
from itertools import islice

from qanat.control.workflows import turns
from qanat.model import ids
from qanat.model.digests import digest
from qanat.model.errors import ConfigError, UnknownName, WrongState
from qanat.model.records import SERVERS, Run
from qanat.model.suggestions import did_you_mean, suggest
from qanat.model.workflows import IN_ORDER_SECONDS, Course, Move, Start, Trigger, Workflow
from qanat.service.access.callers import Need, may
from qanat.service.workflows import catalog
from qanat.service.workflows.shapes import BackfillRequest, Named, ScopeName, StartRequest
from qanat.store.opening import Store
from qanat.workflows.definition import Definition, OnFailure, Settings
from qanat.workflows.fields import Priority, name_of
from qanat.workflows.graph import Scope
from qanat.workflows.parameters import MAX_VALUE_CHARACTERS, requested
from qanat.workflows.times import logical_time_of, zone_of

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def start(store: Store, named: Named, request: StartRequest, key: str | None, now: float) -> Run:
    workflow = catalog.find(store, named)
    definition = catalog.definition_of(store, workflow)
    zone = zone_of(definition.workflow.timezone)
    when = now if request.logical_time is None else logical_time_of(request.logical_time, zone)
    course = course_of(workflow, definition.workflow, start_of(definition, request), request, when)
    return stored(store, [(definition.workflow, course)], key, fingerprint_of(named, request), now)


def numbers_of(definition: Definition, names: Sequence[str], scope: ScopeName) -> set[int]:
    numbers = definition.graph.numbers
    for name in names:
        if name not in numbers:
            fix = did_you_mean(name, list(numbers)) or f"see: qanat workflow show {definition.workflow.name}"
            raise UnknownName(f"{definition.workflow.name} has no step {name}", fix=fix)
    return definition.graph.within((numbers[name] for name in names), Scope(scope))


def start_of(definition: Definition, request: StartRequest | BackfillRequest) -> Start:
    for name, text in request.parameters.items():
        if name != name_of(name) or re.search("[${}=]", name):
            raise ConfigError(f"{name!r} cannot be the name of a parameter", fix="leave out spaces, $, {, } and =")
        if _NOT_TEXT.search(text):
            raise ConfigError(f"the value of {name} holds a NUL, or bytes that are not UTF-8", fix="remove them")
    if sum(len(name) + len(text) for name, text in request.parameters.items()) > MAX_VALUE_CHARACTERS:
        cause = f"the parameters are longer than the limit of {MAX_VALUE_CHARACTERS:,} characters"
        raise ConfigError(cause, fix="pass large data in a file or table")
    return Start(
        steps=tuple(sorted(numbers_of(definition, request.steps, request.scope))) if request.steps else None,
        priority=_choice(Priority, "priority", request.priority),
        failure_strategy=_choice(OnFailure, "failure strategy", request.failure_strategy),
        worker_group=request.worker_group and name_of(request.worker_group),
        is_restricted=not may(Need.ADMIN),
    )


def _choice(choices: type[StrEnum], what: str, given: str | None) -> str | None:
    if given is not None and given.upper() not in choices.__members__:
        raise ConfigError(f"there is no {what} {given[:60]!r}", fix=suggest(given.upper(), list(choices)))
    return given and given.upper()


def course_of(
    workflow: Workflow, settings: Settings, start: Start, request: StartRequest | BackfillRequest, when: float
) -> Course:
    start = replace(start, values=requested(request.parameters, when, settings.timezone))
    trigger = Trigger.BACKFILL if isinstance(request, BackfillRequest) else Trigger.MANUAL
    return Course(workflow.id, workflow.version, trigger, when, start, request.dry_run)


def fingerprint_of(named: Named, request: StartRequest | BackfillRequest) -> str:
    """It is stored, so it leaves out what is at its default: a later release may know more fields."""
    defaults = asdict(type(request)())
    given = {name: value for name, value in asdict(request).items() if value != defaults[name]}
    return digest(json.dumps([named.name, named.project, given], sort_keys=True))


def stored(store: Store, new: Sequence[tuple[Settings, Course]], key: str | None, fingerprint: str, now: float) -> Run:
    """The first of them. `fingerprint` is of the request that the idempotency key stands for."""
    key = key and digest(key)
    while True:  # Each turn that fails has lost an id or the key to another request, or its workflow.
        if key and (earlier := store.runs.find_by_key(key)):
            if earlier[1] != fingerprint:
                cause = f"this Idempotency-Key was used for another request, of run {earlier[0].job_id}"
                raise ConfigError(cause, fix="use a new key for each, and the same one only to try again")
            return earlier[0]
        if not (workflow := store.workflows.get(new[0][1].workflow_id)).is_online:
            raise WrongState(f"{workflow.name} is offline", fix=f"qanat workflow online {workflow.name}")
        first, *others = _moves(new, now)
        run = replace(first.changes.run, fingerprint=fingerprint)
        papers = first.papers and replace(first.papers, key=key)
        if store.courses.apply([replace(first, changes=replace(first.changes, run=run), papers=papers), *others], now):
            return run


def _moves(new: Sequence[tuple[Settings, Course]], now: float) -> list[Move]:
    job_ids = list(islice(ids.job_ids(now), len(new)))
    backfill = str(job_ids[0]) if new[0][1].trigger is Trigger.BACKFILL else None
    return [
        turns.opened(settings, replace(course, backfill=backfill), job_id, SERVERS, now + place * IN_ORDER_SECONDS)
        for place, ((settings, course), job_id) in enumerate(zip(new, job_ids, strict=True))
    ]
