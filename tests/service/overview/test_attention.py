"""What the first page calls out, and what it leaves in peace."""

from benchmarks.cloning import clone
from qanat.control.loops import LoopHealth, LoopState
from qanat.model.alerts import Alert, Occasion
from qanat.model.records import DEFAULT_JOB_NAME, StopKind
from qanat.plan.model import Overlap
from qanat.service.attention.concern import Kind
from qanat.store.database import LEASE_SECONDS
from qanat.store.outbox import address
from tests.control.story import FATAL, TRANSIENT
from tests.control.workflows.theatre import DAY, HOUR, ON_POSTGRES_IN_THE_SOAK, shell, step


def test_hopeless_waits_show_at_once_and_as_one_and_others_when_they_are_long(watch):
    watch.join("small", 1, tags={"size": "small"})
    watch.begin(1, name="holder", tag_filter={"size": "small"})
    watch.submit(2, name="patient", tag_filter={"size": "small"})
    watch.submit(3, name="tagged", tag_filter={"gpu": "yes"})
    watch.submit(4, name="tagged too", tag_filter={"gpu": "yes"}, database="db")
    watch.submit(5, name="holder", overlap=Overlap.WAIT)
    watch.run()
    clone(watch.store, [watch.job(3)], 998, 0.001)
    assert watch.troubles() == [("BLOCKED", "tagged", 1000)]

    watch.skip(301)
    watch.progress(1)

    assert watch.troubles() == [("BLOCKED", "tagged", 1000), ("WAITING", "patient", 1), ("WAITING", "holder", 1)]
    blocked, *waiting = (each.why["waits"][0] for each in watch.concerns())
    assert blocked["what"].startswith("no worker has the tag gpu=yes")
    assert [each["blocking_jobs"] for each in waiting] == [["1"], ["1"]]
    assert watch.concerns()[1].holders == {"1": "holder"}


def test_a_failure_stays_until_its_name_has_succeeded_or_a_day_has_passed(watch):
    def ran(job_id, name, *outcome):
        watch.begin(job_id, name=name)
        watch.end(job_id, *outcome)

    ran(1, "broken")
    for job_id, name in enumerate(("broken", "mended", "stream"), 2):
        ran(job_id, name, FATAL)
    watch.begin(5, name="forced")
    watch.ask_to_stop(5, StopKind.FORCE)
    assert watch.troubles() == [("FAILED", "stream", 3), ("UNSETTLED", "forced", 1)]

    ran(6, "mended")
    watch.begin(7, name="stream", endless=[1])
    assert watch.troubles() == [("FAILED", "broken", 1), ("UNSETTLED", "forced", 1)]
    assert "bad value" in watch.concerns()[0].why["cause"]

    watch.skip(DAY + 1)
    watch.progress(7)
    assert watch.troubles() == []


def test_a_failure_is_mended_neither_by_what_was_already_under_way_nor_by_another_unnamed_job(watch):
    watch.begin(1, name="stream")
    watch.begin(2, name="stream", endless=[1])
    watch.begin(3, name=DEFAULT_JOB_NAME)
    watch.skip(1)
    watch.end(1, FATAL)
    watch.end(3, FATAL)
    watch.begin(4, name=DEFAULT_JOB_NAME)
    watch.end(4)
    watch.begin(5, name=DEFAULT_JOB_NAME, endless=[1])

    assert [(kind, count) for kind, _, count in watch.troubles()] == [("FAILED", 2)]


def test_a_node_that_went_without_leaving_is_missed_until_it_is_back_or_a_day_has_passed(watch):
    def missed():
        return [each.title for each in watch.overview().attention.concerns if each.kind is Kind.LOST_NODE]

    for name in ("dead", "restarted", "drained", "stopped"):
        watch.join(name, 1, is_draining=name == "drained")
        del watch.workers[name]
    watch.store.workers.remove("stopped", "it shut down", watch.now)
    watch.run(LEASE_SECONDS + 1)
    assert missed() == ["2 nodes are gone"]

    watch.join("restarted", 1)
    watch.store.workers.remove(watch.workers.pop("restarted").id, "it shut down", watch.now)
    assert missed() == ["dead:8080 is gone"]

    watch.skip(DAY + 1)
    assert missed() == []


def test_tasks_that_stall_retry_or_lag_are_told_apart_from_those_at_work(watch):
    for job_id, name in enumerate(("stalled", "retrying", "behind", "working"), 1):
        watch.begin(job_id, name=name, retry_times=3, retry_interval_seconds=10)
    watch.progress(1, waiting_for="it waits for a lock on orders")
    watch.skip(61)
    watch.progress(3, lag_seconds=400)
    watch.progress(4, lag_seconds=4)
    watch.end(2, TRANSIENT)
    expected = [("STALLED", "stalled", 1), ("RETRYING", "retrying", 1), ("BEHIND", "behind", 1)]
    assert watch.troubles() == expected
    assert "a lock on orders" in watch.concerns()[0].why["waits"][0]["what"]
    assert watch.concerns()[1].since == watch.now

    watch.skip(11)

    assert (watch.running(), watch.troubles()) == ([1, 2, 3, 4], expected)
    assert "connection lost" in watch.concerns()[1].why["cause"]


def test_workflows_name_the_run_that_has_to_be_mended(watch):
    watch.define("pool", "shut", size=0)
    watch.apply(shell("a", pool="shut"), shell("b", pool="shut"), name="pooled")
    watch.apply(name="daily", schedule="@daily")
    watch.apply(name="failing")
    watch.apply(shell("a", fail_retry_times=1, fail_retry_interval=60), name="retrying")
    watch.apply(step("d", "Dependent", groups=[{"groups": [{"workflow_name": "pooled"}]}]), name="late")
    watch.start("pooled")
    watch.start("late")
    first, *_ = watch.backfill("daily", first="2020-01-01", last="2020-01-03")
    for run in (first, watch.start("failing"), watch.start("retrying")):
        watch.fail("a", run)
    watch.skip(301)

    assert [(each.kind.name, each.run.name, each.count) for each in watch.concerns()] == [
        ("BLOCKED", "pooled", 2),
        ("BLOCKED", "daily", 2),
        ("FAILED", "failing", 2),
        ("RETRYING", "retrying", 1),
        ("WAITING", "late", 1),
    ]
    assert watch.concerns()[1].workflow_run["id"] == str(first)

    watch.operate(first, "recover")
    watch.start("failing")
    watch.succeed_all()
    assert [name for _, name, _ in watch.troubles()] == ["pooled", "retrying", "late"]


def test_the_clusters_own_troubles_come_worst_first(watch):
    watch.apply(name="skipped", schedule="@hourly", missed_fire_policy="SKIP_MISSED")
    watch.apply(name="made up", schedule="@hourly")
    watch.now += 3 * HOUR
    watch.lead()
    watch.run()
    with watch.store.database.writing() as connection:
        address(connection, Alert(Occasion.FAILURE, "job", "title", "body"), ["pager"], watch.now)
    watch.store.outbox.record(watch.store.outbox.due(watch.now)[0], "it answered 500", watch.now + 2, watch.now)
    watch.now += 11
    watch.join("full", 1, trouble="has no space left")

    concerns = watch.overview([LoopHealth("lease", LoopState.STALLED, 20)]).attention.concerns

    assert [each.title for each in concerns if each.kind is not Kind.KEY] == [
        "No server leads",
        "This server's lease loop is stalled",
        "No answer from 2 nodes",
        "No task can start on full:8080",
        "1 alert could not be sent to pager",
        "3 ticks of 1 workflow did not run",
    ]
    assert (concerns[-1].kind is Kind.KEY) != watch.store.database.is_embedded


@ON_POSTGRES_IN_THE_SOAK
def test_many_different_troubles_are_counted_and_not_all_explained(watch):
    for job_id in range(8):
        watch.submit(job_id, tag_filter={"zone": str(job_id)})

    attention = watch.overview().attention

    assert (len(watch.concerns()), attention.left_out) == (5, {Kind.BLOCKED: 3})


def test_a_flood_of_failures_is_one_item_and_says_how_far_back_it_looked(watch):
    watch.begin(1)
    watch.end(1, FATAL)
    assert watch.overview().attention.failures_known_since is None

    clone(watch.store, [watch.job(1)], 300, 300)

    assert [count for _, _, count in watch.troubles()] == [200]
    assert round(watch.now - watch.overview().attention.failures_known_since) == 200
