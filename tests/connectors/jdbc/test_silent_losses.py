"""Jobs that would finish with rows lost or doubled, were they not refused, mended or warned of."""

from contextlib import closing
from dataclasses import replace

import pytest

from qanat.connectors.contract import Delivery
from qanat.model.errors import JobError
from qanat.model.progress import Checkpoint
from tests.support import direct

DESTRUCTIVE = [{"data_save_mode": "DROP_DATA"}, {"schema_save_mode": "RECREATE_SCHEMA"}]


@pytest.fixture
def people(database):
    database.execute("CREATE TABLE people (id int PRIMARY KEY); INSERT INTO people VALUES (1), (2)")
    return database


@pytest.mark.parametrize("reading", [{}, {"query": "SELECT * FROM people"}], ids=["table", "query"])
@pytest.mark.parametrize("mode", DESTRUCTIVE, ids=["DROP_DATA", "RECREATE_SCHEMA"])
def test_a_save_mode_never_empties_the_source_itself(people, mode, reading):
    another_address = people.url.replace("127.0.0.1", "localhost").replace("sqlite:/", "sqlite:/./")

    with pytest.raises(JobError, match="both source and target"):
        direct.copy(people, people, "people", reading=reading, url=another_address, **mode)

    assert people.value("SELECT count(*) FROM people") == 2


def test_a_table_of_the_same_path_on_another_server_is_not_the_source(mysql, mariadb):
    twin = replace(mariadb, name=mysql.name)
    mysql.execute("CREATE TABLE people (id int); INSERT INTO people VALUES (1)")
    try:
        for _ in range(2):
            direct.copy(mysql, twin, "people", data_save_mode="DROP_DATA")

        assert twin.rows("SELECT * FROM people") == [(1,)]
    finally:
        twin.drop()


def test_a_join_that_repeats_its_tables_key_loses_no_row(people, caplog):
    joined = {"query": "SELECT a.id, b.id AS friend FROM people a CROSS JOIN people b"}

    direct.copy(people, people, "people", "pairs", reading=joined)

    assert sorted(people.rows("SELECT * FROM pairs")) == [(1, 1), (1, 2), (2, 1), (2, 2)]
    assert "repeats values of (id)" in caplog.text


def test_tables_that_are_upserted_into_one_are_warned_of(people, caplog):
    people.execute("CREATE TABLE others (id int PRIMARY KEY)")
    listed = [{"table_path": people.table_path(name)} for name in ("people", "others")]

    direct.write(people.options(generate_sink_sql=True, table="both"), *direct.read(people.options(table_list=listed)))

    assert "that share a key replace each other" in caplog.text


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
def test_keys_that_only_the_targets_collation_confuses_are_never_merged(postgres, new_database, kind):
    target = new_database(kind)
    postgres.execute("CREATE TABLE t (k varchar(9) PRIMARY KEY, e int); INSERT INTO t VALUES ('a', 1), ('A', 2)")
    target.execute(
        "CREATE TABLE t (k varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY, e int UNIQUE);"
        "INSERT INTO t VALUES ('a', 0)"
    )

    with pytest.raises(JobError, match=r"Duplicate entry(.|\n)*collation"):
        direct.copy(postgres, target, "t")


@pytest.mark.parametrize(
    "query", ["INSERT INTO isam (id) VALUES (? + 0)", "insert ignore `isam` set id = ?", "UPDATE isam SET id = :id"]
)
def test_any_statement_on_a_table_without_transactions_is_not_exactly_once(mariadb, query):
    mariadb.execute("CREATE TABLE isam (id int) ENGINE = MyISAM")
    tables, _ = direct.read(mariadb.options(table_path="isam"))

    assert direct.sink_of(mariadb.options(query=query)).check(tables, True).delivery is Delivery.AT_LEAST_ONCE


def test_checking_names_the_missing_table_of_a_statement(people):
    tables, _ = direct.read(people.options(table_path="people"))

    with pytest.raises(JobError, match="absent"):
        direct.sink_of(people.options(query="INSERT INTO absent VALUES (? + 1)")).check(tables, True)


def test_a_crash_that_empties_an_unlogged_target_fails_the_job(postgres):
    postgres.execute("CREATE TABLE s (id int); INSERT INTO s VALUES (1); CREATE UNLOGGED TABLE t (id int)")
    tables, [batch] = direct.read(postgres.options(table_path="s"))
    sink, fence = direct.sink_of(postgres.options(generate_sink_sql=True, table="t")), direct.fence()
    state = sink.prepare(tables, True, fence).state
    with closing(sink.open(tables, state, fence)) as writer:
        writer.recover(Checkpoint())
        writer.write(batch)
        writer.commit(Checkpoint(1))
    postgres.execute("CHECKPOINT")

    postgres.server.restart()

    assert postgres.rows("SELECT * FROM t") == []
    writer = sink.open(tables, state, replace(fence, epoch=2))
    with closing(writer), pytest.raises(JobError, match="no checkpoint of this run"):
        writer.recover(Checkpoint(1))


def test_a_unique_key_that_may_be_null_is_no_primary_key_and_absorbs_no_replay(database):
    database.execute("CREATE TABLE t (code varchar(9) UNIQUE); INSERT INTO t VALUES (NULL), (NULL), ('a')")

    setup = direct.copy(database, database, "t", "u", primary_keys=["${primary_key}"], commit_table="")

    assert database.value("SELECT count(*) FROM u") == 3
    assert setup.guarantee.delivery is Delivery.AT_LEAST_ONCE


def test_instants_into_a_zoneless_column_are_warned_of_unless_a_zone_is_named(mariadb, postgres, caplog):
    mariadb.execute(
        "CREATE TABLE t (at timestamp NULL); SET time_zone = '+08:00'; INSERT INTO t VALUES ('2024-01-01 12:00')"
    )
    postgres.execute(f"ALTER DATABASE {postgres.name} SET TimeZone = 'UTC'; CREATE TABLE t (at timestamp)")

    direct.copy(mariadb, postgres, "t", reading={"url": mariadb.url_with(serverTimezone="CTT")})
    assert "as UTC" not in caplog.text
    direct.copy(mariadb, postgres, "t")

    assert "as UTC" in caplog.text
    assert postgres.rows("SELECT at::text FROM t ORDER BY 1") == [("2024-01-01 04:00:00",), ("2024-01-01 12:00:00",)]


def test_created_tables_have_room_for_what_mysql_tables_hold(mariadb, postgres):
    mariadb.execute(
        "SET sql_mode = ''; CREATE TABLE t (at datetime NOT NULL, url varchar(5000), KEY (url(100)));"
        "INSERT INTO t SELECT 0, group_concat(sha2(seq, 256) SEPARATOR '') FROM seq_1_to_70"
    )

    direct.copy(mariadb, postgres, "t", reading={"url": mariadb.url_with(zeroDateTimeBehavior="convertToNull")})

    assert postgres.rows("SELECT at, length(url) FROM t") == [(None, 70 * 64)]


def test_a_row_whose_parent_has_not_arrived_says_what_to_do(server_database):
    server_database.execute(
        "CREATE TABLE s (id int); INSERT INTO s VALUES (1); CREATE TABLE parent (id int PRIMARY KEY);"
        "CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES parent (id))"
    )

    with pytest.raises(JobError, match="does not write the parent's table, copy that first"):
        direct.copy(server_database, server_database, "s", "child")
