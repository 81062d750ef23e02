"""The samples behind the console's plots, lost nodes, and the indexes by which it finds jobs and troubles."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"

_BATCH = 2000


def upgrade() -> None:
    op.create_table(
        "samples",
        sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        *_sample(),
    )
    op.create_table("cluster_samples", *_sample())
    op.create_table(
        "lost_nodes",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("place", "name", "cause")),
        sa.Column("at", sa.Double, nullable=False),
    )
    op.add_column("runs", sa.Column("folded_name", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")))
    _fold_names(op.get_bind())
    _index_among("jobs_by_name", ["folded_name", "created_at", "id"], "folded_name IS NOT NULL")
    _index_among("running_runs", ["kind", "created_at", "id"], "state = 'RUNNING' AND ended_at IS NULL")
    _index_among("unsettled_runs", ["ended_at"], "is_unsettled")
    op.create_index("missed_ticks_by_age", "missed_ticks", ["last"])


def _index_among(name: str, columns: list[str], where: str) -> None:
    op.create_index(name, "runs", columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def _sample() -> list[sa.Column[Any]]:
    return [
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sa.Column("lag_seconds", sa.Double),
    ]


def _fold_names(connection: sa.Connection) -> None:
    """Here, since neither database folds case as Python does."""
    following = sa.text(f"SELECT id, kind, name FROM runs WHERE id > :after ORDER BY id LIMIT {_BATCH}")
    after = ""
    while rows := connection.execute(following, {"after": after}).all():
        if jobs := [{"id": row.id, "folded": row.name.casefold()[:200]} for row in rows if row.kind == "job"]:
            connection.execute(sa.text("UPDATE runs SET folded_name = :folded WHERE id = :id"), jobs)
        after = rows[-1].id
