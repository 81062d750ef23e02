"""seatunnel.yaml: SeaTunnel's keys under `seatunnel.engine`, and our own under `qanat`."""

from __future__ import annotations

import re
from dataclasses import replace

from qanat.jobfile.yaml_tree import shown
from qanat.model.credentials import Credentials
from qanat.model.needs import Allocation, Policy, Strategy
from qanat.model.nodes import ProcessLimits
from qanat.server.config import https
from qanat.server.config.host_names import host_globs
from qanat.server.config.keys import LAST_PORT, Keys, Vocabulary, as_integer
from qanat.server.settings import ServerSettings
from qanat.server.tls.settings import PemFiles
from qanat.service.node_settings import NodeSettings

_DEFAULT_SLOTS = 2
_MOST_SLOTS = 100_000
_DEFAULT_PORT_RANGE = 100
_DEFAULT_HTTPS_PORT = 8443
_DEFAULT_ACCOUNT = "admin"
_DEFAULT_PROGRESS_SECONDS = 60
_CONTEXT_PATH = re.compile(r"(?:/(?!\.+(?:/|$))[A-Za-z0-9._~-]+)*")
_PORT_RANGE = re.compile(r"([0-9]{1,5}) *- *([0-9]{1,5})")
_DATABASE_SERVER = re.compile(r"(?:\[[^\s\]]+\]|[^\s:/@,]+):[0-9]{1,5}")


def _under(section: str, names: str) -> list[str]:
    return [f"{section}.{name}" for name in names.split()]


VOCABULARY = Vocabulary(
    "seatunnel",
    used=[
        *_under("engine", "history-job-expire-minutes job-schedule-strategy print-job-metrics-info-interval"),
        *_under("engine.slot-service", "dynamic-slot slot-num slot-allocate-strategy"),
        *_under("engine.checkpoint", "interval timeout"),
        *_under("engine.http", "enable-http port context-path enable-dynamic-port port-range"),
        *https.NAMES,
        *_under("engine.http", "enable-basic-auth basic-auth-username basic-auth-password"),
        "engine.telemetry.logs.scheduled-deletion-enable",
        *_under("qanat", "host insecure queue-limit connections-per-database connection-caps min-free-memory-mb"),
        *_under("qanat", "node-ports scheduler allowed-hosts"),
        *_under("qanat", "process-max-tasks process-max-memory-mb process-idle-seconds process-niceness"),
    ],
    without_effect={
        "there is no JVM to tune": [
            *_under("engine", "queue-type task_execution_thread_share_mode classloader-cache-mode jar-storage"),
            *_under("engine.coordinator-service", "core-thread-num max-thread-num"),
        ],
        "state and checkpoints are kept in the store (QANAT_HOME, or QANAT_STORE)": [
            "engine.backup-count",
            *_under("engine.checkpoint.storage", "type max-retained plugin-config"),
        ],
        "metrics are written to the store as jobs run": _under(
            "engine", "job-metrics-backup-interval job-metrics-partition-count"
        ),
        "there are no thread pools to report on; /health reports each loop": ["engine.print-execution-info-interval"],
        "schema changes take no checkpoint of their own": ["engine.checkpoint.schema-change-timeout"],
        "metrics are always served": ["engine.telemetry.metric.enabled"],
        "job events are not posted anywhere": _under("engine.event-report-http", "url headers"),
    },
    refused={"import": "copy the other file's keys into this one"},
)


def server_settings(keys: Keys, has_member_port: bool, pem_files: PemFiles | None) -> ServerSettings:
    has_https_port = keys.boolean(https.SWITCH, False)
    port, port_range = _ports(keys, not has_https_port and ("engine.http.port" in keys or not has_member_port))
    settings = ServerSettings(
        node=node_settings(keys),
        port=port,
        port_range=port_range,
        context_path=_context_path(keys),
        credentials=credentials(keys),
        is_insecure=keys.boolean("qanat.insecure", False),
        allowed_hosts=_allowed_hosts(keys),
        tls=https.tls_settings(keys, pem_files),
    )
    if not has_https_port:
        return settings
    https_port = keys.integer(https.PORT, _DEFAULT_HTTPS_PORT, 0, LAST_PORT)
    if port and port == https_port:
        raise keys.error(https.SWITCH, "needs a port of its own", "change https-port, or set enable-http: false")
    return replace(settings, port=https_port, port_range=1, plain_port=port, plain_port_range=port_range)


def credentials(keys: Keys) -> Credentials | None:
    switch, user, password = _under("engine.http", "enable-basic-auth basic-auth-username basic-auth-password")
    if not keys.boolean(switch, False):
        keys.ignore((user, password), "enable-basic-auth is not true")
        return None
    found = Credentials(keys.secret(user, _DEFAULT_ACCOUNT), keys.secret(password, _DEFAULT_ACCOUNT))
    if ":" in found.user:
        raise keys.error(user, "holds a colon, which basic authentication cannot carry", "choose another name")
    if password not in keys:
        keys.warn(keys.at(switch), "the password is SeaTunnel's default, which everyone knows; set basic-auth-password")
    return found


def progress_seconds(keys: Keys) -> float:
    """How often a waiting `seatunnel.sh` prints its table."""
    return keys.number("engine.print-job-metrics-info-interval", _DEFAULT_PROGRESS_SECONDS)


def _ports(keys: Keys, is_open_by_default: bool) -> tuple[int | None, int]:
    first, is_dynamic, count = _under("engine.http", "port enable-dynamic-port port-range")
    if not keys.boolean("engine.http.enable-http", is_open_by_default):
        keys.ignore((first, is_dynamic, count), "enable-http is not true")
        return None, 1
    port = keys.integer(first, ServerSettings.port, 0, LAST_PORT)
    if keys.boolean(is_dynamic, False):
        return port, keys.integer(count, _DEFAULT_PORT_RANGE, 0) + 1
    keys.ignore([count], "enable-dynamic-port is not true")
    return port, 1


def _allowed_hosts(keys: Keys) -> tuple[str, ...]:
    name = "qanat.allowed-hosts"
    return host_globs(keys.texts(name), keys.at(name)) if name in keys else ()


def _context_path(keys: Keys) -> str:
    name = "engine.http.context-path"
    path = f"/{keys.text(name, '').strip().strip('/')}".removesuffix("/")
    if not _CONTEXT_PATH.fullmatch(path):
        raise keys.error(name, "must be a plain path", "write one such as /seatunnel, of letters, digits and . _ ~ -")
    return path


def node_settings(keys: Keys) -> NodeSettings:
    return NodeSettings(
        slots=_slots(keys),
        policy=_policy(keys),
        keeps_logs=not keys.boolean("engine.telemetry.logs.scheduled-deletion-enable", True),
        limits=_process_limits(keys),
        host=keys.text("qanat.host", "").strip() or NodeSettings.host,
        ports=_node_ports(keys),
        scheduler=keys.text("qanat.scheduler", "").strip() or None,
    )


def _process_limits(keys: Keys) -> ProcessLimits:
    usual = ProcessLimits()
    return ProcessLimits(
        tasks=keys.integer("qanat.process-max-tasks", usual.tasks),
        memory_bytes=keys.integer("qanat.process-max-memory-mb", usual.memory_bytes // 2**20) * 2**20,
        idle_seconds=keys.number("qanat.process-idle-seconds", usual.idle_seconds),
        niceness=keys.integer("qanat.process-niceness", usual.niceness, least=0, most=19),
    )


def _node_ports(keys: Keys) -> range:
    name = "qanat.node-ports"
    if name not in keys:
        return NodeSettings.ports
    found = _PORT_RANGE.fullmatch(keys.text(name, "").strip())
    if not found or not 0 < int(found[1]) < int(found[2]) <= LAST_PORT:
        raise keys.error(name, "must be a range of at least two ports", "write one such as 5900-5909")
    return range(int(found[1]), int(found[2]) + 1)


def _seconds(milliseconds: int | None) -> float | None:
    return None if milliseconds is None else milliseconds / 1000


def _slots(keys: Keys) -> int | None:
    is_dynamic, count = _under("engine.slot-service", "dynamic-slot slot-num")
    if keys.boolean(is_dynamic, True):
        keys.ignore([count], "dynamic-slot is not false")
        return None
    return keys.integer(count, _DEFAULT_SLOTS, most=_MOST_SLOTS)


def _policy(keys: Keys) -> Policy:
    usual = Policy()
    return Policy(
        strategy=Strategy(keys.choice("engine.job-schedule-strategy", usual.strategy, list(Strategy))),
        queue_limit=keys.integer("qanat.queue-limit", usual.queue_limit),
        connection_cap=keys.integer("qanat.connections-per-database", usual.connection_cap),
        connection_caps=_connection_caps(keys),
        min_free_bytes=keys.integer("qanat.min-free-memory-mb", usual.min_free_bytes // 2**20, least=0) * 2**20,
        checkpoint_interval_seconds=_seconds(keys.integer("engine.checkpoint.interval", None, most=2**63 - 1)),
        checkpoint_timeout_seconds=_seconds(keys.integer("engine.checkpoint.timeout", None, most=2**63 - 1)),
        history_seconds=keys.number("engine.history-job-expire-minutes", usual.history_seconds / 60) * 60,
        allocation=Allocation(
            keys.choice("engine.slot-service.slot-allocate-strategy", usual.allocation, list(Allocation))
        ),
    )


def _connection_caps(keys: Keys) -> dict[str, int]:
    name = "qanat.connection-caps"
    caps: dict[str, int] = {}
    for written, cap in keys.mapping(name, as_integer).items():
        hosts = [host.strip().lower() for host in written.split(",")]
        if not all(map(_DATABASE_SERVER.fullmatch, hosts)):
            fix = "write the host as jobs' URLs do, and always the port: db.example.com:5432"
            raise keys.error(name, f"has the key {shown(written)!r}, which is not host:port", fix)
        if caps.setdefault(",".join(hosts), cap) != cap:
            raise keys.error(name, f"has two caps for {','.join(hosts)}", "remove one")
    return caps
