"""The arguments of `qanat cursor`."""

from typing import Annotated

import typer

from qanat.cli.commands import command_group, reporting_errors
from qanat.cli.parameters import AsJson

app = command_group("Where incremental copies have got to.")

_NAME = typer.Argument(metavar="NAME", help="The source's incremental.name, or else its job's name.")
_TABLE = typer.Argument(metavar="TABLE", help="A glob on a table's path, or on its last parts.")


@app.command()
def show(name: Annotated[str | None, _NAME] = None, as_json: AsJson = False) -> None:
    """Show each table's cursor."""
    from qanat.cli.cursors import show_cursors

    with reporting_errors():
        show_cursors(name, as_json)


@app.command("set", context_settings={"ignore_unknown_options": True})  # A value may be negative.
def set_(
    name: Annotated[str, _NAME],
    table: Annotated[str, _TABLE],
    value: Annotated[str, typer.Argument(metavar="VALUE", help="A number, or a time such as '2026-01-31 23:59:59'.")],
    creates: Annotated[bool, typer.Option("--create", help="TABLE is a whole path that no run has read yet.")] = False,
) -> None:
    """Have the next run read from this value on."""
    from qanat.cli.cursors import set_cursors

    with reporting_errors():
        set_cursors(name, table, value, creates)


@app.command()
def reset(name: Annotated[str, _NAME], table: Annotated[str | None, _TABLE] = None) -> None:
    """Have the next run copy this table whole, or every table."""
    from qanat.cli.cursors import reset_cursors

    with reporting_errors():
        reset_cursors(name, table)
