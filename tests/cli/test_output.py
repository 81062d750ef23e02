"""Listings, and output to terminals, closed pipes and narrow encodings."""

import json
import os
import pty
import re
import select
import subprocess
from contextlib import contextmanager, suppress
from datetime import datetime

import pytest

from tests.cli.helpers import CONSOLE, QUIET, command, fake, status, table_lines
from tests.support.waiting import wait_until

ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


def saying(text):
    return {"plugin_name": "FakeSource", "schema": {"fields": {"word": "string"}}, "rows": [{"fields": [text]}]}


def test_jobs_status_and_logs_agree_as_text_and_as_json(qanat):
    largest = 2**63 - 1
    assert qanat("run", qanat.job(fake(1), QUIET), "--job-id", 1).code == 0
    assert qanat("run", qanat.job(fake(2000), CONSOLE, {"job.name": "second"}), "--job-id", largest).code == 0

    listed = [(line[0], line[1]) for line in table_lines(qanat("jobs").out)]
    assert listed == [("ID", "STATE"), (str(largest), "FINISHED"), ("1", "FINISHED")]
    [newest] = json.loads(qanat("jobs", "--json", "--limit", 1).out)
    assert (newest["id"], newest["name"], newest["error"]) == (str(largest), "second", None)
    assert datetime.fromisoformat(newest["created_at"]) <= datetime.fromisoformat(newest["ended_at"])

    found = status(qanat, largest)
    assert found | newest == found
    assert [(table["table"], table["rows"]) for table in found["tables"]] == [("numbers", 2000)]

    lines, entries = qanat("logs", largest).out.splitlines(), json.loads(qanat("logs", largest, "--json").out)
    assert all(line.endswith(f"[{e['origin']}] {e['message']}") for line, e in zip(lines, entries, strict=True))
    assert sum("rowIndex=" in entry["message"] for entry in entries) == 2000
    assert (entries[-1]["level"], entries[-1]["message"]) == ("INFO", "FINISHED")
    assert datetime.fromisoformat(entries[-1]["at"]).tzinfo


def run_with_output(qanat, descriptor, *arguments):
    done = subprocess.run(command(*arguments), env=qanat.env, stdout=descriptor, stderr=subprocess.PIPE, timeout=120)
    return done.returncode, done.stderr.decode()


def test_a_closed_pipe_fails_neither_a_job_nor_a_listing(qanat):
    job = qanat.job(fake(2000), CONSOLE)
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as closed:
        for arguments in [("run", job, "--job-id", 7), ("logs", 7), ("status", 7), ("check", job)]:
            assert run_with_output(qanat, closed, *arguments) == (0, "")

    assert status(qanat)["rows"] == 2000


def test_a_full_disk_fails_a_listing_and_not_a_job(qanat):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        assert run_with_output(qanat, full, "run", qanat.job(fake(3), CONSOLE)) == (0, "")
        assert run_with_output(qanat, full, "jobs") == (1, "error: cannot write the output: No space left on device\n")


def test_a_job_runs_with_its_standard_streams_closed(qanat):
    arguments = command("run", qanat.job(fake(3), CONSOLE), "--job-id", 7)

    done = subprocess.run(["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *arguments], env=qanat.env, timeout=120)

    assert (done.returncode, status(qanat)["rows"]) == (0, 3)


def test_an_ascii_locale_escapes_what_it_cannot_show(qanat):
    qanat.env |= ASCII
    job = qanat.job(saying("数据 \x1b[2J"), CONSOLE, {"job.name": "café"})

    run, logs, jobs = qanat("run", job, "--job-id", 7), qanat("logs", 7), qanat("jobs")

    assert (run.code, logs.code, jobs.code) == (0, 0, 0)
    assert [r"\u6570\u636e \x1b[2J" in result.out for result in (run, logs)] == [True, True]
    assert r"caf\xe9" in jobs.out


class Terminal:
    def __init__(self, descriptor):
        self._descriptor = descriptor
        self._bytes = b""

    def text(self):
        with suppress(OSError):  # The command has let go of its end.
            while select.select([self._descriptor], [], [], 0)[0] and (more := os.read(self._descriptor, 1 << 16)):
                self._bytes += more
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", self._bytes.decode(errors="replace"))


@contextmanager
def on_a_terminal(qanat, *arguments):
    ours, theirs = pty.openpty()
    environment = qanat.env | {"TERM": "xterm", "COLUMNS": "100"}
    process = subprocess.Popen(command(*arguments), env=environment, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    try:
        yield process, Terminal(ours)
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_a_terminal_gets_a_bar_with_rows_rate_and_time_left(qanat):
    job = qanat.job(fake(100_000), QUIET, {"read_limit.rows_per_second": 200})
    with on_a_terminal(qanat, "run", job) as (process, terminal):
        bar = r"━.* \d+% [\d,]+ rows, [\d,]+ rows/s, about \d+ \w+ \d+ \w+ left"
        wait_until(lambda: re.search(bar, terminal.text()), "the bar")

        process.terminate()

        wait_until(lambda: "--resume" in terminal.text(), "the summary")
        assert "CANCELED" in terminal.text()


@pytest.mark.parametrize(("locale", "shown"), [({}, "[red]数据"), (ASCII, r"[red]\u6570\u636e")])
def test_rows_printed_above_the_bar_are_shown_as_they_are(qanat, locale, shown):
    qanat.env |= locale
    with on_a_terminal(qanat, "run", qanat.job(saying("[red]数据"), CONSOLE)) as (process, terminal):
        wait_until(lambda: terminal.text() and process.poll() is not None, "the job to end")

        assert process.returncode == 0, terminal.text()
        assert shown in terminal.text()
