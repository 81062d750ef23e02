"""A database of which nothing is known but its SQLAlchemy dialect."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from qanat.connectors.fitting import Fit
from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.generic import errors, types
from qanat.connectors.jdbc.generic.products import backend_of, connects_to_one_database
from qanat.connectors.jdbc.generic.urls.common import Settings
from qanat.data import text
from qanat.data.table import Column, TablePath
from qanat.data.types import FLOATS, INTEGERS, TEMPORALS, Kind
from qanat.model.errors import JobError, QanatError

if TYPE_CHECKING:
    from qanat.connectors.jdbc.generic.session import GenericSession

KEY_LENGTH = 255
"""Of a key's column whose source gives no length, where the database needs one."""
_NO_TABLE = {"db2": " FROM SYSIBM.SYSDUMMY1", "dm": " FROM DUAL", "hana": " FROM DUMMY"}
_TYPES: dict[Kind, sa.types.TypeEngine[Any]] = {
    Kind.BOOLEAN: sa.Boolean(),
    **dict.fromkeys((Kind.TINYINT, Kind.SMALLINT), sa.SmallInteger()),
    Kind.INT: sa.Integer(),
    Kind.BIGINT: sa.BigInteger(),
    **dict.fromkeys(FLOATS, sa.Double()),
    **dict.fromkeys((Kind.BYTES, Kind.BINARY_VECTOR), sa.LargeBinary()),
    Kind.DATE: sa.Date(),
    Kind.TIME: sa.Time(),
    Kind.TIMESTAMP: sa.DateTime(),
    Kind.TIMESTAMP_TZ: sa.DateTime(timezone=True),
}


class Flavor:
    """One for each session."""

    kinds: ClassVar[Mapping[str, Kind]] = types.KINDS
    set_up: ClassVar[tuple[str, ...]] = ()
    works_in_utc = False
    lock_waits: ClassVar[Mapping[bool, str]] = {}
    """The statements that lift a limit and set one."""
    beginning: str | None = None
    immediate_constraints: str | None = None
    creates_schemas = False
    splits_on_times = False
    insert = "INSERT"
    widest_decimal = (38, 18)

    def __init__(self, address: Address) -> None:
        self.address = address
        self.catalog = f"SQLAlchemy {backend_of(address)}"
        self.no_table = _NO_TABLE.get(backend_of(address), "")

    def connect_arguments(self, address: Address, settings: Settings) -> dict[str, object]:
        """For the driver. The URL's own parameters win."""
        return {}

    def adjust(self, connection: Any, address: Address, settings: Settings) -> None:
        """The driver's connection, once the dialect has set it up."""

    def before_closing(self, connection: Any) -> None:
        pass

    def fault_of(self, error: Exception) -> errors.Fault:
        return errors.standard_fault(error)

    def refusal(self) -> QanatError | None:
        """Our own reason, if it was we who made the last statement fail."""
        return None

    def home(self, session: GenericSession) -> TablePath:
        """Where a bare name is."""
        schema = session.dialect.default_schema_name
        database = self.address.database if connects_to_one_database(self.address) else None
        return TablePath(database, schema and session.statements.stored_name(schema), "")

    def path_of(self, home: TablePath, database: str, schema: str, name: str) -> TablePath:
        """As in SeaTunnel, a `database` that does not choose the connection stands for the schema."""
        if not connects_to_one_database(self.address):
            return TablePath(None, schema or database or home.schema, name)
        if database and database != home.database:
            raise JobError(f"the table {name} is in {database}, and the URL names {home.database}", fix="correct one")
        return TablePath(home.database, schema or home.schema, name)

    def spaces_of(self, path: TablePath) -> list[str]:
        """What comes before a table's name in SQL."""
        return [space] if (space := path.schema or path.database) else []

    def schema_to_reflect(self, path: TablePath) -> str | None:
        return path.schema or path.database

    def server(self, session: GenericSession) -> str:
        """See `Table.server`. Where a native dialect exists, it must be the same as that one's."""
        return str(self.address)

    def create_database(self, session: GenericSession, name: str) -> None:
        raise JobError(f"there is no database {name}", fix="create it")

    def can_roll_back(self, session: GenericSession, path: TablePath) -> bool:
        return True

    def column_of(self, name: str, native: str) -> Column:
        return types.column_of(name, native, self.kinds)

    def describe(self, session: GenericSession, query: str) -> list[Column]:
        """Empty if the driver does not tell. A column of `Kind.NULL` takes its type from its values."""
        return []

    def describe_table(self, session: GenericSession, path: TablePath) -> list[Column]:
        """Where reflection leaves out something of a type."""
        return []

    def fills_in_null(self, column: Column, primary_key: Sequence[str]) -> bool:
        """Whether it passes for nullable, and would get a made-up value in place of NULL."""
        return False

    def can_split_on(self, column: Column) -> bool:
        kind = column.type.kind
        is_time = self.splits_on_times and kind in (Kind.DATE, Kind.TIMESTAMP)
        return kind in INTEGERS or bool(column.type.precision) or is_time or types.is_plain_text(column)

    def can_index(self, column: Column) -> bool:
        is_small = column.type.kind in {*INTEGERS, *FLOATS, *TEMPORALS, Kind.DECIMAL, Kind.BOOLEAN}
        return is_small or (column.type.kind is Kind.STRING and 0 < (column.length or 0) <= KEY_LENGTH)

    def read_as(self, column: Column, name: str) -> str:
        """An expression, where the driver would change the column's own values."""
        return name

    def in_order(self, query: str, dialect: sa.Dialect) -> str | None:
        """What follows FROM, where the server would drop the ORDER BY of a query in brackets."""
        return None

    def check_what_was_read(self, session: GenericSession) -> None:
        """After a result's last row."""

    def type_sql(self, column: Column, is_key: bool, dialect: sa.Dialect) -> str:
        if column.type.kind is Kind.DECIMAL:
            precision, scale = column.type.precision, column.type.scale
            fits = precision and precision <= self.widest_decimal[0]
            return "DECIMAL({}, {})".format(*((precision, scale) if fits else self.widest_decimal))
        length = column.length or (KEY_LENGTH if is_key else None)
        type_ = _TYPES.get(column.type.kind) or (sa.Unicode(length) if length else sa.UnicodeText())
        return type_.compile(dialect)

    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        """See `Loader.vet`."""
        return values

    def bindable(self, values: pa.Array, column: Column | None) -> list[Any]:
        if column and column.type.kind is Kind.DECIMAL and text.is_text(values):
            return [None if each is None else _number(each) for each in values.to_pylist()]
        return objects_in(values)

    def suits_executemany(self, sql: str) -> bool:
        return True

    def prepare(self, cursor: Any, values: Sequence[pa.Array], columns: Sequence[Column | None]) -> None:
        """Before `executemany`."""


def objects_in(values: pa.Array) -> list[Any]:
    if pa.types.is_temporal(values.type):
        try:
            return list(values.to_pylist())
        except (OverflowError, ValueError):  # A year that Python lacks. The server may have it.
            values = text.render(values)
    return list(values.to_pylist())


def _number(digits: str) -> Decimal | str:
    try:
        return Decimal(digits)
    except ArithmeticError:
        return digits  # The server will name it.


def refuse_infinities(values: pa.Array, how: Fit) -> None:
    if pa.types.is_floating(values.type):
        how.refuse(pc.invert(pc.is_finite(values)), "is not a number that this database has")
    elif how.target.type.kind is Kind.DECIMAL and text.is_text(values):
        how.refuse(pc.match_substring_regex(values, "(?i)nan|inf"), "is not a number that this database has")


def refuse_foreign_characters(values: pa.Array, how: Fit) -> None:
    """The server would store a question mark or a look-alike. Here a column's `collation` names Python's codec."""
    if not (codec := how.target.collation) or not text.is_text(values):
        return
    if not pc.all(pc.string_is_ascii(values)).as_py():
        is_foreign = [v is not None and v.encode(codec, "replace").decode(codec) != v for v in values.to_pylist()]
        how.refuse(pa.array(is_foreign), f"has a character that is not in the column's character set, {codec}")
