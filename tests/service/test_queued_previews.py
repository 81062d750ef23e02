"""Previews in the queue, with no worker to take them, and the bounds of what one stores."""

import json
from contextlib import closing

import pytest

from qanat.jobfile.reading import read_job_text
from qanat.model.errors import QueueFull, UnknownJob
from qanat.model.home import Home
from qanat.model.needs import PipelineNeeds, Policy
from qanat.model.records import PREVIEW_SECONDS, RunState
from qanat.plan.planner import plan_job
from qanat.runtime.previewing.bounds import bounded
from qanat.service import answers, starting
from qanat.service.previewing import queued
from qanat.store.history import Among
from qanat.store.opening import Store

NOW = 1_800_000_000.0


@pytest.fixture
def store(tmp_path):
    with closing(Store.of(Home(tmp_path))) as opened:
        yield opened


def plan_with(env=""):
    text = f"env {{ {env} }}, source {{ FakeSource {{ schema {{ fields {{ id = int }} }} }} }}, sink {{ Console {{}} }}"
    return plan_job(read_job_text(text, {}))


def test_a_preview_is_stopped_at_its_deadline_with_what_it_waited_for_and_deleted_soon_after(store):
    run = queued.start(store, plan_with(), NOW)

    queued.tidy(store, NOW + PREVIEW_SECONDS - 1)
    assert store.runs.get(run.id).state is RunState.PENDING

    queued.tidy(store, ended_at := NOW + PREVIEW_SECONDS)
    assert queued.standing(store, run.id, ended_at).why["cause"].startswith("the preview had not ended after 120 s: ")

    queued.tidy(store, ended_at + queued.KEPT_SECONDS + 1)
    with pytest.raises(UnknownJob, match="there is no such preview"):
        queued.standing(store, run.id, NOW)


def test_a_preview_is_no_job_to_listings_alerts_logs_or_its_namesakes(store):
    plan = plan_with("job.name = nightly, job.overlap = refuse, job.resume_failed = true")
    run = queued.start(store, plan, NOW)

    assert store.history.page(Among.ALL, 10) == []
    assert store.history.count(Among.ALL) == 0
    assert store.outbox.waits_begun(0, NOW + 1) == []
    with pytest.raises(UnknownJob, match="is a preview of nightly, not a job"):
        answers.logged_run(store, run.job_id)
    job = starting.submit(store, starting.Submission(plan), Policy(), NOW)
    assert (job.state, job.held_since) == (RunState.PENDING, None)
    assert queued.start(store, plan, NOW).turn


def test_the_preview_of_a_wide_stream_takes_one_slot_under_its_tags_and_is_tried_once(store):
    run = queued.start(store, plan_with("job.mode = STREAMING, parallelism = 8, tag_filter { zone = a }"), NOW)

    needs = store.runs.view(run.id).needs

    assert (needs.pipelines, needs.tag_filter, needs.retry_times) == ((PipelineNeeds(),), {"zone": "a"}, 0)


def test_previews_past_the_limit_are_refused(store):
    plan = plan_with()
    for _ in range(queued.MOST_AT_ONCE):
        queued.start(store, plan, NOW)

    with pytest.raises(QueueFull):
        queued.start(store, plan, NOW)


def test_a_huge_finding_is_cut_and_says_so():
    columns = [{"name": f"c{number}", "type": "string", "nullable": True} for number in range(1000)]
    table = {"table": "wide", "columns": columns, "key": [], "rows": [["x" * 10_000] * 1000] * 10}
    sink = {"sink": "Sink[0]-Jdbc", "target": "", "tables": [table], "statements": ["y" * 9000] * 50, "problem": None}

    [shown], warnings = bounded([sink], ["w"] * 500)

    assert len(json.dumps([shown, warnings])) < 150_000
    assert shown["tables"][0]["rows"][0][0].endswith("x…")
    assert shown["statements"][-1].startswith("-- and 44 more")
    assert warnings[0] == "wide: only 200 of 1,000 columns are shown"
