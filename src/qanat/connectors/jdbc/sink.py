"""The Jdbc sink: the steps before and after the rows."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import astuple, replace
from functools import partial
from typing import Any

from qanat.connectors.contract import (
    Delivery,
    Fence,
    FlushingWriter,
    Guarantee,
    Sink,
    SinkSetup,
    Standing,
    TransactionalWriter,
)
from qanat.connectors.jdbc import commit_place, late_indexes, preparing, rejects_table, replacing
from qanat.connectors.jdbc.address import Product
from qanat.connectors.jdbc.altering import Alteration, check_for_query
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.commit_table import CommitTable
from qanat.connectors.jdbc.endpoint import JdbcEndpoint, naming
from qanat.connectors.jdbc.errors import Denied, MissingDatabase
from qanat.connectors.jdbc.loans import Loan
from qanat.connectors.jdbc.mapping import address_for, database_for, target_name
from qanat.connectors.jdbc.mirroring import Mirror
from qanat.connectors.jdbc.preparing import Target
from qanat.connectors.jdbc.readback.copies import JdbcReadBack
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.shadows import Replacement
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.table_writing import TableWriters
from qanat.connectors.jdbc.writers import CheckpointingWriter, ReplayingWriter
from qanat.connectors.readback import ReadBack
from qanat.connectors.save_modes import SchemaSaveMode
from qanat.data.batch import Batch
from qanat.data.table import Table, TablePath
from qanat.data.table_changes import TableChange
from qanat.model.errors import JobError, TransientError
from qanat.model.json import Json
from qanat.model.progress import Checkpoint, Count

log = logging.getLogger(__name__)


class JdbcSink(JdbcEndpoint, Sink):
    def __init__(self, options: JdbcSinkOptions) -> None:
        super().__init__(options.address())
        self._options = options

    def check(self, tables: Sequence[Table], may_hold_checkpoint: bool) -> Guarantee:
        if not tables:
            return self._options.guarantee(may_hold_checkpoint)
        session, is_missing = self._connect_to_look(tables)
        with session:
            if is_missing:
                return self._options.guarantee(may_hold_checkpoint)
            catalog = self.dialect.catalog(session)
            return commit_place.decide(
                catalog, self._options, self._checked_targets(catalog, tables), may_hold_checkpoint
            )[0]

    def statements(self, tables: Sequence[Table]) -> list[str]:
        if self._options.query or not tables:
            return []
        with self._looking(tables) as (catalog, targets):
            return [statement for target in targets for statement in preparing.definitions(catalog, target)]

    def destination_of(self, table: Table) -> str:
        return table.id if self._options.query else ".".join(target_name(self._options, table)).lower()

    def references(self, tables: Sequence[Table]) -> Sequence[tuple[str, str]]:
        options = self._options
        # Neither a shadow nor a table that is made anew has foreign keys.
        if options.query or options.replaces_rows or options.schema_save_mode is SchemaSaveMode.RECREATE_SCHEMA:
            return ()
        self._aim_at(tables)
        with suppress(MissingDatabase), self.borrow(None) as session:
            return preparing.references_among(self.dialect.catalog(session), options, tables)
        return ()

    def standings(self, tables: Sequence[Table]) -> Mapping[str, Standing]:
        if self._options.query or not tables:
            return super().standings(tables)
        with self._looking(tables) as (catalog, targets):
            standings = ((target, preparing.standing_of(catalog, self._options, target)) for target in targets)
            return {
                table_id: replace(standing, key=mapping.source_key)
                for target, standing in standings
                for table_id, mapping in target.mappings.items()
            }

    def keep_only(self, tables: Sequence[Table], present: Iterable[Batch], fence: Fence) -> Mapping[str, int]:
        self._aim_at(tables)
        with self.connect(fence, writes=True) as session:
            targets = preparing.survey(self.dialect.catalog(session), self._options, tables)
            return Mirror(self.dialect, session, self._options, targets).keep_only(present, fence)

    def read_back(self, tables: Sequence[Table]) -> ReadBack:
        session, is_missing = self._connect_to_look(tables)
        with ExitStack() as unless_opened:
            catalog = self.dialect.catalog(unless_opened.enter_context(session))
            if is_missing:
                catalog.look_into_missing(self.address.database or "")
            creating = partial(self._connect_or_create, tables[0]) if self._creates_tables else None
            back = JdbcReadBack(self, self._options, catalog, tables, creating)
            unless_opened.pop_all()
        return back

    def check_read_back(self, tables: Sequence[Table]) -> None:
        if self._options.query and tables:
            self.read_back(tables).close()

    def prepare(self, tables: Sequence[Table], may_hold_checkpoint: bool, fence: Fence) -> SinkSetup:
        if not tables:  # As from a file that is empty.
            return SinkSetup(self._options.guarantee(may_hold_checkpoint), {"commit_table": None, "place": None})
        self._aim_at(tables)
        with self._connect_or_create(tables[0], fence) as session:
            session.limit_lock_waits(True)
            fence.confirm()  # From here on, any later attempt ends this connection before it does anything.
            catalog = self.dialect.catalog(session)
            targets = self._checked_targets(catalog, tables)
            guarantee, path = commit_place.decide(catalog, self._options, targets, may_hold_checkpoint)
            if not path and (may_hold_checkpoint or guarantee.delivery is Delivery.AT_LEAST_ONCE):
                log.warning("this sink delivers %s", guarantee)
            replaces = any(target.is_replaced for target in targets)
            commits = commit_place.opened(catalog, self._options, targets, path, fence) if path or replaces else None
            if not commits or commits.begin_prepare():
                self._apply_save_modes(catalog, tables, targets, commits, fence)
            else:  # The source may have gained tables or columns since they ran.
                preparing.define_tables(catalog, [t for t in targets if not (t.is_created and t.exists)], commits.hold)
            state: Json = {
                "commit_table": path and list(astuple(path)),
                "place": self._place(self.dialect.catalog(session), tables),
            }
            paths = (target.path for target in targets)
            if commits and self._indexes_late(tables) and late_indexes.owed(catalog, commits, paths):
                state["indexes_late"] = True
            if commits and replaces:
                state["replacement"] = replacing.begin(catalog, targets, commits, fence).to_json()
        return SinkSetup(guarantee, state)

    def prepare_rejects(self, rejects: Table, tables: Sequence[Table], fence: Fence) -> Table:
        self._aim_at(tables)
        with self._connect_or_create(tables[0], fence) as session:
            catalog = self.dialect.catalog(session)
            first = None if self._options.query else self._path_of(catalog, tables[0])
            rejects = replace(rejects, path=commit_place.beside(first, catalog, rejects.path.name))
            rejects_table.create(catalog, rejects)
        return rejects

    def _connect_to_look(self, tables: Sequence[Table]) -> tuple[Session, bool]:
        """And whether the database is still to be created. Then the session is beside it."""
        self._aim_at(tables)
        try:
            return self.connect(None), False
        except MissingDatabase:
            if not self._creates_tables:
                raise
            return self._connect_beside(tables[0]), True

    @contextmanager
    def _looking(self, tables: Sequence[Table]) -> Iterator[tuple[Catalog[Any], list[Target]]]:
        session, is_missing = self._connect_to_look(tables)
        with session:
            catalog = self.dialect.catalog(session)
            if is_missing:
                catalog.look_into_missing(self.address.database or "")
            yield catalog, preparing.survey(catalog, self._options, tables)

    def _checked_targets(self, catalog: Catalog[Any], tables: Sequence[Table]) -> list[Target]:
        targets = preparing.survey(catalog, self._options, tables)
        preparing.report(catalog, self._options, tables, targets)
        replacing.check(catalog, targets)
        if not self._options.commit_table and (replaced := [target.path for target in targets if target.is_replaced]):
            cause = "its rows must be replaced, and that needs a commit table"
            raise JobError(cause, at=f"table {replaced[0]}", fix="remove the option commit_table")
        return targets

    def _place(self, catalog: Catalog[Any], tables: Sequence[Table]) -> str | None:
        """Where rows go. A resume may change the URL, and with it the default database or schema."""
        if self._options.query:
            return self.address.database if self.address.product is Product.MYSQL else None
        return str(self._path_of(catalog, tables[0]))

    def _path_of(self, catalog: Catalog[Any], table: Table) -> TablePath:
        return catalog.path_of(target_name(self._options, table))

    def _apply_save_modes(
        self,
        catalog: Catalog[Any],
        tables: Sequence[Table],
        targets: Sequence[Target],
        commits: CommitTable | None,
        fence: Fence,
    ) -> None:
        if not self._options.query:
            hold_fence = commits.hold if commits else fence.confirm
            preparing.define_tables(catalog, targets, hold_fence, commits if self._indexes_late(tables) else None)
            preparing.empty_tables(catalog, self._options, targets, hold_fence)
        # Users' own statements may not be repeatable, so they commit with the note that prepare is done.
        with catalog.session.transaction():
            for statement in () if self._options.query else preparing.custom_statements(self._options, tables):
                catalog.session.execute(statement)
            if commits:
                commits.advance(Checkpoint(sequence=1))

    def _indexes_late(self, tables: Sequence[Table]) -> bool:
        """A user's own statements may count on the indexes."""
        return all(table.is_bulk for table in tables) and not self._options.custom_sql

    def open(self, tables: Sequence[Table], state: Json, fence: Fence) -> FlushingWriter | TransactionalWriter:
        self._aim_at(tables)
        with ExitStack() as unless_opened:
            session = unless_opened.enter_context(loan := self._borrow_to_write(fence))
            catalog = self.dialect.catalog(session)
            if (place := self._place(catalog, tables)) != state["place"]:
                raise JobError(
                    f"this run has been writing to {state['place']}, and would now write to {place}",
                    fix="correct the URL, or start a new job",
                )
            unless_opened.pop_all()
        replacement = Replacement.in_state(state)
        writers = TableWriters(self.dialect, catalog, self._options, replacement.shadows if replacement else ())
        session.rest()
        is_spooled = self.dialect.locks_whole_database
        if path := state["commit_table"]:
            return CheckpointingWriter(loan, writers, is_spooled, CommitTable(session, TablePath(*path), fence))
        return ReplayingWriter(loan, writers, is_spooled, fence)

    def alter(self, change: TableChange, tables: Sequence[Table], state: Json, fence: Fence) -> None:
        if self._options.query:
            check_for_query(change)
            return
        if Replacement.in_state(state):
            raise JobError("the target's rows are being replaced, so it cannot change now", fix="start a new job")
        self._aim_at(tables)
        with self.connect(fence, writes=True) as session:
            session.limit_lock_waits(True)
            fence.confirm()  # As in prepare.
            alteration = Alteration(self.dialect, session, self._options, change, tables)
            with naming(alteration.path):
                alteration.apply()

    def finish(self, tables: Sequence[Table], state: Json, totals: Mapping[str, Count], fence: Fence) -> None:
        replacement = Replacement.in_state(state)
        path = replacement.commit_table if replacement else state["commit_table"] and TablePath(*state["commit_table"])
        if not path:
            return
        if tables:
            self._aim_at(tables)
        elif "${" in f"{self._options.url}{self._options.user}":
            return  # Every table has failed, and only a table says where to connect.
        else:
            self.address = replace(self.address, database=path.database or self.address.database)
        if replacement:
            with self.connect(fence, writes=True) as session:
                session.limit_lock_waits(True)
                replacing.finish(self.dialect.catalog(session), replacement, {table.id for table in tables}, fence)
        # Every row is in. Tidying that fails is left to a later job, but this run's own indexes are worth a retry.
        left_to_later = (Denied,) if state.get("indexes_late") else (Denied, TransientError)
        with suppress(*left_to_later), self._borrow_to_write(fence) as session:
            session.limit_lock_waits(True)
            catalog, commits = self.dialect.catalog(session), CommitTable(session, path, fence)
            if not self._options.query:
                late_indexes.build(catalog, commits, (self._path_of(catalog, table) for table in tables))
            commits.retire()

    @property
    def _creates_tables(self) -> bool:
        creating = (SchemaSaveMode.CREATE_SCHEMA_WHEN_NOT_EXIST, SchemaSaveMode.RECREATE_SCHEMA)
        return not self._options.query and self._options.schema_save_mode in creating

    def _aim_at(self, tables: Sequence[Table]) -> None:
        """Placeholders may choose the database, but one transaction must reach every table."""
        options = self._options
        spans_databases = self.address.product is Product.MYSQL and not options.query
        telling = tables if "${" in f"{options.url}{options.user}{options.database}" else tables[:1]
        addresses = [replace(address_for(options, table), database=database_for(options, table)) for table in telling]
        reach = {(a.hosts, a.user, None if spans_databases else a.database): a for a in addresses}
        if len(reach) > 1:
            first, second, *_ = reach.values()
            raise JobError(
                f"its tables would go to {first} and to {second}, which one transaction cannot span",
                fix="give each its own source and sink; on PostgreSQL, placeholders can choose the schema instead",
            )
        self.address = address_for(options, tables[0]) if spans_databases else addresses[0]

    def _borrow_to_write(self, fence: Fence) -> Loan:
        """A user's own statements may change a session in ways that no wipe undoes."""
        return self.borrow(fence, writes=True, is_reusable=not (self._options.query or self._options.custom_sql))

    def _connect_or_create(self, table: Table, fence: Fence) -> Loan:
        if self._creates_tables:
            try:
                return self._borrow_to_write(fence)
            except MissingDatabase:
                with self._connect_beside(table) as session:
                    self.dialect.catalog(session).create_database(self.address.database or "")
        return self._borrow_to_write(fence)

    def _connect_beside(self, table: Table) -> Session:
        """To the server of a database that does not exist yet."""
        named = address_for(self._options, table).database
        fallback = "postgres" if self.address.product is Product.POSTGRES else None
        database = named if named != self.address.database else fallback
        session: Session = self.dialect.connect(replace(self.address, database=database), False)
        return session
