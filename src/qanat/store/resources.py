"""Connections, secrets, environments, pools, alert channels and projects, each under its name."""

from __future__ import annotations

from collections.abc import Collection

import sqlalchemy as sa

from qanat.model.errors import ConfigError
from qanat.model.json import Json
from qanat.model.keys import HOW_TO_GET_ONE
from qanat.model.references import Origin, Reference, Supplies, reference_in, references_of
from qanat.model.workflows import ResourceKind
from qanat.store.database import Database
from qanat.store.outlines import sealed_resource
from qanat.store.sealing import only_looking, seals_of
from qanat.store.workflow_tables import resources

_OF_KIND = sa.select(resources.c.name, resources.c.body).where(resources.c.kind == sa.bindparam("kind"))
_NAMED = _OF_KIND.where(resources.c.name == sa.bindparam("name"))


class ResourceStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, kind: ResourceKind, name: str) -> Json:
        with self._database.reading() as connection:
            return _body_of(connection, kind, name)

    def all(self, kind: ResourceKind) -> dict[str, Json]:
        """For listings. A secret is never opened for one, and the others only if the key is at hand."""
        with self._database.reading() as connection, only_looking():
            bodies = bodies_of(connection, kind)
            if kind is ResourceKind.SECRET:
                return {name: {"value": body["value"]} for name, body in bodies.items()}
            return {name: seals_of(connection).opened(body) for name, body in bodies.items()}

    def supplies(self, connections: Collection[str] = (), references: Collection[Reference] = ()) -> Supplies:
        with self._database.reading() as connection:
            return job_supplies(connection, connections, references)

    def supplies_of(self, *references: Reference | None) -> Supplies:
        """Whoever they belong to."""
        with self._database.reading() as connection:
            return Supplies(secrets=stored_secrets(connection, references))

    def put(self, kind: ResourceKind, name: str, body: Json) -> None:
        try:
            with self._database.writing() as connection:
                seals = seals_of(connection)
                if kind is ResourceKind.SECRET and not seals.sealing_key:
                    raise ConfigError("a secret is only stored encrypted, and there is no key", fix=HOW_TO_GET_ONE)
                values = {"body": sealed_resource(seals, kind, body), "size": body.get("size")}
                if not connection.execute(resources.update().filter_by(kind=kind, name=name), values).rowcount:
                    connection.execute(resources.insert(), {"kind": kind, "name": name, **values})
        except sa.exc.IntegrityError:  # Someone else has just made it.
            self.put(kind, name, body)

    def delete(self, kind: ResourceKind, name: str) -> bool:
        with self._database.writing() as connection:
            return bool(connection.execute(resources.delete().filter_by(kind=kind, name=name)).rowcount)


def job_supplies(connection: sa.Connection, names: Collection[str], references: Collection[Reference]) -> Supplies:
    """For a job that names these connections, and has these references of its own."""
    connections = bodies_of(connection, ResourceKind.CONNECTION) if names or references else {}
    channels = bodies_of(connection, ResourceKind.CHANNEL) if references else {}
    taken = references_of(connections, channels) if references else {}
    named = {name: connections[name] for name in names if name in connections}
    wanted = [*(reference_in(body, "password") for body in named.values()), *set(references) - taken.keys()]
    return Supplies(named, stored_secrets(connection, wanted), taken)


def stored_secrets(connection: sa.Connection, references: Collection[Reference | None]) -> dict[str, str]:
    names = {each.name for each in references if each and each.origin is Origin.SECRET}
    return {name: body["value"] for name in names if (body := _body_of(connection, ResourceKind.SECRET, name))}


def _body_of(connection: sa.Connection, kind: ResourceKind, name: str) -> Json:
    row = connection.execute(_NAMED, {"kind": kind, "name": name}).first()
    return row and seals_of(connection).opened(row.body)


def bodies_of(connection: sa.Connection, kind: ResourceKind) -> dict[str, Json]:
    """As stored, so some are outlines."""
    return {row.name: row.body for row in sorted(connection.execute(_OF_KIND, {"kind": kind}), key=lambda r: r.name)}
