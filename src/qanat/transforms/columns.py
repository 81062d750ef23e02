"""What becomes of a table's columns and keys when a transform picks, renames or computes some. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from qanat.data.keys import after_change
from qanat.data.places import place_of
from qanat.data.table import Column, Table
from qanat.data.types import DataType, Kind
from qanat.model.errors import JobError
from qanat.model.suggestions import did_you_mean

STRING = DataType(Kind.STRING)
_NO_SUCH_COLUMN = "TRANSFORM_COMMON-01"
_MOST_LISTED = 20


def required_column(table: Table, name: str) -> Column:
    if name in table.names:
        return table.column(name)
    listed = ", ".join(table.names[:_MOST_LISTED]) + (", ..." if len(table.names) > _MOST_LISTED else "")
    fix = did_you_mean(name, table.names) or f"its columns are {listed}"
    raise JobError(f"it has no column {name!r}", at=place_of(table), fix=fix, code=_NO_SUCH_COLUMN)


def require_unused(table: Table, names: Iterable[str], option: str) -> None:
    for name in names:
        if name in table.names:
            raise JobError(
                f"it already has a column {name!r}", at=place_of(table), fix=f"choose another name in {option}"
            )


def with_columns(table: Table, new: Sequence[Column]) -> Table:
    """Each takes the place of the column of its name, or else goes to the end."""
    columns = {column.name: column for column in (*table.columns, *new)}
    changed = {column.name for column in new}
    return replace(table, columns=tuple(columns.values()), keys=after_change(table.keys, changed))


def projected(table: Table, new_names: Mapping[str, str]) -> Table:
    """Only these columns, in this order, under their new names. A key stays if all its columns do."""
    old_names: dict[str, str] = {}
    for old, new in new_names.items():
        if not new:
            raise JobError(f"the column {old!r} would have no name", at=place_of(table), fix="give it one")
        if old_names.setdefault(new, old) != old:
            cause = f"the columns {old_names[new]!r} and {old!r} would both be named {new!r}"
            raise JobError(cause, at=place_of(table), fix="give them different names, or leave one out with Filter")

    def renamed(names: Collection[str]) -> tuple[str, ...]:
        return tuple(new_names[name] for name in names)

    return replace(
        table,
        columns=tuple(replace(required_column(table, old), name=new) for old, new in new_names.items()),
        keys=tuple(
            replace(key, columns=renamed(key.columns), descending=renamed(key.descending))
            for key in table.keys
            if all(name in new_names for name in key.columns)
        ),
    )
