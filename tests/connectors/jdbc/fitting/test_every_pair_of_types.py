"""No pair of types lets a driver's or Arrow's own exception out."""

import pytest

from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.table_writing import TableWriters
from qanat.model.errors import JobError
from tests.support import direct

SOURCES = {
    "boolean": ["t"],
    "bigint": ["1", "-9223372036854775808"],
    "real": ["0.1", "NaN", "3e38"],
    "numeric(50,2)": ["1.5", "1e47", "NaN"],
    "numeric": ["1e-130", "1e5000"],
    "text": ["", "1", "1e99999999999999999999", "2024-01-01"],
    "bytea": [r"\x31", r"\xff"],
    "bit(2)": ["10"],
    "date": ["2024-01-01", "infinity"],
    "time": ["10:00", "24:00"],
    "timestamp": ["9999-12-31 23:59:59.9"],
    "timestamptz": ["0001-01-01 00:00+00"],
    "integer[]": ["{}", "{1,NULL}", "{{1}}"],
    "text[]": ["{a}"],
}
SHARED = ["boolean", "smallint", "real", "numeric(4,2)", "numeric", "varchar(3)", "date", "time(0)", "timestamp(0)"]
TARGETS = {
    "postgres": [*SHARED, "timestamptz", "bytea", "money", "oid", "bit(2)", "json", "interval(0)", "int[]", "date[]"],
    "sqlite": [*SHARED, "timestamptz", "blob", "", "json"],
}


@pytest.mark.parametrize("losses", [[], ["ROUNDING", "TRUNCATION"]], ids=["exact", "lossy"])
@pytest.mark.parametrize("kind", TARGETS)
def test_a_value_is_written_or_its_column_is_named(postgres, new_database, kind, losses):
    target = new_database(kind)
    target.execute(";".join(f"CREATE TABLE t{n} (v {type_})" for n, type_ in enumerate(TARGETS[kind])))
    batches = [
        direct.read(postgres.options(query=f"SELECT '{value}'::{type_} v UNION ALL SELECT NULL::{type_}"))[1][0]
        for type_, values in SOURCES.items()
        for value in values
    ]
    for n, type_ in enumerate(TARGETS[kind]):
        given = {"url": target.url, "generate_sink_sql": True, "table": f"t{n}", "allow_loss": losses}
        sink, errors = direct.sink_of(target.options(**given)), []
        with sink.connect(None, writes=True) as session:  # In autocommit, so that one connection outlives the errors.
            for batch in batches:
                try:
                    TableWriters(
                        sink.dialect, sink.dialect.catalog(session), JdbcSinkOptions.model_validate(given)
                    ).write(batch)
                except JobError as error:
                    errors.append(str(error))
        assert [error for error in errors if "column v" not in error] == [], type_
        assert target.value(f"SELECT count(v) FROM t{n}") == len(batches) - len(errors), type_
