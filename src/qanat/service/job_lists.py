"""Jobs as the console lists and finds them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from qanat.model.records import MAX_JOB_ID, MIN_JOB_ID, Run, RunKind
from qanat.service.shapes import Job
from qanat.service.status import job_of
from qanat.store import job_search
from qanat.store.job_search import Found, Search
from qanat.store.opening import Store
from qanat.store.samples import rows_read

PAGE_SIZE = 50
_MOST_NAMES = 20
_ID = re.compile("-?[0-9]{1,19}")


class Listed(Job):
    rows: int
    """Read from its sources."""


@dataclass(frozen=True)
class Results:
    found: Found
    jobs: list[Listed]
    under_id: list[Listed]
    other_run: Run | None
    """The workflow's run or step whose id was asked for."""
    older: list[Listed]
    """Beyond where it looked: the newest job of each name that starts with the text."""
    has_more_names: bool


def search_jobs(store: Store, search: Search, most_looked_at: int, now: float) -> Results:
    found = job_search.find_jobs(store.database, search, PAGE_SIZE, most_looked_at)
    is_id = _ID.fullmatch(search.part) and MIN_JOB_ID <= int(search.part) <= MAX_JOB_ID
    under_id = job_search.runs_under_id(store.database, int(search.part), PAGE_SIZE) if is_id else []
    names, older = [], []
    if found.is_cut_short and search.part and not search.name:
        names = job_search.newest_of_names(store.database, search.part, _MOST_NAMES + 1)
        shown = {run.name for run in found.runs}
        older = [run for run in names if run.name not in shown][:_MOST_NAMES]
    return Results(
        found,
        listed(store, found.runs, now),
        listed(store, [run for run in under_id if run.kind is RunKind.JOB], now),
        next((run for run in under_id[:1] if run.kind in (RunKind.WORKFLOW, RunKind.STEP)), None),
        listed(store, older, now),
        len(names) > _MOST_NAMES,
    )


def listed(store: Store, runs: Sequence[Run], now: float) -> list[Listed]:
    rows = rows_read(store.database, [run.id for run in runs if run.started_at is not None])
    return [{**job_of(run, now), "rows": rows.get(run.id, 0)} for run in runs]
