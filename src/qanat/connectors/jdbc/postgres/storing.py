"""What PostgreSQL makes of the values that it is sent. Where it must read their text, it is asked."""

from __future__ import annotations

import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.jdbc.dialect import Selection
from qanat.connectors.jdbc.postgres.reading import read
from qanat.connectors.jdbc.postgres.session import PostgresSession
from qanat.connectors.jdbc.postgres.types import base_name, has_binary_form
from qanat.connectors.jdbc.readback.spelling import spelled
from qanat.data import text
from qanat.data.table import DEFAULT_PATH, Column, Table
from qanat.data.types import TEMPORALS, DataType, Kind
from qanat.model.errors import BadRow

_STORED_UUID = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"


def as_stored(session: PostgresSession, values: pa.Array, column: Column) -> pa.Array:
    kind = column.type.kind
    if kind is Kind.TIMESTAMP_TZ and pa.types.is_timestamp(values.type) and not values.type.tz:
        values = text.render(values)
    if not text.is_text(values) or values.null_count == len(values) or column.native == "json":
        return values
    if base_name(column.native) == "character" and column.length:
        return pc.utf8_rpad(values, column.length)
    if has_binary_form(column) and kind not in TEMPORALS:
        return values
    if kind in TEMPORALS - {Kind.TIME} and not text.is_text(parsed := text.parse(values, column.type)):
        return parsed
    if column.native == "uuid" and pc.all(pc.match_substring_regex(values, _STORED_UUID)).as_py():
        return values
    encoded = values.dictionary_encode()
    return _asked(session, encoded.dictionary, column).take(encoded.indices)


def _asked(session: PostgresSession, values: pa.Array, column: Column) -> pa.Array:
    """Through the reader, so that the answer is spelled as a stored value would be."""
    answer = replace(column, name="v", type=DataType(Kind.STRING) if column.type.kind is Kind.ARRAY else column.type)
    given = session.literal(json.dumps(values.to_pylist(), ensure_ascii=False))
    cast = f"SELECT v::{column.native} AS v, n FROM json_array_elements_text({given}) WITH ORDINALITY given(v, n)"
    try:
        batches = read(session, Selection(Table(DEFAULT_PATH, (answer,)), f"({cast}) qanat_rows", " ORDER BY n"))
        return pa.concat_arrays([spelled(batch.rows["v"], column) for batch in batches])
    except BadRow:
        session.execute("ROLLBACK")
        raise
