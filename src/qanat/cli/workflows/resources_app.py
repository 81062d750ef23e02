"""The arguments of `qanat connection`, `secret`, `environment`, `pool`, `channel` and `project`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from qanat.cli.commands import command_group, reporting_errors
from qanat.cli.parameters import AsJson, pairs_of

Name = Annotated[str, typer.Argument(metavar="NAME")]


def _group(kind: str, summary: str) -> typer.Typer:
    group = command_group(summary)

    @group.command("list", help=f"List the {kind}s, without their {'values' if kind == 'secret' else 'secrets'}.")
    def list_(as_json: AsJson = False) -> None:
        from qanat.cli.workflows.resources import list_resources

        with reporting_errors():
            list_resources(kind, as_json)

    @group.command(help=f"Delete a {kind}.")
    def delete(name: Name) -> None:
        from qanat.cli.workflows.resources import delete_resource

        with reporting_errors():
            delete_resource(kind, name)

    return group


GROUPS = {
    "connection": _group("connection", "Databases that jobs and Sql steps name."),
    "secret": _group("secret", "Passwords and the like, kept encrypted in the store."),
    "environment": _group("environment", "Shell preambles that steps name."),
    "pool": _group("pool", "Caps on how many steps run at once, across workflows."),
    "channel": _group("channel", "Where alerts go."),
    "project": _group("project", "Parameters that all of a project's workflows see."),
}


def _set(kind: str, name: str, **settings: Any) -> None:
    from qanat.cli.workflows.resources import set_resource

    with reporting_errors():
        set_resource(kind, name, {key: value for key, value in settings.items() if value is not None})


@GROUPS["connection"].command("set")
def set_connection(
    name: Name,
    url: Annotated[str, typer.Option("--url", metavar="URL", help="postgresql://host/db, mysql://host/db, or JDBC's.")],
    user: Annotated[str | None, typer.Option(metavar="U")] = None,
    password_env: Annotated[str | None, typer.Option(metavar="VARIABLE", help="Read where the work runs.")] = None,
    password_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Read where the work runs.")] = None,
    password_secret: Annotated[str | None, typer.Option(metavar="NAME", help="One of `qanat secret`.")] = None,
) -> None:
    """Make or replace a connection. It holds only where its password is."""
    where = {"password_env": password_env, "password_file": _absolute(password_file)}
    _set("connection", name, url=url, user=user, **where, password_secret=password_secret)


@GROUPS["secret"].command("set", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def set_secret(
    context: typer.Context,
    name: Name,
    file: Annotated[Path | None, typer.Option("--file", metavar="FILE", help="Take the value from here.")] = None,
) -> None:
    """Make or replace a secret. Its value is asked for, or read from standard input."""
    if context.args:  # The usual refusal would repeat them.
        raise typer.BadParameter("a value is no argument, since others can see those: pipe it in, or use --file")
    from qanat.cli.workflows import resources

    with reporting_errors():
        resources.set_secret(name, file)


@GROUPS["connection"].command("test")
def test_connection(name: Name) -> None:
    """Connect from this machine."""
    from qanat.cli.workflows.resources import try_connection

    with reporting_errors():
        try_connection(name)


@GROUPS["environment"].command("set")
def set_environment(
    name: Name,
    script: Annotated[str | None, typer.Option(metavar="TEXT", help="Such as 'export PATH=/opt/bin:$PATH'.")] = None,
    file: Annotated[Path | None, typer.Option("--file", metavar="FILE", help="Take the script from here.")] = None,
) -> None:
    """Make or replace an environment."""
    if (script is None) == (file is None):
        raise typer.BadParameter("give either it or --file", param_hint="--script")
    from qanat.jobfile.yaml_tree import read_text

    with reporting_errors():
        _set("environment", name, script=read_text(file, 2**20).replace("\r\n", "\n") if file else script)


@GROUPS["pool"].command("set")
def set_pool(name: Name, size: Annotated[int, typer.Option(metavar="N", help="0 holds every step back.")]) -> None:
    """Make or resize a pool. Steps that hold a place keep it."""
    _set("pool", name, size=size)


@GROUPS["channel"].command("set")
def set_channel(
    name: Name,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="A webhook, or a URL of apprise.")] = None,
    url_env: Annotated[str | None, typer.Option(metavar="VARIABLE", help="Read the URL when sending.")] = None,
    url_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Read the URL when sending.")] = None,
    url_secret: Annotated[str | None, typer.Option(metavar="NAME", help="One of `qanat secret`.")] = None,
    on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="EVENTS",
            help="Hear of these for any job or workflow: failure, success, stop, timeout, missed, waiting, failover, "
            "lag.",
        ),
    ] = None,
    match: Annotated[str | None, typer.Option(metavar="GLOB", help="Only for these names.")] = None,
    waiting: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="A wait that is too long.  [default: 30m]")
    ] = None,
    lag: Annotated[str | None, typer.Option(metavar="LENGTH", help="A lag that is too long.  [default: 5m]")] = None,
) -> None:
    """Make or replace a channel. Workflows name it in warning_group, and --on subscribes it."""
    from qanat.workflows.times import seconds_of

    occasions = [word.strip().lower() for text in on or () for word in text.split(",")]
    with reporting_errors():
        waiting_seconds, lag_seconds = (None if text is None else seconds_of(text, "m") for text in (waiting, lag))
    where = {"url": url, "url_env": url_env, "url_file": _absolute(url_file), "url_secret": url_secret}
    _set("channel", name, **where, on=occasions, match=match, waiting_seconds=waiting_seconds, lag_seconds=lag_seconds)


@GROUPS["project"].command("set")
def set_project(
    name: Name, values: Annotated[list[str] | None, typer.Option("-p", "--param", metavar="K=V")] = None
) -> None:
    """Replace all of a project's parameters."""
    _set("project", name, param=pairs_of(values, "-p"))


def _absolute(path: Path | None) -> str | None:
    return None if path is None else str(path.absolute())
