"""The sink's schema-changes.policy at the start of a run."""

import pytest

from qanat.model.errors import JobError
from tests.connectors.jdbc.test_replacing import rows
from tests.support import direct

APPLY, IGNORE = ({"schema-changes.policy": policy} for policy in ("apply", "ignore"))


@pytest.fixture
def source(postgres):
    postgres.execute("CREATE TABLE s (id int PRIMARY KEY, code varchar(9), amount bigint, note varchar(2), added date)")
    postgres.execute("INSERT INTO s VALUES (2, 'long code', 5000000000, 'n', NULL)")
    return postgres


def statements(source, target, **options):
    tables, _ = direct.read(source.options(table_path="s"))
    return direct.sink_of(target.options(generate_sink_sql=True, table="t", **options)).statements(tables)


@pytest.mark.parametrize("mode", ["APPEND_DATA", "REPLACE_DATA"])
def test_apply_adds_and_widens_and_never_drops_or_narrows(source, server_database, mode):
    server_database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, code varchar(2), amount int NOT NULL, note varchar(20), lost int NOT NULL,"
        "kept int NOT NULL DEFAULT 7); INSERT INTO t VALUES (1, 'a', 1, 'a longer note', 1, 1)"
    )
    assert len(statements(source, server_database, **APPLY)) == 4

    direct.copy(source, server_database, "s", "t", data_save_mode=mode, **APPLY)

    kept = [(1, "a", 1, "a longer note", 1, 1, None)] if mode == "APPEND_DATA" else []
    assert rows(server_database) == [*kept, (2, "long code", 5000000000, "n", None, 7, None)]
    assert statements(source, server_database, **APPLY) == []


def test_a_target_that_was_created_from_the_source_needs_no_change(postgres, database):
    postgres.execute(
        "CREATE TABLE s (a text PRIMARY KEY, b numeric, c timestamptz, d uuid, e jsonb, f int[], g char(3), h real, "
        "i bytea, j boolean, k time(3), l varchar(70000), m numeric(70, 40))"
    )
    direct.copy(postgres, database, "s", "t")

    assert statements(postgres, database, **APPLY) == []


def test_a_column_that_a_view_holds_is_left_as_it_is(source, caplog):
    source.execute("UPDATE s SET code = 'ab'; CREATE TABLE t (id int, code varchar(2)); CREATE VIEW v AS TABLE t")

    direct.copy(source, source, "s", "t", **APPLY)

    assert (rows(source, "v"), "was refused" in caplog.text) == ([(2, "ab")], True)


def test_stop_names_the_option_and_ignore_leaves_out_all_but_the_key(source, sqlite, caplog):
    sqlite.execute("CREATE TABLE t (id int, code text); CREATE TABLE keyless (code text)")
    with pytest.raises(JobError, match=r"no column 'amount'\n.*schema-changes\.policy"):
        direct.copy(source, sqlite, "s", "t")
    with pytest.raises(JobError, match="no column 'id'"):
        direct.copy(source, sqlite, "s", "keyless", **IGNORE)

    direct.copy(source, sqlite, "s", "t", **IGNORE)
    assert (rows(sqlite), "lacks amount, note, added" in caplog.text) == ([(2, "long code")], True)

    direct.copy(source, sqlite, "s", "t", data_save_mode="REPLACE_DATA", **APPLY)
    assert rows(sqlite) == [(2, "long code", 5000000000, "n", None)]
