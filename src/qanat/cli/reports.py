"""Jobs as text and as JSON, with times in this machine's zone."""

from __future__ import annotations

import json
from collections.abc import Sequence

from qanat.cli.text import columns
from qanat.model.json import Json
from qanat.model.quantities import counted, duration, moment, size
from qanat.service.shapes import Job, Lag, Report, Summary, epoch_seconds

_KEYED_BY_USERS = ("parameters", "outputs", "settings", "tags")
"""A parameter named `since` or `created_at` is not one of our times."""
_UNSETTLED = "It is unsettled: its targets may hold one checkpoint more than these counts. A resume finds out."


def title(job: Job) -> str:
    return f"Job {job['id']} ({job['name']})"


def listing(jobs: Sequence[Job]) -> str:
    rows = [(job["id"], job["state"], local(job["created_at"]), duration(job["seconds"]), job["name"]) for job in jobs]
    return columns([("ID", "STATE", "SUBMITTED", "TIME", "NAME"), *rows], right_aligned={3})


def summary(job: Summary) -> str:
    rows = [
        (table["table"], table["sink"], f"{table['rows']:,}", size(table["bytes"]), table["delivery"])
        for table in job["tables"]
    ]
    parts = [columns([("TABLE", "SINK", "ROWS", "SIZE", "DELIVERY"), *rows], right_aligned={2, 3})] if rows else []
    parts.append(f"{title(job)} {job['state']}: {counted(job['rows'], 'row')} in {duration(job['seconds'])}")
    if rejected := job["rejects"]["rows"]:
        parts.append(f"{counted(rejected, 'bad row')} set aside in {job['rejects']['place'] or 'an earlier place'}")
    if not job["error"]:  # That names them.
        parts += (f"table {each['table']} is given up: {each['error']}" for each in job["given_up"])
    if job["unsettled"]:
        parts.append(_UNSETTLED)
    return "\n".join(parts)


def details(report: Report) -> str:
    tasks = [
        (
            f"pipeline {task['pipeline']} task {task['task']}",
            task["phase"],
            task["state"],
            str(task["attempts"]),
            task["waiting_for"] or "",
        )
        for task in report["tasks"]
    ]
    parts = [
        summary(report),
        report["lag"] and f"lag: {lag_text(report['lag'])}",
        report["waiting_for"] and f"waiting: {report['waiting_for']}",
        report["error"] and f"error: {report['error']}",
        columns([("TASK", "PHASE", "STATE", "ATTEMPTS", "WAITING FOR"), *tasks], right_aligned={3}),
        "\n".join(f"{local(event['at'])}  {event['message']}" for event in report["history"]),
    ]
    return "\n\n".join(part for part in parts if part)


def lag_text(lag: Lag) -> str:
    amounts = (
        duration(lag["seconds"]),
        lag["bytes"] is not None and f"{size(lag['bytes'])} of log",
        lag["messages"] is not None and counted(lag["messages"], "message"),
    )
    return ", ".join(amount for amount in amounts if amount)


def local(time: str, separator: str = " ") -> str:
    return moment(epoch_seconds(time), separator)


def json_text(answer: Json) -> str:
    return json.dumps(_with_local_times(answer), indent=2)


def _with_local_times(value: Json, key: str = "") -> Json:
    if key in _KEYED_BY_USERS:
        return value
    if isinstance(value, dict):
        return {name: _with_local_times(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_local_times(each) for each in value]
    is_time = key in ("at", "since") or key.endswith("_at")
    return local(value, "T") if value and is_time else value
