"""Gives a plan the addresses of its named connections, and checks what could not be checked without them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pydantic import ValidationError

from qanat.connectors.jdbc.address import jdbc_url, parse_url
from qanat.connectors.options import OptionError, Options, SinkOptions
from qanat.model.errors import ConfigError
from qanat.model.json import Json
from qanat.model.suggestions import did_you_mean
from qanat.plan.blocks import BAD_JOB
from qanat.plan.explaining import BAD_OPTION
from qanat.plan.model import Plan, Plugin, Verification
from qanat.plan.plugins import options_of
from qanat.plan.syncing import require_comparable


def located(plan: Plan, connections: Mapping[str, Json]) -> Plan:
    """`connections` are all that there are. No password is looked at."""
    plan = plan.with_plugins(lambda plugin: _located(plugin, connections) if plugin.connection else plugin)
    if plan.settings.verification is not Verification.NEVER:
        require_comparable(plan.pipelines, repairs=plan.settings.verification is Verification.REPAIR)
    return replace(plan, warnings=tuple(dict.fromkeys((*plan.warnings, *_check_clashes(plan)))))


def _located(plugin: Plugin, connections: Mapping[str, Json]) -> Plugin:
    name = plugin.connection or ""
    if name not in connections:
        fix = did_you_mean(name, list(connections)) or "`qanat connection set` makes one"
        raise ConfigError(f"there is no connection named {name!r}", at=plugin.at, fix=fix, code=BAD_OPTION)
    plugin = replace(plugin, url=jdbc_url(connections[name]["url"]))
    try:
        return replace(plugin, database=options_of(plugin).database_server())
    except ValidationError as failure:
        cause, remedy = verdict_of(failure)
        raise ConfigError(f"with the connection {name!r}, {cause}", at=plugin.at, fix=remedy, code=BAD_OPTION) from None


def verdict_of(failure: ValidationError) -> tuple[str, str | None]:
    """A cause and a fix, for options that no longer have their places in a file."""
    first = failure.errors(include_input=False)[0]
    if isinstance(raised := first.get("ctx", {}).get("error"), OptionError):
        return raised.cause, raised.fix
    return f"{'.'.join(map(str, first['loc']))} is not valid: {first['msg']}", None


def _check_clashes(plan: Plan) -> Iterator[str]:
    """As `clashes.py` does, for the pairs of which an address was unknown then. Yields the warnings."""
    ends: list[tuple[int, Plugin, Options]] = [
        (each.number, plugin, options_of(plugin)) for each in plan.pipelines for plugin in (*each.sources, *each.sinks)
    ]
    for pipeline, sink, own in ends:
        if not (isinstance(own, SinkOptions) and own.may_clash()):
            continue
        for its_pipeline, other, its in ends:
            is_news = other is not sink and (sink.connection or other.connection)
            if is_news and (clash := own.clash_with(its, pipeline == its_pipeline)):
                cause = f"{sink.title}: {clash.cause} {other.title} at {other.at}"
                if clash.is_certain or set(sink.inputs) & set(other.inputs):
                    raise ConfigError(cause, at=sink.at, fix=clash.fix, code=BAD_JOB)
                yield f"{sink.at}: {cause}; {clash.fix}"


def is_same_database(one_url: str, other_url: str) -> bool:
    """By name, so its server may have moved."""
    return _database_of(one_url) == _database_of(other_url)


def is_same_place(one_url: str, other_url: str) -> bool:
    servers = (parse_url(url).server.lower() for url in (one_url, other_url))
    return is_same_database(one_url, other_url) and len(set(servers)) == 1


def _database_of(url: str) -> tuple[str | None, ...]:
    address = parse_url(url)
    schema = next((text for name, text in address.parameters.items() if name.lower() == "currentschema"), None)
    return address.product, address.database, schema
