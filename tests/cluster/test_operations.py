"""What an operator sees of a cluster, and does to it."""

import json
import re
import socket
import ssl

import psutil
import pytest

from qanat.service.cluster.tls import context_of, new_key
from qanat.store.cluster_key import key_of
from tests.cluster.nodes import SLOTS, Nodes
from tests.runtime.sync.jobs import by_cursor, into
from tests.support import workflows
from tests.support.api import fake_job, job, stream_job
from tests.support.databases import create_database
from tests.support.processes import is_alive
from tests.support.rest import refusal
from tests.support.waiting import wait_until

CONFIG = {
    "engine": {"slot-service": {"slot-allocate-strategy": "system_load"}},
    "qanat": {"process-max-tasks": 2, "process-idle-seconds": 3, "node-ports": "14000-14999"},
}


@pytest.fixture(scope="module")
def shared_nodes(shared_qanat, servers):
    database = create_database(servers("postgres"))
    yield Nodes(shared_qanat, database, masters=1, workers=2, config=CONFIG)
    shared_qanat.close()
    database.drop()


@pytest.fixture
def api(nodes):
    return nodes.leader().api


def processes_named_in(api, job_id):
    return list(map(int, re.findall(r"starts in process (\d+)", api.get(f"/logs/job-{job_id}.log").text)))


def test_the_routes_and_the_command_describe_every_node(nodes, api):
    api.post("/update-tags", {"zone": "east"}, worker="worker-2").ok()
    stream = api.submit(stream_job(parallelism=2, tag_filter={"zone": "east"}))
    wait_until(lambda: api.info(stream)["metrics"].get("SinkCommittedCount") == "10", "the stream to run")

    def slots(**tags):
        found = api.get("/overview", **tags).ok()
        return tuple(int(found[key]) for key in ("workers", "totalSlot", "unassignedSlot"))

    assert (slots(), slots(zone="east")) == ((2, 2 * SLOTS, 2 * SLOTS - 2), (1, SLOTS, SLOTS - 2))
    workers = {each["address"]: each for each in api.get("/pending-jobs").ok()["clusterSnapshot"]["workers"]}
    assert {name: each["runningJobIds"] for name, each in workers.items()} == {
        "worker-1": [],
        "worker-2": [int(stream)],
    }
    assert 0 < workers["worker-1"]["memUsage"] < 1
    machines = api.get("/system-monitoring-information").ok()
    seen = sorted((each["isMaster"], each["operations.running.count"], each["processors"]) for each in machines)
    assert seen == [(*each, str(psutil.cpu_count())) for each in (("false", "0"), ("false", "2"), ("true", "0"))]
    assert 'node_count{cluster="seatunnel"} 3.0' in api.get("/metrics").text
    table = nodes.qanat("workers").out.splitlines()
    assert re.fullmatch(r"master-1 +master \(leader\) +ready .*", table[1])
    assert re.fullmatch(rf"worker-2 +worker +ready +2 +{SLOTS} .* zone=east", table[3])
    api.stop(stream)
    api.wait_for(stream, "CANCELED")


def test_a_job_for_a_tag_that_no_worker_has_says_what_to_do_and_starts_once_that_is_done(nodes, api):
    path = nodes.qanat.job(*map(fake_job().get, ("source", "sink")), {"tag_filter": {"disk": "ssd"}})

    result = nodes.qanat("submit", path, "--job-id", 5)

    assert (
        "no worker has the tag disk=ssd; it starts when one does: run `qanat worker` with --tag disk=ssd" in result.err
    )
    assert "did you mean 'worker-1'" in refusal(api.post("/update-tags", {"disk": "ssd"}, worker="wroker-1"), 400)
    api.post("/update-tags", {"disk": "ssd"}, worker="worker-1").ok()
    api.wait_for(5, "FINISHED")
    assert nodes.qanat("logs", 5).out.count("rowIndex=") == 5  # From a home that has none of it.
    assert api.get("/ui/logs/5").text.count("rowIndex=") == 5
    assert "5 of 5 rows" in api.get("/ui/jobs/5").text
    assert "worker-1" in api.get("/ui/jobs/5", tab="timeline").text


def test_a_local_path_that_a_worker_lacks_names_the_machine_and_the_ways_out(api):
    source = {"plugin_name": "LocalFile", "path": "/no/such/orders", "file_format_type": "parquet"}

    error = api.wait_for(api.submit(job(source, {"plugin_name": "Console"})), "FAILED")["errorMsg"]

    assert f"looked for on {socket.gethostname()}; in a cluster, put it on every worker, or choose" in error


def test_a_process_is_replaced_after_its_limit_of_tasks_and_leaves_when_idle(nodes, api):
    nodes.set_tags("worker-1", here="yes")
    pids = []
    for _ in range(5):
        job_id = api.submit(fake_job(tag_filter={"here": "yes"}))
        api.wait_for(job_id, "FINISHED")
        pids += processes_named_in(api, job_id)

    assert max(map(pids.count, pids)) == 2
    wait_until(lambda: len(nodes["worker-1"].process.processes()) == 2, "only the worker and its nursery to be left")


def test_every_port_but_the_rest_apis_refuses_a_peer_without_the_clusters_certificate(nodes, api):
    with nodes.without_polling():
        for name in ("worker-1", "worker-2"):
            nodes.set_tags(name, node=name)
            api.wait_for(api.submit(fake_job(tag_filter={"node": name})), "FINISHED")
    sockets = [each for name in nodes.names for each in psutil.Process(nodes[name].process.pid).net_connections()]
    ports = {each.laddr for each in sockets if each.status == "LISTEN" and not api.url.endswith(f":{each.laddr.port}")}
    with nodes.store() as store:
        ours = context_of(key_of(store.database, new_key), is_server=False)
    anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    stranger = context_of.__wrapped__(new_key(), is_server=False)
    for context in (anonymous, stranger):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE

    def answers(address, context):
        """Dask greets first, and a log port replies to a request."""
        try:
            with socket.create_connection(address, 30) as plain, context.wrap_socket(plain) as connection:
                if address not in dask_ports:
                    connection.sendall(b"GET /runs HTTP/1.0\r\n\r\n")
                return bool(connection.recv(1))
        except (ssl.SSLError, ConnectionError):
            return False

    log_ports = {
        int(address.rpartition(":")[2]) for (address,) in nodes.database.rows("SELECT log_address FROM workers")
    }
    dask_ports = {address for address in ports if address.port not in log_ports}
    assert (len(log_ports), len(dask_ports), {address.ip for address in ports}) == (3, 3, {"127.0.0.1"})
    for address in ports:
        assert 14_000 <= address.port < 15_000
        assert [answers(address, context) for context in (ours, anonymous, stranger)] == [True, False, False]


def test_a_workflow_syncs_by_cursors_that_every_worker_shares(nodes, api, sqlite, postgres):
    sqlite.execute("CREATE TABLE t (id bigint, note text); INSERT INTO t VALUES (1, 'a'), (2, 'bad')")
    postgres.execute("CREATE TABLE t (id bigint, note text CHECK (note <> 'bad'))")
    sync = job(by_cursor(sqlite, "id"), into(postgres), job__name="sync", rejects__table="bad")
    step = {"name": "copy", "task_type": "SeaTunnel", "config": json.dumps(sync)}

    for number, worker in enumerate(("worker-1", "worker-2"), 3):
        sqlite.insert("t", [(number, "new")])
        nodes.set_tags(worker, group=worker)
        workflows.send(api, workflows.document(step, name="sync", worker_group=worker))
        workflows.wait_for(api, workflows.start(api, "sync"), "FINISHED")

    assert sorted(postgres.rows("SELECT * FROM t")) == [(1, "a"), (3, "new"), (4, "new")]
    assert postgres.value("SELECT count(*) FROM bad") == 1
    assert [each["value"] for each in api.get("/api/cursors", name="sync").ok()["cursors"]] == ["4"]


def test_a_drained_worker_finishes_its_script_hands_its_stream_on_and_exits(nodes, api):
    worker, notes, gate = nodes["worker-1"], nodes.qanat.folder / "notes", nodes.qanat.folder / "gate"
    nodes.set_tags("worker-1", group="draining")
    step = workflows.shell("a", f"echo $$ >> {notes}; until [ -e {gate} ]; do sleep 0.1; done")
    workflows.send(api, workflows.document(step, worker_group="draining"))
    run, stream = workflows.start(api), api.submit(stream_job(tag_filter={"group": "draining"}))
    [script] = workflows.pids_in(notes, 1)
    wait_until(lambda: api.info(stream)["metrics"].get("SinkCommittedCount") == "5", "the stream to run")
    nodes.set_tags("worker-2", group="draining")

    draining = nodes.qanat.start("drain", "worker-1")

    wait_until(lambda: [each["used_slots"] for each in nodes.reports()] == [0, 1, 1], "the stream to move")
    assert [each["state"] for each in json.loads(nodes.qanat("workers", "--json").out)] == [
        "ready",
        "draining",
        "ready",
    ]
    assert is_alive(psutil.Process(script))
    gate.touch()
    assert draining.wait().out.endswith("worker-1 has left.\n")
    assert worker.process.wait().code == 0
    workflows.wait_for(api, run, "FINISHED")
    assert notes.read_text().split() == [str(script)]
    api.stop(stream)
    api.wait_for(stream, "CANCELED")


def test_a_drain_hands_back_what_outlasts_its_grace(nodes, api):
    notes = nodes.qanat.folder / "endless"
    nodes.set_tags("worker-2", group="endless")
    step = workflows.shell("a", f"echo $$ >> {notes}; [ $(wc -l < {notes}) = 2 ] || sleep 600")
    workflows.send(api, workflows.document(step, name="endless", worker_group="endless"))
    run = workflows.start(api, "endless")
    workflows.pids_in(notes, 1)
    nodes.set_tags("worker-1", group="endless")

    api.post("/api/workers/drain", name="worker-2", grace=0.5).ok()

    assert nodes["worker-2"].process.wait().code == 0
    workflows.wait_for(api, run, "FINISHED")
