"""When a running attempt has had its time. Pure: times come from the supervisor's monotonic clock."""

from __future__ import annotations

from dataclasses import dataclass

from qanat.model.errors import QanatError
from qanat.model.progress import Counts, Lag
from qanat.model.records import AttemptState, Outcome
from qanat.plan.model import Settings

STOP_GRACE_SECONDS = 5
SETTLE_SECONDS = 20


@dataclass
class Watch:
    """What the supervisor has heard from one attempt."""

    progress_at: float
    settling_since: float | None = None
    stop_asked_at: float | None = None
    checkpoint_began_at: float | None = None
    waiting_for: str | None = None
    counts: Counts | None = None
    lag: Lag | None = None

    def excuse(self, seconds: float, now: float) -> None:
        """Put every deadline off by a time in which the supervisor did not attend to the attempt."""

        def later(since: float | None) -> float | None:
            return None if since is None else min(since + seconds, now)

        self.progress_at = min(self.progress_at + seconds, now)
        self.settling_since = later(self.settling_since)
        self.stop_asked_at = later(self.stop_asked_at)
        self.checkpoint_began_at = later(self.checkpoint_began_at)


def overdue(watch: Watch, settings: Settings, now: float) -> Outcome | None:
    """The outcome to kill it with, if a deadline has passed."""

    def has_passed(since: float | None, seconds: float | None) -> bool:
        return since is not None and seconds is not None and now - since >= seconds

    def killed(state: AttemptState, cause: str, fix: str | None = None) -> Outcome:
        blocker = f": {watch.waiting_for}" if watch.waiting_for else ""
        return Outcome(state, str(QanatError(cause + blocker, fix=fix)), is_retryable=True, is_settled=False)

    if has_passed(watch.stop_asked_at, STOP_GRACE_SECONDS):
        return killed(AttemptState.STOPPED, f"it did not stop within {STOP_GRACE_SECONDS} s")
    if has_passed(watch.settling_since, SETTLE_SECONDS):
        return killed(AttemptState.FAILED, f"the databases did not answer within {SETTLE_SECONDS} s")
    if has_passed(watch.checkpoint_began_at, settings.checkpoint_timeout_seconds):
        cause = f"a checkpoint took longer than {settings.checkpoint_timeout_seconds:g} s"
        return killed(AttemptState.FAILED, cause, "see what holds the target up, or raise checkpoint.timeout")
    if has_passed(watch.progress_at, settings.stall_timeout_seconds):
        cause = f"no progress for {settings.stall_timeout_seconds:g} s"
        return killed(AttemptState.STALLED, cause, "see what holds the databases up, or raise job.stall.timeout")
    return None
