"""The options of a file source and of a file sink that their format reads."""

from __future__ import annotations

from enum import StrEnum
from typing import ClassVar, Literal

from pydantic import Field, field_validator

from qanat.connectors.formats import Format
from qanat.connectors.formats.layout import Layout
from qanat.connectors.options import OptionError
from qanat.connectors.schema import Schema, blaming
from qanat.data.type_names import parse_type
from qanat.data.types import Kind

_FormatName = Literal["text", "csv", "json", "parquet", "orc", "excel", "xml", "binary", "markdown", "pdf"]


class Codec(StrEnum):
    NONE = "none"
    LZO = "lzo"
    SNAPPY = "snappy"
    LZ4 = "lz4"
    ZLIB = "zlib"
    GZIP = "gzip"
    BROTLI = "brotli"
    ZSTD = "zstd"


class QuoteMode(StrEnum):
    MINIMAL = "MINIMAL"
    ALL = "ALL"
    NONE = "NONE"


class FileSchema(Schema):
    """It may give a name alone, where the files tell their columns."""

    needs_columns: ClassVar[bool] = False


class Reading(Layout):
    """All that a format needs to know in order to read."""

    path: str | None = Field(None, min_length=1, description="A file, or a folder that is read with all below it.")
    file_format_type: _FormatName | None = Field(None, description="What the files hold. Markdown and PDF are refused.")
    declared: FileSchema | None = Field(None, alias="schema", description="The table's name, columns and keys.")
    read_columns: list[str] = Field([], description="The columns to read, in this order. By default all.")

    skip_header_row_number: int = Field(0, ge=0, description="Text, CSV and Excel: rows to skip in each file.")
    csv_use_header_line: bool = Field(
        False, description="Text, CSV and Excel: each file has a header, by which its columns are found."
    )
    allow_ragged_rows: bool = Field(
        False, description="Text and CSV: read a row's missing fields as NULL, and ignore its extra ones."
    )
    skip_empty_rows: bool | None = Field(
        None, description="Text and CSV: whether a row of empty fields is skipped, or is read as a row of NULLs."
    )
    max_row_bytes: int = Field(8 << 20, gt=0, le=1 << 29, description="Text and CSV: the size of the longest row.")
    max_unpacked_bytes: int = Field(
        64 << 30, gt=0, description="The most to which one archive, workbook or compressed file may unpack."
    )

    @property
    def format(self) -> Format | None:
        return Format(self.file_format_type) if self.file_format_type else None

    @property
    def table_schema(self) -> Schema | None:
        """None unless it has columns."""
        return self.declared if self.declared and self.declared.table_columns else None

    @property
    def denies_header(self) -> bool:
        """Left unset, `csv_use_header_line` still lets a header that names every column be followed."""
        return not self.csv_use_header_line and "csv_use_header_line" in self.model_fields_set

    @field_validator("file_format_type")
    @classmethod
    def _check_format(cls, name: str | None) -> str | None:
        if name in ("markdown", "pdf"):
            fix = "read them as binary, and take them apart in a Python transform"
            raise OptionError(f"{name} files are not supported", fix=fix, lacking=f"the file format {name}")
        return name


class Writing(Layout):
    """All that a format needs to know in order to write."""

    format: Format = Field(Format.CSV, alias="file_format_type", description="What the files hold.")
    codec_asked_for: Codec = Field(Codec.NONE, alias="compress_codec", description="How they are compressed.")
    enable_header_write: bool = Field(False, description="Text and CSV: start each file with the columns' names.")
    csv_string_quote_mode: QuoteMode = Field(QuoteMode.MINIMAL, description="CSV: which strings are quoted.")
    allow_loss: bool = Field(
        False, description="Write a value that the format cannot give back exactly as best it can, and do not fail."
    )
    sheet_max_rows: int = Field(1_048_576, ge=2, le=1_048_576, description="Excel: the most rows of one sheet.")
    xml_root_tag: str = Field("RECORDS", description="XML: the outermost element.")
    timestamps_as_int96: bool = Field(
        False, alias="parquet_avro_write_timestamp_as_int96", description="Parquet: write timestamps as INT96."
    )
    fixed_as_int96: list[str] = Field(
        [], alias="parquet_avro_write_fixed_as_int96", description="Parquet: columns of 12 bytes to write as INT96."
    )
    unsized_decimal_type: str = Field(
        "decimal(38, 18)",
        description="Parquet and ORC: the type for a decimal of no stated size, such as a plain NUMERIC. Or `string`.",
    )
    merge_update_event: bool = Field(
        False, description="Canal, Debezium and Maxwell JSON: write the two halves of an update as one event."
    )

    @property
    def codec(self) -> Codec:
        """The one that is used, and that names the files. Arrow cannot write LZO, to which Snappy is nearest."""
        is_replaced = self.codec_asked_for is Codec.LZO and self.format in (Format.PARQUET, Format.ORC)
        return Codec.SNAPPY if is_replaced else self.codec_asked_for

    def warnings(self) -> list[OptionError]:
        warnings = super().warnings()
        if self.codec is not self.codec_asked_for:
            cause = f"{self.format} files are compressed with {self.codec} in place of lzo, and named for that"
            warnings.append(OptionError(cause, "compress_codec", fix=f"write {self.codec}"))
        if self.fixed_as_int96 and not self.timestamps_as_int96 and self.format is Format.PARQUET:
            cause = "with this, every timestamp column is written as INT96 too"
            warnings.append(OptionError(cause, "parquet_avro_write_fixed_as_int96"))
        return warnings

    @field_validator("unsized_decimal_type")
    @classmethod
    def _check_unsized_decimal_type(cls, written: str) -> str:
        with blaming():
            type_ = parse_type(written)
        if type_.kind is not Kind.STRING and not 0 < (type_.precision or 0) <= 38:
            raise OptionError(f"{type_} is neither a string nor a decimal of at most 38 digits")
        return written
