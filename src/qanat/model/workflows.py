"""Workflows, their runs and their steps, as the store holds them."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from qanat.model.json import Json, require_format
from qanat.model.records import Changes, Papers, Run, RunState
from qanat.model.values import Values, values_from_json, values_to_json

AT_ONCE = 0.0
"""A time for a review that is due by every server's clock."""
IN_ORDER_SECONDS = 1e-6
"""Between the times of runs that are made together, so that they sort as they were made."""
THE_RUN = 0
"""In place of a step's number."""
POOL, TURN, BACKFILL = "pool ", "turn ", "backfill "
"""The name of a gate starts with its kind."""


class ResourceKind(StrEnum):
    CONNECTION = "connection"
    ENVIRONMENT = "environment"
    POOL = "pool"
    CHANNEL = "channel"
    PROJECT = "project"
    SECRET = "secret"


@dataclass(frozen=True)
class Workflow:
    id: str
    project: str
    name: str
    version: int
    digest: str
    """Of that version's definition."""
    is_online: bool
    is_schedule_on: bool
    schedule: str | None
    """Its cron expression, for listings."""
    revision: int = 0
    """Raised by every change, so a decision made from an older row writes nothing."""
    next_tick: float | None = None
    last_tick: float = 0
    missed_until: float = 0
    """The missed ticks up to here are on record."""


@dataclass(frozen=True)
class MissedTicks:
    first: float
    last: float
    count: int
    policy: str


class Trigger(StrEnum):
    MANUAL = "manual"
    SCHEDULE = "schedule"
    BACKFILL = "backfill"
    PARENT = "parent"


@dataclass(frozen=True)
class Start:
    """What a run was started with. It never changes."""

    values: Values = field(default_factory=dict)
    inherited: Values = field(default_factory=dict)
    """From the run of which this is a sub-workflow."""
    steps: tuple[int, ...] | None = None
    """None for all of them."""
    priority: str | None = None
    failure_strategy: str | None = None
    worker_group: str | None = None
    """Each of the three wins over the definition's."""
    chain: int = 0
    """Of its backfill."""
    ancestors: tuple[str, ...] = ()
    """The ids of the workflows above it."""
    is_restricted: bool = False
    """Whoever started it was no admin."""

    def to_json(self) -> Json:
        values = {"values": values_to_json(self.values), "inherited": values_to_json(self.inherited)}
        return {"format": 1, **vars(self), **values}

    @classmethod
    def from_json(cls, stored: Json) -> Start:
        require_format(stored, 1, "workflow run")
        values, inherited = values_from_json(stored["values"]), values_from_json(stored["inherited"])
        steps = None if stored["steps"] is None else tuple(stored["steps"])
        overrides = stored["priority"], stored["failure_strategy"], stored["worker_group"]
        lineage = stored["chain"], tuple(stored["ancestors"]), stored.get("is_restricted", False)
        return cls(values, inherited, steps, *overrides, *lineage)


class Halt(IntEnum):
    """Why no more steps start. A higher one does all that a lower one does."""

    NONE = 0
    PAUSE = 1
    FAILURE = 2
    STOP = 3
    FORCE = 4


@dataclass(frozen=True)
class Course:
    """What a workflow's run has beside its `Run`."""

    workflow_id: str
    version: int
    trigger: Trigger
    logical_time: float
    start: Start = field(default_factory=Start)
    is_dry: bool = False
    backfill: str | None = None
    round: int = 1
    """Each resume, recovery and rerun adds one."""
    round_began_at: float | None = None
    halt: Halt = Halt.NONE
    """The one that its steps have been told of."""
    focus: tuple[int, ...] | None = None
    """The steps that this round runs again, whatever became of the others."""
    is_overdue: bool = False
    outputs: Values = field(default_factory=dict)


def chain_gate(course: Course) -> str:
    return f"{BACKFILL}{course.backfill} {course.start.chain}"


def operation_to_go_on(state: RunState) -> str:
    """With a run that ended without finishing."""
    return "recover" if state is RunState.FAILED else "resume"


class StepState(StrEnum):
    WAITING = "WAITING"
    """For earlier steps. A step that has no row yet is in this state too."""
    READY = "READY"
    DELAYED = "DELAYED"
    QUEUED = "QUEUED"
    """For a place in its pool."""
    RUNNING = "RUNNING"
    """It has a child run."""
    WATCHING = "WATCHING"
    """Other workflows' runs."""
    PAUSED = "PAUSED"
    SUCCEEDED = "SUCCEEDED"
    FORCED = "FORCED"
    FAILED = "FAILED"
    STOPPED = "STOPPED"
    NOT_RUN = "NOT_RUN"
    SKIPPED = "SKIPPED"
    """It is on a branch that was not chosen."""
    DISABLED = "DISABLED"
    LEFT_OUT = "LEFT_OUT"
    """The run was started from other steps."""

    @property
    def is_active(self) -> bool:
        return self in _ACTIVE

    @property
    def has_ended(self) -> bool:
        return self not in _ACTIVE and self not in (StepState.WAITING, StepState.PAUSED)

    @property
    def shown(self) -> StepState:
        """Users see one state for every way of being passed over, and a note that says which."""
        return StepState.SKIPPED if self in (StepState.DISABLED, StepState.LEFT_OUT) else self

    @property
    def lets_pass(self) -> bool:
        """Whether the steps after it may run."""
        return self in (StepState.SUCCEEDED, StepState.FORCED, StepState.DISABLED, StepState.LEFT_OUT)


_ACTIVE = (StepState.READY, StepState.DELAYED, StepState.QUEUED, StepState.RUNNING, StepState.WATCHING)


@dataclass(frozen=True)
class Step:
    number: int
    state: StepState = StepState.WAITING
    earlier_left: int = 0
    """How many of the steps before it have not ended. Deriving it would make a wide join cost its square."""
    review_at: float | None = None
    since: float = 0
    """When it came to this state."""
    started_at: float | None = None
    tries: int = 0
    failures: int = 0
    """Of this round."""
    child_id: str | None = None
    child_job_id: int | None = None
    is_overdue: bool = False
    note: str | None = None
    """Its error, or what else explains its state."""
    values: Values = field(default_factory=dict)
    """The outputs of the steps before it, and once it has succeeded its own."""
    chosen: tuple[int, ...] = ()
    """The steps of the branch that it took."""


@dataclass(frozen=True)
class Ticket:
    """A place in the line at a gate: a pool, a workflow's turn, or a chain of a backfill."""

    gate: str
    run_id: str
    step: int
    since: float
    rank: int = 0
    """Lower goes first. Among equals, the earlier ticket does."""
    held_at: float | None = None
    """When it was let through."""


@dataclass(frozen=True)
class WorkflowView:
    run: Run
    course: Course


@dataclass(frozen=True)
class Move:
    """What a decision writes for one run. A decision's moves are stored all or none."""

    changes: Changes
    is_new: bool = False
    papers: Papers | None = None
    course: Course | None = None
    steps: tuple[Step, ...] = ()
    tickets: tuple[Ticket, ...] = ()
    """New ones."""
    released: tuple[int, ...] = ()
    """The steps that give up their tickets."""
    notes: tuple[str, ...] = ()
    """For the run's log alone."""
