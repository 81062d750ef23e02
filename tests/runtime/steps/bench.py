"""A real store and supervisor, with the test in the coordinator's place."""

import hashlib
import itertools
import time
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from qanat.control import runs
from qanat.executors.run_log import RunLog, fields_of
from qanat.executors.supervisor import Supervisor
from qanat.model import ids
from qanat.model.home import Home
from qanat.model.needs import Needs, PipelineNeeds
from qanat.model.records import Attempt, AttemptId, AttemptState, Changes, Outcome, Papers, Run, RunKind, RunState
from qanat.model.step_order import StepOrder
from qanat.model.values import Value
from qanat.model.workflows import Workflow
from qanat.store.opening import Store
from qanat.store.workflows import Revision
from qanat.workflows.parameters import Layer, Parameters
from qanat.workflows.steps import STEP_TYPES
from tests.support.waiting import wait_until

WORKER = "worker"
_JOB_IDS = itertools.count(1)


class Bench:
    def __init__(self, folder: Path, nursery) -> None:
        self.home = Home(folder)
        self.store = Store.of(self.home)
        self.supervisor = Supervisor(WORKER, self.store.attempts, nursery, self._open_log, lambda: None)

    def close(self):
        self.supervisor.close()
        self.store.close()

    def start(self, task_type, *, foreign=None, files=None, preamble="", connection=None, secrets=(), **keys):
        """`foreign` are the values of a start request, and `keys` those of the step."""
        step = STEP_TYPES[task_type].model_validate({"name": "it", "task_type": task_type, **keys})
        requested = {name: Value.foreign(text) for name, text in (foreign or {}).items()}
        parameters = Parameters([Layer(step.input_params, is_written=True), Layer(requested)], 0, "UTC")
        order = StepOrder(
            step.model_dump(mode="json", exclude_defaults=True),
            parameters.to_json(),
            ids.new_key(),
            ids.new_key(),
            {name: _digest(content) for name, content in (files or {}).items()},
            preamble,
            connection and connection.to_json(),
            list(secrets),
        )
        if files:
            workflow = Workflow(order.workflow_id, "project", order.workflow_id, 1, "", True, False, None)
            contents = {_digest(content): content for content in files.values()}
            assert self.store.workflows.revise([Revision(workflow, is_new=True, files=contents)], 0)
        run = Run(ids.new_key(), next(_JOB_IDS), step.name, RunState.PENDING, WORKER, 0, kind=RunKind.STEP)
        needs = Needs((PipelineNeeds(),))
        self.store.runs.create(runs.begin(run, needs, (), 0), Papers(order.to_json(), needs), 0)
        return Try(self, run, order).launch()

    def run(self, task_type, **keys):
        return self.start(task_type, **keys).wait()

    def _open_log(self, run_id, secrets):
        return RunLog(self.home.log_path(run_id), secrets)


@dataclass
class Try:
    bench: Bench
    run: Run
    order: StepOrder
    attempt: Attempt | None = None

    def launch(self, is_settling=False):
        view = self.bench.store.runs.view(self.run.id)
        task = replace(view.tasks[0], epoch=view.tasks[0].epoch + 1, is_settling=is_settling)
        self.attempt = Attempt(AttemptId(self.run.id, 1, 0, task.epoch), WORKER, 0)
        assert self.bench.store.runs.apply(Changes(view.run, (task,), (self.attempt,)), 0)
        self.bench.supervisor.launch(self.attempt)
        return self

    def stop(self):
        self.bench.supervisor.stop(self.attempt)
        return self

    def force(self):
        """As a forced stop does: the attempt ends in the store, and its supervisor finds out."""
        self.bench.store.attempts.end(self.attempt.id, Outcome(AttemptState.STOPPED), time.time())
        self.bench.supervisor.follow_orders(self.bench.store.attempts)
        return self

    def wait(self):
        assert self.bench.supervisor.wait_until_idle(60)
        return self

    def wait_for_line(self, start):
        """The rest of the last line that starts so."""
        found = wait_until(lambda: [line for line in self.lines if line.startswith(start)], f"{start!r} in the log")
        return found[-1].removeprefix(start)

    @property
    def process(self):
        return psutil.Process(int(self.wait_for_line(f"{self.order.step['task_type']} starts in process ")))

    @property
    def outcome(self):
        return self.bench.store.runs.view(self.run.id).attempts[1, 0].outcome

    @property
    def error(self):
        assert self.outcome.state is AttemptState.FAILED, self.lines
        return self.outcome.error

    @property
    def values(self):
        assert self.outcome.state is AttemptState.SUCCEEDED, self.lines
        return self.bench.store.courses.outputs_of(self.run)

    @property
    def outputs(self):
        return {name: value.text for name, value in self.values.items()}

    @property
    def entries(self):
        path = self.bench.home.log_path(self.order.workflow_run_id)
        return [fields_of(line) for line in path.read_bytes().decode().split("\n")[:-1]] if path.exists() else []

    @property
    def lines(self):
        return [entry["message"] for entry in self.entries]

    @property
    def printed(self):
        """The lines of a successful step, without the supervisor's first and last."""
        assert self.outcome.state is AttemptState.SUCCEEDED, self.lines
        return self.lines[1:-1]


def _digest(content):
    return hashlib.sha256(content).hexdigest()
