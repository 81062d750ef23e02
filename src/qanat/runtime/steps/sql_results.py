"""What a query's rows become: a Sql step's outputs, and a table in its log. Pure."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence

from qanat.connectors.jdbc.session import Result, TextRow
from qanat.model.errors import JobError
from qanat.model.values import Values, ValueType
from qanat.workflows.parameters import MAX_VALUE_CHARACTERS


def outputs_of(result: Result, declared: Values) -> tuple[dict[str, str], list[str]]:
    """Each output takes the column of its name. For those that cannot, there is a warning."""
    outputs, warnings = {}, []
    for name, value in declared.items():
        place = _place_of(name, result.columns)
        if place is None and result.rows:
            warnings.append(f"the output {name} is not set, because the query has no such column")
            continue
        texts = [] if place is None else [row[place] for row in result.rows]
        if value.type is ValueType.LIST:
            outputs[name] = json.dumps(texts, ensure_ascii=False, separators=(",", ":"))
        elif len(texts) > 1:
            warnings.append(f"the output {name} is not set, because there are several rows and it is not a LIST")
        else:
            outputs[name] = next(filter(None, texts), "")
    for name, text in outputs.items():
        if len(text) > MAX_VALUE_CHARACTERS:
            cause = f"the output {name} passes the limit of {MAX_VALUE_CHARACTERS:,} characters"
            raise JobError(cause, fix="pass large data in a table")
    return outputs, warnings


def table_of(columns: Sequence[str], rows: Sequence[TextRow], shortened: Callable[[str], str]) -> str:
    def cell(text: str | None) -> str:
        return "NULL" if text is None else shortened(text).replace("\n", "\\n")

    return "\n".join(" | ".join(map(cell, row)) for row in (columns, *rows))


def _place_of(name: str, columns: Sequence[str]) -> int | None:
    """PostgreSQL folds the case of a name that is not quoted."""
    if name in columns:
        return columns.index(name)
    return next((place for place, column in enumerate(columns) if column.lower() == name.lower()), None)
