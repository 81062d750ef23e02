"""One seed from start to end: a storm of faults, a calm in which every run must end, and a resume of the rest."""

import logging
import random
import uuid
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import patch

from qanat.model import ids
from qanat.model.errors import QueueFull
from qanat.model.records import RunState, StopKind
from qanat.service import starting, stopping
from qanat.service.why import why
from qanat.store.namesakes import NameInUse
from qanat.store.opening import Store
from tests.simulation import audit
from tests.simulation.attempt import Attendant
from tests.simulation.client import Client
from tests.simulation.clock import Clock, Process, Violation
from tests.simulation.faults import Faults
from tests.simulation.ledger import Ledger
from tests.simulation.scenario import scenario_of
from tests.simulation.server import Server
from tests.simulation.store import Line, memory

QUICK_SEEDS = range(1, 81)
BOUND_SECONDS = 300
EVERY_RUN_ENDS = f"every run ends within {BOUND_SECONDS} s of the last fault"


@dataclass(frozen=True)
class Failure:
    seed: int
    promise: str
    text: str


@dataclass(frozen=True)
class Result:
    failure: Failure | None
    injected: Counter
    seen: Counter
    most_slots_held: int


def simulate(seed, tell=None, kind=None):
    """`tell` is given each line of the story. `kind` is the class of its world."""
    world = (kind or World)(seed, tell)
    failure = None
    with _seeded_ids(world), _quiet():
        try:
            world.play()
        except Violation as violation:
            failure = Failure(seed, violation.promise, _describe(world, seed, violation))
        except BaseException:
            memory.cache_clear()  # SQLAlchemy closes a connection that was interrupted, by a timeout say.
            raise
    world.seen["simulated seconds"] = round(world.clock.now)
    return Result(failure, world.injected, world.seen, world.ledger.most_held)


class World:
    """Of jobs alone."""

    name = "jobs"
    scenario_of = staticmethod(scenario_of)
    ledger_of = Ledger

    def __init__(self, seed, tell):
        self.dice = random.Random(seed)
        self.scenario = self.scenario_of(seed, self.dice)
        self.clock = Clock()
        self.nature = Process(self.clock, "nature")
        """Its activities are what a fault has left to come: a restart, a late commit."""
        self.memory = memory()
        self.memory.empty()
        self.store = Store(Line(self))
        self.faults = Faults(self)
        self.ledger = self.ledger_of(self)
        self.parties = {}
        """The servers and clients that are alive, by the name of their process."""
        self.machines = {}
        self.mended = set()
        """Runs whose bad value has been put right."""
        self.idle_streams = set()
        """Attempts that have caught up with their source."""
        self.injected, self.seen = Counter(), Counter()
        self._tell = tell
        self._lives = Counter()

    def play(self):
        self._begin()
        while self.clock.now < self.scenario.storm_until and (self.live_runs() or self._is_anyone_busy()):
            self.clock.run_until(self.clock.now + 1)
        self.faults.cease()
        self._run_to_rest(EVERY_RUN_ENDS, lambda: False)
        self._mend_and_resume()

    def attendant(self, process, attempt):
        return Attendant(self, process, attempt)

    def conductor(self, process, store, mandate):
        return None

    def waits_of(self, run_id, now):
        return why(self.store, run_id, now).waits

    def _begin(self):
        for machine in self.scenario.machines:
            Server(self, machine)
        for job in self.scenario.jobs:
            Client(self, job)
        Process(self.clock, "storm").start(self.faults.storm())
        auditor = Process(self.clock, "auditor", self._skew())
        auditor.start(audit.auditing(self, auditor))

    def _mend_and_resume(self):
        self.mended.update(self.ledger.runs)
        resumed = set()
        self._run_to_rest("every run finishes once it is resumed", lambda: self._resume(resumed))

    def _run_to_rest(self, promise, has_more):
        self.note("user", f"waits to see that {promise}")
        deadline = self.clock.now + BOUND_SECONDS
        while has_more() or self.live_runs() or self._is_anyone_busy():
            if self.clock.now >= deadline:
                stuck = [run.id for run in self.live_runs()]
                raise Violation(promise, f"{len(stuck)} did not" if stuck else "a process is still at work", *stuck)
            self._stop_what_cannot_end()
            self.clock.run_until(self.clock.now + 1)
        audit.check_at_rest(self)

    def _is_anyone_busy(self):
        return self.nature.activities or any(party.is_busy for party in self.parties.values())

    def _stop_what_cannot_end(self):
        """A stream must first get going, and a job with a lease is left to that lease."""
        leased = {run_id for (run_id,) in self.memory.rows("SELECT run_id FROM clients")}
        caught_up = {attempt.run_id for attempt in self.idle_streams if attempt in self.ledger.live}
        for run in self.live_runs():
            cannot_end = run.id in caught_up or not self.scenario.can_run(run.job)
            if cannot_end and not run.is_stopping and run.id not in leased:
                stopping.stop(self.store, run.job_id, StopKind.SAVEPOINT, self.nature.time())
                self.hurry_leader()

    def _resume(self, resumed):
        """Each ended run that its id still names: once, and again only if it was refused. Whether any is left."""
        left = [run for run in self.ledger.runs.values() if not run.parent_id and self._is_to_resume(run, resumed)]
        for run in left:
            with suppress(QueueFull, NameInUse):
                submission = starting.Submission(run.job.plan, run.job_id, is_resume=True)
                starting.submit(self.store, submission, self.scenario.policy, self.nature.time())
                resumed.add(run.id)
                self.seen["resumes accepted"] += 1
                self.hurry_leader()
        return bool(left)

    def _is_to_resume(self, run, resumed):
        if run.state.is_live or run.state is RunState.FINISHED or not self.scenario.can_run(run.job):
            return False
        if run.id in resumed and not run.is_rejected:
            if run.state is RunState.SAVEPOINT_DONE and run.job.settings.is_streaming and not run.is_unsettled:
                return False
            raise Violation("every run finishes once it is resumed", f"this one is {run.state}", run.id)
        return self.store.runs.find(run.job_id).id == run.id

    def live_runs(self):
        return [run for run in self.ledger.runs.values() if run.state.is_live]

    def new_process(self, name, party):
        self._lives[name] += 1
        process = Process(self.clock, f"{name}.{self._lives[name]}", self._skew())
        self.parties[process.name] = party
        self.note(process.name, "starts")
        return process

    def kill(self, process):
        process.is_alive = False
        self.nature.call(self.parties.pop(process.name).restart, self.faults.span())

    def hurry_leader(self):
        for party in self.parties.values() if self.scenario.has_wake_ups else ():
            if isinstance(party, Server) and self.machines[party.process.name].may_lead:
                self.faults.send(party.process, party.wake)

    def new_id(self):
        return f"{self.dice.getrandbits(128):032x}"

    def note(self, who, what):
        if self._tell:
            self._tell(f"{self.clock.now:8.3f}  {who}: {what}")

    def _skew(self):
        return self.dice.uniform(-1, 1) * self.scenario.skew_seconds


def _seeded_ids(world):
    uuids = SimpleNamespace(uuid4=lambda: uuid.UUID(world.new_id()))
    return patch.multiple(ids, uuid=uuids, secrets=SimpleNamespace(randbits=world.dice.getrandbits))


@contextmanager
def _quiet():
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _describe(world, seed, violation):
    lines = [f"seed {seed} of {world.name} breaks a promise at {world.clock.now:.3f} s", f"  {violation}"]
    # By the slowest clock, so that skew makes no server look silent.
    now = min(process.time() for process in (world.nature, *(party.process for party in world.parties.values())))
    for run_id in violation.run_ids:
        run = world.store.runs.get(run_id)
        lines.append(f"  run {run.id:.6} of {run.name} is {run.state}; why:")
        for wait in world.waits_of(run_id, now):
            who = ", ".join(wait.steps or [task.label for task in wait.tasks]) or f"the {run.kind}"
            lines.append(f"    {who}: {wait.what}; {wait.then}")
        if not run.state.is_live and (cause := why(world.store, run_id, now).cause):
            lines.append(f"    {cause}")
    replay = f"python -m tests.simulation --first {seed} --seeds 1 --only {world.name} --trace"
    return "\n".join([*lines, f"  replay: {replay}"])
