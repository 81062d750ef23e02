"""Each `console` block is run, in its page's order, and prints what the page shows."""

import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.docs.pages import ROOT, blocks_in, save_files
from tests.docs.shell import exchanges_in
from tests.support.api import fake_job, stream_job
from tests.support.cli import wait_until
from tests.workflows.helpers import export_text, exported, task

FIRST_STEPS = "docs/first-steps.md"
VARYING = {
    r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[+-]\d\d:\d\d": "TIME",
    r"\b\d{16,}\b": "ID",
    r"\b[\d.]+ (s|[kM]?B)\b": "AMOUNT",
    r"/\S+/(?=\w+\.db)": "",
    r"(?<=\.json):\d+:\d+": "",
    r" +": " ",
}
PROGRESS = re.compile(r"^(waiting: |[\d,]+ rows?, [\d,]+ rows/s).*\n", re.MULTILINE)
"""Lines that only a slow machine gets."""


def steady(output):
    for pattern, replacement in VARYING.items():
        output = re.sub(pattern, replacement, output)
    return output.splitlines()


def output_of(line, qanat):
    program, *words = shlex.split(line.replace("$PWD", str(qanat.folder)))
    if program == "python":
        return subprocess.check_output([sys.executable, *words], cwd=qanat.folder, text=True)
    assert program == "qanat"
    result = qanat(*words)
    return result.err + result.out


def make_shop(qanat):
    output_of("python examples/shop.py create shop.db", qanat)


def spoil_a_copy(qanat, serve):
    make_shop(qanat)
    job = (ROOT / "examples/orders.conf").read_text()
    (qanat.folder / "orders.conf").write_text(re.sub(r"\$\{(shop|warehouse)\}", r"\1.db", job))
    (qanat.folder / "warehouse.db").write_bytes((qanat.folder / "shop.db").read_bytes())
    with closing(sqlite3.connect(qanat.folder / "warehouse.db")) as warehouse:
        warehouse.executescript(
            "UPDATE orders SET id = -1 WHERE id = 4321; UPDATE orders SET note = 'Late' WHERE id = 17"
        )


def hold_every_slot(qanat, serve):
    api = serve("--slots", 2)
    api.submit(stream_job(parallelism=2), jobId=1)
    wait_until(lambda: api.get("/api/jobs/1").ok()["rows"] == 10, "both readers to have sent their rows")
    api.submit(fake_job(), jobId=7, jobName="orders")
    qanat.env["QANAT_SERVER"] = api.url


def export_a_workflow(qanat, serve):
    step = task(1, "load", "SQL", {"datasource": 1, "sql": "select 1"})
    (qanat.folder / "etl.json").write_text(export_text(exported(step)))


SCENES = {
    "docs/running.md": hold_every_slot,
    "docs/sync/copying.md": lambda qanat, serve: make_shop(qanat),
    "docs/sync/verifying.md": spoil_a_copy,
    "docs/workflows/files.md": export_a_workflow,
}
"""What a page takes for granted, beside `examples` and the files that it shows."""


def replay(page, qanat, serve):
    (qanat.folder / "examples").symlink_to(ROOT / "examples")
    save_files(page, qanat.folder)
    if page in SCENES:
        SCENES[page](qanat, serve)
    for block in blocks_in("console", page=page):
        for line, shown in exchanges_in(block.text):
            assert steady(PROGRESS.sub("", output_of(line, qanat))) == steady(shown), f"{block}: {line}"


def test_the_first_steps_print_what_is_shown_and_a_server_then_runs_their_job(qanat, serve):
    replay(FIRST_STEPS, qanat, serve)

    api = serve()

    wait_until(lambda: api.get("/job-info/7").ok()["jobStatus"] == "FINISHED", "the queued job to finish")


@pytest.mark.parametrize("page", sorted({block.page for block in blocks_in("console")} - {FIRST_STEPS}))
def test_any_other_pages_commands_print_what_it_shows(page, qanat, serve):
    replay(page, qanat, serve)
