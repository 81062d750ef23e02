"""Rows from Arrow, pandas or Polars, put in a file from which a task can read them again after a crash."""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from qanat.model.errors import ConfigError, QanatError

_ROWS_IN_A_GROUP = 65_536


class Rows(Protocol):
    """An Arrow table, batch or reader, a pandas or Polars frame, or anything else that gives an Arrow stream."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def spool(rows: Rows, path: Path) -> None:
    try:
        reader = _reader_of(rows)
        _require_plain_columns(reader.schema)
        with pq.ParquetWriter(path, reader.schema, use_dictionary=False, write_statistics=False) as writer:
            for batch in reader:
                writer.write_batch(batch, _ROWS_IN_A_GROUP)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        cause = "; ".join(map(str, error.args))
        raise ConfigError(f"the rows cannot be taken: {cause}", fix="give each column one plain type") from None
    except OSError as error:
        raise QanatError(f"the rows cannot be spooled: {error}", fix="set TMPDIR to a folder with room") from None


def _require_plain_columns(schema: pa.Schema) -> None:
    if not schema.names:
        raise ConfigError("the rows have no columns")
    if twice := [name for name, count in Counter(schema.names).items() if count > 1]:
        raise ConfigError(f"the rows have several columns named {twice[0]!r}", fix="rename one")
    if durations := [field.name for field in schema if pa.types.is_duration(field.type)]:
        cause = f"the column {durations[0]!r} holds durations, which would lose their unit"
        raise ConfigError(cause, fix="turn them into a number, such as of seconds")


def _reader_of(rows: Any) -> pa.RecordBatchReader:
    if isinstance(rows, pa.RecordBatchReader):  # Its errors stay as they are.
        return rows
    if (pandas := sys.modules.get("pandas")) and isinstance(rows, pandas.DataFrame):
        # An index without a name only numbers the rows.
        named = [name for name in rows.index.names if name is not None and name not in rows.columns]
        return pa.Table.from_pandas(rows.reset_index(named) if named else rows, preserve_index=False).to_reader()
    if (polars := sys.modules.get("polars")) and isinstance(rows, polars.DataFrame):
        return rows.to_arrow().to_reader()  # Its stream has categories in a form that Parquet's writer refuses.
    if not hasattr(rows, "__arrow_c_stream__"):
        fix = "pass an Arrow table or reader, or a pandas or Polars frame"
        raise ConfigError(f"a {type(rows).__name__} cannot be written", fix=fix)
    return pa.RecordBatchReader.from_stream(rows)
