"""Cuts a table into splits of about equal size.

The splits are the ranges between bounds, open at both ends, and the database compares each row with them.
So every row falls in exactly one, whatever the statistics say and whatever is inserted meanwhile.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import heapreplace
from itertools import pairwise
from math import ceil
from typing import Any

import pyarrow as pa

from qanat.connectors.contract import Pace
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.dialect import Dialect, Selection
from qanat.connectors.jdbc.discovery import required_column
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.source_options import TableOptions
from qanat.data import text
from qanat.data.table import Column, Table
from qanat.data.types import INTEGERS, NUMBERS
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

SPLIT_BYTES = 16 << 20
MAX_SPLITS = 100_000
_LARGE_TABLE_BYTES = 16 * SPLIT_BYTES
_MIN_ROWS_WORTH_SHARING = 10_000
_FEW_ROWS = 5000
_SPLITS_A_READER = 4
_UNINDEXED_SPLITS = 10
_DEFAULT_ROW_BYTES = 256
_PROBES = 8
_PROBE_KEYS = 1000
_MAX_BOUND_LENGTH = 200
"""MySQL sorts long text by its start alone, so longer bounds could come out of order."""


@dataclass(frozen=True)
class Split:
    condition: str | None
    rows: int | None
    row_bytes: int
    key: tuple[str, ...] = ()
    start: tuple[str, ...] = ()
    """A literal for each of `key`. Empty for the first split."""

    @property
    def weight(self) -> int:
        return SPLIT_BYTES if self.rows is None else self.rows * self.row_bytes


def rows_a_split(rows: int, row_bytes: int, pace: Pace, size: int | None, count: int | None) -> int:
    if count:
        wanted = ceil(rows / count)
    elif size:
        wanted = size
    else:
        wanted = min(SPLIT_BYTES, pace.bytes_per_mark or SPLIT_BYTES) // row_bytes
        wanted = min(wanted, pace.rows_per_mark or wanted)
        if pace.readers > 1:
            wanted = min(wanted, max(_MIN_ROWS_WORTH_SHARING, ceil(rows / (pace.readers * _SPLITS_A_READER))))
        splits = max(1, ceil(rows / max(wanted, 1)))
        if splits > pace.readers:  # The same number for each, or one would work on alone.
            splits += -splits % pace.readers
        wanted = ceil(rows / splits)
    return max(wanted, ceil(rows / MAX_SPLITS), 1)


def share_out(weights: Sequence[int], readers: int) -> list[list[int]]:
    """Each split in turn goes to the reader with the least so far, and on a tie to the one served last.

    Rows cost less at the end of the target's index. In this order the readers take turns at being there, and so
    end together.
    """
    shares: list[list[int]] = [[] for _ in range(readers)]
    loads = [(0, 0, reader) for reader in range(readers)]
    for number, weight in enumerate(weights):
        load, _, reader = loads[0]
        shares[reader].append(number)
        heapreplace(loads, (load + weight + 1, -number, reader))
    return [share for share in shares if share]


class Splitter:
    def __init__(self, dialect: Dialect[Any], catalog: Catalog[Any], table: Table, entry: TableOptions, source: str):
        self._dialect = dialect
        self._catalog = catalog
        self._session = catalog.session
        self._table = table
        self._entry = entry
        self._source = source

    def splits(self, pace: Pace, size: int | None, condition: str | None = None) -> list[Split]:
        """Of the rows that meet the condition."""
        estimate, known_row_bytes = (
            self._catalog.row_bytes(self._table.path) if self._entry.table_path else (None, None)
        )
        row_bytes = known_row_bytes or _DEFAULT_ROW_BYTES
        key = self._key()
        limits = all_of(self._limits(key[0]) if key else None, condition)
        if not key or not self._catalog.can_split_on(key[0]):
            if self._entry.partition_column:
                log.warning("%s is read in one split: its column %s cannot be split on", self._table.id, key[0].name)
            elif (estimate or 0) * row_bytes > _LARGE_TABLE_BYTES and not condition:
                log.warning(
                    "%s has no key to split on, so one reader takes it whole, and starts again after a crash; "
                    "partition_column can name a column whose values do not change",
                    self._table.id,
                )
            return [Split(limits, None if self._entry.query or condition else estimate, row_bytes)]

        is_indexed = self._catalog.finds_ranges_quickly(self._table, key[0])
        # Each split of a column with no index scans the whole table, so there must be few.
        count = self._entry.partition_num or (None if is_indexed or size else max(_UNINDEXED_SPLITS, pace.readers))
        few = self._count_if_few(estimate) if self._entry.table_path and not (limits or self._entry.query) else None
        span = None if limits or few is not None else self._dense_span(key)
        rows = len(span) if span else few
        if rows is None:
            rows = self._count(f"{self._source}{_where(limits)}")
        if estimate and rows > 2 * estimate:  # Statistics from a nearly empty table charge each row for a whole page.
            row_bytes = max(estimate * row_bytes // rows, min(row_bytes, _DEFAULT_ROW_BYTES))
        step = rows_a_split(rows, row_bytes, pace, size, count)
        if span:
            bounds = [[str(bound)] for bound in span[step::step]]
        else:
            bounds = list(self._every_nth_key(key, limits, step)) if rows > step else []
        names, its_rows = tuple(column.name for column in key), ceil(rows / (len(bounds) + 1))
        return [
            Split(all_of(limits, between(self._catalog, key, low, high)), its_rows, row_bytes, names, tuple(low))
            for low, high in pairwise([[], *bounds, []])
        ]

    def _count(self, source: str) -> int:
        return int(self._session.query(f"SELECT COUNT(*) FROM {source}")[0][0])

    def _count_if_few(self, estimate: int | None) -> int | None:
        """MySQL starts threads to count a whole table, which takes longer than copying a small one."""
        if (estimate or 0) >= _FEW_ROWS:
            return None
        count = self._count(f"({self._session.limited(f'SELECT 1 AS one FROM {self._source}', _FEW_ROWS)}) qanat_few")
        return count if count < _FEW_ROWS else None

    def _key(self) -> list[Column]:
        table, name = self._table, self._entry.partition_column
        if name:
            return [required_column(table, name, "partition_column")]
        for key in table.unique_keys:
            first, *rest = map(table.column, key.columns)
            if self._catalog.can_split_on(first):
                # A comparison of several columns is NULL if any is, and would drop the row.
                is_whole = not first.nullable and all(not c.nullable and self._catalog.can_split_on(c) for c in rest)
                return [first, *rest] if is_whole else [first]
        if self._entry.partition_lower_bound or self._entry.partition_upper_bound:
            raise JobError("it has no key for the partition bounds to apply to", fix="set partition_column")
        return []

    def _limits(self, column: Column) -> str | None:
        def within(operator: str, bound: str | None) -> str | None:
            if not bound:
                return None
            is_number = column.type.kind in NUMBERS and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?", bound)
            if column.type.kind in NUMBERS and not is_number:
                raise JobError(f"the partition bound {bound!r} is not a number, and the column {column.name} is")
            return f"{name} {operator} {bound if is_number else self._session.literal(bound)}"

        name = self._session.quote(column.name)
        limits = all_of(
            within(">=", self._entry.partition_lower_bound), within("<=", self._entry.partition_upper_bound)
        )
        return limits and f"({limits} OR {self._catalog.is_null(column.name)})"  # NULL is not outside the bounds.

    def _dense_span(self, key: Sequence[Column]) -> range | None:
        """The range of a unique integer key, if probes find it evenly filled. Equal steps then need no scan."""
        name = self._session.quote(key[0].name)
        is_unique = any(index.columns == (key[0].name,) for index in self._table.unique_keys)
        if self._entry.query or not is_unique or key[0].type.kind not in INTEGERS:
            return None
        [(low, high)] = self._session.query(f"SELECT MIN({name}), MAX({name}) FROM {self._source}")
        if not (isinstance(low, int) and isinstance(high, int) and _PROBES * _PROBE_KEYS <= high - low < 1 << 62):
            return None
        starts = (low + (high - low - _PROBE_KEYS) * n // (_PROBES - 1) for n in range(_PROBES))
        probes = (
            f"(SELECT COUNT(*) FROM {self._source} WHERE {name} BETWEEN {start} AND {start + _PROBE_KEYS - 1})"
            for start in starts
        )
        [filled] = self._session.query(f"SELECT {', '.join(probes)}{self._session.no_table}")
        return range(low, high + 1) if min(filled) >= _PROBE_KEYS * 0.75 else None

    def _every_nth_key(self, key: Sequence[Column], limits: str | None, step: int) -> Iterator[list[str]]:
        names = [f"qanat_rows.{self._session.quote(column.name)}" for column in key]
        suffix = f"{_where(all_of(limits, f'NOT ({self._catalog.is_null(key[0].name)})'))} ORDER BY {', '.join(names)}"
        seen, last = 0, None
        keys = Selection(replace(self._table, columns=tuple(key)), self._source, suffix)
        for batch in self._dialect.read(self._session, keys):
            columns = batch.rows.columns
            picks = pa.array(range(-seen % step if seen else step, len(batch), step), pa.int64())
            seen += len(batch)
            parts = (literals_of(self._session, column.take(picks), _is_safe_bound) for column in columns)
            for bound in zip(*parts, strict=True):
                if all(bound) and bound != last:
                    last = bound
                    yield list(bound)


def _is_safe_bound(value: str | bytes) -> bool:
    """Databases spell a date BC in different ways."""
    is_odd_text = isinstance(value, str) and ("\0" in value or value.endswith(" BC"))
    return len(value) <= _MAX_BOUND_LENGTH and not is_odd_text


def literals_of(
    session: Session, values: pa.Array, is_wanted: Callable[[str | bytes], bool] | None = None
) -> list[str]:
    """Empty for NULL, and for a value that is not wanted."""
    is_exact_number = pa.types.is_integer(values.type) or pa.types.is_decimal(values.type)

    def literal(value: str | bytes | None) -> str:
        if value is None or (is_wanted and not is_wanted(value)):
            return ""
        return str(value if is_exact_number else session.literal(value))

    return list(map(literal, (values if pa.types.is_binary(values.type) else text.render(values)).to_pylist()))


def between(catalog: Catalog[Any], key: Sequence[Column], low: Sequence[str], high: Sequence[str]) -> str | None:
    """An empty bound is an open end. NULL belongs to the first split."""
    names = [column.name for column in key]
    condition = all_of(low and catalog.compare(names, ">=", low), high and catalog.compare(names, "<", high))
    return f"({condition} OR {catalog.is_null(names[0])})" if high and not low and key[0].nullable else condition


def all_of(*conditions: object) -> str | None:
    return " AND ".join(condition for condition in conditions if isinstance(condition, str)) or None


def _where(condition: str | None) -> str:
    return f" WHERE {condition}" if condition else ""
