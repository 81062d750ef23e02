"""SeaTunnel's JSON encoding of values. A value that does not fit its type is refused, never changed.

A *typed value* is what Arrow's `to_pylist` gives: a row is a dict and a map is a list of pairs. A time
or timestamp that needs more than microseconds is its text, which makes its column verbatim (see `Batch`).
Arrow is imported only where arrays are made, because options are validated with these rules.
"""

from __future__ import annotations

import base64
import json
import math
import re
import struct
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time
from decimal import Context, Decimal, DecimalException, Inexact, InvalidOperation
from typing import TYPE_CHECKING, Any, TypeAlias

from qanat.data.types import TEMPORALS, DataType, Kind, array_of, map_of
from qanat.model.json import Json

if TYPE_CHECKING:
    import pyarrow as pa

Value: TypeAlias = Any

INTEGER_BITS = {Kind.TINYINT: 8, Kind.SMALLINT: 16, Kind.INT: 32, Kind.BIGINT: 64}

_FLOATS = array_of(DataType(Kind.FLOAT))
_VECTOR_LAYOUTS = {
    Kind.BINARY_VECTOR: DataType(Kind.BYTES),
    Kind.FLOAT_VECTOR: _FLOATS,
    Kind.FLOAT16_VECTOR: _FLOATS,
    Kind.BFLOAT16_VECTOR: _FLOATS,
    Kind.SPARSE_FLOAT_VECTOR: map_of(DataType(Kind.INT), DataType(Kind.FLOAT)),
}
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,9})?", re.ASCII)
_DATES = (
    r"(?P<year>\d{4})(?P<sign>[-/.])(?P<month>\d\d?)(?P=sign)(?P<day>\d\d?)",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
)
_TIME = r"(?P<hour>\d\d?):(?P<minute>\d\d)(:(?P<second>\d\d)(\.(?P<fraction>\d{1,9}))?)?"
_OFFSET = r" ?(?P<offset>Z|[+-]\d\d(:?\d\d){0,2})"
_TEMPORAL_FORMS = {
    Kind.DATE: ("2024-12-31", _DATES),
    Kind.TIME: ("23:59:58.5", (_TIME,)),
    Kind.TIMESTAMP: ("2024-12-31T23:59:58.5", tuple(f"{day}[T ]{_TIME}" for day in _DATES)),
    Kind.TIMESTAMP_TZ: ("2024-12-31T23:59:58.5+08:00", tuple(f"{day}[T ]{_TIME}{_OFFSET}" for day in _DATES)),
}


class Misfit(ValueError):
    """A JSON value is not a value of its type. `path` leads to it through the JSON that was given."""

    code = "COMMON-02"

    def __init__(self, cause: str, *path: str | int, fix: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path = path
        self.fix = fix

    @property
    def steps(self) -> str:
        """`path` as it follows a column's name: `.tags[2]`."""
        return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)


def layout_of(type_: DataType) -> DataType:
    """A vector's values are those of a plainer type. Any other type is its own layout."""
    return _VECTOR_LAYOUTS.get(type_.kind, type_)


def read_value(given: Json, type_: DataType) -> Value:
    """The typed value of a column. A number may be given as its text, so that it never passes through a float."""
    if given is None:
        return None
    type_ = layout_of(type_)
    try:
        return _READERS[type_.kind](given, type_)
    except Misfit:
        raise
    except (ValueError, OverflowError) as error:
        raise _misfit(given, type_, str(error)) from None


def read_row(given: Json, row: DataType) -> dict[str, Value]:
    """The typed values of a table's row, whose columns are the fields of `row`."""
    return _fields(given, row, read_value)


def to_array(values: Sequence[Value], type_: DataType) -> pa.Array:
    """One column of typed values, verbatim if any of them has to be."""
    import pyarrow as pa

    from qanat.data.batch import arrow_type

    is_verbatim = type_.kind in TEMPORALS and any(isinstance(value, str) for value in values)
    if is_verbatim or (type_.kind is Kind.DECIMAL and type_.precision is None):
        return pa.array([None if v is None else write_text(v, type_).replace("T", " ") for v in values], pa.string())
    return pa.array(values, arrow_type(type_))


def to_values(column: pa.Array) -> list[Value]:
    try:
        return list(column.to_pylist())
    except (OverflowError, ValueError):
        # Arrow and databases have years that Python lacks.
        return list(column.cast("string").to_pylist())


def write_json(value: Value, type_: DataType) -> str:
    """Compact JSON text. Decimals keep every digit; NaN and the infinities, which JSON lacks, are strings."""
    if value is None:
        return "null"
    type_ = layout_of(type_)
    match type_.kind:
        case Kind.ARRAY:
            return "[" + ",".join(write_json(item, type_.children[0]) for item in value) + "]"
        case Kind.MAP:
            keys, items = type_.children
            return "{" + ",".join(f"{_quote(write_text(k, keys))}:{write_json(v, items)}" for k, v in value) + "}"
        case Kind.ROW:
            fields = zip(type_.names, type_.children, strict=True)
            return "{" + ",".join(f"{_quote(name)}:{write_json(value[name], t)}" for name, t in fields) + "}"
    text = write_text(value, type_)
    is_bare = type_.kind is Kind.BOOLEAN or (type_.kind not in (Kind.STRING, Kind.BYTES) and _NUMBER.fullmatch(text))
    return text if is_bare else _quote(text)


def write_text(value: Value, type_: DataType) -> str:
    """A value that is not null, as its JSON without the quotes of a string."""
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case int():
            return str(value)
        case float():
            return _float_text(value, type_)
        case Decimal():
            return format(value, "f")
        case bytes():
            return base64.b64encode(value).decode()
        case datetime() | time():
            is_whole_millis = value.microsecond and not value.microsecond % 1000
            return value.isoformat(timespec="milliseconds" if is_whole_millis else "auto")
        case date():
            return value.isoformat()
    return write_json(value, type_)


def _float_text(value: float, type_: DataType) -> str:
    if not math.isfinite(value):
        return json.dumps(value)
    if type_.kind is Kind.FLOAT:
        # Widened to a double, 3.1 has become 3.0999999046325684: find the fewest digits that still name it.
        for digits in range(6, 10):
            if _to_single(shorter := float(f"{value:.{digits}g}")) == value:
                return repr(shorter)
    return repr(value)


def _to_single(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _misfit(given: Json, type_: DataType, why: str, fix: str | None = None) -> Misfit:
    shown = json.dumps(given, ensure_ascii=False, default=str)
    return Misfit(f"{shown if len(shown) <= 80 else shown[:77] + '...'} does not fit {type_}: {why}", fix=fix)


def _null(given: Json, type_: DataType) -> None:
    raise ValueError("only null does")


def _boolean(given: Json, type_: DataType) -> bool:
    text = str(given).strip().lower()
    if text not in ("true", "false"):
        raise ValueError("it is neither true nor false")
    return text == "true"


def _number(given: Json) -> Decimal:
    if not _NUMBER.fullmatch(text := str(given).strip()):
        raise ValueError("it is not a number")
    return Decimal(text)


def _integer(given: Json, type_: DataType) -> int:
    number = given if type(given) is int else _number(given)
    limit = 1 << (INTEGER_BITS[type_.kind] - 1)
    if not -limit <= number < limit:
        raise ValueError(f"the range is {-limit} to {limit - 1}")
    if number != int(number):
        raise ValueError("it is not a whole number")
    return int(number)


def _float(given: Json, type_: DataType) -> float:
    if given in ("NaN", "Infinity", "-Infinity") or (isinstance(given, float) and not math.isfinite(given)):
        return float(given)
    number = _number(given)
    nearest = _to_single(float(number)) if type_.kind is Kind.FLOAT else float(number)
    if math.isinf(nearest) or (number and not nearest):
        raise ValueError("it is out of range")
    return nearest


def _decimal(given: Json, type_: DataType) -> Decimal:
    number = _number(given)
    if type_.precision is None:
        return number
    scale = type_.scale or 0
    try:
        return number.quantize(
            Decimal(f"1e{-scale}"), context=Context(type_.precision, traps=[Inexact, InvalidOperation])
        )
    except DecimalException:
        raise ValueError(f"that holds {type_.precision - scale} digits before the point and {scale} after") from None


def _string(given: Json, type_: DataType) -> str:
    text = given if isinstance(given, str) else _json_text(given)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise Misfit("a string holds half of a surrogate pair, which is not a character") from None
    return text


def _json_text(given: Json) -> str:
    match given:
        case dict():
            return "{" + ",".join(f"{_quote(key)}:{_json_text(item)}" for key, item in given.items()) + "}"
        case list():
            return "[" + ",".join(map(_json_text, given)) + "]"
        case Decimal():
            return str(given)
    return json.dumps(given, ensure_ascii=False)


def _bytes(given: Json, type_: DataType) -> bytes:
    try:
        return base64.b64decode(given + "=" * (-len(given) % 4), validate=True)
    except (ValueError, TypeError):
        raise ValueError("it is not base64 text") from None


def _temporal(given: Json, type_: DataType) -> date | time | datetime | str:
    example, forms = _TEMPORAL_FORMS[type_.kind]
    text = str(given).strip()
    found = next(filter(None, (re.fullmatch(form, text, re.ASCII) for form in forms)), None)
    if found is None:
        raise _misfit(given, type_, "it is in no known form", fix=f'write it like "{example}"')
    if type_.kind is Kind.DATE:
        return _day(found)
    fraction = (found["fraction"] or "").rstrip("0")
    clock = time(int(found["hour"]), int(found["minute"]), int(found["second"] or 0), int(fraction[:6].ljust(6, "0")))
    moment: time | datetime = clock if type_.kind is Kind.TIME else datetime.combine(_day(found), clock)
    if type_.kind is Kind.TIMESTAMP_TZ:
        moment = datetime.fromisoformat(moment.isoformat() + found["offset"]).astimezone(UTC)
    if len(fraction) <= 6:
        return moment
    return re.sub(r"\.\d+", f".{fraction}", moment.isoformat(timespec="microseconds").replace("T", " "))


def _day(found: re.Match[str]) -> date:
    return date(int(found["year"]), int(found["month"]), int(found["day"]))


def _nested(given: Json, type_: DataType) -> Value:
    value = read_value(given, type_)
    if type_.kind in TEMPORALS and isinstance(value, str):
        raise _misfit(given, type_, "inside an array, map or row it holds 6 digits after the point")
    return value


def _under(step: str | int, read: Callable[[Json, DataType], Value], given: Json, type_: DataType) -> Value:
    try:
        return read(given, type_)
    except Misfit as error:
        raise Misfit(error.cause, step, *error.path, fix=error.fix) from None


def _array(given: Json, type_: DataType) -> list[Value]:
    if not isinstance(given, list):
        raise ValueError("it is not a list")
    return [_under(index, _nested, item, type_.children[0]) for index, item in enumerate(given)]


def _map(given: Json, type_: DataType) -> list[tuple[Value, Value]]:
    if not isinstance(given, dict):
        raise ValueError("it is not an object")
    keys, items = type_.children
    entries = {_under(key, _nested, key, keys): _under(key, _nested, item, items) for key, item in given.items()}
    if len(entries) < len(given):
        raise ValueError(f"two of its keys are the same {keys}")
    return list(entries.items())


def _fields(given: Json, type_: DataType, read: Callable[[Json, DataType], Value] = _nested) -> dict[str, Value]:
    fields = list(zip(type_.names, type_.children, strict=True))
    if isinstance(given, dict):
        return {name: _under(name, read, given.get(name), child) for name, child in fields}
    if not isinstance(given, list):
        raise _misfit(given, type_, "it is neither an object nor a list")
    padded = given + [None] * (len(fields) - len(given))
    return {name: _under(index, read, padded[index], child) for index, (name, child) in enumerate(fields)}


_READERS: dict[Kind, Callable[[Json, DataType], Value]] = {
    Kind.NULL: _null,
    Kind.BOOLEAN: _boolean,
    **dict.fromkeys(INTEGER_BITS, _integer),
    Kind.FLOAT: _float,
    Kind.DOUBLE: _float,
    Kind.DECIMAL: _decimal,
    Kind.STRING: _string,
    Kind.BYTES: _bytes,
    **dict.fromkeys(TEMPORALS, _temporal),
    Kind.ARRAY: _array,
    Kind.MAP: _map,
    Kind.ROW: _fields,
}
