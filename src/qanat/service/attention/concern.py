"""One thing that needs attention."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, auto

from qanat.control.room import Lack
from qanat.model.quantities import DAY_SECONDS
from qanat.model.records import Run
from qanat.service.shapes import Explanation, Job

RECENT_SECONDS = DAY_SECONDS
"""How long something that has happened stays a concern."""


class Kind(IntEnum):
    """The worst first."""

    NO_LEADER = auto()
    LOOP = auto()
    NODE = auto()
    BLOCKED = auto()
    """Its wait will not end by itself."""
    STALLED = auto()
    FAILED = auto()
    LOST_NODE = auto()
    UNSETTLED = auto()
    RETRYING = auto()
    BEHIND = auto()
    WAITING = auto()
    ALERTS = auto()
    MISSED = auto()
    SLOW_LAUNCHES = auto()
    KEY = auto()

    @property
    def is_urgent(self) -> bool:
        return self <= Kind.FAILED


@dataclass(frozen=True)
class OfCluster:
    kind: Kind
    key: str
    """The same for as long as it lasts."""
    title: str
    cause: str
    fix: str
    since: float | None = None
    workflows: tuple[tuple[str, str], ...] = ()
    """The projects and names of the first few that it is about."""


@dataclass(frozen=True)
class OfRuns:
    """Runs that have the same trouble, and the one that stands for them."""

    kind: Kind
    key: str
    run: Run
    why: Explanation
    since: float
    count: int
    is_count_capped: bool
    workflow_run: Job | None
    """The one that `run` is or belongs to. It is what has to be stopped or recovered."""
    others: tuple[Run, ...]
    """The first few."""
    lack: Lack | None
    holders: Mapping[str, str]
    """The names of the jobs that hold it up, by id."""
