"""Tells apart the few rows that a cursor cannot: those at its value or just below it, and those that have none."""

from __future__ import annotations

import base64
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data import text
from qanat.data.batch import Batch, arrow_type
from qanat.data.json_columns import json_texts
from qanat.data.piecewise import for_each_distinct
from qanat.data.table import Column
from qanat.data.types import Kind
from qanat.model.errors import JobError

_BYTES = 8
Prints: TypeAlias = Counter[bytes]
"""Equal rows count more than once."""


def prints_of(batch: Batch, names: Sequence[str]) -> list[bytes]:
    """Cursors keep these, so a row's must never change."""
    fields = (_spelled(batch.rows[name], batch.table.column(name)).cast(pa.binary()) for name in names)
    rows = zip(*(field.to_pylist() for field in fields), strict=True)
    return [blake2b(repr(row).encode(), digest_size=_BYTES).digest() for row in rows]


def only(batches: Iterable[Batch], names: Sequence[str], wanted: Prints) -> Iterator[Batch]:
    for batch in batches:
        yield batch.filter(pa.array([take(wanted, each) for each in prints_of(batch, names)], pa.bool_()))


def take(prints: Prints, one: bytes) -> bool:
    if is_there := prints[one] > 0:
        prints[one] -= 1
    return is_there


def packed(prints: Prints) -> str:
    return base64.b64encode(b"".join(prints.elements())).decode()


def unpacked(stored: str) -> Prints:
    data = base64.b64decode(stored)
    return Counter(data[start : start + _BYTES] for start in range(0, len(data), _BYTES))


def _spelled(values: pa.Array, column: Column) -> pa.Array:
    """The same whether or not a neighbour has made the column verbatim, and after a decimal has been widened."""
    if text.is_text(values) and arrow_type(column.type) != pa.string():
        if column.type.children:
            cause = "it holds arrays of several dimensions, by which rows cannot be told apart"
            raise JobError(
                cause, at=f"column {column.name}", fix="give the target a key, or cast it to text in a query"
            )
        values = for_each_distinct(values, lambda one: _respelled(one, column), pa.string())
    elif column.type.children:
        return json_texts(values, column.type)
    elif pa.types.is_binary(values.type):
        return values
    words = text.render(values)
    return (
        pc.replace_substring_regex(words, r"(\.\d*[1-9])0*$|\.0*$", r"\1")
        if column.type.kind is Kind.DECIMAL
        else words
    )


def _respelled(one: str, column: Column) -> str:
    return str(text.render(text.parse(pa.array([one]), column.type))[0])
