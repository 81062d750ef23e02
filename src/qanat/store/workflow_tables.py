"""The tables of workflows, named resources and alerts. A change here needs a migration; a test compares the two."""

from __future__ import annotations

from typing import Any

import sqlalchemy as sa

from qanat.store.columns import AnyText, index_among, key, metadata, of_run, required, serial


def _of_workflow() -> sa.Column[Any]:
    return sa.Column("workflow_id", sa.Text, sa.ForeignKey("workflows.id", ondelete="CASCADE"), primary_key=True)


workflows = sa.Table(
    "workflows",
    metadata,
    key("id", sa.Text),
    required("project", AnyText),
    required("name", AnyText),
    required("version", sa.Integer),
    required("digest", sa.Text),
    required("is_online", sa.Boolean),
    required("is_schedule_on", sa.Boolean),
    sa.Column("schedule", sa.Text),
    required("revision", sa.BigInteger),
    sa.Column("next_tick", sa.Double),
    required("last_tick", sa.Double),
    required("missed_until", sa.Double),
    sa.Index("one_workflow_a_name", "name", "project", unique=True),
    index_among("workflows_by_tick", "next_tick", where="next_tick IS NOT NULL"),
)

definitions = sa.Table(
    "definitions",
    metadata,
    _of_workflow(),
    key("version"),
    required("definition", sa.JSON),
    required("applied_at", sa.Double),
)

files = sa.Table("files", metadata, _of_workflow(), key("digest", sa.Text), required("content", sa.LargeBinary))
"""Versions that have the same file share its row."""

missed_ticks = sa.Table(
    "missed_ticks",
    metadata,
    _of_workflow(),
    key("first", sa.Double),
    required("last", sa.Double),
    required("count", sa.Integer),
    required("policy", sa.Text),
    sa.Index("missed_ticks_by_age", "last"),
)

courses = sa.Table(
    "courses",
    metadata,
    of_run(primary_key=True),
    required("workflow_id", sa.Text, sa.ForeignKey("workflows.id")),
    required("version", sa.Integer),
    required("trigger", sa.Text),
    required("logical_time", sa.Double),
    required("start", sa.JSON),
    required("is_dry", sa.Boolean),
    sa.Column("backfill", sa.Text),
    required("round", sa.Integer),
    sa.Column("round_began_at", sa.Double),
    required("halt", sa.Integer),
    sa.Column("focus", sa.JSON(none_as_null=True)),
    required("is_overdue", sa.Boolean),
    required("outputs", sa.JSON),
    required("created_at", sa.Double),
    index_among("one_run_a_tick", "workflow_id", "logical_time", where="trigger = 'schedule'", unique=True),
    sa.Index("courses_by_logical_time", "workflow_id", "logical_time"),
    sa.Index("courses_by_age", "workflow_id", "created_at"),
    index_among("courses_by_backfill", "backfill", where="backfill IS NOT NULL"),
)

steps = sa.Table(
    "steps",
    metadata,
    of_run(primary_key=True),
    key("number"),
    required("state", sa.Text),
    required("earlier_left", sa.Integer),
    sa.Column("review_at", sa.Double),
    required("since", sa.Double),
    sa.Column("started_at", sa.Double),
    required("tries", sa.Integer),
    required("failures", sa.Integer),
    sa.Column("child_id", sa.Text),
    sa.Column("child_job_id", sa.BigInteger),
    required("is_overdue", sa.Boolean),
    sa.Column("note", AnyText),
    required("values", sa.JSON),
    required("chosen", sa.JSON),
    required("is_active", sa.Boolean),
    index_among("active_steps", "run_id", "number", where="is_active"),
    index_among("steps_by_deadline", "run_id", "review_at", "number", where="review_at IS NOT NULL"),
    index_among("watching_steps", "since", where="state = 'WATCHING'"),
)

tickets = sa.Table(
    "tickets",
    metadata,
    serial(),
    required("gate", sa.Text),
    of_run(),
    required("step", sa.Integer),
    required("since", sa.Double),
    required("rank", sa.Integer),
    sa.Column("held_at", sa.Double),
    sa.Column("place", sa.Integer),
    sa.Index("one_ticket_a_gate", "run_id", "step", "gate", unique=True),
    index_among("one_ticket_a_place", "gate", "place", where="held_at IS NOT NULL", unique=True),
    index_among("lines", "gate", "rank", "id", where="held_at IS NULL"),
    index_among("tickets_by_wait", "since", where="held_at IS NULL"),
)

resources = sa.Table(
    "resources",
    metadata,
    key("kind", sa.Text),
    key("name", AnyText),
    required("body", sa.JSON),
    sa.Column("size", sa.Integer),
    sa.Column("told_until", sa.Double),
)
"""`size` is a pool's. A channel has been told of the long waits that began up to `told_until`."""

outbox = sa.Table(
    "outbox",
    metadata,
    serial(),
    required("channel", sa.Text),
    required("occasion", sa.Text),
    required("title", AnyText),
    required("body", AnyText),
    required("created_at", sa.Double),
    sa.Column("due_at", sa.Double),
    required("tries", sa.Integer),
    sa.Column("sent_at", sa.Double),
    sa.Column("error", AnyText),
    index_among("due_letters", "due_at", where="due_at IS NOT NULL"),
    index_among("closed_letters", "created_at", where="due_at IS NULL"),
)
