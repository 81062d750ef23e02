"""Gives a user's function its batches, and holds what it returns to the output's columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data import text
from qanat.data.batch import Batch, arrow_type
from qanat.data.keys import after_change
from qanat.data.places import place_of
from qanat.data.table import Column, Table
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError
from qanat.transforms.python.code import UsersFunction
from qanat.transforms.python.conforming import Unfit, conformed, type_of
from qanat.transforms.steps import bounded

_ANY_NUMBER = DataType(Kind.DECIMAL)
_NUMBER = r"^(?:[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|NaN|-?Infinity)$"
_GIVE_SCHEMA = "give the transform a schema"


class Calling:
    def __init__(self, function: UsersFunction, table: Table, declared: Table | None) -> None:
        self._function = function
        self._input = table
        if declared:
            self.output = replace(
                table, columns=declared.columns, keys=declared.keys, comment=declared.comment or table.comment
            )
        else:
            self.output = self._tried()

    def apply(self, batch: Batch) -> Iterator[Batch]:
        if batch.kinds is None:
            yield from bounded(Batch.of(self.output, self._columns_from(batch.rows)))
            return
        # Called for one kind at a time, the function is free to drop, add and reorder rows.
        runs = pc.run_end_encode(batch.kinds)
        results = []
        for (start, end), kind in zip(pairwise([0, *runs.run_ends.to_pylist()]), runs.values, strict=True):
            columns = self._columns_from(batch.rows[start:end])
            results.append(Batch.of(self.output, columns, pa.repeat(kind, len(columns[0]))))
        # A column may be verbatim in only some of them.
        for _, alike in groupby(results, key=lambda result: result.rows.schema):
            rows, kinds = zip(*((result.rows, result.kinds) for result in alike), strict=True)
            yield from bounded(Batch(self.output, pa.concat_batches(rows), pa.concat_arrays(kinds)))

    def _tried(self) -> Table:
        """Nothing is known of values that the function may have changed: no length, no NOT NULL, no unique key."""
        table = self._input
        empty = Batch.of(table, [pa.nulls(0, arrow_type(column.type)) for column in table.columns]).rows
        doing, fix = f"given an empty batch of {table.id}", f"let it take a batch of no rows, or {_GIVE_SCHEMA}"
        schema = self._rows_of(self._function(empty, doing, fix)).schema
        if not schema.names:
            raise self._refusal("returned no column for an empty batch", fix)
        kept = (key for key in table.keys if set(key.columns) <= set(schema.names))
        return replace(table, columns=tuple(map(self._column_of, schema)), keys=after_change(kept, schema.names))

    def _column_of(self, field: pa.Field) -> Column:
        if field.name in self._input.names and arrow_type((old := self._input.column(field.name)).type) == field.type:
            return Column(old.name, old.type, comment=old.comment, sink_type=old.sink_type)
        try:
            type_ = type_of(field.type)
        except Unfit as unfit:
            raise self._refusal(f"returned a column {field.name!r} that {unfit}", "cast it to another") from None
        if _lacks_a_type(type_):
            fix = f"make its array with a type, as in pa.array(values, pa.string()), or {_GIVE_SCHEMA}"
            raise self._refusal(f"returned a column {field.name!r} of no type for an empty batch", fix)
        return Column(field.name, type_)

    def _columns_from(self, rows: pa.RecordBatch) -> list[pa.Array]:
        pairs = zip(self._input.columns, rows.columns, strict=True)
        verbatim = [(column, values) for column, values in pairs if values.type != arrow_type(column.type)]
        hint = f"here {verbatim[0][0].name} is text, since it has a value that Arrow cannot hold" if verbatim else None
        result = self._rows_of(self._function(rows, f"given rows of {self._input.id}", hint))
        if set(result.schema.names) != set(self.output.names):
            given, wanted = (", ".join(names) for names in (result.schema.names, self.output.names))
            fix = "return the same columns for every batch, and those of the schema if there is one"
            raise self._refusal(f"returned the columns ({given}) in place of ({wanted})", fix)
        columns = []
        for column in self.output.columns:
            passed_on = [values for source, values in verbatim if source.type == column.type]
            try:
                columns.append(_checked(result[column.name].combine_chunks(), column, passed_on))
            except Unfit as unfit:
                fix = "cast it in the function, or describe it in the transform's schema"
                raise self._refusal(f"returned a column {column.name!r} that {unfit}", fix) from None
        return columns

    def _rows_of(self, result: object) -> pa.Table:
        if not isinstance(result, pa.RecordBatch | pa.Table):
            returned = "None" if result is None else f"a {type(result).__name__}"
            raise self._refusal(f"returned {returned}", "return a pyarrow.RecordBatch or a pyarrow.Table")
        rows = pa.table(result)
        if twice := [name for name, count in Counter(rows.schema.names).items() if count > 1]:
            raise self._refusal(f"returned two columns named {twice[0]!r}", "replace a column with set_column")
        return rows

    def _refusal(self, did: str, fix: str) -> JobError:
        return JobError(f"{self._function.name} {did}", at=place_of(self._input), fix=fix)


def _checked(values: pa.Array, column: Column, verbatim: list[pa.Array]) -> pa.Array:
    """`verbatim` holds the input's own text for this type, which may be passed on."""
    if not column.nullable and values.null_count:
        raise Unfit("has a null, which its schema does not allow")
    if verbatim and text.is_text(values) and not pc.is_in(values.drop_null(), pa.concat_arrays(verbatim)).false_count:
        return values
    values = conformed(values, arrow_type(column.type))
    if column.type == _ANY_NUMBER:
        row = text.first_where(pc.invert(pc.match_substring_regex(values, _NUMBER)))
        if row is not None:
            raise Unfit(f"has the text {text.shown(values, row)} in place of a number")
    return values


def _lacks_a_type(type_: DataType) -> bool:
    return type_.kind is Kind.NULL or any(map(_lacks_a_type, type_.children))
