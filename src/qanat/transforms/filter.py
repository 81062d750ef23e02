"""Filter: keeps or drops columns."""

from __future__ import annotations

from typing import ClassVar, Self

from pydantic import Field, model_validator

from qanat.data.places import place_of
from qanat.data.table import Table
from qanat.model.errors import JobError
from qanat.transforms.checks import Names, require_one_of
from qanat.transforms.columns import required_column
from qanat.transforms.contract import Step, TransformOptions


class FilterOptions(TransformOptions):
    """Keeps or drops columns. To filter rows, use Sql."""

    include_fields: Names | None = Field(None, description="The columns to keep, in this order.")
    exclude_fields: list[str] | None = Field(None, description="The columns to drop, in place of `include_fields`.")

    old_names: ClassVar[dict[str, str]] = {"fields": "include_fields"}

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        require_one_of(include_fields=self.include_fields, exclude_fields=self.exclude_fields)
        return self

    def bind(self, table: Table) -> Step:
        from qanat.transforms.steps import selecting

        dropped = {required_column(table, name).name for name in self.exclude_fields or ()}
        if not (kept := self.include_fields or [name for name in table.names if name not in dropped]):
            raise JobError("exclude_fields leaves it no column", at=place_of(table), fix="keep at least one")
        return selecting(table, {name: name for name in kept})
