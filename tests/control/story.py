"""Plays a run as a list of events against the pure decisions, with no store and no clock."""

from dataclasses import replace

from qanat.control import admission, runs
from qanat.control.room import Room
from qanat.model.needs import Policy
from qanat.model.records import AttemptState, Outcome, Run, RunState, RunView, StopKind, TaskState, Worker
from qanat.plan.model import Pipeline, Plan, Plugin, Role, Settings
from qanat.plan.needs import needs_of

SUCCEEDED = Outcome(AttemptState.SUCCEEDED, is_settled=True)
STOPPED = Outcome(AttemptState.STOPPED, is_settled=True)
TRANSIENT = Outcome(AttemptState.FAILED, "connection lost", is_retryable=True)
FATAL = Outcome(AttemptState.FAILED, "bad value")
STALLED = Outcome(AttemptState.STALLED, "no progress", is_retryable=True, is_settled=False)
LOST = Outcome(AttemptState.LOST, "process killed", is_settled=False)


def plan_of(*parallelisms, endless=(), database=None, **settings):
    def pipeline(number, parallelism):
        source = Plugin(
            f"Source[{number}]", Role.SOURCE, "FakeSource", {}, "job:1:1", parallelism=parallelism, database=database
        )
        return Pipeline(number, (source,), (), number in endless)

    return Plan(Settings(**settings), tuple(pipeline(*each) for each in enumerate(parallelisms or [1], 1)))


class Story:
    """Each event is followed by a pass. A task is named by its pipeline and number."""

    def __init__(self, plan, slots=8, tags=None):
        self.plan = plan
        self.workers = [Worker("worker", "host", 1, slots, tags or {})]
        self.now = 1000.0
        self.reasons = []
        numbers = [pipeline.number for pipeline in plan.pipelines]
        run = Run("run", 7, "job", RunState.PENDING, "worker", self.now)
        self.view = RunView(run, needs_of(plan), (), {}, dict.fromkeys(numbers))
        self._apply(runs.begin(run, self.view.needs, (), self.now))
        self.wait(0)

    @property
    def run(self):
        return self.view.run

    @property
    def running(self):
        return sorted(key for key, attempt in self.view.attempts.items() if attempt.state.is_live)

    @property
    def asked_to_stop(self):
        return [key for key in self.running if self.view.attempts[key].is_stop_asked]

    @property
    def holds(self):
        return [self.view.attempts[key] for key in self.running]

    def task(self, *key):
        return next(task for task in self.view.tasks if (task.pipeline, task.number) == key)

    def prepares(self, pipeline, shares, followers=0):
        self.view.follower_counts[pipeline] = followers
        self.view.share_counts[pipeline] = shares
        self.ends((pipeline, 0), SUCCEEDED)

    def ends(self, key, outcome, **facts):
        assert key in self.running
        self.view.attempts[key] = replace(self.view.attempts[key], outcome=outcome, **facts)
        self.wait(0)

    def stop(self, kind=StopKind.CANCEL):
        self._apply(runs.stop(self.view, kind, f"asked to {kind}", self.now))
        self.wait(0)

    def lose_engine(self):
        self._apply(runs.abandon(self.view, "the engine died", self.now))

    def resume(self):
        self._apply(runs.resume(self.view, self.view.needs, "worker", "job", "", self.now))
        self.wait(0)

    def wait(self, seconds):
        """As the coordinator does, it looks at the run only if the run has asked for that."""
        self.now += seconds
        running = [task for task in self.view.tasks if task.state is TaskState.RUNNING]
        is_due = self.run.review_at is not None and self.run.review_at <= self.now
        if is_due or any(not self.view.attempt_of(task).state.is_live for task in running):
            self._apply(runs.review(self.view, self.now))
        if self.run.turn:
            self._apply(admission.admit(self.view, Room(self.workers, (), self.holds, Policy(), self.now), self.now))

    def _apply(self, changes):
        launched = {(attempt.id.pipeline, attempt.id.task) for attempt in changes.launches}
        assert not launched & set(self.running), "a task was given a second live attempt"
        self.view = runs.after(self.view, changes)
        self.reasons += changes.reasons
        if not self.run.state.is_live:
            for key in self.running:
                self.view.attempts[key] = replace(self.view.attempts[key], outcome=LOST)
