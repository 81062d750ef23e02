"""Runs DataValidator's checks on a batch, and deals with the rows that fail them."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.json_columns import json_objects
from qanat.data.json_values import Misfit
from qanat.data.places import place_of, place_of_row
from qanat.data.table import Column, Table
from qanat.data.types import DataType, Kind, row_of
from qanat.model.errors import JobError
from qanat.model.json import compact
from qanat.transforms.columns import STRING, required_column
from qanat.transforms.steps import bounded
from qanat.transforms.validator.options import DataValidatorOptions
from qanat.transforms.validator.rules import Check, checks_of

log = logging.getLogger(__name__)

_ERROR_COLUMNS = (
    Column("source_table_id", STRING, nullable=False),
    Column("source_table_path", STRING, nullable=False),
    Column("original_data", STRING, nullable=False),
    Column("validation_errors", STRING, nullable=False),
    Column("create_time", DataType(Kind.TIMESTAMP), nullable=False),
)


class Validation:
    def __init__(self, table: Table, options: DataValidatorOptions) -> None:
        self._checks = list(_checks(table, options))
        self._way = options.row_error_handle_way
        self._has_warned = False
        self.tables: tuple[Table, ...] = (table,)
        if self._way == "ROUTE_TO_TABLE":
            path = replace(table.path, name=options.error_table or "")
            if path == table.path:
                raise JobError("it is its own error table", at=place_of(table), fix="give the error table another name")
            self.tables += (Table(path, _ERROR_COLUMNS),)

    def apply(self, batch: Batch) -> Iterator[Batch]:
        failures = [pc.invert(pc.fill_null(check.passes(batch), True)) for check in self._checks]
        is_bad = reduce(pc.or_, failures, pa.repeat(False, len(batch)))
        if (row := text.first_where(is_bad)) is None:
            yield batch
            return
        if self._way == "FAIL":
            fix = "mend the data, or set row_error_handle_way to SKIP or ROUTE_TO_TABLE"
            raise JobError(self._complaint(batch, failures, row), at=place_of_row(batch, row), fix=fix)
        yield batch.filter(pc.invert(is_bad))
        if self._way == "ROUTE_TO_TABLE":
            yield from bounded(self._error_rows(batch.filter(is_bad), [each.filter(is_bad) for each in failures]))
        elif not self._has_warned:
            self._has_warned = True
            first = f"{place_of_row(batch, row)}: {self._complaint(batch, failures, row)}"
            log.warning("DataValidator drops rows, of which the first is: %s", first)

    def _complaint(self, batch: Batch, failures: Sequence[pa.Array], row: int) -> str:
        return "; ".join(
            f"{check.column.name} is {text.shown(batch.rows[check.column.name], row)}: {check.message}"
            for check, failed in zip(self._checks, failures, strict=True)
            if failed[row].as_py()
        )

    def _error_rows(self, bad: Batch, failures: Sequence[pa.Array]) -> Batch:
        """Inserts, whatever the kind of the rows that they tell of."""
        table = bad.table
        entries = (
            pc.if_else(failed, f",{_entry(check)}", "") for check, failed in zip(self._checks, failures, strict=True)
        )
        return Batch.of(
            self.tables[1],
            [
                pa.repeat(".".join(filter(None, (table.catalog, table.id))), len(bad)),
                pa.repeat(table.id, len(bad)),
                json_objects(bad.rows.columns, row_of({column.name: column.type for column in table.columns})),
                text.joined("[", pc.ascii_ltrim(text.joined(*entries), ","), "]"),
                pa.repeat(pa.scalar(datetime.now(), pa.timestamp("us")), len(bad)),
            ],
        )


def _checks(table: Table, options: DataValidatorOptions) -> Iterator[Check]:
    for entry in options.field_rules:
        column = required_column(table, entry.field_name)
        for rule in [entry] if entry.rules is None else entry.rules:
            try:
                yield from checks_of(rule, column)
            except Misfit as misfit:
                fix = misfit.fix or "give bounds of the column's type"
                raise JobError(
                    f"RANGE cannot check it: {misfit.cause}", at=place_of(table, column.name), fix=fix
                ) from None


def _entry(check: Check) -> str:
    entry = {"field_name": check.column.name, "error_message": check.message}
    return compact(entry)
