"""The first page and the list of jobs, on a real server."""

import html
import re

from playwright.sync_api import expect

from tests.support.api import fake_job
from tests.support.browser import PHONE
from tests.support.waiting import wait_until

HOSTILE = "<img src=x onerror=alert(1)>\u202e" + "W" * 300


def test_a_blocked_job_appears_with_its_reason_and_is_stopped_from_the_first_page(serve, visit):
    api = serve()
    wait_until(api.leads, "the lead")
    console = visit(api, viewport=PHONE)
    page = console.open()
    expect(page.get_by_role("heading", name="There are no jobs yet")).to_be_visible()

    job_id = api.submit(fake_job(job__name=HOSTILE, tag_filter={"gpu": "yes"}))

    item = page.get_by_role("article").filter(has_text="no worker has the tag gpu=yes")
    expect(item).to_contain_text("<img src=x onerror=alert(1)>\\u202e")
    expect(item.get_by_role("link", name="See the workers")).to_have_attribute("href", "/ui/workers")
    assert not console.overflows()
    item.get_by_role("button", name="Stop", exact=True).click()
    expect(page.locator("#pause")).to_have_text("Held")
    expect(item.get_by_role("button", name="Close")).to_be_focused()
    page.keyboard.press("Tab")
    expect(item.get_by_role("button", name="Stop the job")).to_be_focused()
    item.get_by_role("button", name="Stop the job").click()
    expect(page.get_by_role("heading", name="Nothing needs attention")).to_be_visible()
    assert api.state(job_id) == "CANCELED"

    console.open("/ui/jobs").get_by_role("searchbox").fill("ONERROR")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row").filter(has_text=job_id)).to_contain_text("Canceled")
    assert not console.overflows()


def test_a_page_that_gets_no_updates_says_how_old_it_is(serve, visit):
    console = visit(serve())
    console.page.clock.install()
    page = console.open()
    expect(page.locator("#pause")).to_have_text("Live")

    with page.expect_response(lambda reply: reply.status == 204):  # So that no real update is still on its way.
        page.route("**/*", lambda route: route.fulfill(status=204))
    page.clock.fast_forward("05:00")
    expect(page.locator("#pause")).to_contain_text("min old")

    page.unroute("**/*")
    expect(page.locator("#pause")).to_have_text("Live")


def test_jobs_are_paged_and_filtered_and_bad_queries_are_explained(serve):
    api = serve()
    ids = [api.submit(fake_job(job__name=f"copy {number}", tag_filter={"gpu": "yes"})) for number in range(52)]
    api.stop(ids[0])

    def listed(text):
        return re.findall(r'href="/ui/jobs/(\d+)', text)

    first = api.get("/ui/jobs").text
    second = api.get(html.unescape(re.search(r'href="([^"]+)" rel="next"', first)[1])).text
    assert listed(first) + listed(second) == ids[::-1]
    for query, expected in [
        ({"state": "ENDED", "within": "hour"}, ids[:1]),
        ({"q": f" {ids[7]} "}, ids[7:8]),
        ({"q": "Copy 5", "state": "pending"}, [ids[51], ids[50], ids[5]]),
        ({"name": "copy 5"}, ids[5:6]),
        ({"before": "2001-01-01T00:00"}, []),
        ({"q": "9" * 19 + "\0"}, []),
    ]:
        reply = api.get("/ui/jobs", **query)
        assert (reply.status, listed(reply.text)) == (200, expected)
    for name, value in (("state", "paused"), ("within", "x"), ("before", "0000"), ("after", "nan_1"), ("deep", "x")):
        reply = api.get("/ui/jobs", **{name: value})
        assert (reply.status, "This request is wrong" in reply.text) == (400, True)
    assert "<b>51 in all</b>" in api.get("/").text
