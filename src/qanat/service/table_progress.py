"""How far a job has come with each table. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from qanat.connectors.contract import Guarantee
from qanat.connectors.headway import copies_under_way
from qanat.model.json import Json
from qanat.model.progress import Count, Counts
from qanat.plan.model import Plugin
from qanat.plan.prepared import Prepared
from qanat.service.job_layout import Layout
from qanat.store.history import TaskKey, Totals


@dataclass(frozen=True)
class Headway:
    """What has been committed of all that prepare found."""

    done: int
    total: int
    unit: str


@dataclass(frozen=True)
class Read:
    source: Plugin
    table: str
    count: Count
    headway: Headway | None
    failure: str | None
    """Why it was given up."""


@dataclass(frozen=True)
class Written:
    sink: Plugin
    table: str
    count: Count
    committed: Count
    guarantee: Guarantee


def tables_read(layout: Layout, totals: Totals, positions: Mapping[TaskKey, Json]) -> list[Read]:
    """Those that were given up come first."""
    moved, headways, failures = totals.moved, _headways(layout, positions), given_up(layout, totals)
    found = [
        Read(source, table, count, headways.get((source.id, table)), failures.get((source.id, table)))
        for number, prepared in sorted(layout.prepared.items())
        for source in layout.plan.pipeline(number).sources
        for table, count in _counted(source, prepared, moved)
    ]
    return sorted(found, key=lambda read: read.failure is None)


def tables_written(layout: Layout, totals: Totals) -> list[Written]:
    moved, committed = totals.moved, totals.committed
    return [
        Written(sink, table, count, committed.get(sink.id, {}).get(table, Count()), prepared.sinks[sink.id].guarantee)
        for number, prepared in sorted(layout.prepared.items())
        for sink in layout.plan.pipeline(number).sinks
        for table, count in _counted(sink, prepared, moved)
    ]


def given_up(layout: Layout, totals: Totals) -> dict[tuple[str, str], str]:
    """By source and table id."""
    failures: dict[tuple[str, str], str] = {}
    for number, prepared in layout.prepared.items():
        own = {task: its for (pipeline, task), its in totals.failures_by_task.items() if pipeline == number}
        failures |= prepared.failures(own)
    return failures


def _counted(plugin: Plugin, prepared: Prepared, counts: Counts) -> Iterator[tuple[str, Count]]:
    """The counts also name the tables that were added later."""
    its = counts.get(plugin.id, {})
    described = (table.id for table in prepared.tables[plugin.id])
    for table in dict.fromkeys((*described, *prepared.failed.get(plugin.id, ()), *its)):
        yield table, its.get(table, Count())


def _headways(layout: Layout, positions: Mapping[TaskKey, Json]) -> dict[tuple[str, str], Headway]:
    found: dict[tuple[str, str], Headway] = {}
    for task, (source, itinerary) in layout.itineraries.items():
        done = itinerary.done_at(positions.get(task))
        for table, units in itinerary.legs:
            so_far = found.get((source, table), Headway(0, 0, itinerary.unit))
            found[source, table] = Headway(so_far.done + done.pop(table, 0), so_far.total + units, itinerary.unit)
    for (pipeline, number), position in positions.items():
        if (prepared := layout.prepared.get(pipeline)) and (own := prepared.share_of(number)) and own[1].follows:
            found |= {(own[0], table): Headway(*its, "split") for table, its in copies_under_way(position).items()}
    return found
