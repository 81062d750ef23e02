"""MySQL's binary JSON, printed as the server prints it."""

from __future__ import annotations

import base64
import struct
from decimal import Decimal
from json.encoder import encode_basestring

from qanat.connectors.cdc.mysql.rows import decimals, times

_SMALL_OBJECT, _LARGE_OBJECT, _SMALL_ARRAY, _LARGE_ARRAY, _LITERAL = range(5)
_DOUBLE, _STRING, _OPAQUE = 11, 12, 15
_LITERALS = ("null", "true", "false")
_INTEGERS = {kind: struct.Struct(f"<{code}") for kind, code in enumerate("hHiIqQ", start=5)}
_INLINE_IF_SMALL = {_LITERAL, 5, 6}
_INLINE_IF_LARGE = _INLINE_IF_SMALL | {7, 8}
_TIMESTAMP, _DATE, _TIME, _DATETIME, _VAR_STRING, _DECIMAL = 7, 10, 11, 12, 253, 246
_PLAIN_DIGITS = 15


def json_text(data: bytes) -> str:
    """An empty value is what a NOT NULL column holds when it was given none."""
    return _value(data, data[0], 1) if data else "null"


def _value(data: bytes, kind: int, at: int) -> str:
    if kind == _STRING:
        return encode_basestring(_sized(data, at).decode())
    if kind in _INTEGERS:
        return str(_INTEGERS[kind].unpack_from(data, at)[0])
    if kind <= _LARGE_ARRAY:
        return _container(data, kind, at)
    if kind == _LITERAL:
        return _LITERALS[data[at]]
    if kind == _DOUBLE:
        return _double(struct.unpack_from("<d", data, at)[0])
    if kind == _OPAQUE:
        return _opaque(data[at], _sized(data, at + 1))
    raise ValueError(f"a JSON value has the unknown type {kind}")


def _container(data: bytes, kind: int, start: int) -> str:
    """A count, a size, an entry for each key, an entry for each value, and then what the entries point to."""
    is_large = kind in (_LARGE_OBJECT, _LARGE_ARRAY)
    code, width, inline = ("I", 4, _INLINE_IF_LARGE) if is_large else ("H", 2, _INLINE_IF_SMALL)
    [count] = struct.unpack_from(f"<{code}", data, start)
    keys_at = start + 2 * width
    values_at = keys_at + (count * (width + 2) if kind <= _LARGE_OBJECT else 0)
    entries = struct.iter_unpack(f"<B{code}", data[values_at : values_at + count * (width + 1)])
    values = [
        _value(data, own, values_at + number * (width + 1) + 1 if own in inline else start + offset)
        for number, (own, offset) in enumerate(entries)
    ]
    if kind > _LARGE_OBJECT:
        return f"[{', '.join(values)}]"
    keys = (
        data[start + at : start + at + size] for at, size in struct.iter_unpack(f"<{code}H", data[keys_at:values_at])
    )
    pairs = [f"{encode_basestring(key.decode())}: {value}" for key, value in zip(keys, values, strict=True)]
    return f"{{{', '.join(pairs)}}}"


def _sized(data: bytes, at: int) -> bytes:
    """Its length comes first, seven bits to a byte."""
    size = shift = 0
    while data[at] & 0x80:
        size, shift, at = size | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return data[at + 1 : at + 1 + (size | data[at] << shift)]


def _double(value: float) -> str:
    if 1e-4 <= abs(value) < 1e15 or not value:
        return repr(value)
    shortest = Decimal(repr(value)).normalize()
    whole_digits = shortest.adjusted() + 1
    if whole_digits > -_PLAIN_DIGITS and (whole_digits <= _PLAIN_DIGITS or value != int(value)):
        return f"{shortest:f}"
    return f"{shortest:e}".replace("+", "")


def _opaque(field_type: int, data: bytes) -> str:
    """A value of an SQL type that JSON lacks."""
    if field_type == _DECIMAL:
        return decimals.text_of(data[2:], data[0], data[1])
    if field_type in (_TIME, _DATE, _DATETIME, _TIMESTAMP):
        packed = int.from_bytes(data, "little", signed=True)
        said = times.time_text(packed, 6) if field_type == _TIME else times.datetime_text(packed, 6)
        return f'"{said[:10] if field_type == _DATE else said}"'
    if field_type == _VAR_STRING:
        return encode_basestring(data.decode())
    return encode_basestring(f"base64:type{field_type}:{base64.encodebytes(data).decode().rstrip()}")
