"""Fetched entries as the table's rows. Pure."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.contract import Reject
from qanat.connectors.documents import Documents, parse_exactly
from qanat.connectors.formats.bad_records import NULL_REFUSED
from qanat.connectors.formats.cells.kernels import null_where
from qanat.connectors.formats.delimited.messages import BadField, MessageReader
from qanat.connectors.formats.json.decoding import TOO_DEEP
from qanat.connectors.formats.json.scanning import BadJson
from qanat.connectors.redis.common_options import Format
from qanat.connectors.redis.names import shown
from qanat.connectors.redis.source.containers import MOST_HASH_BYTES
from qanat.connectors.redis.source.options import RedisSourceOptions
from qanat.connectors.sifting import Culprit, between_changes, reject_or_raise, sift
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.json_columns import json_texts
from qanat.data.table import Column, Table
from qanat.data.types import DataType, Kind, map_of
from qanat.model.errors import BadRow

_STRING = DataType(Kind.STRING)
_OBJECT = r"(?s)^\s*\{.*\}\s*$"

Arrays = dict[str, pa.Array]


class Decoder:
    def __init__(self, options: RedisSourceOptions, table: Table, *, sets_rows_aside: bool) -> None:
        self._options = options
        self._table = table
        self._sets_rows_aside = sets_rows_aside
        self._readers: dict[tuple[str, ...], Documents] = {}
        self._named = {"key": table.column(options.key_column)} if options.key_column else {}
        """The columns that hold the key and the field's name. The rest come from the value."""
        self._rest = [column for column in table.columns if column.name != options.key_column]
        if options.reads_fields:
            self._named["field"] = self._rest.pop(0)
        self._text: MessageReader | None = None
        if options.format is Format.TEXT:
            self._text = MessageReader(self._rest, options.field_delimiter, inner_rows_may_be_ragged=False)

    def decode(self, entries: Batch) -> Iterator[Batch | Reject]:
        for result in sift(entries, self._rows, BadRow, between_changes) if len(entries) else ():
            if isinstance(result, Culprit):
                yield self._reject(result.record.rows, result.error)
            elif result is not None:
                yield result

    def _rows(self, entries: Batch) -> Batch | None:
        arrays = {column.name: self._plain(entries.rows[part], column) for part, column in self._named.items()}
        if self._rest:
            arrays |= self._from_values(entries.rows["value"])
        if not arrays:
            return None
        for column in self._table.columns:
            if not column.nullable and arrays[column.name].null_count:
                raise BadRow(NULL_REFUSED, at=f"column {column.name}")
        return Batch.of(self._table, [arrays[name] for name in self._table.names])

    def _from_values(self, values: pa.Array) -> Arrays:
        options, first = self._options, self._rest[0]
        if options.reads_whole_hashes:
            return self._from_hashes(values)
        is_lone_text = options.format is Format.TEXT and first.type.kind in (Kind.STRING, Kind.BYTES)
        if not options.table_schema or (
            len(self._rest) == 1 and (is_lone_text or first.name == options.single_field_name)
        ):
            return {first.name: self._plain(values, first)}
        return self._from_delimited(self._text, _texts(values)) if self._text else self._from_json(values)

    def _from_json(self, values: pa.Array) -> Arrays:
        """A value that is an array holds several rows, unless something else must be lined up with them."""
        if single := self._options.single_field_name:
            return self._from_objects_or_plain(values, self._table.column(single))
        if self._named and pc.match_substring_regex(values, _OBJECT).false_count:
            raise BadRow("its value is no JSON object", fix="name a column for it in single_field_name")
        return self._read(values, self._rest)

    def _from_objects_or_plain(self, values: pa.Array, single: Column) -> Arrays:
        def read(is_object: pa.Array) -> Arrays:
            if not is_object.false_count:
                return self._read(values, self._rest)
            plain = _objects(_texts(null_where(values, is_object)), single)
            return self._read(pc.if_else(is_object, _texts(values), plain), self._rest)

        has_braces = pc.match_substring_regex(values, _OBJECT)
        try:
            return read(has_braces)
        except BadRow:  # Text such as `{x}` has braces too. It is too rare to parse every value twice for.
            is_object = pc.and_(has_braces, pa.array(map(_is_json, _texts(values).to_pylist()), pa.bool_()))
            if is_object.equals(has_braces):
                raise
            return read(is_object)

    def _from_delimited(self, reader: MessageReader, texts: pa.Array) -> Arrays:
        try:
            return {column.name: values for column, values in zip(self._rest, reader.read(texts), strict=True)}
        except BadField as bad:
            raise BadRow(bad.cause, at=f"column {bad.column}", fix=bad.fix) from None

    def _from_hashes(self, hashes: pa.Array) -> Arrays:
        if hashes.null_count:
            cause = f"the hash is larger than the {MOST_HASH_BYTES >> 20} MiB that one row may be"
            raise BadRow(cause, fix="read each field as a row, with hash_key_parse_mode = kv and a schema")
        if not self._options.table_schema:
            return {self._rest[0].name: _texts(_json_of(hashes))}
        arrays = {}
        for column in self._rest:
            texts = _texts(pc.map_lookup(hashes, column.name.encode(), "first"), column)
            arrays[column.name] = self._from_texts(texts, column)
        return arrays

    def _plain(self, values: pa.Array, column: Column) -> pa.Array:
        return values if column.type.kind is Kind.BYTES else self._from_texts(_texts(values, column), column)

    def _from_texts(self, texts: pa.Array, column: Column) -> pa.Array:
        """Each text is its value's JSON, without the quotes of a string."""
        return texts if column.type.kind is Kind.STRING else self._read(_objects(texts, column), [column])[column.name]

    def _read(self, documents: pa.Array, columns: Sequence[Column]) -> Arrays:
        names = tuple(column.name for column in columns)
        if names not in self._readers:
            self._readers[names] = Documents(replace(self._table, columns=tuple(columns)), sets_rows_aside=False)
        batches = list(self._readers[names].read(documents.to_pylist(), lambda _: ""))
        return {name: batch.rows[name] for batch in batches if isinstance(batch, Batch) for name in names}

    def _reject(self, row: pa.RecordBatch, error: BadRow) -> Reject:
        origin = ", ".join(f"{part} {shown(row[part][0].as_py())}" for part in row.schema.names if part != "value")
        value = _json_of(row["value"]) if self._options.reads_whole_hashes else row["value"]
        return reject_or_raise(error, self._table.id, origin, value[0].as_py(), sets_aside=self._sets_rows_aside)


def _texts(values: pa.Array, column: Column | None = None) -> pa.Array:
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:
        fix = "read whole values into a column of type bytes, which single_field_name names"
        raise BadRow("it is not UTF-8 text", at=f"column {column.name}" if column else None, fix=fix) from None


def _is_json(written: str) -> bool:
    try:
        parse_exactly(written)
    except BadJson as bad:
        return bad.cause == TOO_DEEP
    return True


def _objects(texts: pa.Array, column: Column) -> pa.Array:
    values = _whole_documents(texts, column) if column.type.children else json_texts(texts, column.type)
    return text.joined("{" + json.dumps(column.name, ensure_ascii=False) + ":", values, "}")


def _whole_documents(texts: pa.Array, column: Column) -> pa.Array:
    """Inside an object, `[1],"b":2` would pass for `[1]`."""
    try:
        for written in texts.drop_null().to_pylist():
            parse_exactly(written)
    except BadJson as bad:
        raise BadRow(bad.cause, at=f"column {column.name}") from None
    return pc.fill_null(texts, "null")


def _json_of(hashes: pa.Array) -> pa.Array:
    """As bytes, since they need not be UTF-8."""
    return json_texts(hashes.view(pa.map_(pa.string(), pa.string())), map_of(_STRING, _STRING)).view(pa.binary())
