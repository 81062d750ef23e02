from dataclasses import replace

from qanat.control.workflows import turns
from qanat.model.records import SERVERS
from qanat.model.workflows import Course, Step, StepState, Ticket, Trigger, Workflow
from qanat.store import occupants, workflow_briefs
from qanat.store.tickets import Gate
from qanat.store.workflows import Revision
from qanat.workflows.definition import Settings


def add(store, name, times, first_id):
    """A workflow with a run at each time. The second step of each waits at one gate."""
    moves = []
    for job_id, at in enumerate(times, first_id):
        move = turns.opened(Settings(name=name), Course(name, 1, Trigger.MANUAL, at), job_id, SERVERS, at)
        steps = Step(1, StepState.SUCCEEDED, started_at=at), Step(2, StepState.QUEUED)
        moves.append(replace(move, steps=steps, tickets=(Ticket("pool p", move.changes.run.id, 2, at),)))
    workflow = Workflow(name, "project", name, 1, "", True, True, None)
    assert store.workflows.revise([Revision(workflow, is_new=True, moves=moves)], 0)


def test_each_workflow_gets_its_own_last_runs(store):
    for name, times, first_id in (("Busy", range(5), 10), ("rare", [0], 20), ("idle", [], 0), ("other", [9], 30)):
        add(store, name, times, first_id)

    last = workflow_briefs.last_runs(store.database, ["Busy", "rare", "idle"], 2)

    assert {key: [run.job_id for run in runs] for key, runs in last.items()} == {
        "Busy": [14, 13],
        "rare": [20],
        "idle": [],
    }
    assert workflow_briefs.last_runs(store.database, [], 2) == {}
    assert [each.name for each in workflow_briefs.search(store.database, "bU", "project", 0, 9)] == ["Busy"]
    assert workflow_briefs.search(store.database, "%\0", "", 0, 9) == []
    run_id = last["rare"][0].id
    assert workflow_briefs.step_briefs(store.database, [run_id], [2]) == {run_id: {2: (StepState.QUEUED, False)}}


def test_paging_misses_none_of_the_runs_that_were_made_at_one_moment(store):
    add(store, "w", [1, 2, 2, 2, 3], 10)

    seen, before = [], None
    while page := workflow_briefs.runs_before(store.database, "w", before, 2):
        seen, before = [*seen, *page], store.runs.get(page[-1].id)

    assert sorted(run.job_id for run in seen) == [10, 11, 12, 13, 14]
    assert [run.created_at for run in seen] == [3, 2, 2, 2, 1]


def test_a_gate_lists_its_holders_apart_from_those_that_wait(store):
    add(store, "w", range(4), 10)
    store.tickets.let_through(Gate("pool p", 1), 9, 5, None)

    def seen(holding):
        first = occupants.first_at_gate(store.database, "pool p", 2, holding=holding)
        counts = occupants.counts_at_gates(store.database, ["pool p", "pool q"], holding=holding)
        return [each.job_id for each in first], counts

    assert seen(holding=True) == ([10], {"pool p": 1})
    assert seen(holding=False) == ([11, 12], {"pool p": 3})
