"""The options of a file source, apart from its connection."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import ClassVar, Self

from pydantic import Field, field_validator, model_validator

from qanat.connectors.contract import Source
from qanat.connectors.file.source.shape import BINARY_COLUMNS, table_of
from qanat.connectors.formats import Format
from qanat.connectors.formats.options import Codec, FileSchema, Reading
from qanat.connectors.options import OptionError, SourceOptions, SourceSetting
from qanat.connectors.storage.contract import StorageOptions
from qanat.data.table import Table, TablePath
from qanat.model.errors import JobError

MOST_BINARY_VALUE_BYTES = 1 << 30

_COLUMNAR_FORMATS = (Format.PARQUET, Format.ORC)
_EXAMPLE_SCHEMA = "add, for example, schema { fields { id = bigint, name = string } }"


class Archive(StrEnum):
    NONE = "none"
    ZIP = "zip"
    TAR = "tar"
    TAR_GZ = "tar_gz"
    GZ = "gz"


def epoch_seconds(written: str | None) -> float | None:
    """A time without an offset is in this machine's zone."""
    return None if written is None else datetime.fromisoformat(written).timestamp()


class FileTable(Reading):
    """One table's options. They stand in the source's block itself, or in an entry of `tables_configs`."""

    binary_chunk_size: int = Field(1024, gt=0, le=MOST_BINARY_VALUE_BYTES, description="Binary: the bytes of one row.")
    binary_complete_file_mode: bool = Field(False, description="Binary: each file is one row.")

    parse_partition_from_path: bool = Field(True, description="Each folder named `k=v` adds a string column `k`.")
    read_partitions: list[str] = Field([], description="Read only files whose path holds one of these texts.")
    file_filter_pattern: str | None = Field(
        None, description="A Java regular expression for a file's whole name or, if it holds a `/`, its whole path."
    )
    file_filter_modified_start: str | None = Field(
        None, description="Read only files modified at this time or later: `yyyy-MM-dd HH:mm:ss`, with any offset."
    )
    file_filter_modified_end: str | None = Field(None, description="Read only files modified before this time.")

    codec: Codec = Field(
        Codec.NONE, alias="compress_codec", description="`lzo` for lzop files. Parquet and ORC tell their own."
    )
    archive: Archive = Field(Archive.NONE, alias="archive_compress_codec", description="What the files are packed in.")
    archive_member_pattern: str | None = Field(
        None, description="Like `file_filter_pattern`, for an archive's members. By default, the format's ending."
    )
    max_unpacked_ratio: int = Field(
        200, gt=0, description="Past 100 MiB, the most times its own size to which an archive or compressed file may."
    )

    without_effect: ClassVar[dict[str, str]] = {"excel_engine": "Workbooks are always read as a stream."}
    unsupported: ClassVar[dict[str, str]] = {
        "enable_file_split": "remove it: large text, CSV, JSON, Parquet and ORC files are always split",
        "file_split_size": "remove it: the size of a split follows from the files' sizes and the parallelism",
        "recursive_file_scan": "remove it, and choose the files by their paths with file_filter_pattern",
        "discovery_mode": "remove it, and run the job again for new files",
        "sync_mode": "remove it, and choose new files with file_filter_modified_start",
        "post_sync_action": "remove it, and move or delete the files once the job has finished",
    }

    @property
    def has_partitions(self) -> bool:
        return self.parse_partition_from_path and self.format is not Format.BINARY

    @property
    def packing(self) -> Archive | Codec:
        """What must be undone before the format sees a file."""
        if self.format is Format.BINARY:
            return Archive.NONE
        return Codec.LZO if self.codec is Codec.LZO and self.format not in _COLUMNAR_FORMATS else self.archive

    def table_path(self, output_name: str | None) -> TablePath:
        return (self.declared or FileSchema()).table_path(output_name)

    def declared_table(self, output_name: str | None) -> Table | None:
        """None if the files or their folders may add columns."""
        if self.format is Format.BINARY:
            return table_of(self, output_name, BINARY_COLUMNS)
        if self.has_partitions or self.format in _COLUMNAR_FORMATS or not self.table_schema:
            return None
        return table_of(self, output_name, self.table_schema.table_columns)

    def warnings(self) -> list[OptionError]:
        found = super().warnings()
        if self.format is Format.BINARY:
            for name in sorted({"archive_compress_codec", "compress_codec"} & self.options_set()):
                found.append(OptionError(f"binary files are read as they are, so {name} has no effect", name))
        elif self.codec not in (Codec.NONE, Codec.LZO) and self.format not in _COLUMNAR_FORMATS:
            fix = "for gzip files, write archive_compress_codec = gz"
            found.append(OptionError(f"{self.codec} has no effect on {self.format} files", "compress_codec", fix=fix))
        if self.format is Format.JSON and not self.table_schema:
            cause = "JSON is read by a schema, so this job fails as soon as there is a file"
            found.append(OptionError(cause, "file_format_type", fix=_EXAMPLE_SCHEMA))
        return found

    def options_set(self) -> set[str]:
        """Those of a table that differ from their defaults."""
        fields = FileTable.model_fields.items()
        return {field.alias or name for name, field in fields if getattr(self, name) != field.default}

    def check_is_readable(self, *at: str | int) -> None:
        """Not a validator, since a block that has `tables_configs` is no table itself."""
        needed = ["path", "file_format_type"]
        if self.format is Format.XML:
            needed += ["xml_row_tag", "xml_use_attr_format"]
        for name in needed:
            if getattr(self, name) is None:
                meaning = (FileTable.model_fields[name].description or "").partition(". ")[0].rstrip(".")
                raise OptionError(f"it needs the option {name!r}", *at, fix=f"add {name} = ... ({meaning})")
        if self.format is Format.XML and not self.table_schema:
            raise OptionError("XML is read by a schema, and there is none", *at, fix=_EXAMPLE_SCHEMA)
        if self.packing is Codec.LZO and self.archive is not Archive.NONE:
            cause, fix = "LZO files cannot be read from inside an archive", "unpack the archives first"
            raise OptionError(cause, *at, "compress_codec", fix=fix, lacking="LZO files inside archives")
        try:
            self.declared_table(None)
        except JobError as error:
            raise OptionError(error.cause, *at, "read_columns", fix=error.fix) from None

    @field_validator("file_filter_pattern", "archive_member_pattern")
    @classmethod
    def _check_name_pattern(cls, pattern: str | None) -> str | None:
        from qanat.data.java.patterns import BadPattern, pattern_of

        try:
            pattern_of(pattern or "")
        except BadPattern as error:
            fix = r'it is not a glob: for *.csv, write ".*\\.csv"'
            raise OptionError(f"{pattern!r} is not a regular expression: {error}", fix=fix) from None
        return pattern

    @field_validator("file_filter_modified_start", "file_filter_modified_end")
    @classmethod
    def _check_time(cls, written: str | None) -> str | None:
        try:
            epoch_seconds(written)
        except (ValueError, OverflowError):
            raise OptionError(f"{written!r} is not a time", fix='write, for example, "2025-01-31 18:00:00"') from None
        return written


class FileSourceOptions(FileTable, StorageOptions, SourceOptions):
    tables_configs: list[FileTable] | None = Field(None, description="The options of each of several tables.")

    adjustable: ClassVar[frozenset[str]] = frozenset({"max_unpacked_bytes", "max_unpacked_ratio"})

    @property
    def tables(self) -> Sequence[FileTable]:
        return self.tables_configs or [self]

    def declared_tables(self, setting: SourceSetting) -> Sequence[Table] | None:
        declared = [table for each in self.tables if (table := each.declared_table(setting.output_name))]
        return declared if len(declared) == len(self.tables) else None

    def warnings(self) -> list[OptionError]:
        if not self.tables_configs:
            return super().warnings()
        fix = "set it in each entry of tables_configs"
        return [OptionError(f"{name} has no effect here", name, fix=fix) for name in sorted(self.options_set())]

    def summary(self) -> str:
        if len(self.tables) > 1:
            return f"{len(self.tables)} tables"
        return f"{self.tables[0].format} in {self.address()}{self.tables[0].path}"

    def why_incomparable(self) -> None:
        return None

    def slow_imports(self) -> list[str]:
        return ["qanat.connectors.file.source.source"]

    def build(self, setting: SourceSetting) -> Source:
        from qanat.connectors.file.source.source import FileSource

        return FileSource(self, setting)

    @model_validator(mode="after")
    def _check_tables(self) -> Self:
        if not self.tables_configs:
            self.check_is_readable()
        names = set()
        for index, table in enumerate(self.tables_configs or ()):
            table.check_is_readable("tables_configs", index)
            name = table.declared and table.declared.table
            if name in names or (not name and len(self.tables) > 1):
                cause = f"two tables are named {name!r}" if name else "each of several tables needs a name"
                raise OptionError(cause, "tables_configs", index, fix="give it a schema.table of its own")
            names.add(name)
        return self
