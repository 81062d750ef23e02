"""The editor, its previews and the reference of connectors, on one server with one slot."""

import html
import json
import re
from contextlib import closing
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from qanat.server.console.submit.examples import EXAMPLES
from tests.support.api import Api, fake_job, job
from tests.support.cli import Qanat
from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until

MARKUP = "<img src=x onerror=alert(1)>"
EXAMPLE = EXAMPLES["hocon"]
BROKEN_PACKAGE = {
    "METADATA": "Metadata-Version: 2.1\nName: wells\nVersion: 1\n",
    "entry_points.txt": "[qanat.sinks]\nWell = wells_that_are_gone:Options\n",
}


class Site:
    """Sends forms as the page's script does, or with `script=False` as a bare browser does."""

    def __init__(self, qanat):
        self.qanat = qanat
        self.tokens = {role: qanat("token", "create", role, "--role", role).out.strip() for role in ("read", "submit")}
        self.api = Api.start(qanat, "--slots", 1)

    def ask(self, path, form=None, *, role="submit", script=True, **query):
        headers = {"Authorization": f"Bearer {self.tokens[role]}"} | ({"HX-Request": "true"} if script else {})
        if form is None:
            return self.api.get(path, headers=headers, **query)
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        text = form.get("text", "")
        body = urlencode(form | {"text": text if isinstance(text, str) else json.dumps(text, indent=1)})
        return self.api.post(path, body, headers=headers)

    def start_preview(self, text):
        reply = self.ask("/ui/submit/preview", {"text": text})
        assert reply.status == 200, words(reply)
        return re.search(r'id="poll-(\w+)"|$', reply.text)[1] or pytest.fail(words(reply))

    def preview_saying(self, run_id, wanted):
        def shown():
            reply = self.ask(f"/ui/previews/{run_id}")
            assert wanted in words(reply) or 'id="poll-' in reply.text, words(reply)
            return wanted in words(reply) and reply

        return wait_until(shown, f"the preview to say {wanted!r}")

    def job_count(self):
        return len(self.ask("/running-jobs").json + self.ask("/finished-jobs").json)


def words(reply):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", reply.text)).split())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(Qanat(tmp_path_factory.mktemp("qanat"))) as qanat:
        (package := qanat.folder / "packages" / "wells-1.dist-info").mkdir(parents=True)
        for name, content in BROKEN_PACKAGE.items():
            (package / name).write_text(content)
        qanat.env |= {"PYTHONPATH": str(package.parent), "SHOP_PASSWORD": PASSWORD, "DW_PASSWORD": PASSWORD}
        started = Site(qanat)
        yield started
        started.api.check_log()


def jdbc_job(password=PASSWORD, **source):
    """Nothing is asked of this address: such a job is only checked, or waits for tags that no worker has."""
    account = {"url": "jdbc:postgresql://127.0.0.1:1/shop", "user": "reader", "password": password}
    block = {"plugin_name": "Jdbc", "table_path": "shop.public.orders"} | account | source
    return job(block, {"plugin_name": "Console"}, tag_filter={"zone": "nowhere"})


@pytest.mark.parametrize("format", EXAMPLES)
def test_each_example_passes_its_check_with_tables_and_a_guarantee(site, format):
    said = words(site.ask("/ui/submit/check", {"text": EXAMPLES[format], "format": format}, role="read"))

    assert "No errors A check" in said
    assert "3 columns, no key" in said
    assert "At least once rows after the last checkpoint are printed again" in said


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ({"text": ""}, "the job is empty"),
        ({"text": EXAMPLE.replace("Console", "Consol")}, "line 16, column 3"),
        ({"text": 'include "/etc/hostname"'}, "a job sent as text cannot include files"),
        ({"text": EXAMPLE, "format": "yaml"}, "there is no such format"),
        ({"text": EXAMPLE, "priority": "high"}, "Priority this is not a whole number"),
        ({"text": EXAMPLE, "variables": f"a=1\n{PASSWORD}"}, "Variables, line 2 this is not name=value"),
        ({"text": EXAMPLE.replace("16", "${rows}"), "variables": "rows=many"}, "must be"),
        ({"text": EXAMPLE.replace("row.num", f'"{MARKUP}"')}, f"has no option '{MARKUP}'"),
        ({"text": jdbc_job(partition_num="lots")}, "must be"),
        ({"text": jdbc_job(password="******")}, "line 13, column 16 password holds ******"),
        ({"text": jdbc_job(query="select '******'")}, "Warning line 14, column 13 query holds ******"),
        ({"text": "#" * (4 * 2**20 + 1)}, "larger than the limit"),
    ],
    ids=range(12),
)
def test_a_check_says_what_is_wrong_and_where(site, form, expected):
    reply = site.ask("/ui/submit/check", form)

    assert expected in words(reply)
    assert MARKUP not in reply.text


def test_the_servers_environment_is_out_of_the_texts_reach(site):
    reply = site.ask("/ui/submit/check", {"text": EXAMPLE.replace('"example"', "${HOME}")})

    assert site.qanat.env["HOME"] not in words(reply)


def test_a_check_warns_its_caller_and_not_the_servers_log(site):
    odd = fake_job() | {"transform": [{"plugin_name": "Sql", "query": "select id from t where id = true"}]}

    assert "never equals" in words(site.ask("/ui/submit/check", {"text": odd}))
    assert "never equals" not in site.api.process.err


def test_without_a_script_a_refusal_keeps_the_text_and_quotes_the_line(site):
    text = "\n" + EXAMPLE.replace("Console {}", "Consol {} # </textarea>")

    reply = site.ask("/ui/submit", {"text": text, "name": "kept"}, script=False)

    assert reply.status == 400
    assert html.unescape(re.search(r'<textarea id="text".*?>\n(.*?)</textarea>', reply.text, re.DOTALL)[1]) == text
    assert 'value="kept"' in reply.text
    assert "<mark>C</mark><span>onsol {}" in reply.text
    assert "did you mean 'Console'" in words(reply)


def test_a_form_sent_twice_submits_once_and_its_job_can_be_edited_without_its_password(site):
    form = {"text": jdbc_job(), "key": "one", "name": "twice", "priority": "3"}

    first, again, other = (
        site.ask("/ui/submit", each, script=False).headers["location"]
        for each in (form, form, form | {"name": "other"})
    )
    said = words(site.ask("/ui/submit", script=False, **{"from": first.rpartition("/")[2]}))

    assert first == again != other
    assert re.search(r"job.name\W+twice.*job.priority\W+3", said)
    assert "password holds ******" in said
    assert site.ask("/ui/submit", script=False, **{"from": 1}).status == 404


def test_a_reader_is_told_why_it_cannot_submit_and_sees_no_preview(site):
    page = site.ask("/ui/submit", role="read", script=False)
    run_id = site.start_preview(fake_job())

    assert re.findall(r'<button id="(\w+)"[^>]* disabled', page.text) == ["look", "send"]
    assert "Preview and Submit need the submit role" in words(page)
    assert site.ask(f"/ui/previews/{run_id}", role="read").status == 403
    assert site.ask("/ui/submit/preview", {"text": EXAMPLE}, role="read").status == 403


def test_a_preview_of_code_needs_the_same_leave_as_its_job(site):
    coded = fake_job() | {"transform": [{"plugin_name": "Python", "function": "wells:dig"}]}

    reply = site.ask("/ui/submit/preview", {"text": coded})

    assert reply.status == 403, words(reply)
    assert "needs the admin role" in words(reply)


def test_a_preview_resolves_secrets_on_a_worker_writes_nothing_and_is_no_job(site, postgres):
    postgres.execute("create table orders (id int primary key, note text)")
    postgres.insert("orders", [(1, MARKUP), (2, f"it is {PASSWORD}"), (3, None), (4, "long " * 1000)])
    options = postgres.options()
    made = site.qanat(
        "connection", "set", "dw", "--url", options["url"], "--user", "qanat", "--password-env", "DW_PASSWORD"
    )
    assert made.code == 0, made
    source = options | {"plugin_name": "Jdbc", "table_path": postgres.table_path("orders")}
    sink = {"plugin_name": "Jdbc", "connection": "dw", "generate_sink_sql": True, "table": "public.copied"}
    jobs_before = site.job_count()

    run_id = site.start_preview(job(source | {"password": {"env": "SHOP_PASSWORD"}}, sink))
    reply = site.preview_saying(run_id, "Nothing was written")

    assert f"1 {MARKUP} 2 it is ****** 3 NULL 4 {'long ' * 39}long…" in words(reply)
    assert MARKUP not in reply.text
    assert re.search(r"CREATE TABLE .*copied", words(reply))
    assert postgres.rows("select tablename from pg_tables where schemaname = 'public'") == [("orders",)]
    assert site.job_count() == jobs_before
    wait_until(lambda: "preview" in site.qanat("audit").out, "the audit log to tell of it")


def test_a_preview_keeps_to_the_jobs_tags_says_why_it_waits_and_can_be_stopped(site):
    run_id = site.start_preview(jdbc_job())

    site.preview_saying(run_id, "zone=nowhere")

    assert "Preview Stopped" in words(site.ask(f"/ui/previews/{run_id}/stop", {}))
    assert site.ask("/ui/previews/unknown").status == 404


def test_a_stopped_preview_leaves_no_query_behind(site, postgres):
    source = postgres.options(plugin_name="Jdbc", query="select 1 as id from pg_sleep(600)")
    sleeping = "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"
    run_id = site.start_preview(job(source, {"plugin_name": "Console"}))
    wait_until(lambda: postgres.value(sleeping), "the preview's query to run")

    site.ask(f"/ui/previews/{run_id}/stop", {})
    wait_until(lambda: 'id="poll-' not in site.ask(f"/ui/previews/{run_id}").text, "the preview to end")

    wait_until(lambda: not postgres.value(sleeping), "its query to be ended")


def test_a_failed_preview_gives_its_cause(site, sqlite):
    sqlite.execute("create table orders (id int)")
    source = sqlite.options(plugin_name="Jdbc", table_path=sqlite.table_path("odrers"))

    reply = site.preview_saying(site.start_preview(job(source, {"plugin_name": "Console"})), "Preview Failed")

    assert "odrers" in words(reply)


def test_connectors_are_found_by_their_options_and_one_that_cannot_be_loaded_breaks_nothing(site):
    listed, found = site.ask("/ui/connectors"), site.ask("/ui/connectors", q="sink GENERATE_sink")
    jdbc = words(page_of(site, "sink", "jdbc"))

    assert "Well Cannot be loaded" in words(listed)
    assert "No module named 'wells_that_are_gone'" in words(page_of(site, "sink", "Well"))
    assert re.findall(r'<th scope="row"><a[^>]*>(\w+)', found.text) == ["Jdbc"]
    for part in ("Exactly once , with its default", "Accepted without effect", "Also spelled source_table_name"):
        assert part in jdbc
    assert "did you mean 'Jdbc'" in words(page_of(site, "sink", "Jbdc"))
    for url in re.findall(r'<th scope="row"><a href="([^"]+)"', listed.text):
        assert site.ask(html.unescape(url)).status == 200


def page_of(site, role, name):
    return site.ask(f"/ui/connector?{urlencode({'role': role, 'name': name})}")


def test_a_job_is_typed_mended_previewed_submitted_and_watched_to_its_end(site, visit):
    console = visit(site.api)
    console.log_in(site.tokens["submit"])
    page = console.open("/ui/submit")
    editor, findings = page.get_by_label("Job", exact=True), page.locator("#findings")
    as_file = {"name": "people.conf", "mimeType": "text/plain", "buffer": EXAMPLE.replace("16", "3").encode("utf-16")}

    page.locator("#file").set_input_files(as_file)
    expect(editor).to_have_value(re.compile("row.num = 3"))
    editor.fill(editor.input_value().replace("Console", "onsole"))
    expect(findings).to_contain_text("line 16, column 3")
    expect(findings.locator("pre")).to_have_text("onsole {}")
    expect(page.locator("#faulty")).to_be_visible()
    page.get_by_role("button", name="Submit").click()
    expect(findings).to_contain_text("Not submitted")
    expect(page.locator("#trouble")).to_be_hidden()
    page.keyboard.press("F8")
    page.keyboard.type("C")
    expect(page.locator("#plan")).to_contain_text("At least once")
    page.keyboard.press("Tab")
    expect(editor).not_to_be_focused()

    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview tbody tr")).to_have_count(3)
    expect(page.locator("#preview tbody tr").last).to_be_in_viewport()
    assert "FakeSource" not in page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    assert page.url.endswith("/ui/submit")

    editor.press_sequentially(" ")
    editor.press("Backspace")
    expect(page.get_by_text("changed since this preview")).to_be_visible()
    editor.press("Control+Enter")
    page.wait_for_url(re.compile(r"/ui/jobs/\d+$"))
    expect(page.locator("main .heading .badge").first).to_have_text("Finished")
