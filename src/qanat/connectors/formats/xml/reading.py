"""Reads XML as a stream."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from qanat.connectors.formats.bad_records import Unreadable, require_values, sift_records
from qanat.connectors.formats.cells.parsing import BadCell
from qanat.connectors.formats.compound import parse_any
from qanat.connectors.formats.contract import BadRecord, FormatReader, InputFile
from qanat.connectors.formats.options import Reading
from qanat.connectors.formats.xml.decoding import utf8_chunks
from qanat.connectors.formats.xml.originals import Originals
from qanat.connectors.formats.xml.records import Record, RecordFinder
from qanat.connectors.sifting import Culprit
from qanat.data.batch import BATCH_BYTES
from qanat.data.table import Column
from qanat.model.errors import JobError
from qanat.model.json import Json

_XPATH_SIGN = re.compile(r"[\[\]()@*|=\s]|::|^\.*$")


class XmlReader(FormatReader):
    def __init__(self, options: Reading, sets_rows_aside: bool) -> None:
        super().__init__(options, sets_rows_aside)
        self._path = (options.xml_row_tag or "").split("/")
        if any(map(_XPATH_SIGN.search, self._path)):
            raise JobError(
                f"xml_row_tag {options.xml_row_tag or ''!r} is not the name of an element",
                fix="write a name such as order, or a path such as open/order; XPath is not supported",
            )

    def describe(self, files: Iterable[InputFile]) -> tuple[Column, ...]:
        if self._options.table_schema is None:
            raise JobError("XML files need a `schema`", fix="add schema { fields { ... } }")
        return self._options.table_schema.table_columns

    def read(
        self, file: InputFile, piece: Json, columns: Sequence[Column], wanted: Sequence[Column]
    ) -> Iterator[pa.RecordBatch | BadRecord]:
        names, wanted_names = ([column.name for column in each] for each in (columns, wanted))
        originals = Originals() if self._sets_rows_aside else None
        finder = RecordFinder(
            file.name, self._path, names, wanted_names, bool(self._options.xml_use_attr_format), originals
        )
        read = partial(self._batch, file, wanted, originals)
        with file.open() as stream:
            chunks = utf8_chunks(stream, file.name, self._options.encoding, self._sets_rows_aside)
            for records in finder.batches(chunks, BATCH_BYTES):
                for each in sift_records(records, read) if originals else [read(records)]:
                    if isinstance(each, Culprit):
                        assert originals
                        (row,) = each.record
                        yield BadRecord(
                            f"{file.name}:{row.line}", each.error.cause, originals.text(row.start, row.end_tag)
                        )
                    else:
                        yield each

    def _batch(
        self, file: InputFile, wanted: Sequence[Column], originals: Originals | None, records: list[Record]
    ) -> pa.RecordBatch:
        if originals:
            _refuse_faults(records, originals)
        arrays = [self._values(file, records, column) for column in wanted]
        if originals:
            require_values(wanted, arrays)
        return pa.RecordBatch.from_arrays(arrays, names=[column.name for column in wanted])

    def _values(self, file: InputFile, records: list[Record], column: Column) -> pa.Array:
        texts = pa.array([record.texts.get(column.name) for record in records], pa.string())
        try:
            return parse_any(texts, column.type, self._options)
        except BadCell as error:
            record = records[error.row]
            line = record.lines.get(column.name, record.line)
            cause = f"column {column.name}: {error.cause}"
            raise Unreadable(error.row, cause, at=f"{file.name}:{line}", fix=error.fix) from None


def _refuse_faults(records: Sequence[Record], originals: Originals) -> None:
    has_bad_bytes = originals.has_bad_bytes
    for index, record in enumerate(records):
        if record.fault:
            raise Unreadable(index, record.fault)
        if has_bad_bytes and (byte := originals.bad_byte_in(record.start, record.end_tag)):
            raise Unreadable(index, f"the byte 0x{byte} is not in the file's encoding")
