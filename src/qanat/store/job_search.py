"""Finding jobs. No index finds a part of a name, so that search looks at so many, and says where it stopped."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from qanat.model.records import Run, RunState
from qanat.store.database import Database
from qanat.store.history import Among, Selection, is_selected, listing
from qanat.store.rows import RUN_COLUMNS, folded, run_of
from qanat.store.tables import runs

_LAST_CHARACTER = chr(0x10FFFF)
_NEWEST_BELOW = """
    SELECT id FROM runs WHERE folded_name IS NOT NULL AND folded_name >= :start AND folded_name < {}
    ORDER BY folded_name DESC, created_at DESC, id DESC LIMIT 1
"""
# Steps from name to name, however many jobs each has.
_NEWEST_OF_NAMES = sa.text(f"""
    WITH RECURSIVE names AS (
        SELECT id, folded_name, 1 AS place FROM runs WHERE id = ({_NEWEST_BELOW.format(":end")})
        UNION ALL
        SELECT next.id, next.folded_name, names.place + 1
        FROM names JOIN runs AS next ON next.id = ({_NEWEST_BELOW.format("names.folded_name")})
        WHERE names.place < :limit
    )
    SELECT id FROM names
""")
_RUNS = sa.select(*RUN_COLUMNS)


class Place(NamedTuple):
    """In a listing."""

    at: float
    run_id: str


@dataclass(frozen=True)
class Search:
    selection: Selection = Among.ALL
    part: str = ""
    """Of the name."""
    name: str = ""
    """All of it. Case counts in neither."""
    since: float | None = None
    before: Place | None = None


@dataclass(frozen=True)
class Found:
    runs: list[Run]
    rest: Place | None
    """Where the next page starts, if there may be one."""
    is_cut_short: bool
    """It stopped there because it had looked at as many as it may."""
    is_by_end: bool
    """Otherwise times are those of submission."""


def find_jobs(database: Database, search: Search, limit: int, most_looked_at: int) -> Found:
    """The newest first."""
    query, time, sieves = _indexed(search)
    place = sa.tuple_(time, runs.c.id)
    if search.since is not None:
        query = query.where(time >= search.since)
    if search.before:
        query = query.where(place < tuple(search.before))
    with database.reading() as connection:
        last_two = query.with_only_columns(time, runs.c.id).offset(most_looked_at - 1).limit(2)
        edges = connection.execute(last_two).all() if sieves else []
        edge = Place(*edges[0]) if len(edges) == 2 else None
        query = query.where(place >= tuple(edge)) if edge else query
        found = list(map(run_of, connection.execute(query.where(*sieves).limit(limit + 1))))
    is_by_end = time is runs.c.ended_at
    if len(found) <= limit:
        return Found(found, edge, edge is not None, is_by_end)
    last = found[limit - 1]
    return Found(found[:limit], Place(getattr(last, time.name), last.id), False, is_by_end)


def newest_of_names(database: Database, start: str, limit: int) -> list[Run]:
    """One job for each name that starts so, however old."""
    bounds = {"start": folded(start), "end": folded(start) + _LAST_CHARACTER, "limit": limit}
    with database.reading() as connection:
        ids = connection.scalars(_NEWEST_OF_NAMES, bounds).all()
        query = _RUNS.where(runs.c.id.in_(ids))
        return sorted(map(run_of, connection.execute(query) if ids else ()), key=lambda run: -run.created_at)


def runs_under_id(database: Database, job_id: int, limit: int) -> list[Run]:
    """Of any kind, the newest first."""
    query = _RUNS.where(runs.c.job_id == job_id).order_by(runs.c.created_at.desc()).limit(limit)
    with database.reading() as connection:
        return list(map(run_of, connection.execute(query)))


def _indexed(search: Search) -> tuple[sa.Select[*tuple[Any, ...]], sa.Column[float], list[sa.ColumnElement[bool]]]:
    """What an index gives in order, the time that orders it, and the conditions that are left."""
    sieves = [runs.c.folded_name.contains(folded(search.part), autoescape=True)] if search.part else []
    if not search.name:
        return *listing(search.selection), sieves
    if search.selection is not Among.ALL:
        # Joining it to nothing keeps a planner from taking this for a way into another index.
        sieves.append((runs.c.state + "").in_([state for state in RunState if is_selected(state, search.selection)]))
    query = _RUNS.where(runs.c.folded_name == folded(search.name))
    return query.order_by(runs.c.created_at.desc(), runs.c.id.desc()), runs.c.created_at, sieves
