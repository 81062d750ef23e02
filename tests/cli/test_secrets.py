"""Secrets, named connections and keys, as a user handles them."""

import hashlib
import json
import subprocess
import sys
from contextlib import closing

from qanat.model.home import Home
from qanat.store.opening import database_of
from tests.support import workflows
from tests.support.api import job
from tests.support.stores import text_of_store
from tests.support.workflows import document, shell, succeeds

FIRST, SECOND = "Planted-1st-sluice", "Planted-2nd-sluice"
CONSOLE = {"plugin_name": "Console"}


def set_secret(qanat, name, value):
    (path := qanat.folder / "value").write_text(value + "\n")
    succeeds(qanat("secret", "set", name, "--file", path))


def all_that_is_kept(qanat):
    """The store's rows and every file of the home folder, and what each command has printed."""
    with closing(database_of(Home(qanat.home, qanat.env.get("QANAT_STORE")))) as database:
        rows = text_of_store(database)
    files = filter(lambda path: path.is_file(), (*qanat.home.rglob("*"), *qanat.folder.glob("command-*")))
    return rows + "".join(path.read_text(errors="replace") for path in files)


def test_a_secret_is_taken_from_a_pipe_and_never_from_an_argument_or_given_back(qanat):
    command = [sys.executable, "-m", "qanat", "secret", "set", "piped"]
    subprocess.run(command, input=FIRST.encode(), env=qanat.env, check=True, capture_output=True)

    assert qanat("secret", "set", "other", FIRST).code == 2
    assert "the value is empty" in qanat("secret", "set", "other").err
    assert "Qanat's own" in qanat("channel", "set", "ops", "--url-env", "QANAT_KEY").err
    assert json.loads(qanat("secret", "list", "--json").out) == [{"name": "piped", "settings": {}}]
    assert FIRST not in all_that_is_kept(qanat)


def test_a_named_connection_serves_every_command_and_a_resume_takes_its_new_password(qanat, postgres):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (7)")
    reader = postgres.create_user("SELECT", password=SECOND)
    source = {"plugin_name": "Jdbc", "connection": "shop", "table_path": "t"}
    path = qanat.job(source, CONSOLE, {"job.retry.times": 0})
    assert "no connection named 'shop' yet" in succeeds(qanat("check", path)).err
    succeeds(qanat("connection", "set", "shop", "--url", reader.url, "--user", reader.user, "--password-secret", "pw"))
    assert postgres.name in succeeds(qanat("check", path)).out
    assert "qanat secret set pw" in qanat("check", "--connect", path).err
    assert 'connection = "shop"' in succeeds(qanat("copy", "shop", "out.csv", "--print")).out
    set_secret(qanat, "pw", FIRST)

    assert "password authentication failed" in qanat("run", path, "--job-id", 1).err
    set_secret(qanat, "pw", SECOND)
    assert "7" in succeeds(qanat("run", path, "--resume", 1)).out

    assert "7" in succeeds(qanat("preview", path)).out
    succeeds(qanat("copy", "shop", "out.csv"))
    assert (qanat.folder / "out.csv").read_text().split() == ["id", "7"]
    elsewhere = {"plugin_name": "Jdbc", "url": postgres.url, "table_path": "t", "password": {"secret": "pw"}}
    assert "belongs to the connection shop" in qanat("run", qanat.job(elsewhere, CONSOLE)).err
    assert "Planted" not in all_that_is_kept(qanat)


def test_a_value_that_only_the_attempt_has_read_is_masked_in_its_error(qanat, sqlite):
    qanat.env["SHOP_PASSWORD"] = FIRST
    table = " || ".join(f"'{part}'" for part in FIRST.partition("-"))
    query = f"select json_extract('{{}}', {table}) as leaked"  # SQLite's error repeats the bad path.
    source = {"plugin_name": "Jdbc", "url": sqlite.url, "query": query, "password": {"env": "SHOP_PASSWORD"}}

    result = qanat("run", qanat.job(source, CONSOLE))

    assert "******" in result.err, result
    assert FIRST not in all_that_is_kept(qanat)


def test_workflows_keep_no_secret_in_the_clear_through_a_change_of_key(qanat, serve, postgres, sqlite):
    old, new = (succeeds(qanat("key", "new")).out.strip() for _ in range(2))
    qanat.env |= {"QANAT_STORE": postgres.store_url, "QANAT_KEY": old, "QANAT_TOKEN": ""}
    source = f'Jdbc {{ url = "{sqlite.url}", password = "{FIRST}-f", query = "select \'${{token}}\' as t" }}'
    text = f"source {{ {source} }}\nsink {{ Jdbc {{ connection = c, table = out, generate_sink_sql = true }} }}"
    (qanat.folder / "job.conf").write_text(text)
    script = f': {FIRST}-s; test -z "${{QANAT_KEY+x}}${{QANAT_TOKEN+x}}" && echo "#{{setValue(pwd={FIRST}-o)}}"'
    steps = [
        shell("script", script, environment_name="e", output_params={"pwd": ""}),
        {"name": "job", "task_type": "SeaTunnel", "job": "job.conf", "deps": ["script"]},
    ]
    succeeds(qanat("environment", "set", "e", "--script", f"export API_TOKEN={FIRST}-e"))
    succeeds(qanat("project", "set", "p", "-p", f"db_password={FIRST}-p"))
    succeeds(qanat("channel", "set", "ops", "--url", f"json://127.0.0.1:1/{FIRST}-c"))
    succeeds(qanat("connection", "set", "c", "--url", sqlite.url))
    workflows.apply(qanat, document(*steps, project="p", param={"token": "unset"}))
    api = serve()
    workflows.wait_for(api, run := workflows.start(api, parameters={"token": f"{FIRST}-1"}), "FINISHED")
    api.terminate()

    qanat.env["QANAT_KEY"] = f"{new},{old}"
    assert "needs no other key" in succeeds(qanat("key", "rotate")).out
    del qanat.env["QANAT_KEY"]
    assert "FINISHED" in succeeds(qanat("status", run)).out
    assert "has no key" in qanat("workflow", "run", "w").err
    qanat.env["QANAT_KEY"] = new
    succeeds(qanat("workflow", "run", "w", "--wait", "-p", f"token={FIRST}-2"))

    assert sqlite.rows("SELECT t FROM out ORDER BY t") == [(f"{FIRST}-1",), (f"{FIRST}-2",)]
    kept = all_that_is_kept(qanat)
    assert FIRST not in kept
    assert hashlib.sha256(text.encode()).hexdigest() not in kept
    assert (kept.count(old), kept.count(new)) == (1, 1), "only `qanat key new` shows a key"


def test_a_stray_key_encrypts_nothing_that_the_stores_own_key_could_not_read(qanat):
    (value := qanat.folder / "value").write_text("first")
    succeeds(qanat("secret", "set", "a", "--file", value))
    qanat.env["QANAT_KEY"] = qanat("key", "new").out.strip()

    succeeds(qanat("secret", "set", "b", "--file", value))

    del qanat.env["QANAT_KEY"]
    succeeds(qanat("key", "rotate"))


def test_a_server_with_the_wrong_key_warns_and_fails_the_work_by_name(qanat, serve, sqlite):
    source = {"plugin_name": "Jdbc", "url": sqlite.url, "query": "select 1 as one", "password": FIRST}
    succeeds(qanat("submit", qanat.job(source, CONSOLE), "--job-id", job_id := 1))
    workflows.apply(qanat, document(run=True))
    key = (path := qanat.home / "store.key").read_text()
    path.write_text(succeeds(qanat("key", "new")).out)

    api = serve()

    assert "encrypted with the key" in api.wait_for(job_id, "FAILED")["errorMsg"]
    [run] = api.get("/api/workflow-runs").ok()["runs"]
    assert "encrypted with the key" in workflows.wait_for(api, run["id"], "FAILED")["error"]
    assert "encrypted with the key" in api.post("/submit-job", job(source, CONSOLE)).json["message"]
    assert "WARNING" in next(line for line in api.process.err.splitlines() if "encrypted with the key" in line)
    path.write_text(key)
    succeeds(qanat("resume", job_id))
    api.wait_for(job_id, "FINISHED")
