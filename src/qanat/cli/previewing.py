"""`qanat preview`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path

from qanat.cli.resolving import resolved_here
from qanat.cli.text import columns, say
from qanat.cli.variables import variables_of
from qanat.jobfile.reading import read_job
from qanat.plan.planner import plan_job
from qanat.runtime.previewing.shapes import SinkPreview, TablePreview
from qanat.service.previewing.preview import preview

_WIDEST_CELL = 40


def preview_job(path: Path, variables: Sequence[str], rows: int, patterns: Sequence[str], as_json: bool) -> None:
    plan = resolved_here(plan_job(read_job(path, variables_of(variables))))
    with redirect_stdout(sys.stderr):  # A Python transform may print.
        found = preview(plan, rows, patterns)
    if as_json:
        say(json.dumps(found, indent=2))
        return
    for warning in found["warnings"]:
        say(f"warning: {warning}", sys.stderr)
    parts = [part for sink in found["sinks"] for part in _parts_of(sink, wants_rows=rows > 0)]
    say("\n\n".join(parts) or "No table reaches a sink.")


def _parts_of(sink: SinkPreview, wants_rows: bool) -> Iterator[str]:
    yield f"{sink['sink']}: {sink['target']}" if sink["target"] else sink["sink"]
    yield from (_table_text(table, wants_rows) for table in sink["tables"])
    if sink["problem"]:
        yield f"What would create the targets is unknown: {sink['problem']}"
    elif sink["statements"]:
        yield "\n".join(["Before the first row:", *(f"{statement};" for statement in sink["statements"])])


def _table_text(table: TablePreview, wants_rows: bool) -> str:
    key = f"key ({', '.join(table['key'])})" if table["key"] else "no key"
    names = [_visible(column["name"]) for column in table["columns"]]
    types = [_visible(column["type"]) + ("" if column["nullable"] else " not null") for column in table["columns"]]
    rows = [list(map(_cell, row)) for row in table["rows"]]
    lines = [_visible(f"{table['table']}, {key}"), columns([names, types, *rows])]
    return "\n".join(lines if rows or not wants_rows else [*lines, "(no rows)"])


def _cell(value: str | None) -> str:
    if value is None:
        return "NULL"
    return _visible(value[:_WIDEST_CELL]) + ("..." if len(value) > _WIDEST_CELL else "")


def _visible(text: str) -> str:
    """A line break or a mark of direction would disturb the table, as an escape would the terminal."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
