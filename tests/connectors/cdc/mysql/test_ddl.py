"""A definition that is followed through the log is the one that the catalog gives afterwards."""

import random
from dataclasses import replace

import pyarrow as pa
import pymysql
import pytest

from qanat.connectors.cdc.mysql.notes import Notes
from qanat.data import text
from tests.connectors.cdc.mysql.helpers import exactly
from tests.connectors.jdbc.mysql.helpers import read_table
from tests.connectors.jdbc.mysql.specimens import specimens_of

SPELLINGS = """
    integer; INT(5) UNSIGNED; int1; int2 signed; int3; middleint; int4 zerofill; int8; bool; boolean
    tinyint(1) unsigned; tinyint(1) zerofill; tinyint(2); dec; numeric(7); fixed(8,3) unsigned; decimal(0); real
    real(8,2); float(24); float(25); float4; float8; double precision unsigned; bit; char; character(3)
    character varying(4); nchar(2); year; point; tinytext binary; mediumint(3) unsigned; decimal(9) zerofill
    national char varying(5); nvarchar(6); national character; long; long varchar; long varbinary; binary; char(3) byte
    char(3) binary; varchar(3) ascii; char(2) unicode; char(4) charset binary; text character set binary; text(60)
    text(64); text(255) charset latin1; text(20000); blob(255); blob(256); blob(70000); text(0); time(0); year(4)
    varchar(3) charset utf8; varchar(3) collate utf8_bin; varchar(3) binary charset latin1; varchar(3) charset 'utf8mb4'
    varchar(3) not null collate latin1_german1_ci; enum('a ', "b""c", 'd\\'e'); timestamp(3) null; datetime(0)
    int comment 'a, (b' check (1 < 2); int as (id + 1) stored; int generated always as ((id)) virtual; int invisible
    datetime default current_timestamp() on update current_timestamp; int unique key; int default -1 not null
"""
OWN_SPELLINGS = {
    "mysql": ["geomcollection", "point srid 4326", "vector", "int column_format fixed storage disk", "int visible"],
    "mariadb": ["varchar(5) collate uca1400_ai_ci", "int as (id) persistent", "text compressed=zlib"],
}
DEFAULTS = r"""
    int; int not null; int default 5; int default -5; int default '7'; bigint unsigned default 18446744073709551615
    bool default true; bit default b'1'; bit not null; year default 2024; year not null; decimal(5,2) default 1.005
    decimal(5,2) default -0.001; decimal(65,30) default .5; decimal(4,1) not null; float default 0.1
    double(6,2) default 1.25; varchar(9) default 'a''b\n' " é"; varchar(3) not null; char(4) default 'a '; text not null
    varchar(4) default 12; varchar(4) default _utf8mb4'ab'; varchar(4) default null; enum('a','b') not null
    enum('a','b') default 'b'; set('a','b') not null; date default '2024-02-29'; time not null
    double default -2.5; datetime default '2024-01-02'
    time(3) default '01:02:03.4'; datetime(6) default '2024-01-02 03:04:05.678'; blob; timestamp null
"""
UNKNOWN_DEFAULTS = """
    datetime default now(); int default (1 + 1); int as (id * 2); varbinary(3) default 'a'; binary(2) not null
    int not null auto_increment unique; timestamp default '2024-01-02 03:04:05'; date not null; year default 24
    datetime default '2024-01-02 03:04:05.6'; varchar(3) default 0x41; enum('a','b') default 'B'; time default '100:00'
"""


def listed(block):
    return [item.strip() for line in block.strip().splitlines() for item in line.split(";")]


@pytest.fixture
def captured(db, capture):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, a int, b varchar(5), c text); INSERT INTO t (id) VALUES (1)")
    return capture(db, "t")


def assert_follows(captured, sql):
    altered = captured.altered(sql)
    assert not (altered and altered.gone), sql
    assert_as_in_catalog(captured, captured.tables[captured.id("t")], sql)
    return altered


def assert_as_in_catalog(captured, ours, sql):
    def outline(definition):
        notes = Notes.of(definition)
        members = [notes.members_of(*item) for item in definition.columns.items()]
        primary = definition.table.primary_key
        return members, notes.collation, primary and primary.columns

    theirs = captured.log.define(captured.path("t"))
    assert ours.table.columns == theirs.table.columns, sql
    assert outline(ours) == outline(theirs), sql


def test_every_spelling_of_a_type_is_written_as_the_catalog_writes_it(db, captured):
    spellings = [*listed(SPELLINGS), *OWN_SPELLINGS[db.kind], *specimens_of(db)]
    for first in range(0, len(spellings), 50):
        clauses = (f"ADD c{number} {type_}" for number, type_ in list(enumerate(spellings))[first : first + 50])
        assert_follows(captured, f"ALTER TABLE t {', '.join(clauses)}")

    db.execute("SET sql_mode = ''; INSERT INTO t (id) VALUES (2)")
    assert len(captured.all_in_one("t")) == 1


def test_statements_are_read_as_the_server_reads_them(db, captured):
    statements = [
        f"USE mysql; /* a */ alter -- b\n table # c\n `{db.name}` . t add `x``y,` int first",
        "ALTER TABLE t /*!50100 ADD d int, */ /*!99999 ADD e int, */ ADD /*M!100100 f int, ADD */ 1g int",
        'SET sql_mode = ANSI_QUOTES; ALTER TABLE "t" ADD "h""" enum(\'"\') AFTER "ID"',
        "SET sql_mode = 'NO_BACKSLASH_ESCAPES,REAL_AS_FLOAT'; ALTER TABLE t ADD i enum('\\'), ADD j real",
        "SET NAMES latin1; ALTER TABLE t ADD `é` int COMMENT 'ü'",
        "ALTER TABLE t ADD (k int, l decimal(4,2), INDEX (k)), ADD COLUMN `first` serial",
        "ALTER TABLE t CHANGE a b int, CHANGE COLUMN b a varchar(5)",
        "ALTER TABLE t RENAME COLUMN a TO B2, RENAME COLUMN b TO a",
        "ALTER TABLE t ADD m char(2), DEFAULT CHARSET = latin1 COLLATE latin1_bin ENGINE InnoDB",
        "ALTER TABLE t MODIFY b2 varchar(9), ADD n tinytext",
        "ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4",
        "ALTER TABLE t DROP PRIMARY KEY, ADD CONSTRAINT p PRIMARY KEY USING BTREE (`first` DESC, id)",
        "DROP INDEX `PRIMARY` ON t",
        "ALTER TABLE t MODIFY id bigint PRIMARY KEY",
        "SET explicit_defaults_for_timestamp = 0; ALTER TABLE t ADD o timestamp",
    ]
    if db.kind == "mariadb":
        statements += [
            "ALTER ONLINE TABLE IF EXISTS t WAIT 5 ADD IF NOT EXISTS a date, ADD COLUMN IF NOT EXISTS (p int, k date)",
            "ALTER TABLE t DROP IF EXISTS nothing, MODIFY IF EXISTS nil int, CHANGE COLUMN IF EXISTS p q bigint",
            "SET STATEMENT lock_wait_timeout = 5 FOR ALTER TABLE t DROP q",
            "SET binlog_alter_two_phase = 1; ALTER TABLE t ADD r int, ALGORITHM = COPY",
        ]
    for sql in statements:
        assert_follows(captured, sql)


def test_what_changes_nothing_for_rows_is_passed_over(db, captured):
    db.execute(
        "ALTER TABLE t ADD INDEX i (a), ADD CONSTRAINT k CHECK (a > 0), COMMENT 'drop a', ALGORITHM COPY, LOCK SHARED;"
        "ALTER TABLE t ALTER a SET DEFAULT 3, RENAME INDEX i TO j, AUTO_INCREMENT = 5 ROW_FORMAT = DYNAMIC, FORCE;"
        "ALTER TABLE t DROP CONSTRAINT k, DROP KEY j; CREATE INDEX i ON t (b); OPTIMIZE TABLE t; ANALYZE TABLE t;"
        "ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 2; ALTER TABLE t REBUILD PARTITION p0, p1;"
        "ALTER TABLE t REMOVE PARTITIONING; CREATE VIEW v AS SELECT * FROM t; DROP VIEW v;"
        "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.a = 1; CREATE PROCEDURE p () DROP TABLE t;"
        "CREATE TEMPORARY TABLE t (z int); ALTER TABLE t ADD y int; TRUNCATE t; DROP TABLE t"
    )

    assert captured.altered() is None


def test_a_column_keeps_its_id_and_no_id_is_given_twice(captured):
    [first] = assert_follows(captured, "ALTER TABLE t DROP c, CHANGE id n bigint AFTER b").redefined
    [second] = assert_follows(captured, "ALTER TABLE t DROP a, ADD a int FIRST, ADD c text").redefined

    assert (first.ids, first.key) == ((2, 3, 1), (1,))
    assert (second.ids, second.key) == ((5, 3, 1, 6), (1,))


def test_the_users_own_key_lasts_as_long_as_its_columns(captured):
    table_id = captured.id("t")
    captured.tables[table_id] = replace(captured.tables[table_id], key=(2,))

    assert captured.altered("ALTER TABLE t RENAME COLUMN a TO z").redefined[0].key == (2,)
    assert captured.altered("ALTER TABLE t DROP z").redefined[0].key == (1,)


def test_an_added_columns_fill_is_what_old_rows_have_in_it(db, captured):
    clauses = (f"ADD c{number} {type_}" for number, type_ in enumerate(listed(DEFAULTS)))
    altered = assert_follows(captured, f"ALTER TABLE t {', '.join(clauses)}")
    _, [batch] = read_table(db, "t", int_type_narrowing=False)

    [definition] = altered.redefined
    assert altered.stale == ()
    for type_, (number, column) in zip(listed(DEFAULTS), list(definition.columns.items())[4:], strict=True):
        fill = text.parse(pa.array([definition.fills.get(number)], pa.string()), column.type)
        assert exactly(fill) == exactly(batch.rows[column.name]), type_


def test_values_that_only_the_server_knows_make_the_table_stale(db, captured):
    rewrites = [f"ADD x{number} {type_}" for number, type_ in enumerate(listed(UNKNOWN_DEFAULTS))]
    rewrites += ["MODIFY a int NOT NULL", "MODIFY x2 int AS (id * 3)", "MODIFY b varchar(5) CHARSET ascii"]
    rewrites += ["MODIFY x11 enum('a')", "MODIFY x4 binary(3) NOT NULL", "MODIFY c char(9)", "MODIFY x1 double(5,1)"]
    for clause in rewrites:
        altered = assert_follows(captured, f"SET sql_mode = ''; ALTER TABLE t {clause}")
        assert (altered.stale, [d.fills for d in altered.redefined if d.fills]) == ((captured.id("t"),), []), clause

    assert not assert_follows(
        captured, "SET sql_mode = ''; ALTER TABLE t MODIFY x5 bigint AUTO_INCREMENT, MODIFY a bigint"
    ).stale


def test_zero_dates_read_as_null_do_not_make_a_renamed_column_stale(db, capture):
    db.execute("CREATE TABLE t (d date NOT NULL PRIMARY KEY)")
    captured = capture(db, "t", zeroDateTimeBehavior="CONVERT_TO_NULL")

    altered = assert_follows(captured, "ALTER TABLE t CHANGE d e date NOT NULL")

    assert (altered.stale, altered.redefined[0].key) == ((), (1,))
    assert altered.redefined[0].table.columns[0].nullable


def test_truncate_empties_and_new_tables_are_announced(captured):
    assert captured.altered("TRUNCATE t").emptied == (captured.id("t"),)
    assert captured.altered("CREATE TABLE u SELECT * FROM t").may_add_tables
    assert captured.altered("ALTER TABLE u RENAME v").may_add_tables
    assert captured.altered("ALTER TABLE v ADD z int; TRUNCATE TABLE v; DROP TABLE v") is None


def test_a_table_that_cannot_be_followed_is_gone_with_the_reason(db, capture):
    fates = {
        "DROP TABLE IF EXISTS nothing, t": "it was dropped",
        "RENAME TABLE t TO old, u TO t": "it was replaced by",
        "ALTER TABLE t ADD z int, RENAME TO old": "it was renamed to",
        "ALTER TABLE t TRUNCATE PARTITION p0, p1": "a partition was truncated",
        "ALTER TABLE t DROP PARTITION p0": "a partition was dropped",
        "ALTER TABLE t EXCHANGE PARTITION p0 WITH TABLE u": "a partition was exchanged",
        "ALTER TABLE t ADD z enum(0x61)": "cannot follow, near",
        "SET sql_log_bin = 0; ALTER TABLE t ADD z int; SET sql_log_bin = 1; ALTER TABLE t DROP z": "not known to have",
        **({"CREATE OR REPLACE TABLE t SELECT 'a' z": "it was replaced"} if db.kind == "mariadb" else {}),
        f"DROP DATABASE {db.name}": "its database was dropped",
    }
    parts = "PARTITION BY LIST (id) (PARTITION p0 VALUES IN (0), PARTITION p1 VALUES IN (1))"
    captured = capture(db)
    for sql, fate in fates.items():
        db.execute(f"DROP TABLE IF EXISTS t, u, old; CREATE TABLE t (id int) {parts}; CREATE TABLE u (id int)")
        captured.watch("t")
        assert fate in captured.altered(sql).gone[captured.id("t")], sql


@pytest.mark.parametrize("seed", [1])
def test_random_alterations_are_followed(db, captured, seed):
    chance = random.Random(seed)
    spellings = [type_ for type_ in listed(SPELLINGS) if " as " not in type_ and "check" not in type_]

    def clause(names):
        old, new = chance.choice(names), chance.choice([*names, *"uvwxyzUV", f"n{chance.randrange(99)}"])
        place = chance.choice(["", "", "FIRST", f"AFTER {chance.choice([*names, new]).upper()}"])
        type_ = f"{chance.choice(spellings)} {place}"
        exists, lacks = chance.choice([("", ""), ("IF EXISTS", "IF NOT EXISTS")][: 1 + (db.kind == "mariadb")])
        return chance.choice(
            [
                *[f"ADD {lacks} {new} {type_}"] * 3,
                *[f"DROP {exists} {old}"] * 2,
                f"MODIFY {exists} {old} {type_}",
                f"CHANGE {exists} {old} {new} {type_}",
                f"RENAME COLUMN {old} TO {new}",
                chance.choice(["DROP PRIMARY KEY", f"ADD PRIMARY KEY ({old})", "CHARSET latin1", "CHARSET utf8mb4"]),
            ]
        )

    db.execute("DELETE FROM t")
    followed = 0
    while followed < 20:
        names = captured.tables[captured.id("t")].table.names
        sql = f"ALTER TABLE t {', '.join(clause(names) for _ in range(chance.randint(1, 4)))}"
        try:
            db.execute(sql)
        except pymysql.MySQLError:
            continue
        altered = captured.altered()
        if altered and altered.gone:  # MariaDB lets a clause change what an earlier one has added.
            assert (db.kind, "ADD" in sql or "DROP" in sql) == ("mariadb", True), sql
            captured.watch("t")
        assert_as_in_catalog(captured, captured.tables[captured.id("t")], sql)
        followed += 1
