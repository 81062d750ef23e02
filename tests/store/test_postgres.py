"""No frozen client and no former primary holds a shared store up."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import copy_context
from dataclasses import replace

import pytest
import sqlalchemy as sa

from qanat.model.home import Home
from qanat.model.needs import Policy
from qanat.model.progress import Report
from qanat.model.records import Worker
from qanat.store.database import StoreUnavailable, commit_deadline
from qanat.store.leader import hold_term
from qanat.store.opening import Store
from qanat.store.tables import tallies, workers
from tests.store.test_writes import create, launching
from tests.support.waiting import wait_until


@pytest.fixture
def home(tmp_path, postgres):
    return Home(tmp_path, postgres.store_url)


@pytest.fixture
def other(home):
    with closing(Store.of(home)) as opened:
        yield opened


@contextmanager
def stuck(client, postgres, take_locks):
    """Its connection is not idle, as after a freeze in the middle of a message. It must have been ended by the end."""

    def hold():
        with client.database.writing() as connection:
            take_locks(connection)
            connection.exec_driver_sql("SELECT pg_sleep(60)")

    with ThreadPoolExecutor(1) as thread:
        holding = thread.submit(hold)
        wait_until(lambda: postgres.rows("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"), "the locks")
        yield
    assert isinstance(holding.exception(), StoreUnavailable)


def test_a_leader_that_is_stuck_with_its_term_locked_is_replaced(store, other, postgres):
    term = other.leader.take(other.leader.read(), other.database.client_id, Policy(), 1)

    with stuck(other, postgres, lambda connection: hold_term(connection, term)):
        assert store.leader.take(store.leader.read(), "standby", Policy(), 2) == term + 1


def test_a_worker_that_is_stuck_with_its_rows_locked_is_removed(store, other, postgres):
    other.workers.renew(worker := Worker(other.database.client_id, "host", 1, 1))

    with stuck(other, postgres, lambda connection: connection.execute(workers.update().values(pid=2))):
        store.workers.remove(worker.id, "silent", 1)

    assert store.workers.find(worker.id) is None


def test_a_report_locks_no_other_attempt_of_its_run(store, postgres):
    create(store)
    changes = launching(store)
    [own], task = changes.launches, replace(changes.tasks[0], number=1)
    elsewhere = replace(own, id=replace(own.id, task=1))
    store.runs.apply(replace(changes, tasks=(*changes.tasks, task), launches=(own, elsewhere)), 2.0)

    assert store.attempts.report({own.id: Report(None, 3.0, None)}) == [own.id]

    assert postgres.value("SELECT xmax::text FROM attempts WHERE task = 1") == "0"


def test_a_url_with_several_hosts_finds_the_one_that_answers_and_names_them_all(tmp_path, postgres):
    url = sa.make_url(postgres.store_url)
    with socket.socket() as closed:
        closed.bind((url.host, 0))
        hosts = [f"{url.host}:{port}" for port in (closed.getsockname()[1], url.port)]
        text = f"postgresql://{url.username}:{url.password}@/{url.database}?host={hosts[0]}&host={hosts[1]}"

        with closing(Store.of(Home(tmp_path, text))) as store:
            assert store.leader.read().term == 0

    assert store.database.place == f"the store at {hosts[0]},{hosts[1]}/{url.database}"


def test_several_rows_are_never_written_in_a_pipeline(store, monkeypatch):
    with store.database.writing() as connection:
        monkeypatch.delattr(type(connection.connection.driver_connection.cursor()), "executemany")
        connection.execute(tallies.insert(), [{"state": "FAILED", "runs": 1}] * 3)

    assert store.history.tally() == {"FAILED": 3}


def test_a_connection_that_has_become_read_only_is_replaced(store):
    with store.database.writing() as connection:
        connection.execute(sa.text("SET default_transaction_read_only = on"))
    with pytest.raises(StoreUnavailable, match="read-only"):
        store.workers.renew(Worker("worker", "host", 1, 1))

    store.workers.renew(Worker("worker", "host", 1, 1))

    assert store.workers.find("worker")


def test_a_write_that_has_outlived_its_callers_deadline_stores_nothing(store):
    def renew_too_late():
        commit_deadline.set(time.monotonic())
        store.workers.renew(Worker("worker", "host", 1, 1))

    with pytest.raises(StoreUnavailable, match="nothing was stored"):
        copy_context().run(renew_too_late)

    assert store.workers.find("worker") is None
