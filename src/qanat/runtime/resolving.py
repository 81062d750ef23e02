"""Puts the secrets and connections that a plan names into it. The result is never stored."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

from pydantic import ValidationError

from qanat.connectors.connectable import Connectable
from qanat.connectors.jdbc.address import jdbc_url, parse_url
from qanat.connectors.options import models_within
from qanat.connectors.registry import options_model
from qanat.model.confinement import Confinement
from qanat.model.errors import JobError
from qanat.model.json import Json
from qanat.model.masking import Masker
from qanat.model.references import Origin, Reference, Supplies, reference_in
from qanat.plan.locating import is_same_place, verdict_of
from qanat.plan.model import OptionPath, Plan, Plugin
from qanat.plan.plugins import options_of
from qanat.plan.referring import with_values
from qanat.runtime.connectors import blaming, require_confined


def resolved(plan: Plan, supplies: Supplies, among: Collection[Plugin] | None = None) -> Plan:
    """The values are added to its secrets. Plugins that are not `among` these stay as they are."""
    chosen = {plugin.id for plugin in (plan.plugins if among is None else among)}
    secrets = list(plan.secrets)

    def resolve(plugin: Plugin) -> Plugin:
        if plugin.id not in chosen or not (plugin.references or plugin.connection):
            return plugin
        with blaming(plugin):
            values = {path: _own_value(path, each, supplies) for path, each in plugin.references.items()}
            account = _from_connection(plugin, plugin.connection, supplies) if plugin.connection else {}
            options = with_values(plugin.options, values) | account
            if plugin.connection:
                del options["connection"]
            secrets.extend((*values.values(), account.get("password", "")))
            plugin = replace(plugin, options=options, references={}, connection=None)
            secrets.extend(list(_secrets_within(plugin, Masker(secrets))))
        require_confined(plugin)  # What it has just been given may name files.
        return plugin

    return replace(plan.with_plugins(resolve), secrets=tuple(dict.fromkeys(filter(None, secrets))))


def _own_value(path: OptionPath, reference: Reference, supplies: Supplies) -> str:
    option = ".".join(map(str, path))
    if reference.origin is Origin.ENV:
        Confinement.from_environment().require_variable(reference.name)
    elif reference.origin is Origin.FILE:
        Confinement.from_environment().require_path(Path(reference.name).absolute())
    if owner := supplies.owner_of(reference):
        raise JobError(
            f"{option} is to come from {reference}, which belongs to {owner} and goes to no other address",
            fix="name that connection in the job, or give the job a secret of its own",
        )
    return supplies.read(reference, option)


def _from_connection(plugin: Plugin, name: str, supplies: Supplies) -> dict[str, Json]:
    if (body := supplies.connections.get(name)) is None:
        raise JobError(f"there is no connection named {name!r}", fix="`qanat connection set` makes one")
    url = jdbc_url(body["url"])
    if plugin.url and not is_same_place(plugin.url, url):  # The job's progress and its place in the queue are there.
        raise JobError(
            f"the connection {name!r} now leads to {parse_url(url)}, and the job began with {parse_url(plugin.url)}",
            fix="if the same database has moved, resume the job; otherwise start a new one",
        )
    reference = reference_in(body, "password")
    password = supplies.read(reference, f"the password of the connection {name!r}") if reference else None
    model = cast(type[Connectable], options_model(plugin.role, plugin.name))
    return model.connection_values(url, body.get("user"), password)


def _secrets_within(plugin: Plugin, mask: Masker) -> Iterator[str]:
    """Such as the password in a JAAS entry."""
    try:
        options = options_of(plugin)
    except ValidationError as failure:
        cause, fix = verdict_of(failure)
        raise JobError(f"with the values that it refers to, {mask(cause)}", fix=fix and mask(fix)) from None
    for _, each in models_within(options):
        yield from each.secrets()
