"""Kafka Connect's and Debezium's logical types, turned into the JSON that a column of the job's type takes."""

from __future__ import annotations

import base64
import logging
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial

from qanat.connectors.formats.json.connect import CONNECT, DEBEZIUM
from qanat.connectors.kafka.formats.contract import BadMessage
from qanat.data.json_values import layout_of
from qanat.data.types import NUMBERS, DataType, Kind
from qanat.model.json import Json

log = logging.getLogger(__name__)

Convert = Callable[[Json], Json]

_EPOCH = datetime(1970, 1, 1)
_DATES = (CONNECT + "Date", DEBEZIUM + "Date")
_UNITS = {"": 3, "Micro": 6, "Nano": 9}
_TIMES = {CONNECT + "Time": 3, **{f"{DEBEZIUM}{unit}Time": digits for unit, digits in _UNITS.items()}}
_TIMESTAMPS = {CONNECT + "Timestamp": 3, **{f"{DEBEZIUM}{unit}Timestamp": digits for unit, digits in _UNITS.items()}}
_MOMENTS = (Kind.TIMESTAMP, Kind.TIMESTAMP_TZ)
_SURE_SECONDS = {Kind.TIME: (86.4, 86_400), **dict.fromkeys(_MOMENTS, (3e8, 7.3e9))}
"""A count is taken in the one unit that puts it after 00:01:26, or in the years 1979 to 2200."""


def converter(schema: Json, type_: DataType, scale: int | None = None) -> Convert | None:
    """For values that are not null. `schema` is None where the message has none. None: they need no change."""
    type_, schema = layout_of(type_), schema or {}
    name, kind = schema.get("name"), type_.kind
    if kind is Kind.ROW:
        return row_converter(schema, {n: (child, None) for n, child in zip(type_.names, type_.children, strict=True)})
    if kind is Kind.ARRAY:
        item = converter(schema.get("items"), type_.children[0])
        return item and (lambda given: [_apply(item, each) for each in given] if isinstance(given, list) else given)
    if kind is Kind.MAP:
        return partial(_map, converter(schema.get("values"), type_.children[1]))
    if name == CONNECT + "Decimal" and kind is not Kind.BYTES:
        return partial(_decimal, int(schema["parameters"]["scale"]))
    if name == "io.debezium.data.VariableScaleDecimal":
        return lambda given: _decimal(given["scale"], given["value"])
    if kind in NUMBERS:
        is_bits = name == "io.debezium.data.Bits"
        return (lambda given: int.from_bytes(base64.b64decode(given, validate=True), "little")) if is_bits else None
    if kind is Kind.BOOLEAN:
        return lambda given: bool(given) if type(given) is int and given in (0, 1) else given
    if name in _DATES or (name is None and kind is Kind.DATE):
        return partial(_date, kind)
    if name in _TIMES or name in _TIMESTAMPS:
        return partial(_counted, Kind.TIME if name in _TIMES else Kind.TIMESTAMP, kind, (_TIMES | _TIMESTAMPS)[name])
    if kind in _SURE_SECONDS:
        return partial(_counted, kind, kind, None if scale is None else max(3, -(-scale // 3) * 3))
    return None


def row_converter(schema: Json, fields: dict[str, tuple[DataType, int | None]]) -> Convert:
    schemas = {field["field"].lower(): field for field in (schema or {}).get("fields", ())}
    converters = {name.lower(): converter(schemas.get(name.lower()), *column) for name, column in fields.items()}
    unsure = {
        name.lower()
        for name, (type_, scale) in fields.items()
        if type_.kind in _SURE_SECONDS and scale is None and not schemas.get(name.lower(), {}).get("name")
    }

    def convert(given: Json) -> Json:
        if not isinstance(given, dict):
            return given
        row = dict(given)
        for key, value in given.items():
            if unsure and type(value) is int and key.lower() in unsure:
                unsure.remove(key.lower())
                log.warning(
                    "column %s: its unit is guessed, which can misread a small value; give it a columnScale", key
                )
            if value is not None and (change := converters.get(key.lower())):
                try:
                    row[key] = change(value)
                except BadMessage as bad:
                    raise BadMessage(bad.cause, bad.fix, key) from None
                except (ArithmeticError, KeyError, TypeError, ValueError):
                    raise BadMessage(f"{str(value)[:60]} is no value of its type", column=key) from None
        return row

    return convert


def _apply(convert: Convert | None, given: Json) -> Json:
    return given if convert is None or given is None else convert(given)


def _map(item: Convert | None, given: Json) -> Json:
    """Connect writes a map whose keys are not strings as a list of pairs."""
    return {str(key): _apply(item, value) for key, value in (given.items() if isinstance(given, dict) else given)}


def _decimal(scale: int, given: Json) -> Json:
    if not isinstance(given, str):
        return given  # The converter's decimal.format is NUMERIC.
    return f"{Decimal(f'{int.from_bytes(base64.b64decode(given, validate=True), signed=True)}e{-scale}'):f}"


def _date(kind: Kind, given: Json) -> Json:
    if type(given) is not int:
        return given
    day: date = _EPOCH.date() + timedelta(days=given)
    return day.isoformat() + ("T00:00:00" if kind is Kind.TIMESTAMP else "")


def _counted(given_kind: Kind, kind: Kind, digits: int | None, given: Json) -> Json:
    """A count of units since midnight or 1970. An instant in a column without a zone reads as UTC's clock."""
    if type(given) is not int:
        return given.removesuffix("Z") if isinstance(given, str) and kind is not Kind.TIMESTAMP_TZ else given
    digits = digits or _digits_of(given, given_kind)
    seconds, fraction = divmod(given, 10**digits)
    if given_kind is Kind.TIME and not 0 <= seconds < 86_400:
        raise BadMessage(f"{given} is no time of day", "declare the column as bigint")
    written = f"{(_EPOCH + timedelta(seconds=seconds)).isoformat()}.{fraction:0{digits}}"
    return written.partition("T")[2] if given_kind is Kind.TIME else written + "Z" * (kind is Kind.TIMESTAMP_TZ)


def _digits_of(count: int, kind: Kind) -> int:
    least, most = _SURE_SECONDS[kind]
    for digits in _UNITS.values():
        if not count or least * 10**digits <= count < most * 10**digits:
            return digits
    fix = "give the column a columnScale of 3, 6 or 9, or have the messages include their schema"
    raise BadMessage(f"nothing says whether {count} counts milliseconds, microseconds or nanoseconds", fix)
