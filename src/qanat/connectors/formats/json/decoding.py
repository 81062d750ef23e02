"""JSON text to Python values, with every number as it was written."""

from __future__ import annotations

import json
from collections import Counter
from decimal import Decimal, InvalidOperation
from typing import Any, Self

from qanat.model.json import Json

MOST_DEPTH = 128
TOO_DEEP = f"it is nested more than {MOST_DEPTH} deep"


class Number(Decimal):
    """In a string column it keeps its spelling."""

    __slots__ = ("_written",)
    _written: str

    def __new__(cls, written: str) -> Self:
        try:
            number = super().__new__(cls, written)
        except InvalidOperation:  # An exponent of 19 digits. Only a string column will take it.
            number = super().__new__(cls, "NaN")
        number._written = written
        return number

    def __str__(self) -> str:
        return self._written


class Repeating(dict[str, Json]):
    """An object that has some keys more than once."""

    repeated: set[str]


def _integer(written: str) -> int | Number:
    return int(written) if len(written) <= 40 and written != "-0" else Number(written)


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    if len(plain := dict(pairs)) == len(pairs):
        return plain
    repeating = Repeating(plain)
    repeating.repeated = {key for key, count in Counter(key for key, _ in pairs).items() if count > 1}
    return repeating


EXACT = json.JSONDecoder(parse_float=Number, parse_int=_integer, object_pairs_hook=_object)
SKIMMING = json.JSONDecoder(parse_float=len, parse_int=len)
"""For finding where a value ends."""


def is_too_deep(written: str, value: Json) -> bool:
    if written.count("[") + written.count("{") <= MOST_DEPTH:
        return False
    level: list[Any] = [value]
    for _ in range(MOST_DEPTH):
        inner = (item for each in level for item in (each.values() if isinstance(each, dict) else each))
        level = [item for item in inner if isinstance(item, dict | list)]
    return bool(level)
