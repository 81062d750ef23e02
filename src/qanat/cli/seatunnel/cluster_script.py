"""`seatunnel-cluster.sh`: a server or a worker, on the files of a SEATUNNEL_HOME."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from qanat.cli.node_log import is_json_wanted, node_log
from qanat.cli.seatunnel import arguments, pid_file
from qanat.cli.seatunnel.arguments import CLUSTER, HELP, JVM_OPTION, USAGE_CODE, Arguments, Flag, Takes
from qanat.cli.seatunnel.connecting import cluster_client
from qanat.cli.seatunnel.daemon import in_background
from qanat.cli.text import say
from qanat.executors.nursery import Nursery
from qanat.model.nodes import Role
from qanat.server.config.files import Files
from qanat.server.config.hazelcast import MEMBER_PORT
from qanat.service.shapes import NodeReport

log = logging.getLogger(__name__)

DAEMON = Flag("-d --daemon", "Run in the background, and return once the server answers.")
ROLE = Flag("-r --role", "master, worker, or master_and_worker, which is the default.", "ROLE", Takes.ONE)
MEMBER = Flag("-m --member", "List the nodes of the running cluster.")

_WORKER_MEMBER_PORT = 5802
_FLAGS = (DAEMON, ROLE, CLUSTER, MEMBER, JVM_OPTION, HELP)


def run(words: Sequence[str], seatunnel_home: Path) -> int:
    given = arguments.parse(words, _FLAGS)
    if HELP in given:
        say(arguments.usage("seatunnel-cluster.sh", _FLAGS))
        return USAGE_CODE
    if MEMBER in given or not is_json_wanted():
        for remark in arguments.remarks(given):
            say(f"warning: {remark}", sys.stderr)
    if MEMBER in given:
        _print_members(Files.under(seatunnel_home), given.one(CLUSTER))
        return 0
    role = Role(given.choice(ROLE, list(Role)))
    serve = partial(_serve, seatunnel_home, given, role)
    if DAEMON in given:
        log_name = f"seatunnel-engine-{'server' if role is Role.BOTH else role}.log"
        return in_background(pid_file.logs_folder(seatunnel_home) / log_name, serve)
    serve(lambda: None)
    return 0


def _serve(seatunnel_home: Path, given: Arguments, role: Role, on_ready: Callable[[], None]) -> None:
    is_json = is_json_wanted()
    with (
        node_log(is_json, code_of=lambda error: 1),
        closing(Nursery()) if role.runs_tasks else nullcontext() as nursery,
    ):
        from qanat.cli.server import Flags, serve_until_signalled, settings_from

        for remark in arguments.remarks(given) if is_json else ():
            log.warning("%s", remark)
        settings = settings_from(Files.under(seatunnel_home, role), Flags(role=role))
        if settings.member_port is None:  # `seatunnel.sh` looks for it there.
            settings = replace(settings, member_port=MEMBER_PORT if role.may_lead else _WORKER_MEMBER_PORT)
        settings = replace(settings, cluster_name=given.one(CLUSTER) or settings.cluster_name)
        with pid_file.claimed(seatunnel_home, settings.cluster_name, role):
            serve_until_signalled(settings, nursery, on_ready)


def _print_members(files: Files, cluster_name: str | None) -> None:
    rows = [
        (node["id"], node["name"], _role_of(node), node["version"])
        for node in cluster_client(files, cluster_name).nodes()
        if node["state"] != "silent"
    ]
    for row in (("Member ID", "Address", "Role", "Version"), *rows):
        say("{:<36} {:<20} {:<20} {}".format(*row))


def _role_of(node: NodeReport) -> str:
    return "ACTIVE MASTER" if node["leader"] else "WORKER" if node["role"] == Role.WORKER else "MASTER"
