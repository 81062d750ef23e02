import json
import logging
import math
import subprocess
import sys
from datetime import datetime

import pytest

from qanat.cli.log_formats import JsonFormatter, PlainFormatter
from qanat.model.credentials import Credentials
from tests.support.api import fake_job
from tests.support.servers import PASSWORD
from tests.support.waiting import wait_until

FORGED = "x\n2027-01-01 00:00:00,000 INFO    forged\r\x1b[2J\x7f\x85\u2028y\udc80"
NOISY = """
import os, subprocess, threading, warnings
from qanat.cli.node_log import node_log
with node_log(True, "north"):
    warnings.warn("old")
    os.write(2, b"from a library \\xff\\n")
    subprocess.run("echo from a child >&2", shell=True)
    thread = threading.Thread(target=lambda: 1 / 0)
    thread.start()
    thread.join()
    {}["key"]
"""


def record_of(text, **fields):
    return logging.makeLogRecord({"name": "qanat.audit", "levelname": "INFO", "msg": text, "fields": fields})


def entries_in(text):
    return list(map(json.loads, text.splitlines()))


def test_in_the_plain_format_no_text_can_start_an_entry():
    first, *others = PlainFormatter().format(record_of(FORGED)).splitlines()

    assert first.endswith("INFO    x")
    assert [line[:4] for line in others] == ["  | "] * 2
    assert all(map(str.isprintable, others))


def test_as_json_an_entry_is_one_line_of_ascii_and_fields_replace_nothing():
    fields = {"who": FORGED, "level": "forged", "counts": {"rate": [math.nan, 1]}, "by": Credentials("me", PASSWORD)}

    line = JsonFormatter("north").format(record_of(FORGED, **fields))

    assert line.isascii()
    assert line.isprintable()
    entry, text = json.loads(line), FORGED.replace("\udc80", r"\udc80")
    assert datetime.fromisoformat(entry.pop("time")).tzinfo
    assert entry == {"level": "INFO", "logger": "qanat.audit", "message": text, "node": "north", "who": text} | {
        "counts": {"rate": ["nan", 1]},
        "by": "Credentials('me')",
    }


def test_whatever_else_reaches_standard_error_becomes_an_entry():
    done = subprocess.run([sys.executable, "-c", NOISY], capture_output=True, text=True)

    entries = {entry["message"].strip(): entry for entry in entries_in(done.stderr)}
    assert done.returncode == 1
    assert {message: entry["logger"] for message, entry in entries.items() if "traceback" not in entry} == {
        "<string>:5: UserWarning: old": "py.warnings",
        "from a library \\xff": "stderr",
        "from a child": "stderr",
    }
    assert "KeyError: 'key'" in entries["unexpected KeyError"]["traceback"]
    assert entries["unexpected ZeroDivisionError in a thread"]["node"] == "north"


def test_a_server_logs_only_json_with_its_name_and_the_audits_fields(qanat, serve):
    qanat.env["QANAT_AUTH"] = f"me:{PASSWORD}"
    api = serve("--log-format", "JSON")
    api.wait_for(api.submit(fake_job()), "FINISHED")
    wait_until(lambda: "qanat.audit" in api.process.err, "the audit")

    entries = entries_in(api.terminate().err)

    assert (entries[-1]["message"], entries[-1]["node"]) == ("stopped", api.url.removeprefix("http://"))
    assert [entry["who"] for entry in entries if entry["logger"] == "qanat.audit"] == ["account:me"]


@pytest.mark.parametrize(
    ("module", "words", "code"),
    [
        ("qanat", ["worker"], 2),
        ("qanat.cli.seatunnel", ["seatunnel-cluster.sh", "bin/script", "-r", "master", "--unknown"], 1),
    ],
)
def test_an_error_at_the_start_is_an_entry_too(qanat, module, words, code):
    qanat.module, qanat.env["QANAT_LOG_FORMAT"] = module, "json"

    result = qanat(*words)

    error = entries_in(result.err)[-1]
    assert (result.code, error["level"], error["at"]) == (code, "ERROR", "QANAT_STORE")
    assert "postgresql://" in error["fix"]


def test_an_unknown_format_is_refused(qanat):
    qanat.env["QANAT_LOG_FORMAT"] = "xml"

    assert qanat("server", "--port", 0).err.startswith("error: QANAT_LOG_FORMAT: there is no such format")
