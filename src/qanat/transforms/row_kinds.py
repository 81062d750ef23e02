"""FilterRowKind and RowKindExtractor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from qanat.data.keys import no_longer_unique
from qanat.data.kinds import RowKind
from qanat.data.table import Column, Table
from qanat.transforms.checks import Name, require_one_of
from qanat.transforms.columns import STRING, require_unused, with_columns
from qanat.transforms.contract import Step, TransformOptions

if TYPE_CHECKING:
    import pyarrow as pa

    from qanat.data.batch import Batch

KindName = Literal["INSERT", "UPDATE_BEFORE", "UPDATE_AFTER", "DELETE"]
SHORT_NAMES = ("+I", "-U", "+U", "-D")
_FULL_NAMES = tuple(kind.name for kind in RowKind)


def kind_texts(batch: Batch, names: Sequence[str]) -> pa.Array:
    """`names` are in the order of `RowKind`."""
    import pyarrow as pa

    if batch.kinds is None:
        return pa.repeat(names[RowKind.INSERT], len(batch))
    return pa.array(names).take(batch.kinds)


class FilterRowKindOptions(TransformOptions):
    """Keeps or drops rows by their kind."""

    include_kinds: list[KindName] | None = Field(None, description="The kinds to keep.")
    exclude_kinds: list[KindName] | None = Field(None, description="The kinds to drop, in place of `include_kinds`.")

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        require_one_of(include_kinds=self.include_kinds or None, exclude_kinds=self.exclude_kinds or None)
        return self

    @property
    def _kept(self) -> set[str]:
        return set(self.include_kinds or set(_FULL_NAMES).difference(self.exclude_kinds or ()))

    def why_incomparable(self, gets_changes: bool) -> str | None:
        needed = {"INSERT", "UPDATE_AFTER", "DELETE"} if gets_changes else {"DELETE"}
        return None if needed <= self._kept else "drops changes, so its output is no copy of its input"

    def bind(self, table: Table) -> Step:
        import pyarrow as pa

        kept = self._kept
        is_kept = pa.array([name in kept for name in _FULL_NAMES])

        def apply(batch: Batch) -> Iterator[Batch]:
            if batch.kinds is not None:
                yield batch.filter(is_kept.take(batch.kinds))
            elif RowKind.INSERT.name in kept:
                yield batch

        return Step((table,), apply, keeps_history=RowKind.DELETE.name not in kept)


class RowKindExtractorOptions(TransformOptions):
    """Turns changes into a log of them: every row becomes an insert, with its former kind in a new column."""

    custom_field_name: Name = Field("row_kind", description="The name of the new column.")
    transform_type: Literal["SHORT", "FULL"] = Field(
        "SHORT", description="`SHORT` gives `+I`, `-U`, `+U` and `-D`. `FULL` gives the kind's name."
    )

    def why_incomparable(self, gets_changes: bool) -> str:
        return "keeps a history of changes, which a table's present rows do not tell"

    def bind(self, table: Table) -> Step:
        from qanat.data.batch import Batch

        require_unused(table, [self.custom_field_name], "custom_field_name")
        names = SHORT_NAMES if self.transform_type == "SHORT" else _FULL_NAMES
        column = Column(self.custom_field_name, STRING, nullable=False, length=max(map(len, _FULL_NAMES)))
        # One row of the source has many changes.
        output = replace(with_columns(table, [column]), keys=no_longer_unique(table.keys))

        def apply(batch: Batch) -> Iterator[Batch]:
            yield Batch.of(output, [*batch.rows.columns, kind_texts(batch, names)], stamps=batch.stamps)

        return Step((output,), apply, keeps_history=True)
