"""deploy/prometheus, checked by Prometheus's own tool, and against what a real server exports."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from qanat.model.progress import Lag
from tests.support.api import fake_job, job, stream_job
from tests.support.certificates import issue_certificates
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "deploy/prometheus"
RULES = [rule for group in yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"] for rule in group["rules"]]
PROMQL = {"absent", "and", "by", "changes", "max", "offset", "on", "time", "unless"}
PROMETHEUS_OWN = {"up", "job", "instance"}

LOOP, LAG = 'qanat_loop_up{loop="lease"}', 'qanat_stream_lag_seconds{job_id="7",job_name="orders"}'
FAILURES, EXPIRY = 'qanat_recent_failures{kind="job"}', "qanat_certificate_expiry_timestamp_seconds"
HEALTHY = {
    "up": 1,
    "node_state": 1,
    "node_count": 3,
    "process_open_fds": 50,
    "process_max_fds": 1000,
    "qanat_store_up": 1,
    "qanat_draining": 0,
    "qanat_dask_trouble": 0,
    "qanat_has_leader": 1,
    "qanat_leader_term": 4,
    "qanat_workers": 2,
    "qanat_slots_free": 5,
    "qanat_queue_wait_seconds": 0,
    "qanat_queue_length": 0,
    "qanat_queue_limit": 100,
    "qanat_schedule_lag_seconds": 0,
    "qanat_alerts_unsent": 0,
    LOOP: 1,
    LAG: 2,
    FAILURES: 0,
    EXPIRY: 90 * 86400,
}
# What two nodes say from the 40th minute on, and the alerts that fire 20 minutes later, once for each node or in all.
FAULTS = [
    ({}, {}),
    ({"up": 0}, {"NodeDown": 2, "AllNodesDown": 1}),
    ({"qanat_store_up": 0, LOOP: 0, "node_state": 0}, {"StoreAway": 2}),
    ({LOOP: 0, "node_state": 0}, {"LoopStalled": 2}),
    ({"node_state": 0}, {"NodeUnhealthy": 2}),
    ({"node_state": 0, "qanat_draining": 1}, {}),
    ({"qanat_dask_trouble": 1}, {"DaskTrouble": 2}),
    ({"process_open_fds": 900}, {"FileDescriptorsLow": 2}),
    ({EXPIRY: 10 * 86400}, {"CertificateExpiring": 2}),
    ({"qanat_has_leader": 0}, {"NoLeader": 1}),
    ({"qanat_leader_term": 5}, {}),
    ({"qanat_leader_term": "5+1"}, {"LeaderFlapping": 1}),
    ({"node_count": 2}, {"NodeLost": 1}),
    ({"qanat_workers": 0, "qanat_slots_free": 0}, {}),
    ({"qanat_workers": 0, "qanat_slots_free": 0, "qanat_queue_wait_seconds": 60}, {"NoWorkers": 1}),
    ({"qanat_slots_free": 0}, {}),
    ({"qanat_slots_free": 0, "qanat_queue_wait_seconds": 60}, {"SlotsExhausted": 1}),
    ({"qanat_queue_wait_seconds": 2000}, {"JobStuckWaiting": 1}),
    ({"qanat_queue_length": 90}, {"QueueNearlyFull": 1}),
    ({FAILURES: 1}, {"RunsFailed": 1}),
    ({LAG: 400}, {"StreamBehind": 1}),
    ({"qanat_schedule_lag_seconds": 200}, {"ScheduleLate": 1}),
    ({"qanat_alerts_unsent": 1}, {"AlertsUnsent": 1}),
]


@pytest.fixture
def promtool(tmp_path):
    if not (program := next(ROOT.glob(".servers/*/usr/bin/promtool"), None) or shutil.which("promtool")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("promtool is not installed")
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)

    def run(*words):
        done = subprocess.run([program, *words], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def series_of(fault):
    for instance in ("a", "b"):
        for selector, usual in HEALTHY.items():
            name, _, labels = selector.removesuffix("}").partition("{")
            yield {
                "series": f'{name}{{job="qanat",cluster="east",instance="{instance}",{labels}}}',
                "values": f"{usual}x39 {fault.get(selector, usual)}x20",
            }


def test_the_sample_config_and_the_rules_are_valid(promtool, tmp_path):
    (tmp_path / "qanat.token").write_text("qanat_sample")
    issue_certificates(tmp_path / "qanat-ca.pem", tmp_path / "unused.pem", tmp_path / "unused.key")

    assert f"{len(RULES)} rules found" in promtool("check", "config", "prometheus.yml")


def test_each_fault_fires_its_own_alerts_and_no_other(promtool, tmp_path):
    def case(fault, alerts):
        firing = [{"labels": f'{{alertname="Qanat{name}"}}', "value": count} for name, count in alerts.items()]
        query = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "60m"}
        return {
            "name": str(fault),
            "interval": "1m",
            "input_series": list(series_of(fault)),
            "promql_expr_test": [query | {"exp_samples": firing}],
        }

    cases = {"rule_files": ["alerts.yml"], "tests": [case(*each) for each in FAULTS]}
    (tmp_path / "cases.yml").write_text(json.dumps(cases))

    assert "SUCCESS" in promtool("test", "rules", "cases.yml")
    assert {f"Qanat{name}" for _, alerts in FAULTS for name in alerts} == {rule["alert"] for rule in RULES}


def test_the_manual_names_every_alert():
    manual = (ROOT / "docs/monitoring.md").read_text()

    assert [rule["alert"] for rule in RULES if f"`{rule['alert']}`" not in manual] == []


def test_a_server_exports_every_metric_and_label_that_the_rules_name(qanat, serve):
    issue_certificates(*(qanat.folder / name for name in ("ca.pem", "own.pem", "own.key")))
    qanat.env["QANAT_TLS_CA"] = str(qanat.folder / "ca.pem")
    api = serve("--slots", 1, "--host", "localhost", "--tls-cert", "own.pem", "--tls-key", "own.key")
    missing = {"plugin_name": "Jdbc", "url": "jdbc:sqlite:missing/none.db", "table_path": "t"}
    api.wait_for(api.submit(job(missing, {"plugin_name": "Console"})), "FAILED")
    api.wait_for(api.submit(stream_job()), "RUNNING")
    api.submit(fake_job())

    def scrape():
        with closing(sqlite3.connect(qanat.home / "store.db", timeout=30)) as store, store:
            # As a source with a log would report it.
            store.execute("UPDATE attempts SET lag = ?", [json.dumps(asdict(Lag(time.time())))])
        families = list(text_string_to_metric_families(api.get("/metrics").text))
        values = {(each.name, each.labels.get("kind")): each.value for f in families for each in f.samples}
        is_shown = all(values.get((f"qanat_{name}_seconds", None)) for name in ("queue_wait", "stream_lag"))
        return is_shown and (families, values)

    families, values = wait_until(scrape, "a job to wait, and a stream to lag")

    labels = {family.name: {label for each in family.samples for label in each.labels} for family in families}
    for rule in RULES:
        words = set(re.findall(r"\b[a-z_]+\b", re.sub(r'".*?"', "", rule["expr"]))) - PROMQL - PROMETHEUS_OWN
        words |= set(re.findall(r"\$labels\.(\w+)", str(rule["annotations"]))) - PROMETHEUS_OWN
        metrics = words & labels.keys()
        assert words - metrics <= set().union(*(labels[name] for name in metrics)), rule["alert"]
    assert [values[f"qanat_{name}", None] for name in ("has_leader", "workers", "slots_free")] == [1, 1, 0]
    assert [values["qanat_recent_failures", kind] for kind in ("job", "workflow")] == [1, 0]
