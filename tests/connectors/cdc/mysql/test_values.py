"""The log gives the values and types that the Jdbc source reads."""

import ipaddress
import json
import random
import struct

import pytest

from qanat.model.errors import JobError
from tests.connectors.cdc.mysql.helpers import exactly
from tests.connectors.jdbc.mysql.helpers import fill, read_table
from tests.connectors.jdbc.mysql.specimens import specimens_of


def assert_read_alike(database, capture, specimens, **parameters):
    fill(database, "given", specimens)
    database.execute("CREATE TABLE t LIKE given")
    captured = capture(database, "t", **parameters)
    database.execute("SET sql_mode = ''; INSERT INTO t SELECT * FROM given ORDER BY id")
    [table], [expected] = read_table(database, "t", int_type_narrowing=False, url=database.url_with(**parameters))

    batch = captured.all_in_one("t")

    assert batch.table.columns == table.columns
    for type_, ours, theirs in zip(["id", *specimens], batch.rows.columns, expected.rows.columns, strict=True):
        assert exactly(ours) == exactly(theirs), type_


def test_every_type_is_read_as_the_jdbc_source_reads_it(db, capture):
    assert_read_alike(db, capture, specimens_of(db))


@pytest.mark.parametrize("behaviour", ["CONVERT_TO_NULL", "ROUND"])
def test_zero_dates_follow_the_url(db, capture, behaviour):
    odd = {type_: values for type_, values in specimens_of(db).items() if "odd" in type_}
    only_zeros = {type_: ["'0000-00-00'", "'2024-01-02'"] for type_ in ("date", "datetime(2)", "timestamp(3)")}
    assert_read_alike(db, capture, odd | only_zeros, zeroDateTimeBehavior=behaviour)


def test_random_numbers_and_times_of_every_size_are_exact(db, capture):
    chance = random.Random(1)

    def some(make):
        return [make() for _ in range(40)]

    def digits(count):
        return "".join(chance.choices("0123456789", k=count))

    def clock(hours):
        return f"{chance.randrange(hours):02}:{chance.randrange(60):02}:{chance.randrange(60):02}.{digits(6)}"

    def sign():
        return chance.choice(["", "-"])

    specimens = {}
    for whole, scale in [(w, s) for w in (0, 1, 8, 9, 10, 19) for s in (0, 1, 9, 11) if w + s]:
        numbers = [f"{sign()}0{digits(chance.randint(0, whole))}.{digits(scale)}" for _ in range(40)]
        specimens[f"decimal({whole + scale},{scale})"] = numbers
    for scale in range(7):
        specimens[f"time({scale})"] = some(lambda: f"'{clock(23)}'")
        specimens[f"time({scale}) /* odd */"] = some(lambda: f"'{sign()}{clock(chance.choice([1, 838]))}'")
        specimens[f"datetime({scale})"] = some(lambda: f"'{chance.randint(1000, 9999)}-12-30 {clock(24)}'")
        specimens[f"timestamp({scale})"] = some(lambda: f"'{chance.randint(1971, 2037)}-02-28 {clock(24)}'")
        specimens[f"double(15,{scale})"] = some(lambda: f"{sign()}{digits(chance.randint(1, 8))}.{digits(7)}")
        specimens[f"float(12,{scale})"] = some(lambda: f"{sign()}{digits(3)}.{digits(7)}")
    assert_read_alike(db, capture, specimens)


def test_long_values_and_many_members_are_exact(db, capture):
    specimens = {
        "char(255)": ["REPEAT('😀', 255)", "'a  '"],
        "char(100) charset utf16": ["'a '", "'†'"],
        "char(9) charset utf32": ["' a '"],
        "binary(255)": ["X'0100'", "'a '"],
        "varchar(300) charset latin1": ["REPEAT('é', 300)"],
        "mediumblob": ["REPEAT('ab', 70000)"],
        f"enum({','.join(repr(f'm{number}') for number in range(300))})": [0, 1, 300],
        f"set({','.join(repr(f'm{number}') for number in range(63))},'😀')": [3 << 62, 257],
        "set('','a','b')": [1, 3, 7, 6],
        "enum('中','é') charset gbk": [1, 2],
    }
    assert_read_alike(db, capture, specimens)


def test_every_character_set_is_read_as_the_server_reads_it(db, capture):
    sample = "aZ~\\\\ é€ßŁжΩאعก中文国體～－①あｱ丂한글ǹḿ😀"  # noqa: RUF001
    charsets = [name for name, *_ in db.rows("SHOW CHARACTER SET") if name not in ("binary", "filename")]
    specimens = {f"varchar(40) charset {name}": [f"CONVERT('{sample}' USING {name})", "'a'"] for name in charsets}
    assert_read_alike(db, capture, specimens)


def test_a_character_that_unicode_lacks_is_an_error(db, capture):
    db.execute("CREATE TABLE t (c varchar(5) CHARSET cp1250)")
    captured = capture(db, "t")
    db.execute("INSERT INTO t VALUES (_cp1250 X'81')")

    with pytest.raises(JobError, match=r"table \w+\.t, column c: .*Unicode lacks"):
        captured.changes()


def test_json_is_printed_as_mysql_prints_it(mysql, capture):
    chance = random.Random(2)
    doubles = [struct.unpack("<d", chance.randbytes(7) + b"\x3f")[0] for _ in range(50)]
    doubles += [digits * 10.0**power for power in range(-20, 24) for digits in (1, -1.5, 1.2345678901234567)]
    documents = [
        doubles,
        [0.0, -0.0, 5e-324, 32767, 32768, -32769, 65536, 1 << 31, 1 << 32, 1 << 63, True, False, None, {}, []],
        {"": "".join(map(chr, range(160))), "k\n": {"bb": [[1], {"é": "\u2028"}], "a": 1}},
        {"large": ["x" * 70000, 70000, -70000, 5, None], "n": 1 << 20},
    ]
    opaque = (
        "JSON_ARRAY(1.50, -0.05, 12345678901234567890.123456789012, CAST(0 AS DECIMAL(5,2)), DATE'2024-02-29', "
        "TIME'-100:02:03.5', TIMESTAMP'2024-01-02 03:04:05.06', X'00FF', CAST(REPEAT('a', 200) AS BINARY), b'101')"
    )
    texts = [f"CONVERT(X'{json.dumps(document).encode().hex()}' USING utf8mb4)" for document in documents]
    assert_read_alike(mysql, capture, {"json": [*texts, opaque, "'1'", "'true'", "CAST(1.0 AS JSON)"]})


def test_mariadbs_own_types_are_exact(mariadb, capture):
    chance = random.Random(3)
    groups = [b"".join(chance.choices([b"\0\0", b"\0\0", b"\0\1", b"\xff\xff"], k=8)) for _ in range(200)]
    addresses = [*(ipaddress.IPv6Address(raw).exploded for raw in groups), "::1", "::1.2.3.4", "::0.0.3.4", "1::"]
    specimens = {
        "inet6": [f"'{address}'" for address in addresses],
        "inet4": ["'0.0.0.0'", "'10.0.0.0'", "'1.2.3.32'"],
        "uuid": [f"'123e4567-e89b-{version}2d3-{kind}456-426655440000'" for version in "1467" for kind in "8ac"],
        "text compressed": ["''", "'a'", "REPEAT('é', 5000)"],
        "varchar(255) compressed charset latin1": ["REPEAT('é', 255)"],
    }
    assert_read_alike(mariadb, capture, specimens)


def test_generated_and_invisible_columns_are_read_and_those_of_indexes_are_not(db, capture):
    index = "UNIQUE (note)" if db.kind == "mariadb" else "INDEX ((id + 1))"
    db.execute(
        f"CREATE TABLE t (id int PRIMARY KEY, twice int AS (id * 2) VIRTUAL, note text, {index}, "
        "unseen int DEFAULT 7 INVISIBLE, thrice int AS (id * 3) STORED)"
    )
    captured = capture(db, "t")
    db.execute("INSERT INTO t (id, note) VALUES (1, 'a'); UPDATE t SET id = 2; ALTER TABLE t ADD z int; DELETE FROM t")

    assert captured.changes() == [
        ("+", 1, 2, "a", 7, 3),
        ("<", 1, 2, "a", 7, 3),
        (">", 2, 4, "a", 7, 6),
        ("-", 2, 4, "a", 7, 6, None),
    ]


def test_a_long_unique_key_may_come_and_go(mariadb, capture):
    mariadb.execute("CREATE TABLE t (c text)")
    captured = capture(mariadb, "t")
    mariadb.execute("CREATE UNIQUE INDEX u ON t (c); INSERT t VALUES ('a'); DROP INDEX u ON t; INSERT t VALUES ('b')")

    assert captured.changes() == [("+", "a"), ("+", "b")]


@pytest.mark.parametrize(
    "period", ["", ", s timestamp(6) AS ROW START, e timestamp(6) AS ROW END, PERIOD FOR SYSTEM_TIME (s, e)"]
)
def test_a_system_versioned_table_gives_its_present_rows(mariadb, capture, period):
    mariadb.execute(f"CREATE TABLE t (id int PRIMARY KEY, c text, UNIQUE (c){period}) WITH SYSTEM VERSIONING")
    captured = capture(mariadb, "t")
    mariadb.execute(
        "INSERT INTO t (id, c) VALUES (1, 'a'); UPDATE t SET c = 'b'; "
        "SET system_versioning_alter_history = KEEP; ALTER TABLE t ADD z int; DELETE FROM t; DELETE HISTORY FROM t"
    )

    changes = [change[:3] for change in captured.changes()]

    assert changes == [("+", 1, "a"), ("<", 1, "a"), (">", 1, "b"), ("-", 1, "b")]
