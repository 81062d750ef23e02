"""The arguments of the `qanat workflow` commands for definitions and their schedules."""

from pathlib import Path
from typing import Annotated

import typer

from qanat.cli.commands import reporting_errors
from qanat.cli.parameters import AsJson, JobFile, Variables, pairs_of
from qanat.cli.workflows.parameters import Name, Project

app = typer.Typer()

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="YAML files, folders of them, or exported JSON.")]
DefaultProject = Annotated[str | None, typer.Option("--project", metavar="P", help="For workflows that name none.")]
References = Annotated[
    list[str] | None,
    typer.Option("--reference", metavar="KIND:NUMBER=NAME", help="Name what an export only numbers."),
]
OnlySchedule = Annotated[bool, typer.Option("--schedule", help="Switch only its schedule.")]


@app.command()
def check(files: Files, project: DefaultProject = None, references: References = None) -> None:
    """Validate workflows, and print all their faults. Stores nothing."""
    from qanat.cli.workflows.defining import check_files

    with reporting_errors():
        check_files(files, project, pairs_of(references, "--reference"))


@app.command()
def apply(files: Files, project: DefaultProject = None, references: References = None) -> None:
    """Store workflows as new versions, all or none."""
    from qanat.cli.workflows.defining import apply_files

    with reporting_errors():
        apply_files(files, project, pairs_of(references, "--reference"))


@app.command()
def convert(
    files: Files,
    project: DefaultProject = None,
    references: References = None,
    folder: Annotated[Path | None, typer.Option("--to", metavar="DIR", help="Write a file for each here.")] = None,
) -> None:
    """Print DolphinScheduler's exported JSON as a workflow file."""
    from qanat.cli.workflows.defining import convert_files

    with reporting_errors():
        convert_files(files, project, pairs_of(references, "--reference"), folder)


@app.command()
def schedule(
    job: JobFile,
    expression: Annotated[str, typer.Option("--cron", metavar="EXPRESSION", help="Quartz cron, or five fields.")],
    zone: Annotated[str | None, typer.Option(metavar="Z", help="[default: this machine's]")] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="[default: the file's]")] = None,
    project: DefaultProject = None,
    variables: Variables = None,
) -> None:
    """Give a job file a schedule, as a workflow of one step whose runs never overlap."""
    from qanat.cli.workflows.defining import schedule_job

    with reporting_errors():
        schedule_job(job, variables or [], {"name": name, "project": project, "schedule": expression, "timezone": zone})


@app.command()
def cron(
    expression: Annotated[str, typer.Argument(metavar="EXPRESSION", help="Quartz cron, or five fields.")],
    zone: Annotated[str | None, typer.Option(metavar="Z", help="[default: this machine's]")] = None,
    after: Annotated[str | None, typer.Option(metavar="T", help="[default: now]")] = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, max=100_000)] = 5,
) -> None:
    """Print the next times at which an expression fires."""
    from qanat.cli.workflows.clock import show_ticks

    with reporting_errors():
        show_ticks(expression, zone, after, count)


@app.command("list")
def list_(project: Annotated[str | None, typer.Option(metavar="P")] = None, as_json: AsJson = False) -> None:
    """List workflows and their next ticks."""
    from qanat.cli.workflows.looking import list_workflows

    with reporting_errors():
        list_workflows(project, as_json)


@app.command()
def show(name: Name, project: Project = None, as_json: AsJson = False) -> None:
    """Show a workflow's steps, versions and missed ticks."""
    from qanat.cli.workflows.looking import show_workflow

    with reporting_errors():
        show_workflow(name, project, as_json)


@app.command()
def online(name: Name, project: Project = None, only_schedule: OnlySchedule = False) -> None:
    """Let a workflow run. Its schedule counts from now."""
    from qanat.cli.workflows.looking import switch

    with reporting_errors():
        switch(name, project, True, only_schedule)


@app.command()
def offline(name: Name, project: Project = None, only_schedule: OnlySchedule = False) -> None:
    """Make no new runs of a workflow. Those that exist go on."""
    from qanat.cli.workflows.looking import switch

    with reporting_errors():
        switch(name, project, False, only_schedule)


@app.command()
def delete(name: Name, project: Project = None) -> None:
    """Delete a workflow, with its versions and runs."""
    from qanat.cli.workflows.looking import delete_workflow

    with reporting_errors():
        delete_workflow(name, project)
