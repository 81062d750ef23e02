"""The work of the commands for named resources, such as connections and secrets, and of `qanat alerts`."""

from __future__ import annotations

import getpass
import sys
from dataclasses import replace
from pathlib import Path

from qanat.cli.client import workflows_of_environment
from qanat.cli.reports import json_text, local
from qanat.cli.text import columns, say
from qanat.model.errors import ConfigError, UnknownName
from qanat.model.json import Json
from qanat.model.references import MAX_SECRET_BYTES, secret_of
from qanat.model.workflows import ResourceKind
from qanat.service.workflows.shapes import ResourceEntry


def set_resource(kind: str, name: str, settings: Json) -> None:
    with workflows_of_environment() as workflows:
        entry = workflows.put_resource(ResourceKind(kind), name, settings)
    say(f"The {kind} {entry['name']} is set" + (f": {line}" if (line := _in_a_line(entry)) else ""))


def set_secret(name: str, file: Path | None) -> None:
    try:
        if file:
            with file.open("rb") as opened:  # It may be a pipe, as in --file <(vault read ..).
                value = secret_of(opened.read(MAX_SECRET_BYTES + 1))
        elif sys.stdin.isatty():
            value = getpass.getpass("Value: ")
        else:
            value = secret_of(sys.stdin.buffer.read(MAX_SECRET_BYTES + 1))
    except EOFError:
        value = ""
    except OSError as error:
        raise ConfigError(f"cannot read the value: {error.strerror}", at=str(file or "standard input")) from None
    if not value:
        raise ConfigError("the value is empty", fix="type it at the prompt, pipe it in, or name its --file")
    set_resource(ResourceKind.SECRET, name, {"value": value})


def delete_resource(kind: str, name: str) -> None:
    with workflows_of_environment() as workflows:
        workflows.delete_resource(ResourceKind(kind), name)
    say(f"The {kind} {name} is deleted")


def list_resources(kind: str, as_json: bool) -> None:
    with workflows_of_environment() as workflows:
        entries = workflows.resources(ResourceKind(kind))
    if as_json:
        say(json_text(entries))
    elif entries and kind == ResourceKind.SECRET:
        say("\n".join(entry["name"] for entry in entries))
    elif entries:
        say(columns([("NAME", "SETTINGS"), *((entry["name"], _in_a_line(entry)) for entry in entries)]))
    else:
        say(f"No {kind}s yet. Make one with: qanat {kind} set NAME")


def try_connection(name: str) -> None:
    from qanat.cli.resolving import supplies_here
    from qanat.connectors.jdbc.endpoint import JdbcEndpoint
    from qanat.workflows.resources import Connection

    with workflows_of_environment() as workflows:
        found = [entry for entry in workflows.resources(ResourceKind.CONNECTION) if entry["name"] == name]
    if not found:
        raise UnknownName(f"there is no connection named {name}", fix="`qanat connection list` shows them")
    connection = Connection.model_validate(found[0]["settings"])
    password = connection.password(supplies_here(connection.reference))
    address = replace(connection.options(password).address(), is_trusted=True)  # As a Sql step would.
    with JdbcEndpoint(address).connect(None):
        pass
    say(f"The connection {name} works from this machine")


def list_alerts(limit: int, as_json: bool) -> None:
    with workflows_of_environment() as workflows:
        alerts = workflows.alerts(limit)
    rows = [
        (local(each["created_at"]), each["channel"], each["state"], each["title"], _first_line(each["error"]))
        for each in alerts
    ]
    if as_json:
        say(json_text(alerts))
    else:
        say(columns([("TIME", "CHANNEL", "STATE", "ALERT", "ERROR"), *rows]) if rows else "No alerts in the last week.")


def _first_line(text: str | None) -> str:
    return (text or "").partition("\n")[0]


def _in_a_line(entry: ResourceEntry) -> str:
    def shown(value: Json) -> str:
        if isinstance(value, dict):
            return ",".join(f"{name}={each}" for name, each in value.items())
        return ",".join(value) if isinstance(value, list) else f"{value:g}" if isinstance(value, float) else str(value)

    return "  ".join(
        f"{key}: {shown(value)}" for key, value in entry["settings"].items() if value not in (None, [], {})
    )
