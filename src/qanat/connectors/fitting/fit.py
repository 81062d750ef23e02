"""One source column on its way into one target column."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.losses import Loss
from qanat.data import text
from qanat.data.table import Column


class Misfit(Exception):
    def __init__(self, row: int, reason: str, loss: Loss | None = None, *, column: str | None = None) -> None:
        super().__init__(reason)
        self.row = row
        self.reason = reason
        """Follows the value in a sentence."""
        self.loss = loss
        """What the user could allow to let it through."""
        self.column = column


@dataclass(frozen=True)
class Rules:
    losses: Collection[Loss] = ()
    reading_zone: tzinfo = UTC
    """An instant goes into a zoneless column as a reading of this zone's clocks."""
    instant_zone: tzinfo | None = None
    """A zoneless value goes into a zoned column as a reading of this zone's. None: the server decides."""
    holds_any_text: bool = False
    holds_nested: bool = False


@dataclass(frozen=True)
class Fit:
    source: Column
    target: Column
    rules: Rules

    def refuse(self, mask: pa.Array, reason: str, loss: Loss | None = None) -> bool:
        """Raises for the first row of the mask. If that loss is allowed, says instead whether there is such a row."""
        row = text.first_where(mask)
        if row is not None and loss not in self.rules.losses:
            raise Misfit(row, reason, loss, column=self.target.name)
        return row is not None

    def refuse_type(self, values: pa.Array) -> NoReturn:
        row = text.first_where(values.is_valid()) or 0
        raise Misfit(row, f"has the type {self.source.type}, which it cannot take", column=self.target.name)

    def mend(self, values: pa.Array, mask: pa.Array, mended: Callable[[Any], object]) -> pa.Array:
        """The slow way, for the few values of the mask. `mended` raises `Misfit`, with any row."""
        mask = pc.fill_null(mask, False)
        if not pc.any(mask).as_py():
            return values
        results = []
        for row, value in zip(pc.indices_nonzero(mask).to_pylist(), values.filter(mask).to_pylist(), strict=True):
            try:
                results.append(mended(value))
            except Misfit as misfit:
                raise Misfit(row, misfit.reason, misfit.loss, column=self.target.name) from None
        return pc.replace_with_mask(values, mask, pa.array(results, values.type))


def is_whole(values: pa.Array) -> bool:
    """Whether they are integers, or booleans, which count as 0 and 1."""
    return bool(pa.types.is_integer(values.type) or pa.types.is_boolean(values.type))


def unlike(values: pa.Array, pattern: str) -> pa.Array:
    return pc.invert(pc.match_substring_regex(values, f"^(?:{pattern})$"))
