"""Writes XML, one row a line. A NULL is left out, so that it differs from an empty string."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.compound import render_any, slices_of
from qanat.connectors.formats.contract import Encoder, FormatWriter
from qanat.connectors.formats.options import Writing
from qanat.connectors.formats.xml.escaping import FORBIDDEN, escaped, forbidden_in, is_name
from qanat.data.batch import Batch
from qanat.data.table import Column, Table
from qanat.data.text import bytes_of, first_where, joined, shown
from qanat.model.errors import JobError

_NAME_RULE = "an XML name starts with a letter or _, and holds only letters, digits, _, - and ."


class XmlWriter(FormatWriter):
    def __init__(self, options: Writing) -> None:
        self._options = options

    def check(self, table: Table) -> None:
        for option, tag in (("xml_root_tag", self._options.xml_root_tag), ("xml_row_tag", _row_tag(self._options))):
            self._check_name(tag, option, _NAME_RULE)
        for name in table.names:
            self._check_name(name, f"table {table.id}, column {name}", f"rename it with FieldMapper: {_NAME_RULE}")

    def open(self, table: Table, stream: BinaryIO) -> Encoder:
        self.check(table)
        return _XmlEncoder(table, stream, self._options)

    def _check_name(self, name: str, at: str, fix: str) -> None:
        if not is_name(name):
            raise JobError(f"{name!r} is not an XML name", at=at, fix=fix)
        if not _survives(name, self._options.encoding):
            raise JobError(f"{self._options.encoding} cannot hold the name {name!r}", at=at, fix="use UTF-8")


class _XmlEncoder(Encoder):
    def __init__(self, table: Table, stream: BinaryIO, options: Writing) -> None:
        self._table = table
        self._stream = stream
        self._options = options
        self._is_utf8 = codecs.lookup(options.encoding).name == "utf-8"
        self._encoder = codecs.getincrementalencoder(options.encoding)()
        declared = "UTF-8" if self._is_utf8 else options.encoding
        self._write_text(f'<?xml version="1.0" encoding="{declared}"?>\n<{options.xml_root_tag}>\n')

    def write(self, batches: Sequence[Batch]) -> None:
        tag = _row_tag(self._options)
        start, end = (f"\t<{tag}", "/>\n") if self._options.xml_use_attr_format else (f"\t<{tag}>", f"</{tag}>\n")
        for rows in slices_of(batches):
            fields = map(self._fields, self._table.columns, rows.columns)
            lines = bytes_of(pc.binary_join_element_wise(start, *fields, end, "", null_handling="replace"))
            if self._is_utf8:
                self._stream.write(lines)
            else:
                self._write_text(str(lines, "utf-8"))

    def finish(self) -> None:
        self._write_text(f"</{self._options.xml_root_tag}>\n")

    def _fields(self, column: Column, values: pa.Array) -> pa.Array:
        at = f"table {self._table.id}, column {column.name}"
        texts = render_any(values, column.type, self._options, at, forbidden=FORBIDDEN)
        if forbidden_in(texts):
            if self._options.allow_loss:
                texts = pc.replace_substring_regex(texts, FORBIDDEN, "\ufffd")
            elif (row := first_where(pc.match_substring_regex(texts, FORBIDDEN))) is not None:
                fix = "use another format, or set allow_loss = true to write U+FFFD in its place"
                raise JobError(f"{shown(texts, row)} holds a character that XML cannot hold", at=at, fix=fix)
        if self._options.xml_use_attr_format:
            return joined(f' {column.name}="', escaped(texts, in_attribute=True), '"')
        return joined(f"<{column.name}>", escaped(texts), f"</{column.name}>")

    def _write_text(self, text: str) -> None:
        encoding = self._options.encoding
        if not _survives(text, encoding):
            text = text.translate({ord(each): f"&#{ord(each)};" for each in set(text) if not _survives(each, encoding)})
        self._stream.write(self._encoder.encode(text))


def _row_tag(options: Writing) -> str:
    return options.xml_row_tag or "RECORD"


def _survives(text: str, encoding: str) -> bool:
    """Some character sets quietly put a similar character in the place of one that they lack."""
    return text.encode(encoding, "replace").decode(encoding, "replace") == text
