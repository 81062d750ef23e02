"""Named connections, and the connections that tasks hold. Nothing here opens a user's database."""

from __future__ import annotations

import time
from typing import Any

from fastapi import APIRouter, Response

from qanat.model.errors import ConfigError, UnknownName
from qanat.model.workflows import ResourceKind
from qanat.server.access.needs import needs
from qanat.server.console.cluster import resources
from qanat.server.console.page import ThePage
from qanat.server.console.paging import Skip, part_of
from qanat.service.access.callers import Need
from qanat.service.cluster.occupancy import use_of_databases
from qanat.store.opening import Store
from qanat.workflows.resources import Connection

_LISTED = 50
_MOST_SECRETS = 200
_PASSWORD_PLACES = {"password_secret": "Stored secret", "password_env": "Variable", "password_file": "File"}

router = APIRouter(prefix="/connections")


@router.get("")
async def connections_page(page: ThePage, skip: Skip = 0) -> Response:
    return await page.show("connections.html", _load, page.node.store, skip)


@router.get("/set")
@needs(Need.CODE)
async def connection_form(page: ThePage, name: str = "") -> Response:
    return await page.show("connection.html", _load_one, page.node.store, name)


@router.post("/set")
@needs(Need.CODE)
async def set_connection(page: ThePage, name: str = "") -> Response:
    """A new one has its name in the form."""
    form = await page.form()
    settings = {key: text for key in ("url", "user") if (text := form.get(key, "").strip())}
    place, reference = form.get("place", ""), form.get("reference", "").strip()
    if place in _PASSWORD_PLACES and reference:
        settings[place] = reference
    elif place or reference:
        fix = "say both where it is kept and under which name or path, or neither. Never give the password itself"
        raise ConfigError("the place of the password is half filled in", fix=fix)
    return await resources.put(page, ResourceKind.CONNECTION, name or form.get("name", ""), settings, is_new=not name)


@router.post("/delete")
@needs(Need.CODE)
async def delete_connection(page: ThePage, name: str) -> Response:
    return await resources.delete(page, ResourceKind.CONNECTION, name)


def _load(store: Store, skip: int) -> dict[str, Any]:
    part = part_of(list(store.resources.all(ResourceKind.CONNECTION).items()), skip, _LISTED)
    databases, cap = use_of_databases(store, time.time())
    return {
        "part": part,
        "connections": {name: Connection.model_validate(body).shown() for name, body in part.rows},
        "databases": part_of(databases, 0, _LISTED),
        "cap": cap,
        **_passwords(store),
    }


def _load_one(store: Store, name: str) -> dict[str, Any]:
    body = store.resources.all(ResourceKind.CONNECTION).get(name)
    if name and body is None:
        raise UnknownName(f"there is no connection named {name}", fix="it may just have been deleted")
    return {"name": name, "settings": Connection.model_validate(body).shown() if body else {}, **_passwords(store)}


def _passwords(store: Store) -> dict[str, Any]:
    names = list(store.resources.all(ResourceKind.SECRET))
    return {"places": _PASSWORD_PLACES, "secrets": part_of(names, 0, _MOST_SECRETS)}
