"""Workflows, their versions and files, and where their schedules stand."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from qanat.model.alerts import Alert
from qanat.model.errors import UnknownName, WrongState
from qanat.model.json import Json
from qanat.model.workflows import MissedTicks, Move, Workflow
from qanat.store.courses import Stale, write_moves
from qanat.store.database import Database
from qanat.store.leader import hold_term
from qanat.store.outbox import post
from qanat.store.outlines import sealed_definition
from qanat.store.rows import Row, in_parts, insert_all, put_all
from qanat.store.sealing import is_alias, seals_of
from qanat.store.tables import runs
from qanat.store.workflow_tables import courses, definitions, files, missed_ticks, workflows

_SMALL_FILE_BYTES = 2**16
_ID = sa.bindparam("the_id", type_=sa.Text)
_BY_ID = workflows.select().where(workflows.c.id == _ID)
_KEYS: sa.BindParameter[Sequence[str]] = sa.bindparam("keys", expanding=True)
_BY_NAMES = workflows.select().where(workflows.c.name.in_(_KEYS))
_REVISIONS = sa.select(workflows.c.id, workflows.c.revision, workflows.c.digest).where(workflows.c.id.in_(_KEYS))
_LOCK = _REVISIONS.order_by(workflows.c.id).with_for_update(key_share=True)
_DIGESTS = sa.select(files.c.workflow_id, files.c.digest).where(files.c.workflow_id.in_(_KEYS))
_VERSIONS = sa.select(definitions.c.workflow_id, definitions.c.version, definitions.c.definition)
_IS_NEWEST = sa.and_(definitions.c.workflow_id == workflows.c.id, definitions.c.version == workflows.c.version)
_NEWEST = _VERSIONS.join_from(workflows, definitions, _IS_NEWEST).where(workflows.c.id.in_(_KEYS))
_CONTENT = sa.select(files.c.digest, files.c.content).where(files.c.workflow_id == _ID, files.c.digest.in_(_KEYS))
_DEFINITION = sa.select(definitions.c.definition).where(
    definitions.c.workflow_id == _ID, definitions.c.version == sa.bindparam("version")
)


@dataclass(frozen=True)
class Revision:
    """What one decision writes for one workflow."""

    workflow: Workflow
    is_new: bool = False
    definition: Json = None
    """Of a new version."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """By digest."""
    moves: Sequence[Move] = ()
    missed: MissedTicks | None = None
    alerts: Sequence[Alert] = ()


class WorkflowStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, workflow_id: str) -> Workflow:
        if not (found := self._select(_BY_ID, the_id=workflow_id)):
            raise UnknownName("the workflow has just been deleted")
        return found[0]

    def matching(self, name: str | None = None, project: str | None = None) -> list[Workflow]:
        wanted = {key: value for key, value in (("name", name), ("project", project)) if value is not None}
        return self._select(workflows.select().filter_by(**wanted).order_by(workflows.c.project, workflows.c.name))

    def named(self, names: Iterable[str]) -> dict[tuple[str, str], Workflow]:
        """By name and project, in any project."""
        found = (each for part in in_parts(list(set(names))) for each in self._select(_BY_NAMES, keys=part))
        return {(workflow.name, workflow.project): workflow for workflow in found}

    def newest_definitions(self, workflow_ids: Sequence[str]) -> dict[tuple[str, int], Json]:
        """By workflow id and version."""
        with self._database.reading() as connection:
            opened = seals_of(connection).opened
            return {(row[0], row[1]): opened(row[2]) for row in _among(connection, _NEWEST, workflow_ids)}

    def definition(self, workflow_id: str, version: int) -> Json:
        with self._database.reading() as connection:
            stored = connection.scalar(_DEFINITION, {"the_id": workflow_id, "version": version})
            stored = seals_of(connection).opened(stored)
        if stored is None:
            raise UnknownName("the workflow has just been deleted")
        return stored

    def versions(self, workflow_id: str, limit: int) -> list[tuple[int, float]]:
        """The newest, each with the time at which it was applied."""
        query = sa.select(definitions.c.version, definitions.c.applied_at).filter_by(workflow_id=workflow_id)
        with self._database.reading() as connection:
            return list(map(tuple, connection.execute(query.order_by(definitions.c.version.desc()).limit(limit))))

    def content(self, workflow_id: str, digest: str) -> bytes:
        with self._database.reading() as connection:
            return contents_of(connection, workflow_id, {digest: digest})[digest]

    def missed(self, workflow_id: str, limit: int) -> list[MissedTicks]:
        query = missed_ticks.select().filter_by(workflow_id=workflow_id).order_by(missed_ticks.c.first.desc())
        with self._database.reading() as connection:
            return [MissedTicks(*row[1:]) for row in connection.execute(query.limit(limit))]

    def revise(self, revisions: Sequence[Revision], now: float, term: int | None = None) -> bool:
        """All or none. False if any of the workflows has changed since it was read."""
        try:
            with self._database.writing() as connection:
                hold_term(connection, term)
                _write(connection, revisions, now)
        except Stale:
            return False
        return True

    def delete(self, workflow: Workflow) -> None:
        """With its versions and its runs."""
        its_runs = runs.c.id.in_(sa.select(courses.c.run_id).filter_by(workflow_id=workflow.id))
        has_ended = sa.and_(runs.c.ended_at.is_not(None), ~runs.c.is_awaited)
        try:
            with self._database.writing() as connection:
                connection.execute(runs.delete().where(its_runs, has_ended))
                connection.execute(workflows.delete().filter_by(id=workflow.id))
        except sa.exc.IntegrityError:
            fix = f"take it offline, and stop those that `qanat workflow runs {workflow.name}` shows"
            raise WrongState(f"the workflow {workflow.name} has runs that have not ended", fix=fix) from None

    def _select(self, query: sa.Executable, **parameters: Any) -> list[Workflow]:
        with self._database.reading() as connection:
            found = (Workflow(*row) for row in connection.execute(query, parameters))
            return [replace(each, digest=seals_of(connection).opened_digest(each.digest)) for each in found]


def contents_of(connection: sa.Connection, workflow_id: str, digests: Mapping[str, str]) -> dict[str, bytes]:
    return {name: _content_of(connection, workflow_id, digest) for name, digest in digests.items()}


def _content_of(connection: sa.Connection, workflow_id: str, digest: str) -> bytes:
    seals = seals_of(connection)
    if (row := connection.execute(_CONTENT, {"the_id": workflow_id, "keys": seals.aliases(digest)}).first()) is None:
        raise seals.lack()
    return seals.opened_bytes(row.content) if is_alias(row.digest) else bytes(row.content)


def _write(connection: sa.Connection, revisions: Sequence[Revision], now: float) -> None:
    """Table by table, so that thousands of workflows are written well within a lease."""
    seals = seals_of(connection)
    _update(connection, [each for each in revisions if not each.is_new])
    _insert(connection, [each.workflow for each in revisions if each.is_new])
    its_definitions, its_files, its_missed = [], [], []
    with_files = [each.workflow.id for each in revisions if each.files and not each.is_new]
    stored = set(map(tuple, _among(connection, _DIGESTS, with_files)))
    for revision in revisions:
        workflow, its = revision.workflow, {"workflow_id": revision.workflow.id}
        if revision.definition:
            definition = sealed_definition(seals, revision.definition)
            its_definitions.append(its | {"version": workflow.version, "definition": definition, "applied_at": now})
        for digest, content in revision.files.items():
            if (workflow.id, alias := seals.alias(digest)) not in stored:
                its_files.append(its | {"digest": alias, "content": seals.sealed_bytes(content)})
        if revision.missed:
            its_missed.append(its | vars(revision.missed))
    insert_all(connection, definitions.insert(), its_definitions)
    _insert_files(connection, its_files)
    insert_all(connection, missed_ticks.insert(), its_missed)
    write_moves(connection, [move for each in revisions for move in each.moves], now)
    post(connection, [alert for each in revisions for alert in each.alerts], now)


def _insert(connection: sa.Connection, new: Sequence[Workflow]) -> None:
    in_order = sorted(new, key=lambda workflow: (workflow.name, workflow.project))  # Or two applies could deadlock.
    rows = [vars(workflow) | {"digest": seals_of(connection).sealed_text(workflow.digest)} for workflow in in_order]
    try:
        insert_all(connection, workflows.insert(), rows)
    except sa.exc.IntegrityError:
        raise Stale from None


def _update(connection: sa.Connection, changed: Sequence[Revision]) -> None:
    expected = {each.workflow.id: each.workflow.revision for each in changed}
    stored = {row.id: row for row in _among(connection, _LOCK, sorted(expected))}
    if {key: row.revision for key, row in stored.items()} != expected:
        raise Stale
    rows = []
    for each in changed:
        workflow = each.workflow
        digest = seals_of(connection).sealed_text(workflow.digest) if each.definition else stored[workflow.id].digest
        rows.append(vars(workflow) | {"revision": workflow.revision + 1, "digest": digest})
    put_all(connection, workflows, rows, "project", "name")


def _insert_files(connection: sa.Connection, rows: Sequence[dict[str, Any]]) -> None:
    """Large ones go singly, since a statement may not pass a gigabyte."""
    insert_all(connection, files.insert(), [row for row in rows if len(row["content"]) <= _SMALL_FILE_BYTES])
    for row in rows:
        if len(row["content"]) > _SMALL_FILE_BYTES:
            connection.execute(files.insert(), row)


def _among(connection: sa.Connection, query: sa.Executable, keys: Sequence[str]) -> list[Row]:
    return [row for part in in_parts(keys) for row in connection.execute(query, {"keys": part})]
