"""The arguments of `qanat token` and `qanat audit`."""

from collections.abc import Callable
from typing import Annotated

import typer

from qanat.cli.commands import command_group, reporting_errors
from qanat.cli.parameters import AsJson
from qanat.model.access import Access

app = command_group("Who may call the servers.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="Whose it is, for the audit log.")]


@app.command()
def create(
    name: Name,
    role: Annotated[Access, typer.Option(case_sensitive=False, help="Each may do all that those before it may.")],
    expires: Annotated[str | None, typer.Option(metavar="LENGTH", help="Such as 12h or 90d.  [default: never]")] = None,
    as_json: AsJson = False,
) -> None:
    """Print a new token, this once. From the first on, every server of the store asks for credentials."""
    from qanat.cli.access import create_token

    with reporting_errors():
        create_token(name, role, expires, as_json)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the tokens' names and roles."""
    from qanat.cli.access import list_tokens

    with reporting_errors():
        list_tokens(as_json)


@app.command()
def revoke(name: Name) -> None:
    """End a token and its logins. Revoking the last one does not open the servers."""
    from qanat.cli.access import revoke_token

    with reporting_errors():
        revoke_token(name)


@app.command()
def reset(is_sure: Annotated[bool, typer.Option("--yes", help="It cannot be undone.")] = False) -> None:
    """Delete every token, so that a server on loopback lets anyone in again. This needs the store itself."""
    if not is_sure:
        raise typer.BadParameter("this deletes every token, so it needs to be confirmed", param_hint="--yes")
    from qanat.cli.access import forget_tokens

    with reporting_errors():
        forget_tokens()


def audit(
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="How many to list.")] = 100,
    who: Annotated[str | None, typer.Option(metavar="NAME", help="Only this caller's, as the list names it.")] = None,
    as_json: AsJson = False,
) -> None:
    """List who did what, newest first."""
    from qanat.cli.access import list_deeds

    with reporting_errors():
        list_deeds(limit, who, as_json)


COMMANDS: tuple[Callable[..., None], ...] = (audit,)
