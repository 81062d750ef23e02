"""From the outbox to a webhook, a mail server and a chat service."""

from contextlib import closing

import pytest

from qanat.model.home import Home
from qanat.service.alerts.postman import GIVE_UP_SECONDS, Postman
from qanat.store.opening import Store
from tests.control.workflows.theatre import Theatre
from tests.support.api import fake_job
from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until
from tests.support.workflows import document, send, shell, start, succeeds

MARKUP = "<b>x & y"


@pytest.fixture
def theatre(tmp_path):
    with closing(Store.of(Home(tmp_path, None))) as store:
        yield Theatre(store)


def fail_a_run(theatre, name="w", **urls):
    for channel, url in urls.items():
        theatre.define("channel", channel, url=url, on=["failure"])
    theatre.apply(name=name)
    run = theatre.start(name)
    theatre.fail("a")
    return run


def deliver(theatre, after_seconds=0):
    theatre.now += after_seconds
    Postman(theatre.store, lambda: theatre.now).flush()
    return {each["channel"]: each for each in theatre.workflows.alerts(10)}


def test_a_channel_takes_its_url_from_a_stored_secret(theatre, hook):
    theatre.define("secret", "hook", value=f"http://{hook.address}/kept")
    theatre.define("channel", "ops", url_secret="hook", on=["failure"])
    fail_a_run(theatre)

    assert deliver(theatre)["ops"]["state"] == "sent"
    assert [each["path"] for each in hook.received] == ["/kept"]


def test_a_webhook_a_mailbox_and_a_chat_each_get_the_alert_once_as_text(theatre, hook, mailbox):
    run = fail_a_run(
        theatre,
        MARKUP,
        webhook=f"http://{hook.address}/alerts?token=a%20b",
        mail=f"mailto://{mailbox.address}?from=qanat@example.test&to=ops@example.test",
        chat=f"mmost://{hook.address}/token",
    )

    deliver(theatre)
    assert {each["state"] for each in deliver(theatre, 3600).values()} == {"sent"}

    title = f"Workflow {run} ({MARKUP}) FAILED"
    webhook, chat = sorted(hook.received, key=lambda each: each["path"])
    assert (webhook["title"], webhook["type"], webhook["path"].replace("+", "%20")) == (
        title,
        "failure",
        "/alerts?token=a%20b",
    )
    assert "step a: exit code 1" in webhook["message"]
    assert (chat["path"], "step a: exit code 1" in chat["text"]) == ("/hooks/token", True)
    ((recipients, mail),) = mailbox.received
    assert (recipients, mail["Subject"]) == (["ops@example.test"], title)


def test_a_service_that_is_down_gets_its_alert_later_and_holds_no_other_up(theatre, hook, mailbox):
    hook.status = 503
    mail = f"mailto://{mailbox.address}?from=qanat@example.test&to=ops@example.test"
    fail_a_run(theatre, webhook=f"http://{hook.address}/{PASSWORD}", mail=mail)

    alerts = deliver(theatre)
    assert (alerts["mail"]["state"], alerts["webhook"]["state"]) == ("sent", "pending")
    assert "503" in alerts["webhook"]["error"]
    assert PASSWORD not in str(alerts)
    hook.status = 200

    assert (deliver(theatre, 2)["webhook"]["tries"], len(hook.received)) == (2, 1)


def test_an_alert_whose_sender_died_is_sent_by_the_next(theatre, hook):
    fail_a_run(theatre, ops=f"http://{hook.address}/")
    assert theatre.store.outbox.claim(*theatre.store.outbox.due(theatre.now), theatre.now + 60)

    assert [deliver(theatre, seconds)["ops"]["state"] for seconds in (0, 60)] == ["pending", "sent"]


def test_an_alert_is_given_up_only_after_a_day_and_several_tries(theatre, hook):
    hook.status = 500
    fail_a_run(theatre, ops=f"http://{hook.address}/")

    states = [deliver(theatre, GIVE_UP_SECONDS)["ops"]["state"] for _ in range(5)]

    assert states == [*["pending"] * 4, "given up"]


def test_a_server_tells_of_jobs_and_workflows(serve, hook):
    api = serve()
    channel = {
        "url": f"http://{hook.address}/",
        "on": ["success", "waiting"],
        "waiting_seconds": 1,
        "match": "nightly*",
    }
    api.request("PUT", "/api/resources/channel/ops", channel).ok()
    send(api, document(shell("a", worker_group="moon"), name="nightly flow"))

    api.submit(fake_job(job__name="nightly job"))
    start(api, "nightly%20flow")

    wait_until(lambda: len(hook.received) >= 2, "two alerts")
    told = "\n".join(f"{each['title']} {each['message']}" for each in hook.received)
    assert "(nightly job) FINISHED" in told
    assert "no worker has the tag group=moon" in told


def test_a_job_that_runs_with_no_server_sends_its_alert_before_it_exits(qanat, hook):
    qanat.env["HOOK"] = f"http://{hook.address}/"
    succeeds(qanat("channel", "set", "ops", "--url-env", "HOOK", "--on", "failure,success"))
    job = fake_job()

    succeeds(qanat("run", qanat.job(job["source"], job["sink"])))

    assert [each["type"] for each in hook.received] == ["success"]
    assert " sent " in qanat("alerts").out
