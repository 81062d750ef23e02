"""REPLACE_DATA through the contract. Kills are in tests/exactly_once/test_replacing.py."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import count

import pyarrow as pa
import pytest

from qanat.connectors.contract import Standing
from qanat.data.batch import Batch
from qanat.data.table import Column, Key, KeyKind, Table, TablePath
from qanat.data.types import DataType, Kind
from qanat.model.errors import Fenced, JobError
from qanat.model.progress import Checkpoint
from tests.support import direct
from tests.support.waiting import wait_until

REPLACING = {"generate_sink_sql": True, "data_save_mode": "REPLACE_DATA"}


def table_of(name, *others, is_keyed=True):
    columns = (Column("id", DataType(Kind.INT), nullable=False), *(Column(each, DataType(Kind.INT)) for each in others))
    return Table(TablePath(None, None, name), columns, (Key(KeyKind.PRIMARY, None, ("id",)),) if is_keyed else ())


T, CHILD = table_of("t", "n"), table_of("child", "parent")


def batch_of(table, *rows):
    return Batch.of(table, [pa.array(column, pa.int32()) for column in zip(*rows, strict=True)])


def rows(database, table="t"):
    return database.rows(f"SELECT * FROM {table} ORDER BY id")


def shadows_in(database):
    sink = direct.sink_of(database.options(**REPLACING))
    with sink.connect(None) as session:
        paths = [path for path in sink.dialect.catalog(session).paths() if path.database in (None, database.name)]
    return [path.name for path in paths if path.name.startswith("_qanat_") and path.name != "_qanat_commits"]


class Run:
    """Prepared and loaded, and not yet finished."""

    def __init__(self, database, *batches, tables=None, **options):
        if database.kind == "sqlite":
            options = {"url": f"{database.url}?foreign_keys=on"} | options
        self.sink, self.fence = direct.sink_of(database.options(**REPLACING) | options), direct.fence()
        self.tables = tables or [batch.table for batch in batches]
        self.state = self.sink.prepare(self.tables, True, self.fence).state
        self.load(*batches)

    def load(self, *batches):
        with closing(self.sink.open(self.tables, self.state, self.fence)) as writer:
            sequence = writer.recover(Checkpoint()).sequence
            for batch in batches:
                writer.write(batch)
            writer.commit(Checkpoint(sequence + 1))

    def finish(self, tables=None, **fence):
        self.sink.finish(self.tables if tables is None else tables, self.state, {}, replace(self.fence, **fence))


@pytest.fixture
def old(database):
    database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int UNIQUE CHECK (n > 0)); INSERT INTO t VALUES (1, 1), (2, 2)"
    )
    return database


OLD = [(1, 1), (2, 2)]


def test_old_rows_stay_until_the_finish_and_all_that_hangs_on_the_table_survives_it(old):
    trigger = "INSERT INTO seen VALUES (NEW.id)"
    if old.kind == "postgres":
        old.execute(f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {trigger}; RETURN NEW; END'")
    action = "EXECUTE FUNCTION f()" if old.kind == "postgres" else f"BEGIN {trigger}; END"
    old.execute("ALTER TABLE t ADD extra int NOT NULL DEFAULT 7; CREATE VIEW v AS SELECT id, n FROM t")
    old.execute("CREATE TABLE seen (id int); CREATE INDEX by_extra ON t (extra)")
    old.execute(f"CREATE TRIGGER noting AFTER INSERT ON t FOR EACH ROW {action}")
    reader = old if old.kind == "sqlite" else old.create_user("SELECT ON t", "SELECT ON v")

    run = Run(old, batch_of(T, (2, 5), (3, 9), (3, 2)))
    assert rows(reader, "v") == OLD
    run.finish()

    assert (rows(reader), rows(reader, "v")) == ([(2, 5, 7), (3, 2, 7)], [(2, 5), (3, 2)])
    assert (rows(old, "seen"), shadows_in(old)) == ([(2,), (3,)], [])
    old.execute("DROP INDEX by_extra" + (" ON t" if old.kind in ("mysql", "mariadb") else ""))


@pytest.mark.parametrize("read_first", ["t", "u"])
def test_a_readers_transaction_does_not_delay_the_swap_and_still_shows_the_old_rows(server_database, read_first):
    server_database.execute("CREATE TABLE t (id int, n int); CREATE TABLE u (id int); INSERT INTO t VALUES (1, 1)")
    run = Run(server_database, batch_of(T, (2, 2)))
    with closing(server_database.connect()) as connection:
        cursor = connection.cursor()
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ" if server_database.kind == "postgres" else "BEGIN")
        cursor.execute(f"SELECT * FROM {read_first}")
        run.finish()
        cursor.execute("SELECT * FROM t")

        assert list(cursor.fetchall()) == [(1, 1)]


def test_a_repeated_or_replaced_finish_changes_nothing(old):
    def refuse():
        raise Fenced("replaced")

    run = Run(old, batch_of(T, (3, 3)))
    with pytest.raises(Fenced):
        run.finish(confirm=refuse)
    assert rows(old) == OLD

    run.finish(epoch=2)
    old.execute("INSERT INTO t VALUES (4, 4)")
    run.finish(epoch=3)
    with pytest.raises(Fenced):
        run.finish(epoch=2)

    assert rows(old) == [(3, 3), (4, 4)]


def test_what_the_target_would_refuse_is_refused_while_loading(old):
    for bad in ([(3, -1)], [(3, 5), (4, 5)]):
        with pytest.raises(JobError, match=r"^table (\S*\.)?t[:,]"):
            Run(old, batch_of(T, *bad))

    assert rows(old) == OLD


def test_a_failed_table_keeps_its_rows_a_missing_one_is_created_and_an_empty_source_empties(old):
    new = table_of("fresh", "n")
    run = Run(old, batch_of(T, (3, 3)), batch_of(new, (5, 5)))
    assert rows(old, "fresh") == []
    run.finish([new])
    Run(old, batch_of(T, (3, 3))).finish([])
    assert (rows(old), rows(old, "fresh"), shadows_in(old)) == (OLD, [(5, 5)], [])

    Run(old, tables=[T]).finish()
    assert rows(old) == []


def test_a_shadow_that_has_gone_is_an_error_and_the_old_rows_stay(old):
    run = Run(old, batch_of(T, (3, 3)))
    old.execute(f"DROP TABLE {shadows_in(old)[0]}")

    for step in (lambda: run.load(batch_of(T, (4, 4))), run.finish):
        with pytest.raises(JobError, match="which is gone"):
            step()
    assert rows(old) == OLD


def test_only_the_shadows_of_idle_runs_are_dropped_and_before_a_later_run_loads(old):
    abandoned, live = Run(old, batch_of(T, (3, 3))), Run(old, batch_of(T, (4, 4)))
    old.execute("UPDATE _qanat_commits SET keep_until = keep_until - 90000 WHERE run_id = %s", [abandoned.fence.run_id])

    later = Run(old, batch_of(T, (5, 5)))
    assert sorted(name.rpartition("_")[2] for name in shadows_in(old)) == sorted(r.fence.run_id for r in (live, later))
    later.finish()
    live.finish()

    assert (rows(old), shadows_in(old)) == ([(4, 4)], [])


def test_two_swaps_at_once_leave_the_rows_of_one(server_database):
    server_database.execute("CREATE TABLE t (id int, n int); INSERT INTO t VALUES (1, 1)")
    first, second = (Run(server_database, batch_of(T, (number, 0))) for number in (2, 3))
    with ThreadPoolExecutor() as pool:
        finishes = []

        def start_the_other_within_the_swap():
            if next(confirmations) == 1:
                finishes.append(pool.submit(second.finish))
                wait_until(is_second_waiting, "the second swap to wait")

        def is_second_waiting():
            return (seen := second.sink.activity(second.fence)) and re.search("DELETE|LOCK TABLE", seen.description)

        confirmations = count()
        first.finish(confirm=start_the_other_within_the_swap)
        finishes[0].result()

    assert rows(server_database) == [(3, 0)]


def test_a_swap_that_is_refused_stops_no_other_and_passes_once_it_is_mended(old):
    old.execute("CREATE TABLE child (id int, parent int, FOREIGN KEY (parent) REFERENCES t (id))")
    old.execute("INSERT INTO child VALUES (1, 1)")
    run = Run(old, batch_of(T, (3, 3)), batch_of(table_of("u"), (4,)))

    with pytest.raises(JobError, match="child"):
        run.finish()
    assert (rows(old), rows(old, "u"), len(shadows_in(old))) == (OLD, [(4,)], 1)

    old.execute("DELETE FROM child")
    run.finish(epoch=2)
    assert (rows(old), rows(old, "u"), shadows_in(old)) == ([(3, 3)], [(4,)], [])


def test_targets_with_the_longest_names_are_told_apart(database):
    tables = [table_of("x" * 62 + ending) for ending in "ab"]

    Run(database, *(batch_of(table, (number,)) for number, table in enumerate(tables))).finish()

    assert [rows(database, table.id) for table in tables] == [[(0,)], [(1,)]]


@pytest.mark.parametrize("action", ["", "ON DELETE CASCADE"])
def test_children_are_never_lost_and_may_be_replaced_with_their_parents(old, action):
    old.execute(
        f"CREATE TABLE child (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES t (id) {action});"
        "INSERT INTO child VALUES (1, 1), (2, NULL)"
    )

    Run(old, batch_of(T, (1, 8), (3, 2))).finish()
    with pytest.raises(JobError, match="child") as refusal:
        Run(old, batch_of(T, (3, 3))).finish()
    with pytest.raises(JobError, match="child"):
        Run(old, batch_of(CHILD, (1, 99))).finish()
    assert (refusal.value.table, rows(old), rows(old, "child")) == ("t", [(1, 8), (3, 2)], [(1, 1), (2, None)])

    Run(old, batch_of(CHILD, (1, 4), (5, 3)), batch_of(T, (3, 8), (4, 2))).finish()
    assert (rows(old), rows(old, "child")) == ([(3, 8), (4, 2)], [(1, 4), (5, 3)])


def test_rows_may_refer_to_later_rows_of_their_own_table(database):
    database.execute("CREATE TABLE t (id int PRIMARY KEY, n int, FOREIGN KEY (n) REFERENCES t (id) ON DELETE SET NULL)")
    database.execute("INSERT INTO t VALUES (1, NULL), (2, 1)")

    Run(database, batch_of(T, (2, 3), (3, 4), (4, 2))).finish()

    assert rows(database) == [(2, 3), (3, 4), (4, 2)]


def test_identities_computed_columns_and_partitions_are_the_targets_own(postgres):
    postgres.execute(
        "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, n int, twice int GENERATED ALWAYS AS (n * 2) STORED, "
        "number serial) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF t DEFAULT; INSERT INTO t (n) VALUES (1)"
    )

    Run(postgres, batch_of(T, (8, 4))).finish()

    assert rows(postgres, "part") == [(8, 4, 8, 2)]


def test_one_table_may_be_replaced_beside_others_but_not_in_their_target(old):
    flagged, other = replace(T, replaces_target=True), table_of("u", "n")
    appending = {"data_save_mode": "APPEND_DATA"}
    with pytest.raises(JobError, match="would lose those of u"):
        Run(old, tables=[flagged, other], table="t", **appending)

    run = Run(old, batch_of(T, (3, 3)), batch_of(other, (4, 4)), tables=[flagged, other], **appending)
    assert (rows(old), rows(old, "u")) == (OLD, [(4, 4)])
    run.finish([T, other])
    assert rows(old) == [(3, 3)]


def test_what_cannot_be_replaced_is_refused_before_anything_is_written(mysql):
    mysql.execute(
        "CREATE TABLE t (id int, n int) ENGINE = MyISAM; CREATE VIEW v AS SELECT * FROM t;"
        "CREATE TABLE p (own serial, id int, n int);"
        "CREATE TABLE c (p bigint unsigned, FOREIGN KEY (p) REFERENCES p (own))"
    )
    for name, cause in {"t": "no transactions", "v": "plain table", "p": r"c refers to its \(own\)"}.items():
        with pytest.raises(JobError, match=cause):
            Run(mysql, tables=[T], table=name)
    with pytest.raises(JobError, match="both source and target"):
        direct.copy(mysql, mysql, "p", **REPLACING)

    assert len(mysql.rows("SHOW TABLES")) == 4


def test_a_sqlite_shadow_keeps_checks_and_collations_however_they_are_written(sqlite):
    sqlite.execute(
        """CREATE TABLE p (id INTEGER PRIMARY KEY); INSERT INTO p VALUES (1);
        CREATE TABLE "a (b" /* ( */ (id int CONSTRAINT k REFERENCES "p" ON DELETE SET NULL NOT NULL, -- REFERENCES
            n int CHECK (n <> 'REFERENCES x'), CONSTRAINT [f] FOREIGN KEY (n) REFERENCES p (id) DEFERRABLE,
            CHECK (n < 2));
        CREATE UNIQUE INDEX "u(" ON "a (b" (n) WHERE n > 0"""
    )
    table = table_of("a (b", "n", is_keyed=False)
    for bad in ([(None, 1)], [(1, 2)], [(1, 1), (1, 1)]):
        with pytest.raises(JobError, match="constraint failed"):
            Run(sqlite, batch_of(table, *bad))

    Run(sqlite, batch_of(table, (1, 1))).finish()
    assert rows(sqlite, '"a (b"') == [(1, 1)]


def test_standings_say_what_each_target_holds_and_absorbs(old):
    old.execute("CREATE TABLE empty_log (id int); CREATE TABLE log (id int); INSERT INTO log VALUES (1)")
    tables = [T, table_of("empty_log"), table_of("log"), table_of("fresh")]

    def standings(**options):
        return direct.sink_of(old.options(generate_sink_sql=True, **options)).standings(tables)

    assert [(s.absorbs_repeats, s.starts_afresh, s.has_rows) for s in standings().values()] == [
        (True, False, True),
        (False, False, False),
        (False, False, True),
        (True, True, False),
    ]
    replaced = standings(data_save_mode="REPLACE_DATA")["t"]
    assert (replaced.starts_afresh, replaced.is_replaced, replaced.place) == (True, True, old.table_path("t"))
    assert not standings(data_save_mode="DROP_DATA")["t"].is_replaced
    assert standings(query="DELETE FROM t WHERE id = :id")["t"] == Standing()
    with pytest.raises(JobError) as refusal:
        standings(schema_save_mode="IGNORE")
    assert refusal.value.table == "fresh"


def test_standings_and_statements_need_no_database_and_make_none(old):
    url = old.url.replace(old.name, missing := f"{old.name}_new")
    sink = direct.sink_of(old.options(generate_sink_sql=True) | {"url": url})

    standing = sink.standings([T])["t"]

    assert (standing.starts_afresh, standing.has_rows) == (True, False)
    assert standing.place == old.table_path("t").replace(old.name, missing)
    assert sink.statements([T])[0].startswith("CREATE TABLE")
    with pytest.raises(JobError, match="API-04"):
        sink.connect(None)


@pytest.mark.parametrize(
    ("mode", "more", "message"),
    [
        ("STREAMING", [{}], "with REPLACE_DATA, .* never ends"),
        ("BATCH", [{}, {"data_save_mode": "APPEND_DATA"}], "delete the rows of"),
        ("BATCH", [{"schema_save_mode": "RECREATE_SCHEMA"}], "RECREATE_SCHEMA would drop"),
    ],
)
def test_a_job_in_which_replacing_cannot_work_is_refused(qanat, sqlite, mode, more, message):
    source = {"plugin_name": "FakeSource", "plugin_output": "rows", "schema": {"fields": {"id": "int"}}}
    sink = sqlite.options(plugin_name="Jdbc", plugin_input="rows", table="t", **REPLACING)

    result = qanat("check", qanat.job(source, [sink | each for each in more], {"job.mode": mode}))

    assert (result.code, bool(re.search(message, result.err))) == (2, True), result
