"""Text that a column of numeric affinity turns into a number.

SQLite's own reading of digits can miss the nearest float, so such text is bound as the number that it names.
"""

from __future__ import annotations

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting import Fit, Misfit
from qanat.connectors.losses import Loss
from qanat.data.types import Kind

_NUMERAL = r"^[ \t-\r]*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[ \t-\r]*$"
_SHORT = r"^(?:0|-?[1-9]\d{0,14})$"
_SURE_DIGITS = 15
_LARGEST_FLOAT = Decimal("1.7976931348623157e308")


def require_unchanged(words: pa.Array, how: Fit) -> None:
    """A number must keep its value. Text must also keep its spelling, unless the column is declared for numbers."""
    is_numeral = pc.match_substring_regex(words, _NUMERAL)
    how.refuse(pc.and_(is_numeral, pc.match_substring_regex(words, r"[eE][-+]?\d{10}")), "is out of its range")
    if how.source.type.kind is Kind.STRING and how.target.type.kind is not Kind.DECIMAL:
        how.mend(words, pc.and_not(is_numeral, pc.match_substring_regex(words, _SHORT)), _require_spelling)
        return
    is_doubtful = pc.or_(pc.greater(pc.binary_length(words), _SURE_DIGITS), pc.match_substring_regex(words, "[eE]"))
    how.mend(words, pc.and_(is_numeral, is_doubtful), lambda numeral: _require_value(numeral, how))


def bound(words: pa.Array) -> list[object]:
    values: list[object] = words.to_pylist()
    for row in pc.indices_nonzero(pc.match_substring_regex(words, _NUMERAL)).to_pylist():
        values[row] = _number(str(values[row]))
    return values


def _number(numeral: str) -> int | float:
    value = Decimal(numeral)
    return int(value) if -(2**63) <= value < 2**63 and value == int(value) else float(value)


def _require_spelling(numeral: str) -> str:
    if str(number := _number(numeral)) != numeral:
        raise Misfit(0, f"would be stored as the number {number}")
    return numeral


def _require_value(numeral: str, how: Fit) -> str:
    if Decimal(numeral).copy_abs() > _LARGEST_FLOAT:
        raise Misfit(0, "is out of its range")
    if Decimal(str(_number(numeral))) != Decimal(numeral) and Loss.ROUNDING not in how.rules.losses:
        raise Misfit(0, "would be stored as a float, and rounded", Loss.ROUNDING)
    return numeral
