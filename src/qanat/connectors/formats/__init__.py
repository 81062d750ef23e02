"""The formats of files, which messages and documents use too. Each is imported only when a job uses it."""

from __future__ import annotations

from enum import StrEnum
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from qanat.connectors.formats.contract import FormatReader, FormatWriter
    from qanat.connectors.formats.options import Reading, Writing


class Format(StrEnum):
    TEXT = "text"
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"
    ORC = "orc"
    EXCEL = "excel"
    XML = "xml"
    BINARY = "binary"
    CANAL_JSON = "canal_json"
    DEBEZIUM_JSON = "debezium_json"
    MAXWELL_JSON = "maxwell_json"


class _Parts(NamedTuple):
    extension: str
    reader: str | None
    writer: str | None


_PARTS = {
    Format.TEXT: _Parts(".txt", "delimited.reading:DelimitedReader", "delimited.writing:DelimitedWriter"),
    Format.CSV: _Parts(".csv", "delimited.reading:DelimitedReader", "delimited.writing:DelimitedWriter"),
    Format.JSON: _Parts(".json", "json.reading:JsonReader", "json.writing:JsonWriter"),
    Format.PARQUET: _Parts(".parquet", "columnar.parquet:ParquetReader", "columnar.parquet:ParquetWriter"),
    Format.ORC: _Parts(".orc", "columnar.orc:OrcReader", "columnar.orc:OrcWriter"),
    Format.EXCEL: _Parts(".xlsx", "excel.reading:ExcelReader", "excel.writing:ExcelWriter"),
    Format.XML: _Parts(".xml", "xml.reading:XmlReader", "xml.writing:XmlWriter"),
    Format.BINARY: _Parts("", None, None),  # Its rows are pieces of files, so the source and sink handle it themselves.
    Format.CANAL_JSON: _Parts(".canal_json", None, "json.changes:ChangeWriter"),
    Format.DEBEZIUM_JSON: _Parts(".debezium_json", None, "json.changes:ChangeWriter"),
    Format.MAXWELL_JSON: _Parts(".maxwell_json", None, "json.changes:ChangeWriter"),
}


def extension_of(format_: Format) -> str:
    return _PARTS[format_].extension


def reader_of(options: Reading, sets_rows_aside: bool = False) -> FormatReader:
    assert options.format
    reader: FormatReader = resolve_name(f"{__name__}.{_PARTS[options.format].reader}")(options, sets_rows_aside)
    return reader


def writer_of(options: Writing) -> FormatWriter:
    writer: FormatWriter = resolve_name(f"{__name__}.{_PARTS[options.format].writer}")(options)
    return writer
