"""Runs, tasks and attempts as the store holds them. Times are seconds since the Unix epoch."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from qanat.model.alerts import Alert, Occasion
from qanat.model.json import Json
from qanat.model.needs import Demand, Needs
from qanat.model.nodes import Load, Role

DEFAULT_JOB_NAME = "SeaTunnel_Job"
SERVERS = ""
"""The owner of every run that was submitted to the queue: whichever server leads."""
MIN_JOB_ID = -(2**63)
MAX_JOB_ID = 2**63 - 1
PREVIEW_SECONDS = 120
"""After this a preview is stopped, whether it waits or works."""


class RunKind(StrEnum):
    JOB = "job"
    WORKFLOW = "workflow"
    """It has steps, and no tasks."""
    STEP = "step"
    """One try at a Shell, Python, Sql or Http step. It has one task."""
    PREVIEW = "preview"
    """A look at a job's first rows, which writes nothing. It has one task for each pipeline."""


class RunState(StrEnum):
    PENDING = "PENDING"
    RUNNING = "RUNNING"
    FINISHED = "FINISHED"
    FAILED = "FAILED"
    CANCELED = "CANCELED"
    SAVEPOINT_DONE = "SAVEPOINT_DONE"
    PAUSED = "PAUSED"
    """Only of a workflow."""

    @property
    def is_live(self) -> bool:
        return self in (RunState.PENDING, RunState.RUNNING)


class StopKind(StrEnum):
    SAVEPOINT = "savepoint"
    """Pauses a workflow."""
    CANCEL = "cancel"
    FORCE = "force"
    """Waits for nothing: the run ends at once, and its attempts are killed afterwards."""

    def exceeds(self, earlier: StopKind | None) -> bool:
        """A later stop can only be a harder one."""
        return earlier is None or list(StopKind).index(self) > list(StopKind).index(earlier)


class Phase(StrEnum):
    PREPARE = "prepare"
    """Goes straight on to move and finish when the pipeline turns out to have one share."""
    MOVE = "move"
    FOLLOW = "follow"
    """Moves a share that starts when the others have ended: a log, after its snapshot."""
    FINISH = "finish"


class TaskState(StrEnum):
    WAITING = "WAITING"
    RUNNING = "RUNNING"
    DONE = "DONE"
    FAILED = "FAILED"
    STOPPED = "STOPPED"

    @property
    def is_live(self) -> bool:
        return self in (TaskState.WAITING, TaskState.RUNNING)


class AttemptState(StrEnum):
    LAUNCHED = "LAUNCHED"
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    STOPPED = "STOPPED"
    STALLED = "STALLED"
    LOST = "LOST"

    @property
    def is_live(self) -> bool:
        return self in (AttemptState.LAUNCHED, AttemptState.RUNNING)


@dataclass(frozen=True)
class Turn:
    """A run's place in the queue, while it has a task that could start."""

    demand: Demand
    rank: int
    """Lower goes first. Among equals the older run does, and a step is as old as its workflow's run."""
    since: float
    others: tuple[Demand, ...] = ()
    """Of its other pipelines, if they differ. Any one that is met lets a task start."""
    seniority: float = 0
    step_rank: int = 0


@dataclass(frozen=True)
class Run:
    id: str
    job_id: int
    name: str
    state: RunState
    owner: str
    """`SERVERS`, or the worker id of the `qanat run` that decides for it."""
    created_at: float
    version: int = 0
    """Raised by every change, so a decision made from older rows writes nothing."""
    started_at: float | None = None
    stop_asked_at: float | None = None
    stop_kind: StopKind | None = None
    stop_reason: str | None = None
    ended_at: float | None = None
    error: str | None = None
    is_unsettled: bool = False
    """It ended without a last look at its targets, which may hold one checkpoint more than its counts say."""
    is_resumed: bool = False
    fingerprint: str = ""
    """Of its plan, to tell a repeated submission from another job under the same id."""
    turn: Turn | None = None
    review_at: float | None = None
    """Its next deadline. Like `turn`, it follows from the tasks, and is stored so that an index can find the run."""
    kind: RunKind = RunKind.JOB
    parent_id: str | None = None
    parent_step: int | None = None
    """The workflow's run that started it, and for which step."""
    is_awaited: bool = False
    """That step has not yet taken its end in."""
    held_since: float | None = None
    """Set until a job that minds others of its name has had its turn. It orders their line."""
    continued_in: str | None = None
    """A later job has taken this one's run, which is named here. This row only records how the job had ended."""
    notice: str | None = None
    """What `job.resume_failed` came to, for whoever submitted it."""

    @property
    def title(self) -> str:
        return f"{self.kind.capitalize()} {self.job_id} ({self.name})"


def ending_alert(run: Run, channels: tuple[str, ...] = (), details: str = "") -> Alert:
    occasion = {RunState.FINISHED: Occasion.SUCCESS, RunState.FAILED: Occasion.FAILURE}.get(run.state, Occasion.STOP)
    cause = None if occasion is Occasion.SUCCESS else run.error or run.stop_reason
    body = "\n".join(filter(None, (details, cause, f"See: qanat status {run.job_id}")))
    return Alert(occasion, run.name, f"{run.title} {run.state}", body, channels)


@dataclass(frozen=True)
class Task:
    pipeline: int
    number: int
    """0 prepares, 1 to n move a share each, and n + 1 finishes."""
    phase: Phase
    state: TaskState = TaskState.WAITING
    epoch: int = 0
    """That of its latest attempt."""
    due_at: float = 0
    """When it could start, or could have."""
    failures: int = 0
    stalls: int = 0
    losses: int = 0
    error: str | None = None
    """Set once it will not be tried again."""
    is_unsettled: bool = False
    """An attempt may have left a connection behind, or a commit that the store has not heard of."""
    is_settling: bool = False
    """Its next or present attempt moves no rows: it only fences the targets and reads the true counts."""

    @property
    def label(self) -> str:
        return f"pipeline {self.pipeline} task {self.number}"

    def awaits_retry(self, now: float) -> bool:
        """Any other waiting task is due, even if it was stamped by a server whose clock is ahead."""
        return self.state is TaskState.WAITING and self.failures > 0 and not self.is_settling and self.due_at > now


@dataclass(frozen=True)
class AttemptId:
    run_id: str
    pipeline: int
    task: int
    epoch: int

    @property
    def label(self) -> str:
        return f"pipeline {self.pipeline} task {self.task} attempt {self.epoch}"


@dataclass(frozen=True)
class Outcome:
    state: AttemptState
    error: str | None = None
    is_retryable: bool = False
    is_settled: bool | None = None
    """Whether the store agrees with the targets. None: this attempt never got far enough to change that."""


@dataclass(frozen=True)
class Attempt:
    id: AttemptId
    worker: str
    launched_at: float
    outcome: Outcome = Outcome(AttemptState.LAUNCHED)
    node: str = ""
    """Its worker's name, which outlives the worker."""
    connections: dict[str, int] = field(default_factory=dict)
    is_endless: bool = False
    is_stop_asked: bool = False
    has_checkpointed: bool = False
    progress_at: float | None = None
    waiting_for: str | None = None
    keeps: Demand | None = None
    """Room beyond its own slot. While a stream prepares, the room for the rest of its tasks is kept."""
    home_id: str = ""
    """Of the home that holds its log."""

    @property
    def state(self) -> AttemptState:
        return self.outcome.state

    @property
    def slots(self) -> int:
        return 1 + (self.keeps.slots if self.keeps else 0)


@dataclass(frozen=True)
class Worker:
    """A process that holds a lease: a node of any role, or a command that does its own work."""

    id: str
    """New for every process."""
    host: str
    pid: int
    slots: int | None
    """None for dynamic slots, which only memory and connections limit."""
    tags: dict[str, str] = field(default_factory=dict)
    lock_path: str = ""
    """A file that it keeps locked for as long as it lives."""
    heard_at: float = 0
    serves: str = SERVERS
    """The owner of the runs that it takes."""
    url: str = ""
    """Of its REST API, if it has one."""
    free_bytes: int | None = None
    is_draining: bool = False
    trouble: str | None = None
    """Why it could not start a task a moment ago. Until that clears, it gets none."""
    role: Role = Role.BOTH
    label: str = ""
    release: str = ""
    home_id: str = ""
    log_address: str = ""
    """Where other nodes fetch the logs of its home."""
    load: Load | None = None
    dask_trouble: str | None = None
    """It slows launches, and stops none."""
    grace_seconds: float | None = None
    """Set by whoever asks it to leave: how long its tasks may run on first."""

    @property
    def name(self) -> str:
        return self.label or self.url.partition("//")[2].partition("/")[0] or f"process {self.pid} on {self.host}"


@dataclass(frozen=True)
class Mandate:
    """A coordinator's right to decide. The leader's writes name its term, and change nothing once that is over."""

    owner: str
    term: int | None = None


@dataclass(frozen=True)
class RunView:
    """All that a decision about one run needs."""

    run: Run
    needs: Needs
    tasks: tuple[Task, ...]
    attempts: dict[tuple[int, int], Attempt]
    """Each task's latest, by pipeline and task number."""
    share_counts: dict[int, int | None]
    """By pipeline. None until it is prepared."""
    follower_counts: dict[int, int] = field(default_factory=dict)
    """How many of those shares follow the others. They come last."""

    @property
    def has_prepared(self) -> bool:
        return any(shares is not None for shares in self.share_counts.values())

    def attempt_of(self, task: Task) -> Attempt:
        return self.attempts[task.pipeline, task.number]


@dataclass(frozen=True)
class Changes:
    """What one decision writes for one run, all or nothing."""

    run: Run
    tasks: tuple[Task, ...] = ()
    """New or changed."""
    launches: tuple[Attempt, ...] = ()
    reasons: tuple[str, ...] = ()
    """The cause of each transition worth telling, for the run's history."""
    stops: tuple[Attempt, ...] = ()
    alerts: tuple[Alert, ...] = ()


@dataclass(frozen=True)
class Papers:
    """What is stored with a run when it is submitted or resumed."""

    plan: Json
    needs: Needs
    key: str | None = None
    """The digest of an idempotency key."""
    has_client: bool = False
    needs_free_name: bool = False
    """Nothing is stored while another job of its name is live."""
