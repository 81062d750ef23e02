"""A table that a large load creates ends with all its indexes, and no other table is touched."""

from dataclasses import replace

import pytest

from qanat.kit.testing.driving import fence
from tests.support import direct


@pytest.fixture
def db(new_database):
    db = new_database("postgres")
    db.execute("CREATE TABLE a (id int PRIMARY KEY, n int, note text); CREATE INDEX ON a (n DESC, id)")
    db.execute("INSERT INTO a SELECT n, -n FROM generate_series(1, 10) n")
    return db


def indexes(db, table):
    return sorted(
        definition.partition("btree ")[2]
        for (definition,) in db.rows("SELECT indexdef FROM pg_indexes WHERE tablename = %s", [table])
    )


def sink_options(db):
    return db.options(generate_sink_sql=True, database=db.name, table="public.b")


def read(db, is_bulk):
    tables, batches = direct.read(db.options(table_path=db.table_path("a")))
    return [replace(table, is_bulk=is_bulk) for table in tables], batches


def prepare_and_give_up(db):
    direct.sink_of(sink_options(db)).prepare(read(db, True)[0], True, fence())


def test_a_large_job_builds_the_indexes_after_its_rows(db, qanat):
    db.execute("INSERT INTO a SELECT n, -n FROM generate_series(11, 60000) n; ANALYZE a")
    source = {"plugin_name": "Jdbc", **db.options(table_path=db.table_path("a"))}
    job = qanat.job(source, {"plugin_name": "Jdbc", **sink_options(db)}, {"parallelism": 2})
    assert qanat("run", job, "--job-id", 1).code == 0
    assert "indexed " in qanat("logs", 1).out
    assert indexes(db, "b") == indexes(db, "a") == ["(id)", "(n DESC, id)"]


def test_the_next_run_builds_what_one_that_was_given_up_left_and_only_once(db):
    prepare_and_give_up(db)
    assert indexes(db, "b") == ["(id)"]
    direct.write(sink_options(db), *read(db, False))
    assert indexes(db, "b") == indexes(db, "a")

    db.execute("DROP INDEX b_n_id_idx")
    direct.write(sink_options(db), *read(db, True))
    assert indexes(db, "b") == ["(id)"]


def test_a_users_own_table_of_the_same_name_gets_no_index(db):
    prepare_and_give_up(db)
    db.execute("DROP TABLE b; CREATE TABLE b (id int PRIMARY KEY, n int, note text)")
    direct.write(sink_options(db), *read(db, True))
    assert indexes(db, "b") == ["(id)"]


def test_an_index_that_someone_has_built_meanwhile_is_not_doubled(db):
    prepare_and_give_up(db)
    db.execute("CREATE INDEX ON b (n DESC, id)")
    direct.write(sink_options(db), *read(db, False))
    assert indexes(db, "b") == indexes(db, "a")


def test_an_index_that_cannot_be_built_is_named_and_spoils_nothing(db, caplog):
    db.execute("CREATE INDEX ON a (note)")
    prepare_and_give_up(db)
    db.execute("INSERT INTO b SELECT 0, 0, string_agg(md5(n::text), '') FROM generate_series(1, 500) n")
    direct.write(sink_options(db), *read(db, False))
    assert "it gets no index on (note)" in caplog.text
    assert indexes(db, "b") == ["(id)", "(n DESC, id)"]
    assert db.value("SELECT count(*) FROM b") == 11


def test_indexes_that_differ_only_in_their_order_are_all_built(db):
    db.execute("CREATE INDEX ON a (n, id)")
    direct.write(sink_options(db), *read(db, True))
    assert indexes(db, "b") == indexes(db, "a") == ["(id)", "(n DESC, id)", "(n, id)"]


@pytest.mark.parametrize("limit", [{"options": "-c statement_timeout=60s"}, {"socketTimeout": "60"}])
def test_indexes_come_at_once_where_a_long_statement_would_be_cut_off(db, limit):
    direct.sink_of(sink_options(db) | {"properties": limit}).prepare(read(db, True)[0], True, fence())
    assert indexes(db, "b") == indexes(db, "a")


def test_a_large_run_that_owes_no_index_does_not_fail_for_its_tidying(db):
    db.execute("CREATE TABLE b (LIKE a INCLUDING ALL)")
    tables = read(db, True)[0]
    sink, own = direct.sink_of(sink_options(db)), fence()
    state = sink.prepare(tables, True, own).state
    db.execute(f"ALTER DATABASE {db.name} SET default_transaction_read_only = on")  # As after a failover.
    sink.finish(tables, state, {}, own)
    assert db.value("SELECT count(*) FROM _qanat_commits") == 1


def test_a_job_of_another_account_says_that_it_leaves_them_to_the_owner(db, caplog):
    prepare_and_give_up(db)
    other = db.create_user("ALL ON b, _qanat_commits")
    direct.write(sink_options(other), *read(db, False))
    assert "its missing indexes are left to a job of its owner" in caplog.text
    assert indexes(db, "b") == ["(id)"]
    direct.write(sink_options(db), *read(db, False))
    assert indexes(db, "b") == indexes(db, "a")


def test_a_run_does_not_answer_for_the_indexes_of_another_table(db):
    prepare_and_give_up(db)
    db.execute("CREATE TABLE c (LIKE a INCLUDING ALL)")
    sink = direct.sink_of(sink_options(db) | {"table": "public.c"})
    assert "indexes_late" not in sink.prepare(read(db, True)[0], True, fence()).state
