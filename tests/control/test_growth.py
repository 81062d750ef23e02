from dataclasses import replace

import pytest

from qanat.control.growth import MOST_WANTED_TASKS, wanted_slots
from qanat.control.room import Room
from qanat.model.needs import Demand, Policy
from qanat.model.records import Attempt, AttemptId, Worker

TAGS = {"cloud": "yes"}
WORKER = Worker("w", "host", 1, 4, TAGS)


def room(worker, running):
    holds = [Attempt(AttemptId("run", 1, task, 1), worker.id, 0) for task in range(running)]
    return Room([worker], (), holds, Policy(connection_cap=1), 100)


@pytest.mark.parametrize(
    ("worker", "running", "waiting", "wanted"),
    [
        pytest.param(WORKER, 4, (Demand(), 20), 20, id="one for each task"),
        pytest.param(WORKER, 4, (Demand(), 5000), MOST_WANTED_TASKS, id="not all at once"),
        pytest.param(WORKER, 2, (Demand(slots=3), 1), 3, id="a stream's own, which the free ones are part of"),
        pytest.param(WORKER, 3, (Demand(), 20), 0, id="none while there is room"),
        pytest.param(WORKER, 4, (Demand({"disk": "ssd"}), 20), 0, id="none for tags that no new worker has"),
        pytest.param(WORKER, 0, (Demand(connections={"db": 2}), 20), 0, id="none for a busy database"),
        pytest.param(replace(WORKER, free_bytes=0), 1, (Demand(), 1), 4, id="past slots that lack memory"),
        pytest.param(replace(WORKER, is_draining=True), 1, (Demand(), 1), 4, id="past a leaving worker's slots"),
    ],
)
def test_slots_are_wanted_for_tasks_that_a_new_worker_would_start(worker, running, waiting, wanted):
    assert wanted_slots(room(worker, running), [waiting], TAGS) == wanted
