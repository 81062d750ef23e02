"""What capture asks of a database's log. The snapshot, the position and the policies are the same for all of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.jdbc.session import Session
from qanat.data.batch import Batch
from qanat.data.table import TablePath
from qanat.model.errors import JobError
from qanat.model.json import Json

Point: TypeAlias = Json
"""A place in the log from which reading can go on. It is stored."""
View: TypeAlias = Json
"""The transactions that a query could see at some moment. It is stored."""

QUIET_SECONDS = 0.1
SILENCE_SECONDS = 60
"""A server that sends not even a heartbeat for this long is taken for dead."""


class LostLog(JobError):
    """The server no longer has the changes that follow a point. The caller adds the way out."""


class Fault(NamedTuple):
    cause: str
    fix: str
    """The statement or setting that mends it."""
    is_fatal: bool = True


class Begin(NamedTuple):
    transaction: Any
    """For `Log.holds`."""
    time: float
    """Of its commit, by the server's clock."""


class Rows(NamedTuple):
    """Some changes to one table, for `Log.decode`. Both halves of an update are in the same entry."""

    table_id: str
    encoded: Any
    size: int
    """In bytes."""
    least_rows: int = 1


class Boundary(NamedTuple):
    """No transaction is open: one has committed, or the server has said how far it has read."""

    point: Point


@dataclass(frozen=True)
class Altered:
    """Tables have changed other than by rows. Reading from `point` gives what follows, also within a transaction."""

    point: Point
    redefined: tuple[Definition, ...] = ()
    stale: tuple[str, ...] = ()
    """Tables whose values may have changed in a way that neither the log nor `Definition.fills` shows."""
    emptied: tuple[str, ...] = ()
    gone: dict[str, str] = field(default_factory=dict)
    """Tables that were dropped, renamed, replaced, or changed in a way that cannot be followed, with what happened."""
    may_add_tables: bool = False


Entry: TypeAlias = Begin | Rows | Boundary | Altered | None
"""None: nothing has come for `QUIET_SECONDS`."""


class Watch(Protocol):
    """Which tables are followed. The answers change as entries are taken."""

    def definition(self, table_id: str) -> Definition | None:
        """None if the table is of no interest in the transaction that has begun."""

    def definitions(self) -> Sequence[Definition]:
        """Of the tables that are of interest from here on."""


class Stream(ABC):
    """The log from some point on, over a connection of its own. It is read by one thread, with pauses of any length."""

    @abstractmethod
    def __iter__(self) -> Iterator[Entry]:
        """Endless. Every transaction gives a `Begin` before its `Rows` and `Altered`, and ends with a `Boundary`."""

    def acknowledge(self, point: Point) -> None:  # noqa: B027
        """The server may forget all before it. Called from another thread; passed on by `close` at the latest."""

    @abstractmethod
    def close(self) -> None: ...


@dataclass(frozen=True)
class Sight:
    view: View
    doubtful: Sequence[Rows] = ()
    """The last changes to the table that `view` holds, in order. The query may not see them."""


@dataclass(frozen=True)
class Place:
    """Where a user says to start or stop. With nothing set, it is the oldest point that the server has."""

    file: str | None = None
    offset: int | None = None
    gtids: str | None = None
    time_ms: int | None = None


S = TypeVar("S", bound=Session)


class Log(ABC, Generic[S]):
    """Only `retain`, `release`, `give_up` and `Stream.acknowledge` change anything on the server."""

    shows_new_tables = True
    """By `Altered.may_add_tables`. If not, the catalog is asked every few seconds."""

    def __init__(self, session: S) -> None:
        self.session = session

    @abstractmethod
    def server_faults(self) -> list[Fault]:
        """Every missing setting and grant."""

    @abstractmethod
    def table_faults(self, path: TablePath) -> list[Fault]:
        """Whatever would keep a change to this table, or one of its columns, from the log or from this account."""

    @abstractmethod
    def define(self, path: TablePath) -> Definition | None:
        """From the catalog. None if there is no such table."""

    @abstractmethod
    def is_current(self, definition: Definition) -> bool:
        """Whether the table has just these columns now. Asked in the transaction of `sight` or `hold_still`."""

    def is_retained(self) -> bool:
        """Whether the server already keeps a log for us."""
        return True

    def retain(self, paths: Sequence[TablePath], *, may_start_afresh: bool) -> None:
        """Have the server log these tables' changes from now on, and keep them for us. May be repeated.

        With `may_start_afresh`, nothing older is needed, so a lost hold on the log can be replaced.
        """

    def release(self, paths: Sequence[TablePath]) -> None:
        """These tables are no longer followed."""

    def give_up(self) -> list[str]:
        """Have the server keep nothing more for this job. Returns what was dropped."""
        return []

    @abstractmethod
    def pin(self) -> tuple[View, Point]:
        """The present, and a point before every transaction that it does not hold.

        Any later query sees all that the view holds, and all that a stream of this log has given so far.
        """

    @abstractmethod
    def locate(self, place: Place) -> Point:
        """Before the first transaction at or after that place."""

    @abstractmethod
    def head(self) -> Point:
        """The end of the log. Asked about once a second."""

    @abstractmethod
    def has_reached(self, point: Point, goal: Point | View) -> bool:
        """Whether every transaction before a point, or of a view, lies before `point`. No I/O."""

    @abstractmethod
    def holds(self, view: View, transaction: Any) -> bool:
        """No I/O."""

    @abstractmethod
    def bytes_between(self, point: Point, head: Point) -> int | None: ...

    @abstractmethod
    def describe(self, point: Point) -> str:
        """As the server's own tools write it."""

    @abstractmethod
    def hold_still(self, path: TablePath) -> bool:
        """Begin a transaction in which the table's definition cannot change. False if there is no such table.

        It takes only the lock that any query takes. The caller ends it with `session.commit`, in either case.
        """

    @abstractmethod
    def sight(self, definition: Definition) -> Sight | None:
        """As `hold_still`, and all queries of the transaction see one view. None also if it is not `is_current`."""

    @abstractmethod
    def follow(self, after: Point, watch: Watch) -> Stream:
        """Raises `LostLog`, here or from the stream, rather than skip anything."""

    @abstractmethod
    def decode(self, definition: Definition, entries: Sequence[Rows]) -> tuple[Batch, Sequence[int]]:
        """The changes in order, with the values that the Jdbc source would read; and how many rows each entry gave."""
