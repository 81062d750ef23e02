"""The invariants that hold all along. They are checked at each commit, against the scenario and the targets."""

import json
from collections import Counter
from dataclasses import dataclass, replace

from qanat.model.progress import Checkpoint
from qanat.model.records import AttemptId, RunState
from qanat.plan.model import Overlap
from tests.simulation.clock import Violation
from tests.simulation.scenario import Job
from tests.simulation.target import Target, rows_in

OLD_TERM = "a write from an old term changes nothing"
ENDED_ATTEMPT = "a write from an ended attempt changes nothing"
NO_OVERLAP = "jobs that mind their name run one at a time"


@dataclass
class KnownRun:
    id: str
    job_id: int
    job: Job
    targets: list
    state: RunState = RunState.PENDING
    is_stopping: bool = False
    error: str | None = None
    is_unsettled: bool = False
    parent_id: str | None = None
    """Of the workflow's run whose step it is."""

    @property
    def is_rejected(self):
        return "NoEnoughResourceException" in (self.error or "")


class Ledger:
    def __init__(self, world):
        self._world = world
        self._jobs = {job.name: job for job in world.scenario.jobs}
        self.runs = {}
        self.live = {}
        """The worker of each live attempt."""
        self.most_held = 0
        """Slots at once, of workers that are alive."""
        self._term = None
        self._slots = Counter()
        self._connections = Counter()
        self._claimed = set()
        self._checkpoints = {}

    def is_over(self, authority):
        """An authority is a term or an attempt."""
        return authority not in self.live if isinstance(authority, AttemptId) else authority != self._term

    def has_successor(self, authority):
        if isinstance(authority, AttemptId):
            return replace(authority, epoch=authority.epoch + 1) in self.live
        return self._term not in (None, authority)

    def staleness(self, authority):
        """The violation that it would be for a write under this authority to change a row."""
        if authority is None or not self.is_over(authority):
            return None
        if isinstance(authority, AttemptId):
            self._world.seen["writes from an ended attempt"] += 1
            return Violation(ENDED_ATTEMPT, f"one of {authority.label} did", authority.run_id)
        self._world.seen["writes from an old term"] += 1
        return Violation(OLD_TERM, f"one of term {authority} did, and the present term is {self._term}")

    def committed(self, changes, writer):
        """`writer` is the process, or None for the user who comes after the faults."""
        for name, *values in changes:
            getattr(self, name)(*values)

    def lead_changed(self, term, worker):
        self._world.note("store", f"term {term} is {worker or 'nobody'}'s")
        self._world.seen["terms"] += worker is not None
        self._term = term if worker else None

    def run_changed(self, run_id, job_id, name, state, stop_reason, error, is_unsettled):
        self._world.note("store", f"run {run_id:.6} of {name}, id {job_id}: {state}, {stop_reason=}, {error=}")
        run = self.runs.get(run_id) or self._new_run(run_id, job_id, self._job_of(run_id, name))
        if run.state is RunState.FINISHED:
            raise Violation("a finished run stays so", f"it is {state}", run_id)
        run.state, run.is_stopping, run.error, run.is_unsettled = (
            RunState(state),
            bool(stop_reason),
            error,
            is_unsettled,
        )
        if "in the coordinator" in (error or ""):
            raise Violation("the coordinator condemns no run", error, run_id)
        if "has been replaced" in (error or ""):
            raise Violation("a live attempt is not fenced out", error, run_id)
        if run.job.settings.overlap is not Overlap.ALLOW:
            self._check_namesakes(run)
        if not run.state.is_live:
            self._world.seen[f"ends as {state}"] += 1
            self._world.seen["ends unsettled"] += is_unsettled
            self._world.seen["ends by REJECT"] += run.is_rejected
            self._world.seen["ends by a client's lease"] += "was silent" in (stop_reason or "")
            self.check_ended(run)

    def _check_namesakes(self, run):
        live = [other.state for other in self.runs.values() if other.job is run.job and other.state.is_live]
        self._world.seen["waits for a namesake"] += len(live) > 1
        if live.count(RunState.RUNNING) > 1 or (len(live) > 1 and run.job.settings.overlap is Overlap.REFUSE):
            raise Violation(NO_OVERLAP, f"those of {run.job.name} are {', '.join(live)}", run.id)

    def _job_of(self, run_id, name):
        return self._jobs[name]

    def _new_run(self, run_id, job_id, job):
        for other in self.runs.values():
            # Without a key, only a run that will still do the work stands for a repeated submission.
            is_repeated = job.has_key or (job.job_id and other.state.is_live)
            if other.job is job and is_repeated:
                raise Violation("an accepted submission has one run", f"{job.name} has a second", run_id)
        self._world.seen["runs"] += 1
        self._world.seen["ids reused"] += any(other.job_id == job_id for other in self.runs.values())
        self.runs[run_id] = KnownRun(run_id, job_id, job, [Target(run_id) for _ in job.flows])
        return self.runs[run_id]

    def check_ended(self, run):
        if run.state is RunState.FINISHED:
            for flow, target in zip(run.job.flows, run.targets, strict=True):
                if flow.is_endless or target.committed != set(range(flow.splits)):
                    raise Violation("a finished run has every split", f"{flow} has {target.committed}", run.id)
        if run.state is RunState.FINISHED or not run.is_unsettled:
            stored = self._world.store.history.totals(run.id).committed
            rows = sum(target.rows for target in run.targets)
            if rows_in(stored) != rows:
                raise Violation("a settled run's counts are exact", f"{stored} for {rows} rows", run.id)

    def attempt_launched(self, run_id, pipeline, task, epoch, worker):
        attempt, run, machine = (
            AttemptId(run_id, pipeline, task, epoch),
            self.runs[run_id],
            self._world.machines[worker],
        )
        self._world.note("store", f"run {run_id:.6} {attempt.label} goes to {worker}")
        self._world.seen["attempts"] += 1
        self.live[attempt] = worker
        self._slots[worker] += 1
        self.most_held = max(self.most_held, sum(n for name, n in self._slots.items() if name in self._world.parties))
        self._connections.update(self._databases(attempt))
        if machine.slots is not None and self._slots[worker] > machine.slots:
            raise Violation("no worker holds more than its slots", f"{worker} has {self._slots[worker]}", run_id)
        if not run.job.settings.tag_filter.items() <= machine.tags.items():
            raise Violation("a task runs where its tags are", f"{worker} has {machine.tags}", run_id)
        for database, held in self._connections.items():
            if (cap := self._world.scenario.policy.cap_of(database)) is not None and held > cap:
                raise Violation("no database has more than its cap", f"{database} has {held} of {cap}", run_id)

    def attempt_ended(self, run_id, pipeline, task, epoch, state):
        attempt = AttemptId(run_id, pipeline, task, epoch)
        self._world.note("store", f"run {run_id:.6} {attempt.label} is {state}")
        if attempt not in self.live:
            raise Violation("an attempt ends once", f"{attempt.label} is now {state}", run_id)
        self._slots[self.live.pop(attempt)] -= 1
        self._connections.subtract(self._databases(attempt))

    def _databases(self, attempt):
        return filter(None, self.runs[attempt.run_id].job.flows[attempt.pipeline - 1].databases)

    def attempt_claimed(self, assignment):
        attempt = assignment.attempt
        if attempt in self._claimed:
            raise Violation("a repeated launch runs once", f"{attempt.label} ran twice", attempt.run_id)
        self._claimed.add(attempt)
        target = self.runs[attempt.run_id].targets[attempt.pipeline - 1]
        if assignment.prepared is None and (target.committed or target.flushed):
            raise Violation("a completed prepare never runs again", f"{attempt.label} would", attempt.run_id)

    def checkpoint_stored(self, run_id, pipeline, task, text):
        run, new = self.runs[run_id], Checkpoint.from_json(json.loads(text))
        old = self._checkpoints.get((run_id, pipeline, task), Checkpoint(position=[]))
        self._checkpoints[run_id, pipeline, task] = new
        self._world.note("store", f"run {run_id:.6} pipeline {pipeline} task {task} has splits {new.position}")
        if new.sequence < old.sequence or new.position[: len(old.position)] != old.position:
            raise Violation("stored checkpoints never go back", f"{new} follows {old}", run_id)
        target, splits = run.targets[pipeline - 1], new.position[len(old.position) :]
        is_transactional = run.job.flows[pipeline - 1].is_transactional
        if not all(split in (target.committed if is_transactional else target.flushed) for split in splits):
            raise Violation("the store is never ahead of a target", f"it has {new}", run_id)
        if not is_transactional:
            target.record(splits)

    def splits_flushed(self, attempt, splits):
        target = self.runs[attempt.run_id].targets[attempt.pipeline - 1]
        if attempt in self.live and target.committed.intersection(splits):
            raise Violation("only what follows the checkpoint is replayed", f"{splits} came again", attempt.run_id)
        self._world.seen["splits replayed into a flushing sink"] += sum(split in target.flushed for split in splits)
        target.flushed.update(splits)
