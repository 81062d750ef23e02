"""The options of the Python transform."""

from __future__ import annotations

from functools import cached_property
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from qanat.connectors.local_paths import LocalPath
from qanat.connectors.options import OptionError
from qanat.connectors.schema import Schema
from qanat.data.table import Table
from qanat.model.pandas_hiding import PANDAS
from qanat.transforms.contract import Step, TransformOptions
from qanat.transforms.python.code import UsersFunction


class PythonOptions(TransformOptions):
    """Calls a function with each `pyarrow.RecordBatch`, and passes on the batch or table that it returns."""

    function: str = Field(description="`package.module:name`; or, with `path`, only `name`.")
    path: LocalPath | None = Field(
        None, min_length=1, description="A Python file on each worker, which defines the function."
    )
    arguments: dict[str, Any] = Field(
        {}, description="Keyword arguments for the function. A number with a fraction is given as its text."
    )
    output_schema: Schema | None = Field(
        None, alias="schema", description="The result's columns and keys. By default, what an empty batch gives."
    )

    runs_users_code: ClassVar[bool] = True

    @model_validator(mode="after")
    def _check_function(self) -> Self:
        *module, name = self.function.split(":")
        names = [*(part for each in module for part in each.split(".")), name]
        if len(module) != (0 if self.path else 1) or not all(map(str.isidentifier, names)):
            fix = 'write function = "package.module:name", or path = "file.py" with function = "name"'
            raise OptionError(f"{self.function!r} does not name a function", "function", fix=fix)
        return self

    @model_validator(mode="after")
    def _check_schema(self) -> Self:
        if self.output_schema and self.output_schema.table:
            raise OptionError("this transform keeps a table's name", "schema", "table", fix="use TableRename")
        return self

    @cached_property
    def _loaded(self) -> UsersFunction:
        return UsersFunction(self.function, self.path, self.arguments)

    def summary(self) -> str:
        return f"{self.path}:{self.function}" if self.path else self.function

    def slow_imports(self) -> list[str]:
        return [PANDAS, "qanat.transforms.python.calling"]

    def bind(self, table: Table) -> Step:
        from qanat.transforms.python.calling import Calling

        declared = self.output_schema.to_table(table.catalog) if self.output_schema else None
        calling = Calling(self._loaded, table, declared)
        return Step((calling.output,), calling.apply)
