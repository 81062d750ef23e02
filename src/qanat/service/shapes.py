"""What a client asks and is told, through the store or over HTTP. The keys are public: add to them, and change none.

Times are ISO 8601 with an offset. Nothing here loads the store's libraries.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from typing_extensions import TypedDict  # Before Python 3.12, pydantic can describe no other.

from qanat.jobfile.tree import Document
from qanat.model.nodes import Role
from qanat.model.records import Phase, RunKind, RunState, StopKind, TaskState

Which: TypeAlias = Literal["all", "live", "ended"]


@dataclass(frozen=True)
class Order:
    """A job as its submitter read it, and what the submitter says beside it."""

    document: Document
    job_id: int | None = None
    name: str | None = None
    priority: int | None = None
    is_resume: bool = False
    """Go on from the checkpoints of `job_id`."""
    has_client: bool = False
    """The job is cancelled unless its lease is renewed."""


class Server(TypedDict):
    version: str
    cluster_name: str


class NodeReport(TypedDict):
    """`slots` is null for dynamic slots. In `trouble` a node says why it cannot start tasks.

    `dask_trouble` only makes them start later.
    """

    id: str
    name: str
    role: Role
    leader: bool
    state: Literal["ready", "draining", "troubled", "silent"]
    trouble: str | None
    dask_trouble: str | None
    slots: int | None
    used_slots: int
    tags: dict[str, str]
    free_bytes: int | None
    host: str
    pid: int
    url: str | None
    version: str
    heard_at: str


class Job(TypedDict):
    """`id` is text because many JSON readers round past 2**53. It may be reused, and `run` never is."""

    id: str
    name: str
    state: RunState
    created_at: str
    started_at: str | None
    ended_at: str | None
    error: str | None
    run: str
    stop: StopKind | None
    seconds: float


class Receipt(Job):
    warnings: list[str]


class Table(TypedDict):
    table: str
    sink: str
    rows: int
    bytes: int
    delivery: str


class Rejects(TypedDict):
    """The bad rows that were set aside, and the table or folder that holds them."""

    rows: int
    place: str | None


class GivenUp(TypedDict):
    """A source's table that the job has gone on without."""

    table: str
    error: str


class Summary(Job):
    rows: int
    rejects: Rejects
    given_up: list[GivenUp]
    unsettled: bool
    tables: list[Table]


class Traffic(TypedDict):
    rows_read: int
    bytes_read: int
    rows_written: int
    bytes_written: int


class TaskName(TypedDict):
    pipeline: int
    task: int


class TaskReport(TaskName):
    phase: Phase
    state: TaskState
    attempts: int
    waiting_for: str | None
    moved: Traffic
    committed: Traffic


class Event(TypedDict):
    at: str
    message: str


class Lag(TypedDict):
    """How far a stream's targets are behind its sources. A log counts in bytes, and a queue in messages."""

    seconds: float
    bytes: int | None
    messages: int | None


class Report(Summary):
    """`committed` is exact. `moved` adds what running tasks have reported since, and falls if they roll back."""

    waiting_for: str | None
    moved: Traffic
    committed: Traffic
    lag: Lag | None
    tasks: list[TaskReport]
    history: list[Event]


class Waiting(TypedDict):
    """What a job's tasks or a workflow's steps wait for, or the whole run if both are empty, and what happens next."""

    tasks: list[TaskName]
    steps: list[str]
    what: str
    since: str | None
    then: str
    then_at: str | None
    blocking_jobs: list[str]


class Explanation(Job):
    """A live job has `waits`. One that ended without finishing has `cause` and `fix`."""

    kind: RunKind
    asked_at: str
    waits: list[Waiting]
    lag: Lag | None
    cause: str | None
    fix: str | None


class CursorEntry(TypedDict):
    """Every row of the table up to `value` has been committed. A table with no `column` is copied whole each time.

    `unfinished_job` runs, or has failed: then the next run takes over what it left.
    """

    name: str
    table: str
    column: str | None
    value: str | None
    changed_at: str
    unfinished_job: str | None


def time_text(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat("T", "milliseconds")


def time_or_none(seconds: float | None) -> str | None:
    return None if seconds is None else time_text(seconds)


def epoch_seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
