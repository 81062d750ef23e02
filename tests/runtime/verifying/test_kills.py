"""A repair that is killed between two rows of a table."""

import pytest

from tests.exactly_once.rig import in_soak
from tests.runtime.sync.jobs import assert_equal, every_table, into, rows_of
from tests.support.waiting import wait_until

ROWS = [(number // 2, "twice") for number in range(400)]
WAITS = {
    "postgres": "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
    "mysql": "SELECT 1 FROM performance_schema.data_locks WHERE object_schema = DATABASE() AND lock_status = 'WAITING'",
}


@pytest.mark.parametrize("kind", ["postgres", in_soak("mysql")])
@pytest.mark.parametrize("command", ["verify --repair", "run"])
def test_the_repair_after_a_killed_one_ends_equal_and_doubles_no_row(qanat, sqlite, new_database, kind, command):
    target = new_database(kind)
    target.execute("CREATE TABLE gate (id int PRIMARY KEY)")
    target.insert("gate", [(number,) for number in range(200)])
    for database, reference in ((sqlite, ""), (target, ", FOREIGN KEY (id) REFERENCES gate (id)")):
        database.execute("CREATE TABLE a_keyed (id int PRIMARY KEY, note varchar(9))")
        database.execute("CREATE TABLE b_keyless (id int, note varchar(9))")
        database.execute(f"CREATE TABLE c_keyless (id int, note varchar(9){reference})")
    for table, rows in (("a_keyed", ROWS[::2]), ("b_keyless", ROWS), ("c_keyless", ROWS)):
        sqlite.insert(table, rows)
        target.insert(table, rows[:5])
    target.execute("UPDATE a_keyed SET note = 'stale'")
    job = qanat.job(every_table(sqlite), into(target), {"job.verify": "repair"})

    with target.connect() as holder:
        cursor = holder.cursor()
        cursor.execute("BEGIN")
        cursor.execute("SELECT id FROM gate WHERE id = 150 FOR UPDATE")
        running = qanat.start(*command.split(), job)
        wait_until(lambda: target.rows(WAITS[kind]), "the repair to reach the locked row")
        running.kill_all()
        assert [rows_of(target, table).total() for table in ("b_keyless", "c_keyless")] == [400, 5]
        cursor.execute("ROLLBACK")
    result = qanat(*command.split(), job)

    assert (result.code, "3 tables: all equal, 1 after repair" in result.out) == (0, True), result
    assert_equal(sqlite, target, "a_keyed", "b_keyless", "c_keyless")
