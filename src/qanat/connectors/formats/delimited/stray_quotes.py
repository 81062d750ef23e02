"""Two stray quotes in one column, as in `"Heat` and a later `5"`, make the rows between them one value.

That is valid CSV, and an address with a comma on each line may look just the same. So it is read as it stands.
"""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.delimited.dialect import Dialect
from qanat.data.text import holds_any

NOTE = (
    "a quote here is closed only on a later line, so these lines are read as one row, though each has the fields of "
    'a whole row; if they are rows, remove the quote, or set quote_char = "" for a file that quotes nothing'
)


def first_that_hides_rows(fields: Sequence[pa.Array], dialect: Dialect) -> int | None:
    """The index of a row whose lines would each be a whole row, were the quotes of one field ordinary characters."""
    if not (dialect.quote and dialect.delimiter and dialect.has_lines and len(fields) > 1):
        return None
    rows = (_first_in(values, place, len(fields), dialect.delimiter) for place, values in enumerate(fields))
    return min((row for row in rows if row is not None), default=None)


def _first_in(values: pa.Array, place: int, width: int, delimiter: str) -> int | None:
    if not (breaks := holds_any(values, "\n\r")):
        return None
    line_end = breaks[0]
    ends, delimiters = pc.count_substring(values, line_end), pc.count_substring(values, delimiter)
    is_suspect = pc.and_(pc.greater(ends, 0), pc.equal(delimiters, pc.multiply(ends, width - 1)))
    rows: list[int] = pc.indices_nonzero(is_suspect).to_pylist()
    for row, value in zip(rows, values.filter(is_suspect).to_pylist(), strict=True):
        first, *whole, last = (line.count(delimiter) for line in value.split(line_end))
        if last == place and all(count == width - 1 for count in (first + last, *whole)):
            return row
    return None
