"""What would be sent to Oracle and SQL Server. No server has seen it: this holds it to their documented rules."""

import re
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime, time
from decimal import Decimal
from types import SimpleNamespace

import oracledb
import pyarrow as pa
import pytest
import sqlalchemy as sa
from pymssql import _mssql

from qanat.connectors.fitting import Fit, Misfit, Rules, fit
from qanat.connectors.jdbc.address import parse_url
from qanat.connectors.jdbc.commit_table import CommitTable, definition
from qanat.connectors.jdbc.dialect import Selection
from qanat.connectors.jdbc.errors import KeyConflict
from qanat.connectors.jdbc.generic import connecting
from qanat.connectors.jdbc.generic.catalog import GenericCatalog
from qanat.connectors.jdbc.generic.flavors.oracle import native_of, without_narrowing
from qanat.connectors.jdbc.generic.loading import GenericLoader
from qanat.connectors.jdbc.generic.reading import select_of
from qanat.connectors.jdbc.generic.session import GenericSession
from qanat.connectors.jdbc.loader import Destination
from qanat.connectors.losses import Loss
from qanat.data.table import Column, Key, KeyKind, Table, TablePath
from qanat.data.types import DataType, Kind, decimal
from qanat.model.errors import BadRow, TransientError
from qanat.model.progress import Checkpoint
from tests.support.direct import fence

ORACLE, SQLSERVER = "jdbc:oracle:thin:@db/shop", "jdbc:sqlserver://db"
PATHS = {ORACLE: TablePath(None, "SCOTT", "T"), SQLSERVER: TablePath("shop", "dbo", "t")}


class Recorder:
    """In the place of a driver's connection and cursor. It answers nothing."""

    rowcount = 1

    def __init__(self):
        self.sent, self.sizes = [], None

    def cursor(self):
        return self

    def execute(self, sql, parameters=()):
        self.sent.append((sql, parameters))

    def executemany(self, sql, rows):
        self.execute(sql, rows[0])

    def setinputsizes(self, *sizes):
        self.sizes = sizes

    def fetchall(self):
        return []

    commit = close = fetchall


@pytest.fixture
def session(url, monkeypatch):
    """With SQLAlchemy's real dialect."""

    def connect(address, settings, _):
        dialect = sa.create_engine(connecting.url_of(address, settings)).dialect
        driver = SimpleNamespace(dbapi_connection=Recorder())
        return SimpleNamespace(dialect=dialect, connection=driver, begin=nullcontext)

    monkeypatch.setattr(connecting, "connect", connect)
    return GenericSession(parse_url(url), True)


def flat(sql):
    return " ".join(sql.split())


def stored(session, native, values, losses=(), **more):
    target = replace(session.flavor.column_of("c", native), **more)
    how = Fit(Column("c", DataType(Kind.STRING)), target, Rules(losses, instant_zone=UTC))
    return session.flavor.bindable(GenericLoader(session).vet(fit(pa.array(values), how), how), target)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (
            ORACLE,
            'CREATE TABLE scott."T" ( "ID" VARCHAR2(1000 CHAR) NOT NULL, "Flag" NUMBER(1), "N" NUMBER(19), '
            '"X" BINARY_DOUBLE, '
            '"PRICE" NUMBER(12, 2), "any" NUMBER, "_note" CLOB, "BLOB" BLOB, "AT" TIMESTAMP(6) WITH TIME ZONE, '
            'PRIMARY KEY ("ID") )',
        ),
        (
            SQLSERVER,
            "CREATE TABLE shop.dbo.[t] ( [id] NVARCHAR(450) COLLATE Latin1_General_100_BIN2 NOT NULL, [Flag] BIT NULL, "
            "[n] BIGINT NULL, [x] DOUBLE PRECISION NULL, [price] DECIMAL(12, 2) NULL, [any] DECIMAL(38, 18) NULL, "
            "[_note] NVARCHAR(max) NULL, [blob] VARBINARY(max) NULL, [at] DATETIMEOFFSET(6) NULL, PRIMARY KEY ([id]) )",
        ),
    ],
)
def test_a_created_table_has_types_that_hold_the_values(session, url, expected):
    kinds = {"id": Kind.STRING, "Flag": Kind.BOOLEAN, "n": Kind.BIGINT, "x": Kind.DOUBLE, "price": None}
    kinds |= {"any": Kind.DECIMAL, "_note": Kind.STRING, "blob": Kind.BYTES, "at": Kind.TIMESTAMP_TZ}
    columns = tuple(Column(name, DataType(k) if k else decimal(12, 2), name != "id") for name, k in kinds.items())
    keys = (Key(KeyKind.PRIMARY, None, ("id",)), *(Key(KeyKind.INDEX, None, (name,)) for name in ("id", "_note")))

    assert list(map(flat, GenericCatalog(session).creation(Table(PATHS[url], columns, keys)))) == [expected]


@pytest.mark.parametrize(
    ("url", "checkpoint", "limit"),
    [(ORACLE, "checkpoint", "FETCH FIRST 1 ROWS ONLY"), (SQLSERVER, "[checkpoint]", "SELECT TOP 1 1")],
)
def test_no_statement_has_words_that_the_database_lacks(session, url, checkpoint, limit):
    catalog, loader, path = GenericCatalog(session), GenericLoader(session), replace(PATHS[url], name="_qanat_commits")
    commits, table = CommitTable(session, path, fence()), definition(path)
    to = Destination(table, table.columns, ("run_id", "task"))
    rows = pa.record_batch([["a"], ["b"], [1], [2], ["{}"], [3]], names=table.names)

    commits.note("t")
    commits.advance(Checkpoint(1))
    commits.is_idle("a")
    commits.retire()
    loader.append(to, rows)
    loader.upsert(to, rows)
    loader.delete(to.key_only, rows)
    preview = select_of(session, Selection(table, f"{session.name_of(path)} qanat_rows", most_rows=5))
    others = [*catalog.creation(table), catalog.dropping(path), catalog.addition(path, "c", "int"), preview]
    sql = "\n".join(map(flat, [*(sql for sql, _ in session._driver.sent), *others]))

    assert not re.search(r"LIMIT|ON CONFLICT|IF EXISTS|ADD COLUMN| AS qanat|[ .]_qanat|%%", sql)
    assert limit in sql
    assert f"sequence_number, {checkpoint}, keep_until" in sql
    assert ("FROM DUAL WHERE NOT EXISTS" in sql) == (url == ORACLE)
    assert ('"RUN_ID" VARCHAR2(32 CHAR)' in sql) == (url == ORACLE)
    for statement, values in session._driver.sent:
        markers = [f":{n + 1}" for n in range(len(values))] if url == ORACLE else ["%s"] * len(values)
        assert re.findall(r":\d+|%s", statement) == markers


@pytest.mark.parametrize("url", [SQLSERVER])
def test_splits_compare_keys_without_rows_of_values_and_in_unicode(session):
    condition = GenericCatalog(session).compare(["a", "b]"], ">=", ["1", session.literal("é'%")])

    assert condition == "([a] > 1 OR ([a] = 1 AND [b]]] >= N'é''%'))"


@pytest.mark.parametrize("url", [ORACLE])
@pytest.mark.parametrize(
    ("described", "type_", "expression"),
    [
        (("NUMBER", 0, 0, 0, -127), "decimal", "c"),
        (("NUMBER", 0, 0, 126, -127), "decimal", "c"),
        (("NUMBER", 0, 0, 7, -2), "decimal", "c"),
        (("NUMBER", 0, 0, 9, 0), "int", "c"),
        (("NUMBER", 0, 0, 18, 0), "bigint", "c"),
        (("NUMBER", 0, 0, 19, 0), "decimal(19, 0)", "c"),
        (("DATE", 23, None, None, None), "timestamp", "LTRIM(TO_CHAR(c, 'SYYYY-MM-DD HH24:MI:SS'))"),
        (("TIMESTAMP", 23, None, 0, 9), "timestamp", "LTRIM(TO_CHAR(c, 'SYYYY-MM-DD HH24:MI:SS.FF9'))"),
        (("INTERVAL_YM", None, None, 2, 0), "string", "TO_CHAR(c)"),
        (("RAW", 16, 16, None, None), "bytes", "c"),
    ],
)
def test_oracles_columns_are_read_with_all_their_digits(session, described, type_, expression):
    column = session.flavor.column_of("c", native_of(getattr(oracledb, f"DB_TYPE_{described[0]}"), *described[1:]))

    assert (str(column.type), session.flavor.read_as(column, "c")) == (type_, expression)
    assert without_narrowing(column).type.kind not in (Kind.INT, Kind.BIGINT)


@pytest.mark.parametrize(
    ("url", "native", "value", "words", "loss"),
    [
        (ORACLE, "varchar2(9)", "", "Oracle stores as NULL", Loss.EMPTY_AS_NULL),
        (ORACLE, "date", datetime(2020, 1, 1, 5, 6, 7, 8), "more than 0 digits", Loss.ROUNDING),
        (ORACLE, "number", "0." + "1" * 39, "more than 38 digits", Loss.ROUNDING),
        (ORACLE, "float(63)", "1" * 20, "more than 19 digits", Loss.ROUNDING),
        (ORACLE, "number(7,-2)", 150, "rounded", Loss.ROUNDING),
        (SQLSERVER, "datetime", datetime(2020, 1, 1, 0, 0, 0, 1000), "300th of a second", Loss.ROUNDING),
        (SQLSERVER, "smalldatetime", datetime(2020, 1, 1, 0, 0, 30), "to a minute", Loss.ROUNDING),
        (SQLSERVER, "money", Decimal("0.00001"), "rounded", Loss.ROUNDING),
        (SQLSERVER, "nvarchar(2)", "ab ", "longer than 2", Loss.TRUNCATION),
        (SQLSERVER, "float", float("inf"), "not a number that this database has", None),
    ],
)
def test_a_value_that_the_server_would_change_is_refused_unless_allowed(session, native, value, words, loss):
    with pytest.raises(Misfit, match=words) as raised:
        stored(session, native, [value])

    assert raised.value.loss == loss
    assert not loss or stored(session, native, [value], [loss])


@pytest.mark.parametrize("url", [SQLSERVER])
@pytest.mark.parametrize(
    ("native", "value", "literal"),
    [
        ("datetime", datetime(2020, 1, 2, 3, 4, 5, 7000), "N'2020-01-02 03:04:05.007'"),
        ("datetime2(7)", "2020-01-02 03:04:05.1234567", "N'2020-01-02 03:04:05.1234567'"),
        ("datetimeoffset(7)", datetime(2020, 1, 2, 0, 0, 0, 1, UTC), "N'2020-01-02 00:00:00.000001+00:00'"),
        ("time(7)", time(1, 2, 3, 4), "N'01:02:03.000004'"),
        ("varbinary(max)", b"ab", "0x6162"),
        ("nvarchar(max)", "水", "N'水'"),
        ("decimal(38,18)", Decimal("1E-18"), "0.000000000000000001"),
    ],
)
def test_pymssql_spells_each_value_exactly(session, native, value, literal):
    assert _mssql.substitute_params("%s", tuple(stored(session, native, [value]))).decode() == literal


@pytest.mark.parametrize("url", [SQLSERVER])
def test_a_varchar_takes_only_the_characters_of_its_code_page(session):
    assert stored(session, "varchar(9)", ["é"], collation="cp1252") == ["é"]
    with pytest.raises(Misfit, match="not in the column's character set"):
        stored(session, "varchar(9)", ["水"], collation="cp1252")


@pytest.mark.parametrize("url", [ORACLE])
def test_oracles_driver_is_told_the_types_that_it_would_guess_wrong(session):
    at = [datetime(2020, 1, 1)]
    values = {"timestamp(6)": at, "date": at, "binary_double": [0.1], "char(3)": ["a"], "number": ["0.1"]}
    columns = tuple(session.flavor.column_of(native, native) for native in values)

    GenericLoader(session).append(Destination(Table(PATHS[ORACLE], columns), columns), pa.record_batch(values))

    names = [size and size.name.removeprefix("DB_TYPE_") for size in session._driver.sizes]
    assert names == ["TIMESTAMP", "DATE", "BINARY_DOUBLE", "CHAR", None]
    assert session._driver.sent[0][1][-1] == Decimal("0.1")


@pytest.mark.parametrize(
    ("url", "error", "fault"),
    [
        (ORACLE, oracledb.IntegrityError(SimpleNamespace(code=1)), KeyConflict),
        (ORACLE, oracledb.DatabaseError(SimpleNamespace(code=12899)), BadRow),
        (ORACLE, oracledb.DatabaseError(SimpleNamespace(code=60)), TransientError),
        (SQLSERVER, _mssql.MSSQLDatabaseException((2627, b"Violation of PRIMARY KEY")), KeyConflict),
        (SQLSERVER, _mssql.MSSQLDatabaseException((20047, b"DBPROCESS is dead")), TransientError),
    ],
)
def test_errors_are_told_apart_by_their_numbers(session, error, fault):
    assert session.flavor.fault_of(error) is fault
