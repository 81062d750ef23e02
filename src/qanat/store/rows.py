"""Records to rows and back."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias, TypeVar

import sqlalchemy as sa

from qanat.model.json import Json
from qanat.model.needs import Demand
from qanat.model.records import (
    Attempt,
    AttemptId,
    AttemptState,
    Outcome,
    Phase,
    Run,
    RunKind,
    RunState,
    StopKind,
    Task,
    TaskState,
    Turn,
)
from qanat.store.columns import storable
from qanat.store.tables import attempts, runs, tasks

T = TypeVar("T")
Row: TypeAlias = "sa.Row[*tuple[Any, ...]]"

_KEYS_AT_A_TIME = 500
_SEARCHED_CHARACTERS = 200

RUN_COLUMNS = [runs.c[field.name] for field in fields(Run)]
TASK_COLUMNS = [tasks.c[field.name] for field in fields(Task)]
ATTEMPT_COLUMNS = [column for column in attempts.c if column.name not in ("claim", "counts", "ended_at", "last_lines")]
QUEUE_ORDER = (runs.c.rank, runs.c.seniority, runs.c.step_rank, runs.c.created_at)
UNQUEUED = dict.fromkeys(("turn", "lane", "rank", "seniority", "step_rank", "waiting_since"))
IS_AWAITED = sa.text("runs.is_awaited")
"""As its indexes spell it, or SQLite would not use them."""
IS_JOB = runs.c.kind == RunKind.JOB
IS_LATEST_ATTEMPT = sa.and_(
    attempts.c.run_id == tasks.c.run_id,
    attempts.c.pipeline == tasks.c.pipeline,
    attempts.c.task == tasks.c.number,
    attempts.c.epoch == tasks.c.epoch,
)
IS_THE_LIVE_ATTEMPT = sa.and_(
    *(attempts.c[field.name] == sa.bindparam(f"the_{field.name}") for field in fields(AttemptId)),
    attempts.c.ended_at.is_(None),
)
"""Takes the parameters of `the`. Naming the epoch is what fences an attempt that has been replaced."""


def in_parts(keys: Sequence[T]) -> Iterator[Sequence[T]]:
    """For IN, since a statement takes only so many parameters."""
    return (keys[start : start + _KEYS_AT_A_TIME] for start in range(0, len(keys), _KEYS_AT_A_TIME))


def insert_all(connection: sa.Connection, insert: sa.Insert, rows: Sequence[dict[str, Any]]) -> None:
    """Given no rows, SQLAlchemy would insert one of defaults."""
    if rows:
        connection.execute(insert, rows)


def put_all(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]], *kept: str) -> None:
    """Each overwrites the row of its key, if there is one, but for the columns `kept`. No UPDATE takes many at once."""
    insert_all(connection, _overwriting(connection.dialect.name, table, kept), rows)


@cache
def _overwriting(dialect: str, table: sa.Table, kept: tuple[str, ...]) -> sa.Insert:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    changing = {
        each.name: insert.excluded[each.name] for each in table.c if not (each.primary_key or each.name in kept)
    }
    overwriting: sa.Insert = insert.on_conflict_do_update(index_elements=table.primary_key, set_=changing)
    # Without RETURNING, SQLAlchemy sends such rows one by one, which only SQLite does quickly.
    return overwriting if dialect == "sqlite" else overwriting.returning(*table.primary_key)


def the(attempt: AttemptId) -> dict[str, Any]:
    return {f"the_{name}": value for name, value in vars(attempt).items()}


def run_values(run: Run) -> dict[str, Any]:
    names = {"name_key": name_key(run.name), "folded_name": folded(run.name)}
    values = vars(run) | (names if run.kind is RunKind.JOB else dict.fromkeys(names))
    if not (turn := run.turn):
        return values | UNQUEUED | {"waiting_since": run.held_since}
    demands = [vars(demand) for demand in (turn.demand, *turn.others)]
    lane = _digest(json.dumps(demands, sort_keys=True))
    order = {"rank": turn.rank, "seniority": turn.seniority, "step_rank": turn.step_rank}
    stored = {"demands": demands, "since": turn.since, **order}
    return values | order | {"turn": stored, "lane": lane, "waiting_since": turn.since}


def name_key(name: str) -> str:
    return _digest(storable(name))


def folded(name: str) -> str:
    """As it is searched: without case, and short enough for an index."""
    return storable(name).casefold()[:_SEARCHED_CHARACTERS]


def _digest(text: str) -> str:
    """Names and tags can be longer than an index allows."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def run_of(row: Row) -> Run:
    values = {column.name: value for column, value in zip(RUN_COLUMNS, row, strict=False)}
    values["state"], values["kind"] = RunState(row.state), RunKind(row.kind)
    values["stop_kind"] = row.stop_kind and StopKind(row.stop_kind)
    values["turn"] = row.turn and turn_of(row.turn)
    return Run(**values)


def turn_of(stored: Json) -> Turn:
    first, *others = (Demand(**demand) for demand in stored["demands"])
    return Turn(first, stored["rank"], stored["since"], tuple(others), stored["seniority"], stored["step_rank"])


def task_of(row: Row) -> Task:
    return replace(Task(*row), phase=Phase(row.phase), state=TaskState(row.state))


def attempt_values(attempt: Attempt) -> dict[str, Any]:
    plain = {name: value for name, value in vars(attempt).items() if name not in ("id", "outcome")}
    return vars(attempt.id) | vars(attempt.outcome) | plain | {"keeps": attempt.keeps and vars(attempt.keeps)}


def attempt_of(row: Row) -> Attempt:
    return Attempt(
        AttemptId(row.run_id, row.pipeline, row.task, row.epoch),
        row.worker,
        row.launched_at,
        Outcome(AttemptState(row.state), row.error, row.is_retryable, row.is_settled),
        row.node,
        row.connections,
        row.is_endless,
        row.is_stop_asked,
        row.has_checkpointed,
        row.progress_at,
        row.waiting_for,
        row.keeps and Demand(**row.keeps),
        row.home_id,
    )
