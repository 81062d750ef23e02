"""SQL Server, through pymssql or pyodbc. It has never met a server."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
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
from qanat.data.types import TEMPORALS, DataType, Kind, decimal
from qanat.model.errors import BadRow, JobError, TransientError

if TYPE_CHECKING:
    from qanat.connectors.jdbc.generic.session import GenericSession

_KINDS = {
    **dict.fromkeys(("datetime2", "smalldatetime"), Kind.TIMESTAMP),
    **dict.fromkeys(("image", "timestamp", "rowversion"), Kind.BYTES),
    **dict.fromkeys(("ntext", "xml", "uniqueidentifier", "hierarchyid", "sysname"), Kind.STRING),
    **dict.fromkeys(("money", "smallmoney"), Kind.DECIMAL),
    "bit": Kind.BOOLEAN,
    "datetimeoffset": Kind.TIMESTAMP_TZ,
}
_FIXED: dict[str, dict[str, Any]] = {
    "money": {"type": decimal(19, 4)},
    "smallmoney": {"type": decimal(10, 4)},
    "datetime": {"scale": 3},
    "smalldatetime": {"scale": 0},
    "timestamp": {"generated": True},
}
_FAULTS: dict[tuple[int, ...], errors.Fault] = {
    (2601, 2627): KeyConflict,
    (220, 232, 241, 242, 245, 515, 547, 1946, 2628, 8114, 8115, 8152, 8169): BadRow,
    (596, 701, 1204, 1205, 1222, 3960, 6005, 9002, 40197, 40501, 40613, *range(20000, 20100)): TransientError,
    (229, 230, 262, 916, 2760): Denied,
}
_DESCRIPTION = """
    SELECT name, system_type_name, CAST(COLLATIONPROPERTY(collation_name, 'CodePage') AS int), error_message
    FROM sys.dm_exec_describe_first_result_set(%s, NULL, 0) ORDER BY column_ordinal"""
_LONGEST_NVARCHAR, _LONGEST_BINARY, _KEY_LENGTH, _STATEMENTS_AT_ONCE = 4000, 8000, 450, 200


class SqlServer(Flavor):
    kinds: ClassVar = types.KINDS | _KINDS
    set_up = ("SET DATEFORMAT ymd; SET NOCOUNT OFF; SET XACT_ABORT OFF; SET ANSI_WARNINGS ON",)
    works_in_utc = True
    lock_waits: ClassVar = {False: "SET LOCK_TIMEOUT -1", True: f"SET LOCK_TIMEOUT {LOCK_SECONDS * 1000}"}
    creates_schemas = True
    splits_on_times = True

    def connect_arguments(self, address: Address, settings: Settings) -> dict[str, object]:
        if not address.dialect.endswith("pymssql"):
            return {}
        return ({"host": address.locator} if address.locator else {}) | {
            "login_timeout": ceil(settings.connect_seconds or address.connect_seconds),
            "timeout": ceil(settings.socket_seconds or 0),
            "appname": "qanat",
        }

    def fault_of(self, error: Exception) -> errors.Fault:
        first = error.args[0] if error.args else None
        if isinstance(code := first[0] if isinstance(first, tuple) else first, int):
            return next((fault for codes, fault in _FAULTS.items() if code in codes), JobError)
        return super().fault_of(error)

    def home(self, session: GenericSession) -> TablePath:
        [(database, schema)] = session.query("SELECT DB_NAME(), SCHEMA_NAME()")
        return TablePath(database, schema, "")

    def path_of(self, home: TablePath, database: str, schema: str, name: str) -> TablePath:
        return TablePath(database or home.database, schema or home.schema, name)

    def spaces_of(self, path: TablePath) -> list[str]:
        return list(filter(None, (path.database, path.schema)))

    def schema_to_reflect(self, path: TablePath) -> str | None:
        return ".".join(f"[{space}]" for space in self.spaces_of(path))

    def server(self, session: GenericSession) -> str:
        return str(session.query("SELECT CAST(SERVERPROPERTY('ServerName') AS nvarchar(200))")[0][0])

    def column_of(self, name: str, native: str) -> Column:
        column = super().column_of(name, native)
        column = replace(column, **_FIXED.get(column.native or "", {}))
        return replace(column, type=DataType(Kind.STRING)) if column.type.kind is Kind.NULL else column

    def describe(self, session: GenericSession, query: str) -> list[Column]:
        columns = []
        for name, native, page, error in session.query(_DESCRIPTION, [query]):
            if error or not name:
                raise JobError(error or "a column of the query has no name", fix=None if error else "name it with AS")
            is_narrow = types.base_name(native) in ("char", "varchar", "text")
            columns.append(replace(self.column_of(name, native or ""), collation=_codec(page) if is_narrow else None))
        return columns

    def describe_table(self, session: GenericSession, path: TablePath) -> list[Column]:
        return self.describe(session, f"SELECT * FROM {session.name_of(path)}")

    def can_split_on(self, column: Column) -> bool:
        """A VARCHAR may sort otherwise than it compares with Unicode text."""
        return types.base_name(column.native) not in ("char", "varchar") and super().can_split_on(column)

    def read_as(self, column: Column, name: str) -> str:
        """The drivers would drop the seventh digit of a time."""
        if column.type.kind is Kind.TIMESTAMP_TZ:
            return f"CONVERT(varchar(27), CAST(SWITCHOFFSET({name}, 0) AS datetime2), 121) + '+00:00'"
        if column.type.kind in TEMPORALS:
            return f"CONVERT(varchar(27), {name}, 121)"
        return f"CAST({name} AS nvarchar(max))" if column.native in ("xml", "hierarchyid") else name

    def type_sql(self, column: Column, is_key: bool, dialect: sa.Dialect) -> str:
        kind, length = column.type.kind, column.length or (_KEY_LENGTH if is_key else 0)
        match kind:
            case Kind.TIME | Kind.TIMESTAMP | Kind.TIMESTAMP_TZ:
                name = {Kind.TIME: "TIME", Kind.TIMESTAMP: "DATETIME2"}.get(kind, "DATETIMEOFFSET")
                return f"{name}({types.fraction_digits(column, 7)})"
            case Kind.BYTES | Kind.BINARY_VECTOR:
                return f"VARBINARY({length if 0 < length <= _LONGEST_BINARY else 'max'})"
            case Kind.DATE | Kind.FLOAT:
                return "DATE" if kind is Kind.DATE else "REAL"
            case _ if kind is Kind.STRING or not self.can_index(column):
                collation = " COLLATE Latin1_General_100_BIN2" if is_key else ""  # Keys that differ in case stay apart.
                return f"NVARCHAR({length if 0 < length <= _LONGEST_NVARCHAR else 'max'}){collation}"
        return super().type_sql(column, is_key, dialect)

    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        refuse_infinities(values, how)
        refuse_foreign_characters(values, how)
        if how.target.native == "datetime":  # It counts 300ths of a second, and shows them as .000, .003 and .007.
            is_between = pc.match_substring_regex(text.render(values), r"\.\d\d[124-689]")
            how.refuse(is_between, "would be rounded to a 300th of a second", Loss.ROUNDING)
        elif how.target.native == "smalldatetime":
            has_seconds = pc.match_substring_regex(text.render(values), r":\d\d:(?:0[1-9]|[1-5])")
            how.refuse(has_seconds, "would be rounded to a minute", Loss.ROUNDING)
        return values

    def bindable(self, values: pa.Array, column: Column | None) -> list[Any]:
        """pymssql would send a time in milliseconds, and bytes that look like text as text."""
        if pa.types.is_binary(values.type):
            return [None if each is None else bytearray(each) for each in values.to_pylist()]
        return super().bindable(text.render(values) if pa.types.is_temporal(values.type) else values, column)

    def prepare(self, cursor: Any, values: Sequence[pa.Array], columns: Sequence[Column | None]) -> None:
        cursor.arraysize = _STATEMENTS_AT_ONCE  # pymssql sends so many in one round trip.


def _codec(page: int | None) -> str | None:
    try:
        name = codecs.lookup(f"cp{page}").name
    except LookupError:
        return "ascii"
    return None if name == "utf-8" else name
