"""Changes to a target other than by rows. Each takes the table as it stands, and may be repeated."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count

import pyarrow as pa
from pyiceberg.table import Table as IcebergTable
from pyiceberg.table import update

from qanat.connectors.contract import Fence
from qanat.connectors.formats.columnar.arrays import BadValue
from qanat.connectors.iceberg.options import IcebergSinkOptions
from qanat.connectors.iceberg.sink import markers
from qanat.connectors.iceberg.sink.data_files import DataFiles, Tuning
from qanat.connectors.iceberg.sink.definition import mapped, widened
from qanat.connectors.iceberg.sink.fitting import fitted
from qanat.connectors.iceberg.sink.rewriting import Rewriter
from qanat.connectors.iceberg.sink.snapshots import NewSnapshot, commit
from qanat.connectors.iceberg.sink.staging import Lot, sink_name
from qanat.connectors.iceberg.tables.manifests import head_of, pieces_in
from qanat.connectors.iceberg.tables.types import field_named, iceberg_type
from qanat.data import text
from qanat.data.table import Column, Table
from qanat.data.table_changes import ChangeKind, TableChange
from qanat.model.errors import JobError

log = logging.getLogger(__name__)


class Alterations:
    def __init__(self, options: IcebergSinkOptions, fence: Fence) -> None:
        self._options, self._fence = options, fence

    def steps_for(self, change: TableChange, others: Sequence[Table]) -> list[Callable[[IcebergTable], object]]:
        """Each is a commit of its own. `others` go to the same target."""
        kind, old, new, evolves = change.kind, change.old, change.new, self._options.evolves
        is_still_needed = old is not None and any(old.name in table.names for table in others)
        fills = kind is ChangeKind.ADD_COLUMN and new and new.default is not None and not change.is_read_again
        if kind is ChangeKind.START_AGAIN and others:
            log.warning("table %s: %s, and its target keeps the rows that it has", change.table.id, change)
            return []
        if others and (kind.empties or (evolves and (fills or (kind is ChangeKind.RENAME_COLUMN and is_still_needed)))):
            cause = f"its target also holds the rows of {others[0].id}"
            raise JobError(cause, at=f"table {change.table.id}", fix="give each table a target of its own")
        if kind.empties:
            return [self.empty]
        if not evolves:
            return [lambda target: mapped(self._options, change.table, target.schema())]
        if old and new and kind is ChangeKind.RENAME_COLUMN:
            return [partial(self.rename, old=old, new=new)]
        if new:
            return [partial(self.grow, columns=[new]), *([partial(self.fill, new=new)] if fills else [])]
        return [partial(self.drop, old=old)] if old and not is_still_needed else []

    def empty(self, target: IcebergTable) -> None:
        if pieces := list(pieces_in(target, head_of(target, self._options.branch))):
            self._snapshot(Lot.new(self._fence)).commit(target, [], pieces, {})

    def grow(self, target: IcebergTable, columns: Sequence[Column]) -> None:
        """Add or widen each."""
        schema = target.schema()
        with target.update_schema() as change:
            for column in columns:
                if not (field := field_named(schema.fields, column.name, self._options.case_sensitive)):
                    change.add_column((column.name,), iceberg_type(column.type, count(1)), column.comment)
                elif wider := widened(field.field_type, column):
                    change.update_column((field.name,), wider)

    def rename(self, target: IcebergTable, old: Column, new: Column) -> None:
        fields, is_exact = target.schema().fields, self._options.case_sensitive
        field, taken = field_named(fields, old.name, is_exact), field_named(fields, new.name, is_exact)
        if field and taken and taken != field:
            cause = f"the target has both {field.name} and {taken.name}"
            raise JobError(cause, at=f"table {'.'.join(target.name())}", fix=f"drop its column {taken.name}")
        if field and field.name != new.name:
            target.update_schema().rename_column((field.name,), new.name).commit()

    def drop(self, target: IcebergTable, old: Column) -> None:
        if field := field_named(target.schema().fields, old.name, self._options.case_sensitive):
            target.update_schema().delete_column((field.name,)).commit()

    def fill(self, target: IcebergTable, new: Column) -> None:
        """Give the rows that are there the column's default. Before version 3, that takes writing them again."""
        field = field_named(target.schema().fields, new.name, self._options.case_sensitive)
        assert field
        try:
            value = fitted(text.parse(pa.array([str(new.default)]), new.type), new.type, field.field_type)[0]
        except (BadValue, pa.ArrowException):
            cause = f"the rows that are there cannot be given its default, {new.default!r}"
            raise JobError(cause, at=f"column {new.name}", fix="copy the table again in a new run") from None
        lot, pieces = Lot.new(self._fence), pieces_in(target, head_of(target, self._options.branch))
        if lacking := [piece for piece in pieces if field.field_id not in (piece.file.column_sizes or {})]:
            rewriter = Rewriter(
                target, DataFiles(target, Tuning(target.properties | self._options.write_properties), str(lot))
            )
            copies = [file for piece in lacking for file in rewriter.with_defaults(piece, {field.field_id: value})]
            self._snapshot(lot).commit(target, copies, lacking, {})

    def remove_markers(self, target: IcebergTable) -> None:
        own = f"{markers.PREFIX}{sink_name(self._fence)}-"
        if keys := [key for key in target.properties if key.startswith(own)]:
            commit(target, self._options.branch, [update.RemovePropertiesUpdate(removals=keys)])

    def _snapshot(self, lot: Lot) -> NewSnapshot:
        return NewSnapshot(lot.number, self._options.branch, str(lot))
