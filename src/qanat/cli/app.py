"""Commands and their arguments. Each imports its work when it runs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from qanat.cli import access_app, cluster_app, connectors_app, copy_app, cursor_app, key_app, preview_app, verify_app
from qanat.cli.commands import command_group, reporting_errors
from qanat.cli.completion import completion
from qanat.cli.head_start import nursery_for_one_job
from qanat.cli.parameters import (
    AsJson,
    ChosenId,
    JobFile,
    JobId,
    ResumedId,
    Snapshots,
    Variables,
    Wait,
    job_id_of,
    pairs_of,
    require_one_id,
)
from qanat.cli.text import say
from qanat.cli.workflows.app import app as workflow_commands
from qanat.cli.workflows.resources_app import GROUPS
from qanat.model.records import MAX_JOB_ID, StopKind

app = command_group("Runs SeaTunnel's jobs exactly once, and DolphinScheduler's workflows.")
for _name, _group in {
    "workflow": workflow_commands,
    "cursor": cursor_app.app,
    **GROUPS,
    "key": key_app.app,
    "token": access_app.app,
    "store": cluster_app.store,
}.items():
    app.add_typer(_group, name=_name)


def _print_version(context: typer.Context, is_asked: bool) -> None:
    if is_asked and not context.resilient_parsing:  # Not while a shell completes.
        from importlib.metadata import version

        say(f"qanat {version('qanat')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    job: JobFile,
    variables: Variables = None,
    job_id: ChosenId = None,
    resume: ResumedId = None,
    snapshots: Snapshots = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", metavar="K=V", help="Give this process a worker's tag.")
    ] = None,
) -> None:
    """Run a job here and wait for it. Ctrl-C stops it, and --resume goes on."""
    require_one_id(job_id, resume)
    if snapshots and resume is None:
        raise typer.BadParameter("a new job takes its snapshots anyway; add --resume ID", param_hint="--snapshot")
    tag_values = pairs_of(tags, "--tag")
    with nursery_for_one_job() as nursery, reporting_errors():
        from qanat.cli.run import run_job

        code = run_job(job, variables or [], job_id, resume, snapshots or [], tag_values, nursery)
    raise typer.Exit(code)


@app.command()
def check(
    jobs: Annotated[list[Path], typer.Argument(metavar="JOB...", help="Job files, or folders of them.")],
    variables: Variables = None,
    connect: Annotated[
        bool, typer.Option("--connect", help="Also look at the sources and targets, changing nothing.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the migration report as JSON.")] = False,
) -> None:
    """Validate jobs, and print their plans and guarantees. For a folder, print a migration report."""
    from qanat.cli.check import check_jobs

    with reporting_errors():
        code = check_jobs(jobs, variables or [], connect, as_json)
    raise typer.Exit(code)


for _command in (
    *copy_app.COMMANDS,
    *preview_app.COMMANDS,
    *verify_app.COMMANDS,
    *connectors_app.COMMANDS,
    *cluster_app.COMMANDS,
    completion,
    *access_app.COMMANDS,
):
    app.command()(_command)


@app.command()
def layout(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A SEATUNNEL_HOME, new or in use.")]) -> None:
    """Write SeaTunnel's three scripts, and any of its settings files that are missing."""
    from qanat.cli.seatunnel.layout import lay_out

    with reporting_errors():
        lay_out(folder)


@app.command()
def submit(
    job: JobFile,
    variables: Variables = None,
    wait: Wait = False,
    job_id: ChosenId = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="Wins over the job's job.name.")] = None,
    priority: Annotated[
        int | None, typer.Option(metavar="N", help="Higher goes first. Wins over job.priority.")
    ] = None,
    resume: ResumedId = None,
) -> None:
    """Put a job in the servers' queue, through QANAT_SERVER or else the store."""
    require_one_id(job_id, resume)
    from qanat.cli.submitting import submit_job

    with reporting_errors():
        code = submit_job(job, variables or [], job_id=job_id, resume=resume, name=name, priority=priority, wait=wait)
    raise typer.Exit(code)


@app.command()
def stop(
    job_ids: Annotated[list[int], typer.Argument(metavar="ID...", parser=job_id_of, help="The jobs to stop.")],
    savepoint: Annotated[bool, typer.Option("--savepoint", help="Keep the job until it is resumed.")] = False,
    force: Annotated[bool, typer.Option("--force", help="End it at once, and kill its tasks afterwards.")] = False,
) -> None:
    """Stop jobs at their checkpoints. `qanat resume` goes on from there."""
    if savepoint and force:
        raise typer.BadParameter("a forced stop waits for no savepoint; leave one out", param_hint="--force")
    from qanat.cli.submitting import stop_jobs

    with reporting_errors():
        code = stop_jobs(job_ids, StopKind.FORCE if force else StopKind.SAVEPOINT if savepoint else StopKind.CANCEL)
    raise typer.Exit(code)


@app.command()
def resume(job_id: JobId, snapshots: Snapshots = None, wait: Wait = False) -> None:
    """Put a stopped or failed job back in the queue, to go on from its checkpoints."""
    from qanat.cli.submitting import resume_job

    with reporting_errors():
        code = resume_job(job_id, snapshots or [], wait)
    raise typer.Exit(code)


@app.command()
def drop_slot(job: JobFile, variables: Variables = None) -> None:
    """Drop a retired Postgres-CDC job's replication slot and publication, so that its server can free its log."""
    from qanat.cli.retiring import drop_slots

    with reporting_errors():
        drop_slots(job, variables or [])


@app.command()
def jobs(
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=MAX_JOB_ID, help="How many to list.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first."""
    from qanat.cli.inspection import list_jobs

    with reporting_errors():
        list_jobs(limit, as_json)


@app.command()
def status(job_id: JobId, as_json: AsJson = False) -> None:
    """Show a job's state, the rows committed for each table, and what its tasks wait for."""
    from qanat.cli.inspection import show_status

    with reporting_errors():
        show_status(job_id, as_json)


@app.command()
def why(job_id: JobId, as_json: AsJson = False) -> None:
    """Say what a job or a workflow's run waits for and what happens next, or why it failed."""
    from qanat.cli.inspection import show_why

    with reporting_errors():
        show_why(job_id, as_json)


@app.command()
def logs(job_id: JobId, as_json: AsJson = False) -> None:
    """Print the log of a job or of a workflow's run."""
    from qanat.cli.inspection import show_log

    with reporting_errors():
        show_log(job_id, as_json)


@app.command()
def alerts(
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="How many to list.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List the last week's alerts, newest first, and whether each has been sent."""
    from qanat.cli.workflows.resources import list_alerts

    with reporting_errors():
        list_alerts(limit, as_json)
