"""`qanat copy`, from end to end. `tests/service/copying` has what it refuses before there is a job."""

import csv
import json
import re
from datetime import date
from decimal import Decimal

import pytest

from tests.exactly_once.rig import in_soak
from tests.support.servers import PASSWORD
from tests.support.urls import url_of
from tests.support.waiting import wait_until

ORDERS = "CREATE TABLE orders (id int PRIMARY KEY, note varchar(20), total decimal(9,2), day date)"
ROWS = [(1, 'é, "x"', Decimal("1.50"), date(2026, 1, 31)), (2, None, Decimal("-0.25"), date(2026, 2, 1))]


def fill(database):
    database.execute(ORDERS)
    database.insert("orders", [(id_, note, str(total), str(day)) for id_, note, total, day in ROWS])


def everything(database, table="orders"):
    return database.rows(f"SELECT * FROM {table} ORDER BY 1")


def ids(database, table="orders"):
    return [row[0] for row in everything(database, table)]


def copied(qanat, *arguments):
    result = qanat("copy", *arguments)
    assert result.code == 0, result
    return result


def test_a_second_copy_merges_by_key_and_brings_new_tables_and_columns(qanat, mysql, postgres):
    fill(mysql)
    copied(qanat, url_of(mysql), url_of(postgres), "--parallelism", 2)
    assert everything(postgres) == ROWS

    mysql.execute("ALTER TABLE orders ADD rank_ int DEFAULT 7; CREATE TABLE late (id int); INSERT INTO late VALUES (1)")
    stopped = qanat("copy", url_of(mysql), url_of(postgres), "--schema-changes", "stop")
    assert (stopped.code, "rank_" in stopped.err, everything(postgres)) == (1, True, ROWS), stopped
    copied(qanat, url_of(mysql), url_of(postgres))

    assert everything(postgres) == [(*row, 7) for row in ROWS]
    assert ids(postgres, "late") == [1]


def test_rows_without_a_key_are_never_doubled_and_can_be_replaced(qanat, postgres):
    (file := qanat.folder / "visits.csv").write_text("id\n1\n1\n")
    copied(qanat, file, url_of(postgres))
    file.write_text("id\n1\n1\n2\n")

    again = qanat("copy", file, url_of(postgres))

    assert (again.code, ids(postgres, "visits")) == (1, [1, 1])
    assert re.search(r"error: TO: .*visits: .* could be doubled\n.*--replace", again.err), again
    copied(qanat, file, url_of(postgres), "--replace")
    assert ids(postgres, "visits") == [1, 1, 2]


def test_a_file_is_merged_by_the_key_that_its_target_has(qanat, sqlite):
    sqlite.execute("CREATE TABLE prices (id int PRIMARY KEY NOT NULL, cents int)")
    sqlite.insert("prices", [(1, 10), (2, 20)])
    (qanat.folder / "prices.csv").write_text("id,cents\n2,25\n3,30\n")

    result = copied(qanat, "prices.csv", sqlite.path)

    assert everything(sqlite, "prices") == [(1, 10), (2, 25), (3, 30)]
    assert "matched by its own key (id)" in result.err


def test_an_empty_file_makes_no_table_and_says_so(qanat):
    (qanat.folder / "empty.csv").touch()

    assert "there is no table empty" in copied(qanat, "empty.csv", "out.db").err


@pytest.mark.parametrize("format_", ["csv", *map(in_soak, ["parquet", "json", "orc", "excel"])])
def test_rows_go_into_a_folder_and_come_back(qanat, postgres, new_database, format_):
    fill(postgres)
    restored = new_database("postgres")

    copied(qanat, url_of(postgres), "lake", "--format", format_)
    assert qanat("copy", url_of(postgres), "lake", "--format", format_).code == 2
    copied(qanat, "lake", url_of(restored))

    assert everything(restored) == ROWS


def test_one_table_goes_into_the_file_that_is_named(qanat, sqlite):
    fill(sqlite)
    sqlite.execute("CREATE TABLE other (id int)")

    copied(qanat, sqlite.path, "out/orders.tsv", "--table", "ord*")

    [file] = (qanat.folder / "out").iterdir()
    rows = list(csv.reader(file.read_text().splitlines(), delimiter="\t"))
    assert (file.name, rows[0], rows[1][1], len(rows)) == ("orders.tsv", ["id", "note", "total", "day"], ROWS[0][1], 3)


@pytest.mark.parametrize("kind", ["ftp", in_soak("s3"), in_soak("sftp-password")])
def test_a_remote_folder_is_reached_by_its_url(qanat, new_folder, kind):
    folder = new_folder(kind)
    server = folder.server
    folder.put("in/a.csv", b"id\n1\n")
    if kind == "s3":
        url = f"s3://{folder.bucket}{folder.path}/{{}}?endpoint=http://{server.host}:{server.port}"
        qanat.env |= {"AWS_ACCESS_KEY_ID": folder.connection["access_key"], "AWS_SECRET_ACCESS_KEY": PASSWORD}
        qanat.env["AWS_DEFAULT_REGION"] = server.region
    else:
        url = f"{kind.partition('-')[0]}://{server.user}:{PASSWORD}@{server.host}:{server.port}{folder.path}/{{}}"
        url += "" if kind == "ftp" else "?known_hosts=/dev/null"

    copied(qanat, url.format("in"), url.format("out/a.json"))

    assert json.loads(folder.get("out/a.json")) == {"id": 1}


def test_the_printed_job_runs_unchanged_here_and_through_a_server(qanat, serve, postgres, sqlite):
    fill(postgres)
    (job := qanat.folder / "job.conf").write_text(copied(qanat, url_of(postgres), sqlite.path, "--print").out)
    assert sqlite.rows("SELECT * FROM sqlite_master") == []
    api = serve()

    qanat.env["QANAT_FROM_PASSWORD"] = PASSWORD
    assert (qanat("run", job).code, ids(sqlite)) == (0, [1, 2])

    postgres.execute("INSERT INTO orders (id) VALUES (3)")
    qanat.env["QANAT_SERVER"] = api.url
    assert (qanat("submit", job, "--wait").code, ids(sqlite)) == (0, [1, 2, 3])

    # A job that needs no password can be posted as it is. This one does not double rows either.
    text = copied(qanat, sqlite.path, "lake", "--print").out
    api.wait_for(api.submit(text, format="hocon"), "FINISHED")
    assert "it holds files" in api.wait_for(api.submit(text, format="hocon"), "FAILED")["errorMsg"]
    assert len(list(qanat.folder.glob("lake/orders/*.parquet"))) == 1


def test_a_named_connection_stands_for_a_url(qanat, postgres, sqlite):
    fill(sqlite)
    qanat.env["DW_PASSWORD"] = PASSWORD
    url = url_of(postgres, has_password=False)
    assert qanat("connection", "set", "dw", "--url", url, "--password-env", "DW_PASSWORD").code == 0

    copied(qanat, sqlite.path, "dw")

    assert ids(postgres) == [1, 2]


def test_an_incremental_copy_reads_what_is_new_and_mirrors_deletes(qanat, sqlite, postgres):
    sqlite.execute("CREATE TABLE orders (id int PRIMARY KEY NOT NULL, note text)")
    sqlite.insert("orders", [(number, "x") for number in range(1, 101)])
    command = (
        sqlite.path,
        url_of(postgres),
        "--name",
        "nightly",
        "--look-back",
        0,
        "--mirror-deletes",
        "--incremental",
    )

    unusable = qanat("copy", *command, "note")
    assert (unusable.code, "cannot be a cursor" in unusable.err) == (2, True), unusable
    assert postgres.rows("SELECT 1 FROM pg_tables WHERE schemaname = 'public'") == []
    copied(qanat, *command, "id")
    sqlite.execute("DELETE FROM orders WHERE id = 1; INSERT INTO orders VALUES (101, 'y')")

    assert "(nightly) FINISHED: 2 rows" in copied(qanat, *command, "id").out  # The tie, and the new row.
    assert ids(postgres) == list(range(2, 102))


def test_a_whole_copy_between_incremental_ones_doubles_nothing(qanat, sqlite, postgres):
    sqlite.execute("CREATE TABLE orders (id int)")
    for number, flags in enumerate((("--incremental", "id"), ("--replace",), ("--incremental", "id")), 1):
        sqlite.insert("orders", [(number,)])
        copied(qanat, sqlite.path, url_of(postgres), *flags)
    assert ids(postgres) == [1, 2, 3]


def test_bad_rows_are_set_aside_up_to_a_limit_and_a_failed_copy_resumes(qanat, sqlite, postgres):
    sqlite.execute("CREATE TABLE orders (id int); INSERT INTO orders VALUES (1), (-2), (-3)")
    postgres.execute("CREATE TABLE orders (id bigint CHECK (id > 0))")
    command = (sqlite.path, url_of(postgres), "--rejects", "bad_rows", "--max-rejects")

    failed = qanat("copy", *command, 1)
    assert failed.code == 1, failed
    job_id = re.search(r"--resume (\d+)", failed.err)[1]
    resumed = copied(qanat, *command, 2, "--resume", job_id)

    assert f"Job {job_id} " in resumed.out
    assert (ids(postgres), postgres.value("SELECT count(*) FROM bad_rows")) == ([1], 2)


def test_a_failing_table_need_not_stop_the_others(qanat, sqlite, postgres):
    fill(sqlite)
    sqlite.execute("CREATE TABLE broken (id int); INSERT INTO broken VALUES (-1)")
    postgres.execute("CREATE TABLE broken (id bigint CHECK (id > 0))")

    result = qanat("copy", sqlite.path, url_of(postgres), "--skip-failed-tables")

    assert (result.code, "broken" in result.err, ids(postgres)) == (1, True, [1, 2]), result


def test_verify_finds_a_row_that_only_the_target_has(qanat, sqlite, postgres):
    fill(sqlite)
    copied(qanat, sqlite.path, url_of(postgres), "--verify")
    postgres.execute("INSERT INTO orders (id) VALUES (99)")

    result = qanat("copy", sqlite.path, url_of(postgres), "--verify")

    assert (result.code, "differ" in result.out + result.err) == (1, True), result


@pytest.mark.parametrize("kind", ["postgres", in_soak("mysql")])
def test_follow_keeps_the_target_current_and_goes_on_when_run_again(qanat, new_database, sqlite, kind):
    fill(source := new_database(kind))
    log_whole_rows = "ALTER TABLE {} REPLICA IDENTITY FULL" if kind == "postgres" else "SELECT '{}'"
    source.execute(log_whole_rows.format("orders"))
    command = ("copy", url_of(source), sqlite.path, "--follow")

    def wait_for(running, table, expected):
        def has_come():
            assert running.is_running(), running.wait()
            return (
                sqlite.rows("SELECT 1 FROM sqlite_master WHERE name = %s", [table]) and ids(sqlite, table) == expected
            )

        wait_until(has_come, f"{table} to hold {expected}")

    first = qanat.start(*command)
    wait_for(first, "orders", [1, 2])
    beside = qanat(*command)
    assert (beside.code, "job.overlap" in beside.err) == (2, True), beside
    first.interrupt()
    assert first.wait().code == 130

    source.execute("DELETE FROM orders WHERE id = 1; ALTER TABLE orders ADD extra int; UPDATE orders SET extra = 5")
    source.execute("CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (9)")
    source.execute(log_whole_rows.format("late"))
    second = qanat.start(*command)
    wait_for(second, "orders", [2])
    wait_for(second, "late", [9])
    wait_until(lambda: everything(sqlite)[0][-1] == 5, "the new column")


def test_a_follow_whose_target_was_made_anew_says_how_to_start_afresh(qanat, new_database):
    source, target = new_database("postgres"), new_database("postgres")
    fill(source)
    source.execute("ALTER TABLE orders REPLICA IDENTITY FULL")
    command = ("copy", url_of(source), url_of(target), "--follow", "--skip-failed-tables")

    def follow_until_copied(*flags):
        running = qanat.start(*command, *flags)

        def has_come():
            assert running.is_running(), running.wait()
            return target.rows("SELECT to_regclass('orders')") != [(None,)] and ids(target) == [1, 2]

        wait_until(has_come, "the rows")
        running.interrupt()
        assert "run the same command again" in running.wait().err

    follow_until_copied()
    target.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    failed = qanat(*command)
    assert (failed.code, "command again" in failed.err) == (1, False), failed
    assert all(words in failed.err for words in ("qanat drop-slot", "--name")), failed

    (job := qanat.folder / "copy.conf").write_text(qanat(*command, "--print").out)
    qanat.env |= {"QANAT_FROM_PASSWORD": PASSWORD, "QANAT_TO_PASSWORD": PASSWORD}
    assert "Dropped the replication slot" in qanat("drop-slot", job).out
    follow_until_copied("--name", "second")


def test_a_follow_whose_log_is_lost_says_how_to_start_afresh(qanat, postgres, sqlite):
    fill(postgres)
    postgres.execute("ALTER TABLE orders REPLICA IDENTITY FULL")
    command = ("copy", url_of(postgres), sqlite.path, "--follow")
    running = qanat.start(*command)
    wait_until(lambda: any("following the log" in log.read_text() for log in qanat.home.glob("logs/*")), "the log")
    running.interrupt()
    running.wait()
    (job := qanat.folder / "copy.conf").write_text(qanat(*command, "--print").out)
    qanat.env |= {"QANAT_FROM_PASSWORD": PASSWORD}
    assert "Dropped the replication slot" in qanat("drop-slot", job).out

    failed = qanat(*command)

    assert (failed.code, "command again" in failed.err) == (1, False), failed
    assert all(words in failed.err for words in ("empty the targets", "--name")), failed


def test_an_unknown_scheme_is_bad_usage(qanat):
    result = qanat("copy", f"oracle://scott:{PASSWORD}@db/shop", "out.db")

    assert (result.code, result.out, result.err.split("\n")[0]) == (
        2,
        "",
        "error: FROM: the scheme 'oracle' is unknown",
    )
    assert not (qanat.folder / "out.db").exists()
