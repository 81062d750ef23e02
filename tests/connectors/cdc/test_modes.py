"""Where a job starts and stops, and what is refused before a row moves."""

import json
import time

import pytest

from tests.connectors.cdc.rig import contents, purge_the_log
from tests.support.waiting import wait_until

PEOPLE = [(n, f"p{n}") for n in range(1, 4)]
BATCH = {"job.mode": "BATCH"}


def ids_after(capture, **source):
    result = capture.qanat("run", capture.write_job(env=BATCH, **source))
    assert result.code == 0, result
    return [id_ for (id_,) in capture.target.rows("SELECT id FROM t ORDER BY id")]


def binlog_end(database):
    return database.rows("SHOW MASTER STATUS" if database.kind == "mariadb" else "SHOW BINARY LOG STATUS")[0][:2]


def test_a_job_that_stops_at_the_latest_change_finishes(either):
    either.create(rows=PEOPLE)
    assert ids_after(either, stop__mode="latest") == [1, 2, 3]


def test_a_snapshot_alone_needs_no_log(from_postgres):
    from_postgres.source.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    assert ids_after(from_postgres, startup__mode="snapshot-only") == [1]
    assert not from_postgres.source.rows("SELECT 1 FROM pg_publication")


def test_latest_takes_no_snapshot_and_a_time_stops_it(either):
    either.create(rows=PEOPLE)
    either.follow(startup__mode="latest")
    either.source.execute("INSERT INTO t VALUES (4, 'new')")
    either.wait(lambda: either.target.rows("SELECT id FROM t") == [(4,)], "the one new row")
    either.stop()
    assert ids_after(either, stop__mode="timestamp", stop__timestamp=round(time.time() * 1000)) == [1, 2, 3, 4]


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
def test_the_log_is_read_between_two_offsets(from_mysql, new_database, kind):
    capture = from_mysql
    capture.source = source = new_database(kind)
    capture.create(rows=PEOPLE[:1])
    start = binlog_end(source)
    source.insert("t", PEOPLE[1:2])
    stop = binlog_end(source)
    source.insert("t", PEOPLE[2:])
    places = {
        f"{end}.specific-offset.{part}": value
        for end, place in (("startup", start), ("stop", stop))
        for part, value in zip(("file", "pos"), place, strict=True)
    }
    assert ids_after(capture, startup__mode="specific", stop__mode="specific", **places) == [2]


def test_the_log_is_read_from_a_time_or_from_its_start(from_mysql):
    capture, source = from_mysql, from_mysql.source
    purge_the_log(source)  # Of what other tests have done to the server.
    capture.create(rows=PEOPLE[:1])
    second = source.value("SELECT UNIX_TIMESTAMP()") + 1
    wait_until(lambda: source.value("SELECT UNIX_TIMESTAMP()") >= second, "the next second")
    source.insert("t", PEOPLE[1:])
    assert ids_after(capture, startup__mode="timestamp", startup__timestamp=second * 1000, stop__mode="latest") == [
        2,
        3,
    ]
    assert ids_after(capture, startup__mode="earliest", stop__mode="latest") == [1, 2, 3]


def test_rows_from_before_a_change_that_precedes_the_job_are_not_misread(from_mysql):
    capture, source = from_mysql, from_mysql.source
    capture.create(columns="id int PRIMARY KEY, a int, b int")
    file, offset = binlog_end(source)
    source.execute("INSERT INTO t VALUES (1, 2, 3); ALTER TABLE t MODIFY b int AFTER id")
    place = {"startup.specific-offset.file": file, "startup.specific-offset.pos": offset}
    capture.write_job(startup__mode="specific", **place)
    capture.start()
    assert "its earlier rows may have been misread" in capture.failure()
    capture.start("--snapshot", "*")
    capture.catch_up()


def test_every_missing_grant_is_named_with_a_statement_that_mends_it(from_postgres):
    capture, admin = from_postgres, from_postgres.source
    admin.execute(
        "CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED); INSERT INTO t VALUES (1)"
    )
    capture.source = admin.create_user()
    checked = capture.qanat("check", capture.write_job(), "--connect")
    assert checked.code != 0
    assert "generated column twice is not in the log" in checked.err
    for statement in (
        f'ALTER ROLE "{capture.source.user}" REPLICATION;',
        f'GRANT SELECT ON "public"."t" TO "{capture.source.user}";',
        'ALTER TABLE "public"."t" REPLICA IDENTITY FULL;',
        f'CREATE PUBLICATION "qanat_{admin.name}" FOR TABLE "public"."t" WITH (publish_via_partition_root = true);',
    ):
        assert statement in checked.err
        admin.execute(statement)
    assert capture.qanat("check", capture.job, "--connect").code == 0
    assert not admin.rows("SELECT 1 FROM pg_replication_slots WHERE database = current_database()")
    capture.follow()
    admin.execute("INSERT INTO t VALUES (2)")
    capture.wait(lambda: capture.target.rows("SELECT * FROM t ORDER BY id") == [(1,), (2,)], "both rows")


def test_prepare_refuses_a_server_that_does_not_log_whole_rows(from_mysql):
    from_mysql.create(rows=PEOPLE)
    with from_mysql.source.server.global_variable("binlog_row_image", "MINIMAL"):
        from_mysql.write_job()
        from_mysql.start()
        assert "binlog_row_image" in from_mysql.failure()
    assert contents(from_mysql.target, "t") is None


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"table-names": []}, "set table-names or table-pattern"),
        ({"table-names": ["orders"]}, "put its database before it"),
        ({"table-pattern": "("}, "not a regular expression"),
        ({"startup.mode": "specific"}, "startup.specific-offset.file"),
        ({"server-id": "many"}, "a range such as"),
        ({"url": "jdbc:postgresql://localhost/shop"}, "use the other CDC source"),
        ({"debezium": {"column.exclude.list": "shop.orders.card"}}, "would change the rows"),
    ],
)
def test_bad_options_are_refused_with_their_fix(qanat, options, said):
    base = {"plugin_name": "MySQL-CDC", "url": "jdbc:mysql://localhost/shop", "username": "u", "password": "p4ss"}
    job = qanat.job(
        base | {"table-names": ["shop.orders"]} | options, {"plugin_name": "Console"}, {"job.mode": "STREAMING"}
    )
    result = qanat("check", job)
    assert (result.code, said in result.err) == (2, True), result


def test_debeziums_format_has_one_message_for_each_change(from_postgres):
    capture = from_postgres
    capture.create(columns="id int PRIMARY KEY, day date, at timestamptz, price numeric(5, 2)")
    capture.source.execute("INSERT INTO t VALUES (1, '1970-01-11', '2024-01-02 03:04:05.5+01', 1.5)")
    properties = {"key.converter.schemas.enable": False, "database.server.name": "shop"}
    capture.target.execute('CREATE TABLE messages (n serial, topic text, "key" text, value text)')
    capture.follow(format="compatible_debezium_json", debezium=properties, sink={"table": "messages"})
    capture.source.execute("UPDATE t SET price = 2; UPDATE t SET id = 2")
    capture.wait(lambda: capture.target.value("SELECT count(*) FROM messages") == 4, "four messages")
    topics, keys, values = zip(*capture.target.rows('SELECT topic, "key", value FROM messages ORDER BY n'), strict=True)
    first = {"id": 1, "day": 10, "at": "2024-01-02T02:04:05.5Z", "price": 1.5}
    assert (set(topics), keys) == ({"shop.public.t"}, ('{"id":1}',) * 3 + ('{"id":2}',))
    assert [tuple(json.loads(value)["payload"][part] for part in ("op", "before", "after")) for value in values] == [
        ("r", None, first),
        ("u", first, first | {"price": 2}),
        ("d", first | {"price": 2}, None),
        ("c", None, first | {"price": 2, "id": 2}),
    ]
    assert json.loads(values[0])["schema"]["fields"][1]["fields"][1]["name"] == "io.debezium.time.Date"
