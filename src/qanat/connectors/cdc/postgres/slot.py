"""The replication slot that keeps a job's log, and the publication that says which tables are in it."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from qanat.connectors.cdc.log import LostLog
from qanat.connectors.jdbc.postgres.session import PostgresSession
from qanat.data.table import TablePath
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

_DEBEZIUMS_PUBLICATION = "dbz_publication"
_POLL_SECONDS = 0.05
_RELEASE_SECONDS = 5
"""For the connections of an attempt that has just ended to go."""
_LOCK = "hashtext('qanat slots'), hashtext(%s)"
_STATE = """
    SELECT (confirmed_flush_lsn - '0/0')::bigint, database, plugin, active_pid, wal_status = 'lost'
    FROM pg_replication_slots WHERE slot_name = %s"""
_OTHER_USERS = """
    SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND pid <> pg_backend_pid()
        AND (classid, objid, objsubid) = (hashtext('qanat slots')::oid, hashtext(%s)::oid, 2)"""
_NESTED = """
    SELECT own::text FROM unnest(%s::text[]::regclass[]) own, pg_partition_ancestors(own) above
    WHERE above <> own AND above = ANY(%s::text[]::regclass[])"""
_WRITERS = """
    SELECT virtualtransaction, pid FROM pg_locks
    WHERE mode = 'RowExclusiveLock' AND granted
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND relation IN (
            SELECT coalesce(tree.relid, own) FROM unnest(%s::text[]::regclass[]) own
            LEFT JOIN pg_partition_tree(own) tree ON true)"""


class SlotState(NamedTuple):
    lsn: int
    database: str | None
    plugin: str | None
    reader: int | None
    is_lost: bool | None


class Slot:
    def __init__(self, session: PostgresSession, name: str, publication: str | None) -> None:
        self._session = session
        self.name = name
        self._own_publication = f"qanat_{name}"[:63]
        self._chosen_publication = publication
        self.managed_publication = publication or self._own_publication
        """The one that is used unless a slot is taken over."""
        self._is_marked = False

    @cached_property
    def database(self) -> str:
        return str(self._session.query("SELECT current_database()")[0][0])

    def state(self) -> SlotState | None:
        rows = self._session.query(_STATE, [self.name])
        return SlotState(*rows[0]) if rows else None

    def publication(self, *, is_fresh: bool = False) -> str:
        """A slot can be read only with a publication that is older than its changes: SeaTunnel's, if it was its."""
        if self._chosen_publication:
            return self._chosen_publication
        is_taken_over = not is_fresh and not self.has(self._own_publication) and self.has(_DEBEZIUMS_PUBLICATION)
        return _DEBEZIUMS_PUBLICATION if is_taken_over else self._own_publication

    def has(self, publication: str) -> bool:
        return bool(self._session.query("SELECT 1 FROM pg_publication WHERE pubname = %s", [publication]))

    def published(self, publication: str) -> set[tuple[str, str]]:
        return set(
            self._session.query(
                "SELECT schemaname, tablename FROM pg_publication_tables WHERE pubname = %s", [publication]
            )
        )

    def published_oids(self) -> set[int]:
        rows = self._session.query("SELECT relid::bigint FROM pg_get_publication_tables(%s)", [self.kept_publication()])
        return {oid for (oid,) in rows}

    def kept_publication(self) -> str:
        if not self.has(publication := self.publication()):
            raise LostLog(f"the publication {publication} has been dropped, so changes since then are not logged")
        return publication

    def mark_as_used(self) -> None:
        """Until this session ends. During a snapshot, nothing else shows that a job needs the slot."""
        if not self._is_marked:
            self._session.query(f"SELECT pg_advisory_lock_shared({_LOCK})", [self.name])
            self._is_marked = True

    def require_no_reader(self) -> None:
        self._wait_out(self._reader)

    def require_unused(self) -> None:
        self._wait_out(lambda: next((pid for (pid,) in self._session.query(_OTHER_USERS, [self.name])), self._reader()))

    def _wait_out(self, find_user: Callable[[], int | None]) -> None:
        until = time.monotonic() + _RELEASE_SECONDS
        while user := find_user():
            if time.monotonic() >= until:
                raise JobError(
                    f"the replication slot {self.name} is in use by process {user}",
                    fix="stop the job that reads it, or give each job a slot.name of its own",
                )
            time.sleep(_POLL_SECONDS)

    def _reader(self) -> int | None:
        return state.reader if (state := self.state()) else None

    def start_afresh(self, paths: Sequence[TablePath]) -> None:
        session, publication = self._session, self.publication(is_fresh=True)
        self.require_unused()
        self.mark_as_used()
        if self.state():
            log.warning("the replication slot %s is made anew, so no earlier job can go on from it", self.name)
            session.query("SELECT pg_drop_replication_slot(%s)", [self.name])
        self._publish(publication, paths)
        # This waits for the transactions that are open, and so for all that began without the publication.
        session.query("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", [self.name])

    def add(self, paths: Sequence[TablePath]) -> None:
        """What an open transaction has written so far will not be logged, so a snapshot must wait to see it."""
        self.mark_as_used()
        self._publish(self.publication(), paths)
        names = [list(map(self._session.name_of, paths))]
        writers, began_at, is_told = set(self._session.query(_WRITERS, names)), time.monotonic(), False
        while writers := writers and writers & set(self._session.query(_WRITERS, names)):
            if not is_told and time.monotonic() - began_at > _RELEASE_SECONDS:
                log.warning(
                    "waiting for process %s, whose open transaction has written to a new table", min(writers)[1]
                )
                is_told = True
            time.sleep(_POLL_SECONDS)

    def _publish(self, publication: str, paths: Sequence[TablePath]) -> None:
        """Only these tables: one for all tables would make updates fail in every table that has no key."""
        session, name = self._session, self._session.quote(publication)
        if not self.has(publication):
            session.execute(f"CREATE PUBLICATION {name} WITH (publish_via_partition_root = true)")
        published = self.published(publication)
        if missing := [session.name_of(path) for path in paths if (path.schema, path.name) not in published]:
            session.execute(f"ALTER PUBLICATION {name} ADD TABLE {', '.join(missing)}")

    def remove(self, paths: Sequence[TablePath]) -> None:
        session, published = self._session, self.published(self._own_publication)
        if listed := [session.name_of(path) for path in paths if (path.schema, path.name) in published]:
            session.execute(f"ALTER PUBLICATION {session.quote(self._own_publication)} DROP TABLE {', '.join(listed)}")

    def drop(self) -> list[str]:
        dropped = []
        if state := self.state():
            if state.database != self.database:
                raise JobError(f"the replication slot {self.name} is not one of the database {self.database}")
            self.require_unused()
            self._session.query("SELECT pg_drop_replication_slot(%s)", [self.name])
            dropped.append(f"the replication slot {self.name}")
        if self.has(self._own_publication):
            self._session.execute(f"DROP PUBLICATION {self._session.quote(self._own_publication)}")
            dropped.append(f"the publication {self._own_publication}")
        return dropped

    def partition_among(self, paths: Sequence[TablePath]) -> str | None:
        rows = self._session.query(_NESTED, [list(map(self._session.name_of, paths))] * 2)
        return rows[0][0] if rows else None

    def tables_of_another_job(self, paths: Sequence[TablePath]) -> list[str]:
        """Those that the slot was made for, if this job reads none of them."""
        published = self.published(self._own_publication) if self.state() else set()
        return [] if published & {(path.schema, path.name) for path in paths} else sorted(map(".".join, published))
