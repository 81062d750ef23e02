"""A `schema` to start from, for a job that has none."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import BinaryIO

from qanat.connectors.formats.json.chunks import records_of
from qanat.connectors.formats.json.decoding import EXACT, Number
from qanat.connectors.formats.json.scanning import BadJson
from qanat.connectors.formats.layout import Layout
from qanat.model.json import Json

_SAMPLE_ROWS = 100
_MOST_COLUMNS = 200
_EXAMPLE = "add one, such as schema { fields { id = bigint, name = string } }"


def suggest_schema(stream: BinaryIO, layout: Layout) -> str:
    try:
        sample = next(records_of(stream, layout, _SAMPLE_ROWS), None)
        rows = [EXACT.decode(record.text) for record in sample.found] if sample else []
    except (BadJson, RecursionError):
        return _EXAMPLE
    columns: dict[str, list[Json]] = defaultdict(list)
    for row in rows:
        for name, value in row.items() if isinstance(row, dict) else ():
            columns[name] += [] if value is None else [value]
    fields = ", ".join(
        f"{json.dumps(name, ensure_ascii=not name.isprintable())} = {_type_of(values)}"
        for name, values in islice(columns.items(), _MOST_COLUMNS)
    )
    return f"add one; its first rows fit schema {{ fields {{ {fields} }} }}" if fields else _EXAMPLE


def _type_of(values: Sequence[Json]) -> str:
    """A string holds whatever the others do not, even an object or a list."""
    kinds = set(map(type, values))
    if kinds == {bool}:
        return "boolean"
    if not kinds or not kinds <= {int, Number}:
        return "string"
    if kinds == {int} and all(abs(value) < 1 << 63 for value in values):
        return "bigint"
    if any("e" in str(value).lower() for value in values):
        return "double"
    wholes, _, fractions = zip(*(str(value).lstrip("-").partition(".") for value in values), strict=True)
    scale = max(map(len, fractions))
    return f'"decimal(38, {scale})"' if max(map(len, wholes)) + scale <= 38 else "string"
