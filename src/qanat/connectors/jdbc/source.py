"""The Jdbc source. A share is a list of splits, and a position is how many of them have been read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple

from qanat.connectors.contract import Event, Fence, Mark, Pace, Reader, Share, Source
from qanat.connectors.failed_tables import FailedTables
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.dialect import Selection
from qanat.connectors.jdbc.discovery import discover, with_keys_that_hold
from qanat.connectors.jdbc.endpoint import JdbcEndpoint, naming
from qanat.connectors.jdbc.loans import Loan
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.source_options import JdbcSourceOptions, TableOptions
from qanat.connectors.jdbc.splitting import Splitter, share_out
from qanat.connectors.jdbc.sql_text import sole_statement
from qanat.connectors.spool import Spool
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.model.errors import JobError, concerning
from qanat.model.json import Json


class Piece(NamedTuple):
    table_number: int
    split: Json
    """A list that starts with its condition."""
    rows: int | None
    weight: int


class JdbcSource(JdbcEndpoint, Source):
    reads_in_order = True

    def __init__(self, options: JdbcSourceOptions, failed: FailedTables | None = None) -> None:
        super().__init__(options.address())
        self.options = options
        self.failed = failed or FailedTables()
        self.entries: dict[str, TableOptions] = {}
        """By the id of each described table."""

    def borrow(self, fence: Fence | None, *, writes: bool = False, is_reusable: bool = True) -> Loan:
        loan = super().borrow(fence, writes=writes, is_reusable=is_reusable)
        if self.options.where_condition or any(entry.query for entry in self.options.entries()):
            loan.soil()
        return loan

    def describe(self, fence: Fence | None = None) -> Sequence[Table]:
        tables = []
        with self.borrow(fence) as session:
            catalog = self.dialect.catalog(session)
            for table, entry in discover(catalog, self.options, self.failed):
                self.entries[table.id] = entry
                # Finds a bad filter or a missing privilege now, before any save mode has run.
                with self.failed.guarding(table.id), naming(table.id):
                    source = self.source_sql(session, table, self.query_of(table))
                    session.query(session.limited(f"SELECT * FROM {source}", 0))
                    if fence and entry.query:  # It reads every key, which a check should not.
                        table = with_keys_that_hold(session, table, source)
                    self.vet(session, table := catalog.as_found(table, source))
                    tables.append(table)
        return tables

    def vet(self, session: Session, table: Table) -> None:
        """Raises if a table that can be read will not do."""

    def divide(self, tables: Sequence[Table], pace: Pace, fence: Fence) -> Sequence[Share]:
        pieces = []
        with self.borrow(fence) as session:
            catalog = self.dialect.catalog(session)
            for number, table in enumerate(tables):
                if table.id not in self.failed:
                    with self.failed.guarding(table.id), naming(table.id):
                        pieces += self.pieces_of(catalog, number, table, pace)
        return self.shares_of(tables, pieces, pace)

    def pieces_of(
        self, catalog: Catalog[Any], number: int, table: Table, pace: Pace, condition: str | None = None
    ) -> list[Piece]:
        source = self.source_sql(catalog.session, table, self.query_of(table))
        splitter = Splitter(self.dialect, catalog, table, self.entries[table.id], source)
        splits = splitter.splits(pace, self.options.split_size, condition)
        return [Piece(number, [split.condition], split.rows, split.weight) for split in splits]

    def shares_of(self, tables: Sequence[Table], pieces: Sequence[Piece], pace: Pace) -> list[Share]:
        shares = []
        for members in share_out([piece.weight for piece in pieces], pace.readers):
            own = [pieces[member] for member in members]
            numbers = dict.fromkeys(piece.table_number for piece in own)
            work = {
                "database": self.address.database,
                "queries": {str(number): self.query_of(tables[number]) for number in numbers},
                "splits": [[piece.table_number, *piece.split] for piece in own],
            }
            estimates = [piece.rows for piece in own]
            shares.append(Share(work, None if None in estimates else sum(rows or 0 for rows in estimates)))
        return shares

    def open(self, tables: Sequence[Table], work: Json, after: Json, fence: Fence) -> Reader:
        # A resumed job may have a new host, after a failover. Its splits belong to one database.
        if work["database"] != self.address.database:
            raise JobError(
                f"this run began to read {work['database']}, and the URL now names {self.address.database}",
                fix="put the URL back, or start a new job",
            )
        return _SplitReader(self, tables, work, after or 0, fence)

    def read(self, session: Session, table: Table, query: str | None, split: Json) -> Iterator[Batch]:
        condition = split[0]
        selection = Selection(
            table,
            self.source_sql(session, table, query),
            f" WHERE {condition}" if condition else "",
            same_as=None if condition or self.filter else query,
        )
        batches = self.dialect.read(session, selection)
        may_block_writers = self.dialect.locks_whole_database and not self.dialect.readers_give_way
        return _read_at_once(batches) if may_block_writers else batches

    def source_sql(self, session: Session, table: Table, query: str | None) -> str:
        source = f"({query})" if query else session.name_of(table.path)
        if self.filter:
            # A star would leave out invisible columns. SeaTunnel's filters may name `tmp`.
            source = f"(SELECT {session.quote_all(table.names)} FROM {source} tmp {self.filter})"
        return f"{source} qanat_rows"

    @cached_property
    def filter(self) -> str | None:
        return self._one_statement(self.options.where_condition)

    def query_of(self, table: Table) -> str | None:
        return self._one_statement(self.entries[table.id].query)

    def _one_statement(self, sql: str | None) -> str | None:
        return sole_statement(sql, self.address.product) if sql else None


class _SplitReader(Reader):
    def __init__(self, source: JdbcSource, tables: Sequence[Table], work: Json, done: int, fence: Fence) -> None:
        self._source = source
        self._tables = tables
        self._work = work
        self._done = done
        self._fence = fence
        self._loan: Loan | None = None

    def __iter__(self) -> Iterator[Event]:
        splits = self._work["splits"]
        for position in range(self._done, len(splits)):
            number, *split = splits[position]
            if (table := self._tables[number]).id not in self._source.failed:
                loan = self._loan = self._loan or self._source.borrow(self._fence)
                with concerning(table.id), naming(table.id):
                    yield from self._source.read(loan.session, table, self._work["queries"][str(number)], split)
            yield Mark(position + 1)
        if self._loan:
            self._loan.give_back()

    def close(self) -> None:
        if self._loan:
            self._loan.close()


def _read_at_once(batches: Iterator[Batch]) -> Iterator[Batch]:
    """A reader that waited for a writer to the same file, while it held its lock, would wait for ever."""
    with closing(Spool()) as spool:
        for batch in batches:
            spool.add(batch)
        yield from spool.drain()
