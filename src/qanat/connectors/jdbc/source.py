"""The Jdbc source. A share is a list of splits, and a position is how many of them have been read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property

from qanat.connectors.contract import Event, Fence, Mark, Pace, Reader, Share, Source
from qanat.connectors.jdbc.dialect import Selection, Session
from qanat.connectors.jdbc.discovery import discover, with_keys_that_hold
from qanat.connectors.jdbc.endpoint import JdbcEndpoint, naming
from qanat.connectors.jdbc.source_options import JdbcSourceOptions, TableOptions
from qanat.connectors.jdbc.splitting import Splitter, share_out
from qanat.connectors.jdbc.sql_text import sole_statement
from qanat.connectors.spool import Spool
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.model.errors import JobError
from qanat.model.json import Json


class JdbcSource(JdbcEndpoint, Source):
    def __init__(self, options: JdbcSourceOptions) -> None:
        super().__init__(options.address())
        self._options = options
        self._entries: dict[str, TableOptions] = {}

    def describe(self, fence: Fence | None = None) -> Sequence[Table]:
        tables = []
        with self.connect(fence) as session:
            catalog = self.dialect.catalog(session)
            for table, entry in discover(catalog, self._options):
                # Finds a bad filter or a missing privilege now, before any save mode has run.
                with naming(table.id):
                    source = self.source_sql(session, table, self._query_of(entry))
                    session.query(f"SELECT * FROM {source} LIMIT 0")
                    if fence and entry.query:  # It reads every key, which a check should not.
                        table = with_keys_that_hold(session, table, source)
                    tables.append(catalog.as_found(table, source))
                self._entries[table.id] = entry
        return tables

    def divide(self, tables: Sequence[Table], pace: Pace, fence: Fence) -> Sequence[Share]:
        splits = []
        query_texts = [self._query_of(self._entries[table.id]) for table in tables]
        with self.connect(fence) as session:
            catalog = self.dialect.catalog(session)
            for number, table in enumerate(tables):
                entry = self._entries[table.id]
                source = self.source_sql(session, table, query_texts[number])
                with naming(table.id):
                    cut = Splitter(self.dialect, catalog, table, entry, source).splits(pace, self._options.split_size)
                splits += [(number, split) for split in cut]

        shares = []
        for members in share_out([split.weight for _, split in splits], pace.readers):
            own = [splits[member] for member in members]
            queries = {str(number): query_texts[number] for number, _ in own}
            conditions = [[number, split.condition] for number, split in own]
            work = {"database": self.address.database, "queries": queries, "splits": conditions}
            estimates = [split.rows for _, split in own]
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

    def source_sql(self, session: Session, table: Table, query: str | None) -> str:
        source = f"({query})" if query else session.name_of(table.path)
        if self.filter:
            # A star would leave out invisible columns. SeaTunnel's filters may name `tmp`.
            source = f"(SELECT {session.quote_all(table.names)} FROM {source} tmp {self.filter})"
        return f"{source} qanat_rows"

    @cached_property
    def filter(self) -> str | None:
        return self._one_statement(self._options.where_condition)

    def _query_of(self, entry: TableOptions) -> str | None:
        return self._one_statement(entry.query)

    def _one_statement(self, sql: str | None) -> str | None:
        return sole_statement(sql, self.address.product) if sql else None


class _SplitReader(Reader):
    def __init__(self, source: JdbcSource, tables: Sequence[Table], work: Json, done: int, fence: Fence) -> None:
        self._source = source
        self._tables = tables
        self._work = work
        self._done = done
        self._fence = fence
        self._session: Session | None = None

    def __iter__(self) -> Iterator[Event]:
        splits = self._work["splits"]
        for position in range(self._done, len(splits)):
            self._session = self._session or self._source.connect(self._fence)
            number, condition = splits[position]
            with naming(self._tables[number].id):
                batches = self._read(self._session, self._tables[number], self._work["queries"][str(number)], condition)
                yield from _read_at_once(batches) if self._source.dialect.locks_whole_database else batches
            yield Mark(position + 1)

    def _read(self, session: Session, table: Table, query: str | None, condition: str | None) -> Iterator[Batch]:
        selection = Selection(
            table,
            self._source.source_sql(session, table, query),
            f" WHERE {condition}" if condition else "",
            same_as=None if condition or self._source.filter else query,
        )
        return self._source.dialect.read(session, selection)

    def close(self) -> None:
        if self._session:
            self._session.close()


def _read_at_once(batches: Iterator[Batch]) -> Iterator[Batch]:
    """A reader that waited for a writer to the same file, while it held its lock, would wait for ever."""
    with closing(Spool()) as spool:
        for batch in batches:
            spool.add(batch)
        yield from spool.drain()
