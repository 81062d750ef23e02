"""`read` and `write` keep every value, or say which one they cannot."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import qanat
from tests.support.servers import PASSWORD
from tests.support.urls import url_of
from tests.support.waiting import wait_until

MOMENT = datetime(2026, 1, 31, 23, 59, 59, 999_999)


def test_a_pandas_frame_keeps_its_values_and_its_named_index(postgres):
    import pandas as pd

    columns = {
        "big": pd.array([2**64 - 1, None], "UInt64"),
        "kind": pd.Categorical(["a", None]),
        "ratio": [0.1, float("nan")],
        "at": pd.to_datetime([MOMENT, None]).tz_localize(UTC).tz_convert("Asia/Tokyo"),
        "total": [Decimal("1.10"), None],
    }

    result = qanat.write(pd.DataFrame(columns, pd.Index([7, 8], name="id")), url_of(postgres), "s.t", key="id")

    assert [(table.rows, table.delivery) for table in result.tables] == [(2, "exactly once")]
    assert postgres.rows("SELECT * FROM s.t ORDER BY id") == [
        (7, 2**64 - 1, "a", 0.1, MOMENT.replace(tzinfo=UTC), Decimal("1.10")),
        (8, None, None, None, None, None),
    ]


def test_a_polars_frame_replaces_the_rows_that_have_its_keys(sqlite):
    import polars as pl

    sqlite.execute("CREATE TABLE t (id integer PRIMARY KEY, kind text); INSERT INTO t VALUES (1, 'old'), (2, 'old')")
    frame = pl.DataFrame({"id": [2, 3], "kind": pl.Series(["é", None], dtype=pl.Categorical), "new": [b"\0", b""]})

    qanat.write(frame, sqlite.path, "t", key="id")

    assert sqlite.rows("SELECT * FROM t ORDER BY id") == [(1, "old", None), (2, "é", b"\0"), (3, None, b"")]


def test_what_is_read_can_be_written_adding_to_the_rows_or_replacing_them(mysql):
    mysql.execute("CREATE TABLE t (day date, total decimal(30,2), note text)")
    mysql.insert("t", [row := (date(2026, 1, 31), Decimal(f"{10**27}.01"), "😀")])

    def after_writing(**keywords):
        qanat.write(qanat.read(url_of(mysql), "t"), Path("lake"), "t", **keywords)
        return [tuple(each.values()) for each in qanat.read("lake", "t").read_all().to_pylist()]

    assert [after_writing(), after_writing(), after_writing(replace=True)] == [[row], [row, row], [row]]


def test_rows_come_in_batches_and_a_dropped_reader_lets_go_of_its_connection(postgres):
    others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = %s"
    reader = qanat.read(
        url_of(postgres), query="SELECT n, repeat('x', 1000) AS filler FROM generate_series(1, 50000) n"
    )

    assert 0 < reader.read_next_batch().num_rows < 50_000
    assert postgres.value(others, ["client backend"]) > 1
    del reader

    wait_until(lambda: postgres.value(others, ["client backend"]) == 1, "the connection to close")


def test_a_value_that_arrow_cannot_hold_is_an_error_that_names_its_column(postgres):
    with pytest.raises(qanat.QanatError, match="column until: 'infinity'"):
        qanat.read(url_of(postgres), query="SELECT 'infinity'::date AS until").read_all()


def test_a_look_back_may_be_a_timedelta(sqlite):
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, at datetime)")
    sqlite.insert("t", [(1, "2026-01-01 11:54:00"), (2, "2026-01-01 11:56:00"), (3, "2026-01-01 12:00:00")])

    runs = [qanat.copy(sqlite.path, "out.db", incremental="at", look_back=timedelta(minutes=5)) for _ in range(2)]

    assert [each.rows for each in runs] == [3, 2]


def test_a_failed_job_is_an_error_without_the_password(postgres):
    postgres.execute("CREATE TABLE t (n int)")

    with pytest.raises(qanat.QanatError, match=r"ended as FAILED: TO: .*column n") as failure:
        qanat.write(pa.table({"n": [PASSWORD]}), url_of(postgres), "t")

    assert PASSWORD not in str(failure.value)


ONE_ROW = pa.table({"a": [1]})


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: qanat.write({"a": [1]}, "out.db", "t"), "a dict cannot be written"),
        (lambda: qanat.write(pa.table([[1], [2]], ["a", "a"]), "out.db", "t"), "several columns named 'a'"),
        (lambda: qanat.write(pa.table({"a": pa.array([1], pa.duration("s"))}), "out.db", "t"), "lose their unit"),
        (lambda: qanat.write(ONE_ROW, "out.db"), "need a table's name"),
        (lambda: qanat.write(ONE_ROW, "./lake", "t", key="a"), "files have no key"),
        (lambda: qanat.write(ONE_ROW, "./lake", "s.t"), "files have no schema"),
        (lambda: qanat.write(ONE_ROW, {"Console": {}}, replace=True), "are for a URL or a path"),
        (lambda: qanat.read("in.db"), "either a table or a query"),
        (lambda: qanat.read("in.csv", query="select 1"), "files take no query"),
        (lambda: qanat.copy(None, "out.db"), "argument source: this NoneType will not do\n  fix: pass str or path"),
        (lambda: qanat.copy("in.db", "out.db", tables=["a", 1]), "argument tables"),
        (lambda: qanat.copy("in.db", "out.db", incremental="at", look_back=1.5), "argument look_back"),
        (lambda: qanat.copy("in.db", "out.db", replace="no"), "argument replace"),
        (lambda: qanat.copy("in.db", "out.db", resume=True), "argument resume"),
        (lambda: qanat.write(ONE_ROW, "out.db", "t", key=1), "argument key"),
        (lambda: qanat.read("in.db", 5), "argument table"),
        (lambda: qanat.run("nightly.conf", ["day=1"]), "argument variables"),
        (lambda: qanat.submit(5), "argument job"),
        (lambda: qanat.run("nightly.conf"), "no such job file"),
        (lambda: qanat.run({"source": {"Jdbc": {"url": object()}}}), "cannot hold a"),
    ],
)
def test_a_bad_argument_is_refused_and_nothing_is_written(call, cause):
    with pytest.raises(qanat.QanatError, match=cause):
        call()

    assert not list(Path().iterdir())
