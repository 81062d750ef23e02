"""Jobs by their names: the line of those that wait for a name, and the runs that a later job may continue."""

import hashlib

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"

_INDEXES = {
    "live_namesakes": (["name_key", "held_since"], "ended_at IS NULL"),
    "ended_namesakes": (["name_key", "created_at"], "ended_at IS NOT NULL"),
    "held_runs": (["owner", "name_key", "held_since"], "held_since IS NOT NULL"),
}


def upgrade() -> None:
    op.add_column("runs", sa.Column("name_key", sa.Text))
    op.add_column("runs", sa.Column("held_since", sa.Double))
    op.add_column("runs", sa.Column("continued_in", sa.Text))
    op.add_column("runs", sa.Column("notice", sa.Text))
    connection = op.get_bind()
    jobs = connection.execute(sa.text("SELECT id, name FROM runs WHERE kind = 'job'"))
    if keys := [{"id": run_id, "key": hashlib.sha256(name.encode()).hexdigest()[:32]} for run_id, name in jobs]:
        connection.execute(sa.text("UPDATE runs SET name_key = :key WHERE id = :id"), keys)
    for name, (columns, where) in _INDEXES.items():
        op.create_index(name, "runs", columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
