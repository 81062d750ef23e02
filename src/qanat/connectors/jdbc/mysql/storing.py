"""What MySQL makes of the values that it is sent. Where only the server knows, it is asked."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.jdbc.mysql import encoding, types
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.data import text
from qanat.data.piecewise import by_case, for_each_distinct
from qanat.data.table import Column
from qanat.data.types import TEMPORALS, Kind

_VALUES_A_QUERY = 500
_BYTES_A_QUERY = 256 << 10
_MOMENT = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
_STORED_FORMS = {
    Kind.DATE: r"^\d{4}-\d\d-\d\d$",
    Kind.TIME: r"^-?(\d\d|[1-9]\d\d):\d\d:\d\d$",
    Kind.TIMESTAMP: rf"^{_MOMENT}(\.\d+)?$",
    Kind.TIMESTAMP_TZ: rf"^{_MOMENT}(\.\d+)?\+00:00$|^0000-00-00 00:00:00(\.0+)?$",
}


def as_stored(session: MySqlSession, values: pa.Array, column: Column) -> pa.Array:
    kind, base = column.type.kind, types.base_name(column.native)
    if kind is Kind.TIMESTAMP_TZ and pa.types.is_timestamp(values.type) and not values.type.tz:
        values = text.render(values)
    if base == "bit" and pa.types.is_binary(values.type):
        return for_each_distinct(values, lambda bits: bits.lstrip(b"\0").rjust(column.length, b"\0"), pa.binary())
    if not text.is_text(values) or values.null_count == len(values):
        return values
    if kind in TEMPORALS:
        is_stored_form = pc.match_substring_regex(values, _STORED_FORMS[kind])
        return by_case(is_stored_form, values, lambda usual: usual, partial(_asked_times, session, column))
    match base:
        case "char":
            return pc.ascii_rtrim(values, " ")
        case "set":
            return for_each_distinct(values, partial(_in_order, types.members_of(column.native or "")), pa.string())
        case "json" | "uuid" | "inet4" | "inet6":
            return _asked(session, f"CAST({{0}} AS {base})", values)
    return values


def _in_order(members: list[str], chosen: str) -> str:
    def place(member: str) -> int:
        listed = types.as_listed(member)
        return members.index(listed) if listed in members else 0

    return ",".join(sorted(dict.fromkeys(chosen.split(",")), key=place))


def _asked_times(session: MySqlSession, column: Column, values: pa.Array) -> pa.Array:
    casts = {
        Kind.DATE: "CAST({0} AS DATE)",
        Kind.TIME: f"CAST({{0}} AS TIME({column.scale}))",
        Kind.TIMESTAMP: f"CAST({{0}} AS DATETIME({column.scale}))",
        Kind.TIMESTAMP_TZ: f"CONCAT(CONVERT_TZ(CAST({{0}} AS DATETIME({column.scale})), @@time_zone, '+00:00'), "
        f"'{text.UTC_SUFFIX}')",
    }
    return _asked(session, casts[column.type.kind], encoding.words(values, column))


def _asked(session: MySqlSession, cast: str, values: pa.Array) -> pa.Array:
    """A value that the server makes nothing of stays as it is, and so equals none that is stored."""
    encoded = values.dictionary_encode()
    answers: list[str | None] = []
    for literals in _in_groups(list(map(session.literal, encoded.dictionary.to_pylist()))):
        answers += session.query("SELECT " + ", ".join(f"CAST({cast.format(each)} AS CHAR) v" for each in literals))[0]
    return pc.coalesce(pa.array(answers, pa.string()).take(encoded.indices), values)


def _in_groups(literals: list[str]) -> Iterator[list[str]]:
    group: list[str] = []
    size = 0
    for literal in literals:
        if group and (len(group) == _VALUES_A_QUERY or size + len(literal) > _BYTES_A_QUERY):
            yield group
            group, size = [], 0
        group.append(literal)
        size += len(literal)
    if group:
        yield group
