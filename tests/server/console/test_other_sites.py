"""What a stranger's page can do in a real browser, to a server that has no credentials."""

from playwright.sync_api import expect

from tests.support.browser import Console


def test_another_sites_page_can_neither_submit_a_job_nor_read_under_its_own_name(serve, browser):
    api = serve()
    rebound = api.url.replace("127.0.0.1", "stranger.test")
    stranger = Console(browser, rebound, bypass_csp=True)
    page = stranger.open("/health")  # It stands for the page that the name led to before it was rebound.
    job = "source { FakeSource { schema.fields.id = int } }, sink { Console {} }"
    send = "([url, body]) => fetch(url, {method: body ? 'POST' : 'GET', mode: 'no-cors', body}).then(r => r.status)"

    statuses = [
        page.evaluate(send, [f"{rebound}/submit-job?format=hocon", job]),
        page.evaluate(send, [f"{rebound}/api/jobs", None]),
    ]
    page.set_content(
        f'<form method="post" action="{api.url}/stop-job" enctype="text/plain"><button>Win</button></form>'
    )
    with page.expect_response("**/stop-job") as sent:
        page.get_by_role("button").click()

    assert (statuses, sent.value.status) == ([421, 421], 403)
    assert api.get("/api/jobs").ok()["jobs"] == []
    stranger.close()


def test_a_link_leads_through_the_login_page_and_a_revoked_token_back_to_it(qanat, serve, visit):
    token = qanat("token", "create", "ann", "--role", "admin").out.strip()
    page = visit(serve()).open("/ui/audit")

    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert").filter(has_text="not accepted")).to_be_visible()
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("row").filter(has_text="log in").filter(has_text="ann")).to_be_visible()

    qanat("token", "revoke", "ann")
    expect(page.get_by_role("heading", name="Log in")).to_be_visible()
