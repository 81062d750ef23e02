"""Turns what a file holds into a column of a batch: exactly, or with a `BadValue`."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.cells.parsing import BadCell, parse_cells
from qanat.connectors.formats.columnar.arrays import BadValue, nanosecond_texts, refuse, with_changed_items
from qanat.connectors.formats.columnar.matching import places_of
from qanat.connectors.formats.layout import Layout
from qanat.data import text
from qanat.data.batch import arrow_type
from qanat.data.java.text import java_text
from qanat.data.json_columns import json_texts
from qanat.data.json_values import layout_of
from qanat.data.piecewise import first_failing
from qanat.data.types import FLOATS, INTEGERS, NUMBERS, TEMPORALS, DataType, Kind

_STRING = DataType(Kind.STRING)
_CHOOSE_A_TYPE = "give the column a type in `schema` that holds the values of every file"


@dataclass(frozen=True)
class Conversion:
    layout: Layout
    is_declared: bool
    """The target type is the user's choice. Otherwise it is that of the first file, and only numbers may differ."""
    by_position: bool

    def column(self, values: pa.Array, source: DataType, target: DataType) -> pa.Array:
        target = layout_of(target)
        is_other_form = isinstance(values, pa.DictionaryArray | pa.ExtensionArray)
        values = _unwrapped(values) if is_other_form else values
        if values.null_count == len(values):
            return pa.nulls(len(values), arrow_type(target))
        if source.children and source.kind is target.kind:
            return self._container(values, source, target)
        if source.children and target == _STRING and self.is_declared:
            return pc.if_else(values.is_valid(), json_texts(self._container(values, source, source), source), None)
        if source.kind is Kind.STRING and target.kind is Kind.BYTES and self.is_declared:
            return values.cast(pa.binary())
        if source.children or target.children:
            raise _mismatch(source, target)
        values = _plain(values, source)
        return values if source == target else self._changed(values, source, target)

    def _inner(self, values: pa.Array, source: DataType, target: DataType) -> pa.Array:
        result = self.column(values, source, target)
        if target.kind in TEMPORALS and text.is_text(result):
            reason = "has more than the 6 digits after the second that an array, map or row holds"
            refuse(pc.match_substring_regex(result, r"\.\d{7}"), result, reason, "make it a string in `schema`")
            raise BadValue(None, f"an array, map or row cannot hold one of its values as a {target}")
        return result

    def _container(self, values: pa.Array, source: DataType, target: DataType) -> pa.Array:
        if target.kind is not Kind.ROW:
            pairs = zip(source.children, target.children, strict=True)
            return with_changed_items(values, *(partial(self._inner, source=old, target=new) for old, new in pairs))
        places = places_of(target.names, source.names, target.names if self.by_position and self.is_declared else ())
        lacks_some, has_more = None in places, not set(places).issuperset(range(len(source.names)))
        if (lacks_some and has_more) or ((lacks_some or has_more) and not self.is_declared):
            raise _mismatch(source, target)
        given = values.flatten()
        fields = [
            pa.nulls(len(values), arrow_type(type_))
            if place is None
            else self._inner(given[place], source.children[place], type_)
            for place, type_ in zip(places, target.children, strict=True)
        ]
        return pa.StructArray.from_arrays(fields, target.names, mask=values.is_null())

    def _changed(self, values: pa.Array, source: DataType, target: DataType) -> pa.Array:
        if source.kind in NUMBERS and target.kind in NUMBERS:
            return _number(values, source, target)
        if not self.is_declared:
            raise _mismatch(source, target)
        if target.kind is Kind.STRING:
            return _validated(values.view(pa.string())) if source.kind is Kind.BYTES else java_text(values, source)
        if source.kind is Kind.STRING and target.kind is not Kind.NULL:
            return _parsed(values, target, self.layout)
        if source.kind in TEMPORALS - {Kind.TIME} and target.kind in TEMPORALS:
            return _temporal(values, source, target)
        if source.kind is Kind.BOOLEAN and target.kind in INTEGERS:
            return values.cast(arrow_type(target))
        if source.kind in INTEGERS and target.kind is Kind.BOOLEAN:
            refuse(pc.or_(pc.less(values, 0), pc.greater(values, 1)), values, "is neither 0 nor 1", _CHOOSE_A_TYPE)
            return values.cast(pa.bool_())
        raise _mismatch(source, target)


def _number(values: pa.Array, source: DataType, target: DataType) -> pa.Array:
    """Apart from the plain cases it goes by its text, so that 0.1 stays 0.1."""
    wanted, rounded = arrow_type(target), f"would be rounded as a {target}"
    if source.kind in INTEGERS and target.kind in FLOATS:
        result = values.cast(wanted, safe=False)
        is_changed = pc.not_equal(result.cast(pa.int64(), safe=False), values)
        refuse(pc.or_(is_changed, pc.greater_equal(result, 2.0**63)), values, rounded, _CHOOSE_A_TYPE)
        return result
    if Kind.DECIMAL not in (source.kind, target.kind) or _is_wider(target, source):
        with suppress(pa.ArrowInvalid):
            result = values.cast(wanted)
            if source.kind not in FLOATS or not pc.any(_differ(result.cast(values.type), values)).as_py():
                return result
    result = _parsed(text.render(values), target, Layout())
    if target.kind in FLOATS:
        try:
            is_changed = _differ(parse_cells(text.render(result), source, Layout()), values)
        except BadCell as bad:
            raise BadValue(bad.row, f"{text.shown(values, bad.row)} {rounded}", _CHOOSE_A_TYPE) from None
        if source.kind is Kind.DOUBLE:
            is_changed = pc.and_(is_changed, _differ(result.cast(values.type), values))
        refuse(is_changed, values, rounded, _CHOOSE_A_TYPE)
    return result


def _differ(some: pa.Array, others: pa.Array) -> pa.Array:
    differ = pc.not_equal(some, others)
    return pc.and_not(differ, pc.is_nan(others)) if pa.types.is_floating(others.type) else differ


def _is_wider(target: DataType, source: DataType) -> bool:
    if not (target.precision and source.precision):
        return False
    more_scale = (target.scale or 0) - (source.scale or 0)
    return 0 <= more_scale <= target.precision - source.precision


def _mismatch(source: DataType, target: DataType) -> BadValue:
    return BadValue(None, f"this file has {source} where {target} is expected", _CHOOSE_A_TYPE)


def _parsed(texts: pa.Array, target: DataType, layout: Layout) -> pa.Array:
    try:
        return parse_cells(texts, target, layout)
    except BadCell as bad:
        raise BadValue(bad.row, bad.cause, _CHOOSE_A_TYPE) from None


def _temporal(values: pa.Array, source: DataType, target: DataType) -> pa.Array:
    """Instants and clock readings meet in UTC. A time is the timestamp's time of day, as SeaTunnel has it."""
    if text.is_text(values):
        readings = pc.replace_substring(values, text.UTC_SUFFIX, "")
        if target.kind is Kind.DATE:
            refuse(pc.invert(pc.ends_with(readings, "00:00:00")), values, "has a time of day", _CHOOSE_A_TYPE)
        if target.kind is Kind.TIME:
            return pc.replace_substring_regex(readings, r"^\S+ ", "")
        return text.joined(readings, text.UTC_SUFFIX) if target.kind is Kind.TIMESTAMP_TZ else readings
    readings = _cast(values, pa.timestamp("us"))
    result = readings.cast(arrow_type(target))
    if target.kind is Kind.DATE:
        refuse(pc.not_equal(result.cast(readings.type), readings), values, "has a time of day", _CHOOSE_A_TYPE)
    return result


def _unwrapped(values: pa.Array) -> pa.Array:
    if isinstance(values, pa.DictionaryArray):
        return values.dictionary_decode()
    if not isinstance(values.type, pa.UuidType):
        return values.storage
    digits = text.to_hex(values.storage.cast(pa.binary()))
    for place in (20, 16, 12, 8):
        digits = pc.binary_replace_slice(digits, place, place, "-")
    return digits


def _plain(values: pa.Array, type_: DataType) -> pa.Array:
    """In the Arrow type of our own type, or verbatim."""
    wanted = arrow_type(type_)
    if type_.kind in TEMPORALS and text.is_text(values):
        return values
    if type_.kind in TEMPORALS and getattr(values.type, "unit", None) == "ns":
        nanoseconds = _validated(values).view(pa.int64())
        whole = pc.divide(nanoseconds, 1000)
        whole = pc.subtract(whole, pc.greater(pc.multiply(whole, 1000), nanoseconds).cast(pa.int64()))
        rest = pc.subtract(nanoseconds, pc.multiply(whole, 1000))
        return nanosecond_texts(whole.view(wanted), rest) if pc.max(rest).as_py() else whole.view(wanted)
    return _validated(_cast(values, wanted))


def _cast(values: pa.Array, wanted: pa.DataType) -> pa.Array:
    try:
        return values.cast(wanted)
    except pa.ArrowInvalid:
        raise BadValue(first_failing(values, lambda part: part.cast(wanted)), "a value is out of range") from None


def _validated(values: pa.Array) -> pa.Array:
    """Neither format keeps a writer from storing text that is not UTF-8, or a decimal with too many digits."""
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        row = first_failing(values, lambda part: part.validate(full=True))
        if text.is_text(values):
            cause = f"{text.shown(values.view(pa.binary()), row)} is not UTF-8 text"
            raise BadValue(row, cause, "make it bytes in `schema`") from None
        raise BadValue(row, f"a value is outside the range of the file's own type, {values.type}") from None
    return values
