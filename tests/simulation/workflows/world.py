"""One seed of workflows: a storm, a calm in which every run ends or is rightly blocked, and a recovery of the rest."""

from contextlib import ExitStack
from unittest.mock import patch

from qanat.control.workflows import conductor, review, ticks, turns
from qanat.control.workflows.conductor import Conductor
from qanat.control.workflows.facts import Facts
from qanat.model.workflows import ResourceKind
from qanat.service.workflows import operating
from qanat.service.workflows.shapes import Named, OperationRequest
from qanat.service.workflows.stored import StoredWorkflows
from qanat.service.workflows.waits import waits_of_workflow
from tests.simulation import audit
from tests.simulation.clock import Process, Violation
from tests.simulation.server import Server
from tests.simulation.workflows.attempt import ShellAttendant
from tests.simulation.workflows.blocks import SAYS_WHY, blocks_of
from tests.simulation.workflows.ledger import WorkflowLedger
from tests.simulation.workflows.operators import Operator, going_on
from tests.simulation.workflows.scenario import FAULT_WEIGHTS, scenario_of
from tests.simulation.workflows.ticks import ONE_RUN_A_TICK
from tests.simulation.world import BOUND_SECONDS, World

QUICK_WORKFLOW_SEEDS = (*range(3, 11), 14)  # Few seeds discard a run, and the last one does.
ENDS_OR_IS_BLOCKED = "once the faults are over, every run ends or is rightly blocked"
RECOVERS = "a run finishes once it is mended and recovered"
_STILL_SECONDS = 120
_LONGEST_SECONDS = 3000
"""A serial line may be long, so the close bound is on standing still."""
_QUIET_PASSES = 5
_RECOVERED = 2
_RECOVERIES = 8
_BATCHES = (
    (conductor, "_BATCH"),
    (review, "STEPS_AT_ONCE"),
    (ticks, "_TICKS_AT_ONCE"),
    (turns, "_STOPPED_AT_ONCE"),
    (operating, "_REVIEWS_OF_A_REQUEST"),
)


class CountedConductor:
    def __init__(self, ledger, process, real):
        self._ledger = ledger
        self._process = process
        self._real = real

    def run_pass(self, podium):
        self._ledger.pass_began[self._process] = self._ledger.commits
        has_more = self._real.run_pass(podium)
        self._ledger.quiet_passes += 1
        return has_more


class WorkflowWorld(World):
    name = "workflows"
    scenario_of = staticmethod(scenario_of)
    ledger_of = WorkflowLedger

    def __init__(self, seed, tell):
        super().__init__(seed, tell)
        self.faults.weigh(FAULT_WEIGHTS)
        self.is_mended = False
        """From then on no script fails or hangs, and no job has a bad value."""
        self.hanging = set()
        """Attempts that only a stop will end."""
        self._facts = Facts(self.store)
        self._service = StoredWorkflows(self.store, self.hurry_leader, self.nature.time)

    def play(self):
        with ExitStack() as stack:
            for module, name in _BATCHES if self.scenario.batch else ():
                stack.enter_context(patch.object(module, name, self.scenario.batch))
            self._play()

    def _play(self):
        self._begin()
        self.clock.run_until(self.scenario.storm_until)
        self.faults.cease()
        self._end_schedules()
        self._run_to_rest(ENDS_OR_IS_BLOCKED, lambda: False)
        self.is_mended = True
        self._mend_and_resume()
        self._recover()

    def attendant(self, process, attempt):
        is_script = attempt.id.run_id in self.ledger.scripts
        return ShellAttendant(self, process, attempt) if is_script else super().attendant(process, attempt)

    def conductor(self, process, store, mandate):
        return CountedConductor(self.ledger, process, Conductor(store, mandate, self.scenario.policy))

    def waits_of(self, run_id, now):
        if run_id not in self.ledger.courses:
            return super().waits_of(run_id, now)
        view = self.store.courses.view(run_id)
        return waits_of_workflow(self.store, self._facts, view, now) if view.run.state.is_live else []

    def kill(self, process):
        process.is_alive = False
        self.nature.start(self._restarting(self.parties.pop(process.name)), self.faults.span())

    def _restarting(self, party):
        blackout = self.scenario.blackout
        if isinstance(party, Server) and blackout and not blackout.is_of_store and self.clock.now >= blackout.since:
            yield max(blackout.until - self.clock.now, 0)
        party.restart()

    def _begin(self):
        for name, size in self.scenario.pools.items():
            self._ask(self._service.put_resource, ResourceKind.POOL, name, {"size": size})
        self._ask(self._service.apply, [edits[0].bundle for edits in self.scenario.drafts.values()])
        super()._begin()
        for number in range(self.dice.choice((1, 2))):
            Operator(self, f"operator{number}")
        if self.scenario.blackout:
            self.nature.call(self._black_out, self.scenario.blackout.since)
        asker = Process(self.clock, "asker", self._skew())
        asker.start(self._asking_why(asker))

    def _black_out(self):
        blackout = self.scenario.blackout
        fault = "store away for minutes" if blackout.is_of_store else "every server down for minutes"
        self.injected[fault] += 1
        self.note("nature", fault)
        if blackout.is_of_store:
            self.faults.take_store_away(blackout.until - blackout.since)
            return
        for server in [party for party in self.parties.values() if isinstance(party, Server)]:
            self.kill(server.process)

    def _asking_why(self, process):
        while True:
            yield self.dice.uniform(0, 20)
            if live := self.ledger.live_courses():
                course = self.dice.choice(live)
                self._service.report(course.job_id)
                if not self.waits_of(course.id, process.time()):
                    raise Violation("every unfinished run says what it waits for", "this one does not", course.id)

    def _end_schedules(self):
        """Each is audited as it is switched off, so it must first have passed all the ticks of the storm."""
        ceased_at, deadline = self.nature.time(), self.clock.now + BOUND_SECONDS
        while not self.ledger.ticks.has_caught_up(ceased_at) or self._is_any_operator_busy():
            if self.clock.now >= deadline:
                raise Violation(ONE_RUN_A_TICK, "a schedule has fallen silent")
            self.clock.run_until(self.clock.now + 1)
        for name, edits in self.scenario.drafts.items():
            if edits[0].period_seconds:
                self._ask(self._service.switch, Named(name), False, True)
            self._ask(self._service.switch, Named(name), True, False)

    def _is_any_operator_busy(self):
        return any(isinstance(party, Operator) and party.is_busy for party in self.parties.values())

    def _run_to_rest(self, promise, has_more):
        self.note("user", f"waits to see that {promise}")
        ledger, began_at = self.ledger, self.clock.now
        while has_more() or self.live_runs() or ledger.live_courses() or self._is_anyone_busy():
            if self.clock.now >= min(max(ledger.moved_at, began_at) + _STILL_SECONDS, began_at + _LONGEST_SECONDS):
                stuck = [run.id for run in (*ledger.live_courses(), *self.live_runs())]
                raise Violation(promise, f"{len(stuck)} did not" if stuck else "a process is still at work", *stuck)
            self._stop_what_cannot_end()
            self._stop_what_hangs()
            if ledger.quiet_passes >= _QUIET_PASSES and not self.live_runs():
                self._unblock()
            self.clock.run_until(self.clock.now + 1)
        audit.check_at_rest(self)

    def _stop_what_hangs(self):
        """Through its workflow. One that has a timeout is left to that."""
        for attempt in [attempt for attempt in self.ledger.live if attempt in self.hanging]:
            step, _ = self.ledger.scripts[attempt.run_id]
            course = self.ledger.courses[self.ledger.runs[attempt.run_id].parent_id]
            if not step.has_deadline and course.rows.stop_kind in (None, "savepoint"):
                self._operate(course, "stop")

    def _unblock(self):
        """Only once all that is left is blocked, so that nothing can hide a run that is stuck for no reason."""
        blocks = {course: blocks_of(self.ledger, course) for course in self.ledger.live_courses()}
        if not all(blocks.values()):
            return
        for course, its in blocks.items():
            said = [wait.what for wait in self.waits_of(course.id, self.nature.time())]
            for block in its:
                self.seen["blocks that why explained"] += 1
                if not any(block.words in what for what in said):
                    raise Violation(SAYS_WHY, f"{block.words!r} is not said", course.id)
        for block in dict.fromkeys(block for its in blocks.values() for block in its):
            if block.pool:
                self._ask(self._service.put_resource, ResourceKind.POOL, block.pool, {"size": 1})
            elif block.course:
                self._operate(block.course, "stop")
        self.ledger.quiet_passes = 0

    def _recover(self):
        """A few, since each costs as much as its first round. It may take several: one can displace another."""
        left = [each for each in self.ledger.courses.values() if not each.parent_id and each.rows.state != "FINISHED"]
        for course in self.dice.sample(left, min(len(left), _RECOVERED)):
            for _ in range(_RECOVERIES):
                self._force_what_cannot_succeed(course)
                if course.rows.state == "FINISHED":
                    break
                self._operate(course, going_on(course))
                self._run_to_rest(RECOVERS, lambda: False)
            else:
                raise Violation(RECOVERS, f"this one is {course.rows.state}", course.id)
            self.seen["workflow runs recovered"] += 1

    def _force_what_cannot_succeed(self, course):
        """What a Dependent step waits for may never come, and a timeout may be shorter than the work."""
        for step in course.steps_in("FAILED", "STOPPED"):
            if step.type == "Dependent" or step.has_deadline:
                self._operate(course, "force-success", steps=[step.name])
        for row in course.rows.steps.values():
            if row.child_id in self.ledger.courses:
                self._force_what_cannot_succeed(self.ledger.courses[row.child_id])

    def _operate(self, course, operation, **options):
        self.note("user", f"asks to {operation} run {course.id:.6}")
        self._ask(self._service.operate, course.job_id, operation, OperationRequest(**options))

    def _ask(self, call, *arguments):
        with self.ledger.asking(None):
            call(*arguments)
