"""Steps on arrays that reading and writing share."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data import text
from qanat.data.lists import as_lists, offsets_of


class BadValue(Exception):
    """`row` is an index in the array that was given, or None if the whole column is at fault."""

    def __init__(self, row: int | None, cause: str, fix: str | None = None) -> None:
        super().__init__(cause)
        self.row = row
        self.cause = cause
        self.fix = fix


def refuse(mask: pa.Array, values: pa.Array, reason: str, fix: str | None = None) -> None:
    if (row := text.first_where(mask)) is not None:
        raise BadValue(row, f"{text.shown(values, row)} {reason}", fix)


def with_changed_items(values: pa.Array, *changes: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Lists with their items changed, or maps with their keys and their values changed."""
    lists, is_map = as_lists(values), pa.types.is_map(values.type)
    offsets = offsets_of(lists)
    items = lists.flatten()
    try:
        changed = [change(part) for change, part in zip(changes, items.flatten() if is_map else [items], strict=True)]
    except BadValue as bad:
        row = None if bad.row is None else text.first_where(pc.greater(offsets[1:], bad.row))
        raise BadValue(row, bad.cause, bad.fix) from None
    if is_map and changed[0].null_count:
        raise BadValue(None, "a key of a map would become NULL")
    return (pa.MapArray if is_map else pa.ListArray).from_arrays(offsets, *changed, mask=values.is_null())


def leaves(values: pa.Array) -> Iterator[pa.Array]:
    if pa.types.is_struct(values.type):
        for field in values.flatten():
            yield from leaves(field)
    elif pa.types.is_nested(values.type):
        yield from leaves(as_lists(values).flatten())
    else:
        yield values


def nanosecond_texts(microseconds: pa.Array, rest: pa.Array) -> pa.Array:
    """Times or timestamps with up to 999 nanoseconds more, as a verbatim column."""
    is_instant = bool(getattr(microseconds.type, "tz", None))
    readings = microseconds.cast(pa.timestamp("us")) if is_instant else microseconds
    texts = text.joined(readings.cast(pa.string()), pc.ascii_lpad(rest.cast(pa.string()), 3, "0"))
    return text.joined(pc.ascii_rtrim(pc.ascii_rtrim(texts, "0"), "."), text.UTC_SUFFIX if is_instant else "")
