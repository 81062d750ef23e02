"""The commands that start nodes and look after them. Each imports its work when it runs."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from qanat.cli.commands import command_group, reporting_errors
from qanat.cli.parameters import AsJson, pairs_of
from qanat.cli.text import say
from qanat.model.nodes import DRAIN_GRACE_SECONDS, MOST_GRACE_SECONDS, Role

if TYPE_CHECKING:
    from qanat.executors.nursery import Nursery

_MOST_NAME_CHARACTERS = 100


def _name_of(text: str) -> str:
    if not (text.strip() and text.isprintable() and len(text) <= _MOST_NAME_CHARACTERS):
        raise typer.BadParameter(f"write 1 to {_MOST_NAME_CHARACTERS} printable characters")
    return text


Slots = Annotated[int | None, typer.Option(metavar="N", min=1, max=100_000, help="How many tasks run here at once.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", metavar="K=V", help="A tag for jobs' tag_filter.")]
Name = Annotated[
    str | None, typer.Option(metavar="TEXT", parser=_name_of, help="What `qanat workers` and the logs call this node.")
]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A seatunnel.yaml. A hazelcast.yaml beside it is read too.")
]
Insecure = Annotated[
    bool, typer.Option("--insecure", help="Allow HTTP beyond loopback without a password, and a tcp:// scheduler.")
]
AllowedHosts = Annotated[
    list[str] | None,
    typer.Option("--allowed-host", metavar="NAME", help="A further name by which callers address it. A glob."),
]
TlsCert = Annotated[Path | None, typer.Option(metavar="FILE", help="Speak HTTPS, with this PEM certificate and chain.")]
TlsKey = Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's PEM key.")]
LogFormat = Annotated[
    Literal["plain", "json"] | None,
    typer.Option(case_sensitive=False, help="Of this node's own log.  [default: QANAT_LOG_FORMAT, or plain]"),
]

store = command_group("Look after the store.")


@contextmanager
def _starting(role: Role, name: str | None, log_format: str | None) -> "Iterator[Nursery | None]":
    """The nursery's imports overlap those of the node itself."""
    from qanat.cli.node_log import is_json_wanted, node_log
    from qanat.executors.nursery import Nursery

    with (
        reporting_errors(),
        node_log(is_json_wanted(log_format), name),
        closing(Nursery()) if role.runs_tasks else nullcontext() as nursery,
    ):
        yield nursery


def server(
    host: Annotated[
        str | None, typer.Option(metavar="H", help="The address to listen on.  [default: 127.0.0.1]")
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="P", min=0, max=65_535, help="0 picks a free one.  [default: 8080]")
    ] = None,
    slots: Slots = None,
    tags: Tags = None,
    name: Name = None,
    config: Config = None,
    cluster: Annotated[bool, typer.Option("--cluster", help="Be a master: leave the tasks to `qanat worker`.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="URL", help="Be a master whose workers are those of this Dask cluster.")
    ] = None,
    insecure: Insecure = False,
    allowed_hosts: AllowedHosts = None,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    log_format: LogFormat = None,
) -> None:
    """Answer SeaTunnel's REST API, and run the jobs of the queue. SIGTERM drains."""
    tag_values, role = pairs_of(tags, "--tag"), Role.MASTER if cluster or scheduler is not None else Role.BOTH
    with _starting(role, name, log_format) as nursery:
        from qanat.cli.server import Flags, run_node

        flags = Flags(host, port, slots, tag_values, config, insecure, role, name, scheduler)
        run_node(replace(flags, allowed_hosts=allowed_hosts or (), tls_cert=tls_cert, tls_key=tls_key), nursery)


def worker(
    host: Annotated[
        str | None,
        typer.Option(metavar="H", help="Where other nodes reach it.  [default: the address that faces the store]"),
    ] = None,
    port: Annotated[
        int | None, typer.Option(metavar="P", min=0, max=65_535, help="Also answer the REST API, as for /health.")
    ] = None,
    slots: Slots = None,
    tags: Tags = None,
    name: Name = None,
    config: Config = None,
    insecure: Insecure = False,
    allowed_hosts: AllowedHosts = None,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    log_format: LogFormat = None,
) -> None:
    """Run tasks for the cluster that QANAT_STORE names. SIGTERM drains."""
    tag_values = pairs_of(tags, "--tag")
    with _starting(Role.WORKER, name, log_format) as nursery:
        from qanat.cli.server import Flags, run_node

        flags = Flags(host, port, slots, tag_values, config, insecure, Role.WORKER, name)
        run_node(replace(flags, allowed_hosts=allowed_hosts or (), tls_cert=tls_cert, tls_key=tls_key), nursery)


def workers(as_json: AsJson = False) -> None:
    """List the masters and workers, with their slots and tags."""
    from qanat.cli.nodes import list_nodes

    with reporting_errors():
        list_nodes(as_json)


def drain(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As `qanat workers` lists it, or its host.")],
    grace: Annotated[
        int, typer.Option(metavar="SECONDS", min=0, max=MOST_GRACE_SECONDS, help="How long its tasks may run on first.")
    ] = DRAIN_GRACE_SECONDS,
) -> None:
    """Have a node take no more tasks, hand its own back and exit, and wait until it has."""
    from qanat.cli.nodes import drain_node

    with reporting_errors():
        drain_node(name, grace)


@store.command()
def upgrade() -> None:
    """Bring the store to this release's version. Stop every node first."""
    from qanat.model.home import Home
    from qanat.service.cluster.upgrade import upgrade_store

    with reporting_errors():
        say(upgrade_store(Home.from_environment()))


COMMANDS: tuple[Callable[..., None], ...] = (server, worker, workers, drain)
