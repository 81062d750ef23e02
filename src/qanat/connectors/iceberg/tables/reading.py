"""Reads a data or delete file in batches of a bounded size. Columns are found by their ids, whatever their names."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, cast

import pyarrow as pa
from pyiceberg import types as ice
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.table import Table
from pyiceberg.table.name_mapping import MappedField

from qanat.connectors.formats.batching import evened
from qanat.connectors.formats.columnar.arrays import BadValue, with_changed_items
from qanat.connectors.formats.columnar.converting import Conversion
from qanat.connectors.formats.columnar.parquet import OpenParquetFile
from qanat.connectors.formats.columnar.reading import OpenFile
from qanat.connectors.formats.columnar.streams import Inlet
from qanat.connectors.formats.columnar.types import type_of
from qanat.connectors.formats.layout import Layout
from qanat.connectors.iceberg.tables.files import Files
from qanat.connectors.iceberg.tables.types import FIELD_ID, children_of, our_type, stored_type
from qanat.data import text
from qanat.data.types import TEMPORALS, DataType
from qanat.model.errors import JobError

CONVERSION = Conversion(Layout(), is_declared=True, by_position=False)
_ORC_FIELD_ID = b"iceberg.id"


def files_of(table: Table) -> Files:
    return cast(Files, table.io)


def stored_rows(
    table: Table, file: DataFile, fields: Sequence[ice.NestedField], defaults: Mapping[int, pa.Scalar] | None = None
) -> Iterator[pa.RecordBatch]:
    """Every row, deleted or not, in the file's own types. `defaults` are for fields that it lacks."""
    location, count = file.file_path, 0

    def damaged(reason: str) -> JobError:
        return JobError(f"this file is damaged: {reason}", at=location, fix="restore it, or read an earlier snapshot")

    with files_of(table).open(location) as stream, (inlet := Inlet(stream)).explaining(damaged):
        opened = _opened(file, inlet)
        mapping = table.name_mapping()
        found = _by_id(list(opened.schema), mapping.root if mapping else [])
        if not found:
            fix = "set the table's property schema.name-mapping.default"
            raise JobError("its columns have no ids, and the table has no name mapping", at=location, fix=fix)
        places = sorted({found[field.field_id][0] for field in fields if field.field_id in found}) or [0]
        constants = {**(defaults or {}), **_partition_values(table, file, fields, found)}
        batches = (rows for part in range(len(opened.part_sizes())) for rows in opened.batches(part, places))
        for rows in evened(batches):
            assert isinstance(rows, pa.RecordBatch)
            count += len(rows)
            files_of(table).progress.note(location)
            given = {place: rows[opened.schema[place].name] for place in places}
            columns = [_column(given, found, field, len(rows), constants.get(field.field_id)) for field in fields]
            yield pa.record_batch(columns, [field.name for field in fields])
    if count != file.record_count:
        raise damaged(f"it has {count:,} rows, and its manifest says {file.record_count:,}")


def our_rows(
    table: Table, file: DataFile, fields: Sequence[ice.NestedField], defaults: Mapping[int, pa.Scalar] | None = None
) -> Iterator[pa.RecordBatch]:
    """The same, with each column in our own type for its field."""
    types = [our_type(field.field_type) for field in fields]
    for rows in stored_rows(table, file, fields, defaults):
        try:
            columns = [converted(values, type_, type_) for values, type_ in zip(rows.columns, types, strict=True)]
        except BadValue as bad:
            raise JobError(bad.cause, at=file.file_path) from None
        yield pa.record_batch(columns, rows.schema.names)


def converted(values: pa.Array, own: DataType, wanted: DataType) -> pa.Array:
    """From a file's type, by way of the field's `own`, which may have been widened since."""
    is_verbatim = own.kind in TEMPORALS and text.is_text(values)
    stored = own if is_verbatim else type_of(values.type)
    if stored != own and pa.types.is_floating(values.type):  # Iceberg widens the bits, and not the digits.
        values = values.cast(pa.float64())
    values = CONVERSION.column(values, own if pa.types.is_floating(values.type) else stored, own)
    return values if wanted == own else CONVERSION.column(values, own, wanted)


def _opened(file: DataFile, inlet: Inlet) -> OpenFile:
    if file.file_format == FileFormat.PARQUET:
        return OpenParquetFile(inlet, file.file_path)
    if file.file_format == FileFormat.ORC:
        from qanat.connectors.formats.columnar.orc import OpenOrcFile

        return OpenOrcFile(inlet, file.file_path)
    what = "deletion vectors" if file.file_format == FileFormat.PUFFIN else "Avro data and delete files"
    fix = "rewrite the table's data files as Parquet, as with Spark's rewrite_data_files"
    raise JobError(f"{what} cannot be read", at=file.file_path, fix=fix)


_Found = dict[int, tuple[int, pa.Field, Sequence[MappedField]]]


def _by_id(stored: Sequence[pa.Field], mapping: Sequence[MappedField]) -> _Found:
    """A file that was made before its table has names only, which the table's mapping turns into ids."""
    found: _Found = {}
    for place, field in enumerate(stored):
        mapped = (each for each in mapping if field.name in each.names)
        mapped_id, within = next(((each.field_id, each.fields) for each in mapped), (None, []))
        written = (field.metadata or {}).get(FIELD_ID) or (field.metadata or {}).get(_ORC_FIELD_ID)
        if (id_ := int(written) if written else mapped_id) is not None:
            found[id_] = place, field, within
    return found


def _column(
    given: Mapping[int, pa.Array], found: _Found, field: ice.NestedField, count: int, constant: pa.Scalar | None = None
) -> pa.Array:
    if field.field_id in found:
        place, stored, mapping = found[field.field_id]
        return _arranged(given[place], stored.type, field.field_type, mapping)
    if constant is None and field.initial_default is not None:
        constant = _scalar(field.initial_default, field)
    return pa.nulls(count) if constant is None else pa.repeat(constant, count)


def _arranged(
    values: pa.Array, stored: pa.DataType, type_: ice.IcebergType, mapping: Sequence[MappedField]
) -> pa.Array:
    """With the fields that its structs have now, under their present names."""
    children = children_of(type_)
    if isinstance(type_, ice.StructType):
        given, found = dict(enumerate(values.flatten())), _by_id(list(stored), mapping)
        columns = [_column(given, found, child, len(values)) for child in children]
        return pa.StructArray.from_arrays(columns, [child.name for child in children], mask=values.is_null())
    if children:
        inner = [stored.key_type, stored.item_type] if isinstance(type_, ice.MapType) else [stored.value_type]
        mapped = {each.field_id: each.fields for each in mapping}
        steps = (
            partial(_arranged, stored=own, type_=child.field_type, mapping=mapped.get(child.field_id, []))
            for own, child in zip(inner, children, strict=True)
        )
        return with_changed_items(values, *steps)
    if isinstance(type_, ice.UUIDType) and not isinstance(values, pa.ExtensionArray):
        return pa.ExtensionArray.from_storage(pa.uuid(), values.cast(pa.binary(16)))
    if isinstance(type_, ice.TimeType) and pa.types.is_integer(values.type):  # As ORC keeps it.
        return values.cast(pa.time64("us"))
    return values


def _partition_values(
    table: Table, file: DataFile, fields: Sequence[ice.NestedField], found: _Found
) -> dict[int, pa.Scalar]:
    """Files that came from Hive lack the columns that they are partitioned by."""
    if not (lacking := {field.field_id: field for field in fields if field.field_id not in found}):
        return {}
    return {
        part.source_id: _scalar(file.partition[place], lacking[part.source_id])
        for place, part in enumerate(table.specs()[file.spec_id].fields)
        if part.source_id in lacking and str(part.transform) == "identity"
    }


def _scalar(value: Any, field: ice.NestedField) -> pa.Scalar:
    return pa.scalar(value.bytes if isinstance(value, uuid.UUID) else value, stored_type(field.field_type))
