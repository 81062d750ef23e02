"""The quick set. `python -m tests.simulation --seeds 10000` runs the long one."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.simulation.faults import CHANCES
from tests.simulation.scenario import PRODUCTION_EVERY
from tests.simulation.workflows.world import QUICK_WORKFLOW_SEEDS, WorkflowWorld
from tests.simulation.world import QUICK_SEEDS, World, simulate


def assert_promises_kept(results):
    failures = [result.failure.text for result in results if result.failure]
    assert not failures, "\n".join(failures)


def test_the_quick_seeds_meet_every_fault_and_keep_every_promise():
    results = [simulate(seed) for seed in QUICK_SEEDS]

    assert_promises_kept(results)
    assert set(sum((result.injected for result in results), Counter())) == {*CHANCES, "fatal error"}
    assert set(sum((result.seen for result in results), Counter())) >= {
        "writes from an old term",
        "writes from an ended attempt",
        "targets found ahead of the store",
        "splits replayed into a flushing sink",
        "ids reused",
        "waits for a namesake",
        "refusals with NameInUse",
        "ends unsettled",
        "ends by REJECT",
        "ends by a client's lease",
    }


def test_the_quick_seeds_of_workflows_meet_the_common_cases_and_keep_every_promise():
    results = [simulate(seed, kind=WorkflowWorld) for seed in QUICK_WORKFLOW_SEEDS]

    assert_promises_kept(results)
    seen = set(sum((result.seen for result in results), Counter()))
    assert seen >= {
        *(f"{kind} steps that succeeded" for kind in ("Shell", "SeaTunnel", "SubWorkflow", "Condition")),
        *(f"steps {state}" for state in ("DELAYED", "QUEUED", "NOT_RUN", "DISABLED")),
        *(f"workflow runs by {trigger}" for trigger in ("manual", "schedule", "backfill", "parent")),
        *(f"workflow runs ended as {state}" for state in ("FINISHED", "FAILED", "CANCELED", "PAUSED")),
        *(f"wishes granted: {wish}" for wish in ("halt", "go_on", "rerun", "edit", "resize")),
        "runs discarded",
        "runs displaced",
        "places given while others waited",
        "blocks that why explained",
        "writes from an old term",
    }
    assert any(what.startswith("ticks missed") for what in seen)


def test_two_masters_and_eight_full_workers_of_96_slots_keep_every_promise():
    result = simulate(PRODUCTION_EVERY)

    assert_promises_kept([result])
    assert result.most_slots_held == 8 * 96


@pytest.mark.parametrize(("kind", "count"), [(World, 5), (WorkflowWorld, 1)])
def test_a_seed_replays_exactly_in_another_process_whatever_ran_before_it(kind, count):
    simulate(1, kind=kind)
    story = []
    for seed in range(2, 2 + count):
        simulate(seed, story.append, kind)
    options = ["--first", "2", "--seeds", str(count), "--only", kind.name, "--trace"]
    command = [sys.executable, "-m", "tests.simulation", *options]
    another_order_of_sets = os.environ | {"PYTHONHASHSEED": "12345"}

    replay = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=another_order_of_sets, capture_output=True, text=True, check=True
    )

    assert len(story) > 100
    assert replay.stdout.partition("\n\nFaults injected")[0].splitlines() == story
