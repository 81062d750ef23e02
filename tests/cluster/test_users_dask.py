"""`--scheduler`: the workers are those of a Dask cluster that the user already has."""

import pytest
from distributed import Client, Security

from qanat.model.records import AttemptState
from qanat.service.cluster.tls import new_key
from tests.cluster.nodes import Nodes, start_module
from tests.support.api import fake_job, stream_job
from tests.support.waiting import wait_until


@pytest.fixture
def scheduler(qanat):
    key, pem = new_key(), qanat.folder / "users.pem"
    pem.write_text(key.certificate + key.private_key)
    for setting in ("CA_FILE", "CLIENT__CERT", "SCHEDULER__CERT", "WORKER__CERT"):
        qanat.env[f"DASK_DISTRIBUTED__COMM__TLS__{setting}"] = str(pem)
    dask = start_module(qanat, "tests.cluster.adaptive", qanat.folder / "dask")
    wait_until(lambda: dask.out or not dask.is_running(), "the scheduler to listen")
    assert dask.is_running(), dask.err
    yield dask.out.strip()
    print(dask.err)


@pytest.fixture
def dask(qanat, scheduler):
    pem = str(qanat.folder / "users.pem")
    security = Security(require_encryption=True, tls_ca_file=pem, tls_client_cert=pem)
    with Client(scheduler, security=security, set_as_default=False) as client:
        yield client


def holders_of_attempts(dask):
    def count(dask_scheduler):
        return [len(task.who_wants or ()) for key, task in dask_scheduler.tasks.items() if key[0] == "qanat-attempt"]

    return dask.run_on_scheduler(count)


def test_a_users_cluster_grows_for_the_queue_keeps_its_attempts_through_a_failover_and_shrinks(
    qanat, scheduler, dask, postgres
):
    nodes = Nodes(qanat, postgres, workers=0)
    for name in nodes.names:
        nodes.start(name, "--scheduler", scheduler, "--tag", "cloud=yes")
    leader, standby = nodes.heal().leader(), nodes.standby()

    def workers():
        return {each["id"] for each in nodes.reports() if each["role"] == "worker"}

    stream = leader.api.submit(stream_job(parallelism=3, tag_filter={"cloud": "yes"}))
    wait_until(lambda: leader.api.info(stream)["metrics"].get("SinkCommittedCount") == "15", "the stream to run", 120)
    wait_until(lambda: holders_of_attempts(dask) == [2, 2, 2], "each worker to hold its attempts beside the leader")
    grown = workers()
    assert len(grown) == 2

    leader.hide_death()  # For longer than Dask lets a worker idle.
    leader.process.kill_all()
    standby.api.wait_for(standby.api.submit(fake_job()), "FINISHED")
    assert (workers(), {task.epoch for task in nodes.view(stream).tasks}) == (grown, {1})
    assert standby.api.get(f"/logs/job-{stream}.log").text.count("rowIndex=") == 15

    waiting = standby.api.submit(stream_job(parallelism=3))
    wait_until(lambda: dask.sync(dask.scheduler.adaptive_target) == 3, "Dask to want room for six tasks and no more")
    standby.api.stop(waiting)
    standby.api.wait_for(waiting, "CANCELED")

    drained, at_first = min(grown), set(dask.nthreads())
    standby.api.post("/api/workers/drain", name=drained).ok()
    wait_until(lambda: len(workers() - {drained}) == 2, "Dask to replace the drained worker", 120)
    wait_until(lambda: sum(each["used_slots"] for each in nodes.reports()) == 3, "the stream to run again")
    assert len(at_first & set(dask.nthreads())) == 1

    standby.api.stop(stream)
    standby.api.wait_for(stream, "CANCELED")
    assert standby.api.get(f"/logs/job-{stream}.log").text.count("rowIndex=") == 15
    wait_until(lambda: not workers(), "the cluster to shrink")
    assert (AttemptState.LOST,) not in postgres.rows("SELECT state FROM attempts")
    assert standby.api.health()["dask_trouble"] is None
    nodes.check_logs()
