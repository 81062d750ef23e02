"""What a database says of its tables, and the statements that define them."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Generic

from qanat.connectors.jdbc.session import S
from qanat.data.table import Column, Key, Table, TablePath

if TYPE_CHECKING:
    from qanat.connectors.jdbc.swapper import Swapper


class Catalog(ABC, Generic[S]):
    """Tables' definitions, in both directions."""

    tables_a_transaction = sys.maxsize
    """Set where a transaction that touched thousands would use up the server's room for locks."""
    bytes_a_transaction = sys.maxsize
    """Set where a transaction's index entries must fit in memory."""

    def __init__(self, session: S) -> None:
        self.session = session

    @abstractmethod
    def path_of(self, parts: Sequence[str]) -> TablePath:
        """Completes a name of one to three parts."""

    @abstractmethod
    def paths(self) -> list[TablePath]:
        """Every table that the account can see, without the system's own."""

    @abstractmethod
    def table(self, path: TablePath) -> Table | None: ...

    def has_table(self, path: TablePath) -> bool:
        return self.table(path) is not None

    @abstractmethod
    def result_of(self, query: str) -> Table:
        """Its columns, under the path of the table that its first column comes from."""

    def as_found(self, table: Table, source: str) -> Table:
        """The table as its rows are, where they need not match its declaration."""
        return table

    @abstractmethod
    def row_bytes(self, path: TablePath) -> tuple[int | None, int | None]:
        """From statistics, which may be stale: the number of rows, and the bytes of one."""

    @abstractmethod
    def creation(self, table: Table) -> list[str]:
        """The statements that create it. `table.catalog` says whose native types it carries."""

    @abstractmethod
    def declared_type(self, column: Column, table: Table) -> str:
        """What `creation` would give this column of that table."""

    @abstractmethod
    def column_of_type(self, name: str, sql_type: str) -> Column:
        """As it would be if it were declared with this `declared_type`."""

    def dropping(self, path: TablePath) -> str:
        """Of a table that was there a moment ago."""
        return f"DROP TABLE IF EXISTS {self.session.name_of(path)}"

    def addition(self, path: TablePath, name: str, sql_type: str) -> str:
        """The statement that adds a column, which may hold NULL."""
        return f"ALTER TABLE {self.session.name_of(path)} ADD COLUMN {self.session.quote(name)} {sql_type}"

    @abstractmethod
    def has_default(self, path: TablePath, name: str) -> bool:
        """Whether this NOT NULL column gets a value when an insert leaves it out."""

    def default_of(self, column: Column, value: str) -> str | None:
        """A literal that gives an added column exactly this value, if there is one. It spares rewriting every row."""
        return None

    def widening(self, table: Table, column: Column, new_type: str | None, allows_null: bool) -> list[str]:
        """The statements that give an existing column another type, or let it hold NULL. All else about it stays."""
        return []

    def before_dropping(self, table: Table, column: Column) -> list[str]:
        return []

    @abstractmethod
    def has_type(self, sql_type: str) -> bool:
        """Whether a column can have this type, as `sink_types.chosen_type` gives it. Changes nothing."""

    @abstractmethod
    def create_database(self, name: str) -> None:
        """Unless someone else just has."""

    def look_into_missing(self, database: str) -> None:
        """From a session beside it, answer as that database would if it had just been created."""

    def create_namespace(self, path: TablePath) -> None:
        """Within a transaction. Whoever else creates tables here waits until it ends."""

    def may_write(self, path: TablePath, exists: bool) -> bool:
        """Whether the account could create the table, or read and change it. Changes nothing."""
        return True

    @abstractmethod
    def server(self) -> str | None:
        """See `Table.server`."""

    def is_any_emptied_by_crash(self, paths: Sequence[TablePath]) -> bool:
        return False

    def let_crash_empty(self, path: TablePath) -> None:
        raise NotImplementedError

    def indexes_to_build_late(self, table: Table) -> list[Key]:
        """Of those that `creation` would make. A catalog that names any has the next two methods."""
        return []

    def index_creation(self, path: TablePath, key: Key) -> str:
        raise NotImplementedError

    def identity(self, path: TablePath) -> str:
        """Tells a table from an earlier one of the same name."""
        raise NotImplementedError

    def can_roll_back(self, path: TablePath) -> bool:
        return True

    def can_split_on(self, column: Column) -> bool:
        """Whether `ORDER BY` and `<` agree on this column's values, as the reader gives them."""
        return True

    def finds_ranges_quickly(self, table: Table, column: Column) -> bool:
        """Whether a condition on this column spares a scan of the whole table."""
        return any(index.columns[0] == column.name for index in table.keys)

    def empty(self, paths: Sequence[TablePath]) -> None:
        for path in paths:
            self.session.execute(f"TRUNCATE TABLE {self.session.name_of(path)}")

    @abstractmethod
    def swapper(self) -> Swapper[S]: ...

    @abstractmethod
    def create_key_table(self, path: TablePath, columns: Sequence[Column], name: str) -> TablePath:
        """An empty, temporary one with these columns of that table."""

    @abstractmethod
    def unlisted(self, path: TablePath, keys: Table) -> str:
        """The condition for a table's rows that have no match in a filled one from `create_key_table`."""

    def no_rows_of(self, path: TablePath, columns: Sequence[Column]) -> str:
        return f"SELECT {self.session.quote_all(c.name for c in columns)} FROM {self.session.name_of(path)} LIMIT 0"

    def sorted_columns(self, key: Key) -> str:
        return ", ".join(self.session.quote(name) + (" DESC" if name in key.descending else "") for name in key.columns)

    def is_null(self, name: str) -> str:
        return f"{self.session.quote(name)} IS NULL"

    def compare(self, names: Sequence[str], operator: str, literals: Sequence[str]) -> str:
        """`<` or `>=` on a key of several columns, in a form that can use its index."""
        return f"({self.session.quote_all(names)}) {operator} ({', '.join(literals)})"
