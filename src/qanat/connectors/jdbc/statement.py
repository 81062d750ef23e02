"""A user's own sink statement, bound to the columns of one incoming table."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.discovery import column_named, required_column
from qanat.connectors.jdbc.endpoint import naming
from qanat.connectors.jdbc.errors import Denied
from qanat.connectors.jdbc.mapping import TableMapping, map_columns
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.sql_text import Template, parse_template, sole_statement
from qanat.connectors.placeholders import fill
from qanat.data.table import Column, Table
from qanat.model.errors import JobError


@dataclass(frozen=True)
class Statement:
    sql: str
    """With `%s` for each parameter."""
    sources: tuple[Column, ...]
    """For each parameter."""
    target: Table | None = None
    """Unknown for a call of a procedure, say."""
    mapping: TableMapping | None = None
    """Known for a simple INSERT, whose values can then be fitted to their columns."""
    is_bulk: bool = False


def bind_statement(catalog: Catalog[Any], options: JdbcSinkOptions, table: Table) -> Statement:
    product = options.address().product
    template = parse_template(sole_statement(fill(options.query or "", table, is_sql=True), product), product)
    sources = _sources(template, table)
    sql = "%s".join(piece.replace("%", "%%") for piece in template.pieces)
    target = _target(catalog, template.table) if template.table else None
    if (insert := template.insert) is None or target is None:
        return Statement(sql, sources, target)
    names = insert.columns or target.names
    if len(names) != len(sources) or any(getattr(column_named(target, name), "generated", False) for name in names):
        return Statement(sql, sources, target)
    with naming(target.path):
        return Statement(sql, sources, target, map_columns(sources, names, target), insert.is_plain)


def _target(catalog: Catalog[Any], name: Sequence[str]) -> Table | None:
    if target := catalog.table(catalog.path_of(name)):
        return target
    # The name may still be right, through the search path. The server has the last word.
    with suppress(Denied):
        session = catalog.session
        session.query(session.limited(f"SELECT 1 FROM {'.'.join(map(session.quote, name))}", 0))
    return None


def _sources(template: Template, table: Table) -> tuple[Column, ...]:
    names = [name for name in template.parameters if name]
    if not names and len(template.parameters) == len(table.columns):
        return table.columns
    if not names:
        raise JobError(
            f"the query has {len(template.parameters)} question marks, and the rows have {len(table.columns)} columns",
            fix=f"write one for each of {', '.join(table.names)}, or name those you need as :column",
        )
    if len(names) < len(template.parameters):
        raise JobError("the query mixes ? with :column", fix="use one form")
    return tuple(required_column(table, name, "the query") for name in names)
