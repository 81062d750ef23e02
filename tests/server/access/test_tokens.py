import json
import re
from urllib.parse import urlencode

from qanat.server.access.throttle import FREE_GUESSES
from tests.support.api import Api, fake_job
from tests.support.waiting import wait_until
from tests.support.workflows import succeeds

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def log_in(api, password, user="", **query):
    return api.post("/ui/login", urlencode({"user": user, "password": password}), headers=FORM, **query)


def cookie_of(reply):
    return {"Cookie": reply.headers["Set-Cookie"].partition(";")[0]}


def test_the_first_token_shuts_a_running_server_and_only_a_reset_opens_it(qanat, serve):
    api = serve()
    assert api.get("/api/jobs").status == 200

    token = succeeds(qanat("token", "create", "ann", "--role", "read")).out.strip()

    wait_until(lambda: api.get("/api/jobs").status == 401, "the server to ask for credentials")
    assert api.get("/api/jobs", headers=bearing(token)).status == 200
    stored = b"".join(path.read_bytes() for path in qanat.home.glob("store.db*"))
    assert b"ann" in stored
    assert token[-20:].encode() not in stored

    succeeds(qanat("token", "revoke", "ann"))
    wait_until(lambda: api.get("/api/jobs", headers=bearing(token)).status == 401, "the token to be refused")
    assert api.get("/api/jobs").status == 401
    assert re.search(r"ann +read +revoked", qanat("token", "list").out)

    assert qanat("token", "reset").code == 2
    succeeds(qanat("token", "reset", "--yes"))
    wait_until(lambda: api.get("/api/jobs").status == 200, "the server to open")
    deeds = json.loads(qanat("audit", "--json").out)
    assert [each["action"] for each in deeds if each["who"].startswith("local:")] == ["delete", "revoke", "create"]


def test_commands_manage_tokens_through_a_server(guarded, qanat):
    qanat.env |= {"QANAT_SERVER": guarded.account.url, "QANAT_TOKEN": guarded.tokens["admin"]}

    made = json.loads(succeeds(qanat("token", "create", "ci", "--role", "SUBMIT", "--expires", "90d", "--json")).out)
    refusals = [
        qanat("token", "create", "ci", "--role", "read"),
        qanat("token", "create", "a b", "--role", "read"),
        qanat("token", "create", "x", "--role", "read", "--expires", "90"),
        qanat("token", "revoke", made["token"]),
        qanat("token", "reset", "--yes"),
    ]

    assert (made["role"], made["expires_at"] > made["created_at"]) == ("submit", True)
    assert [(each.code, "fix: " in each.err, made["token"] in each.err) for each in refusals] == [(2, True, False)] * 5
    assert "token ci, with the submit role" in qanat("audit", "--who", "admin").out
    qanat.env["QANAT_TOKEN"] = made["token"]
    assert "needs the admin role, and ci has submit" in qanat("token", "list").err


def test_a_token_ends_when_it_expires_and_takes_its_logins_along(guarded):
    brief, revoked = guarded.new_token("brief", "read", expires=0.5), guarded.new_token("gone", "read")
    cookie = cookie_of(log_in(guarded.nobody, revoked))
    assert guarded.nobody.get("/api/jobs", headers=cookie).status == 200

    guarded.account.request("DELETE", "/api/tokens", name="gone").ok()

    assert guarded.nobody.get("/api/jobs", headers=cookie).status == 401
    assert guarded.holding(revoked).get("/api/jobs").status == 401
    assert ("log in", "the revoked token gone", "denied") in guarded.deeds("(unknown)")
    wait_until(lambda: guarded.holding(brief).get("/api/jobs").status == 401, "the token to expire")


def test_a_login_has_its_tokens_role_and_ends_at_logging_out(guarded):
    api = guarded.nobody
    asked = api.get("/ui/tokens", headers={"Accept": "text/html"})
    reply = log_in(api, f" {guarded.tokens['read']}\n", next="/ui/jobs?q=a")
    cookie = cookie_of(reply)

    assert (asked.status, asked.headers["Location"]) == (303, "/ui/login?next=%2Fui%2Ftokens")
    assert (reply.status, reply.headers["Location"]) == (303, "/ui/jobs?q=a")
    assert {"HttpOnly", "SameSite=lax"} < set(reply.headers["Set-Cookie"].split("; "))
    assert api.post("/submit-job", fake_job(), headers=cookie).status == 403
    assert api.post("/ui/logout", headers=cookie).status == 303
    assert api.get("/", headers=cookie).status == 401


def test_a_login_never_leads_on_to_another_site(guarded):
    for url in ("https://page.test/ui/", "//page.test", "/\\page.test", "/ui/\r\nSet-Cookie: a=b", "javascript:1"):
        assert log_in(guarded.nobody, guarded.tokens["read"], next=url).headers["Location"] == "/"


def test_guessing_is_throttled_and_locks_no_token_out(qanat, serve):
    qanat.env["QANAT_AUTH"] = "ops:open-sesame"
    account = serve()
    token, nobody = account.post("/api/tokens", name="ann", role="admin").ok()["token"], Api(account.process)

    assert {Api(account.process, "ops:stale").get("/overview").status for _ in range(3 * FREE_GUESSES)} == {401}
    assert account.get("/overview").status == 200
    assert {log_in(nobody, f"guess-{n}", "typed-here").status for n in range(FREE_GUESSES - 1)} == {400}

    throttled = [account.get("/overview"), log_in(nobody, "open-sesame", "ops")]
    assert [(reply.status, int(reply.headers["Retry-After"]) > 0) for reply in throttled] == [(429, True)] * 2
    assert account.get("/health").status == 200
    audit = nobody.get("/api/audit", headers=bearing(token))
    assert sum(each["outcome"] == "denied" for each in audit.ok()["entries"]) == FREE_GUESSES
    assert not re.search("guess-|typed-here|stale", audit.text + account.process.err)


def test_a_login_holds_on_every_server_of_the_store_until_the_password_changes(qanat, serve, postgres):
    qanat.env |= {"QANAT_STORE": postgres.store_url, "QANAT_AUTH": "ops:first"}
    first, second = (Api(serve().process) for _ in range(2))
    qanat.env["QANAT_AUTH"] = "ops:second"
    changed = Api(serve().process)

    cookie = cookie_of(log_in(first, "first", "ops"))

    assert second.get("/api/tokens", headers=cookie).status == 200
    assert changed.get("/api/tokens", headers=cookie).status == 401
    assert changed.get("/api/tokens", headers={"Cookie": cookie["Cookie"] + ":ops:first"}).status == 401


def test_tokens_hold_and_denials_are_recorded_through_an_outage_of_the_store(qanat, serve, postgres):
    qanat.env["QANAT_STORE"] = postgres.store_url
    token = qanat("token", "create", "ann", "--role", "read").out.strip()
    api = serve()

    postgres.server.kill()
    assert api.get("/metrics", headers=bearing(token)).status == 200
    assert api.get("/metrics").status == 401
    assert api.get("/metrics", headers=bearing("qanat_made-just-before")).status == 503
    assert api.post("/stop-job", {"jobId": 1}, headers=bearing(token)).status == 403
    postgres.server.start()

    wait_until(lambda: postgres.rows("SELECT 1 FROM audit WHERE who = 'ann' AND outcome = 'denied'"), "the entry")
