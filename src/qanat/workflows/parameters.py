"""`${name}` and `$[...]`: which value a name has, and the text that results."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby
from typing import TypeAlias

from qanat.model.errors import ConfigError
from qanat.model.json import Json
from qanat.model.values import Piece, Value, Values, values_from_json, values_to_json
from qanat.workflows.dates import date_text
from qanat.workflows.times import zone_of

MAX_VALUE_CHARACTERS = 2**20
MAX_TEXT_CHARACTERS = 16 * 2**20
"""Of what is put into one text, and of all the values that a step's parameters are given."""
_MAX_FOREIGN_PIECES = 1000
_MAX_CHARACTERS_IN_A_DATE = 1000
_MAX_CHAIN = 32
NAME = r"[^${}\n]{1,300}+"
_REFERENCE = re.compile(rf"\$\{{(?P<name>{NAME})\}}")
# JSON paths are left as they are: $[0] and $[*] have no letter, and $['a'], $["a"] and $[?(@.a)] are no dates either.
_IS_NO_JSON_PATH = r"""(?=[^]\n]{0,300}?[A-Za-z])(?!["?(]|'++[^]'\n]{0,300}+'++[],])"""
_PLACEHOLDER = re.compile(
    rf"{_REFERENCE.pattern}|\$\[{_IS_NO_JSON_PATH}(?P<date>(?:[^$\]\n]|\$\{{{NAME}\}}){{1,300}}+)\]"
)

Part: TypeAlias = str | tuple[str, Value]
"""The author's text, or a placeholder's name and its value."""


@dataclass(frozen=True)
class Layer:
    values: Values
    is_written: bool = False
    """Its values are still as the author wrote them, and may refer to others."""


class Parameters:
    def __init__(self, layers: Sequence[Layer], logical_time: float, zone: str) -> None:
        """A later layer wins. A value that refers to its own name means the one that it replaces."""
        self._layers = layers
        self._logical_time = logical_time
        self._zone = zone
        self._when = datetime.fromtimestamp(logical_time, zone_of(zone))
        self._resolved: dict[tuple[str, int], Value] = {}
        self._chain: list[tuple[str, int]] = []
        self._size_made = 0

    def over(self, layer: Layer) -> Parameters:
        return Parameters([layer, *self._layers], self._logical_time, self._zone)

    def get(self, name: str) -> Value | None:
        is_own = bool(self._chain) and self._chain[-1][0] == name
        depths = [n for n in range(self._chain[-1][1] if is_own else len(self._layers)) if name in self._values(n)]
        if not depths:
            return None
        if (key := (name, depths[-1])) not in self._resolved:
            types = (self._values(depth)[name].type for depth in reversed(depths))
            self._resolved[key] = replace(self._resolve(*key), type=next(filter(None, types), None))
        return self._resolved[key]

    def all(self) -> dict[str, Value]:
        names = dict.fromkeys(name for layer in self._layers for name in layer.values)
        return {name: value for name in names if (value := self.get(name))}

    def parts(self, text: str, keeps_bad_dates: bool = False) -> Iterator[Part]:
        """What names no parameter is left as it is, so that a shell's own variables survive."""
        end = size = 0
        for found in _PLACEHOLDER.finditer(text):
            value = self.get(found["name"]) if found["name"] else self._date(found["date"], keeps_bad_dates)
            if value is not None:
                size = grown(size, value)
                yield text[end : found.start()]
                yield found["name"] or found[0], value
                end = found.end()
        yield text[end:]

    def fill(self, text: str, render: Callable[[str, Value], str], keeps_bad_dates: bool = False) -> str:
        return "".join(part if isinstance(part, str) else render(*part) for part in self.parts(text, keeps_bad_dates))

    def as_text(self, text: str, keeps_bad_dates: bool = False) -> str:
        """For where nothing is code."""
        return self.fill(text, lambda _, value: value.text, keeps_bad_dates)

    def value_of(self, name: str, written: Value) -> Value:
        pieces: list[Piece] = []
        size = 0
        for part in self.parts(written.text):
            value = Value.own(part) if isinstance(part, str) else part[1]
            size += (added := _size(value))
            self._size_made += added
            if size > MAX_VALUE_CHARACTERS:
                raise _too_long(f"the parameter {name}", MAX_VALUE_CHARACTERS)
            if self._size_made > MAX_TEXT_CHARACTERS:
                raise _too_long(f"with {name}, the sum of the parameters", MAX_TEXT_CHARACTERS)
            pieces += (piece for piece in value.pieces if piece.text or piece.is_foreign)
        if sum(piece.is_foreign for piece in pieces) > _MAX_FOREIGN_PIECES:
            raise ConfigError(
                f"the parameter {name} holds more than {_MAX_FOREIGN_PIECES:,} values from start requests or steps",
                fix="look for parameters that multiply each other",
            )
        return Value(tuple(_with_own_joined(pieces)), written.type)

    def to_json(self) -> Json:
        layers = [[values_to_json(layer.values), layer.is_written] for layer in self._layers]
        return {"layers": layers, "logical_time": self._logical_time, "zone": self._zone}

    @classmethod
    def from_json(cls, stored: Json) -> Parameters:
        layers = [Layer(values_from_json(values), is_written) for values, is_written in stored["layers"]]
        return cls(layers, stored["logical_time"], stored["zone"])

    def _values(self, depth: int) -> Values:
        return self._layers[depth].values

    def _resolve(self, name: str, depth: int) -> Value:
        value = self._values(depth)[name]
        if not self._layers[depth].is_written:
            return value
        if (name, depth) in self._chain or len(self._chain) >= _MAX_CHAIN:
            names = " -> ".join([*(each for each, _ in self._chain), name])
            cause = f"parameters refer to each other in a circle, or more than {_MAX_CHAIN} deep: {names}"
            raise ConfigError(cause, fix="give one of them a plain value")
        self._chain.append((name, depth))
        try:
            return self.value_of(name, value)
        finally:
            self._chain.pop()

    def _date(self, expression: str, keeps_bad_dates: bool) -> Value | None:
        names = _REFERENCE.findall(expression)
        values = {name: value for name in names if (value := self.get(name))}
        if any(name not in values for name in names):
            return None
        if sum(_size(values[name]) for name in names) > _MAX_CHARACTERS_IN_A_DATE:
            cause = f"the parameters in $[{expression[:80]}] pass the limit of {_MAX_CHARACTERS_IN_A_DATE:,} characters"
            if keeps_bad_dates:
                return None
            raise ConfigError(cause, fix="give them a number or a date pattern")
        for name, value in values.items():
            if value.is_foreign and not re.fullmatch(r"-?\w+", value.text):
                raise ConfigError(f"the value of {name} cannot stand in $[...]", fix="give it a number")
        try:
            return Value.own(date_text(_REFERENCE.sub(lambda found: values[found[1]].text, expression), self._when))
        except ConfigError:
            if keeps_bad_dates:
                return None
            raise


def time_built_ins(logical_time: float, zone: str) -> dict[str, Value]:
    when = datetime.fromtimestamp(logical_time, zone_of(zone))
    return own_values(
        {
            "system.biz.date": f"{when - timedelta(1):%Y%m%d}",
            "system.biz.curdate": f"{when:%Y%m%d}",
            "system.datetime": f"{when:%Y%m%d%H%M%S}",
        }
    )


def own_values(texts: Mapping[str, str]) -> dict[str, Value]:
    return {name: Value.own(text) for name, text in texts.items()}


def requested(texts: Mapping[str, str], logical_time: float, zone: str) -> dict[str, Value]:
    """The values of a start request. They may hold dates, and stay foreign all the same."""
    dates = Parameters([Layer(time_built_ins(logical_time, zone))], logical_time, zone)
    return {name: Value.foreign(dates.as_text(text, keeps_bad_dates=True)) for name, text in texts.items()}


def names_in(text: str) -> list[str]:
    return _REFERENCE.findall(text)


def dates_in(text: str) -> list[str]:
    return [found["date"] for found in _PLACEHOLDER.finditer(text) if found["date"]]


def grown(size: int, value: Value) -> int:
    """How much has been put into a text once this value is. Raises `ConfigError` past the limit."""
    if (size := size + _size(value)) > MAX_TEXT_CHARACTERS:
        raise _too_long("this text", MAX_TEXT_CHARACTERS)
    return size


def _size(value: Value) -> int:
    """An empty foreign piece counts as a character, or such pieces could multiply without bound."""
    return sum(len(piece.text) or piece.is_foreign for piece in value.pieces)


def _with_own_joined(pieces: Sequence[Piece]) -> Iterator[Piece]:
    for is_foreign, run in groupby(pieces, key=lambda piece: piece.is_foreign):
        texts = [piece.text for piece in run]
        yield from (Piece(text, is_foreign) for text in (texts if is_foreign else ["".join(texts)]))


def _too_long(what: str, limit: int) -> ConfigError:
    return ConfigError(f"{what} grows past the limit of {limit:,} characters", fix="pass large data in a file or table")
