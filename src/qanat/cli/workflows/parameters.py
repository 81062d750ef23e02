"""Arguments and options that the commands for definitions and those for runs both take."""

from typing import Annotated

import typer

Name = Annotated[str, typer.Argument(metavar="NAME", help="As `qanat workflow list` shows it.")]
Project = Annotated[str | None, typer.Option(metavar="P", help="Needed if several projects have the name.")]
