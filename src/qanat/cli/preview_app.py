"""The arguments of `qanat preview`."""

from collections.abc import Callable
from typing import Annotated

import typer

from qanat.cli.commands import reporting_errors
from qanat.cli.copy_app import TablePatterns
from qanat.cli.parameters import AsJson, JobFile, Variables


def preview(
    job: JobFile,
    variables: Variables = None,
    rows: Annotated[int, typer.Option(metavar="N", min=0, max=100_000, help="How many rows of each table.")] = 10,
    tables: TablePatterns = None,
    as_json: AsJson = False,
) -> None:
    """Show each table's columns and first rows, and what would create its target. Writes nothing."""
    from qanat.cli.previewing import preview_job

    with reporting_errors():
        preview_job(job, variables or [], rows, tables or [], as_json)


COMMANDS: tuple[Callable[..., None], ...] = (preview,)
