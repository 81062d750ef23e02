"""The arguments of the `qanat workflow` commands for runs."""

from typing import Annotated, Any, Literal

import typer

from qanat.cli.commands import reporting_errors
from qanat.cli.parameters import AsJson, job_id_of, pairs_of
from qanat.cli.workflows.parameters import Name, Project

app = typer.Typer()

RunId = Annotated[int, typer.Argument(metavar="ID", parser=job_id_of, help="As `qanat workflow runs` lists it.")]
Values = Annotated[list[str] | None, typer.Option("-p", "--param", metavar="K=V", help="Set a parameter.")]
Steps = Annotated[list[str] | None, typer.Option("--step", metavar="STEP", help="Run from this step.")]
Scope = Annotated[
    Literal["downstream", "upstream", "only"], typer.Option(help="Which steps run beside those of --step.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Walk the graph, and do no step's work.")]
Priority = Annotated[str | None, typer.Option(metavar="LEVEL", help="HIGHEST, HIGH, MEDIUM, LOW or LOWEST.")]
OnFailure = Annotated[str | None, typer.Option(metavar="HOW", help="CONTINUE or END.")]
Group = Annotated[str | None, typer.Option(metavar="G", help="For the steps that name none.")]
Wait = Annotated[bool, typer.Option("--wait", help="Wait for the end. If no server runs, do the work here.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", metavar="K=V", help="A worker's tag, for work done here.")]


@app.command()
def run(
    name: Name,
    values: Values = None,
    wait: Wait = False,
    at: Annotated[str | None, typer.Option(metavar="T", help="Its logical time.  [default: now]")] = None,
    steps: Steps = None,
    scope: Scope = "downstream",
    dry_run: DryRun = False,
    priority: Priority = None,
    failure_strategy: OnFailure = None,
    worker_group: Group = None,
    project: Project = None,
    tags: Tags = None,
) -> None:
    """Start a run."""
    from qanat.cli.workflows.running import start
    from qanat.service.workflows.shapes import Named, StartRequest

    request = StartRequest(
        parameters=pairs_of(values, "-p"),
        steps=steps or [],
        scope=scope,
        dry_run=dry_run,
        priority=priority,
        failure_strategy=failure_strategy,
        worker_group=worker_group,
        logical_time=at,
    )
    with reporting_errors():
        code = start(Named(name, project), request, _waiting(wait, tags))
    raise typer.Exit(code)


@app.command()
def backfill(
    name: Name,
    first: Annotated[str | None, typer.Option("--from", metavar="T", help="The first time, included.")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="T", help="The last time or day, included.")] = None,
    times: Annotated[list[str] | None, typer.Option("--at", metavar="T", help="One time, in place of a range.")] = None,
    parallel: Annotated[int, typer.Option(metavar="N", min=0, help="How many at a time. 0: all.")] = 1,
    descending: Annotated[bool, typer.Option("--descending", help="The latest first.")] = False,
    dependents: Annotated[
        Literal["none", "direct", "all"], typer.Option(help="Also scheduled workflows that depend on it.")
    ] = "none",
    values: Values = None,
    wait: Wait = False,
    steps: Steps = None,
    scope: Scope = "downstream",
    dry_run: DryRun = False,
    priority: Priority = None,
    failure_strategy: OnFailure = None,
    worker_group: Group = None,
    project: Project = None,
    tags: Tags = None,
) -> None:
    """Run a workflow for each of its past ticks, or without a schedule for each midnight."""
    from qanat.cli.workflows.running import start_backfill
    from qanat.service.workflows.shapes import BackfillRequest, Named

    request = BackfillRequest(
        parameters=pairs_of(values, "-p"),
        steps=steps or [],
        scope=scope,
        dry_run=dry_run,
        priority=priority,
        failure_strategy=failure_strategy,
        worker_group=worker_group,
        first=first,
        last=last,
        times=times or [],
        parallel=parallel,
        descending=descending,
        dependents=dependents,
    )
    with reporting_errors():
        code = start_backfill(Named(name, project), request, _waiting(wait, tags))
    raise typer.Exit(code)


@app.command()
def runs(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Without it, those of every workflow.")] = None,
    project: Project = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="How many to list.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    from qanat.cli.workflows.looking import list_runs

    with reporting_errors():
        list_runs(name, project, limit, as_json)


@app.command()
def status(run_id: RunId, as_json: AsJson = False) -> None:
    """Show a run's steps. `qanat why` and `qanat logs` take its id too."""
    from qanat.cli.workflows.looking import show_run

    with reporting_errors():
        show_run(run_id, as_json)


@app.command()
def pause(run_id: RunId) -> None:
    """Let running steps finish, and start no more."""
    _operate(run_id, "pause")


@app.command()
def stop(
    run_id: RunId,
    force: Annotated[bool, typer.Option("--force", help="End it at once, and kill its steps afterwards.")] = False,
    whole_backfill: Annotated[bool, typer.Option("--backfill", help="Stop every run of its backfill.")] = False,
) -> None:
    """Stop a run, with its scripts, queries, jobs and sub-workflows."""
    _operate(run_id, "stop", force=force, whole_backfill=whole_backfill)


@app.command()
def resume(run_id: RunId, wait: Wait = False, tags: Tags = None) -> None:
    """Go on with a paused or stopped run. What has succeeded is kept."""
    _operate(run_id, "resume", _waiting(wait, tags))


@app.command()
def recover(run_id: RunId, wait: Wait = False, tags: Tags = None) -> None:
    """Go on with a failed run. What has succeeded is kept, and jobs go on from their checkpoints."""
    _operate(run_id, "recover", _waiting(wait, tags))


@app.command()
def rerun(
    run_id: RunId, steps: Steps = None, scope: Scope = "downstream", wait: Wait = False, tags: Tags = None
) -> None:
    """Run an ended run's steps again from their beginnings, with the same parameters and time."""
    _operate(run_id, "rerun", _waiting(wait, tags), steps=steps or [], scope=scope)


@app.command("force-success")
def force_success(
    run_id: RunId, steps: Annotated[list[str], typer.Argument(metavar="STEP...", help="Failed or stopped steps.")]
) -> None:
    """Count steps of an ended run as succeeded."""
    _operate(run_id, "force-success", steps=steps)


def _waiting(wait: bool, tags: list[str] | None) -> dict[str, str] | None:
    """The tags for work that is done here. None if the command does not wait."""
    if tags and not wait:
        raise typer.BadParameter("it is for work that --wait does here; a server takes its own", param_hint="--tag")
    return pairs_of(tags, "--tag") if wait else None


def _operate(run_id: int, operation: Any, waiting: dict[str, str] | None = None, **details: Any) -> None:
    from qanat.cli.workflows.running import operate
    from qanat.service.workflows.shapes import OperationRequest

    with reporting_errors():
        code = operate(run_id, operation, OperationRequest(**details), waiting)
    raise typer.Exit(code)
