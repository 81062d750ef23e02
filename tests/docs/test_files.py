"""The manual's job, workflow and settings files pass the real checks. No connection is opened."""

import json
import logging
import re

import pytest
import yaml

from qanat.cli.log_formats import JsonFormatter
from qanat.jobfile.reading import read_job
from qanat.plan.planner import plan_job
from qanat.plan.plugins import source_options
from qanat.server.config.files import Files, read_server_files
from qanat.service.checking import check_offline
from qanat.workflows.loading import load_files
from tests.docs.jobs import SINK, SOURCE, completed
from tests.docs.pages import blocks_in, save_files

NEEDS_INSTALLING = "docs/connectors/writing.md"
"""tests/kit installs that connector, and runs this page's job."""


def yaml_blocks(is_wanted):
    return [block for block in blocks_in("yaml") if is_wanted(yaml.safe_load(block.text))]


def is_workflow(content):
    return isinstance(content, list) or "workflow" in content


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("block", [b for b in blocks_in("hocon", "sql") if b.page != NEEDS_INSTALLING], ids=str)
def test_a_job_is_planned_with_no_warning_but_its_connectors_caveats(block, tmp_path):
    (path := tmp_path / f"job.{block.language}").write_text(completed(block))
    save_files(block.page, tmp_path)
    passwords = dict.fromkeys(re.findall(r"\$\{(\w+_PASSWORD)\}", block.text), "secret")

    plan = plan_job(read_job(path, {}, environment=passwords))
    findings = check_offline(plan)

    caveats = [source_options(source).caveat() for pipeline in plan.pipelines for source in pipeline.sources]
    expected = ("untested", *filter(None, caveats))
    assert [warning for warning in plan.warnings if not any(each in warning for each in expected)] == []
    assert len(findings.guarantees) == sum(len(pipeline.sinks) for pipeline in plan.pipelines) > 0


def test_the_guide_has_no_job_but_the_one_that_is_run():
    assert len(blocks_in("hocon", "sql", page=NEEDS_INSTALLING)) == 1


@pytest.mark.parametrize("block", yaml_blocks(is_workflow), ids=str)
def test_a_workflow_is_loaded(block, tmp_path):
    """Steps alone get a workflow and the steps that they name, and a workflow alone gets a step."""
    content, text = yaml.safe_load(block.text), block.text
    if isinstance(content, list):
        named = re.findall(r"\w+", " ".join(re.findall(r"task: (\w+|\[.*\])", text)))
        text = f"workflow: {{name: example, timezone: UTC}}\ntasks:\n{text}{''.join(map(shell_step, named))}"
    elif "tasks" not in content:
        text += f"tasks:\n{shell_step('only')}"
    (path := tmp_path / "workflow.yaml").write_text(text)
    (tmp_path / "orders.conf").write_text(SOURCE + SINK)

    loaded = load_files([path])

    assert (len(loaded.bundles), loaded.warnings) == (1, [])


def shell_step(name):
    return f"- {{name: {name}, task_type: Shell, command: 'true'}}\n"


@pytest.mark.parametrize("block", yaml_blocks(lambda content: not is_workflow(content)), ids=str)
def test_a_settings_file_is_read(block, tmp_path):
    (path := tmp_path / "seatunnel.yaml").write_text(block.text)

    assert read_server_files(Files.beside(path), has_shared_store=False).notes == []


def test_the_entry_of_a_nodes_log_is_what_a_node_writes():
    [block] = blocks_in("json", page="docs/monitoring.md")
    shown = json.loads(block.text)
    record = logging.makeLogRecord({"name": shown["logger"], "levelname": shown["level"], "msg": shown["message"]})

    written = json.loads(JsonFormatter(shown["node"]).format(record))

    assert written | {"time": shown["time"]} == shown
    assert len(written["time"]) == len(shown["time"])
