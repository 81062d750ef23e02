"""What the engine asks of a connector. `tests/connectors/contract` holds every connector to it.

A connector is an options model (see `options.py`) that builds a `Source` or a `Sink`. Building one
opens nothing. A connector raises `JobError` for what cannot pass and `TransientError` for what may,
and it never retries or reconnects by itself: the engine starts a new attempt from the checkpoint.
"""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, TypeAlias

from qanat.data.table import Table
from qanat.data.table_changes import TableChange
from qanat.model.json import Json
from qanat.model.progress import Checkpoint, Count, Lag

if TYPE_CHECKING:
    from qanat.connectors.readback import ReadBack
    from qanat.data.batch import Batch

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Mark:
    """A checkpoint may fall here. Opening the share `after` this position gives exactly what follows."""

    position: Json
    lag: Lag | None = None
    """Once all before this mark is committed."""
    is_urgent: bool = False
    """A checkpoint must fall here."""


@dataclass(frozen=True)
class SchemaChange:
    """Follows an urgent mark. The sinks apply it, and then `position` is checkpointed."""

    change: TableChange
    position: Json


@dataclass(frozen=True)
class Idle:
    """An endless source is alive and has nothing new. Sent at least once a second."""

    lag: Lag | None = None


@dataclass(frozen=True)
class Reject:
    """A row that is set aside. Like any row, one that a reader gives lies between two marks, and comes once."""

    table_id: str
    reason: str
    origin: str
    """Where a person would find it: `orders.csv:17`."""
    content: str | Batch
    """The text that could not be read, or the one row that was refused (both halves of an update)."""


Event: TypeAlias = "Batch | Mark | SchemaChange | Idle | Reject"


@dataclass(frozen=True)
class Share:
    """One reader's part of a source."""

    work: Json
    estimated_rows: int | None = None
    follows: bool = False
    """It starts when the shares that do not follow have ended, as a log follows a snapshot."""


@dataclass(frozen=True)
class Pace:
    """How a source will be read. Under a rate limit, marks must come this often for checkpoints to be on time."""

    readers: int
    rows_per_mark: int | None = None
    bytes_per_mark: int | None = None


@dataclass(frozen=True)
class Fence:
    """Who is writing. Whatever a lower epoch of the same run and task does later must change nothing."""

    run_id: str
    pipeline: int
    task: int
    """Within the pipeline. Task 0 prepares."""
    epoch: int
    plugin: str
    """The id of the source or sink that is given this fence, such as `Sink[0]`."""
    confirm: Callable[[], None]
    """Asks the store whether this attempt is still the live one, and raises `Fenced` if not."""
    job_id: int = 0
    """For names that users see. It may be reused, so no state hangs on it."""


class Delivery(StrEnum):
    EXACTLY_ONCE = "exactly once"
    ONCE_BY_KEY = "once by key"
    AT_LEAST_ONCE = "at least once"


@dataclass(frozen=True)
class Guarantee:
    delivery: Delivery
    reason: str

    def __str__(self) -> str:
        return f"{self.delivery}: {self.reason}"


@dataclass(frozen=True)
class SinkSetup:
    """What a sink's prepare decided. It is stored, and holds for the rest of the run."""

    guarantee: Guarantee
    state: Json = None


@dataclass(frozen=True)
class Standing:
    """What an incremental source must know of a table's target, before any save mode has run."""

    absorbs_repeats: bool = False
    """A row that comes again replaces the one with its key. Such a sink also has `keep_only`."""
    key: tuple[str, ...] = ()
    """That key, in the names of the table's own columns."""
    starts_afresh: bool = False
    """It does not exist yet, or a save mode will empty or replace it."""
    is_replaced: bool = False
    """By its save mode, so it shows no new row until the run has finished."""
    has_rows: bool | None = None
    """None: the sink cannot tell, and cannot replace them either."""
    place: str | None = None
    """Its name on its server, if another name means another target."""
    written: tuple[str, ...] = ()
    """Those of its columns that the job fills, if it may have others."""
    gained: tuple[str, ...] = ()
    """Those that prepare will add."""


@dataclass(frozen=True)
class Activity:
    """What a server says of a task's connection while no rows move."""

    is_working: bool
    description: str


class Endpoint:
    """What sources and sinks share. Both methods may be called from another thread."""

    def activity(self, fence: Fence) -> Activity | None:
        """Ask the server about this attempt's connection. A query that is working counts as progress."""
        return None

    def end_connections(self, fence: Fence) -> None:
        """End the connections, and so the queries, of this attempt and the task's earlier ones."""


class Reader(ABC):
    @abstractmethod
    def __iter__(self) -> Iterator[Event]:
        """Every batch is followed, sooner or later, by a mark. A bounded reader ends on one."""

    def acknowledge(self, position: Json) -> None:  # noqa: B027
        """Every sink has saved all up to this mark. Called from another thread, and perhaps never."""

    def close(self) -> None:  # noqa: B027
        """Let go of what is held. A killed process never gets here."""


class Source(Endpoint, ABC):
    reads_in_order = False
    """It may be given its tables in another order than it described them, and each share then keeps that order."""

    @abstractmethod
    def describe(self, fence: Fence | None = None) -> Sequence[Table]:
        """The tables that will be read. Changes nothing. There is no fence when a job is only checked."""

    @abstractmethod
    def divide(self, tables: Sequence[Table], pace: Pace, fence: Fence) -> Sequence[Share]:
        """Shares that hold every row once, at most `pace.readers` at a time. Follows `describe`, and is stored."""

    @abstractmethod
    def open(self, tables: Sequence[Table], work: Json, after: Json, fence: Fence) -> Reader:
        """Read a share from just past the mark `after`, or from its start if that is None."""

    def give_up(self) -> list[str]:
        """The job is retired: drop whatever its server keeps for it, and name that."""
        return []

    def take_over(self, work: Json, positions: Sequence[Json]) -> Json:
        """The work of a share that follows, given the last positions of this source's other shares, in order."""
        return work

    def tables_at(self, tables: Sequence[Table], work: Json, position: Json) -> Sequence[Table]:
        """The described tables after the schema changes up to a position. New ones come last, and none goes. No I/O."""
        return tables


class Writer(ABC):
    rows_at_once: int | None = None
    """Set by a writer that is slow by design, since progress and stops are seen only between writes."""
    commits_only_at_the_end = False
    """Then the task has no earlier checkpoint, and a stop rolls all of it back."""

    @abstractmethod
    def write(self, batch: Batch) -> None: ...

    def wants_checkpoint(self) -> bool:
        """At the next mark, before its time: what is uncommitted holds much of something scarce."""
        return False

    def set_rows_aside(self, take: Callable[[Reject], None]) -> None:  # noqa: B027
        """From now on, hand over the rows that the target refuses, and write the rest. One that cannot still fails."""

    def write_rejects(self, batch: Batch) -> None:
        """To the table that `Sink.prepare_rejects` has made, along with the other rows."""
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027
        """Let go of what is held. Never commits or flushes."""


class FlushingWriter(Writer):
    """After a crash it is given again whatever followed the last checkpoint."""

    @abstractmethod
    def flush(self) -> None:
        """Make all that was written durable."""


class TransactionalWriter(Writer):
    """Commits the checkpoint with the rows, so the target always knows where to go on from."""

    @abstractmethod
    def recover(self, recorded: Checkpoint) -> Checkpoint:
        """Shut out earlier epochs and return the target's checkpoint, which wins over the store's `recorded`."""

    def send_held_rows(self) -> None:
        """A checkpoint is near, and must count every row that the target refuses."""

    @abstractmethod
    def commit(self, checkpoint: Checkpoint) -> None:
        """Commit the rows written since the last commit together with this checkpoint, or neither."""


class StagedWriter(Writer):
    """Writes where no reader looks, and shows that only once a checkpoint has listed it.

    Each attempt starts with `publish` and `sweep`. Each checkpoint calls `stage`, `publish` and `sweep`.
    """

    @abstractmethod
    def stage(self, sequence: int) -> Json:
        """Make all that was written durable, and return its receipt for this checkpoint. `close` must spare it."""

    @abstractmethod
    def publish(self, receipt: Json) -> Json:
        """Show what a receipt lists, of this attempt or an earlier one. May be repeated. None lists nothing.

        Returns the receipt to remember in its place, which lists nothing more.
        """

    @abstractmethod
    def sweep(self) -> None:
        """No checkpoint lists anything now: delete what this task has staged under lower epochs."""


class Sink(Endpoint, ABC):
    """`may_hold_checkpoint` is true for at most one sink of a task: only that one may be transactional."""

    @abstractmethod
    def check(self, tables: Sequence[Table], may_hold_checkpoint: bool) -> Guarantee:
        """Raise what prepare would raise, as far as that can be known without changing anything."""

    def statements(self, tables: Sequence[Table]) -> list[str]:
        """What prepare would run to create or alter the targets, for people to read. Changes nothing."""
        return []

    def destination_of(self, table: Table) -> str:
        """The same for any two tables that go to one target. No I/O."""
        return table.id

    def references(self, tables: Sequence[Table]) -> Sequence[tuple[str, str]]:
        """The ids of a child and a parent, wherever a row is refused until its parent is there. Changes nothing."""
        return ()

    def standings(self, tables: Sequence[Table]) -> Mapping[str, Standing]:
        """By table id. Changes nothing."""
        return {table.id: Standing() for table in tables}

    def prepare(self, tables: Sequence[Table], may_hold_checkpoint: bool, fence: Fence) -> SinkSetup:
        """Apply save modes. Runs again if the attempt dies before the result is stored, and never after."""
        return SinkSetup(self.check(tables, may_hold_checkpoint))

    def prepare_rejects(self, rejects: Table, tables: Sequence[Table], fence: Fence) -> Table:
        """Make the table for rejects beside the targets, unless it is there, and give it its whole path."""
        raise NotImplementedError

    def keep_only(self, tables: Sequence[Table], present: Iterable[Batch], fence: Fence) -> Mapping[str, int]:
        """Delete from these tables' targets each row whose key is not among `present`, and count them by target.

        The batches come table by table, and may have only the columns of `Standing.key`. May be repeated.
        """
        raise NotImplementedError

    def read_back(self, tables: Sequence[Table]) -> ReadBack:
        """These tables' targets as they stand, for verifying."""
        raise NotImplementedError

    def check_read_back(self, tables: Sequence[Table]) -> None:
        """Raise what `read_back` would raise even after a run that has succeeded. Changes nothing."""

    @abstractmethod
    def open(self, tables: Sequence[Table], state: Json, fence: Fence) -> Writer:
        """A flushing, transactional or staged writer. After `alter`, the same attempt opens another."""

    def alter(self, change: TableChange, tables: Sequence[Table], state: Json, fence: Fence) -> None:
        """Between two checkpoints, with no writer open. `tables` are those afterwards. May be repeated."""
        if change.kind.empties:
            log.warning("table %s: %s, and this sink keeps the rows that it has", change.table.id, change)

    def finish(self, tables: Sequence[Table], state: Json, totals: Mapping[str, Count], fence: Fence) -> None:
        """Every row of `tables` is in. One that was prepared and is not among them has failed.

        `totals` are exact, by table id, and leave out empty tables. May run twice.
        """
