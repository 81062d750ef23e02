"""One connection to a database, and the tag that it wears."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from itertools import islice
from typing import Any, Self, TypeAlias, TypeVar

from qanat.connectors.contract import Activity, Fence
from qanat.data.table import TablePath
from qanat.data.zones import zone_named
from qanat.model.errors import JobError

LOCK_SECONDS = 30
"""How long a save mode or a fence waits for a lock. Writes of rows are bounded by the stall timeout."""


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
