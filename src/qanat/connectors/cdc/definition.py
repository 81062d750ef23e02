"""A table as its log has it at some point. Checkpoints hold these, so fields are only ever added."""

from __future__ import annotations

from dataclasses import dataclass, field

from qanat.data.table import Column, Table
from qanat.model.json import Json


@dataclass(frozen=True)
class Definition:
    table: Table
    """With the columns that the log carries, typed as the Jdbc source types them. Its keys may be out of date."""
    ids: tuple[int, ...]
    """A positive number for each column. It outlasts a new name, type or place, and is never given again."""
    key: tuple[int, ...] = ()
    """The ids of the columns that tell rows apart."""
    fills: dict[int, str] = field(default_factory=dict)
    """For a column that has just been added: the value that older rows have in it, as `text.parse` reads it."""
    notes: Json = None
    """Whatever else its log needs to follow it."""

    @classmethod
    def of(cls, table: Table, ids: tuple[int, ...], notes: Json = None) -> Definition:
        """Its key is the primary one, or else the first unique one that holds no NULL."""
        whole = (key.columns for key in table.unique_keys if set(key.columns) <= set(table.names))
        names = next((names for names in whole if not any(table.column(name).nullable for name in names)), ())
        return cls(table, ids, tuple(ids[table.names.index(name)] for name in names), notes=notes)

    @property
    def columns(self) -> dict[int, Column]:
        return dict(zip(self.ids, self.table.columns, strict=True))

    def names_of(self, ids: tuple[int, ...]) -> tuple[str, ...]:
        columns = self.columns
        return tuple(columns[number].name for number in ids)
