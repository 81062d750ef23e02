"""The `orders` table: the same rows on MySQL and PostgreSQL, and a checksum on which both agree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tests.support.databases import Database

SOURCE_KINDS = ("mysql", "postgres")


@dataclass(frozen=True)
class Spelling:
    """A column in one server's SQL. `value` computes it from the row's number `n`; `text` prints it alike on both."""

    type: str
    value: str
    text: str = "{}"


@dataclass(frozen=True)
class Column:
    name: str
    job_type: str
    """In a job's `schema`. DuckDB knows these names too."""
    spelling: Spelling
    exceptions: Mapping[str, Spelling] = field(default_factory=dict)
    is_indexed: bool = False

    def on(self, database: Database) -> Spelling:
        return self.exceptions.get(database.kind, self.spelling)


Columns = Sequence[Column]

KEY = Column("id", "bigint", Spelling("bigint PRIMARY KEY", "n"))
COLUMNS = (
    KEY,
    Column("customer_id", "int", Spelling("int", "n * 7919 % 100000")),
    Column("amount", "decimal(12,2)", Spelling("decimal(12,2)", "n * 104729 % 10000000 * 0.01")),
    Column(
        "weight",
        "double",
        Spelling("double precision", "CASE WHEN n % 20 > 0 THEN 1 + n * 31 % 100000 / CAST(7 AS double precision) END"),
    ),
    Column("email", "string", Spelling("varchar(40)", "concat('customer', n * 7919 % 100000, '@example.com')")),
    Column(
        "note",
        "string",
        Spelling("text", "CASE WHEN n % 10 > 0 THEN left(encode(sha256(n::text::bytea), 'hex'), 60) END"),
        {"mysql": Spelling("text", "CASE WHEN n % 10 > 0 THEN left(sha2(n, 256), 60) END")},
    ),
    Column(
        "ordered_on",
        "date",
        Spelling("date", "DATE '2020-01-01' + (n % 1500)::int"),
        {"mysql": Spelling("date", "DATE '2020-01-01' + INTERVAL (n % 1500) DAY")},
    ),
    Column(
        "created_at",
        "timestamp",
        Spelling(
            "timestamp(6)",
            "TIMESTAMP '2020-01-01' + n * INTERVAL '61.000007 seconds'",
            "to_char({}, 'YYYY-MM-DD HH24:MI:SS.US')",
        ),
        {"mysql": Spelling("datetime(6)", "TIMESTAMP '2020-01-01 00:00:00' + INTERVAL (n * 61000007) MICROSECOND")},
    ),
    Column(
        "paid", "boolean", Spelling("boolean", "n % 3 > 0", "{}::int"), {"mysql": Spelling("tinyint(1)", "n % 3 > 0")}
    ),
)
FIELDS = {column.name: column.job_type for column in COLUMNS}

# Each ends with the table analysed and on disk, so that no background work is left to disturb a run.
_FILL = {
    "postgres": [
        "INSERT INTO orders SELECT {values} FROM generate_series(1, {rows}::bigint) AS n",
        "VACUUM ANALYZE orders",
        "CHECKPOINT",
    ],
    "mysql": [
        "SET sql_log_bin = 0, cte_max_recursion_depth = {rows}; INSERT INTO orders"
        " WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {rows})"
        " SELECT {values} FROM numbers",
        "ANALYZE TABLE orders",
        "FLUSH TABLES orders FOR EXPORT; UNLOCK TABLES",
    ],
}
_HASH_TO_NUMBER = {
    "postgres": "('x' || left(encode(sha256(convert_to({}, 'UTF8')), 'hex'), 12))::bit(48)::bigint",
    "mysql": "CAST(conv(left(sha2({}, 256), 12), 16, 10) AS UNSIGNED)",
}


@dataclass(frozen=True)
class Fingerprint:
    rows: int
    checksum: int


def widened(count: int) -> Columns:
    """The key, and the other columns over and over."""
    others = COLUMNS[1:]
    repeated = (others[number % len(others)] for number in range(count - 1))
    return (KEY, *(replace(column, name=f"{column.name}_{number}") for number, column in enumerate(repeated)))


def indexed(*names: str) -> Columns:
    return tuple(replace(column, is_indexed=column.name in names) for column in COLUMNS)


def definition(database: Database, columns: Columns = COLUMNS, table: str = "orders") -> str:
    return f"CREATE TABLE {table} ({', '.join(f'{column.name} {column.on(database).type}' for column in columns)})"


def create_empty(database: Database, columns: Columns = COLUMNS) -> None:
    database.execute(f"DROP TABLE IF EXISTS orders; {definition(database, columns)}")
    for column in columns:
        if column.is_indexed:
            database.execute(f"CREATE INDEX by_{column.name} ON orders ({column.name})")


def create_filled(database: Database, rows: int, columns: Columns = COLUMNS) -> None:
    create_empty(database, columns)
    values = ", ".join(column.on(database).value for column in columns)
    for statement in _FILL[database.kind]:
        database.execute(statement.format(values=values, rows=rows))


def fingerprint(database: Database, columns: Columns = COLUMNS, table: str = "orders") -> Fingerprint:
    """Sums a hash of each whole row. Naming each value keeps a NULL apart from an empty text."""
    named = "concat('{0}=', {1})" if database.kind == "mysql" else "'{0}=' || {1}"
    fields = ", ".join(named.format(column.name, column.on(database).text.format(column.name)) for column in columns)
    # A function of PostgreSQL takes at most 100 arguments.
    row = f"concat_ws('|', {fields})" if database.kind == "mysql" else f"array_to_string(ARRAY[{fields}], '|')"
    row_hash = _HASH_TO_NUMBER[database.kind].format(row)
    [(rows, checksum)] = database.rows(f"SELECT count(*), coalesce(sum({row_hash}), 0) FROM {table}")
    return Fingerprint(rows, int(checksum))
