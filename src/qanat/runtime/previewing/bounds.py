"""How much of a preview is stored and shown. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, takewhile

from qanat.runtime.previewing.shapes import SinkPreview, TablePreview

MOST_ROWS = 10
MOST_TABLES = 10
MOST_COLUMNS = 200
MOST_WARNINGS = 20
_CELL_CHARACTERS = 200
_MESSAGE_CHARACTERS = 2000
_CHARACTERS_OF_A_TABLE = 40_000
_CHARACTERS_OF_STATEMENTS = 60_000


def bounded(sinks: Sequence[SinkPreview], warnings: Sequence[str]) -> tuple[list[SinkPreview], list[str]]:
    """Only after masking, since a secret that is cut in two is no longer found."""
    wide = (table for sink in sinks for table in sink["tables"] if len(table["columns"]) > MOST_COLUMNS)
    notes = [f"{table['table']}: only {MOST_COLUMNS} of {len(table['columns']):,} columns are shown" for table in wide]
    told = [_cut(warning, _MESSAGE_CHARACTERS) for warning in (*notes, *warnings)]
    return list(map(_sink, sinks)), told[:MOST_WARNINGS]


def _sink(sink: SinkPreview) -> SinkPreview:
    statements = sink["statements"][: _fitting(list(map(len, sink["statements"])), _CHARACTERS_OF_STATEMENTS)]
    if left_out := len(sink["statements"]) - len(statements):
        statements.append(f"-- and {left_out:,} more, which `qanat preview` prints")
    return {
        "sink": sink["sink"],
        "target": _cut(sink["target"], _MESSAGE_CHARACTERS),
        "tables": list(map(_table, sink["tables"])),
        "statements": statements,
        "problem": sink["problem"] and _cut(sink["problem"], _MESSAGE_CHARACTERS),
    }


def _table(table: TablePreview) -> TablePreview:
    rows = [[value and _cut(value, _CELL_CHARACTERS) for value in row[:MOST_COLUMNS]] for row in table["rows"]]
    count = _fitting([sum(len(value or "") for value in row) for row in rows], _CHARACTERS_OF_A_TABLE)
    columns = table["columns"][:MOST_COLUMNS]
    return {
        "table": _cut(table["table"], _CELL_CHARACTERS),
        "columns": [
            {**each, "name": _cut(each["name"], _CELL_CHARACTERS), "type": _cut(each["type"], _CELL_CHARACTERS)}
            for each in columns
        ],
        "key": [_cut(name, _CELL_CHARACTERS) for name in table["key"]],
        "rows": rows[:count],
    }


def _fitting(sizes: Sequence[int], room: int) -> int:
    return len(list(takewhile(lambda total: total <= room, accumulate(sizes))))


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
