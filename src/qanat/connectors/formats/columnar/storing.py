"""Turns the columns of batches into what Parquet and ORC store, in which a column has one type throughout."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.columnar.arrays import BadValue, refuse, with_changed_items
from qanat.data import text
from qanat.data.table import Column, Table
from qanat.model.errors import JobError

_SOME_DAY = "1970-01-01 "
_PAST_MICROSECONDS = r"(\.\d{6})\d+"
_NULL_INSTEAD = "change it in the source's query or a transform, or set allow_loss = true to write NULL"
_OTHER_DECIMAL = (
    'set unsized_decimal_type to another "decimal(p, s)" or to string, or set allow_loss = true to round it, '
    "and to write NULL where that is not enough"
)


@contextmanager
def blaming_column(table: Table, column: Column) -> Iterator[None]:
    try:
        yield
    except BadValue as bad:
        raise JobError(bad.cause, at=f"table {table.id}, column {column.name}", fix=bad.fix) from None


def has_nanoseconds(values: pa.Array) -> bool:
    return text.is_text(values) and bool(pc.any(pc.match_substring_regex(values, r"\.\d{6}0*[1-9]")).as_py())


def stored(values: pa.Array, wanted: pa.DataType, allow_loss: bool) -> pa.Array:
    if values.type == wanted:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), wanted)
    if pa.types.is_nested(values.type):
        return _container(values, wanted, allow_loss)
    if pa.types.is_time(values.type) and pa.types.is_timestamp(wanted):
        return values.view(pa.timestamp("us")).cast(wanted)
    texts = text.render(values)
    if pa.types.is_string(wanted):
        return texts
    if pa.types.is_decimal(wanted):
        return _decimals(texts, wanted, allow_loss)
    if pa.types.is_nested(wanted):
        odd = texts.filter(pc.match_substring_regex(texts, r"^(\{\{|\[)"))
        cause = f"{text.shown(odd if len(odd) else texts.drop_null(), 0)} is not an array of the column's type"
        raise BadValue(None, cause, "cast the column to text in the source's query")
    result = _temporals(texts, wanted, allow_loss) if pa.types.is_temporal(wanted) else _others(texts, wanted)
    if not allow_loss:
        refuse(pc.and_(result.is_null(), texts.is_valid()), texts, f"cannot be stored as {wanted}", _NULL_INSTEAD)
    return result


def _container(values: pa.Array, wanted: pa.DataType, allow_loss: bool) -> pa.Array:
    if pa.types.is_struct(wanted):
        fields = [stored(field, own.type, allow_loss) for field, own in zip(values.flatten(), wanted, strict=True)]
        return pa.StructArray.from_arrays(fields, wanted.names, mask=values.is_null())
    types = (wanted.key_type, wanted.item_type) if pa.types.is_map(wanted) else (wanted.value_type,)
    return with_changed_items(values, *(lambda items, type_=type_: stored(items, type_, allow_loss) for type_ in types))


def _temporals(texts: pa.Array, wanted: pa.DataType, allow_loss: bool) -> pa.Array:
    unit = getattr(wanted, "unit", None)
    if unit == "us":
        if not allow_loss:
            reason = "has more than the 6 digits after the second that this file's column holds"
            fix = "make the column a string, or set allow_loss = true to cut it to microseconds"
            refuse(pc.match_substring_regex(texts, r"\.\d{6}0*[1-9]"), texts, reason, fix)
        texts = pc.replace_substring_regex(texts, _PAST_MICROSECONDS, r"\1")
    if unit and not getattr(wanted, "tz", None):
        texts = pc.replace_substring_regex(texts, r"^(\d\d:)", rf"{_SOME_DAY}\1")
    if pa.types.is_time(wanted):
        return _cast_or_null(texts, pa.timestamp(unit)).cast(wanted)
    return _cast_or_null(texts, wanted)


def _others(texts: pa.Array, wanted: pa.DataType) -> pa.Array:
    if pa.types.is_boolean(wanted):
        texts = pc.replace_substring_regex(pc.replace_substring_regex(texts, "^t$", "1"), "^f$", "0")
    # Arrow would read 0x10 as 16.
    return _cast_or_null(pc.if_else(pc.match_substring(texts, "x", ignore_case=True), None, texts), wanted)


def _cast_or_null(texts: pa.Array, wanted: pa.DataType) -> pa.Array:
    def halving(part: pa.Array) -> pa.Array:
        try:
            return part.cast(wanted)
        except pa.ArrowInvalid:
            half = len(part) // 2
            return pa.concat_arrays([halving(part[:half]), halving(part[half:])]) if half else pa.nulls(1, wanted)

    distinct = texts.dictionary_encode()
    return halving(distinct.dictionary).take(distinct.indices)


def _decimals(texts: pa.Array, wanted: pa.DataType, allow_loss: bool) -> pa.Array:
    """Arrow's cast wraps round when it is given too many digits, so it gets only those that surely fit."""
    whole_digits = wanted.precision - wanted.scale
    whole = rf"\d{{1,{whole_digits}}}" if whole_digits else "0"
    fraction = rf"(\.\d{{1,{wanted.scale}}})?" if wanted.scale else ""
    is_odd = pc.fill_null(pc.invert(pc.match_substring_regex(texts, f"^-?{whole}{fraction}$")), False)
    if is_odd.true_count:
        odd = texts.filter(is_odd).dictionary_encode()
        fitted = pa.array([_fitted(number, wanted, allow_loss) for number in odd.dictionary.to_pylist()], pa.string())
        if not allow_loss:
            name = f"decimal({wanted.precision}, {wanted.scale})"
            refuse(fitted.is_null(), odd.dictionary, f"does not fit {name}", _OTHER_DECIMAL)
        texts = pc.replace_with_mask(texts, is_odd, fitted.take(odd.indices))
    return texts.cast(wanted)


def _fitted(written: str, wanted: pa.DataType, may_round: bool) -> str | None:
    try:
        number = Decimal(written)
        rounded = number.quantize(Decimal(f"1e{-wanted.scale}"), ROUND_HALF_UP, Context(wanted.precision))
    except InvalidOperation:
        return None
    return f"{rounded:f}" if rounded.is_finite() and (may_round or rounded == number) else None
