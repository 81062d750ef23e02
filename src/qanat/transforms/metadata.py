"""Metadata: what is known about a row, as columns of it."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from pydantic import Field, field_validator

from qanat.connectors.options import OptionError
from qanat.data.table import Column, Table
from qanat.data.types import DataType, Kind
from qanat.model.suggestions import suggest
from qanat.transforms.checks import Name, require_distinct
from qanat.transforms.columns import STRING, require_unused
from qanat.transforms.contract import Step, TransformOptions
from qanat.transforms.row_kinds import SHORT_NAMES, kind_texts

if TYPE_CHECKING:
    import pyarrow as pa

    from qanat.data.batch import Batch

_FROM_SOURCES = {"EventTime": DataType(Kind.BIGINT), "Delay": DataType(Kind.BIGINT), "Partition": STRING}
"""Only a log of changes or a queue knows these."""
_TYPES = {"Database": STRING, "Table": STRING, "RowKind": STRING, **_FROM_SOURCES}


class MetadataOptions(TransformOptions):
    """Adds columns that say where a row comes from, and of which kind it is."""

    metadata_fields: dict[str, Name] = Field(
        min_length=1,
        description="A new column for any of `Database`, `Table`, `RowKind`, `EventTime`, `Delay` and `Partition`. "
        "The last three are null unless the source is a log of changes or Kafka.",
    )

    @field_validator("metadata_fields")
    @classmethod
    def _check_fields(cls, fields: dict[str, str]) -> dict[str, str]:
        for key in fields:
            if key not in _TYPES:
                raise OptionError(f"there is no metadata {key!r}", key, fix=suggest(key, list(_TYPES)))
        require_distinct(fields.items())
        return fields

    def why_incomparable(self, gets_changes: bool) -> str | None:
        of_changes = next((key for key in self.metadata_fields if key in ("RowKind", *_FROM_SOURCES)), None)
        return f"adds {of_changes}, which a table's present rows do not tell" if gets_changes and of_changes else None

    def bind(self, table: Table) -> Step:
        from qanat.transforms.steps import computing

        require_unused(table, self.metadata_fields.values(), "metadata_fields")
        columns = [Column(name, _TYPES[key]) for key, name in self.metadata_fields.items()]
        return computing(table, columns, lambda batch: [_values(key, batch) for key in self.metadata_fields])


def _values(key: str, batch: Batch) -> pa.Array:
    import pyarrow as pa
    import pyarrow.compute as pc

    from qanat.data.batch import arrow_type

    if key == "RowKind":
        return kind_texts(batch, SHORT_NAMES)
    stamps = batch.stamps
    if stamps is not None and key == "Delay":
        return pc.subtract(round(time.time() * 1000), stamps["EventTime"])
    if stamps is not None and key in stamps.schema.names:
        return stamps[key]
    value = {"Database": batch.table.path.database, "Table": batch.table.path.name}.get(key)
    return pa.repeat(pa.scalar(value, arrow_type(_TYPES[key])), len(batch))
