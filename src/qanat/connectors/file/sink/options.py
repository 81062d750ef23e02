"""The options of a file sink, apart from its connection."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from qanat.connectors.contract import Delivery, Guarantee, Sink
from qanat.connectors.file.sink.clashes import clash_with_sink, clash_with_source
from qanat.connectors.file.source.options import FileSourceOptions
from qanat.connectors.formats import Format, extension_of
from qanat.connectors.formats.options import Codec, Writing
from qanat.connectors.options import Clash, OptionError, Options, SinkOptions
from qanat.connectors.save_modes import SchemaSaveMode
from qanat.connectors.storage.contract import StorageOptions
from qanat.data.table import Table

TRANSACTION_ID = "${transactionId}"
PARTITION_PLACEHOLDER = re.compile(r"\$\{([kv])(\d+)\}")

_CODEC_ENDINGS = {Codec.NONE: "", Codec.GZIP: ".gz", Codec.BROTLI: ".br"}
_CODECS = {
    Format.PARQUET: {Codec.LZO, Codec.SNAPPY, Codec.LZ4, Codec.GZIP, Codec.BROTLI, Codec.ZSTD},
    Format.ORC: {Codec.LZO, Codec.SNAPPY, Codec.LZ4, Codec.ZLIB, Codec.ZSTD},
    Format.EXCEL: set[Codec](),
    Format.XML: set[Codec](),
    Format.BINARY: set[Codec](),
}


class FileSinkOptions(Writing, StorageOptions, SinkOptions):
    path: str = Field(min_length=1, description="The folder. It may hold placeholders, such as `${table_name}`.")
    tmp_path: str | None = Field(
        None, min_length=1, description="Where files are staged. By default, in a hidden folder under `path`."
    )
    sink_columns: list[str] = Field([], description="The columns to write, in this order. By default all.")
    partition_by: list[str] = Field([], description="The columns whose values choose a folder below `path`.")
    partition_dir_expression: str | None = Field(
        None, description="That folder. By default `${k0}=${v0}/${k1}=${v1}` and so on: names and values."
    )
    keeps_partition_columns: bool = Field(
        False, alias="is_partition_field_write_in_file", description="Write those columns in the files too."
    )
    file_name_expression: str = Field(
        TRANSACTION_ID, min_length=1, description="The start of each name. It may also hold `${now}` and `${uuid}`."
    )
    filename_time_format: str = Field("yyyy.MM.dd", description="A Java pattern for `${now}`.")
    is_enable_transaction: bool = Field(
        True, description="Put `${transactionId}` before a name that lacks it. Files are staged either way."
    )
    batch_size: int = Field(1_000_000, gt=0, description="The most rows of one file.")
    single_file_mode: bool = Field(False, description="One file for each writer and folder, with no part number.")
    create_empty_file_when_no_data: bool = Field(False, description="Write a file even for a table with no rows.")
    schema_save_mode: SchemaSaveMode = Field(
        SchemaSaveMode.CREATE_SCHEMA_WHEN_NOT_EXIST, description="What to do about the folder."
    )
    data_save_mode: Literal["APPEND_DATA", "DROP_DATA", "REPLACE_DATA", "ERROR_WHEN_DATA_EXISTS"] = Field(
        "APPEND_DATA", description="What to do about the files in it."
    )

    without_effect: ClassVar[dict[str, str]] = {
        "have_partition": "`partition_by` is enough.",
        "custom_filename": "`file_name_expression` is enough.",
        "max_rows_in_memory": "Workbooks are written as a stream.",
    }

    @property
    def name_expression(self) -> str:
        is_prefixed = self.is_enable_transaction and TRANSACTION_ID not in self.file_name_expression
        return f"{TRANSACTION_ID}_{self.file_name_expression}" if is_prefixed else self.file_name_expression

    @property
    def has_unique_names(self) -> bool:
        return TRANSACTION_ID in self.name_expression or "${uuid}" in self.name_expression

    @property
    def partition_expression(self) -> str:
        default = "/".join(f"${{k{n}}}=${{v{n}}}" for n in range(len(self.partition_by)))
        return (self.partition_dir_expression or default).strip("/")

    @property
    def ending(self) -> str:
        extension = self.filename_extension or extension_of(self.format)
        return _CODEC_ENDINGS.get(self.codec, f".{self.codec}") + "." + extension.removeprefix(".")

    @property
    def empties_folders(self) -> bool:
        return self.data_save_mode == "DROP_DATA" or self.schema_save_mode is SchemaSaveMode.RECREATE_SCHEMA

    @property
    def replaces_files(self) -> bool:
        return self.data_save_mode == "REPLACE_DATA"

    @property
    def deletes_files(self) -> bool:
        return self.empties_folders or self.replaces_files

    def may_clash(self) -> bool:
        return self.deletes_files or not self.has_unique_names

    def clash_with(self, other: Options, shares_pipeline: bool) -> Clash | None:
        if isinstance(other, FileSinkOptions):
            return clash_with_sink(self, other, shares_pipeline)
        return clash_with_source(self, other) if isinstance(other, FileSourceOptions) else None

    def table_check(self) -> Callable[[Table], object] | None:
        if not (self.partition_by or self.sink_columns):
            return None
        from qanat.connectors.file.sink.targets import Target

        return lambda table: Target.of(table, self, self.path, self.path)

    def needs_an_end(self) -> str | None:
        return "single_file_mode" if self.single_file_mode else "REPLACE_DATA" if self.replaces_files else None

    def guarantee(self, may_hold_checkpoint: bool) -> Guarantee:
        return Guarantee(Delivery.EXACTLY_ONCE, "files are staged, and shown once a checkpoint lists them")

    def summary(self) -> str:
        return f"{self.format} in {self.address()}{self.path}"

    def warnings(self) -> list[OptionError]:
        warnings = super().warnings()
        if not self.has_unique_names and self.format is not Format.BINARY and self.data_save_mode == "APPEND_DATA":
            cause = "these names recur, so a file replaces one of an earlier run that has its name"
            warnings.append(OptionError(cause, "file_name_expression", fix=f"to keep both, add {TRANSACTION_ID}"))
        return warnings

    def slow_imports(self) -> list[str]:
        return ["qanat.connectors.file.sink.sink"]

    def build(self) -> Sink:
        from qanat.connectors.file.sink.sink import FileSink

        return FileSink(self)

    @model_validator(mode="after")
    def _check_codec(self) -> Self:
        known = {Codec.NONE} | _CODECS.get(self.format, {Codec.LZO})
        if self.codec not in known:
            fix = f"use one of {', '.join(sorted(known))}"
            raise OptionError(f"{self.format} files cannot be written with {self.codec}", "compress_codec", fix=fix)
        return self

    @model_validator(mode="after")
    def _check_save_modes(self) -> Self:
        if self.replaces_files and self.empties_folders:
            cause = "RECREATE_SCHEMA would delete the files that REPLACE_DATA keeps until the new ones are complete"
            raise OptionError(cause, "schema_save_mode", fix="remove it")
        return self

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        from qanat.data.java.dates import BadDatePattern, DatePattern

        if self.name_expression.startswith("."):
            cause = "a name that starts with a dot is hidden from readers"
            raise OptionError(cause, "file_name_expression", fix="start it with something else")
        for option in ("file_name_expression", "filename_extension", "filename_time_format"):
            if "/" in (getattr(self, option) or ""):
                raise OptionError(f"{option} is part of a file's name, so it cannot hold a /", option)
        try:
            DatePattern(self.filename_time_format)
        except BadDatePattern as error:
            raise OptionError(str(error), "filename_time_format") from None
        return self

    @model_validator(mode="after")
    def _check_partitions(self) -> Self:
        if not self.partition_by:
            return self
        if self.format is Format.BINARY:
            raise OptionError("binary files keep their own paths", "partition_by", fix="remove partition_by")
        if any(part.startswith(".") or not part for part in self.partition_expression.split("/")):
            cause = "each folder of partition_dir_expression needs a name that does not start with a dot"
            raise OptionError(cause, "partition_dir_expression")
        used = PARTITION_PLACEHOLDER.findall(self.partition_expression)
        for letter, number in used:
            if int(number) >= len(self.partition_by):
                cause = f"${{{letter}{number}}} is past the last column of partition_by, which counts from 0"
                raise OptionError(cause, "partition_dir_expression")
        for number, column in enumerate(self.partition_by):
            if ("v", str(number)) not in used and not self.keeps_partition_columns:
                fix = f"add ${{v{number}}}, or set is_partition_field_write_in_file = true"
                cause = f"the values of {column!r} would be in neither the folders nor the files"
                raise OptionError(cause, "partition_dir_expression", fix=fix)
        return self
