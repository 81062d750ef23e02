"""How JavaScript compares and converts its values, for as much of it as a Switch step knows."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from enum import Enum
from functools import partial
from typing import Any, TypeAlias

from qanat.model.errors import ConfigError

Thing: TypeAlias = "float | str | bool | list[Thing] | _Undefined | None"

NUMBER = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_IN_ANOTHER_BASE = r"0[xX][0-9a-fA-F]{1,250}|0[oO][0-7]{1,250}|0[bB][01]{1,250}"
_PLAIN_EXPONENTS = range(-6, 21)


class _Undefined(Enum):
    """The length of a number, or an argument that is left out."""

    VALUE = "undefined"


def is_true(thing: Thing) -> bool:
    return isinstance(thing, list) or (not _is_absent(thing) and bool(thing) and thing == thing)  # NaN is false.


def number(thing: Thing) -> float:
    if not isinstance(thing, str | list | _Undefined):
        return 0.0 if thing is None else float(thing)
    written = text(thing).strip() or "0"
    if re.fullmatch(_IN_ANOTHER_BASE, written):
        return float(int(written, 0))
    return float(written) if re.fullmatch(f"[-+]?(?:{NUMBER}|Infinity)", written) else math.nan


def text(thing: Thing) -> str:
    match thing:
        case str():
            return thing
        case list():
            return ",".join("" if _is_absent(item) else text(item) for item in thing)
        case None:
            return "null"
        case bool():
            return str(thing).lower()
        case _Undefined():
            return thing.value
    shortest = Decimal(repr(thing + 0.0)).normalize()  # The sum drops the sign of a zero.
    return format(shortest, "f" if shortest.adjusted() in _PLAIN_EXPONENTS else "e")


def length(thing: Thing) -> Thing:
    return float(len(thing)) if isinstance(thing, str | list) else _Undefined.VALUE


def _is_absent(thing: Thing) -> bool:
    return thing is None or thing is _Undefined.VALUE


def _primitive(thing: Thing) -> Thing:
    return text(thing) if isinstance(thing, list) else thing


def _is_same(left: Thing, right: Thing) -> bool:
    return type(left) is type(right) and not isinstance(left, list) and left == right


def _is_alike(left: Thing, right: Thing) -> bool:
    if _is_absent(left) or _is_absent(right):
        return _is_absent(left) and _is_absent(right)
    return _is_same(left, right) if type(left) is type(right) else _compared(operator.eq, left, right)


def _compared(compare: Callable[[Any, Any], bool], left: Thing, right: Thing) -> bool:
    a, b = _primitive(left), _primitive(right)
    return compare(a, b) if isinstance(a, str) and isinstance(b, str) else compare(number(a), number(b))


def _add(left: Thing, right: Thing) -> Thing:
    is_text = isinstance(left, str | list) or isinstance(right, str | list)
    return text(left) + text(right) if is_text else number(left) + number(right)


def _divide(left: Thing, right: Thing) -> Thing:
    return number(left) / number(right) if number(right) else number(left) * math.copysign(math.inf, number(right))


def _remainder(left: Thing, right: Thing) -> Thing:
    return math.fmod(number(left), number(right)) if number(right) and math.isfinite(number(left)) else math.nan


def _index(within: str | list[Thing], sought: Thing) -> float:
    if isinstance(within, str):
        return float(within.find(text(sought)))
    return float(next((place for place, item in enumerate(within) if _is_same(item, sought)), -1))


def call(name: str, target: Thing, *arguments: Thing) -> Thing:
    if not isinstance(target, str | list):
        raise ConfigError(f"{name} needs text or a list", fix="put the parameter in quotes")
    return METHODS[name](target, arguments[0] if arguments else _Undefined.VALUE)


UNARY: dict[str, Callable[[Thing], Thing]] = {"!": lambda a: not is_true(a), "-": lambda a: -number(a), "+": number}
BINARY: dict[str, Callable[[Thing, Thing], Thing]] = {
    "==": _is_alike,
    "!=": lambda a, b: not _is_alike(a, b),
    "===": _is_same,
    "!==": lambda a, b: not _is_same(a, b),
    "<": partial(_compared, operator.lt),
    "<=": partial(_compared, operator.le),
    ">": partial(_compared, operator.gt),
    ">=": partial(_compared, operator.ge),
    "+": _add,
    "-": lambda a, b: number(a) - number(b),
    "*": lambda a, b: number(a) * number(b),
    "/": _divide,
    "%": _remainder,
}
METHODS: dict[str, Callable[[str | list[Thing], Thing], Thing]] = {
    "includes": lambda within, sought: _index(within, sought) >= 0,
    "indexOf": _index,
    "startsWith": lambda whole, part: text(whole).startswith(text(part)),
    "endsWith": lambda whole, part: text(whole).endswith(text(part)),
    "toLowerCase": lambda whole, _: text(whole).lower(),
    "toUpperCase": lambda whole, _: text(whole).upper(),
    "trim": lambda whole, _: text(whole).strip(),
}
