import json

from tests.support import workflows
from tests.support.api import fake_job, job

FAKE = fake_job()["source"]


def files(path):
    return {"plugin_name": "LocalFile", "file_format_type": "json", "path": str(path)}


def test_a_malformed_setting_stops_the_server_from_starting(qanat):
    qanat.env["QANAT_ALLOWED_PATHS"] = "data"
    result = qanat("server", "--port", 0, timeout=60)
    assert result.code == 2, result
    assert "QANAT_ALLOWED_PATHS: 'data' is not the absolute path" in result.err


def test_a_confined_server_holds_jobs_and_steps_to_its_folders(qanat, serve, tmp_path, sqlite):
    (key := qanat.folder / "keys" / "key").parent.mkdir()
    key.touch(0o600)
    key.write_text("A" * 43)
    qanat.env |= {"QANAT_ALLOWED_PATHS": str(qanat.folder), "QANAT_KEY_FILE": str(key), "OTHER": "private"}
    api = serve()
    assert f"jobs may use files under {qanat.folder} and no variables" in api.process.err

    api.wait_for(api.submit(job(FAKE, files("out"), rejects__path="rejects")), "FINISHED")
    assert list((qanat.folder / "out").glob("*.json"))
    refusal = api.post("/submit-job", job(FAKE, files(qanat.home)))
    assert "is outside the folders that jobs may use" in refusal.json["message"]

    beside_the_key = job({**files(key.parent), "file_format_type": "text"}, {"plugin_name": "Console"})
    assert f"'{key}' is outside" in api.wait_for(api.submit(beside_the_key), "FAILED")["errorMsg"]

    del qanat.env["QANAT_ALLOWED_PATHS"]  # A command that writes to the store plans without the server.
    result = qanat("submit", qanat.job(FAKE, files(tmp_path / "out")), "--wait")
    assert result.code == 1, result
    assert "is outside the folders that jobs may use" in result.out + result.err
    assert not (tmp_path / "out").exists()

    workflows.succeeds(qanat("connection", "set", "own", "--url", sqlite.url))
    sql = {"name": "sql", "task_type": "Sql", "datasource_name": "own", "sql": "CREATE TABLE t (id int)"}
    config = "other = ${OTHER}\n" + json.dumps(fake_job())[1:-1]
    step = {"name": "job", "task_type": "SeaTunnel", "config": config, "deps": ["sql"]}
    workflows.apply(qanat, workflows.document(sql, step))
    report = workflows.wait_for(api, workflows.start(api), "FAILED")
    assert "jobs may not read the environment variable 'OTHER'" in str(report)
    assert sqlite.rows("SELECT * FROM t") == []


def test_a_connections_password_cannot_be_kept_where_jobs_may_read(qanat, tmp_path):
    qanat.env["QANAT_ALLOWED_PATHS"] = str(tmp_path / "open")
    setting = ("connection", "set", "dw", "--url", "postgresql://db/dw", "--password-file")

    refused, taken = (qanat(*setting, tmp_path / folder / "password") for folder in ("open", "shut"))

    assert (refused.code, "any job could read this file" in refused.err, taken.code) == (2, True, 0)
