"""Drives the text and CSV formats on bytes in memory."""

import io

import pytest

from qanat.connectors.file.source.options import FileTable
from qanat.connectors.formats import reader_of, writer_of
from qanat.connectors.formats.contract import InputFile
from qanat.connectors.formats.options import Writing
from qanat.data.batch import Batch
from qanat.data.json_values import to_array
from qanat.data.table import Column, Table, TablePath
from qanat.data.type_names import parse_type
from qanat.model.errors import JobError


def file_of(content, name="in.csv"):
    data = content.encode() if isinstance(content, str) else content
    return InputFile(name, lambda: io.BytesIO(data), len(data))


def reader(fields=None, format="csv", **options):
    schema = {"schema": {"fields": fields}} if fields else {}
    return reader_of(FileTable.model_validate({"file_format_type": format, **schema, **options}))


def read_batches(content, fields=None, *, piece_bytes=None, **options):
    each, file = reader(fields, **options), file_of(content)
    columns = each.describe([file])
    pieces = each.split(file, piece_bytes) if piece_bytes else [None]
    return [batch for piece in pieces for batch in each.read(file, piece, columns, columns)]


def read(content, fields=None, **options):
    return [tuple(row.values()) for batch in read_batches(content, fields, **options) for row in batch.to_pylist()]


def types_of(*contents, **options):
    columns = reader(csv_use_header_line=True, **options).describe(map(file_of, contents))
    return {column.name: str(column.type) for column in columns}


def failure(action, *arguments, **options):
    with pytest.raises(JobError) as caught:
        action(*arguments, **options)
    return caught.value


def write_batches(table, batches, format="csv", **options):
    writer, stream = writer_of(Writing.model_validate({"file_format_type": format, **options})), io.BytesIO()
    writer.check(table)
    encoder = writer.open(table, stream)
    encoder.write(batches)
    encoder.finish()
    return stream.getvalue()


def write(rows, fields, **options):
    table = Table(TablePath(None, None, "t"), tuple(Column(name, parse_type(type_)) for name, type_ in fields.items()))
    arrays = [to_array([row[place] for row in rows], column.type) for place, column in enumerate(table.columns)]
    return write_batches(table, [Batch.of(table, arrays)], **options)
