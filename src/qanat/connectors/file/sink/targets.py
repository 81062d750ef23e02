"""Where the rows of one table go: which columns, and into which folders."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.file.partitions import folder_name
from qanat.connectors.file.sink.options import PARTITION_PLACEHOLDER, FileSinkOptions
from qanat.data.batch import Batch
from qanat.data.json_values import to_values, write_text
from qanat.data.table import Column, Table
from qanat.model.errors import JobError
from qanat.model.suggestions import suggest


@dataclass(frozen=True)
class Target:
    source: Table
    written: Table
    """With only the columns that go into the files."""
    partition_by: tuple[Column, ...]
    partition_expression: str
    folder: str
    staging_root: str

    @classmethod
    def of(cls, table: Table, options: FileSinkOptions, folder: str, staging_root: str) -> Target:
        partition_by = _columns(table, options.partition_by, "partition_by")
        chosen = _columns(table, options.sink_columns, "sink_columns") or table.columns
        written = tuple(c for c in chosen if options.keeps_partition_columns or c not in partition_by)
        if not written:
            fix = "set is_partition_field_write_in_file = true"
            raise JobError("every column is in partition_by, so none is left to write", at=f"table {table.id}", fix=fix)
        for column in partition_by:
            if column.type.children:
                cause = f"a value of {column.type} cannot name a folder"
                raise JobError(cause, at=f"table {table.id}, column {column.name}", fix="take it out of partition_by")
        as_written = table if written == table.columns else replace(table, columns=written)
        return cls(table, as_written, partition_by, options.partition_expression, folder, staging_root)

    def divide(self, batch: Batch) -> Iterator[tuple[str, Batch]]:
        """Each folder with its rows, in their order."""
        if self.written is self.source and not self.partition_by:
            yield self.folder, batch.decoded()
            return
        rows = batch.rows.select(self.written.names)
        if not self.partition_by:
            yield self.folder, Batch(self.written, rows, batch.kinds)
            return
        keys = [batch.rows[column.name] for column in self.partition_by]
        for places in _groups(keys):
            values = [to_values(key.slice(places[0].as_py(), 1))[0] for key in keys]
            kinds = None if batch.kinds is None else batch.kinds.take(places)
            yield posixpath.join(self.folder, self._partition(values)), Batch(self.written, rows.take(places), kinds)

    def _partition(self, values: Sequence[object]) -> str:
        def part(placeholder: re.Match[str]) -> str:
            column, value = self.partition_by[int(placeholder[2])], values[int(placeholder[2])]
            if placeholder[1] == "k":
                return folder_name(column.name)
            return folder_name(None if value is None else write_text(value, column.type))

        partition = PARTITION_PLACEHOLDER.sub(part, self.partition_expression)
        if any(not name or name.startswith(".") for name in partition.split("/")):
            raise JobError(
                "an empty text cannot name a folder",
                at=f"table {self.source.id}, column {', '.join(column.name for column in self.partition_by)}",
                fix="put something before it in partition_dir_expression, as in ${k0}=${v0}",
            )
        return partition


def _columns(table: Table, names: Sequence[str], option: str) -> tuple[Column, ...]:
    """SeaTunnel finds these in any letter case."""
    by_name = {column.name.lower(): column for column in table.columns} | dict(
        zip(table.names, table.columns, strict=True)
    )
    found = []
    for name in names:
        if (column := by_name.get(name) or by_name.get(name.lower())) is None:
            cause = f"{option} names {name!r}, and there is no such column"
            raise JobError(cause, at=f"table {table.id}", fix=suggest(name, table.names))
        if column in found:
            raise JobError(f"{option} names {name!r} twice", at=f"table {table.id}", fix="remove one of the two")
        found.append(column)
    return tuple(found)


def _groups(keys: Sequence[pa.Array]) -> Iterator[pa.Array]:
    """The row numbers of each distinct combination."""
    codes = pa.repeat(pa.scalar(0, pa.int64()), len(keys[0]))
    for key in keys:
        own = pc.dictionary_encode(key, null_encoding="encode")
        combined = pc.add(pc.multiply(codes, len(own.dictionary)), own.indices.cast(pa.int64()))
        codes = combined.dictionary_encode().indices.cast(pa.int64())
    order = pc.sort_indices(codes)
    start = 0
    for end in pc.run_end_encode(codes.take(order)).run_ends.to_pylist():
        yield order[start:end]
        start = end
