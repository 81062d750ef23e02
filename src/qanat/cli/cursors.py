"""`qanat cursor show`, `set` and `reset`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from qanat.cli import reports
from qanat.cli.client import client_of_environment
from qanat.cli.text import columns, say
from qanat.service.shapes import CursorEntry


def show_cursors(name: str | None, as_json: bool) -> None:
    with closing(client_of_environment()) as client:
        entries = client.cursors(name)
    if as_json:
        say(reports.json_text(entries))
        return
    say(_listing(entries) if entries else "No incremental copy has a cursor yet.")
    for its_name, job in dict.fromkeys((entry["name"], entry["unfinished_job"]) for entry in entries):
        if job:
            say(f"Job {job} has not finished with {its_name}. If it has failed, the next run takes over what it left.")


def set_cursors(name: str, table: str, value: str, creates: bool) -> None:
    with closing(client_of_environment()) as client:
        say(_listing(client.set_cursors(name, table, value, creates)))


def reset_cursors(name: str, table: str | None) -> None:
    with closing(client_of_environment()) as client:
        entries = client.reset_cursors(name, table)
    say(f"{_listing(entries)}\nThese are reset, and the next run copies their tables whole.")


def _listing(entries: Sequence[CursorEntry]) -> str:
    rows = [
        (e["table"], e["column"] or "-", e["value"] or "-", reports.local(e["changed_at"]), e["name"]) for e in entries
    ]
    return columns([("TABLE", "COLUMN", "VALUE", "CHANGED", "NAME"), *rows])
