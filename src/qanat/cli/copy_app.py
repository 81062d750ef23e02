"""The arguments of `qanat copy`."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated, Literal

import typer

from qanat.cli.commands import reporting_errors
from qanat.cli.head_start import nursery_for_one_job
from qanat.cli.parameters import ResumedId
from qanat.model.pandas_hiding import hide_pandas

TablePatterns = Annotated[
    list[str] | None,
    typer.Option("--table", metavar="PATTERN", help="Only these tables: a glob on the name, or on schema.table."),
]


def copy(
    source: Annotated[str, typer.Argument(metavar="FROM", help="A database's URL, a connection, a file or a folder.")],
    target: Annotated[str, typer.Argument(metavar="TO", help="The same. What is missing there is created.")],
    tables: TablePatterns = None,
    incremental: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Copy only the rows that are new or changed by this column.")
    ] = None,
    look_back: Annotated[
        str | None, typer.Option(metavar="DISTANCE", help="How far below the cursor to look, such as 10m or 1000.")
    ] = None,
    mirror_deletes: Annotated[
        bool, typer.Option("--mirror-deletes", help="With --incremental: delete the rows that FROM no longer has.")
    ] = False,
    follow: Annotated[bool, typer.Option("--follow", help="Then keep TO current from the log, until Ctrl-C.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the rows that TO has.")] = False,
    parallelism: Annotated[int | None, typer.Option(metavar="N", min=1, help="Read with this many tasks.")] = None,
    format: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help="For a folder: parquet, csv, json, orc or excel.")
    ] = None,
    schema_changes: Annotated[
        Literal["apply", "ignore", "stop"], typer.Option(help="What to do about columns that TO lacks.")
    ] = "apply",
    rejects: Annotated[
        str | None, typer.Option(metavar="TABLE_OR_FOLDER", help="Set bad rows aside here. A folder has a slash.")
    ] = None,
    max_rejects: Annotated[int | None, typer.Option(metavar="N", min=0, help="Fail at one bad row more.")] = None,
    skip_failed_tables: Annotated[
        bool, typer.Option("--skip-failed-tables", help="Go on with the other tables when one fails.")
    ] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Afterwards, compare TO with FROM.")] = False,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The job's name, under which its cursors are kept.")
    ] = None,
    overlap: Annotated[
        Literal["allow", "wait", "refuse"], typer.Option(help="What to do while the same copy is running.")
    ] = "refuse",
    resume: ResumedId = None,
    is_shown: Annotated[bool, typer.Option("--print", help="Print the job file, and copy nothing.")] = False,
) -> None:
    """Copy tables between databases, files and folders, with no job file."""
    hide_pandas()
    with ExitStack() as stack, reporting_errors():
        nursery = None if is_shown else stack.enter_context(nursery_for_one_job())
        from qanat.cli.copying import run_copy, show_copy
        from qanat.service.copying.request import Request

        request = Request(
            tables=tuple(tables or ()),
            incremental=incremental,
            look_back=look_back,
            mirror_deletes=mirror_deletes,
            follow=follow,
            replace=replace,
            parallelism=parallelism,
            format=format,
            schema_changes=schema_changes,
            rejects=rejects,
            max_rejects=max_rejects,
            skip_failed_tables=skip_failed_tables,
            verify=verify,
            name=name,
            overlap=overlap,
            resume=resume,
            print=is_shown,
        )
        code = run_copy(source, target, request, nursery) if nursery else show_copy(source, target, request)
    raise typer.Exit(code)


COMMANDS: tuple[Callable[..., None], ...] = (copy,)
