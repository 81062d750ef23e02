"""The Jdbc source's options for incremental copies."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal

from pydantic import Field, field_validator

from qanat.connectors.options import OptionError, Options

MAX_NAME_CHARACTERS = 1000
_AMOUNT = re.compile(r"([0-9]{1,30}(?:\.[0-9]{1,30})?) *([a-z]*)")
_SECONDS_IN = {"ms": Decimal("0.001"), "s": Decimal(1), "m": Decimal(60), "h": Decimal(3600), "d": Decimal(86_400)}


@dataclass(frozen=True)
class LookBack:
    amount: Decimal
    is_time: bool
    """Then the amount is in seconds."""

    @classmethod
    def of(cls, written: int | str) -> LookBack:
        parts = _AMOUNT.fullmatch(str(written).strip().lower())
        if not parts or (parts[2] and parts[2] not in _SECONDS_IN):
            raise OptionError("this is no distance to look back", fix='write a time such as "10m", or a number')
        return cls(Decimal(parts[1]) * _SECONDS_IN.get(parts[2], 1), bool(parts[2]))


class CursorOptions(Options):
    """A table's own win over the source's."""

    cursor_column: str | None = Field(
        None,
        alias="incremental.column",
        min_length=1,
        description="Read only the rows that are new or changed by this column. A table without it is read whole.",
    )
    look_back: int | str | None = Field(
        None,
        alias="incremental.look_back",
        description="How far below the cursor to look for rows that committed late: a time with one of the units "
        "`ms`, `s`, `m`, `h` and `d`, or a number for a column of numbers. On a table with a key, `10m` or 1000.",
    )

    @field_validator("look_back")
    @classmethod
    def _check_look_back(cls, written: int | str | None) -> int | str | None:
        if written is not None:
            LookBack.of(written)
        return written


class IncrementalOptions(Options):
    cursor_name: str | None = Field(
        None,
        alias="incremental.name",
        min_length=1,
        max_length=MAX_NAME_CHARACTERS,
        description="The name under which the cursors are kept. Without it, `job.name`. "
        "With no cursor column, the job is a full refresh, and tells those cursors so.",
    )
    mirrors_deletes: bool = Field(
        False, alias="incremental.mirror_deletes", description="Delete the rows that the source no longer has."
    )
