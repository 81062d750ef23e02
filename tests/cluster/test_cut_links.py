"""Two masters and three workers on hosts of their own, whose links are cut."""

import os
from contextlib import ExitStack

import psutil
import pytest

from tests.cluster.flight import Flight
from tests.cluster.network import STORE, TARGETS, Network
from tests.cluster.nodes import Nodes
from tests.exactly_once.rig import Rig
from tests.support.api import fake_job
from tests.support.databases import SqliteDatabase, create_database
from tests.support.postgres_server import PostgresServer
from tests.support.processes import is_alive
from tests.support.waiting import wait_until

WORKERS = ("worker-1", "worker-2", "worker-3")
MASTERS = ("master-1", "master-2")


class OnTheBridge(PostgresServer):
    def __init__(self, host):
        super().__init__(tls=False)
        self.host = host

    def _initialise(self):
        super()._initialise()
        with (self.data_folder / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")


@pytest.fixture(scope="module")
def network():
    with ExitStack() as stack:
        try:
            network = stack.enter_context(Network(MASTERS + WORKERS))
        except PermissionError:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("network namespaces cannot be made here")
        yield network


@pytest.fixture(scope="module")
def rig(shared_qanat):
    return Rig(shared_qanat, SqliteDatabase(shared_qanat.folder))


@pytest.fixture(scope="module")
def shared_nodes(shared_qanat, rig, network):
    with OnTheBridge(network.address_of(STORE)) as server:
        yield Nodes(shared_qanat, create_database(server), network=network)


@pytest.fixture(scope="module")
def targets(network):
    with OnTheBridge(network.address_of(TARGETS)) as server:
        yield server


@pytest.fixture
def flight(nodes, rig, targets):
    return Flight(nodes, rig, create_database(targets))


def test_a_worker_that_cannot_send_to_the_store_is_told_by_the_leader_to_end_its_attempts(nodes, network, flight):
    script = psutil.Process(flight.first_script)
    with network.cut("worker-1", STORE):
        wait_until(lambda: not (is_alive(flight.held_attempt) or is_alive(script)), "the old attempts to be ended")
        flight.land(nodes.leader().api, attempts=2)
    nodes.heal()


def test_the_late_commit_of_a_worker_that_reaches_only_the_target_changes_nothing(nodes, network, rig, flight):
    successor, script = flight.hold_successor(), psutil.Process(flight.first_script)
    # Both ways, or the leader's word that it is replaced might reach the worker and end the old attempt first.
    with network.cut(nodes.leader().name, "worker-1"), network.cut("worker-1", STORE, *MASTERS):
        successor.reached(nodes["worker-1"].process)
        flight.pause.release()
        wait_until(lambda: rig.has_closed_its_writer(flight.held_attempt), "the old attempt to be refused")

    wait_until(lambda: not is_alive(script), "the worker to learn that it was replaced")
    successor.release()
    flight.land(nodes.leader().api, attempts=2)


def test_a_leader_that_cannot_send_to_its_workers_still_has_its_orders_followed(nodes, network, flight):
    leader = nodes.leader()
    with network.cut(leader.name, *WORKERS):
        leader.api.wait_for(leader.api.submit(fake_job()), "FINISHED")
        flight.land(leader.api, attempts=1)
        assert "worker-1 does not answer" in leader.api.get(f"/logs/job-{flight.batch}.log").text
        wait_until(lambda: any(each["dask_trouble"] for each in nodes.reports()), "a worker to tell of it")
        assert "is not in use" in nodes.qanat("workers").out
        assert "prepare starts in process" in nodes.standby().api.get(f"/logs/job-{flight.batch}.log").text


def test_a_leader_that_is_cut_off_from_everything_is_replaced_and_attempts_run_on(nodes, network, flight):
    leader, standby = nodes.leader(), nodes.standby()
    with network.unplugged(leader.name), nodes.without_polling():
        wait_until(standby.api.leads, "the standby to lead")
        flight.land(standby.api, attempts=1)

    assert nodes.heal().leader() is standby
