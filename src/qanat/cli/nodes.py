"""`qanat workers` and `qanat drain`."""

from __future__ import annotations

import time
from contextlib import closing

from qanat.cli.client import client_of_environment
from qanat.cli.client.interface import Client, Unreachable
from qanat.cli.reports import json_text
from qanat.cli.text import columns, say, say_if_possible
from qanat.model.errors import QanatError, TransientError
from qanat.model.nodes import Role
from qanat.model.quantities import counted, size
from qanat.service.shapes import NodeReport

_POLL_SECONDS = 0.2
_LEAVING_SECONDS = 60
"""After its grace, a node needs less than this to hand its tasks back, and a leader to give a dead one up."""
_HEADINGS = ("NAME", "ROLE", "STATE", "TASKS", "SLOTS", "MEMORY FREE", "VERSION", "TAGS")


def list_nodes(as_json: bool) -> None:
    with closing(client_of_environment()) as client:
        nodes = client.nodes()
    if as_json:
        say(json_text(nodes))
    elif nodes:
        say(columns([_HEADINGS, *map(_row, nodes)], right_aligned={3, 4, 5}))
        for node in nodes:
            if node["dask_trouble"]:
                say(f"{node['name']}: {node['dask_trouble']}; tasks start up to half a second later")
    else:
        say("No node is running. Start `qanat server`, or `qanat server --cluster` and `qanat worker`.")


def drain_node(name: str, grace_seconds: float) -> None:
    with closing(client_of_environment()) as client:
        node = client.drain(name, grace_seconds)
        running = f": its {counted(node['used_slots'], 'task')} may run on for {grace_seconds:g} s"
        say_if_possible(f"Draining {node['name']}{running if node['used_slots'] else ''}.")
        say(_await_leaving(client, node, time.monotonic() + grace_seconds + _LEAVING_SECONDS))


def _await_leaving(client: Client, node: NodeReport, deadline: float) -> str:
    name, is_silent = node["name"], node["state"] == "silent"
    while time.monotonic() < deadline:
        try:
            latest = next((each for each in client.nodes() if each["id"] == node["id"]), None)
        except Unreachable:
            if node["role"] != Role.WORKER:  # It may be the only server that this command knows.
                return f"{name} is leaving, and no server is left to ask."
        except TransientError:
            pass
        else:
            if latest is None and is_silent:
                raise QanatError(
                    f"{name} did not answer, so its tasks have gone to others",
                    fix=f"if it still runs, it will join again: end process {node['pid']} on {node['host']}",
                )
            if latest is None:
                return f"{name} has left."
            is_silent = latest["state"] == "silent"
        time.sleep(_POLL_SECONDS)
    raise QanatError(
        f"{name} has not left yet", fix=f"see `qanat workers`, and process {node['pid']} on {node['host']}"
    )


def _row(node: NodeReport) -> tuple[str, ...]:
    slots = "dynamic" if node["slots"] is None else str(node["slots"])
    return (
        node["name"],
        f"{node['role']} (leader)" if node["leader"] else node["role"],
        node["trouble"] or "" if node["state"] == "troubled" else node["state"],
        *(("", "") if node["role"] == Role.MASTER else (str(node["used_slots"]), slots)),
        size(node["free_bytes"] or 0),
        node["version"],
        " ".join(f"{name}={value}" for name, value in node["tags"].items()),
    )
