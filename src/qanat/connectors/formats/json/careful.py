"""Reads rows a value at a time. This is the rule: it takes every form, and names what does not fit."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

import pyarrow as pa

from qanat.connectors.formats.json.decoding import EXACT, TOO_DEEP, Repeating, is_too_deep
from qanat.connectors.formats.json.scanning import BadJson, Record
from qanat.data.json_values import Misfit, Value, layout_of, read_value, to_array
from qanat.data.table import Column
from qanat.data.types import DataType, Kind
from qanat.model.json import Json


def read_carefully(
    records: Iterable[Record], columns: Sequence[Column], wanted: Sequence[Column]
) -> dict[str, pa.Array]:
    return read_decoded(((record.line, _row(record)) for record in records), columns, wanted)


def read_decoded(
    rows: Iterable[tuple[int, Json]], columns: Sequence[Column], wanted: Sequence[Column]
) -> dict[str, pa.Array]:
    """Each row is an object or a list, and follows the number of its line."""
    places = {column.name: place for place, column in enumerate(columns)}
    found: list[list[Value]] = [[] for _ in wanted]
    for line, given in rows:
        row = _Fields(given, places)
        for column, values in zip(wanted, found, strict=True):
            try:
                values.append(read_value(_respelled(row.get(column.name), column.type), column.type))
            except Misfit as misfit:
                fix = misfit.fix or "correct the value, or the column's type in `schema`"
                raise BadJson(line, misfit.cause, fix, column.name + misfit.steps) from None
    return {column.name: to_array(values, column.type) for column, values in zip(wanted, found, strict=True)}


def _row(record: Record) -> Json:
    try:
        row = EXACT.decode(record.text)
    except RecursionError:
        raise BadJson(record.line, TOO_DEEP) from None
    if not isinstance(row, dict | list):
        cause = f"{record.text[:80]} is no row, since it is neither an object nor a list"
        raise BadJson(record.line, cause, 'write a row as {"id": 1}, or by position inside an array, as [[1]]')
    if is_too_deep(record.text, row):
        raise BadJson(record.line, TOO_DEEP)
    return row


class _Fields:
    """Of an object by name, or of a list by position. A key in another letter case stands in for a missing one."""

    def __init__(self, given: Json, places: dict[str, int]) -> None:
        self._given = given
        self._places = places
        self._others: dict[str, list[str]] | None = None

    def get(self, name: str) -> Json:
        given = self._given
        if isinstance(given, list):
            return given[self._places[name]] if self._places[name] < len(given) else None
        key = name if name in given else self._other_spelling(name)
        if isinstance(given, Repeating) and key in given.repeated:
            raise _repeated([key])
        return given.get(key)

    def _other_spelling(self, name: str) -> str | None:
        if self._others is None:
            self._others = {}
            for key in self._given.keys() - self._places.keys():
                self._others.setdefault(key.lower(), []).append(key)
        keys = sorted(self._others.get(name.lower(), ()))
        if len(keys) > 1:
            raise Misfit(f"both {keys[0]!r} and {keys[1]!r} could be {name!r}", fix="spell it in `schema` as one is")
        return keys[0] if keys else None


def _respelled(given: Json, type_: DataType) -> Json:
    """With the keys of every row inside it as the type spells them."""
    if not isinstance(given, dict | list):
        return given
    type_ = layout_of(type_)
    if type_.kind is Kind.ROW:
        fields = _Fields(given, {name: place for place, name in enumerate(type_.names)})
        return {n: _respelled(fields.get(n), child) for n, child in zip(type_.names, type_.children, strict=True)}
    if isinstance(given, Repeating):
        raise _repeated(given.repeated)
    inner = type_.children[-1] if type_.children else type_
    if isinstance(given, list):
        return [_respelled(item, inner) for item in given]
    return {key: _respelled(item, inner) for key, item in given.items()}


def _repeated(keys: Collection[str | None]) -> Misfit:
    return Misfit(f"an object has the key {min(map(repr, keys))} twice", fix="remove one of the two")
