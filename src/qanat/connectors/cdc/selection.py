"""Which tables a job captures, and whether the server can log them."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC
from functools import cache, cached_property
from itertools import filterfalse
from typing import Any

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Fault, Log
from qanat.connectors.cdc.options import CaptureOptions
from qanat.connectors.jdbc.bookkeeping import is_ours_by_columns, is_ours_by_name, users_paths
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.discovery import existing_table, required_column
from qanat.connectors.jdbc.endpoint import naming
from qanat.connectors.jdbc.sql_text import name_parts, unquoted
from qanat.data.table import TablePath
from qanat.model.errors import JobError

logger = logging.getLogger(__name__)

_FAULTS_NAMED = 20


class Selection:
    def __init__(self, options: CaptureOptions, catalog: Catalog[Any], log: Log[Any]) -> None:
        self._options = options
        self._catalog = catalog
        self._log = log
        self._is_ours = cache(self._has_our_columns)

    @cached_property
    def named(self) -> dict[str, TablePath]:
        paths = (
            self._catalog.path_of([unquoted(part) for part in name_parts(name)]) for name in self._options.table_names
        )
        return {str(path): path for path in paths}

    def covers(self, path: TablePath) -> bool:
        return str(path) in self.named or (self._options.matches(path) and not is_ours_by_name(path))

    def paths(self) -> list[TablePath]:
        """The named ones, whether or not they exist, and then those that match."""
        matched = filter(self.covers, users_paths(self._catalog.paths())) if self._options.table_pattern else ()
        return list(dict.fromkeys((*self.named.values(), *filterfalse(self._is_ours, matched))))

    def _has_our_columns(self, path: TablePath) -> bool:
        return (table := self._catalog.table(path)) is not None and is_ours_by_columns(table)

    def require(self, path: TablePath) -> Definition:
        if definition := self.define(path):
            return definition
        existing_table(self._catalog, path)
        raise JobError("it is not a table whose changes are logged", at=f"table {path}", fix="name a table, not a view")

    def define(self, path: TablePath) -> Definition | None:
        if (definition := self._log.define(path)) is None:
            return None
        table = replace(definition.table, zone=self._zone, server=self._server)
        with naming(path):
            chosen = [
                required_column(table, name, "primaryKeys") for name in self._options.config_of(table.id).primary_keys
            ]
        key = tuple(definition.ids[table.columns.index(column)] for column in chosen) or definition.key
        return replace(definition, table=table, key=key)

    def faults_of(self, paths: Iterable[TablePath]) -> list[Fault]:
        return [f._replace(cause=f"table {path}: {f.cause}") for path in paths for f in self._log.table_faults(path)]

    @cached_property
    def _zone(self) -> str | None:
        session = self._catalog.session
        zone: str | None = session.zone or ("UTC" if session.server_zone() is UTC else None)
        return zone

    @cached_property
    def _server(self) -> str | None:
        return self._catalog.server()


def refuse(faults: Iterable[Fault]) -> None:
    """All at once, since each may take a restart or an administrator."""
    fatal = []
    for fault in faults:
        if fault.is_fatal:
            fatal.append(fault)
        else:
            logger.warning("%s; %s", fault.cause, fault.fix)
    if len(fatal) == 1:
        raise JobError(fatal[0].cause, fix=fatal[0].fix)
    if fatal:
        lines = [f"\n  - {fault.cause}\n    {fault.fix}" for fault in fatal[:_FAULTS_NAMED]]
        more = f"\n  - and {len(fatal) - _FAULTS_NAMED} more" if len(fatal) > _FAULTS_NAMED else ""
        raise JobError(f"{len(fatal)} things keep changes from being captured:{''.join(lines)}{more}")
