"""Fills a store quickly, by copying every row of real runs under new ids."""

import uuid
from collections.abc import Sequence
from contextlib import closing
from itertools import cycle, islice
from typing import Any

import sqlalchemy as sa

from qanat.model.records import Run, RunState
from qanat.store.opening import Store
from qanat.store.rows import IS_JOB, in_parts
from qanat.store.tables import events, metadata, runs

BATCH = 2000
"""Small enough that no transaction keeps a server from renewing its lease."""

_copies = sa.Table(
    "copies",
    sa.MetaData(),
    sa.Column("id", sa.Text),
    sa.Column("original", sa.Text),
    sa.Column("job_id", sa.BigInteger),
    sa.Column("seconds_earlier", sa.Double),
)
"""Not a temporary table: making one has PostgreSQL drop every session's cached plans, which a real burst does not."""


def clone(store: Store, originals: Sequence[Run], count: int, over_seconds: float) -> None:
    """The copies are spread evenly over the time before their originals."""
    # With connections of its own, so that those under measurement keep the plans that they have cached.
    with closing(Store(store.database.apart())) as own:
        with own.database.reading() as connection:
            lowest_job_id = connection.scalar(sa.select(sa.func.min(runs.c.job_id)))
        copies = [
            {
                "id": uuid.uuid4().hex,
                "original": original.id,
                "job_id": lowest_job_id - age,
                "seconds_earlier": over_seconds * age / count,
            }
            for age, original in zip(range(count, 0, -1), cycle(originals))
        ]
        remaining = iter(copies)
        while batch := list(islice(remaining, BATCH)):
            with own.database.writing() as connection:
                _copies.create(connection)
                connection.execute(_copies.insert(), batch)
                for table in metadata.sorted_tables:
                    if table is runs or "run_id" in table.c:
                        connection.execute(_copying(table))
                _copies.drop(connection)
            own.history.fold_tallies()


def name_apart(store: Store, *states: RunState) -> None:
    """Gives each job in these states a name that no other has."""
    name = runs.c.name + " " + runs.c.id
    renaming = runs.update().values(name=name, folded_name=sa.func.lower(name), name_key=runs.c.id)
    alike = sa.select(runs.c.id).where(IS_JOB, runs.c.state.in_(states), runs.c.name_key != runs.c.id)
    with store.database.reading() as connection:
        ids = connection.scalars(alike).all()
    for part in in_parts(ids):
        with store.database.writing() as connection:
            connection.execute(renaming.where(runs.c.id.in_(part)))


def _copying(table: sa.Table) -> sa.Insert:
    run_id = table.c.id if table is runs else table.c.run_id
    values: dict[str, Any] = {column.name: column for column in table.c if column is not events.c.id}
    values[run_id.name] = _copies.c.id
    if table is runs:
        values["job_id"] = _copies.c.job_id
        values |= {name: table.c[name] - _copies.c.seconds_earlier for name in ("created_at", "started_at", "ended_at")}
    originals = sa.select(*values.values()).join_from(_copies, table, run_id == _copies.c.original)
    return table.insert().from_select(list(values), originals)
