"""The Jdbc sink: which guarantee it can give, and the steps before and after the rows."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from typing import Any

from qanat.connectors.contract import (
    Delivery,
    Fence,
    FlushingWriter,
    Guarantee,
    Sink,
    SinkSetup,
    TransactionalWriter,
)
from qanat.connectors.jdbc import preparing, rejects_table
from qanat.connectors.jdbc.address import Product
from qanat.connectors.jdbc.altering import Alteration, check_for_query
from qanat.connectors.jdbc.commit_table import CommitTable, definition, ensure_exists
from qanat.connectors.jdbc.dialect import Catalog, Denied, MissingDatabase, Session
from qanat.connectors.jdbc.endpoint import JdbcEndpoint, naming
from qanat.connectors.jdbc.mapping import address_for, database_for, target_name
from qanat.connectors.jdbc.preparing import Target
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions, replayed
from qanat.connectors.jdbc.sql_text import name_parts, unquoted
from qanat.connectors.jdbc.table_writing import TableWriters
from qanat.connectors.jdbc.writers import CheckpointingWriter, ReplayingWriter
from qanat.connectors.save_modes import SchemaSaveMode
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
        self._aim_at(tables)
        try:
            session = self.connect(None)
        except MissingDatabase:
            if not self._creates_tables:
                raise
            if self.address.product is not Product.SQLITE:
                self._connect_beside(tables[0]).close()
            return self._options.guarantee(may_hold_checkpoint)
        with session:
            catalog = self.dialect.catalog(session)
            targets = preparing.survey(catalog, self._options, tables)
            return self._decide(catalog, targets, may_hold_checkpoint)[0]

    def prepare(self, tables: Sequence[Table], may_hold_checkpoint: bool, fence: Fence) -> SinkSetup:
        self._aim_at(tables)
        with self._connect_or_create(tables[0], fence) as session:
            session.limit_lock_waits(True)
            fence.confirm()  # From here on, any later attempt ends this connection before it does anything.
            catalog = self.dialect.catalog(session)
            targets = preparing.survey(catalog, self._options, tables)
            guarantee, path = self._decide(catalog, targets, may_hold_checkpoint)
            commits = None
            if path:
                if not catalog.table(path):
                    is_volatile = _are_emptied_by_crash(catalog, targets)
                    ensure_exists(
                        catalog, definition(path), catalog.to_be_emptied_by_crash(path) if is_volatile else ()
                    )
                commits = CommitTable(session, path, fence)
            elif may_hold_checkpoint or guarantee.delivery is Delivery.AT_LEAST_ONCE:
                log.warning("this sink delivers %s", guarantee)
            if not commits or commits.begin_prepare():
                self._apply_save_modes(catalog, tables, targets, commits, fence)
            place = self._place(session, tables)
        return SinkSetup(guarantee, {"commit_table": path and list(astuple(path)), "place": place})

    def prepare_rejects(self, rejects: Table, tables: Sequence[Table], fence: Fence) -> Table:
        self._aim_at(tables)
        with self._connect_or_create(tables[0], fence) as session:
            catalog = self.dialect.catalog(session)
            first = None if self._options.query else catalog.path_of(target_name(self._options, tables[0]))
            rejects = replace(rejects, path=_beside(first, catalog, rejects.path.name))
            rejects_table.create(catalog, rejects)
        return rejects

    def _place(self, session: Session, tables: Sequence[Table]) -> str | None:
        """Where rows go. A resume may change the URL, and with it the default database or schema."""
        if self._options.query:
            return self.address.database if self.address.product is Product.MYSQL else None
        return str(self.dialect.catalog(session).path_of(target_name(self._options, tables[0])))

    def _apply_save_modes(
        self,
        catalog: Catalog[Any],
        tables: Sequence[Table],
        targets: Sequence[Target],
        commits: CommitTable | None,
        fence: Fence,
    ) -> None:
        if not self._options.query:
            preparing.apply_to_tables(catalog, self._options, targets, commits.hold if commits else fence.confirm)
        # Users' own statements may not be repeatable, so they commit with the note that prepare is done.
        with catalog.session.transaction():
            for statement in () if self._options.query else preparing.custom_statements(self._options, tables):
                catalog.session.execute(statement)
            if commits:
                commits.advance(Checkpoint(sequence=1))

    def open(self, tables: Sequence[Table], state: Json, fence: Fence) -> FlushingWriter | TransactionalWriter:
        self._aim_at(tables)
        session = self.connect(fence, writes=True)
        if (place := self._place(session, tables)) != state["place"]:
            session.close()
            raise JobError(
                f"this run has been writing to {state['place']}, and would now write to {place}",
                fix="correct the URL, or start a new job",
            )
        writers = TableWriters(self.dialect, session, self._options)
        is_spooled = self.dialect.locks_whole_database
        if path := state["commit_table"]:
            return CheckpointingWriter(session, writers, is_spooled, CommitTable(session, TablePath(*path), fence))
        return ReplayingWriter(session, writers, is_spooled, fence)

    def alter(self, change: TableChange, tables: Sequence[Table], state: Json, fence: Fence) -> None:
        if self._options.query:
            check_for_query(change)
            return
        self._aim_at(tables)
        with self.connect(fence, writes=True) as session:
            session.limit_lock_waits(True)
            fence.confirm()  # As in prepare.
            alteration = Alteration(self.dialect, session, self._options, change, tables)
            with naming(alteration.path):
                alteration.apply()

    def finish(self, tables: Sequence[Table], state: Json, totals: Mapping[str, Count], fence: Fence) -> None:
        if path := state["commit_table"]:
            self._aim_at(tables)
            # Every row is in. Tidying that fails is left to a later job.
            with suppress(Denied, TransientError), self.connect(fence, writes=True) as session:
                session.limit_lock_waits(True)
                CommitTable(session, TablePath(*path), fence).retire()

    @property
    def _creates_tables(self) -> bool:
        creating = (SchemaSaveMode.CREATE_SCHEMA_WHEN_NOT_EXIST, SchemaSaveMode.RECREATE_SCHEMA)
        return not self._options.query and self._options.schema_save_mode in creating

    def _aim_at(self, tables: Sequence[Table]) -> None:
        """Placeholders may choose the database, but one transaction must reach every table."""
        options = self._options
        spans_databases = self.address.product is Product.MYSQL and not options.query
        addresses = [replace(address_for(options, table), database=database_for(options, table)) for table in tables]
        reach = {(a.hosts, a.user, None if spans_databases else a.database): a for a in addresses}
        if len(reach) > 1:
            first, second, *_ = reach.values()
            raise JobError(
                f"its tables would go to {first} and to {second}, which one transaction cannot span",
                fix="give each its own source and sink; on PostgreSQL, placeholders can choose the schema instead",
            )
        self.address = address_for(options, tables[0]) if spans_databases else addresses[0]

    def _connect_or_create(self, table: Table, fence: Fence) -> Session:
        if self._creates_tables:
            try:
                return self.connect(fence, writes=True)
            except MissingDatabase:
                with self._connect_beside(table) as session:
                    self.dialect.catalog(session).create_database(self.address.database or "")
        return self.connect(fence, writes=True)

    def _connect_beside(self, table: Table) -> Session:
        """To the server of a database that does not exist yet."""
        named = address_for(self._options, table).database
        fallback = "postgres" if self.address.product is Product.POSTGRES else None
        database = named if named != self.address.database else fallback
        session: Session = self.dialect.connect(replace(self.address, database=database), False)
        return session

    def _decide(
        self, catalog: Catalog[Any], targets: Sequence[Target], may_hold_checkpoint: bool
    ) -> tuple[Guarantee, TablePath | None]:
        options = self._options
        if not (may_hold_checkpoint and options.commit_table):
            cause = options.reason_not_to_hold_checkpoint()
        elif stuck := [t.table.path for t in targets if not t.is_created and not catalog.can_roll_back(t.table.path)]:
            cause = f"the storage engine of {stuck[0]} has no transactions"
        else:
            path = self._commit_path(catalog, targets)
            exists = catalog.table(path) is not None
            if catalog.may_write(path, exists):
                proviso = "" if targets else ", provided that the query writes only to tables with transactions"
                return Guarantee(Delivery.EXACTLY_ONCE, f"rows commit with their checkpoint, in {path}{proviso}"), path
            cause = f"this account may not {'read, insert into and update' if exists else 'create'} {path}"
        if options.is_exactly_once:
            raise JobError(
                f"is_exactly_once cannot be kept: {cause}",
                fix="put that right (commit_table can name another place), or remove is_exactly_once",
            )
        return replayed(cause, is_keyed=bool(targets) and all(t.absorbs_replays for t in targets)), None

    def _commit_path(self, catalog: Catalog[Any], targets: Sequence[Target]) -> TablePath:
        path = _beside(targets[0].table.path if targets else None, catalog, self._options.commit_table)
        # A checkpoint that outlived its rows would hide their loss. One that goes with them fails the job.
        return replace(path, name=f"{path.name}_unlogged") if _are_emptied_by_crash(catalog, targets) else path


def _beside(target: TablePath | None, catalog: Catalog[Any], name: str) -> TablePath:
    """Unless the name says where it is."""
    parts = [unquoted(part) for part in name_parts(name)]
    return replace(target, name=parts[0]) if target and len(parts) == 1 else catalog.path_of(parts)


def _are_emptied_by_crash(catalog: Catalog[Any], targets: Sequence[Target]) -> bool:
    return any(not target.is_created and catalog.is_emptied_by_crash(target.table.path) for target in targets)
