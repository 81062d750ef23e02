"""Drives a file format by itself, on bytes in memory."""

import io

import pyarrow as pa

from qanat.connectors.file.source.options import FileTable
from qanat.connectors.formats import reader_of, writer_of
from qanat.connectors.formats.contract import InputFile
from qanat.connectors.formats.options import Writing
from qanat.data.batch import Batch, arrow_type
from qanat.data.table import Column, Table, TablePath
from qanat.data.type_names import parse_type


def file_of(data, name="f"):
    data = data.encode() if isinstance(data, str) else data
    return InputFile(name, lambda: io.BytesIO(data), len(data))


def reader_for(format_, fields=None, **options):
    schema = {"schema": {"fields": fields}} if fields else {}
    return reader_of(FileTable.model_validate({"path": "/in", "file_format_type": format_, **schema, **options}))


def read_files(format_, contents, fields=None, piece_bytes=None, **options):
    """The columns and the record batches of files that are named f1, f2 and so on."""
    reader = reader_for(format_, fields, **options)
    files = [file_of(data, f"f{number}") for number, data in enumerate(contents, 1)]
    columns = reader.describe(files)
    by_name = {column.name: column for column in columns}
    wanted = [by_name[name] for name in options.get("read_columns", by_name)]
    pieces = [(file, piece) for file in files for piece in (reader.split(file, piece_bytes) if piece_bytes else [None])]
    return columns, [batch for file, piece in pieces for batch in reader.read(file, piece, columns, wanted)]


def tuples_of(batches):
    return [row for batch in batches for row in zip(*(c.to_pylist() for c in batch.columns), strict=True)]


def batch_of(kinds=None, **columns):
    """Each column is its type (or the type's name) and its values (or an array)."""
    types = {name: parse_type(type_) if isinstance(type_, str) else type_ for name, (type_, _) in columns.items()}
    table = Table(TablePath("shop", None, "things"), tuple(Column(*each) for each in types.items()))
    arrays = [v if isinstance(v, pa.Array) else pa.array(v, arrow_type(types[n])) for n, (_, v) in columns.items()]
    return Batch.of(table, arrays, None if kinds is None else pa.array(kinds, pa.int8()))


def written(format_, batches, table=None, **options):
    """The bytes of one file, to which each batch is given by itself."""
    writer, stream = writer_of(Writing.model_validate({"file_format_type": format_, **options})), io.BytesIO()
    writer.check(table := table or batches[0].table)
    encoder = writer.open(table, stream)
    for batch in batches:
        encoder.write([batch])
    encoder.finish()
    return stream.getvalue()
