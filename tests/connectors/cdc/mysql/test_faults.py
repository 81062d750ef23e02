"""Each missing setting and grant is named, with a fix that works."""

import pytest


def test_a_server_and_a_table_that_are_fit_have_no_fault(db, capture):
    db.execute("CREATE TABLE t (id int)")
    captured = capture(db)

    assert captured.log.server_faults() == []
    assert captured.log.table_faults(captured.path("t")) == []
    assert captured.log.table_faults(captured.path("missing")) == []


def test_the_grants_that_are_named_are_all_that_it_takes(db, capture):
    db.execute("CREATE TABLE t (id int, e enum('😀'))")
    limited = db.create_user("SELECT (id) ON t")
    before = capture(limited)

    faults = before.log.server_faults() + before.log.table_faults(before.path("t"))
    for fault in faults:
        db.execute(fault.fix)

    assert [fault.is_fatal for fault in faults] == [True] * 3
    after = capture(limited, "t")
    assert after.log.server_faults() + after.log.table_faults(after.path("t")) == []
    db.execute("INSERT INTO t VALUES (1, 1)")
    assert after.log.sight(after.definitions()[0])
    assert after.changes() == [("+", 1, "😀")]


@pytest.mark.parametrize(("name", "value"), [("binlog_format", "MIXED"), ("binlog_row_image", "MINIMAL")])
def test_a_wrong_setting_is_named(db, capture, name, value):
    with db.server.global_variable(name, value):
        [fault] = capture(db).log.server_faults()

    assert fault.cause == f"{name} is {value}"
    assert f" {name} = " in fault.fix


def test_a_prepared_xa_transaction_is_warned_of(db, capture):
    db.execute("CREATE TABLE t (id int)")
    log = capture(db).log
    with db.connect() as connection, connection.cursor() as cursor:
        for sql in ("XA START 'p'", "INSERT INTO t VALUES (1)", "XA END 'p'", "XA PREPARE 'p'"):
            cursor.execute(sql)
        faults = log.server_faults()
        cursor.execute("XA ROLLBACK 'p'")

    assert [("XA COMMIT" in fault.fix, fault.is_fatal) for fault in faults] == [(True, False)]


def test_views_and_odd_engines_and_columns_are_named(db, capture):
    db.execute(
        "CREATE VIEW v AS SELECT 1 n; CREATE TABLE m (id int) ENGINE = MEMORY;"
        "CREATE TABLE b (e enum(0xFF) CHARSET binary)"
    )
    captured = capture(db)

    [view], [memory], [of_bytes] = (captured.log.table_faults(captured.path(name)) for name in "vmb")

    assert ("is a view" in view.cause, view.is_fatal) == (True, True)
    assert ("engine memory" in memory.cause, memory.is_fatal) == (True, False)
    assert ("column e" in of_bytes.cause, of_bytes.is_fatal) == (True, True)


def test_times_in_the_old_format_are_refused_until_the_table_is_rebuilt(mariadb, capture):
    with mariadb.server.global_variable("mysql56_temporal_format", 0):
        mariadb.execute("CREATE TABLE t (d datetime(3))")
    captured = capture(mariadb)

    [fault] = captured.log.table_faults(captured.path("t"))
    mariadb.execute(fault.fix)

    assert captured.log.table_faults(captured.path("t")) == []


def test_a_cascade_is_either_logged_or_warned_of(db, capture):
    db.execute(
        "CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1);"
        "CREATE TABLE t (p int, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE); INSERT INTO t VALUES (1)"
    )
    captured = capture(db, "t")
    warnings = [fault.is_fatal for fault in captured.log.table_faults(captured.path("t"))]
    db.execute("DELETE FROM p")

    assert (warnings, captured.changes()) in [([False], []), ([], [("-", 1)])]
