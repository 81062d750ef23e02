"""Shares that follow a snapshot, and how far streams are behind."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("pipelines", sa.Column("follower_count", sa.Integer))
    op.add_column("attempts", sa.Column("lag", sa.JSON))
    op.create_table(
        "lag_alerts",
        sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("channel", sa.Text, primary_key=True),
    )
