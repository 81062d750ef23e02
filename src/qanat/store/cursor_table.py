"""The table of cursors. A change here needs a migration; a test compares the two."""

from __future__ import annotations

import sqlalchemy as sa

from qanat.store.columns import AnyText, key, metadata, required

cursors = sa.Table(
    "cursors",
    metadata,
    key("name", AnyText),
    required("version", sa.Integer),
    required("tables", sa.JSON),
    sa.Column("run_id", sa.Text),
    required("changed_at", sa.Double),
)
"""`run_id` is the run that has taken them and not finished. Its checkpoints say how far past them it has come."""
