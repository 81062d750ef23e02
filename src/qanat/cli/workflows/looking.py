"""The commands that list, show, switch and delete."""

from __future__ import annotations

from qanat.cli.client import workflows_of_environment
from qanat.cli.reports import json_text
from qanat.cli.text import say
from qanat.cli.workflows import tables
from qanat.service.workflows.shapes import MOST_LISTED, Named, WorkflowRun


def list_workflows(project: str | None, as_json: bool) -> None:
    with workflows_of_environment() as workflows:
        entries = workflows.listing(project)
    if as_json:
        say(json_text(entries))
    else:
        say(tables.workflows(entries) if entries else "No workflows yet. Add one with: qanat workflow apply FILE")


def show_workflow(name: str, project: str | None, as_json: bool) -> None:
    with workflows_of_environment() as workflows:
        details = workflows.details(Named(name, project))
    say(json_text(details) if as_json else tables.workflow(details))


def switch(name: str, project: str | None, is_on: bool, only_schedule: bool) -> None:
    with workflows_of_environment() as workflows:
        entry = workflows.switch(Named(name, project), is_on, only_schedule)
    say(f"{entry['project']}/{entry['name']} is at version {entry['version']}, {tables.schedule_in_words(entry)}")


def delete_workflow(name: str, project: str | None) -> None:
    with workflows_of_environment() as workflows:
        entry = workflows.delete(Named(name, project))
    say(f"{entry['project']}/{entry['name']} is deleted")


def list_runs(name: str | None, project: str | None, limit: int, as_json: bool) -> None:
    named = None if name is None else Named(name, project)
    runs: list[WorkflowRun] = []
    with workflows_of_environment() as workflows:
        while len(runs) < limit:
            runs += (page := workflows.runs(named, min(limit - len(runs), MOST_LISTED), len(runs), project=project))
            if len(page) < MOST_LISTED:
                break
    if as_json:
        say(json_text(runs))
    else:
        say(tables.runs(runs) if runs else "No runs yet. Start one with: qanat workflow run NAME")


def show_run(run_id: int, as_json: bool) -> None:
    with workflows_of_environment() as workflows:
        report = workflows.report(run_id)
    say(json_text(report) if as_json else tables.details(report))
