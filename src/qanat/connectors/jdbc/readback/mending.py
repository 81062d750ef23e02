"""Repairs go the way of any other rows: through the same fitting and the same loaders."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from qanat.connectors.contract import Fence, Reject
from qanat.connectors.fitting import Rules
from qanat.connectors.jdbc.dialect import Dialect
from qanat.connectors.jdbc.endpoint import naming
from qanat.connectors.jdbc.fitted_rows import fitted
from qanat.connectors.jdbc.loader import Destination
from qanat.connectors.jdbc.mapping import TableMapping
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.table_writing import TableWriters
from qanat.connectors.readback import Copy, Mender
from qanat.connectors.sifting import sifted
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.model.errors import BadRow


class JdbcMender(Mender):
    def __init__(
        self,
        dialect: Dialect[Any],
        session: Session,
        options: JdbcSinkOptions,
        tables: Mapping[Copy, Table],
        fence: Fence,
    ) -> None:
        self._session = session
        self._catalog = dialect.catalog(session)
        self._writers = TableWriters(dialect, dialect.catalog(session), options)
        self._rules = Rules(holds_any_text=dialect.holds_any_text)
        self._tables = tables
        self._fence = fence

    def delete(self, copy: Copy, stored: Batch) -> Iterator[Reject]:
        table, loader = self._tables[copy], self._writers.loader
        to = Destination(table, tuple(map(table.column, copy.key)), copy.key)
        mapping = TableMapping(tuple(map(stored.table.column, copy.key)), to)

        def delete(rows: Batch) -> None:
            with naming(table.path):
                loader.delete(to, fitted(rows, mapping, self._rules, loader))

        return self._sifting(stored, delete, self._catalog.can_roll_back(table.path))

    def write(self, batch: Batch) -> Iterator[Reject]:
        return self._sifting(batch, self._writers.write, self._writers.can_roll_back(batch.table))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._session.transaction():
            self._session.check_constraints_at_once()
            yield
            self._fence.confirm()

    def _sifting(self, batch: Batch, change: Callable[[Batch], None], can_roll_back: bool) -> Iterator[Reject]:
        def all_or_none(rows: Batch) -> None:
            with self._session.savepoint("qanat_rows", undone_by=BadRow):
                change(rows)

        if can_roll_back:
            yield from filter(None, sifted(batch, all_or_none, BadRow))
        else:
            change(batch)
