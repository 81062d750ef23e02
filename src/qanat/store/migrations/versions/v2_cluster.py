"""Masters and workers, the cluster's key, and where each attempt's log is."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def _text(name: str, default: str = "") -> sa.Column[str]:
    return sa.Column(name, sa.Text, nullable=False, server_default=default)


def upgrade() -> None:
    op.add_column("leader", sa.Column("scheduler", sa.Text))
    for column in (
        _text("role", "master_and_worker"),
        _text("label"),
        _text("release"),
        _text("home_id"),
        _text("log_address"),
        sa.Column("load", sa.JSON),
        sa.Column("dask_trouble", sa.Text),
        sa.Column("grace_seconds", sa.Double),
    ):
        op.add_column("workers", column)
    op.add_column("attempts", _text("home_id"))
    op.add_column("attempts", sa.Column("last_lines", sa.Text))
    is_child = sa.text("parent_id IS NOT NULL")
    op.create_index("children", "runs", ["parent_id"], sqlite_where=is_child, postgresql_where=is_child)
    op.create_table(
        "cluster_key",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("certificate", sa.Text, nullable=False),
        sa.Column("private_key", sa.Text, nullable=False),
    )
