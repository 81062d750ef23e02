"""A sheet's rows, as both kinds of workbook give them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from qanat.model.errors import JobError
from qanat.model.suggestions import did_you_mean

MOST_COLUMNS = 16_384
NULL_ROW_STYLE = "Row without values"
"""A row in the cell style of this name is data, though it looks empty."""
SAVE_AS_XLSX = "open it in Excel, and save it as .xlsx"


class Cell(IntEnum):
    """What a cell holds. From DATE to DURATION, it is a number of days that its format shows in that way."""

    TEXT = 0
    NUMBER = 1
    BOOLEAN = 2
    DATE = 3
    DATE_AND_TIME = 4
    TIME = 5
    DURATION = 6
    ERROR = 7
    UNCALCULATED = 8


class Row(NamedTuple):
    number: int
    """As Excel shows it."""
    texts: dict[int, str]
    """What each cell that is not blank holds, by its column from 0."""
    kinds: dict[int, Cell]
    """Of those that are not text."""
    size: int
    """Of its texts."""


@dataclass(frozen=True)
class Sheet:
    file: str
    name: str
    counts_from_1904: bool
    rows: Iterator[Row]
    """Without the empty ones."""
    sheet_count: int

    def place(self, row: int | None = None, column: int | None = None) -> str:
        sheet = f"{self.file}, sheet {self.name}"
        if row is None:
            return sheet
        return f"{sheet}, row {row}" if column is None else f"{sheet}, cell {letters_of(column)}{row}"


def letters_of(column: int) -> str:
    return (letters_of(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def choose_sheet(names: Sequence[str], wanted: str | None, file: str) -> int:
    if not names:
        raise JobError("the workbook has no sheet of cells", at=file)
    folded = [name.casefold() for name in names]
    if not wanted or wanted.casefold() in folded:
        return folded.index(wanted.casefold()) if wanted else 0
    fix = did_you_mean(wanted, names) or f"its sheets are {', '.join(map(repr, names[:20]))}"
    raise JobError(f"the workbook has no sheet {wanted!r}", at=file, fix=fix)


_BUILT_IN_FORMATS = {
    **dict.fromkeys((14, 15, 16, 17, *range(27, 32), 36, *range(50, 55), 57, 58, *range(71, 75), 81), Cell.DATE),
    **dict.fromkeys((22, 77), Cell.DATE_AND_TIME),
    **dict.fromkeys((18, 19, 20, 21, *range(32, 36), 45, 47, 55, 56, 75, 76, 78, 80), Cell.TIME),
    **dict.fromkeys((46, 79), Cell.DURATION),
}
_ELAPSED = re.compile(r"\[(?:h+|m+|s+)\]")
_LITERAL = re.compile(r'"[^"]*+"?|[\\_*].|\[(?!(?:h+|m+|s+)\])[^\]]*+\]?|general|standard|am/pm')


def kind_of_format(number: int, code: str | None) -> Cell:
    """What a number stands for under this number format. A built-in one has no code in the file."""
    if not code:
        return _BUILT_IN_FORMATS.get(number, Cell.NUMBER)
    signs = _LITERAL.sub("", code.lower()).partition(";")[0]
    has_time = "h" in signs or "s" in signs
    if _ELAPSED.search(signs):
        return Cell.DURATION
    if "y" in signs or "d" in signs or ("m" in signs and not has_time):
        return Cell.DATE_AND_TIME if has_time else Cell.DATE
    return Cell.TIME if has_time else Cell.NUMBER
