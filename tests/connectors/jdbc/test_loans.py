"""A connection that serves again is as good as a new one, and none lingers."""

from contextlib import closing
from dataclasses import replace

import pytest

from qanat.connectors.contract import Pace
from qanat.connectors.spares import SPARES
from qanat.data.batch import Batch
from qanat.kit.testing.driving import fence
from qanat.model.errors import JobError
from tests.support import direct
from tests.support.waiting import wait_until

OWN_ID = {"postgres": "SELECT pg_backend_pid()", "mysql": "SELECT CONNECTION_ID()", "mariadb": "SELECT CONNECTION_ID()"}


@pytest.fixture(autouse=True)
def _kept(monkeypatch):
    monkeypatch.setattr(SPARES, "are_kept", True)
    monkeypatch.setattr("qanat.connectors.spares.IDLE_SECONDS", 60)
    yield
    SPARES.close()


@pytest.fixture(params=OWN_ID)
def db(request, new_database):
    return new_database(request.param)


def borrow(db, writes=True, **options):
    return direct.source_of(db.options(query="SELECT 1", **options)).borrow(fence(), writes=writes)


def id_of_next(db, **arguments):
    with borrow(db, **arguments) as session:
        return session.query(OWN_ID[db.kind])[0][0]


def is_connected(db, number):
    listing = "pg_stat_activity WHERE pid" if db.kind == "postgres" else "information_schema.processlist WHERE id"
    return bool(db.rows(f"SELECT 1 FROM {listing} = %s", [number]))


def state_of(db, session):
    if db.kind == "postgres":
        return session.query("SELECT name, setting FROM pg_settings WHERE name <> 'application_name'")
    changing = ("timestamp", "rand_seed1", "rand_seed2", "statement_id", "gtid_seq_no")
    return [row for row in session.query("SHOW SESSION VARIABLES") if row[0] not in changing]


@pytest.mark.parametrize("writes", [True, False])
def test_the_next_task_finds_nothing_that_the_last_one_set_or_made(db, writes):
    with borrow(db) as session:
        first, as_new = session.query(OWN_ID[db.kind]), state_of(db, session)
    with borrow(db, writes) as session:
        session.limit_lock_waits(True)
        session.execute("SET TIME ZONE 5" if db.kind == "postgres" else "SET time_zone = '+05:00'")
        session.execute("CREATE TEMPORARY TABLE stage (n int)")
    with borrow(db) as session:
        assert session.query(OWN_ID[db.kind]) == first
        assert state_of(db, session) == as_new
        with pytest.raises(JobError):
            session.query("SELECT * FROM stage")


def test_a_spare_that_has_died_is_replaced_without_an_error(db):
    first = id_of_next(db)
    db.execute(f"SELECT pg_terminate_backend({first})" if db.kind == "postgres" else f"KILL {first}")
    wait_until(lambda: not is_connected(db, first), "the connection to end")
    assert id_of_next(db) != first


def test_a_wrong_password_gets_no_spare_of_the_right_one(db):
    id_of_next(db)
    with pytest.raises(JobError, match="cannot connect"):
        id_of_next(replace(db, password="guess"))


def test_a_connection_whose_use_has_failed_is_closed(db):
    first = id_of_next(db)
    with pytest.raises(JobError), borrow(db) as session:
        session.query("SELECT * FROM missing")
    wait_until(lambda: not is_connected(db, first), "the connection to end")


def test_a_spare_is_closed_once_it_has_been_idle(db, monkeypatch):
    monkeypatch.setattr("qanat.connectors.spares.IDLE_SECONDS", 0.01)
    first = id_of_next(db)
    wait_until(lambda: not is_connected(db, first), "the connection to end")


def test_a_new_default_of_the_database_reaches_the_next_task(new_database):
    db = new_database("postgres")
    id_of_next(db)
    db.execute(f"ALTER DATABASE {db.name} SET search_path = elsewhere")
    with borrow(db) as session:
        assert session.query("SHOW search_path") == [("elsewhere",)]


def test_a_connection_that_serves_again_has_the_role_that_it_began_with(new_database):
    with borrow(new_database("postgres"), properties={"options": "-c role=pg_monitor"}) as session:
        session.wipe()
        session.execute("SET ROLE NONE")  # As an older server's DISCARD ALL does.
        assert session.renew(writes=True)
        assert session.query("SELECT current_user") == [("pg_monitor",)]


def test_a_server_that_sets_each_connection_up_gets_new_ones(new_database):
    db = new_database("mysql")
    with db.server.global_variable("init_connect", "SET time_zone = '+05:00'"):
        assert id_of_next(db) != id_of_next(db)


def test_a_connection_with_unread_rows_is_not_kept(db):
    db.execute("CREATE TABLE a (id int PRIMARY KEY)")
    db.insert("a", [(1,)])
    source = direct.source_of(db.options(table_path=db.table_path("a")))
    [table] = source.describe()
    with source.borrow(fence()) as session:
        [(first,)] = session.query(OWN_ID[db.kind])
        batches = source.read(session, table, None, [None])
        next(batches)
    assert id_of_next(db) != first


def test_a_query_that_sets_variables_finds_none_from_the_run_of_it_that_split_the_table(new_database):
    db = new_database("mysql")
    db.execute("CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (1), (2), (3)")
    query = "SELECT id, CAST(@n := IFNULL(@n, 0) + 1 AS SIGNED) AS place FROM a"
    source, own = direct.source_of(db.options(query=query, partition_column="place", partition_num=1)), fence()
    tables = source.describe(own)
    [share] = source.divide(tables, Pace(1), own)
    with closing(source.open(tables, share.work, None, own)) as reader:
        assert direct.rows_of([event for event in reader if isinstance(event, Batch)]) == [(1, 1), (2, 2), (3, 3)]
