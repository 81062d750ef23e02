"""What people are told of, and who is told."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from enum import StrEnum
from fnmatch import fnmatchcase

from qanat.model.json import Json


class Occasion(StrEnum):
    FAILURE = "failure"
    SUCCESS = "success"
    STOP = "stop"
    TIMEOUT = "timeout"
    MISSED = "missed"
    WAITING = "waiting"
    FAILOVER = "failover"
    LAG = "lag"


@dataclass(frozen=True)
class Alert:
    occasion: Occasion
    subject: str
    """The name of the job or workflow."""
    title: str
    body: str
    channels: tuple[str, ...] = ()
    """Those that its workflow names. Others may have subscribed."""


@dataclass(frozen=True)
class Subscription:
    """What a channel hears of, whichever job or workflow it concerns."""

    on: tuple[str, ...] = ()
    match: str = "*"
    waiting_seconds: float = 1800
    lag_seconds: float = 300

    def covers(self, occasion: Occasion, subject: str) -> bool:
        return occasion in self.on and fnmatchcase(subject, self.match)

    def to_json(self) -> Json:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Json) -> Subscription:
        return cls(
            tuple(stored["on"]), stored["match"], stored["waiting_seconds"], stored.get("lag_seconds", cls.lag_seconds)
        )


@dataclass(frozen=True)
class Letter:
    """One alert for one channel, in the outbox."""

    id: int
    channel: str
    occasion: str
    title: str
    body: str
    created_at: float
    due_at: float | None
    """None once it has been sent, or given up."""
    tries: int
    sent_at: float | None
    error: str | None
