"""Two masters and three workers: whichever dies, freezes or restarts, every job ends and each row arrives once."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from qanat.cli.client.remote import HttpClient
from qanat.jobfile.reading import read_job
from qanat.service.shapes import Order
from tests.cluster.flight import Flight
from tests.cluster.nodes import Nodes
from tests.exactly_once.rig import Rig
from tests.support.api import fake_job
from tests.support.databases import SqliteDatabase, create_database
from tests.support.postgres_server import PostgresServer
from tests.support.processes import is_alive
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def rig(shared_qanat):
    return Rig(shared_qanat, SqliteDatabase(shared_qanat.folder))


@pytest.fixture(scope="module")
def shared_nodes(shared_qanat, rig):
    with PostgresServer() as store_server:  # Of its own, so that killing it spares the targets.
        yield Nodes(shared_qanat, create_database(store_server))


@pytest.fixture
def flight(nodes, rig, postgres):
    return Flight(nodes, rig, postgres)


def test_attempts_outlive_the_leader_and_its_successor_reaches_them_through_dask(nodes, flight):
    leader, standby = nodes.leader(), nodes.standby()
    with nodes.without_polling():
        leader.hide_death()
        leader.process.kill_all()

        wait_until(standby.api.leads, "the standby to lead")
        flight.land(standby.api, attempts=1)


def test_work_goes_on_while_both_masters_are_dead_and_is_taken_up_when_one_returns(nodes, flight):
    leader, ended = nodes.leader(), nodes.leader().api.submit(fake_job())
    leader.api.wait_for(ended, "FINISHED")
    for name in ("master-1", "master-2"):
        nodes[name].process.kill_all()

    flight.release()
    flight.await_rows()
    queued = nodes.qanat("submit", nodes.qanat.job(*map(fake_job().get, ("source", "sink"))), "--job-id", 77)
    assert "start `qanat server --cluster`" in queued.err
    api = nodes.start("master-2" if leader.name == "master-1" else "master-1").api

    flight.land(api, attempts=1)
    api.wait_for(77, "FINISHED")
    assert "[job] FINISHED" in api.get(f"/logs/job-{ended}.log").text  # From the store, for want of its leader's log.


def test_a_killed_workers_tasks_resume_elsewhere_and_their_last_lines_outlive_it(nodes, flight):
    def has_stored_lines():
        return nodes.database.value(
            "SELECT count(last_lines) FROM attempts JOIN runs ON id = run_id WHERE job_id = %s", [int(flight.batch)]
        )

    wait_until(has_stored_lines, "the held attempt's lines to reach the store")
    nodes["worker-1"].process.kill_all()

    flight.land(nodes.standby().api, attempts=2)
    log = nodes.standby().api.get(f"/logs/job-{flight.batch}.log").text
    assert f"attempt 1] prepare starts in process {flight.held_attempt.pid}" in log
    assert "attempt 2] going on from checkpoint 3" in log
    assert "no running node has the log that worker-1 wrote" in log


def test_a_killed_store_delays_work_and_fails_none(nodes, flight):
    nodes.database.server.kill()
    flight.release()
    for name in ("master-1", "master-2"):
        wait_until(lambda: nodes[name].api.get("/health").status == 503, "the masters to say so")  # noqa: B023

    nodes.database.server.start()

    flight.land(nodes.heal().leader().api, attempts=1)


def test_a_frozen_workers_tasks_resume_elsewhere_and_its_late_commit_changes_nothing(nodes, flight):
    worker, successor = nodes["worker-1"], flight.hold_successor()
    script = psutil.Process(flight.first_script)
    worker.freeze()

    successor.reached(worker.process)
    flight.pause.release()
    worker.wake()

    wait_until(lambda: not (is_alive(flight.held_attempt) or is_alive(script)), "the old attempts to be ended")
    successor.release()
    flight.land(nodes.leader().api, attempts=2)
    nodes.heal().set_tags("worker-1", is_back="yes")
    with nodes.without_polling():
        api = nodes.leader().api
        api.wait_for(api.submit(fake_job(tag_filter={"is_back": "yes"})), "FINISHED")


def test_a_frozen_leader_is_replaced_and_changes_nothing_when_it_wakes(nodes, flight):
    leader, standby = nodes.leader(), nodes.standby()
    steps_down = leader.process.err.count("gives up the lead")
    with nodes.without_polling():
        leader.freeze()

        wait_until(standby.api.leads, "the standby to lead")
        standby.api.wait_for(standby.api.submit(fake_job()), "FINISHED")
        leader.wake()

        wait_until(lambda: leader.process.err.count("gives up the lead") > steps_down, "the old leader to step down")
        flight.land(leader.api, attempts=1)
    assert nodes.leader() is standby


def test_a_rolling_restart_of_every_node_under_load_fails_no_job(nodes, flight, postgres):
    postgres.execute("CREATE TABLE trickled (id int)")
    source = {"plugin_name": "FakeSource", "row.num": 3, "schema": {"fields": {"id": "int"}}}
    sink = postgres.options(plugin_name="Jdbc", generate_sink_sql=True, table="trickled")
    order = Order(read_job(nodes.qanat.job(source, sink, {"job.retry.times": 0}), {}))
    urls = {name: nodes[name].api.url for name in ("master-1", "master-2")}
    client, is_over = HttpClient(list(urls.values())), threading.Event()

    def trickle():
        job_ids = []
        while not is_over.wait(0.3):
            job_ids.append(client.submit(order)["id"])
        return job_ids

    flight.pause.release()
    with ThreadPoolExecutor() as threads:
        trickling = threads.submit(trickle)
        try:
            for name in reversed(nodes.names):
                tags = next(each["tags"] for each in nodes.reports() if each["name"] == name)
                if name.endswith("1"):
                    client.drain(name, 0)
                else:
                    nodes[name].process.send_signal(signal.SIGTERM)
                assert nodes[name].process.wait().code == 0
                port = ("--port", urls[name].rpartition(":")[2]) if name in urls else ()
                nodes.start(name, "--tag", f"group={tags['group']}", *port)
                nodes.heal()
        finally:
            is_over.set()
        job_ids = trickling.result()

    api = nodes.leader().api
    flight.land(api)
    for job_id in job_ids:
        api.wait_for(job_id, "FINISHED")
    assert postgres.value("SELECT count(*) FROM trickled") == 3 * len(job_ids) > 0
