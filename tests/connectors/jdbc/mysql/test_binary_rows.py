"""A table is read in the binary protocol, and gives just what the same rows give as text."""

from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qanat.connectors.jdbc.mysql import wire
from qanat.data.batch import batch_bytes_for
from qanat.model.errors import TransientError
from tests.connectors.jdbc.mysql.helpers import create, fill, read_query, read_table
from tests.connectors.jdbc.mysql.specimens import SPECIMENS
from tests.support import direct

ODD_DAYS = ["'0000-00-00'", "'2023-02-29'", "'2024-04-31'", "'0000-02-29'", "'2024-00-01'", "'2024-12-00'"]


def executions(db):
    return int(db.rows("SHOW GLOBAL STATUS LIKE 'Com_stmt_execute'")[0][1])


def columns_of(read):
    [batch] = read[1]
    return [(column.type, repr(column.to_string(window=100))) for column in batch.rows.columns]


def assert_read_alike(db, **options):
    before = executions(db)
    binary = read_table(db, "a", **options)
    assert executions(db) > before
    assert columns_of(binary) == columns_of(read_query(db, "SELECT * FROM a ORDER BY id", **options))


def test_every_type_gives_what_its_text_gives(db):
    fill(db, "a", SPECIMENS)
    assert_read_alike(db, int_type_narrowing=False)


@pytest.mark.parametrize("zero_dates", ["EXCEPTION", "CONVERT_TO_NULL", "ROUND"])
def test_a_day_that_is_not_in_the_calendar_gives_what_its_text_gives(db, zero_dates):
    create(db, "a", ["date", "datetime(2)"] * len(ODD_DAYS))
    values = ", ".join(f"{day}, {day}" for day in ODD_DAYS)
    db.execute(f"SET sql_mode = 'ALLOW_INVALID_DATES'; INSERT INTO a VALUES (1, {values})")
    assert_read_alike(db, properties={"zeroDateTimeBehavior": zero_dates})


def test_every_first_and_last_day_of_a_year_or_of_february_is_read_exactly(db):
    years = [*range(1, 10_000, 97), 1600, 1900, 1969, 1970, 2000, 2024, 2100, 9999]
    days = [date(year, *day) for year in years for day in ((1, 1), (2, 28), (3, 1), (12, 31))]
    rows = [(number, day, datetime(day.year, day.month, day.day, number % 2)) for number, day in enumerate(days)]
    create(db, "a", ["date", "datetime"])
    db.insert("a", rows)
    assert direct.rows_of(read_table(db, "a")[1]) == rows


@settings(max_examples=10)
@given(nulls=st.lists(st.lists(st.booleans(), min_size=18, max_size=18), min_size=1, max_size=4))
def test_nulls_in_any_place_shift_no_value(db, nulls):
    values = [7, -1.5, "x" * 300, date(2024, 2, 29), datetime(2024, 2, 29, 1, 2, 3, 4), ""] * 3
    db.execute("DROP TABLE IF EXISTS a")
    create(db, "a", ["smallint", "double", "text", "date", "datetime(6)", "char(1)"] * 3)
    rows = [
        (n, *(None if is_null else v for v, is_null in zip(values, row, strict=True))) for n, row in enumerate(nulls)
    ]
    db.insert("a", rows)
    assert direct.rows_of(read_table(db, "a")[1]) == rows


def test_a_server_that_prepares_no_statement_is_read_as_text(new_database):
    db = new_database("mariadb")
    create(db, "a", ["double"])
    db.insert("a", [(1, 0.1)])
    with db.server.global_variable("max_prepared_stmt_count", 0):
        assert direct.rows_of(read_table(db, "a")[1]) == [(1, 0.1)]


def test_a_column_that_changes_between_prepare_and_execute_is_read_as_text(db, monkeypatch):
    create(db, "a", ["int"])
    db.insert("a", [(1, 7)])
    start = wire.start_prepared

    def alter_and_start(*arguments):
        db.execute("ALTER TABLE a MODIFY c0 float")
        return start(*arguments)

    monkeypatch.setattr(wire, "start_prepared", alter_and_start)
    assert direct.rows_of(read_table(db, "a")[1]) == [(1, 7)]


@pytest.mark.parametrize("kill", ["KILL", "KILL QUERY"])
def test_a_kill_in_mid_stream_is_not_taken_for_the_end(db, kill):
    # Far more than the sockets hold, and yet nothing is stored.
    db.execute("CREATE TABLE a (id int PRIMARY KEY, c0 mediumtext AS (REPEAT('x', 500000 + id)) VIRTUAL)")
    db.execute(f"INSERT INTO a (id) VALUES {', '.join(f'({n})' for n in range(200))}")
    source, before = direct.source_of(db.options(table_path=db.table_path("a"))), executions(db)
    [table] = source.describe()
    with source.connect(None) as session:
        batches = source.read(session, table, None, [None])
        next(batches)
        db.execute(f"{kill} {session.connection.thread_id()}")
        with pytest.raises(TransientError):
            list(batches)
    assert executions(db) > before


@pytest.mark.parametrize("as_text", [False, True])
def test_rows_that_are_nearly_all_null_come_in_bounded_batches(db, as_text):
    create(db, "a", ["bigint"] * 100)
    db.execute(f"INSERT INTO a (id) VALUES {', '.join(f'({n})' for n in range(50_000))}")
    batches = (read_query(db, "SELECT * FROM a") if as_text else read_table(db, "a", **{"split.size": 10**6}))[1]
    assert sum(map(len, batches)) == 50_000
    assert max(batch.nbytes for batch in batches) < 5 * batch_bytes_for(101)
