"""The work that can be raced, and how large each piece is."""

from dataclasses import dataclass
from enum import Enum, auto

from benchmarks import orders
from benchmarks.commands import PARALLELISM
from benchmarks.orders import Column, Columns, Spelling

DEFAULT_ROWS = 2_000_000
SMALL_ROWS = 100

# Random, so that PostgreSQL cannot compress it away.
_MEGABYTE = "CONVERT(concat({}) USING ascii)".format(", ".join(["hex(random_bytes(1000))"] * 500))
_LARGE_COLUMNS = (
    *orders.COLUMNS,
    Column("document", "string", Spelling("text", "NULL"), {"mysql": Spelling("mediumtext", _MEGABYTE)}),
)


class Start(Enum):
    """The target table, as a contestant finds it."""

    EMPTY = auto()
    STALE = auto()
    """Every key is there, with other values."""
    MISSING = auto()


class Form(Enum):
    COPY = auto()
    TENFOLD = auto()
    """Qanat alone, against itself with a tenth of the rows."""
    FILTER = auto()
    """Qanat and DuckDB, each with and without a query on the way."""
    INDEXES = auto()
    """Qanat alone: into a table that it creates, and into one that has its indexes already."""
    FIRST_RUN = auto()
    LATER_RUN = auto()
    """Each contestant keeps what its last run left, apart from the rows."""
    SERVER = auto()


@dataclass(frozen=True, kw_only=True)
class Case:
    name: str
    title: str
    source: str = "mysql"
    sink: str = "postgres"
    default_rows: int = DEFAULT_ROWS
    columns: Columns = orders.COLUMNS
    start: Start = Start.EMPTY
    form: Form = Form.COPY
    tasks: int = PARALLELISM
    """Qanat's parallelism. One task appends at the end of the target's key, which may save more than a second adds."""
    is_default: bool = True

    @property
    def is_small(self) -> bool:
        return self.form in {Form.FIRST_RUN, Form.LATER_RUN, Form.SERVER}

    def rows(self, main_rows: int) -> int:
        """When the main routes have `main_rows`."""
        return SMALL_ROWS if self.is_small else max(10, self.default_rows * main_rows // DEFAULT_ROWS)


_ALL = (
    Case(name="mysql-pg", title="MySQL to PostgreSQL", tasks=1),
    Case(name="pg-pg", title="PostgreSQL to PostgreSQL", source="postgres"),
    Case(name="mysql-mysql", title="MySQL to MySQL", sink="mysql", default_rows=200_000),
    Case(name="pg-mysql", title="PostgreSQL to MySQL", source="postgres", sink="mysql", default_rows=200_000),
    Case(name="pg-parquet", title="PostgreSQL to Parquet", source="postgres", sink="parquet"),
    Case(name="csv-pg", title="CSV to PostgreSQL", source="csv"),
    Case(name="wide", title="MySQL to PostgreSQL, 200 columns", default_rows=40_000, columns=orders.widened(200)),
    Case(name="large", title="MySQL to PostgreSQL, 1 MB values", default_rows=300, columns=_LARGE_COLUMNS),
    Case(name="upsert", title="MySQL to PostgreSQL, upsert", default_rows=400_000, start=Start.STALE),
    Case(name="tenfold", title="MySQL to PostgreSQL, ten times the rows", form=Form.TENFOLD),
    Case(name="server", title="Small jobs through the server", form=Form.SERVER),
    Case(name="first-run", title="A small job as a whole process, first run", form=Form.FIRST_RUN),
    Case(name="later-run", title="A small job as a whole process, later runs", form=Form.LATER_RUN),
    Case(name="create", title="MySQL to a new PostgreSQL table", start=Start.MISSING, is_default=False),
    Case(
        name="pg-create",
        title="PostgreSQL to a new PostgreSQL table",
        source="postgres",
        start=Start.MISSING,
        is_default=False,
    ),
    Case(
        name="indexes",
        title="PostgreSQL to PostgreSQL, two plain indexes",
        source="postgres",
        columns=orders.indexed("customer_id", "email"),
        start=Start.MISSING,
        form=Form.INDEXES,
        is_default=False,
    ),
    Case(name="csv-parquet", title="CSV to Parquet", source="csv", sink="parquet", is_default=False),
    Case(
        name="csv-filter",
        title="CSV to Parquet, with and without a filter",
        source="csv",
        sink="parquet",
        form=Form.FILTER,
        is_default=False,
    ),
    Case(
        name="pg-filter",
        title="PostgreSQL to Parquet, with and without a filter",
        source="postgres",
        sink="parquet",
        form=Form.FILTER,
        is_default=False,
    ),
    Case(
        name="parquet-tenfold",
        title="PostgreSQL to Parquet, ten times the rows",
        source="postgres",
        sink="parquet",
        form=Form.TENFOLD,
        is_default=False,
    ),
)
CASES = {case.name: case for case in _ALL}
