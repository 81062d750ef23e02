"""Fits values to a column exactly, or says which does not fit.

ClickHouse wraps an integer, clamps a date, cuts a decimal, pads a string and replaces a NULL without a word. So nothing
is left to it: each value is sent in a type from which its own cast can neither fail nor lose anything.
"""

from __future__ import annotations

import json
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.clickhouse import containers, sql_text
from qanat.connectors.clickhouse.native_types import INTEGER, NativeType, data_type
from qanat.connectors.clickhouse.sink.times import Calendar, to_dates, to_instants
from qanat.connectors.fitting import Fit, Misfit, fit
from qanat.connectors.fitting.fit import unlike
from qanat.connectors.losses import Loss
from qanat.data import json_values, text
from qanat.data.batch import arrow_type
from qanat.data.types import DataType, Kind

_OUT_OF_RANGE = "is out of its range"
_WIDEST_INTEGER_DIGITS = 78
_SENT_AS_THEY_ARE = ("Bool", "Float32", "Float64", "Decimal")
_SENT_AS_TEXT = ("String", "FixedString", "UUID", "IPv4", "IPv6", "Enum8", "Enum16", "JSON")
_CONTAINERS = {"Array": pa.types.is_list, "Map": pa.types.is_map, "Tuple": pa.types.is_struct}


def is_writable(native: NativeType) -> bool:
    names = (*_SENT_AS_THEY_ARE, *_SENT_AS_TEXT, "Date", "Date32")
    return all(leaf.name in names or leaf.is_time or INTEGER.fullmatch(leaf.name) for leaf in native.leaves())


def sent_as(leaf: NativeType) -> NativeType | str:
    integer = INTEGER.fullmatch(leaf.name)
    if leaf.name in _SENT_AS_THEY_ARE or (integer and int(integer[2]) <= 64):
        return leaf
    if leaf.is_time and not leaf.has_nanoseconds:
        return "DateTime64(6, 'UTC')"
    return "Date32" if leaf.name in ("Date", "Date32") else "String"


def encoded(values: pa.Array, native: NativeType, how: Fit, calendar: Calendar) -> pa.Array:
    """In the Arrow type that answers to `sent_as`. Raises `Misfit`."""
    if values.null_count and (native.children or not native.is_nullable):
        how.refuse(values.is_null(), "is NULL, which it cannot hold")
    if native.children:
        return _to_container(values, native, how, calendar)
    if integer := INTEGER.fullmatch(native.name):
        return _to_integers(values, int(integer[2]), not integer[1], how)
    if native.is_time:
        return to_instants(values, native, how, calendar)
    if native.name in ("Date", "Date32"):
        return to_dates(values, native, how, calendar)
    if native.name in _SENT_AS_TEXT:
        return _to_strings(values, native, how)
    how = _into(how, data_type(native))
    fitted = fit(values, how)
    if text.is_text(fitted):
        how.refuse(unlike(fitted, r"-?[\d.]+"), "is not a finite number")
    return fitted.cast(arrow_type(how.target.type))


def _into(how: Fit, type_: DataType, length: int | None = None) -> Fit:
    return replace(how, target=replace(how.target, type=type_, length=length))


def _to_integers(values: pa.Array, bits: int, is_signed: bool, how: Fit) -> pa.Array:
    wanted = pa.type_for_alias(f"{'' if is_signed else 'u'}int{bits}") if bits <= 64 else pa.string()
    if bits <= 64 and (pa.types.is_integer(values.type) or pa.types.is_decimal(values.type)):
        with suppress(pa.ArrowInvalid):  # The slow way finds the row.
            return values.cast(wanted)
    if pa.types.is_floating(values.type):
        values = fit(values, _into(how, DataType(Kind.BIGINT)))
    digits = text.render(fit(values, _into(how, DataType(Kind.DECIMAL), _WIDEST_INTEGER_DIGITS)))
    how.refuse(unlike(digits, r"-?\d+"), "is not a whole number")
    allowed = range(-(1 << bits - 1), 1 << bits - 1) if is_signed else range(1 << bits)

    def in_range(number: str) -> str:
        if int(number) not in allowed:
            raise Misfit(0, _OUT_OF_RANGE)
        return str(int(number))

    is_doubtful = unlike(digits, rf"{'-?' if is_signed else ''}\d{{1,{len(str(allowed.stop)) - 1}}}")
    return how.mend(digits, is_doubtful, in_range).cast(wanted)


def _to_strings(values: pa.Array, native: NativeType, how: Fit) -> pa.Array:
    is_binary = native.is_string and arrow_type(how.source.type) == pa.binary()
    strings = values.cast(pa.binary()) if is_binary else fit(values, _into(how, DataType(Kind.STRING)))
    match native.name:
        case "FixedString":
            size, data = int(native.arguments[0]), strings.cast(pa.binary())
            how.refuse(pc.less(pc.binary_length(data), size), f"is shorter than {size} bytes, and would be padded")
            is_cut = how.refuse(
                pc.greater(pc.binary_length(data), size), f"is longer than {size} bytes", Loss.TRUNCATION
            )
            return pc.binary_slice(data, 0, size) if is_cut else data
        case "Enum8" | "Enum16":
            names, numbers = zip(*(member.rsplit("=", 1) for member in native.arguments), strict=True)
            members = pa.array([sql_text.unquoted(name.strip()) for name in names])
            written = pa.array(map(str.strip, numbers)) if pa.types.is_integer(values.type) else members
            places = pc.index_in(strings, written)
            how.refuse(pc.and_(places.is_null(), strings.is_valid()), "is not one of its members")
            return members.take(places)
        case "UUID":
            how.refuse(unlike(strings, r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32}"), "is not a UUID")
        case "IPv4":
            how.refuse(
                unlike(strings, r"\.".join([r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"] * 4)), "is not an IPv4 address"
            )
        case "IPv6":
            _require_each(strings, _read_ipv6, "is not an IP address", how)
        case "JSON":
            _require_each(strings, _read_object, "is not a JSON object", how)
    return strings


def _require_each(strings: pa.Array, read: Callable[[str], object], reason: str, how: Fit) -> None:
    for value in strings.drop_null().unique().to_pylist():
        try:
            read(value)
        except (OSError, ValueError, RecursionError):
            how.refuse(pc.equal(strings, value), reason)


def _read_ipv6(address: str) -> bytes:
    return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)


def _read_object(document: str) -> object:
    return json.loads(document if re.match(r"\s*\{", document) else "", parse_constant=partial(int, base=10))


def _to_container(values: pa.Array, native: NativeType, how: Fit, calendar: Calendar) -> pa.Array:
    if not _CONTAINERS[native.name](values.type):
        how.refuse_type(values)
    layout = json_values.layout_of(how.source.type)
    parts = list(zip(containers.children_of(values), layout.children, strict=True))
    if len(parts) != len(native.children) or (native.field_names and set(native.field_names) != set(layout.names)):
        how.refuse_type(values)
    if native.field_names:
        parts = [parts[layout.names.index(name)] for name in native.field_names]
    try:
        children = [
            encoded(part, child, replace(how, source=replace(how.source, type=type_, native=None)), calendar)
            for (part, type_), child in zip(parts, native.children, strict=True)
        ]
    except Misfit as misfit:
        row = containers.parent_of(values, misfit.row)
        raise Misfit(row, f"has an item that {misfit.reason}", misfit.loss, column=misfit.column) from None
    return containers.with_children(values, children, native.fields)
