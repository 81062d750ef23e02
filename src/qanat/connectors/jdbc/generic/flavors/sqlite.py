"""SQLite, whose columns hold any value whatever they declare. Its own dialect knows what that means for types."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa
import sqlalchemy as sa

from qanat.connectors.fitting import Fit
from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.errors import Denied, MissingDatabase
from qanat.connectors.jdbc.generic import errors
from qanat.connectors.jdbc.generic.flavors.standard import Flavor
from qanat.connectors.jdbc.generic.urls.common import Settings
from qanat.connectors.jdbc.sqlite import numerals, types
from qanat.connectors.jdbc.sqlite.guard import Guard
from qanat.connectors.jdbc.sqlite.loading import SqliteLoader
from qanat.connectors.jdbc.sqlite.types import Affinity
from qanat.connectors.local_paths import missing_path_fix
from qanat.data import text
from qanat.data.table import Column, TablePath
from qanat.data.types import Kind
from qanat.model.errors import JobError, QanatError, TransientError

if TYPE_CHECKING:
    from qanat.connectors.jdbc.generic.session import GenericSession

_BUSY_SECONDS = 600
_FAULTS: dict[tuple[str, ...], errors.Fault] = {
    ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR"): TransientError,
    ("SQLITE_READONLY", "SQLITE_CANTOPEN"): Denied,
    ("SQLITE_ERROR", "SQLITE_NOTADB", "SQLITE_CORRUPT"): JobError,
}


class Sqlite(Flavor):
    works_in_utc = True
    beginning = "BEGIN IMMEDIATE"
    insert = "INSERT OR ABORT"

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._guard = Guard(address.confinement)

    def connect_arguments(self, address: Address, settings: Settings) -> dict[str, object]:
        if address.database and not os.path.exists(address.database):  # noqa: PTH110 - Never raises.
            fix = missing_path_fix("correct the path in the URL")
            raise MissingDatabase(f"there is no file {address.database}", fix=fix, code="API-04")
        # Left to itself, the driver would begin no transaction for a savepoint, whose release would then commit.
        return {"isolation_level": None, "timeout": _BUSY_SECONDS}

    def adjust(self, connection: Any, address: Address, settings: Settings) -> None:
        connection.set_authorizer(self._guard)

    def refusal(self) -> QanatError | None:
        return self._guard.take_refusal()

    def fault_of(self, error: Exception) -> errors.Fault:
        name = getattr(error, "sqlite_errorname", "")
        return next((fault for names, fault in _FAULTS.items() if name.startswith(names)), super().fault_of(error))

    def path_of(self, home: TablePath, database: str, schema: str, name: str) -> TablePath:
        return TablePath(None, None, name)

    def server(self, session: GenericSession) -> str:
        file = Path(self.address.database or ".").stat()
        return f"{file.st_dev} {file.st_ino}"

    def create_database(self, session: GenericSession, name: str) -> None:
        self.address.confinement.require_path(Path(name).absolute())
        try:
            Path(name).touch()
        except OSError as error:
            raise JobError(f"the file {name} cannot be made: {error.strerror}", fix="check its folder") from None

    def column_of(self, name: str, native: str) -> Column:
        return types.column_of(name, native)

    def describe(self, session: GenericSession, query: str) -> list[Column]:
        """Only a view tells the declared types of a query's columns."""
        session.execute(f"CREATE TEMPORARY VIEW qanat_query AS {query}")
        columns = self.describe_table(session, TablePath(None, None, "qanat_query"))
        session.execute("DROP VIEW temp.qanat_query")
        return columns

    def describe_table(self, session: GenericSession, path: TablePath) -> list[Column]:
        return [
            self.column_of(*row) for row in session.query("SELECT name, type FROM pragma_table_xinfo(%s)", [path.name])
        ]

    def fills_in_null(self, column: Column, primary_key: Sequence[str]) -> bool:
        return list(primary_key) == [column.name] and (column.native or "").upper() == "INTEGER"

    def can_split_on(self, column: Column) -> bool:
        held = types.affinity(column.native), column.type.kind
        return held in ((Affinity.INTEGER, Kind.BIGINT), (Affinity.TEXT, Kind.STRING))

    def can_index(self, column: Column) -> bool:
        return True

    def type_sql(self, column: Column, is_key: bool, dialect: sa.Dialect) -> str:
        return types.type_sql(column)

    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        return SqliteLoader(cast(Any, None)).vet(values, how)  # It needs no session for this.

    def bindable(self, values: pa.Array, column: Column | None) -> list[Any]:
        is_spelled = pa.types.is_decimal(values.type) or pa.types.is_temporal(values.type)
        values = text.render(values) if is_spelled else values
        converts = column and types.affinity(column.native) not in (Affinity.TEXT, Affinity.NONE)
        return numerals.bound(values) if converts and text.is_text(values) else list(values.to_pylist())
