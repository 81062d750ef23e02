"""`qanat jobs`, `status`, `why` and `logs`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import closing

from qanat.cli import reasons, reports
from qanat.cli.client import client_of_environment
from qanat.cli.text import say
from qanat.executors.run_log import fields_of
from qanat.model.errors import UnknownJob


def list_jobs(limit: int, as_json: bool) -> None:
    with closing(client_of_environment()) as client:
        jobs = client.jobs(limit=limit)
    if as_json:
        say(reports.json_text(jobs))
    else:
        say(reports.listing(jobs) if jobs else "No jobs yet. Start one with: qanat run JOB")


def show_status(job_id: int, as_json: bool) -> None:
    with closing(client_of_environment()) as client:
        try:
            report = client.status(job_id)
        except UnknownJob:
            if not client.is_workflow_run(job_id):
                raise
            from qanat.cli.workflows.looking import show_run

            show_run(job_id, as_json)
            return
    say(reports.json_text(report) if as_json else reports.details(report))


def show_why(job_id: int, as_json: bool) -> None:
    with closing(client_of_environment()) as client:
        explanation = client.why(job_id)
    say(reports.json_text(explanation) if as_json else reasons.in_words(explanation))


def show_log(job_id: int, as_json: bool) -> None:
    with closing(client_of_environment()) as client:
        pages = _pages_of_lines(client.log(job_id))
        for text in _json_array(pages) if as_json else map("\n".join, pages):
            say(text)


def _pages_of_lines(pieces: Iterator[bytes]) -> Iterator[list[str]]:
    unfinished = bytearray()
    for piece in pieces:
        head, line_end, tail = piece.rpartition(b"\n")
        if line_end:
            yield (unfinished + head).decode(errors="replace").split("\n")
            unfinished.clear()
        unfinished += tail
    if unfinished:
        yield [unfinished.decode(errors="replace")]


def _json_array(pages: Iterator[list[str]]) -> Iterator[str]:
    """A page at a time, since a Console sink's log can be larger than memory."""
    held = "["
    for number, lines in enumerate(pages):
        yield held + ("," if number else "")
        held = ",\n".join(f"  {json.dumps(fields_of(line))}" for line in lines)
    yield held + "\n]"
