"""Workflows and their runs as text."""

from __future__ import annotations

from collections.abc import Sequence

from qanat.cli.reports import local
from qanat.cli.text import columns
from qanat.model.quantities import counted, duration
from qanat.service.shapes import epoch_seconds
from qanat.service.workflows.shapes import StepReport, WorkflowDetails, WorkflowEntry, WorkflowReport, WorkflowRun

_NOTE_CHARACTERS = 100


def title(run: WorkflowRun) -> str:
    return f"Run {run['id']} ({run['name']})"


def schedule_in_words(entry: WorkflowEntry) -> str:
    if not entry["online"]:
        return "offline"
    if entry["next_tick_at"]:
        return f"and next runs at {local(entry['next_tick_at'])}"
    if entry["schedule"] and not entry["schedule_online"]:
        return "online, with its schedule off"
    return "online, with no tick to come" if entry["schedule"] else "online"


def workflows(entries: Sequence[WorkflowEntry]) -> str:
    def row(entry: WorkflowEntry) -> tuple[str, ...]:
        schedule = (entry["schedule"] or "") + " (off)" * bool(entry["schedule"] and not entry["schedule_online"])
        state, tick = "online" if entry["online"] else "offline", entry["next_tick_at"]
        return entry["project"], entry["name"], str(entry["version"]), state, schedule, local(tick) if tick else ""

    return columns([("PROJECT", "NAME", "VERSION", "STATE", "SCHEDULE", "NEXT"), *map(row, entries)], {2})


def workflow(details: WorkflowDetails) -> str:
    steps = [(step["name"], step["type"], ", ".join(step["after"])) for step in details["steps"]]
    missed = (
        f"missed {counted(each['count'], 'tick')} from {local(each['first_at'])} to {local(each['last_at'])} "
        f"({each['policy']})"
        for each in details["missed"]
    )
    parts = [
        workflows([details]),
        details["description"],
        f"time zone: {details['timezone']}\noverlapping runs: {details['execution_type']}",
        columns([("STEP", "TYPE", "AFTER"), *steps]),
        "\n".join(
            f"version {each['version']} was applied at {local(each['applied_at'])}" for each in details["versions"]
        ),
        "\n".join(missed),
    ]
    return "\n\n".join(part for part in parts if part)


def runs(listed: Sequence[WorkflowRun]) -> str:
    def row(run: WorkflowRun) -> tuple[str, ...]:
        state = f"{run['state']}, blocked by {run['blocked_by']}" if run["blocked_by"] else run["state"]
        trigger = run["trigger"] + ", dry" * run["dry_run"]
        when = run["logical_time"].replace("T", " ")
        return run["id"], state, when, trigger, str(run["version"]), duration(run["seconds"]), run["name"]

    return columns([("ID", "STATE", "LOGICAL TIME", "TRIGGER", "VERSION", "TIME", "NAME"), *map(row, listed)], {4, 5})


def summary(report: WorkflowReport) -> str:
    steps = columns([("STEP", "TYPE", "STATE", "TRIES", "TIME", "NOTE"), *map(_step, report["steps"])], {3, 4})
    which = f"version {report['version']}, for {report['logical_time']}"
    return f"{steps}\n{title(report)} {report['state']}: {which}, in {duration(report['seconds'])}"


def details(report: WorkflowReport) -> str:
    values = (("parameter", report["parameters"]), ("output", report["outputs"]))
    parts = [
        summary(report),
        report["waiting_for"] and f"waiting: {report['waiting_for']}",
        report["error"] and f"error: {report['error']}",
        "\n".join(f"{label} {name}={text}" for label, named in values for name, text in named.items()),
        "\n".join(f"{local(event['at'])}  {event['message']}" for event in report["history"]),
    ]
    return "\n\n".join(part for part in parts if part)


def _step(step: StepReport) -> tuple[str, ...]:
    began, ended = step["started_at"], step["ended_at"]
    time = duration(max(epoch_seconds(ended) - epoch_seconds(began), 0)) if began and ended else ""
    child = step["child"] and f"{'job' if step['type'] == 'SeaTunnel' else 'run'} {step['child']}"
    note = ": ".join(filter(None, (child, (step["note"] or "").partition("\n")[0][:_NOTE_CHARACTERS])))
    return step["name"], step["type"], step["state"], str(step["tries"]), time, note
