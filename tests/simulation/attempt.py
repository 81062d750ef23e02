"""One attempt and its attendant: the order of runtime/phases.py and runtime/commits.py, without rows."""

from contextlib import suppress

from qanat.executors.deadlines import Watch, overdue
from qanat.model.progress import Checkpoint, Report, add_counts
from qanat.model.records import AttemptState, Outcome, Phase
from qanat.store.attempts import AttemptStore
from qanat.store.database import StoreUnavailable
from tests.simulation.clock import Violation
from tests.simulation.faults import WORKER_FROZEN
from tests.simulation.store import Line, patiently
from tests.simulation.target import counts_of, rows_in

_KILLED = Outcome(AttemptState.LOST, "its process was killed", is_settled=False)
_IDLE_SECONDS = 5
_LATEST_REPEAT_SECONDS = 15


class _Ended(Exception):
    def __init__(self, outcome):
        self.outcome = outcome


class Attendant:
    def __init__(self, world, process, attempt):
        self.id = attempt.id
        self.is_stop_asked = attempt.is_stop_asked
        self._world = world
        self._process = process
        self._store = AttemptStore(Line(world, process, WORKER_FROZEN, attempt.id))
        run = world.ledger.runs[self.id.run_id]
        self._job = run.job
        self._flow = run.job.flows[self.id.pipeline - 1]
        self._target = run.targets[self.id.pipeline - 1]
        self._is_settling = False
        self._is_settled = None

    def attend(self):
        assignment = yield from patiently(self._store.claim, self.id, self._world.new_id())
        if assignment is None:
            return
        self._world.ledger.attempt_claimed(assignment)
        self._is_settling = assignment.is_settling
        try:
            yield from self._run(assignment)
            outcome = Outcome(AttemptState.SUCCEEDED, is_settled=True)
        except _Ended as ended:
            outcome = ended.outcome
        self._world.idle_streams.discard(self.id)
        yield from patiently(self._end, outcome)
        if outcome.state is not AttemptState.SUCCEEDED and self._strikes("an attempt's end repeated late"):
            self._process.start(self._end_again(outcome))

    def _end(self, outcome):
        self._store.end(self.id, outcome, self._process.time())

    def _end_again(self, outcome):
        deadline = self._process.monotonic() + _LATEST_REPEAT_SECONDS
        while self._process.monotonic() < deadline and not self._world.ledger.has_successor(self.id):
            yield 0.1
        yield from patiently(self._end, outcome)

    def _run(self, assignment):
        yield from self._step()
        shares, counts = assignment.prepared, add_counts(each.counts for each in assignment.checkpoints.values())
        if shares is None:
            if assignment.is_settling:
                return
            shares = yield from self._prepare()
        if assignment.phase is Phase.MOVE or len(shares) == 1:
            checkpoint = yield from self._recover(assignment.checkpoint)
            if not assignment.is_settling:
                counts = yield from self._move(shares[max(self.id.task - 1, 0)], checkpoint)
        if not assignment.is_settling and (assignment.phase is Phase.FINISH or len(shares) <= 1):
            yield from self._finish(counts)

    def _prepare(self):
        """Each try divides the splits in its own way, so a second stored result would lose or double some."""
        flow = self._flow
        splits = self._world.dice.sample(range(flow.splits), flow.splits)
        count = flow.readers if flow.is_endless else min(flow.readers, flow.splits)
        shares = [splits[number::count] for number in range(count)]
        yield from self._step()
        yield from self._ask(self._store.save_prepared, shares, count)
        return shares

    def _recover(self, recorded):
        checkpoint = recorded
        if self._flow.is_transactional:
            epoch, checkpoint = self._target.raise_epoch(self.id)
            yield from self._step()
            yield from self._ask(self._store.is_live)
            if epoch != self.id.epoch:
                self._fail("this attempt has been replaced, the target says")
            if checkpoint != recorded:
                self._world.seen["targets found ahead of the store"] += 1
                yield from self._ask(self._store.save_checkpoint, checkpoint, self._process.time())
        self._is_settled = True
        return checkpoint

    def _move(self, share, checkpoint):
        dice = self._world.dice
        while left := share[len(checkpoint.position or ()) :]:
            splits = left[: dice.choice((1, 1, 2))]
            yield from self._step(self._job.split_seconds * dice.uniform(0.5, 1.5))
            if self._flow.bad_split in splits and self.id.run_id not in self._world.mended:
                self._world.injected["fatal error"] += 1
                self._fail("a value does not fit its column")
            position = [*(checkpoint.position or ()), *splits]
            checkpoint = Checkpoint(
                checkpoint.sequence + 1, position, add_counts([checkpoint.counts, counts_of(splits)])
            )
            yield from self._commit(checkpoint, splits)
        while self._flow.is_endless:
            self._world.idle_streams.add(self.id)
            yield from self._step(_IDLE_SECONDS)
            yield from self._ask(self._store.is_live)
        return checkpoint.counts

    def _commit(self, checkpoint, splits):
        world = self._world
        if world.dice.random() < 0.1:
            with suppress(StoreUnavailable):
                self._store.report({self.id: Report(checkpoint.counts, self._process.time(), None)})
        self._is_settled = False
        if not self._flow.is_transactional:
            world.ledger.splits_flushed(self.id, splits)
        elif self._strikes("commit lands after its attempt was killed"):
            world.nature.call(lambda: self._target.commit(self.id, checkpoint, splits), world.faults.span())
            raise _Ended(_KILLED)
        elif not self._target.commit(self.id, checkpoint, splits):
            world.seen["commits refused by a target"] += 1
            self._fail("its commit row has changed", is_retryable=True)
        yield from self._mishaps()
        yield from self._ask(self._store.save_checkpoint, checkpoint, self._process.time())
        self._is_settled = True

    def _finish(self, counts):
        if rows_in(counts) != rows_in(counts_of(range(self._flow.splits))):
            raise Violation("finish is given exact counts", f"{self.id.label} got {counts}", self.id.run_id)
        yield from self._mishaps()

    def _step(self, seconds=0.02):
        """Work that a stop cuts short."""
        while not self.is_stop_asked or self._is_settling:
            if seconds <= 0:
                yield from self._mishaps()
                return
            yield min(seconds, 1)
            seconds -= 1
        raise _Ended(Outcome(AttemptState.STOPPED, is_settled=self._is_settled))

    def _mishaps(self):
        yield 0.01
        if self._strikes("attempt killed"):
            raise _Ended(_KILLED)
        if self._strikes("transient error"):
            self._fail("the connection was lost", is_retryable=True)
        if self._strikes("attempt frozen"):
            yield from self._freeze(self._world.faults.span() * 1.5)

    def _freeze(self, seconds):
        """The attendant goes on, and holds it to the real deadlines."""
        began_at = self._process.monotonic()
        watch = Watch(began_at, settling_since=began_at if self._is_settling else None)
        while (now := self._process.monotonic()) < began_at + seconds:
            if self.is_stop_asked and watch.stop_asked_at is None and not self._is_settling:
                watch.stop_asked_at = now
            if outcome := overdue(watch, self._job.settings, now):
                raise _Ended(outcome)
            yield 1

    def _ask(self, call, *arguments):
        if not (yield from patiently(call, self.id, *arguments)):
            self._fail("this attempt has been replaced")

    def _fail(self, error, is_retryable=False):
        raise _Ended(Outcome(AttemptState.FAILED, error, is_retryable, self._is_settled))

    def _strikes(self, fault):
        return self._world.faults.strikes(fault, self._process.name)
