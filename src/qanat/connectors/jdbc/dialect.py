"""What the Jdbc source and sink ask of a database: a session, a catalog, a bulk reader and a bulk loader."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, Self, TypeAlias, TypeVar

import pyarrow as pa

from qanat.connectors.contract import Activity, Fence
from qanat.connectors.fitting import Fit
from qanat.connectors.jdbc.address import Address
from qanat.data.batch import Batch, EncodedBatch
from qanat.data.table import Column, Key, Table, TablePath
from qanat.data.zones import zone_named
from qanat.model.errors import BadRow, JobError

if TYPE_CHECKING:
    from qanat.connectors.jdbc.swapper import Swapper

LOCK_SECONDS = 30
"""How long a save mode or a fence waits for a lock. Writes of rows are bounded by the stall timeout."""
PARENTS_FIRST = (
    "with several readers a row can overtake its parent, so copy again with parallelism = 1. "
    "If this sink does not write the parent's table, copy that first"
)
"""The fix for a row that breaks a foreign key."""


class Denied(JobError):
    """The account lacks a privilege."""


class KeyConflict(BadRow):
    """A row's key is in the table already."""


class MissingDatabase(JobError):
    pass


@dataclass(frozen=True)
class Tag:
    """The name that a connection wears on its server, so that a later attempt can find and end it."""

    task: str
    epoch: int

    @classmethod
    def of(cls, fence: Fence) -> Tag:
        return cls(f"qanat {fence.run_id} {fence.pipeline}.{fence.task}.{fence.plugin}", fence.epoch)

    def __str__(self) -> str:
        return f"{self.task} {self.epoch}"


TextRow: TypeAlias = list[str | None]


@dataclass(frozen=True)
class Result:
    """Of a statement that a user wrote."""

    columns: list[str]
    rows: list[TextRow]
    """Up to a limit."""
    count: int
    """Of the rows that it changed or gave. It passes the limit if rows were left out."""

    @classmethod
    def of(cls, columns: list[str], rows: Iterator[Sequence[object]], limit: int) -> Result:
        """Reads the rest too, so that the statement ends."""
        kept = [list(map(_as_text, row)) for row in islice(rows, limit)]
        return cls(columns, kept, len(kept) + sum(1 for _ in rows))


def _as_text(value: object) -> str | None:
    if not isinstance(value, bytes):
        return None if value is None else str(value)
    try:
        return value.decode()
    except UnicodeError:
        return f"0x{value.hex()}"


class Session(ABC):
    """One connection, in autocommit unless in `transaction`. It raises only Qanat's errors, and never reconnects."""

    now_sql: str
    """The server's time, in whole seconds since 1970."""
    zone: str | None = None
    """The time zone that the URL names."""
    no_table = ""
    """Ends a SELECT that reads no table."""

    @abstractmethod
    def execute(self, sql: str, parameters: Sequence[object] | None = None) -> int:
        """The count of rows matched. With parameters, they are written `%s` and a percent sign is `%%`."""

    @abstractmethod
    def query(self, sql: str, parameters: Sequence[object] | None = None) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def execute_for_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    @abstractmethod
    def run(self, sql: str, values: Sequence[object], limit: int, may_end_early: bool) -> Result:
        """A user's statement of any kind. Only a query that changes nothing `may_end_early`, at the limit."""

    def act_as_any_client(self) -> None:  # noqa: B027
        """Undo the settings that serve a faithful copy, and would change what a user's statement means."""

    @abstractmethod
    def literal(self, value: str | bytes) -> str:
        """For the places where nothing can be bound."""

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Rolls back what is open."""

    def commit(self) -> None:
        self.execute("COMMIT")

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def quote_all(self, names: Iterable[str]) -> str:
        return ", ".join(map(self.quote, names))

    def name_of(self, path: TablePath) -> str:
        space = path.schema or path.database
        return f"{self.quote(space)}.{self.quote(path.name)}" if space else self.quote(path.name)

    def own_name(self, name: str) -> str:
        """For a column of Qanat's own tables whose name some databases reserve."""
        return name

    def limited(self, select: str, count: int) -> str:
        """A SELECT that gives at most so many rows."""
        return f"{select} LIMIT {count}"

    def on_conflict_keep(self, column: str) -> str:
        """Ends an INSERT that leaves an existing row as it is. `column` is any of the table's."""
        return "ON CONFLICT DO NOTHING"

    def server_zone(self) -> tzinfo | None:
        """The zone in which this session shows instants, if it can be named."""
        return None

    def clock_zone(self) -> tzinfo | None:
        """The zone in which a zoneless value names an instant here: the URL's, or else the server's."""
        return zone_named(self.zone) if self.zone else self.server_zone()

    def wear(self, tag: Tag) -> None:  # noqa: B027
        """End the task's connections of lower epochs, and take this tag."""

    def end_connections(self, tag: Tag) -> None:  # noqa: B027
        """End the connections that wear this tag or a lower epoch of it."""

    def activity(self, tag: Tag) -> Activity | None:
        return None

    @property
    def can_serve_again(self) -> bool:
        """Whether `wipe` and `renew` could make it what a new connection would be."""
        return False

    def wipe(self) -> None:  # noqa: B027
        """Let go of all that it has set, made and locked, its tag too."""

    def renew(self, writes: bool) -> bool:
        """After `wipe`. False if a new connection would now differ."""
        return False

    def rest(self) -> None:  # noqa: B027
        """Between transactions: until its next use, hold nothing that keeps other processes out."""

    def abandon(self) -> None:  # noqa: B027
        """The open transaction will never commit, so let go of its locks, if no later attempt can end it."""

    def forgo_savepoints(self) -> None:  # noqa: B027
        """The rest of the transaction will need none."""

    def check_constraints_at_once(self) -> None:  # noqa: B027
        """For the rest of the transaction, so that a statement fails for its own rows."""

    def limit_lock_waits(self, is_limited: bool) -> None:  # noqa: B027
        """To `LOCK_SECONDS`, or back to the server's setting."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """An error leaves it open: such a session is only ever closed."""
        self.begin()
        yield
        self.commit()

    @contextmanager
    def savepoint(self, name: str, undone_by: type[JobError]) -> Iterator[None]:
        """After an error of that kind, the transaction is as it was before, and can go on."""
        self.execute(f"SAVEPOINT {name}")
        try:
            yield
        except undone_by:
            self.execute(f"ROLLBACK TO SAVEPOINT {name}")
            self.execute(f"RELEASE SAVEPOINT {name}")
            raise
        self.execute(f"RELEASE SAVEPOINT {name}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


S = TypeVar("S", bound=Session)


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


@dataclass(frozen=True)
class Selection:
    table: Table
    """With the columns to read."""
    source: str
    """What follows FROM."""
    suffix: str = ""
    """WHERE and ORDER BY."""
    same_as: str | None = None
    """A user's query that gives these very rows, in the order that the user asked for."""
    most_rows: int | None = None

    @property
    def ending(self) -> str:
        """For a database that has LIMIT."""
        return self.suffix if self.most_rows is None else f"{self.suffix} LIMIT {self.most_rows}"


@dataclass(frozen=True)
class Destination:
    """The columns of a table that are written, in the order of the batches."""

    table: Table
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    is_key_unique: bool = False

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def other_names(self) -> list[str]:
        return [name for name in self.names if name not in self.key]

    @property
    def key_only(self) -> Destination:
        return Destination(self.table, tuple(map(self.table.column, self.key)), self.key, self.is_key_unique)


class Loader(ABC, Generic[S]):
    """Bulk writes within the session's transaction. Rows have been through `fitting.fit` and `vet`."""

    binds_lists = False

    def __init__(self, session: S) -> None:
        self.session = session

    @abstractmethod
    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        """Refuse the fitted values that this database in particular would change, or refuse without naming them."""

    @abstractmethod
    def append(self, to: Destination, rows: pa.RecordBatch) -> None: ...

    @abstractmethod
    def upsert(self, to: Destination, rows: pa.RecordBatch) -> None:
        """No key occurs twice in `rows`. A conflict on any other unique key is an error."""

    @abstractmethod
    def delete(self, to: Destination, keys: pa.RecordBatch) -> None: ...

    def takes_as_encoded(self, to: Destination, batch: EncodedBatch) -> bool:
        """Whether the batch's columns, in order, would reach those of `to` unchanged by `append_encoded`."""
        return False

    def append_encoded(self, to: Destination, batch: EncodedBatch) -> None:
        raise NotImplementedError

    def unless_key_is_taken(self, append: Callable[[], None]) -> bool:
        """False, with nothing written, if it is."""
        try:
            with self.session.savepoint("qanat", undone_by=KeyConflict):
                append()
        except KeyConflict:
            return False
        return True

    @abstractmethod
    def run_for_each(self, sql: str, values: Sequence[pa.Array], to: Destination | None) -> None:
        """A user's statement, with one array for each parameter. `to` gives their columns, if those are known."""


@dataclass(frozen=True)
class Dialect(Generic[S]):
    connect: Callable[[Address, bool], S]
    """The flag: the session will write."""
    catalog: Callable[[S], Catalog[S]]
    read: Callable[[S, Selection], Iterator[Batch]]
    """Streams batches of about `BATCH_BYTES`."""
    loader: Callable[[S], Loader[S]]
    as_stored: Callable[[S, pa.Array, Column], pa.Array] = lambda _session, values, _column: values
    """What a column would give back of values that have been fitted to it. Writes nothing."""
    locks_whole_database: bool = False
    readers_give_way: bool = False
    """Although it does, no reader can hold up a writer that it waits for."""
    holds_nested: bool = False
    """Arrays, maps and rows reach its loader as they are, to be fitted there."""
    holds_any_text: bool = False
    """Any column takes any text, so dates and numbers that arrive as text are stored as they are."""


def dialect_of(address: Address) -> Dialect[Any]:
    dialect: Dialect[Any] = import_module(f"{__package__}.{address.product}.dialect").DIALECT
    return dialect
