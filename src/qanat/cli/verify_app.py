"""The arguments of `qanat verify`."""

from collections.abc import Callable
from typing import Annotated

import typer

from qanat.cli.commands import reporting_errors
from qanat.cli.copy_app import TablePatterns
from qanat.cli.parameters import AsJson, JobFile, Variables


def verify(
    job: JobFile,
    variables: Variables = None,
    tables: TablePatterns = None,
    repairs: Annotated[bool, typer.Option("--repair", help="Mend the rows that differ, and compare again.")] = False,
    deletes_extra: Annotated[
        bool,
        typer.Option("--delete-extra", help="The targets are this job's alone, so a repair may delete extra rows."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Compare a job's targets with its sources. Exits with 0 if they are equal, 1 if not, and 2 if it cannot tell."""
    if deletes_extra and not repairs:
        raise typer.BadParameter("it is a part of repairing; add --repair", param_hint="--delete-extra")
    from qanat.cli.verifying import verify_job

    with reporting_errors():
        is_equal = verify_job(job, variables or [], tables or [], repairs, deletes_extra, as_json)
    raise typer.Exit(0 if is_equal else 1)


COMMANDS: tuple[Callable[..., None], ...] = (verify,)
