"""Deleting the rows that a source no longer has."""

from dataclasses import replace

import pyarrow as pa
import pytest

from qanat.data.batch import Batch
from qanat.data.table import Column, Key, KeyKind, Table, TablePath
from qanat.data.types import DataType, Kind
from qanat.model.errors import Fenced, JobError
from tests.connectors.jdbc.test_replacing import CHILD, T, batch_of, rows
from tests.support import direct


def keep_only(database, tables, present, fence=None, **options):
    sink = direct.sink_of(database.options(generate_sink_sql=True, **options))
    return sink.keep_only(tables, present, fence or direct.fence())


def test_keys_are_fitted_as_when_written_and_one_that_cannot_fit_is_not_there(database):
    database.execute("CREATE TABLE t (id smallint, code varchar(3), PRIMARY KEY (id, code))")
    database.insert("t", [(1, "a"), (1, "b"), (2, "abc"), (3, "c")])
    columns = tuple(Column(name, DataType(Kind.STRING), nullable=False) for name in ("id", "code"))
    first = Table(TablePath(None, None, "first"), columns, (Key(KeyKind.PRIMARY, None, ("id", "code")),))
    second = replace(first, path=TablePath(None, None, "second"))
    present = [
        Batch.of(first, [pa.array(["1", "2", "x", None]), pa.array(["a", "abcd", "b", "b"])]),
        Batch.of(second, [pa.array(["3"]), pa.array(["c"])]),
    ]

    assert keep_only(database, [first, second], present, table="t") == {database.table_path("t"): 2}
    assert rows(database) == [(1, "a"), (3, "c")]


def test_children_go_before_their_parents_and_nothing_goes_unless_all_keys_came(database):
    database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1), (2, 2);"
        "CREATE TABLE child (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES t (id));"
        "INSERT INTO child VALUES (1, 2)"
    )

    def failing():
        yield batch_of(T, (1, 1))
        raise JobError("the source failed")

    def refuse():
        raise Fenced("replaced")

    with pytest.raises(JobError) as failure:
        keep_only(database, [CHILD, T], failing())
    with pytest.raises(Fenced):
        keep_only(database, [CHILD, T], [], direct.fence(confirm=refuse))
    assert (failure.value.table, len(rows(database)), len(rows(database, "child"))) == (None, 2, 1)

    keep_only(database, [CHILD, T], [batch_of(T, (1, 1))])
    assert (rows(database), rows(database, "child")) == ([(1, 1)], [])
