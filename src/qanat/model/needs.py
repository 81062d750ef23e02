"""What a run asks of the workers, and what the queue allows. The coordinator decides from these, and reads no plan."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from enum import StrEnum

from qanat.model.json import Json, require_format

GROUP_TAG = "group"
"""A step's worker group is this tag. A worker may list several, with commas."""


@dataclass(frozen=True)
class PipelineNeeds:
    readers: int = 1
    is_endless: bool = False
    connections: dict[str, int] = field(default_factory=dict)
    """The most that one task holds, by database server."""


@dataclass(frozen=True)
class Needs:
    pipelines: tuple[PipelineNeeds, ...]
    tag_filter: dict[str, str] = field(default_factory=dict)
    priority: int = 0
    retry_times: int = 0
    retry_interval_seconds: float = 0
    seniority: float | None = None
    step_rank: int = 0
    """Both for a step: when its workflow's run was made, and its order among that run's steps."""
    channels: tuple[str, ...] = ()
    """The alert channels that its workflow names."""
    waits_for_name: bool = False
    refuses_overlap: bool = False
    resumes_failed_run: bool = False

    @property
    def minds_namesakes(self) -> bool:
        return self.waits_for_name or self.refuses_overlap or self.resumes_failed_run

    def pipeline(self, number: int) -> PipelineNeeds:
        return self.pipelines[number - 1]

    def to_json(self) -> Json:
        return {"format": 1, **asdict(self)}

    @classmethod
    def from_json(cls, stored: Json) -> Needs:
        require_format(stored, 1, "run")
        plain = {name: value for name, value in stored.items() if name not in ("format", "pipelines")}
        plain["channels"] = tuple(plain["channels"])
        return cls(tuple(PipelineNeeds(**pipeline) for pipeline in stored["pipelines"]), **plain)


@dataclass(frozen=True)
class Demand:
    """What must be free before a run's next task starts."""

    tags: dict[str, str] = field(default_factory=dict)
    slots: int = 1
    """More than one for a stream, whose tasks start all or none."""
    connections: dict[str, int] = field(default_factory=dict)
    """For each of those slots."""


class Strategy(StrEnum):
    WAIT = "WAIT"
    REJECT = "REJECT"


class Allocation(StrEnum):
    RANDOM = "RANDOM"
    SLOT_RATIO = "SLOT_RATIO"
    SYSTEM_LOAD = "SYSTEM_LOAD"


@dataclass(frozen=True)
class Policy:
    """The leader's settings rule the queue. It stores them, so that anyone can explain a wait."""

    strategy: Strategy = Strategy.WAIT
    queue_limit: int = 20_000
    connection_cap: int | None = 32
    """For each database server."""
    connection_caps: dict[str, int] = field(default_factory=dict)
    """Exceptions, by `host:port`."""
    min_free_bytes: int = 256 * 2**20
    history_seconds: float = 1440 * 60
    checkpoint_interval_seconds: float | None = None
    checkpoint_timeout_seconds: float | None = None
    """Both for jobs that set none."""
    allocation: Allocation = Allocation.SLOT_RATIO

    def cap_of(self, database: str) -> int | None:
        return self.connection_caps.get(database, self.connection_cap)

    def to_json(self) -> Json:
        return {"format": 1, **asdict(self)}

    @classmethod
    def from_json(cls, stored: Json) -> Policy:
        if stored is None:
            return cls()
        require_format(stored, 1, "queue policy")
        plain = {name: value for name, value in stored.items() if name not in ("format", "strategy")}
        plain["allocation"] = Allocation(stored.get("allocation", cls.allocation))
        return cls(Strategy(stored["strategy"]), **plain)


UNCAPPED = Policy(connection_cap=None)
"""For a command that does the work itself. The caps are the servers'."""
