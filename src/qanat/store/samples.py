"""What jobs have read over time, each and all together, and the totals from which the next samples are taken."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from qanat.model.json import Json
from qanat.model.progress import Count
from qanat.model.records import RunKind, RunState
from qanat.model.samples import Sample, displaced_by
from qanat.store.database import Database
from qanat.store.rows import IS_JOB, Row, in_parts, insert_all
from qanat.store.tables import attempts, checkpoints, cluster_samples, runs, samples

_SOURCE = "Source["
_IDS: sa.BindParameter[str] = sa.bindparam("ids", expanding=True)
_NUMBER = sa.bindparam("the_number", type_=sa.BigInteger)
_OF_RUN = samples.c.run_id == sa.bindparam("the_run_id")
_SAMPLES = sa.select(*samples.c[Sample._fields]).where(_OF_RUN).order_by(samples.c.number)
_CLUSTER_SAMPLES = sa.select(*cluster_samples.c[Sample._fields]).order_by(cluster_samples.c.number.desc())
_EARLIER = samples.alias("earlier")
_LAST_NUMBER = sa.select(sa.func.max(_EARLIER.c.number)).where(_EARLIER.c.run_id == runs.c.id).correlate(runs)
_IS_LAST = sa.and_(samples.c.run_id == runs.c.id, samples.c.number == _LAST_NUMBER.scalar_subquery())
_JOBS = sa.select(*runs.c["id", "kind", "state", "started_at", "ended_at", "is_resumed"], *samples.c[Sample._fields])
_JOBS = _JOBS.select_from(runs.outerjoin(samples, _IS_LAST))
_LIVE = _JOBS.where(runs.c.id.in_(_IDS))
_ENDED = _JOBS.where(
    IS_JOB,
    runs.c.ended_at > sa.bindparam("after"),
    runs.c.ended_at <= sa.bindparam("until"),
    runs.c.continued_in.is_(None),
)
_REPORTED = sa.select(*attempts.c["run_id", "pipeline", "task", "counts", "lag"]).where(attempts.c.ended_at.is_(None))
_COMMITTED = sa.select(*checkpoints.primary_key, checkpoints.c.checkpoint["counts"].label("counts")).where(
    checkpoints.c.run_id.in_(_IDS)
)
_UNLOCKED = sa.select(runs.c.id).where(runs.c.id.in_(_IDS)).with_for_update(read=True, key_share=True, skip_locked=True)
_THIN = samples.delete().where(_OF_RUN, samples.c.number == _NUMBER)
_THIN_AT_ONCE = sa.text("""
    DELETE FROM samples USING unnest(CAST(:ids AS text[]), CAST(:numbers AS bigint[])) AS old (id, number)
    WHERE run_id = old.id AND samples.number = old.number
""")
_THIN_CLUSTER = cluster_samples.delete().where(cluster_samples.c.number == _NUMBER)


@dataclass(frozen=True)
class Reading:
    """How far one job has come."""

    run_id: str
    state: RunState
    started_at: float
    ended_at: float | None
    is_resumed: bool
    read: Count
    delivered_until: float | None
    last: Sample | None


def samples_of_run(database: Database, run_id: str) -> list[Sample]:
    """Oldest first, and a few hundred at most. A job of a few seconds has none."""
    with database.reading() as connection:
        return list(map(Sample._make, connection.execute(_SAMPLES, {"the_run_id": run_id})))


def samples_of_cluster(database: Database, since: float) -> list[Sample]:
    with database.reading() as connection:
        return list(map(Sample._make, connection.execute(_CLUSTER_SAMPLES.where(cluster_samples.c.at >= since))))[::-1]


def last_of_cluster(database: Database) -> Sample | None:
    with database.reading() as connection:
        row = connection.execute(_CLUSTER_SAMPLES.limit(1)).first()
    return Sample._make(row) if row else None


def rows_read(database: Database, run_ids: Sequence[str]) -> dict[str, int]:
    with database.reading() as connection:
        reports = connection.execute(_REPORTED.where(attempts.c.run_id.in_(run_ids))).all() if run_ids else []
        return {run_id: count.rows for run_id, count in _read(connection, run_ids, reports).items()}


def readings(database: Database, ended_after: float, ended_until: float) -> list[Reading]:
    """Of the jobs that have a live attempt, and of those that ended between these times."""
    with database.reading() as connection:
        reports = connection.execute(_REPORTED).all()
        live_ids = list({report.run_id for report in reports})
        live = [row for ids in in_parts(live_ids) for row in connection.execute(_LIVE, {"ids": ids})]
        ended = connection.execute(_ENDED, {"after": ended_after, "until": ended_until}).all()
        found = (*(row for row in live if row.ended_at is None), *ended)
        jobs = {row.id: row for row in found if row.kind == RunKind.JOB and row.started_at is not None}
        read = _read(connection, list(jobs), reports)
    delivered: dict[str, list[float]] = defaultdict(list)
    for report in reports:
        delivered[report.run_id] += [report.lag["as_of"]] if report.lag else []
    return [
        Reading(
            row.id,
            RunState(row.state),
            row.started_at,
            row.ended_at,
            row.is_resumed,
            read[row.id],
            min(delivered[row.id], default=None),
            None if row.number is None else Sample._make(getattr(row, name) for name in Sample._fields),
        )
        for row in jobs.values()
    ]


def add_samples(database: Database, of_cluster: Sample, of_runs: Mapping[str, list[Sample]]) -> None:
    """All are dropped if a run is locked or gone, or another leader was first. The next ones make up for it."""
    new = [(run_id, sample) for run_id, its in of_runs.items() for sample in its]
    displaced = [(run_id, number) for run_id, sample in new if (number := displaced_by(sample.number))]
    try:
        with database.writing() as connection:
            if any(len(connection.execute(_UNLOCKED, {"ids": ids}).all()) < len(ids) for ids in in_parts([*of_runs])):
                return
            connection.execute(cluster_samples.insert(), of_cluster._asdict())
            if number := displaced_by(of_cluster.number):
                connection.execute(_THIN_CLUSTER, {"the_number": number})
            insert_all(connection, samples.insert(), [{"run_id": run_id, **each._asdict()} for run_id, each in new])
            if displaced:
                _thin(connection, displaced)
    except sa.exc.IntegrityError:
        return


def _thin(connection: sa.Connection, keys: list[tuple[str, int]]) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(_THIN, [{"the_run_id": run_id, "the_number": number} for run_id, number in keys])
    else:  # Or each would be a round trip.
        ids, numbers = zip(*keys, strict=True)
        connection.execute(_THIN_AT_ONCE, {"ids": list(ids), "numbers": list(numbers)})


def _read(connection: sa.Connection, run_ids: Sequence[str], reports: Sequence[Row]) -> dict[str, Count]:
    by_task: dict[str, dict[tuple[int, int], Count]] = defaultdict(dict)
    committed = [row for ids in in_parts(run_ids) for row in connection.execute(_COMMITTED, {"ids": ids})]
    for row in (*reports, *committed):
        its, task = by_task[row.run_id], (row.pipeline, row.task)
        # A report can be older than the checkpoint.
        its[task] = max(its.get(task, Count()), _read_by_sources(row.counts), key=lambda count: count.rows)
    return {run_id: sum(by_task[run_id].values(), Count()) for run_id in run_ids}


def _read_by_sources(counts: Json) -> Count:
    pairs = [pair for plugin, its in (counts or {}).items() if plugin.startswith(_SOURCE) for pair in its.values()]
    return Count(sum(rows for rows, _ in pairs), sum(size for _, size in pairs))
