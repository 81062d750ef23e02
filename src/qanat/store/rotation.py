"""Encrypts everything anew with the first key, also what was stored in the clear. Nodes may be running."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import sqlalchemy as sa

from qanat.model.errors import ConfigError
from qanat.model.json import Json
from qanat.model.keys import HOW_TO_GET_ONE, Key, MissingKey
from qanat.model.records import RunKind
from qanat.model.workflows import ResourceKind
from qanat.store import outlines
from qanat.store.database import Database
from qanat.store.sealing import is_alias, is_sealed, is_under, key_ids, seals_of
from qanat.store.tables import checkpoints, pipelines, plans, runs, submissions
from qanat.store.workflow_tables import courses, definitions, files, resources, steps, workflows

Row: TypeAlias = dict[str, Any]
Renewal: TypeAlias = Callable[[sa.Connection, Row], Row]
"""Gives the values that a row's columns should have."""

_ROWS_AT_A_TIME = 100


@dataclass
class Rotation:
    key_id: str
    renewed_rows: int = 0
    unreadable_rows: int = 0


def rotate(database: Database, *, abandons_lost_keys: bool = False) -> Rotation:
    """In short transactions, so that it holds nobody up, and can be run again if it is cut short."""
    rotation = Rotation(_begin(database, abandons_lost_keys).id)
    for table, renew in _RENEWALS.items():
        after: tuple[Any, ...] | None = ()
        while after is not None:
            with database.writing() as connection:
                after = _renew_page(connection, table, renew, after, rotation)
    with database.writing() as connection:
        connection.execute(key_ids.delete().where(key_ids.c.id != rotation.key_id))
    if database.is_embedded:
        database.compact()
    return rotation


def _begin(database: Database, abandons_lost_keys: bool) -> Key:
    with database.writing() as connection:
        seals = seals_of(connection)
        if lost := seals.ids_in_use() - seals.keys.keys():
            if not abandons_lost_keys:
                lack = seals.lack()
                raise MissingKey(lack.cause, fix=f"{lack.fix}. If it is lost for good, add --abandon-lost-keys")
            connection.execute(key_ids.delete().where(key_ids.c.id.in_(lost)))
        seals.adopt_first_key()
        if seals.sealing_key is None:
            raise ConfigError("there is no key to encrypt with", fix=HOW_TO_GET_ONE)
        return seals.sealing_key


def _renew_page(
    connection: sa.Connection, table: sa.Table, renew: Renewal, after: tuple[Any, ...], rotation: Rotation
) -> tuple[Any, ...] | None:
    """Returns the key of its last row, or None after the last page."""
    primary = list(table.primary_key)
    page = table.select().order_by(*primary).limit(1 if table is files else _ROWS_AT_A_TIME)
    page = page.where(sa.tuple_(*primary) > after) if after else page
    key = None
    for found in connection.execute(page.with_for_update(key_share=True)).mappings().all():
        row, key = dict(found), {column.name: found[column.name] for column in primary}
        try:
            changed = {name: value for name, value in renew(connection, row).items() if value != row[name]}
        except MissingKey:
            rotation.unreadable_rows += 1
            continue
        if changed:
            connection.execute(table.update().filter_by(**key).values(changed))
            rotation.renewed_rows += 1
    return tuple(key.values()) if key else None


def _renewed(connection: sa.Connection, stored: Json, seal: Callable[..., Json]) -> Json:
    """`seal` is given the seals and a document in the clear."""
    seals = seals_of(connection)
    if not is_sealed(stored):
        return seal(seals, stored)
    return stored if is_under(seals.sealing_key, stored) else seals.sealed(seals.opened(stored), stored)


def _documents(**sealers: Callable[..., Json]) -> Renewal:
    return lambda connection, row: {name: _renewed(connection, row[name], seal) for name, seal in sealers.items()}


def _digest(column: str, connection: sa.Connection, row: Row) -> Row:
    seals = seals_of(connection)
    return (
        {} if is_under(seals.sealing_key, row[column]) else {column: seals.sealed_text(seals.opened_text(row[column]))}
    )


def _prepared(connection: sa.Connection, row: Row) -> Row:
    if not row["prepared"]:
        return {}
    plan = seals_of(connection).opened(connection.scalar(sa.select(plans.c.plan).filter_by(run_id=row["run_id"])))
    seal = partial(outlines.sealed_prepared, secrets=plan.get("secrets", ()))
    return {"prepared": _renewed(connection, row["prepared"], seal)}


def _outputs(connection: sa.Connection, row: Row) -> Row:
    if connection.scalar(sa.select(runs.c.kind).filter_by(id=row["run_id"])) == RunKind.JOB:
        return {}
    checkpoint = row["checkpoint"]
    return {
        "checkpoint": checkpoint | {"position": _renewed(connection, checkpoint["position"], outlines.sealed_values)}
    }


def _resource(connection: sa.Connection, row: Row) -> Row:
    kind = ResourceKind(row["kind"])
    return {"body": _renewed(connection, row["body"], lambda seals, body: outlines.sealed_resource(seals, kind, body))}


def _file(connection: sa.Connection, row: Row) -> Row:
    seals = seals_of(connection)
    if is_under(seals.sealing_key, row["digest"]):
        return {}
    content = seals.opened_bytes(row["content"]) if is_alias(row["digest"]) else row["content"]
    alias = seals.alias(hashlib.sha256(content).hexdigest())
    # A later version may have brought the same file under the new key.
    connection.execute(files.delete().filter_by(workflow_id=row["workflow_id"], digest=alias))
    return {"digest": alias, "content": seals.sealed_bytes(content)}


_RENEWALS: dict[sa.Table, Renewal] = {
    resources: _resource,
    workflows: partial(_digest, "digest"),
    definitions: _documents(definition=outlines.sealed_definition),
    files: _file,
    courses: _documents(start=outlines.sealed_start, outputs=outlines.sealed_values),
    steps: _documents(values=outlines.sealed_values),
    runs: partial(_digest, "fingerprint"),
    submissions: partial(_digest, "fingerprint"),
    plans: _documents(plan=outlines.sealed_plan),
    pipelines: _prepared,
    checkpoints: _outputs,
}
