"""Drives one format over bytes in memory."""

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


class Pipe(io.BytesIO):
    def seek(self, *_):
        raise io.UnsupportedOperation

    tell = seek


class InMemory:
    def __init__(self, format_, name, **for_reading):
        self.format, self.name, self.for_reading = format_, name, for_reading

    def reader(self, fields=None, **options):
        schema = {"schema": {"fields": fields}} if fields else {}
        given = {"path": "in", "file_format_type": self.format, **self.for_reading, **schema, **options}
        return reader_of(FileTable.model_validate(given))

    def file(self, data):
        data = data.encode() if isinstance(data, str) else data
        return InputFile(self.name, lambda: io.BytesIO(data), len(data))

    def types(self, *contents, **options):
        return {column.name: str(column.type) for column in self.reader(**options).describe(map(self.file, contents))}

    def batches(self, data, fields=None, wanted=None, **options):
        reader, file = self.reader(fields, **options), self.file(data)
        columns = reader.describe([file])
        return reader.read(file, None, columns, [each for each in columns if not wanted or each.name in wanted])

    def rows(self, *arguments, **options):
        return [tuple(row.values()) for batch in self.batches(*arguments, **options) for row in batch.to_pylist()]

    def refusal(self, *arguments, **options):
        with pytest.raises(JobError) as raised:
            self.rows(*arguments, **options)
        return str(raised.value)

    def writer(self, **options):
        return writer_of(Writing.model_validate({"file_format_type": self.format, **options}))

    def written(self, table, batches, **options):
        encoder = self.writer(**options).open(table, stream := Pipe())
        try:
            encoder.write(batches)
        except JobError:
            encoder.abandon()
            raise
        encoder.finish()
        return stream.getvalue()


def table_of(fields, *rows):
    """A table and its batches."""
    table = Table(TablePath(None, None, "t"), tuple(Column(name, parse_type(type_)) for name, type_ in fields.items()))
    arrays = [to_array([row[place] for row in rows], column.type) for place, column in enumerate(table.columns)]
    return table, [Batch.of(table, arrays)]


XML = InMemory("xml", "in.xml", xml_row_tag="RECORD", xml_use_attr_format=False)
