"""The steps of a workflow's run. A review reads those that are due and their neighbours, however many there are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import sqlalchemy as sa

from qanat.model.values import values_from_json, values_to_json
from qanat.model.workflows import Step, StepState
from qanat.store.database import Database
from qanat.store.outlines import sealed_values
from qanat.store.rows import Row, in_parts, put_all
from qanat.store.sealing import Seals, seals_of
from qanat.store.workflow_tables import steps

_OF_RUN = steps.c.run_id == sa.bindparam("the_run_id")
_ALL = sa.select(*(steps.c[field.name] for field in fields(Step))).where(_OF_RUN)
_NUMBERED = _ALL.where(steps.c.number.in_(sa.bindparam("numbers", expanding=True)))
# PostgreSQL's statistics take a new run for a small one, so for IN it would read all the run's steps.
_WANTED = sa.func.unnest(sa.bindparam("numbers", type_=sa.ARRAY(sa.Integer))).table_valued("number").render_derived()
_ONE = _ALL.where(steps.c.number == _WANTED.c.number).limit(1).lateral()
_LOOKED_UP = sa.select(_ONE).select_from(_WANTED.join(_ONE, sa.true()))
_LIMIT = sa.bindparam("limit", type_=sa.Integer)
_IS_ACTIVE = sa.text("is_active")
_ACTIVE = _ALL.where(_IS_ACTIVE).order_by(steps.c.number).limit(_LIMIT)
_DUE = _ALL.where(steps.c.review_at <= sa.bindparam("now")).order_by(steps.c.review_at, steps.c.number).limit(_LIMIT)
_OTHERS = sa.and_(_OF_RUN, steps.c.number.not_in(sa.bindparam("numbers", expanding=True)))
_OUTLOOK = sa.select(
    # Ordered, since for EXISTS a planner may scan the table and hope to meet one soon.
    sa.select(steps.c.number).where(_OTHERS, _IS_ACTIVE).order_by(steps.c.number).limit(1).scalar_subquery(),
    sa.select(steps.c.review_at)
    .where(_OTHERS, steps.c.review_at.is_not(None))
    .order_by(steps.c.review_at)
    .limit(1)
    .scalar_subquery(),
)


class StepStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, run_id: str) -> dict[int, Step]:
        return self._read(_ALL, run_id)

    def numbered(self, run_id: str, numbers: Sequence[int]) -> dict[int, Step]:
        with self._database.reading() as connection:
            query = _LOOKED_UP if connection.dialect.name == "postgresql" else _NUMBERED
            parts = (connection.execute(query, {"the_run_id": run_id, "numbers": part}) for part in in_parts(numbers))
            return {row.number: _step_of(row, seals_of(connection)) for part in parts for row in part}

    def due(self, run_id: str, now: float, limit: int) -> dict[int, Step]:
        return self._read(_DUE, run_id, now=now, limit=limit)

    def active(self, run_id: str, limit: int) -> dict[int, Step]:
        return self._read(_ACTIVE, run_id, limit=limit)

    def outlook(self, run_id: str, apart_from: Sequence[int]) -> tuple[bool, float | None]:
        """Whether any other step is active, and the next deadline among them."""
        with self._database.reading() as connection:
            first_active, deadline = connection.execute(_OUTLOOK, {"the_run_id": run_id, "numbers": apart_from}).one()
        return first_active is not None, deadline

    def _read(self, query: sa.Executable, run_id: str, **parameters: Any) -> dict[int, Step]:
        with self._database.reading() as connection:
            found = connection.execute(query, {"the_run_id": run_id, **parameters})
            return {row.number: _step_of(row, seals_of(connection)) for row in found}


def write_steps(connection: sa.Connection, run_id: str, changed: Sequence[Step]) -> None:
    put_all(connection, steps, [_values_of(step, seals_of(connection)) | {"run_id": run_id} for step in changed])


def _values_of(step: Step, seals: Seals) -> dict[str, Any]:
    return vars(step) | {"values": sealed_values(seals, values_to_json(step.values)), "is_active": step.state.is_active}


def _step_of(row: Row, seals: Seals) -> Step:
    step = Step(*row)
    values = values_from_json(seals.opened(step.values))
    return replace(step, state=StepState(step.state), values=values, chosen=tuple(step.chosen))
