"""Takes row images apart. Each is a bitmap of NULLs and then the other values, so only walking finds the next."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.cdc.mysql import events
from qanat.connectors.cdc.mysql.events import Event, little
from qanat.connectors.cdc.mysql.rows.table_map import Layout
from qanat.data.kinds import RowKind
from qanat.data.packets import Block, int32, positions
from qanat.model.errors import JobError

_INSERT, _DELETE = bytes([RowKind.INSERT]), bytes([RowKind.DELETE])
_UPDATE = bytes([RowKind.UPDATE_BEFORE, RowKind.UPDATE_AFTER])
_PLAIN, _WITH_EXTRAS, _COMPRESSED, _COMPRESSED_WITH_EXTRAS = 23, 30, 166, 169
ROW_EVENTS = {
    first + distance: (kinds, first in (_WITH_EXTRAS, _COMPRESSED_WITH_EXTRAS), first >= _COMPRESSED)
    for first in (_PLAIN, _WITH_EXTRAS, _COMPRESSED, _COMPRESSED_WITH_EXTRAS)
    for distance, kinds in enumerate((_INSERT, _UPDATE, _DELETE))
} | {events.PARTIAL_UPDATE: (_UPDATE, True, False)}
_MOST_ROUTES = 4096

_Route: TypeAlias = tuple[list[tuple[int, int]], int]
"""Through one image: the distance to each length and that length's width, and then the distance to the end."""


class Images(NamedTuple):
    layout: Layout
    kinds: bytes
    """Of the images of one change."""
    data: bytes

    @property
    def is_update(self) -> bool:
        return self.kinds == _UPDATE


def images_in(event: Event, layout: Layout) -> Images:
    if event.kind == events.PARTIAL_UPDATE:
        raise JobError(
            "an update is logged with only the changed parts of its JSON values",
            fix="SET PERSIST binlog_row_value_options = '', reconnect the writers, and take a new snapshot",
        )
    body, (kinds, has_extras, is_compressed) = event.body, ROW_EVENTS[event.kind]
    count, at = events.packed_number(body, 8 + (body[8] | body[9] << 8) if has_extras else 8)
    size, everything = (count + 7) // 8, (1 << count) - 1
    for _ in kinds:
        if count != len(layout) or little(body[at : at + size]) & everything != everything:
            raise JobError(
                "a change is logged without some of its row's columns",
                fix="SET GLOBAL binlog_row_image = FULL, reconnect the writers, and take a new snapshot",
            )
        at += size
    return Images(layout, kinds, events.inflated(body[at:]) if is_compressed else body[at:])


def split(layout: Layout, parts: Sequence[Images]) -> tuple[list[pa.Array], list[int]]:
    """A binary array for each column, and the number of images in each part."""
    data = b"".join([part.data for part in parts])
    starts, counts = _walk(layout, data, parts)
    return list(_columns(layout, Block(data, len(starts)), positions(starts))), counts


def _walk(layout: Layout, data: bytes, parts: Sequence[Images]) -> tuple[array[int], list[int]]:
    """The one loop that runs for every row."""
    starts, counts, routes = array("i"), list[int](), dict[bytes, _Route]()
    found, bitmap_bytes, at = starts.append, (len(layout) + 7) // 8, 0
    for part in parts:
        end, before = at + len(part.data), len(starts)
        while at < end:
            found(at)
            nulls = data[at : at + bitmap_bytes]
            if (route := routes.get(nulls)) is None:
                if len(routes) == _MOST_ROUTES:
                    routes.clear()
                route = routes[nulls] = _route(layout, little(nulls), bitmap_bytes)
            for distance, width in route[0]:
                at += distance
                if width == 1:
                    at += 1 + data[at]
                elif width == 2:
                    at += 2 + data[at] + (data[at + 1] << 8)
                else:
                    at += width + little(data[at : at + width])
            at += route[1]
        counts.append(len(starts) - before)
        if at != end or counts[-1] % len(part.kinds):
            raise ValueError("a row runs past the end of its event")
    return starts, counts


def _route(layout: Layout, nulls: int, distance: int) -> _Route:
    steps = []
    for number, slot in enumerate(layout):
        if nulls >> number & 1:
            continue
        distance += slot.width
        if slot.length_bytes:
            steps.append((distance, slot.length_bytes))
            distance = 0
    return steps, distance


def _columns(layout: Layout, block: Block, rows: pa.Array) -> Iterator[pa.Array]:
    at = pc.add(rows, int32((len(layout) + 7) // 8))
    for number, slot in enumerate(layout):
        if number % 8 == 0:
            nulls = block.number(rows, [number // 8])
        is_null = pc.bit_wise_and(nulls, int32(1 << number % 8)).cast(pa.bool_())
        starts = pc.add(at, int32(slot.length_bytes))
        present = pc.if_else(is_null, None, at) if is_null.true_count else at
        size = block.number(present, reversed(range(slot.length_bytes))) if slot.length_bytes else int32(slot.width)
        ends = pc.add(starts, size)
        if is_null.true_count:
            starts, ends = pc.if_else(is_null, at, starts), pc.if_else(is_null, at, ends)
        values, at = block.values(starts, ends, is_null if is_null.true_count else None), ends
        yield _inflated(values) if slot.is_compressed else values


def _inflated(values: pa.Array) -> pa.Array:
    return pa.array([value and events.inflated(value) for value in values.to_pylist()], pa.binary())
