"""What the store's tables are declared with."""

from __future__ import annotations

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


class AnyText(sa.TypeDecorator[str]):
    """Text that came from users' data, which may hold what PostgreSQL or UTF-8 cannot."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and storable(value)


def storable(text: str) -> str:
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def required(name: str, type_: Any, *args: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, *args, nullable=False)


def key(name: str, type_: Any = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, type_, primary_key=True, autoincrement=False)


def serial() -> sa.Column[Any]:
    return sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


def of_run(primary_key: bool = False) -> sa.Column[Any]:
    return sa.Column(
        "run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), nullable=False, primary_key=primary_key
    )


def index_among(name: str, *columns: str, where: str, unique: bool = False) -> sa.Index:
    # The migration makes it partial. Saying so here would load PostgreSQL's dialect at every start.
    return sa.Index(name, *columns, unique=unique, info={"where": where})
