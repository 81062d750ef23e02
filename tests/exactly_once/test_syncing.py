"""Cursors (R10), rejects and tables that are given up (W9), with a kill at each step of the commit order."""

import json

import pytest

from tests.exactly_once.rig import ROWS, contents, create_target, in_soak, numbered
from tests.support.processes import kill_and_wait

STEPS = [
    ("before the save modes", 0),
    ("after the save modes", 0),
    ("after the rows", 1),
    ("before the commit", 2),
    ("after the commit", 2),
    ("before finish", 0),
    ("after finish", 0),
]
OTHERS = [in_soak(kind) for kind in ("mysql", "mariadb", "sqlite")]


@pytest.mark.parametrize("database", ["postgres", *OTHERS], indirect=True)
def test_a_new_run_after_a_kill_at_each_step_neither_loses_nor_doubles_a_row(rig, database):
    """The target has no key, and the store has not heard of its last commit."""
    create_target(database)
    reader = rig.source.options(plugin_name="Jdbc", table_path="numbered")
    reader |= {"incremental.column": "id", "incremental.look_back": 20, "split.size": 100}
    sink = database.options(plugin_name="Pausing", generate_sink_sql=True, table="copied")
    rig.job = rig.qanat.job(reader, sink, {"job.name": "sync", "checkpoint.interval": 1})
    rows = ROWS

    for step, checkpoint in STEPS:
        rig.kill_engine_at(step, checkpoint)
        [cursor] = json.loads(rig.qanat("cursor", "show", "--json").out)
        assert contents(database)[: int(cursor["value"] or 0)] == numbered(int(cursor["value"] or 0)), step
        rig.source.insert("numbered", numbered(rows + 250)[rows:])
        rows += 250

    assert rig.start().wait().code == 0
    assert contents(database) == numbered(rows)


@pytest.mark.parametrize(
    ("database", "place"),
    [
        ("postgres", "table"),
        ("sqlite", "path"),
        *(in_soak(k, p) for k in ("mysql", "mariadb") for p in ("table", "path")),
    ],
    indirect=["database"],
)
def test_a_kill_at_each_step_leaves_each_reject_once(rig, database, place):
    database.execute("CREATE TABLE copied (id bigint, note varchar(20), CHECK (id % 100 <> 7))")
    rig.aim_at(database, {f"rejects.{place}": "bad", "rejects.limit": 12})
    pause, running = rig.pause_at(*STEPS[0]), rig.start()

    for next_step in [*STEPS[1:], (None, 0)]:
        attempt = pause.reached(running)
        pause = rig.pause_at(*next_step)
        kill_and_wait([attempt])

    assert "12 bad rows set aside in bad" in running.wait().out
    assert contents(database) == [row for row in numbered(ROWS) if row[0] % 100 != 7]
    lines = (line for file in (rig.qanat.folder / "bad").glob("*.json") for line in file.read_text().splitlines())
    kept = (
        database.rows("SELECT row_data FROM bad")
        if place == "table"
        else [[json.loads(each)["row_data"]] for each in lines]
    )
    assert sorted(json.loads(data)["id"] for (data,) in kept) == list(range(7, ROWS, 100))


@pytest.mark.parametrize("database", ["postgres", *OTHERS], indirect=True)
def test_a_kill_at_each_step_forgets_no_table_that_was_given_up(rig, database):
    rig.source.execute("CREATE TABLE failing AS SELECT * FROM numbered")
    database.execute("CREATE TABLE failing (id bigint CHECK (id < 0), note varchar(20))")
    database.execute("CREATE TABLE numbered (id bigint, note varchar(20))")
    reader = rig.source.options(plugin_name="Jdbc", table_path=".*", use_regex=True) | {"split.size": 100}
    sink = database.options(plugin_name="Pausing", generate_sink_sql=True)
    rig.job = rig.qanat.job(reader, sink, {"job.skip_failed_tables": True, "checkpoint.interval": 1})
    steps = [(step, checkpoint and checkpoint + 2) for step, checkpoint in STEPS]
    pause, running = rig.pause_at(*steps[0]), rig.start()

    for next_step in [*steps[1:], (None, 0)]:
        attempt = pause.reached(running)
        pause = rig.pause_at(*next_step)
        kill_and_wait([attempt])

    result = running.wait()
    assert (result.code, "1 table was given up, and the others are complete" in result.err) == (1, True), result
    assert (contents(database, "numbered"), contents(database, "failing")) == (numbered(ROWS), [])
