"""Between the Python values of the Avro and Protobuf libraries, and ours."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from uuid import UUID

from qanat.data.batch import Batch
from qanat.data.json_values import Value, to_values
from qanat.model.json import Json


def as_json(value: Value) -> Json:
    """What SeaTunnel's rules for JSON turn back into this very value."""
    match value:
        case dict():
            return {str(key): as_json(item) for key, item in value.items()}
        case list():
            return list(map(as_json, value))
        case bytes():
            return base64.b64encode(value).decode()
        case date() | time():
            return value.isoformat().replace("+00:00", "Z")
        case Decimal():
            return f"{value:f}"
        case UUID():
            return str(value)
    return value


def rows_of(batch: Batch) -> Iterator[dict[str, Value]]:
    names = batch.rows.schema.names
    return (dict(zip(names, row, strict=True)) for row in zip(*map(to_values, batch.rows.columns), strict=True))
