"""MySQL, MariaDB, and what speaks their protocol."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from qanat.connectors.fitting import Fit
from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.generic import errors, types
from qanat.connectors.jdbc.generic.flavors.standard import KEY_LENGTH, Flavor
from qanat.connectors.jdbc.generic.urls.common import Settings
from qanat.connectors.jdbc.mysql import vetting
from qanat.connectors.jdbc.mysql.errors import CUT_WHEN_READ, error_of
from qanat.connectors.jdbc.session import LOCK_SECONDS
from qanat.data import text
from qanat.data.table import Column, TablePath
from qanat.data.types import TEMPORALS, DataType, Kind, decimal
from qanat.model.errors import JobError

if TYPE_CHECKING:
    from qanat.connectors.jdbc.generic.session import GenericSession

_KINDS = {
    **dict.fromkeys(("bit", "tinyblob", "mediumblob", "longblob"), Kind.BYTES),
    **dict.fromkeys(("tinytext", "mediumtext", "longtext", "json"), Kind.STRING),
    **dict.fromkeys(("smallint unsigned", "mediumint unsigned"), Kind.INT),
    **dict.fromkeys(("tinyint unsigned", "year"), Kind.SMALLINT),
    **dict.fromkeys(("int unsigned", "integer unsigned"), Kind.BIGINT),
    **dict.fromkeys(("bigint unsigned", "decimal unsigned"), Kind.DECIMAL),
    **dict.fromkeys(("float", "float unsigned"), Kind.FLOAT),
    "double unsigned": Kind.DOUBLE,
    "tinyint": Kind.TINYINT,
    "timestamp": Kind.TIMESTAMP_TZ,
}
_BY_CODE = {4: "float", 5: "double", 7: "timestamp(6)", 10: "date", 11: "time(6)", 12: "datetime(6)", 246: "decimal"}
"""The protocol's type codes. They tell neither text from bytes, nor an integer's sign."""
_LONGEST_VARCHAR = 512
_NO_LIMIT = (1 << 64) - 1
_KEPT_MODES = ", ".join(
    f"IF(FIND_IN_SET('{mode}', @@sql_mode), '{mode}', NULL)"
    for mode in ("ANSI_QUOTES", "PIPES_AS_CONCAT", "HIGH_NOT_PRECEDENCE", "NO_UNSIGNED_SUBTRACTION")
)
"""Those of the server's that decide what a user's query means."""
_ENDS_IN_ORDER = re.compile(r"(?is)\bORDER\s+BY\b(?!.*\b(?:LIMIT|OFFSET|FETCH|FOR|LOCK)\b)")


class MySql(Flavor):
    kinds: ClassVar = types.KINDS | _KINDS
    set_up = (
        f"SET sql_mode = CONCAT_WS(',', 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO', {_KEPT_MODES}), "
        f"time_zone = '+00:00', net_write_timeout = 86400, sql_select_limit = {_NO_LIMIT}, sql_safe_updates = 0, "
        "group_concat_max_len = GREATEST(@@group_concat_max_len, @@max_allowed_packet)",
    )
    works_in_utc = True
    lock_waits: ClassVar = {False: "SET lock_wait_timeout = DEFAULT", True: f"SET lock_wait_timeout = {LOCK_SECONDS}"}
    creates_schemas = True
    splits_on_times = True
    widest_decimal = (65, 30)

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self.no_table = " FROM DUAL"

    def connect_arguments(self, address: Address, settings: Settings) -> dict[str, object]:
        return {"charset": "utf8mb4", "connect_timeout": int(address.connect_seconds)}

    def before_closing(self, connection: Any) -> None:
        if result := getattr(connection, "_result", None):  # Or PyMySQL would read on from its closed socket.
            result.unbuffered_active = False

    def fault_of(self, error: Exception) -> errors.Fault:
        if error.args and isinstance(code := error.args[0], int):
            return type(error_of(self.address, code, str(error.args[-1])))
        return super().fault_of(error)

    def home(self, session: GenericSession) -> TablePath:
        return TablePath(session.dialect.default_schema_name, None, "")

    def path_of(self, home: TablePath, database: str, schema: str, name: str) -> TablePath:
        return TablePath(database or schema or home.database, None, name)

    def server(self, session: GenericSession) -> str:
        own = "UUID_SHORT() >> 24" if getattr(session.dialect, "is_mariadb", False) else "@@server_uuid"
        return str(session.query(f"SELECT CONCAT_WS(' ', @@hostname, @@port, {own})")[0][0])

    def can_roll_back(self, session: GenericSession, path: TablePath) -> bool:
        sql = (
            "SELECT e.transactions FROM information_schema.tables t JOIN information_schema.engines e USING (engine) "
            "WHERE t.table_schema = %s AND t.table_name = %s"
        )
        return ("NO",) not in session.query(sql, [path.database, path.name])

    def column_of(self, name: str, native: str) -> Column:
        if members := re.match(r"(?is)(enum|set)(\(.*\))", native):
            return Column(name, DataType(Kind.STRING), native=members[1].lower() + members[2])
        column = super().column_of(name, native)
        base = types.base_name(column.native)
        if base == "bigint unsigned":
            return replace(column, type=decimal(20, 0), length=None, scale=None)
        if base == "bit":
            return replace(column, length=((column.length or 1) + 7) // 8)
        return replace(column, scale=column.scale or 0) if column.type.kind in TEMPORALS - {Kind.DATE} else column

    def describe(self, session: GenericSession, query: str) -> list[Column]:
        with session.cursor_after(f"SELECT * FROM ({query}) qanat_rows LIMIT 0") as cursor:
            return [
                self.column_of(name, _BY_CODE[code]) if code in _BY_CODE else Column(name, DataType(Kind.NULL))
                for name, code, *_ in cursor.description
            ]

    def read_as(self, column: Column, name: str) -> str:
        """The server prints only six digits of a FLOAT, and the driver makes a TIME a duration."""
        return {Kind.FLOAT: f"{name} + 0e0", Kind.TIME: f"CAST({name} AS CHAR)"}.get(column.type.kind, name)

    def in_order(self, query: str, dialect: sa.Dialect) -> str | None:
        is_dropped = getattr(dialect, "is_mariadb", False) and _ENDS_IN_ORDER.search(query)
        return f"({query} LIMIT {_NO_LIMIT}) qanat_rows" if is_dropped else None

    def check_what_was_read(self, session: GenericSession) -> None:
        for _, code, said in session.query("SHOW WARNINGS"):
            if variable := CUT_WHEN_READ.get(code):
                raise JobError(f"the query lost part of a value: {said}", fix=f"raise the server's {variable}")

    def bindable(self, values: pa.Array, column: Column | None) -> list[Any]:
        if column and column.type.kind is Kind.TIMESTAMP_TZ and text.is_text(values):
            values = pc.replace_substring_regex(values, r"\+00:00$", "")  # MariaDB reads no offset. Ours is the same.
        return super().bindable(values, column)

    def suits_executemany(self, sql: str) -> bool:
        """The drivers join the rows of an INSERT, and then fill in no parameter after them."""
        return not re.search(r"(?is)\bON\s+DUPLICATE\b.*%s", sql)

    def type_sql(self, column: Column, is_key: bool, dialect: sa.Dialect) -> str:
        kind, digits = column.type.kind, types.fraction_digits(column, 6)
        length = column.length or (KEY_LENGTH if is_key else 0)
        is_short = length and (is_key or length <= _LONGEST_VARCHAR)
        match kind:
            case Kind.TIME | Kind.TIMESTAMP | Kind.TIMESTAMP_TZ:
                return f"{ {Kind.TIME: 'TIME', Kind.TIMESTAMP: 'DATETIME'}.get(kind, 'TIMESTAMP') }({digits})"
            case Kind.BYTES | Kind.BINARY_VECTOR:
                return f"VARBINARY({length})" if is_short else "LONGBLOB"
            case Kind.FLOAT:
                return "FLOAT"
            case _ if kind is Kind.STRING or not self.can_index(column):
                # Keys that differ only in case or in trailing spaces must stay apart.
                exact = "utf8mb4_nopad_bin" if getattr(dialect, "is_mariadb", False) else "utf8mb4_0900_bin"
                is_old = (dialect.server_version_info or (8,)) < (8,)
                collation = f" COLLATE {'utf8mb4_bin' if is_old else exact}" if is_key else ""
                return f"{f'VARCHAR({length})' if is_short else 'LONGTEXT'} CHARACTER SET utf8mb4{collation}"
        return super().type_sql(column, is_key, dialect)

    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        return vetting.vet(values, how)
