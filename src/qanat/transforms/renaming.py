"""FieldRename and TableRename."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from qanat.connectors.options import OptionError, Options
from qanat.data.places import place_of
from qanat.data.table import Table, TablePath
from qanat.model.errors import JobError
from qanat.transforms.checks import Name, groups_of, require_distinct
from qanat.transforms.contract import Step, TransformOptions


class Replacement(Options):
    replace_from: str = Field(description="A regular expression, looked for in the original name.")
    replace_to: str = Field(description="Goes in as it is written: its case is not converted, and `$1` is no group.")
    is_regex: bool = Field(True, description="If false, `replace_from` must equal the whole name.")

    @model_validator(mode="after")
    def _check_regex(self) -> Self:
        if self.is_regex:
            groups_of(self.replace_from, "replace_from")
        return self

    def warnings(self) -> list[OptionError]:
        if group := re.search(r"\$\d", self.replace_to):
            cause = f"{group[0]} goes into the name as it is, and does not stand for a group"
            return [OptionError(cause, "replace_to", fix="match only the part that is to change")]
        return []

    def spans_in(self, name: str) -> list[tuple[int, int]]:
        from qanat.data.java.patterns import compile_pattern

        if self.is_regex and self.replace_from:
            return [match.span() for match in compile_pattern(self.replace_from).finditer(name)]
        return [(0, len(name))] if name == self.replace_from else []


class _Renaming(TransformOptions):
    convert_case: Literal["UPPER", "LOWER"] | None = Field(None, description="The letter case to convert to.")
    prefix: str = Field("", description="Goes before the name, as it is written.")
    suffix: str = Field("", description="Goes after the name, as it is written.")
    replacements_with_regex: list[Replacement] = Field(
        [], description="Of those that match a name, the last replaces each of its matches."
    )

    def _cased(self, text: str) -> str:
        return {"UPPER": text.upper(), "LOWER": text.lower(), None: text}[self.convert_case]

    def _renamed(self, name: str) -> str:
        matches = ((rule.replace_to, rule.spans_in(name)) for rule in reversed(self.replacements_with_regex))
        replacement, spans = next((match for match in matches if match[1]), ("", []))
        edges = [0, *(edge for span in spans for edge in span), len(name)]
        kept = (self._cased(name[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True))
        return self.prefix.strip() + replacement.strip().join(kept) + self.suffix.strip()


class SpecificName(Options):
    field_name: str = Field(description="A column. A table need not have it.")
    target_name: Name = Field(description="Its new name.")


class FieldRenameOptions(_Renaming):
    """Renames columns, and with them the columns of keys."""

    specific: list[SpecificName] = Field(
        [], description="New names for single columns, to which no other rule applies."
    )

    @model_validator(mode="after")
    def _check_specific(self) -> Self:
        require_distinct(enumerate(each.field_name for each in self.specific), "specific")
        return self

    def bind(self, table: Table) -> Step:
        from qanat.transforms.steps import selecting

        specific = {each.field_name: each.target_name for each in self.specific}
        return selecting(table, {name: specific.get(name) or self._renamed(name) for name in table.names})


class TableRenameOptions(_Renaming):
    """Renames tables, for the placeholders of sinks. `convert_case` also converts the database and the schema."""

    keeps_tables_apart: ClassVar[bool] = True

    def bind(self, table: Table) -> Step:
        from qanat.transforms.steps import passing

        database, schema = (part and self._cased(part) for part in (table.path.database, table.path.schema))
        if not (name := self._renamed(table.path.name)):
            raise JobError("it would have no name", at=place_of(table), fix="replace only a part of the name")
        return passing(replace(table, path=TablePath(database, schema, name)))
