"""Connections and secrets for what a command does in its own process. Only a job that names one opens the store."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from qanat.model.errors import JobError
from qanat.model.home import Home
from qanat.model.json import Json
from qanat.model.references import Origin, Reference, Supplies, reference_in
from qanat.model.workflows import ResourceKind
from qanat.plan.model import Plan, named_by

if TYPE_CHECKING:
    from qanat.store.opening import Store


def located_here(plan: Plan) -> Plan:
    """A job may be checked far from where it runs, so connections that are unknown here are only worth a warning."""
    from qanat.plan.locating import located

    if not (naming := [plugin for plugin in plan.plugins if plugin.connection]):
        return plan
    connections = _connections()
    unknown = tuple(
        f"{plugin.at}: there is no connection named {plugin.connection!r} yet; `qanat connection set` makes one"
        for plugin in naming
        if plugin.connection not in connections
    )
    return replace(plan, warnings=(*plan.warnings, *unknown)) if unknown else located(plan, connections)


def resolved_here(plan: Plan) -> Plan:
    names, references = named_by(plan.plugins)
    if not (names or references):
        return plan
    from qanat.plan.locating import located
    from qanat.runtime.resolving import resolved

    connections = _connections() if names else {}
    passwords = (reference_in(connections[name], "password") for name in names & connections.keys())
    return resolved(
        located(plan, connections), replace(supplies_here(*references, *passwords), connections=connections)
    )


def runnable_here(plan: Plan) -> Plan:
    """For a run in this machine's store, which lacks the connections that a server has told of."""
    return resolved_here(plan) if _has_server() and named_by(plan.plugins)[0] else plan


def supplies_here(*references: Reference | None) -> Supplies:
    """Whoever can read the store and has its key may use any secret, so none is kept for its connection."""
    if not (stored := [each for each in references if each and each.origin is Origin.SECRET]):
        return Supplies()
    if _has_server():
        fix = "submit the job instead, or unset QANAT_SERVER on a machine that has the store and its key"
        raise JobError(f"this needs {stored[0]}, and a server gives none back", fix=fix)
    with _store() as store:
        return store.resources.supplies_of(*stored)


def _connections() -> dict[str, Json]:
    if not _has_server():
        with _store() as store:
            return store.resources.all(ResourceKind.CONNECTION)
    from qanat.cli.client import workflows_of_environment

    with workflows_of_environment() as workflows:
        return {entry["name"]: entry["settings"] for entry in workflows.resources(ResourceKind.CONNECTION)}


def _has_server() -> bool:
    return bool(os.environ.get("QANAT_SERVER", "").strip())


@contextmanager
def _store() -> Iterator[Store]:
    from qanat.store.opening import Store

    with closing(Store.of(Home.from_environment())) as store:
        yield store
