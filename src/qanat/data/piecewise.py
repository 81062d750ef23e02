"""Ways to work on a column that no one Arrow kernel covers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from qanat.model.errors import JobError

Kernel = Callable[[pa.Array], pa.Array]


def for_each_distinct(values: pa.Array, function: Callable[[Any], object], type_: pa.DataType) -> pa.Array:
    """Calls Python once for each value that differs. Null stays null."""
    encoded = values.dictionary_encode()
    results = pa.array([function(value) for value in encoded.dictionary.to_pylist()], type_)
    if isinstance(results, pa.ChunkedArray):
        raise JobError("the results for one batch of rows come to more than 2 GB")
    return results.take(encoded.indices)


def by_case(is_special: pa.Array, values: pa.Array, special: Kernel, usual: Kernel) -> pa.Array:
    """Each kernel sees only its own rows. A null in `is_special` counts as usual."""
    if not is_special.true_count:
        return usual(values)
    if is_special.true_count == len(values):
        return special(values)
    is_special = pc.fill_null(is_special, False)
    is_usual = pc.invert(is_special)
    results = pa.concat_arrays([special(values.filter(is_special)), usual(values.filter(is_usual))])
    places = pa.concat_arrays([pc.indices_nonzero(is_special), pc.indices_nonzero(is_usual)])
    return pc.scatter(results, places.cast(pa.int64()))


def first_failing(
    values: pa.Array, attempt: Callable[[pa.Array], object], fault: type[Exception] = pa.ArrowInvalid
) -> int:
    """Arrow does not say which value it refuses, so the array is halved until one is left."""
    start = 0
    while len(values) > 1:
        half = len(values) // 2
        try:
            attempt(pa.concat_arrays([values[:half]]))  # A slice would bring all its array's buffers.
            start, values = start + half, values[half:]
        except fault:
            values = values[:half]
    return start
