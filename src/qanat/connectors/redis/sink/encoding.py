"""A table's rows as the bytes of keys, fields and values. Pure. What has no such bytes is a `BadRow`."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.delimited.messages import BadField, MessageWriter
from qanat.connectors.formats.json.writing import objects_of
from qanat.connectors.redis.client.packing import joined
from qanat.connectors.redis.common_options import Format
from qanat.connectors.redis.sink.mapping import Template, mapping_of
from qanat.connectors.redis.sink.options import RedisSinkOptions
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.changes import is_removal
from qanat.data.json_columns import json_texts
from qanat.data.json_values import layout_of
from qanat.data.table import Column, Table
from qanat.data.types import Kind
from qanat.model.errors import BadRow, JobError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Writes:
    """One for each row, in order."""

    keys: pa.Array
    is_removal: pa.Array
    fields: pa.Array | None = None
    values: pa.Array | None = None
    spread: dict[str, pa.Array] | None = None
    """In place of those two, if a row is a hash: each field's values, which may be null."""


class Encoder:
    def __init__(self, options: RedisSinkOptions, table: Table, most_bytes: int) -> None:
        self._options = options
        self._table = table
        self._most_bytes = most_bytes
        self._mapping = mapping_of(options, table)
        is_text = options.format is Format.TEXT
        self._text = MessageWriter(table.columns, options.field_delimiter, self._warn_of_empty) if is_text else None

    def encode(self, batch: Batch) -> Writes:
        mapping = self._mapping
        removals = pa.repeat(False, len(batch)) if batch.kinds is None else is_removal(batch.kinds)
        keys = self._filled(mapping.key, batch, "key")
        if mapping.is_spread:
            return Writes(keys, removals, spread=self._spread(batch, removals))
        fields = self._filled(mapping.field, batch, "field's name") if mapping.field else None
        return Writes(keys, removals, fields, self._values(batch, removals))

    def _filled(self, template: Template, batch: Batch, what: str) -> pa.Array:
        parts = [
            _required(_plain(batch, part), part, what) if isinstance(part, Column) else part.encode()
            for part in template
        ]
        is_fixed = not any(isinstance(part, Column) for part in template)
        return self._fitting(pa.repeat(b"".join(parts), len(batch)) if is_fixed else joined(*parts), what)

    def _values(self, batch: Batch, removals: pa.Array) -> pa.Array:
        if column := self._mapping.value:
            values = _plain(batch, column)
            if not self._options.removes_by_value:
                values = pc.if_else(removals, b"", values)
            return self._fitting(_required(values, column, "value"), "value")
        if self._text:
            return self._fitting(self._delimited(self._text, batch), "value")
        return self._fitting(self._objects(batch), "value")

    def _spread(self, batch: Batch, removals: pa.Array) -> dict[str, pa.Array]:
        spread = {column.name: self._fitting(_texts(batch, column), "value") for column in self._table.columns}
        if not self._mapping.naming_columns:
            is_empty = pc.coalesce(*spread.values()).is_null()
            if pc.and_not(is_empty, removals).true_count:
                raise BadRow("all its values are NULL, and Redis has no empty hash", fix="name a column in key")
        return spread

    def _objects(self, batch: Batch) -> pa.Array:
        try:
            return objects_of(self._table, batch.rows.columns)
        except JobError:
            for column in self._table.columns:
                _texts(batch, column)  # It tells a bad row from a bad column.
            raise

    def _delimited(self, writer: MessageWriter, batch: Batch) -> pa.Array:
        if writer.is_one_value:
            [column] = self._table.columns
            return _required(_plain(batch, column), column, "value")
        try:
            return writer.write(batch.rows.columns)
        except BadField as bad:
            raise BadRow(bad.cause, at=f"column {bad.column}", fix=bad.fix) from None

    def _fitting(self, values: pa.Array, what: str) -> pa.Array:
        """The server answers a longer one by hanging up, which would pass for an outage."""
        if (
            values.nbytes > self._most_bytes
            and (size := pc.max(pc.binary_length(values)).as_py() or 0) > self._most_bytes
        ):
            cause = f"its {what} has {size:,} bytes, and the server takes {self._most_bytes:,}"
            raise BadRow(cause, fix="raise the server's proto-max-bulk-len")
        return values.view(pa.binary())

    def _warn_of_empty(self, column: str) -> None:
        log.warning("table %s, column %s: as text, an empty value reads back as NULL", self._table.id, column)


def _plain(batch: Batch, column: Column) -> pa.Array:
    return batch.rows[column.name] if column.type.kind is Kind.BYTES else _texts(batch, column).view(pa.binary())


def _texts(batch: Batch, column: Column) -> pa.Array:
    """Each value's JSON, without the quotes of a string."""
    values = batch.rows[column.name]
    if text.is_text(values):
        if column.type.children:
            objects_of(replace(batch.table, columns=(column,)), [values])  # It refuses a verbatim array.
        return values
    try:
        texts = json_texts(values, column.type)
    except JobError as error:
        raise BadRow(error.cause, at=f"column {column.name}", fix=error.fix) from None
    return pc.if_else(values.is_valid(), texts if layout_of(column.type).children else pc.ascii_trim(texts, '"'), None)


def _required(values: pa.Array, column: Column, what: str) -> pa.Array:
    if values.null_count:
        fix = "filter such rows out, or give them a value, with a transform"
        raise BadRow(f"it is NULL, and a {what} in Redis cannot be", at=f"column {column.name}", fix=fix)
    return values
