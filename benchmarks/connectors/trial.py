"""What a module of this package gives: `trials(rows, folder)`, a context manager that yields a list of `Trial`, and
`ROWS`, enough for the plain loop to take about 10 seconds.

It starts its own server on loopback and loads it with `orders(rows)`. The other end of each job is a Parquet file, and
the plain loop reads or writes the same file, so both do the same work. Both run as whole processes.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.orders import FIELDS

SCHEMA = pa.schema(
    zip(
        FIELDS,
        (
            *(pa.int64(), pa.int32(), pa.decimal128(12, 2), pa.float64(), pa.string(), pa.string()),
            *(pa.date32(), pa.timestamp("us"), pa.bool_()),
        ),
        strict=True,
    )
)
_BATCH_ROWS = 50_000


@dataclass(frozen=True, kw_only=True)
class Trial:
    name: str
    """Such as `Redis sink`."""
    source: Mapping[str, Any]
    sink: Mapping[str, Any]
    plain_loop: Callable[..., None]
    """Its source is run alone in a new interpreter, so it imports what it needs."""
    arguments: Mapping[str, Any]
    """For `plain_loop`, as JSON."""
    empty_target: Callable[[], None]
    count_target: Callable[[], int]
    """How many different orders it holds."""
    parallelism: int = 1


def orders(rows: int) -> Iterator[pa.RecordBatch]:
    """With times to the millisecond, which every server holds."""
    for start in range(1, rows + 1, _BATCH_ROWS):
        numbers = range(start, min(start + _BATCH_ROWS, rows + 1))
        yield pa.RecordBatch.from_arrays(list(zip(*map(_order, numbers), strict=True)), schema=SCHEMA)


def write_orders(path: Path, rows: int) -> Path:
    with pq.ParquetWriter(path, SCHEMA) as file:
        for batch in orders(rows):
            file.write_batch(batch)
    return path


def parquet(path: Path) -> dict[str, Any]:
    """As a source, a file. As a sink, a folder."""
    return {"plugin_name": "LocalFile", "path": str(path), "file_format_type": "parquet"}


def count_parquet(folder: Path) -> int:
    files = [pq.read_table(file, columns=["id"]) for file in folder.glob("*.parquet")]
    return pc.count_distinct(pa.concat_tables(files)["id"]).as_py() if files else 0


def _order(n: int) -> tuple[Any, ...]:
    return (
        n,
        n * 7919 % 100_000,
        Decimal(n * 104_729 % 10_000_000).scaleb(-2),
        1 + n * 31 % 100_000 / 7 if n % 20 else None,
        f"customer{n * 7919 % 100_000}@example.com",
        hashlib.sha256(str(n).encode()).hexdigest()[:60] if n % 10 else None,
        date(2020, 1, 1) + timedelta(n % 1500),
        datetime(2020, 1, 1) + timedelta(milliseconds=n * 61_007),
        n % 3 > 0,
    )
