"""The tables of tokens, logins and the audit log."""

from __future__ import annotations

import sqlalchemy as sa

from qanat.store.columns import AnyText, index_among, key, metadata, required, serial

tokens = sa.Table(
    "tokens",
    metadata,
    key("digest", sa.Text),
    required("name", sa.Text),
    required("role", sa.Text),
    required("created_at", sa.Double),
    sa.Column("expires_at", sa.Double),
    sa.Column("revoked_at", sa.Double),
    index_among("one_token_a_name", "name", where="revoked_at IS NULL", unique=True),
)
"""Revoked ones stay, so that revoking the last does not open the servers to everyone."""

sessions = sa.Table(
    "sessions", metadata, key("digest", sa.Text), sa.Column("token_digest", sa.Text), required("expires_at", sa.Double)
)

audit = sa.Table(
    "audit",
    metadata,
    serial(),
    required("at", sa.Double),
    required("who", AnyText),
    sa.Column("role", sa.Text),
    required("origin", AnyText),
    required("action", AnyText),
    required("subject", AnyText),
    required("outcome", AnyText),
    sa.Index("audit_by_caller", "who", "id"),
)
