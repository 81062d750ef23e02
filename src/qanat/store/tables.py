"""The tables of runs, tasks and workers. A change here needs a migration; a test compares the two."""

from __future__ import annotations

import sqlalchemy as sa

from qanat.store.columns import AnyText, index_among, key, metadata, of_run, required, serial


def _of_task() -> list[sa.schema.SchemaItem]:
    return [
        key("run_id", sa.Text),
        key("pipeline"),
        key("task"),
        sa.ForeignKeyConstraint(
            ["run_id", "pipeline", "task"], ["tasks.run_id", "tasks.pipeline", "tasks.number"], ondelete="CASCADE"
        ),
    ]


def _sample() -> list[sa.schema.SchemaItem]:
    return [
        key("number", sa.BigInteger),
        required("at", sa.Double),
        required("rows", sa.BigInteger),
        required("bytes", sa.BigInteger),
        sa.Column("lag_seconds", sa.Double),
    ]


leader = sa.Table(
    "leader",
    metadata,
    key("term", sa.BigInteger),
    sa.Column("worker", sa.Text),
    required("heard_at", sa.Double),
    required("began_at", sa.Double),
    sa.Column("policy", sa.JSON(none_as_null=True)),
    sa.Column("scheduler", sa.Text),
)
"""Always one row."""

cluster_key = sa.Table(
    "cluster_key", metadata, key("id"), required("certificate", sa.Text), required("private_key", sa.Text)
)
"""One row at most."""

workers = sa.Table(
    "workers",
    metadata,
    key("id", sa.Text),
    required("host", sa.Text),
    required("pid", sa.Integer),
    sa.Column("slots", sa.Integer),
    required("tags", sa.JSON),
    required("lock_path", sa.Text),
    required("heard_at", sa.Double),
    required("serves", sa.Text),
    required("url", sa.Text),
    sa.Column("free_bytes", sa.BigInteger),
    required("is_draining", sa.Boolean),
    sa.Column("trouble", AnyText),
    required("role", sa.Text),
    required("label", AnyText),
    required("release", sa.Text),
    required("home_id", AnyText),
    required("log_address", sa.Text),
    sa.Column("load", sa.JSON(none_as_null=True)),
    sa.Column("dask_trouble", AnyText),
    sa.Column("grace_seconds", sa.Double),
)

lost_nodes = sa.Table(
    "lost_nodes",
    metadata,
    serial(),
    required("place", AnyText),
    required("name", AnyText),
    required("cause", AnyText),
    required("at", sa.Double),
)

runs = sa.Table(
    "runs",
    metadata,
    key("id", sa.Text),
    required("job_id", sa.BigInteger),
    required("name", AnyText),
    required("state", sa.Text),
    required("owner", sa.Text),
    required("version", sa.Integer),
    required("needs", sa.JSON),
    required("created_at", sa.Double),
    sa.Column("started_at", sa.Double),
    sa.Column("stop_asked_at", sa.Double),
    sa.Column("stop_kind", sa.Text),
    sa.Column("stop_reason", sa.Text),
    sa.Column("ended_at", sa.Double),
    sa.Column("error", AnyText),
    required("is_unsettled", sa.Boolean),
    required("is_resumed", sa.Boolean),
    required("fingerprint", sa.Text),
    sa.Column("turn", sa.JSON(none_as_null=True)),
    sa.Column("lane", sa.Text),
    sa.Column("rank", sa.Integer),
    sa.Column("seniority", sa.Double),
    sa.Column("step_rank", sa.BigInteger),
    sa.Column("waiting_since", sa.Double),
    sa.Column("review_at", sa.Double),
    required("kind", sa.Text),
    sa.Column("parent_id", sa.Text),
    sa.Column("parent_step", sa.Integer),
    required("is_awaited", sa.Boolean),
    sa.Column("name_key", sa.Text),
    sa.Column("held_since", sa.Double),
    sa.Column("continued_in", sa.Text),
    sa.Column("notice", AnyText),
    sa.Column("folded_name", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")),
    index_among("one_live_run_a_job_id", "job_id", where="ended_at IS NULL", unique=True),
    sa.Index("runs_by_job_id", "job_id", "created_at"),
    sa.Index("runs_by_age", "kind", "created_at", "id"),
    index_among("live_runs", "owner", "created_at", where="ended_at IS NULL"),
    index_among("live_runs_by_age", "kind", "created_at", "id", where="ended_at IS NULL"),
    index_among("ended_runs", "kind", "ended_at", "id", where="ended_at IS NOT NULL"),
    index_among("ended_runs_by_state", "kind", "state", "ended_at", "id", where="ended_at IS NOT NULL"),
    index_among("queue", "owner", "lane", "rank", "seniority", "step_rank", "created_at", where="lane IS NOT NULL"),
    index_among("runs_by_deadline", "owner", "kind", "review_at", where="review_at IS NOT NULL"),
    index_among("runs_by_wait", "waiting_since", where="waiting_since IS NOT NULL"),
    index_among("children", "parent_id", where="parent_id IS NOT NULL"),
    index_among("awaited_runs", "parent_id", where="is_awaited"),
    index_among("awaited_ends", "parent_id", "ended_at", where="is_awaited AND ended_at IS NOT NULL"),
    index_among("live_namesakes", "name_key", "held_since", where="ended_at IS NULL"),
    index_among("ended_namesakes", "name_key", "created_at", where="ended_at IS NOT NULL"),
    index_among("held_runs", "owner", "name_key", "held_since", where="held_since IS NOT NULL"),
    index_among("jobs_by_name", "folded_name", "created_at", "id", where="folded_name IS NOT NULL"),
    index_among("running_runs", "kind", "created_at", "id", where="state = 'RUNNING' AND ended_at IS NULL"),
    index_among("unsettled_runs", "ended_at", where="is_unsettled"),
)

tallies = sa.Table("tallies", metadata, required("state", sa.Text), required("runs", sa.BigInteger))
"""Sums to the number of jobs in each state. Triggers only add rows to it, so writers never wait for each other."""

plans = sa.Table("plans", metadata, of_run(primary_key=True), required("plan", sa.JSON))

submissions = sa.Table(
    "submissions",
    metadata,
    key("key", sa.Text),
    of_run(),
    required("fingerprint", sa.Text),
    sa.Index("submissions_by_run", "run_id"),
)

clients = sa.Table("clients", metadata, of_run(primary_key=True), required("heard_at", sa.Double))
"""The leases of clients whose jobs must not outlive them."""

pipelines = sa.Table(
    "pipelines",
    metadata,
    of_run(primary_key=True),
    key("number"),
    sa.Column("share_count", sa.Integer),
    sa.Column("prepared", sa.JSON(none_as_null=True)),
    sa.Column("follower_count", sa.Integer),
)

tasks = sa.Table(
    "tasks",
    metadata,
    key("run_id", sa.Text),
    key("pipeline"),
    key("number"),
    required("phase", sa.Text),
    required("state", sa.Text),
    required("epoch", sa.Integer),
    required("due_at", sa.Double),
    required("failures", sa.Integer),
    required("stalls", sa.Integer),
    required("losses", sa.Integer),
    sa.Column("error", AnyText),
    required("is_unsettled", sa.Boolean),
    required("is_settling", sa.Boolean),
    sa.ForeignKeyConstraint(["run_id", "pipeline"], ["pipelines.run_id", "pipelines.number"], ondelete="CASCADE"),
    index_among("running_tasks", "run_id", where="state = 'RUNNING'"),
)

attempts = sa.Table(
    "attempts",
    metadata,
    *_of_task(),
    key("epoch"),
    required("worker", sa.Text),
    required("state", sa.Text),
    sa.Column("claim", sa.Text),
    required("launched_at", sa.Double),
    sa.Column("ended_at", sa.Double),
    sa.Column("counts", sa.JSON(none_as_null=True)),
    sa.Column("waiting_for", AnyText),
    sa.Column("error", AnyText),
    required("is_retryable", sa.Boolean),
    sa.Column("is_settled", sa.Boolean),
    required("node", sa.Text),
    required("connections", sa.JSON),
    required("is_endless", sa.Boolean),
    required("is_stop_asked", sa.Boolean),
    required("has_checkpointed", sa.Boolean),
    sa.Column("progress_at", sa.Double),
    sa.Column("keeps", sa.JSON(none_as_null=True)),
    required("home_id", AnyText),
    sa.Column("last_lines", AnyText),
    sa.Column("lag", sa.JSON(none_as_null=True)),
    index_among("one_live_attempt_a_task", "run_id", "pipeline", "task", where="ended_at IS NULL", unique=True),
    index_among("live_attempts", "worker", where="ended_at IS NULL"),
)

checkpoints = sa.Table(
    "checkpoints",
    metadata,
    *_of_task(),
    required("checkpoint", sa.JSON),
    required("recent", sa.JSON),
)

lag_alerts = sa.Table("lag_alerts", metadata, of_run(primary_key=True), key("channel", sa.Text))
"""Who has been told that a stream is behind. The row goes when the stream has caught up."""

samples = sa.Table("samples", metadata, of_run(primary_key=True), *_sample())
cluster_samples = sa.Table("cluster_samples", metadata, *_sample())

events = sa.Table(
    "events",
    metadata,
    serial(),
    of_run(),
    required("at", sa.Double),
    required("message", AnyText),
    sa.Index("events_by_run", "run_id", "id"),
)
