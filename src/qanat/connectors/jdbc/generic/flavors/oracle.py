"""Oracle, through python-oracledb. It has never met a server."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from importlib import import_module
from math import ceil, log10
from typing import TYPE_CHECKING, Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from qanat.connectors.fitting import Fit
from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.errors import Denied, KeyConflict
from qanat.connectors.jdbc.generic import errors, types
from qanat.connectors.jdbc.generic.flavors.standard import Flavor, refuse_foreign_characters, refuse_infinities
from qanat.connectors.jdbc.generic.urls.common import Settings
from qanat.connectors.jdbc.session import LOCK_SECONDS
from qanat.connectors.losses import Loss
from qanat.data import text
from qanat.data.table import Column, TablePath
from qanat.data.types import INTEGERS, DataType, Kind, decimal
from qanat.model.errors import BadRow, JobError, TransientError

if TYPE_CHECKING:
    from qanat.connectors.jdbc.generic.session import GenericSession

_CLOCK = "SYYYY-MM-DD HH24:MI:SS"
_DIGITS, _FLOAT_SCALE, _LONGEST_VARCHAR, _LONGEST_RAW, _KEY_LENGTH = 38, -127, 4000, 2000, 1000
_KINDS = {
    "date": Kind.TIMESTAMP,
    "float": Kind.DECIMAL,
    "binary_float": Kind.FLOAT,
    "binary_double": Kind.DOUBLE,
    "long raw": Kind.BYTES,
}
_NATIVES = {
    "VARCHAR": "varchar2({size})",
    "NVARCHAR": "nvarchar2({size})",
    "CHAR": "char({size})",
    "NCHAR": "nchar({size})",
    "RAW": "raw({bytes})",
    "LONG_RAW": "long raw",
    "TIMESTAMP": "timestamp({scale})",
    "TIMESTAMP_TZ": "timestamp({scale}) with time zone",
    "TIMESTAMP_LTZ": "timestamp({scale}) with local time zone",
}
_TYPES = {
    Kind.BOOLEAN: "NUMBER(1)",
    Kind.TINYINT: "NUMBER(3)",
    Kind.SMALLINT: "NUMBER(5)",
    Kind.INT: "NUMBER(10)",
    Kind.BIGINT: "NUMBER(19)",
    Kind.FLOAT: "BINARY_FLOAT",
    Kind.DOUBLE: "BINARY_DOUBLE",
    Kind.DATE: "DATE",
    Kind.TIME: "VARCHAR2(20 CHAR)",
}
_CODECS = {"AL32UTF8": None, "UTF8": None, "WE8MSWIN1252": "cp1252", "WE8ISO8859P1": "latin-1", "ZHS16GBK": "gbk"}
_FAULTS: dict[tuple[int, ...], errors.Fault] = {
    (1,): KeyConflict,
    (1400, 1407, 1426, 1438, 1722, 1841, 1843, 1847, 1858, 1861, 2290, 2291, 2292, 12899, 14400): BadRow,
    (54, 60, 1089, 1555, 1653, 1654, 4021, 4031, 8177, 30006, 30036): TransientError,
    (1031, 1950): Denied,
}


class Oracle(Flavor):
    kinds: ClassVar = types.KINDS | _KINDS
    set_up = (
        "ALTER SESSION SET TIME_ZONE = '+00:00' NLS_NUMERIC_CHARACTERS = '.,' NLS_SORT = BINARY NLS_COMP = BINARY "
        f"NLS_CALENDAR = 'GREGORIAN' NLS_DATE_FORMAT = '{_CLOCK}' NLS_TIMESTAMP_FORMAT = '{_CLOCK}.FF' "
        f"NLS_TIMESTAMP_TZ_FORMAT = '{_CLOCK}.FFTZH:TZM' DDL_LOCK_TIMEOUT = {LOCK_SECONDS}",
    )
    works_in_utc = True
    immediate_constraints = "SET CONSTRAINTS ALL IMMEDIATE"
    splits_on_times = True

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self.no_table = " FROM DUAL"

    def connect_arguments(self, address: Address, settings: Settings) -> dict[str, object]:
        arguments: dict[str, object] = {"dsn": address.locator} if address.locator else {}
        seconds = settings.connect_seconds or address.connect_seconds
        return arguments | {"tcp_connect_timeout": seconds, "expire_time": 1}

    def adjust(self, connection: Any, address: Address, settings: Settings) -> None:
        """SQLAlchemy's handler would fetch FLOAT, which is decimal here, and NUMBER(7, -2) as binary floats."""
        others = connection.outputtypehandler

        def handler(cursor: Any, name: str, type_: Any, size: int, precision: int, scale: int) -> Any:
            if type_.name == "DB_TYPE_NUMBER" and precision and scale:
                return cursor.var(Decimal, arraysize=cursor.arraysize)
            return others(cursor, name, type_, size, precision, scale)

        connection.outputtypehandler = handler
        connection.call_timeout = int((settings.socket_seconds or 0) * 1000)

    def fault_of(self, error: Exception) -> errors.Fault:
        code = getattr(error.args[0], "code", None) if error.args else None
        return next(
            (fault for codes, fault in _FAULTS.items() if code in codes), JobError if code else super().fault_of(error)
        )

    def path_of(self, home: TablePath, database: str, schema: str, name: str) -> TablePath:
        return TablePath(None, schema or home.schema, name)

    def server(self, session: GenericSession) -> str:
        names = "SYS_CONTEXT('USERENV', 'DB_UNIQUE_NAME'), SYS_CONTEXT('USERENV', 'CON_NAME')"
        return " ".join(map(str, session.query(f"SELECT {names}, SYS_CONTEXT('USERENV', 'SERVER_HOST') FROM DUAL")[0]))

    def column_of(self, name: str, native: str) -> Column:
        column = super().column_of(name, native)
        if types.base_name(column.native) == "float":  # Its size is in bits.
            return replace(column, type=DataType(Kind.DECIMAL), length=None, scale=None)
        if column.native == "date":
            return replace(column, scale=0)
        if column.type.scale == 0 and (digits := column.type.precision or _DIGITS) <= len(str(2**63)) - 1:
            return replace(column, type=DataType(Kind.INT if digits < len(str(2**31)) else Kind.BIGINT))
        return replace(column, type=DataType(Kind.STRING)) if column.type.kind is Kind.NULL else column

    def describe(self, session: GenericSession, query: str) -> list[Column]:
        """Reflection leaves out the digits of timestamps."""
        with session.cursor_after(f"SELECT * FROM ({query}) qanat_rows WHERE 1 = 0") as cursor:
            return [self.column_of(field[0], native_of(*field[1:6])) for field in cursor.description]

    def describe_table(self, session: GenericSession, path: TablePath) -> list[Column]:
        [(name,)] = session.query("SELECT value FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET'")
        return [
            replace(column, collation=_CODECS.get(name, "ascii"))
            if types.base_name(column.native) in ("varchar2", "char", "clob", "long")
            else column
            for column in self.describe(session, f"SELECT * FROM {session.name_of(path)}")
        ]

    def read_as(self, column: Column, name: str) -> str:
        """The driver would drop nanoseconds and offsets."""
        if column.type.kind is Kind.TIMESTAMP_TZ:
            return f"""LTRIM(TO_CHAR(SYS_EXTRACT_UTC({name}), '{_CLOCK}.FF9"+00:00"'))"""
        if column.type.kind is Kind.TIMESTAMP:
            return f"LTRIM(TO_CHAR({name}, '{_CLOCK}{'' if column.native == 'date' else '.FF9'}'))"
        if column.native == "json":
            return f"JSON_SERIALIZE({name} RETURNING CLOB)"
        return f"TO_CHAR({name})" if (column.native or "").startswith("interval") else name

    def can_split_on(self, column: Column) -> bool:
        return column.native == "number" or super().can_split_on(column)

    def type_sql(self, column: Column, is_key: bool, dialect: sa.Dialect) -> str:
        type_, length = column.type, column.length or (_KEY_LENGTH if is_key else 0)
        match type_.kind:
            case Kind.DECIMAL:
                return (
                    f"NUMBER({type_.precision}, {type_.scale})" if 0 < (type_.precision or 0) <= _DIGITS else "NUMBER"
                )
            case Kind.TIMESTAMP | Kind.TIMESTAMP_TZ:
                # A key cannot be WITH TIME ZONE.
                zone = f" WITH {'LOCAL ' * is_key}TIME ZONE" if type_.kind is Kind.TIMESTAMP_TZ else ""
                return f"TIMESTAMP({types.fraction_digits(column, 9)}){zone}"
            case Kind.BYTES | Kind.BINARY_VECTOR:
                return f"RAW({length})" if 0 < length <= _LONGEST_RAW else "BLOB"
        return _TYPES.get(type_.kind) or (f"VARCHAR2({length} CHAR)" if 0 < length <= _LONGEST_VARCHAR else "CLOB")

    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        target = how.target
        if target.type.kind in (Kind.STRING, Kind.BYTES):
            how.refuse(
                pc.equal(pc.binary_length(values), 0), "is empty, which Oracle stores as NULL", Loss.EMPTY_AS_NULL
            )
            refuse_foreign_characters(values, how)
        elif target.type == DataType(Kind.DECIMAL) and not target.length:
            refuse_infinities(values, how)
            bits = re.fullmatch(r"float\((\d+)\)", target.native or "")
            most = min(_DIGITS, ceil(int(bits[1]) * log10(2))) if bits else _DIGITS
            digits = pc.utf8_trim(pc.replace_substring_regex(text.render(values), r"[eE].*|\D", ""), "0")
            how.refuse(pc.greater(pc.binary_length(digits), most), f"has more than {most} digits", Loss.ROUNDING)
        return values

    def bindable(self, values: pa.Array, column: Column | None) -> list[Any]:
        if pa.types.is_time(values.type):  # Oracle has no such type.
            values = text.render(values)
        elif pa.types.is_boolean(values.type) and not (column and column.native == "boolean"):
            values = values.cast(pa.int8())
        elif column and column.type.kind is Kind.TIMESTAMP_TZ and text.is_text(values):
            values = pc.replace_substring_regex(values, r"(:\d\d:\d\d)([-+])", r"\1.0\2")  # As the format has it.
        return super().bindable(values, column)

    def prepare(self, cursor: Any, values: Sequence[pa.Array], columns: Sequence[Column | None]) -> None:
        driver = import_module("oracledb")
        names = map(bind_type_of, (each.type for each in values), columns)
        cursor.setinputsizes(*(name and getattr(driver, f"DB_TYPE_{name}") for name in names))


def bind_type_of(type_: pa.DataType, column: Column | None) -> str | None:
    """Unless told, the driver binds a timestamp as a DATE, without its fraction, and a float as a NUMBER."""
    native = types.base_name(column.native) if column else ""
    if pa.types.is_timestamp(type_):
        return "DATE" if native == "date" else "TIMESTAMP_TZ" if type_.tz else "TIMESTAMP"
    if pa.types.is_floating(type_):
        return "BINARY_DOUBLE"
    # A CHAR key is found only by a value that is padded as it is.
    return {"char": "CHAR", "nchar": "NCHAR", "nvarchar2": "NVARCHAR", "nclob": "LONG_NVARCHAR"}.get(native)


def native_of(type_: Any, size: int | None, bytes_: int | None, precision: int | None, scale: int | None) -> str:
    """From a cursor's description."""
    name = type_.name.removeprefix("DB_TYPE_")
    if name != "NUMBER":
        return _NATIVES.get(name, name.lower()).format(size=size or 0, bytes=bytes_ or 0, scale=scale or 0)
    return (
        "number"
        if not precision
        else f"float({precision})"
        if scale == _FLOAT_SCALE
        else f"number({precision},{scale})"
    )


def without_narrowing(column: Column) -> Column:
    digits = re.fullmatch(r"number\((\d+),0\)", column.native or "")
    return replace(column, type=decimal(int(digits[1]), 0)) if digits and column.type.kind in INTEGERS else column
