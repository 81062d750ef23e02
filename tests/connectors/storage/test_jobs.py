"""Whole jobs on each server. Every command's output is also searched for the password and for a traceback."""

import pytest

from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until

LINES = [b'{"id":%d}' % number for number in range(1000)]
JSON = {"file_format_type": "json", "schema": {"fields": {"id": "bigint"}}}
CONSOLE = {"plugin_name": "Console"}


@pytest.fixture(params=["s3", "sftp-password", "ftp"])
def folder(request, new_folder):
    return new_folder(request.param)


def published(folder):
    return [name for name in folder.names() if not name.startswith(".")]


def test_a_job_whose_server_goes_away_names_it_and_resumes_with_each_row_once(qanat, new_folder, folder):
    if folder.kind == "s3":
        folder.connection["hadoop_s3_properties"]["fs.s3a.attempts.maximum"] = "0"
    (origin := new_folder(folder.kind)).put("a.json", b"\n".join(LINES))
    source, sink = origin.options(**JSON), folder.options(file_format_type="json")
    env = {"job.retry.times": 0, "checkpoint.interval": 200}
    running = qanat.start("run", qanat.job(source, sink, env | {"read_limit.rows_per_second": 20}), "--job-id", 7)
    wait_until(lambda: published(folder), "the first file")

    folder.server.kill()
    failed = running.wait()
    folder.server.start()
    resumed = qanat("run", qanat.job(source, sink, env), "--resume", 7)

    assert (failed.code, f"127.0.0.1:{folder.server.port}" in failed.err) == (1, True), failed
    assert resumed.code == 0, resumed
    assert sorted(line for data in folder.files().values() for line in data.splitlines()) == sorted(LINES)


def test_a_wrong_password_fails_the_job_at_once_and_is_kept_out_of_its_logs(qanat, folder):
    wrong = {"secret_key" if folder.kind == "s3" else "password": f"{PASSWORD}!"}

    result = qanat("run", qanat.job(folder.options(**JSON, **wrong), CONSOLE))

    assert (result.code, "fix: correct" in result.err, "retry" in result.err) == (1, True, False), result
    logs = [path.read_text() for path in qanat.home.rglob("*.log")]
    assert logs
    assert PASSWORD not in "".join(logs)


def test_a_missing_bucket_fails_the_job_by_its_name(qanat, new_folder):
    result = qanat("run", qanat.job(new_folder("s3").options(**JSON, bucket="s3a://absent"), CONSOLE))

    assert (result.code, "s3a://absent/folder" in result.err, "make the bucket" in result.err) == (1, True, True), (
        result
    )
