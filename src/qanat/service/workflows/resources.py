"""Connections, secrets, environments, pools, alert channels and projects, as clients set and see them."""

from __future__ import annotations

from qanat.model.confinement import Confinement
from qanat.model.environment import ALLOWED_PATHS
from qanat.model.errors import ConfigError, UnknownName
from qanat.model.json import Json
from qanat.model.suggestions import did_you_mean
from qanat.model.workflows import POOL, ResourceKind
from qanat.service.alerts.delivery import require_known_service
from qanat.service.workflows.shapes import ResourceEntry
from qanat.store.opening import Store
from qanat.workflows.fields import name_of
from qanat.workflows.resources import MODELS, Channel, Connection, Resource, resource_of


def listing(store: Store, kind: ResourceKind) -> list[ResourceEntry]:
    return [_entry(store, kind, name, body) for name, body in store.resources.all(kind).items()]


def put(store: Store, kind: ResourceKind, name: str, settings: Json) -> ResourceEntry:
    resource = resource_of(kind, name := name_of(name), settings)
    if isinstance(resource, Channel) and resource.url:
        require_known_service(resource.url)
    _require_hidden_from_jobs(resource)
    store.resources.put(kind, name, resource.to_json())
    return _entry(store, kind, name, resource.to_json())


def _require_hidden_from_jobs(resource: Resource) -> None:
    match resource:
        case Connection(password_file=str(file)) | Channel(url_file=str(file)):
            if (confinement := Confinement.from_environment()).is_on and confinement.allows_path(file):
                raise ConfigError(
                    "any job could read this file", at=file, fix=f"keep it outside the folders of {ALLOWED_PATHS}"
                )


def delete(store: Store, kind: ResourceKind, name: str) -> ResourceEntry:
    body = store.resources.all(kind).get(name := name_of(name))
    if body is None or not store.resources.delete(kind, name):
        fix = did_you_mean(name, list(store.resources.all(kind))) or f"`qanat {kind} list` shows them"
        raise UnknownName(f"there is no {kind} named {name}", fix=fix)
    return _entry(store, kind, name, body)


def _entry(store: Store, kind: ResourceKind, name: str, body: Json) -> ResourceEntry:
    settings = MODELS[kind].model_validate(body).shown()
    if kind is ResourceKind.POOL:
        settings["held"], settings["waiting"] = store.tickets.usage(POOL + name)
    return {"name": name, "settings": settings}
