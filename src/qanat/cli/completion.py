"""Shell completion, by Typer's machinery. Its own options are left off, since they write to the user's files."""

from typing import Annotated, Literal

import typer
from typer._completion_classes import completion_init
from typer._completion_shared import get_completion_script

from qanat.cli.commands import reporting_errors
from qanat.cli.text import say

completion_init()  # Typer then answers a shell that calls with this variable:
_VARIABLE = "_QANAT_COMPLETE"


def completion(
    shell: Annotated[Literal["bash", "zsh", "fish"], typer.Argument(metavar="SHELL", help="bash, zsh or fish.")],
) -> None:
    """Print the script with which a shell completes commands, flags and files."""
    with reporting_errors():
        say(get_completion_script(prog_name="qanat", complete_var=_VARIABLE, shell=shell))
