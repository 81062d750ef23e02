"""Incremental copies neither lose nor double a row (R10)."""

import json
import random
from datetime import datetime, timedelta

import pytest

from tests.exactly_once.rig import SOAK_SEEDS, in_soak
from tests.runtime.sync.jobs import assert_equal, by_cursor, every_table, into, rows_of
from tests.support.waiting import wait_until

NOON = "2024-05-01 12:00:00.123456"
TIME_TYPES = {"postgres": "timestamp", "mysql": "datetime(6)", "mariadb": "datetime(6)", "sqlite": "timestamp"}


def create(database, at=None):
    at = at or TIME_TYPES[database.kind]
    database.execute(f"CREATE TABLE keyed (id bigint PRIMARY KEY, note varchar(20), at {at})")
    database.execute(f"CREATE TABLE keyless (id bigint, note varchar(20), at {at})")
    return database


def add(database, *rows):
    for table in ("keyed", "keyless"):
        database.insert(table, rows)


def test_ties_are_neither_lost_nor_doubled_with_or_without_a_key(jobs, database, sqlite):
    add(create(database), (1, "a", "2024-01-01 00:00:00"), (2, "b", NOON), (3, "c", None))
    database.insert("keyless", [(2, "b", NOON)])
    sync = (by_cursor(database), into(sqlite))
    jobs.run(*sync)
    assert jobs.cursors() == {"keyed": NOON, "keyless": NOON}

    add(database, (4, "a tie", NOON), (5, "no value", None))
    database.insert("keyless", [(2, "b", NOON), (3, "c", None)])
    report = jobs.run(*sync)
    assert_equal(database, sqlite, "keyed", "keyless")
    assert [table["rows"] for table in report["tables"]] == [4, 4]

    add(database, (6, "a microsecond on", "2024-05-01 12:00:00.123457"))
    jobs.run(*sync)
    assert jobs.run(*sync)["tables"][1]["rows"] == 0
    assert_equal(database, sqlite, "keyed", "keyless")
    assert jobs.cursors()["keyless"] == "2024-05-01 12:00:00.123457"


@pytest.mark.parametrize(
    ("kind", "type_", "old", "late", "top", "shown"),
    [
        (
            "postgres",
            "timestamptz",
            "2024-05-01 11:00Z",
            "2024-05-01 11:55Z",
            "2024-05-01 14:00+02",
            "2024-05-01 12:00:00+00:00",
        ),
        ("postgres", "numeric(38, 20)", "-5000", "1", "1.00000000000000000001", None),
        ("postgres", "date", "2024-04-01", "2024-04-30", "2024-05-01", None),
        ("postgres", "text", "2024-05-01T11:00:00Z", "2024-05-01T11:55:00Z", "2024-05-01T12:00:00.5Z", None),
        ("mysql", "bigint unsigned", 1, 2**64 - 1000, 2**64 - 1, None),
        ("sqlite", "datetime", "2024-05-01 11:00:00", "2024-05-01 11:55:00", "2024-05-01T12:00:00", None),
        ("sqlite", "datetime", 1_700_000_000, 1_700_001_500, 1_700_002_000, None),
        ("sqlite", "real", 0.1, 5000.1, 5000.300000000001, None),
    ],
)
def test_a_look_back_catches_a_row_that_commits_late(jobs, new_database, tmp_path, kind, type_, old, late, top, shown):
    source = new_database(kind)
    source.execute(f"CREATE TABLE keyed (id bigint PRIMARY KEY, note varchar(20), at {type_})")
    source.insert("keyed", [(1, "old", old), (3, "top", top)])
    sync = (by_cursor(source), {"plugin_name": "LocalFile", "path": str(tmp_path), "file_format_type": "json"})
    jobs.run(*sync)
    assert jobs.cursors() == {"keyed": shown or str(top)}

    source.insert("keyed", [(2, "late", late)])
    source.execute("UPDATE keyed SET note = 'unseen' WHERE id = 1")
    jobs.run(*sync)

    lines = (line for file in tmp_path.glob("*.json") for line in file.read_text().splitlines())
    assert sorted(json.loads(line)["note"] for line in lines) == ["late", "old", "top"]


def test_a_transaction_that_is_open_during_a_run_is_in_the_next(jobs, postgres, sqlite):
    create(postgres)
    with postgres.connect() as slow, slow.transaction():
        slow.execute("INSERT INTO keyed VALUES (1, 'slow', now())")
        postgres.execute("INSERT INTO keyed VALUES (2, 'quick', now())")
        jobs.run(by_cursor(postgres), into(sqlite))
        assert list(rows_of(sqlite, "keyed")) == [(2, "quick")]
    jobs.run(by_cursor(postgres), into(sqlite))
    assert_equal(postgres, sqlite, "keyed")


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
def test_instants_are_compared_as_instants_and_zero_dates_are_not_skipped(jobs, new_database, kind):
    source, target = create(new_database(kind), "timestamp(6) NULL"), new_database(kind)

    def insert(number, reading):
        rows = (f"INSERT INTO {table} VALUES ({number}, 'x', '{reading}')" for table in ("keyed", "keyless"))
        source.execute(f"SET time_zone = '+00:00', sql_mode = ''; {'; '.join(rows)}")

    reader = by_cursor(source, url=source.url_with(serverTimezone="GMT+8", forceConnectionTimeZoneToSession="true"))
    insert(1, NOON)
    jobs.run(reader, into(target))
    insert(2, "2024-05-01 12:00:00.123457")
    insert(3, "0000-00-00 00:00:00")
    jobs.run(reader, into(target))
    jobs.run(reader, into(target))

    assert_equal(source, target, "keyed", "keyless")
    assert jobs.cursors()["keyless"] == "2024-05-01 12:00:00.123457+00:00"


def test_a_value_in_the_future_does_not_carry_the_cursor_past_later_rows(jobs, postgres, new_database):
    target = new_database("postgres")
    add(create(postgres), (1, "a", NOON), (2, "never", "infinity"), (3, "typo", "9024-05-01"))
    report = jobs.run(by_cursor(postgres), into(target))
    add(postgres, (4, "b", "2024-06-01"))
    jobs.run(by_cursor(postgres), into(target))

    assert_equal(postgres, target, "keyed")
    assert sorted(rows_of(target, "keyless").elements()) == [(1, "a"), (4, "b")]
    assert "at goes up to infinity, and rows that are over a day ahead are held back" in jobs.log(report)


@pytest.mark.parametrize("upserts", [True, False])
def test_the_cursor_moves_only_with_committed_rows_and_a_new_run_takes_over_a_failed_one(
    jobs, sqlite, postgres, upserts
):
    create(sqlite).insert("keyed", [(0, "first", "2024-01-01 00:00:00")])
    postgres.execute("CREATE TABLE keyed (id bigint PRIMARY KEY, note text CHECK (note <> 'bad'), at timestamp)")
    sync = (by_cursor(sqlite, **{"split.size": 10}), into(postgres, enable_upsert=upserts))
    jobs.run(*sync)
    days = [str(datetime(2024, 2, 1) + timedelta(days)) for days in range(61)]
    sqlite.insert("keyed", [(n, "bad" if n == 35 else "good", days[n]) for n in range(1, 61)])

    failed = jobs.fail(*sync, checkpoint__interval=1, read_limit__rows_per_second=2000)
    assert 1 < sum(rows_of(postgres, "keyed").values()) < 61
    jobs.fail(*sync)
    assert jobs.cursors()["keyed"] == "2024-01-01 00:00:00"

    sqlite.execute("UPDATE keyed SET note = 'mended', at = '2024-06-01 00:00:00' WHERE id = 35")
    assert jobs.run(*sync)["rows"] < 60
    assert_equal(sqlite, postgres, "keyed")
    assert jobs.cursors()["keyed"] == "2024-06-01 00:00:00"
    again = jobs.fail(*sync, resume=failed["id"], checkpoint__interval=1)
    assert "a later job has taken over" in again["error"]


def test_tables_without_the_column_are_copied_whole_and_deletes_are_mirrored_on_request(jobs, sqlite, postgres):
    add(create(sqlite), (1, "a", "2024-01-01 00:00:00"), (2, "b", NOON))
    sqlite.execute(
        "CREATE TABLE plain (id bigint, note text); CREATE TABLE named (id integer PRIMARY KEY, note text UNIQUE)"
    )
    tables = ("keyed", "keyless", "plain", "named")
    for table in tables[2:]:
        sqlite.insert(table, [(1, "a"), (2, "b")])
    jobs.run(by_cursor(sqlite), into(postgres))
    for table in tables:
        sqlite.execute(f"DELETE FROM {table} WHERE id = 1; UPDATE {table} SET note = 'c' WHERE {table != 'keyless'}")

    jobs.run(by_cursor(sqlite), into(postgres))
    assert_equal(sqlite, postgres, "plain")
    assert list(map(len, (rows_of(postgres, table) for table in tables))) == [2, 2, 1, 2]
    assert rows_of(postgres, "named")[2, "c"] == 1

    sqlite.insert("named", [(3, "a")])  # It needs the value that the deleted row still has in the target.
    jobs.run(by_cursor(sqlite, **{"incremental.mirror_deletes": True}), into(postgres))
    assert_equal(sqlite, postgres, *tables)


@pytest.mark.parametrize("action", ["CASCADE", "NO ACTION"])
def test_a_deleted_parent_takes_no_living_row_with_it(jobs, sqlite, server_database, action):
    target = server_database
    for database, suffix in ((sqlite, ""), (target, f" ON DELETE {action}")):
        for table, parent in (("tree", "tree"), ("child", "tree"), ("grandchild", "child")):
            key = f"FOREIGN KEY (note) REFERENCES {parent} (id){suffix}"
            database.execute(f"CREATE TABLE {table} (id int PRIMARY KEY NOT NULL, note int, at int, {key})")
    sqlite.insert("tree", [(1, None, 1), (2, None, 1), (3, 2, 1), (4, 3, 1), (5, None, 1)])
    sqlite.insert("child", [(1, 1, 1)])
    sqlite.insert("grandchild", [(1, 1, 1), (2, None, 5000)])
    sync = (by_cursor(sqlite, **{"incremental.mirror_deletes": True}), into(target))
    jobs.run(*sync)
    sqlite.execute("UPDATE child SET note = 5, at = 2; DELETE FROM tree WHERE id < 5")

    report = jobs.run(*sync)
    assert "until a run finds that nothing refers to them: 1" in jobs.log(report)
    assert [event["message"] for event in report["history"]] == ["Deleted the rows that the source has lost: 3"]
    jobs.run(*sync)
    assert_equal(sqlite, target, "tree", "child", "grandchild")


def test_deletes_are_mirrored_through_transforms(jobs, sqlite, postgres):
    create(sqlite).insert("keyed", [(1, "a", NOON), (2, "b", NOON), (3, "c", NOON)])
    reader = sqlite.options(
        plugin_name="Jdbc", table_path="keyed", **{"incremental.column": "at", "incremental.mirror_deletes": True}
    )
    query = {"plugin_name": "Sql", "query": "SELECT id + 100 AS number, note FROM keyed WHERE note <> 'hidden'"}
    sync = (reader, into(postgres, primary_keys=["number"]), [query])
    jobs.run(*sync)
    sqlite.execute("DELETE FROM keyed WHERE id = 1; UPDATE keyed SET note = 'hidden' WHERE id = 2")
    jobs.run(*sync)
    assert postgres.rows("SELECT * FROM keyed") == [(103, "c")]


def test_deletes_are_mirrored_by_the_key_of_a_query(jobs, mysql, postgres):
    create(mysql).insert("keyed", [(1, "a", NOON), (2, "b", NOON)])
    reader = by_cursor(mysql, table_path=mysql.table_path("keyed"), use_regex=False, query="SELECT * FROM keyed")
    sync = (reader | {"incremental.mirror_deletes": True}, into(postgres))
    jobs.run(*sync)
    mysql.execute("DELETE FROM keyed WHERE id = 1")
    jobs.run(*sync)
    assert_equal(mysql, postgres, "keyed")


def test_a_row_that_a_transform_refuses_is_not_taken_for_a_deleted_one(jobs, sqlite, postgres):
    create(sqlite).insert("keyed", [(1, "10", NOON), (2, "20", NOON)])
    reader = by_cursor(sqlite, table_path="keyed", use_regex=False, **{"incremental.mirror_deletes": True})
    query = {"plugin_name": "Sql", "query": "SELECT id, CAST(note AS INT) AS amount FROM keyed"}
    sync = (reader, into(postgres), [query])
    jobs.run(*sync)
    sqlite.execute("UPDATE keyed SET note = 'ten' WHERE id = 1")

    assert "deletes are not mirrored while" in jobs.log(jobs.run(*sync, rejects__table="bad"))
    assert sorted(postgres.rows("SELECT * FROM keyed")) == [(1, 10), (2, 20)]


def test_new_tables_and_columns_are_picked_up_with_their_old_values(jobs, postgres, sqlite):
    add(create(postgres), (1, "a", "2024-01-01"), (2, "b", NOON))
    sync = (by_cursor(postgres), into(sqlite, **{"schema-changes.policy": "apply"}))
    jobs.run(*sync)
    postgres.execute("ALTER TABLE keyed ADD more int DEFAULT 7; ALTER TABLE keyless ADD more int DEFAULT 7")
    postgres.execute("CREATE TABLE later AS SELECT * FROM keyed")

    report = jobs.run(*sync)
    assert_equal(postgres, sqlite, "keyed", "keyless", "later")
    assert sqlite.rows("SELECT more FROM keyed") == [(7,), (7,)]
    assert "the rows that were copied earlier lack its new column more" in jobs.log(report)
    assert jobs.run(*sync)["rows"] == 1


def test_a_cursor_survives_edits_and_lapses_with_its_target(jobs, sqlite, postgres, new_database):
    add(create(sqlite), (1, "a", "2024-01-01 00:00:00"), (2, "b", NOON))
    reader = by_cursor(sqlite, **{"incremental.name": jobs.name})
    jobs.run(reader, into(postgres))
    edited = reader | {"where_condition": "where id > 0"}
    assert jobs.run(edited, into(postgres, allow_loss=["ROUNDING"]), job__name="renamed", parallelism=2)["rows"] == 1

    postgres.execute("DROP TABLE keyless")
    jobs.run(reader, into(postgres))
    assert_equal(sqlite, postgres, "keyless")
    postgres.execute("DELETE FROM keyed; INSERT INTO keyless VALUES (9, 'stray', NULL)")
    jobs.run(reader, into(postgres, data_save_mode="REPLACE_DATA"))
    assert_equal(sqlite, postgres, "keyed", "keyless")

    other = create(new_database("postgres"))
    assert "was not kept for the target" in jobs.log(jobs.run(reader, into(other)))
    assert_equal(sqlite, other, "keyed", "keyless")


def test_a_replacement_that_fails_leaves_no_cursor_ahead_of_the_target(jobs, sqlite, postgres):
    create(sqlite).insert(
        "keyed",
        [(n, "bad" if n == 35 else "good", f"20{n:02}-01-01 00:00:00") for n in range(1, 20)] + [(35, "bad", NOON)],
    )
    postgres.execute("CREATE TABLE keyed (id bigint PRIMARY KEY, note text CHECK (note <> 'bad'), at timestamp)")
    reader = by_cursor(sqlite, **{"split.size": 5})
    jobs.fail(
        reader, into(postgres, data_save_mode="REPLACE_DATA"), checkpoint__interval=1, read_limit__rows_per_second=1000
    )
    sqlite.execute("DELETE FROM keyed WHERE id = 35")

    jobs.run(reader, into(postgres))
    assert_equal(sqlite, postgres, "keyed")


@pytest.mark.parametrize("mode", ["REPLACE_DATA", "DROP_DATA"])
def test_a_full_refresh_between_incremental_runs_doubles_nothing(jobs, sqlite, postgres, mode):
    add(create(sqlite), (1, "a", "2024-01-01 00:00:00"), (2, "no value", None))
    jobs.run(by_cursor(sqlite), into(postgres))
    add(sqlite, (3, "b", NOON))
    jobs.run(every_table(sqlite, **{"incremental.name": jobs.name}), into(postgres, data_save_mode=mode))
    add(sqlite, (4, "c", NOON))

    jobs.run(by_cursor(sqlite), into(postgres))
    assert_equal(sqlite, postgres, "keyed", "keyless")
    assert jobs.run(by_cursor(sqlite), into(postgres))["tables"][1]["rows"] == 0


def test_a_full_refresh_cannot_be_resumed_after_a_later_incremental_run(jobs, sqlite, postgres):
    add(create(sqlite), (1, "a", NOON))
    jobs.run(by_cursor(sqlite), into(postgres))
    postgres.execute("ALTER TABLE keyless ADD CONSTRAINT picky CHECK (id < 0) NOT VALID")
    refresh = (every_table(sqlite, **{"incremental.name": jobs.name}), into(postgres, data_save_mode="REPLACE_DATA"))
    add(sqlite, (2, "b", NOON))
    failed = jobs.fail(*refresh)
    postgres.execute("ALTER TABLE keyless DROP CONSTRAINT picky")
    jobs.run(by_cursor(sqlite), into(postgres))

    assert "a later job has taken over" in jobs.fail(*refresh, resume=failed["id"])["error"]
    assert_equal(sqlite, postgres, "keyed", "keyless")


def test_a_repair_adds_no_keyless_row_that_the_next_run_would_double(jobs, sqlite, postgres):
    add(create(sqlite), (1, "a", NOON))
    sync = (by_cursor(sqlite), into(postgres))
    jobs.run(*sync)
    add(sqlite, (2, "b", None))

    assert "the next incremental run may bring them" in jobs.fail(*sync, job__verify="repair")["error"]
    jobs.run(*sync)
    assert_equal(sqlite, postgres, "keyed", "keyless")


def test_an_incremental_run_follows_a_replacement_that_failed(jobs, sqlite, postgres):
    add(create(sqlite), (1, "a", "2024-01-01 00:00:00"))
    jobs.run(by_cursor(sqlite), into(postgres))
    postgres.execute("ALTER TABLE keyless ADD CHECK (note <> 'bad')")
    add(sqlite, (2, "bad", NOON))
    jobs.fail(by_cursor(sqlite), into(postgres, data_save_mode="REPLACE_DATA"))
    sqlite.execute("UPDATE keyless SET note = 'b' WHERE id = 2")

    jobs.run(by_cursor(sqlite), into(postgres))
    assert_equal(sqlite, postgres, "keyed", "keyless")


def test_a_change_of_type_never_doubles_the_rows_at_the_cursor(jobs, postgres, sqlite):
    postgres.execute("CREATE TABLE t AS SELECT 1 AS id, 0.1::real AS amount, current_date AS at")
    sync = (by_cursor(postgres), into(sqlite))
    jobs.run(*sync)
    postgres.execute("ALTER TABLE t ALTER id TYPE bigint; INSERT INTO t SELECT 2, amount, at FROM t")
    assert jobs.run(*sync)["rows"] == 1

    postgres.execute("ALTER TABLE t ALTER amount TYPE double precision")
    assert "its column amount has another type" in jobs.fail(*sync)["error"]
    assert sqlite.rows("SELECT id FROM t") == [(1,), (2,)]


def test_a_column_that_was_ignored_is_filled_for_old_rows_once_it_is_added(jobs, postgres, sqlite):
    create(postgres).insert("keyed", [(1, "a", "2024-01-01"), (2, "b", NOON)])
    jobs.run(by_cursor(postgres), into(sqlite))
    postgres.execute("ALTER TABLE keyed ADD more int DEFAULT 7")
    for policy in ("ignore", "apply"):
        jobs.run(by_cursor(postgres), into(sqlite, **{"schema-changes.policy": policy}))
    assert sqlite.rows("SELECT more FROM keyed") == [(7,), (7,)]

    sqlite.execute("ALTER TABLE keyed DROP more")
    jobs.run(by_cursor(postgres), into(sqlite, **{"schema-changes.policy": "apply"}))
    assert sqlite.rows("SELECT more FROM keyed") == [(7,), (7,)]


def test_a_target_that_was_emptied_gets_only_new_rows_and_a_warning(jobs, sqlite, postgres):
    add(create(sqlite), (1, "a", "2024-01-01 00:00:00"), (2, "b", NOON))
    jobs.run(by_cursor(sqlite), into(postgres))
    postgres.execute("TRUNCATE keyed")
    assert "table keyed: its target is empty" in jobs.log(jobs.run(by_cursor(sqlite), into(postgres)))
    assert list(rows_of(postgres, "keyed")) == [(2, "b")]


def test_setting_a_cursor_back_repeats_the_rows_from_there_and_none_that_have_no_value(jobs, sqlite, postgres):
    add(create(sqlite), (1, "a", "2024-01-01 00:00:00"), (2, "b", NOON), (3, "no value", None))
    jobs.run(by_cursor(sqlite), into(postgres))
    postgres.execute("DELETE FROM keyless WHERE at >= '2024-03-01'")
    add(sqlite, (4, "no value", None))
    for value in ("2025-01-01", "2024-03-01"):
        jobs.api.request("PUT", "/api/cursors", name=jobs.name, table="keyless", value=value).ok()

    for _ in range(2):
        jobs.run(by_cursor(sqlite), into(postgres))
        assert_equal(sqlite, postgres, "keyless")


def test_cursors_are_shown_set_and_reset(jobs, qanat, sqlite, postgres):
    add(create(sqlite), (1, "a", "2024-01-01 00:00:00"), (2, "b", "2024-03-01 00:00:00"), (3, "c", NOON))
    sync = (by_cursor(sqlite), into(postgres))
    jobs.run(*sync)
    qanat.env["QANAT_SERVER"] = jobs.api.url
    assert [
        (each["table"], each["column"], each["value"])
        for each in json.loads(qanat("cursor", "show", jobs.name, "--json").out)
    ] == [
        ("keyed", "at", NOON),
        ("keyless", "at", NOON),
    ]

    assert qanat("cursor", "set", jobs.name, "keyed", "2024-03-01").code == 0
    assert jobs.run(*sync)["rows"] == 2
    for wrong, cause in (
        (("keyed", "-5"), "not of the kind"),
        (("keyed", "1; DROP"), "cannot be"),
        (("kyed", "5"), "keyed"),
    ):
        result = qanat("cursor", "set", jobs.name, *wrong)
        assert (result.code, cause in result.err) == (2, True), result

    assert qanat("cursor", "reset", jobs.name).code == 0
    assert "has rows already and no key to upsert by" in jobs.fail(*sync)["error"]
    assert qanat("cursor", "set", jobs.name, "keyless", "2024-05-02", "--create").code == 0
    assert jobs.run(*sync)["rows"] == 3
    assert_equal(sqlite, postgres, "keyed", "keyless")


def test_one_run_at_a_time_has_the_cursors(jobs, sqlite, postgres):
    create(sqlite).insert("keyed", [(n, "a", NOON) for n in range(100)])
    sync = (by_cursor(sqlite), into(postgres))
    slow = jobs.start(*sync, read_limit__rows_per_second=1)
    wait_until(lambda: jobs.report(slow)["tables"], "the first job to prepare")

    assert f"job {slow} is using the cursors" in jobs.fail(*sync)["error"]
    assert jobs.api.request("DELETE", "/api/cursors", name=jobs.name).status == 409
    jobs.api.stop(slow)
    jobs.ended(slow)
    jobs.run(*sync)
    assert_equal(sqlite, postgres, "keyed")


@pytest.mark.parametrize(
    ("column", "options", "cause"),
    [
        ("flag", {}, "column flag: it cannot be a cursor: its type is boolean"),
        ("code", {}, "its type is uuid"),
        ("note", {}, "the value 'a' is not a time"),
        ("att", {}, "did you mean 'at'?"),
        ("at", {"incremental.look_back": 5}, "incremental.look_back has no unit"),
    ],
)
def test_an_unusable_cursor_column_is_refused_before_anything_is_written(
    jobs, postgres, sqlite, column, options, cause
):
    postgres.execute("CREATE TABLE t AS SELECT true flag, gen_random_uuid() code, 'a'::text note, now() AS at")
    assert cause in jobs.fail(by_cursor(postgres, column, **options), into(sqlite))["error"]
    assert sqlite.rows("SELECT name FROM sqlite_master") == []


class Changer:
    """Its clock moves slowly, so there are many ties. Some rows are stamped a little early, and some not at all."""

    def __init__(self, database, seed):
        self._database, self._random = database, random.Random(seed)
        self._clock, self._next = datetime(2024, 1, 1), 0

    def change(self):
        choose, database = self._random, self._database
        self._clock += choose.choice([timedelta(), timedelta(), timedelta(microseconds=1), timedelta(minutes=1)])
        stamp = choose.choice([None, *[str(self._clock)] * 8, str(self._clock - timedelta(seconds=30))])
        note, some = choose.choice("abc"), choose.randrange(self._next + 1)
        self._next += 1
        match choose.randrange(6):
            case 0:
                database.execute("UPDATE keyed SET note = %s, at = %s WHERE id = %s", [note, stamp, some])
            case 1:
                database.execute("DELETE FROM keyed WHERE id = %s", [some])
            case 2 | 3:
                database.insert("keyed", [(self._next, note, stamp)])
            case _:
                database.insert("keyless", [(some % 3, note, stamp)])


@pytest.mark.parametrize(
    ("kind", "seed"),
    [("postgres", 0), ("sqlite", 1), *(in_soak(kind, n) for n in range(2, 2 + SOAK_SEEDS) for kind in TIME_TYPES)],
)
def test_the_target_ends_equal_when_the_source_changes_between_and_during_runs(jobs, new_database, kind, seed):
    source, target = create(new_database(kind)), new_database("postgres")
    changer, choose = Changer(source, seed), random.Random(seed)
    reader = {
        "split.size": 4,
        "incremental.look_back": "2m",
        "table_path": source.table_path("keyless"),
        "use_regex": False,
    }
    keyless = by_cursor(source, **reader, **{"incremental.name": f"{jobs.name} keyless"}, plugin_output="a")
    keyed = by_cursor(source, **reader, **{"incremental.mirror_deletes": True}, plugin_output="b") | {
        "table_path": source.table_path("keyed")
    }
    sync = ([keyless, keyed], [into(target, plugin_input="a"), into(target, plugin_input="b")])
    env = {"parallelism": 2, "checkpoint__interval": 1, "job__retry__times": 3, "job__retry__interval__seconds": 0}

    def run_while_changing(is_cut_short):
        job_id, changes_left = jobs.start(*sync, **env, read_limit__rows_per_second=500), 40
        while not (report := jobs.report(job_id))["ended_at"] and (changes_left := changes_left - 1):
            changer.change()
            if is_cut_short and report["rows"]:
                jobs.api.stop(job_id, force=choose.random() < 0.5)
        assert jobs.ended(job_id)["state"] != "FAILED", jobs.report(job_id)["error"]

    for number in range(6):
        for _ in range(15):
            changer.change()
        run_while_changing(is_cut_short=number % 2)

    jobs.run(*sync, **env)
    assert_equal(source, target, "keyed", "keyless")
