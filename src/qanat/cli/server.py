"""`qanat server` and `qanat worker`."""

from __future__ import annotations

import gc
import logging
import re
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue
from types import FrameType

from qanat.cli.node_log import name_the_node
from qanat.connectors.extras import needing
from qanat.executors.nursery import Nursery
from qanat.model.credentials import Credentials
from qanat.model.errors import ConfigError
from qanat.model.home import Home
from qanat.model.nodes import Role
from qanat.server.config.files import Files, read_server_files
from qanat.server.config.hazelcast import MEMBER_PORT
from qanat.server.config.host_names import host_globs
from qanat.server.serving import serve
from qanat.server.settings import ServerSettings
from qanat.server.tls.settings import PemFiles

log = logging.getLogger(__name__)

_SCHEDULER = re.compile(r"(?:(?P<scheme>tcp|tls)://)?(?:\[[0-9a-fA-F:.]+\]|[\w.-]+):[0-9]{1,5}")
_ALLOCATIONS_BETWEEN_COLLECTIONS = 2000
"""Each closed connection leaves a cycle, so a server must collect far more often than a short command does."""


@dataclass(frozen=True)
class Flags:
    """They win over the files."""

    host: str | None = None
    port: int | None = None
    slots: int | None = None
    tags: dict[str, str] = field(default_factory=dict)
    config: Path | None = None
    is_insecure: bool = False
    role: Role = Role.BOTH
    name: str | None = None
    scheduler: str | None = None
    allowed_hosts: Sequence[str] = ()
    tls_cert: Path | None = None
    tls_key: Path | None = None


def run_node(flags: Flags, nursery: Nursery | None) -> None:
    settings = settings_from(Files.beside(flags.config, flags.role) if flags.config else Files(), flags)
    if flags.role is Role.WORKER:
        settings = replace(settings, port=flags.port, plain_port=None, member_port=None)
        if flags.tls_cert and flags.port is None:
            log.warning("--tls-cert has no effect without --port: between nodes there is always TLS")
    serve_until_signalled(settings, nursery)


def settings_from(files: Files, flags: Flags) -> ServerSettings:
    """Logs what the files say in vain."""
    has_shared_store = Home.from_environment().store_url is not None
    if flags.role is not Role.BOTH:
        _require_what_a_cluster_needs(flags.role, has_shared_store)
    found = read_server_files(files, has_shared_store, _pem_files(flags))
    settings = with_flags(found.settings, flags)
    for level, note in found.notes:
        log.log(level, "%s", note)
    if found.sign_of_remote_callers and not flags.host and flags.role.may_lead:
        log.warning(
            "%s, but this server answers only on this machine; to let others call it, set qanat.host: 0.0.0.0 "
            "in seatunnel.yaml",
            found.sign_of_remote_callers,
        )
    if flags.role is Role.MASTER and flags.slots:
        log.warning("--slots has no effect: with --cluster this server runs no tasks")
    if flags.role is Role.BOTH and found.settings.node.scheduler:
        log.warning("qanat.scheduler has no effect: it is for a master, so add --cluster")
    if settings.node.scheduler:
        _require_safe_scheduler(settings.node.scheduler, settings.is_insecure)
    return settings


def with_flags(settings: ServerSettings, flags: Flags) -> ServerSettings:
    node = replace(
        settings.node,
        slots=flags.slots or settings.node.slots,
        tags=settings.node.tags | flags.tags,
        role=flags.role,
        name=flags.name or "",
        host=flags.host or settings.node.host,
        scheduler=(flags.scheduler or settings.node.scheduler) if flags.role is Role.MASTER else None,
    )
    if flags.port is not None:
        settings = replace(settings, port=flags.port, port_range=1)
    if not settings.is_listening and flags.role.may_lead:
        settings = replace(settings, member_port=MEMBER_PORT)
    hosts = host_globs((host for each in flags.allowed_hosts for host in each.split(",")), "--allowed-host")
    return replace(
        settings,
        node=node,
        credentials=Credentials.from_environment() or settings.credentials,
        is_insecure=flags.is_insecure or settings.is_insecure,
        allowed_hosts=(*settings.allowed_hosts, *hosts),
    )


def _pem_files(flags: Flags) -> PemFiles | None:
    if flags.tls_cert and flags.tls_key:
        return PemFiles(flags.tls_cert, flags.tls_key)
    if flags.tls_cert or flags.tls_key:
        given, missing = ("--tls-cert", "--tls-key") if flags.tls_cert else ("--tls-key", "--tls-cert")
        raise ConfigError(f"it needs {missing} too", at=given, fix="give both; they may name the same file")
    return None


def _require_what_a_cluster_needs(role: Role, has_shared_store: bool) -> None:
    if not has_shared_store:
        raise ConfigError(
            f"a {role} meets its cluster in a PostgreSQL store, and the embedded SQLite one serves only this machine",
            at="QANAT_STORE",
            fix="set it to one postgresql://user:password@host:5432/database on every node, "
            "or run a plain `qanat server`, which does the work itself",
        )
    with needing("cluster", "a cluster"):
        import_module("distributed")


def _require_safe_scheduler(url: str, is_insecure: bool) -> None:
    if not (found := _SCHEDULER.fullmatch(url)):
        raise ConfigError("this is not a Dask scheduler's address", at="--scheduler", fix="write tls://host:8786")
    if found["scheme"] != "tls" and not is_insecure:
        raise ConfigError(
            "without TLS, anyone who can reach this scheduler could run code there and read the store's password",
            at=f"--scheduler {url}",
            fix="give that cluster TLS and write tls://, or accept this with --insecure",
        )


def serve_until_signalled(
    settings: ServerSettings, nursery: Nursery | None, on_ready: Callable[[], None] = lambda: None
) -> None:
    """The first signal drains. A second of its kind ends the process, which loses nothing either."""
    signals: SimpleQueue[int] = SimpleQueue()

    def handle(number: int, frame: FrameType | None) -> None:
        signal.signal(number, signal.SIG_DFL)
        signals.put(number)

    @cache
    def announce() -> None:
        gc.freeze()  # What is loaded stays, and no collection need walk through it.
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        on_ready()

    def wait_for_stop(seconds: float) -> bool:
        announce()  # The first wait comes when the server answers.
        with suppress(Empty):
            return bool(signals.get(timeout=seconds))
        return False

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # Under nohup it must stay ignored.
        signal.signal(signal.SIGHUP, handle)
    serve(settings, Home.from_environment(), nursery, name_the_node, wait_for_stop)
