"""PostgreSQL, and what speaks its protocol."""

from __future__ import annotations

import re
from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from qanat.connectors.fitting import Fit
from qanat.connectors.jdbc import address as network
from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.generic import types
from qanat.connectors.jdbc.generic.flavors.standard import Flavor
from qanat.connectors.jdbc.generic.urls.common import Settings
from qanat.connectors.jdbc.postgres.types import type_sql
from qanat.connectors.jdbc.session import LOCK_SECONDS
from qanat.connectors.losses import Loss
from qanat.data import text
from qanat.data.table import Column, TablePath
from qanat.data.types import TEMPORALS, DataType, Kind, decimal

if TYPE_CHECKING:
    from qanat.connectors.jdbc.generic.session import GenericSession

_NO_FILE = "/dev/null/none"
_NAME_BYTES = 63
_ROUNDS_TEXT = re.compile(r"interval[ (]|time\(\d\) with time zone|(.*\(|real|double|money|name|date|time).*\[\]")


class Postgres(Flavor):
    set_up = (
        "SET TimeZone = 'UTC'",
        "SET DateStyle = ISO",
        "SET IntervalStyle = postgres",
        "SET extra_float_digits = 3",
        "SET array_nulls = on",
    )
    works_in_utc = True
    lock_waits: ClassVar = {False: "RESET lock_timeout", True: f"SET lock_timeout = '{LOCK_SECONDS}s'"}
    immediate_constraints = "SET CONSTRAINTS ALL IMMEDIATE"
    creates_schemas = True
    splits_on_times = True

    def connect_arguments(self, address: Address, settings: Settings) -> dict[str, object]:
        if "pg8000" in address.dialect:
            return {}
        arguments: dict[str, object] = {
            "client_encoding": "utf8",
            "connect_timeout": ceil(address.connect_seconds),
            "keepalives_idle": network.KEEPALIVE_IDLE_SECONDS,
            "keepalives_interval": network.KEEPALIVE_INTERVAL_SECONDS,
            "keepalives_count": network.KEEPALIVE_COUNT,
        }
        if address.confinement.is_on:  # Or libpq would offer the worker's own credentials.
            arguments |= dict.fromkeys(("passfile", "sslcert", "sslkey"), _NO_FILE)
            arguments |= {"password": address.password or "", "gssencmode": "disable"}
        return arguments

    def home(self, session: GenericSession) -> TablePath:
        return replace(super().home(session), database=session.query("SELECT current_database()")[0][0])

    def server(self, session: GenericSession) -> str:
        return str(session.query("SELECT extract(epoch FROM pg_postmaster_start_time())")[0][0])

    def column_of(self, name: str, native: str) -> Column:
        """One spelling for each type, whether it comes from reflection or from a query."""
        native = (
            types.plain(native)
            .replace("character varying", "varchar")
            .replace("timestamptz", "timestamp with time zone")
        )
        column = super().column_of(name, native.replace(", ", ",").replace("character", "char"))
        if column.native == "money":
            return replace(column, type=decimal(19, 2))
        return replace(column, type=DataType(Kind.STRING)) if column.type.kind is Kind.NULL else column

    def describe(self, session: GenericSession, query: str) -> list[Column]:
        with session.cursor_after(f"SELECT * FROM ({query}) qanat_rows WHERE 1 = 0") as cursor:
            result = getattr(cursor, "pgresult", None)  # Only psycopg 3 tells the sizes.
            fields = [(each[0], each[1], result.fmod(n) if result else -1) for n, each in enumerate(cursor.description)]
        [natives] = session.query("SELECT " + ", ".join(f"format_type({oid:d}, {size:d})" for _, oid, size in fields))
        return [self.column_of(name, native) for (name, *_), native in zip(fields, natives, strict=True)]

    def describe_table(self, session: GenericSession, path: TablePath) -> list[Column]:
        return self.describe(session, f"SELECT * FROM {session.name_of(path)}")

    def read_as(self, column: Column, name: str) -> str:
        """Python has no infinite times, and would read JSON's numbers as floats."""
        if column.native == "money":
            return f"CAST({name} AS numeric)"
        if column.native in ("inet", "bpchar"):  # A cast would add a mask, or take spaces away.
            return f"CASE WHEN {name} IS NOT NULL THEN concat({name}) END"
        is_known = types.base_name(column.native) in self.kinds
        return name if is_known and column.type.kind not in TEMPORALS else f"CAST({name} AS text)"

    def can_split_on(self, column: Column) -> bool:
        return column.native in ("text", "uuid") or super().can_split_on(column)

    def can_index(self, column: Column) -> bool:
        return column.type.kind is Kind.STRING or super().can_index(column)

    def type_sql(self, column: Column, is_key: bool, dialect: sa.Dialect) -> str:
        return type_sql(column)

    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        if not text.is_text(values):
            return values
        if how.refuse(pc.match_substring(values, "\0"), "holds a NUL character", Loss.NUL_CHARACTERS):
            values = pc.replace_substring(values, "\0", "")
        if how.target.native == "name":
            how.refuse(pc.greater(pc.binary_length(values), _NAME_BYTES), f"is longer than {_NAME_BYTES} bytes")
        is_alike = how.target.native in (how.source.native, type_sql(how.source))
        if not is_alike and _ROUNDS_TEXT.match(how.target.native or ""):
            how.refuse(values.is_valid(), "may be rounded or cut, which only jdbc:postgresql can tell", Loss.ROUNDING)
        return values
