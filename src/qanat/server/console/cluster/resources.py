"""Setting and removing what is stored under a name."""

from __future__ import annotations

from fastapi import Response

from qanat.model.errors import WrongState
from qanat.model.json import Json
from qanat.model.workflows import ResourceKind
from qanat.server.console.page import Page
from qanat.workflows.fields import name_of


async def put(page: Page, kind: ResourceKind, name: str, settings: Json, *, is_new: bool) -> Response:
    """One that is being added must not replace another by a slip."""
    if is_new and name_of(name) in await page.desk.read(page.node.store.resources.all, kind):
        raise WrongState(f"there already is a {kind} named {name}", fix="change that one, or choose another name")
    entry = await page.desk.write(page.node.workflows.put_resource, kind, name, settings)
    return page.redirect(page.url(f"{kind}s"), f"The {kind} {entry['name']} is set.")


async def delete(page: Page, kind: ResourceKind, name: str) -> Response:
    entry = await page.desk.write(page.node.workflows.delete_resource, kind, name)
    return page.redirect(page.url(f"{kind}s"), f"The {kind} {entry['name']} is deleted.")
