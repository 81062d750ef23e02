"""Decodes pgoutput's inserts, updates and deletes, a column at a time.

A row is a count of columns, then for each a letter: `n` for NULL, `u` for a large value that an update has left
as it was, or `t` with a length and the value's text. An update is its old row, and then its new one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Rows
from qanat.connectors.cdc.postgres.values import typed
from qanat.connectors.cdc.postgres.wire import malformed
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.data.packets import Block, int32, positions
from qanat.model.errors import JobError

KIND_AT = 25
"""In a message, after the header of the stream."""
_FIRST_ROW_AT = KIND_AT + 5
_ROW_HEADER, _VALUE_HEADER = 3, 5
_INSERT, _UPDATE, _OLD_ROW, _NEW_ROW, _TEXT, _NULL, _UNCHANGED = (int32(ord(letter)) for letter in "IUONtnu")


def decode(definition: Definition, entries: Sequence[Rows], money_scale: int) -> tuple[Batch, list[int]]:
    """An entry's `encoded` is a list of whole messages."""
    try:
        return _decode(definition, entries, money_scale)
    except (ValueError, IndexError, OverflowError):  # Arrow's errors are among these.
        raise malformed("a change") from None


def _decode(definition: Definition, entries: Sequence[Rows], money_scale: int) -> tuple[Batch, list[int]]:
    messages = list(chain.from_iterable(entry.encoded for entry in entries))
    data, sizes = b"".join([*messages, bytes(_VALUE_HEADER)]), positions(map(len, messages))
    starts, block = pc.subtract(pc.cumulative_sum(sizes), sizes), Block(data, len(messages))
    kinds = block.number(starts, [KIND_AT])
    is_insert, is_update = pc.equal(kinds, _INSERT), pc.equal(kinds, _UPDATE)
    tags = block.number(starts, [_FIRST_ROW_AT])
    if pc.any(pc.and_not(pc.not_equal(tags, _OLD_ROW), is_insert)).as_py():
        raise _without_old_row(definition)
    _require(pc.equal(pc.equal(tags, _NEW_ROW), is_insert))

    count = len(definition.ids)
    *firsts, (_, ends) = _split(block, pc.add(starts, int32(_FIRST_ROW_AT)), count)
    if any(values.null_count and pc.equal(letters, _UNCHANGED).true_count for values, letters in firsts):
        raise _without_old_row(definition)
    columns = [values for values, _ in firsts]
    row_kinds = pc.if_else(
        is_insert, RowKind.INSERT.value, pc.if_else(is_update, RowKind.UPDATE_BEFORE.value, RowKind.DELETE.value)
    )
    if updates := is_update.true_count:
        new_starts = ends.filter(is_update)
        _require(pc.equal(block.number(new_starts, [0]), _NEW_ROW))
        *seconds, (_, new_ends) = _split(Block(data, updates), new_starts, count)
        ends = pc.replace_with_mask(ends, is_update, new_ends)
        places = pa.arange(0, len(messages))
        order = pc.sort_indices(pa.concat_arrays([places, places.filter(is_update)]))  # The sort is stable.
        columns = [
            pa.concat_arrays([old, _completed(new, letters, old, is_update, definition)]).take(order)
            for old, (new, letters) in zip(columns, seconds, strict=True)
        ]
        row_kinds = pa.concat_arrays([row_kinds, pa.repeat(RowKind.UPDATE_AFTER.value, updates)]).take(order)
    _require(pc.equal(ends, pc.add(starts, sizes)))
    values = [
        typed(raw.cast(pa.string()), column, money_scale)
        for raw, column in zip(columns, definition.table.columns, strict=True)
    ]
    batch = Batch.of(
        definition.table, values, None if is_insert.true_count == len(messages) else row_kinds.cast(pa.int8())
    )
    return batch, _rows_of_each(entries, is_update)


def _split(block: Block, at: pa.Array, count: int) -> Iterator[tuple[pa.Array, pa.Array]]:
    """Each column's values and letters. After those, where the rows end."""
    _require(pc.equal(block.number(at, range(1, _ROW_HEADER)), int32(count)))
    at = pc.add(at, int32(_ROW_HEADER))
    for _ in range(count):
        letters = block.number(at, [0])
        is_text = pc.equal(letters, _TEXT)
        lengths = block.number(at, range(1, _VALUE_HEADER))
        if is_text.true_count == len(at):
            starts, is_null = pc.add(at, int32(_VALUE_HEADER)), None
        else:
            _require(pc.or_(is_text, pc.or_(pc.equal(letters, _NULL), pc.equal(letters, _UNCHANGED))))
            starts, is_null = pc.add(at, pc.if_else(is_text, int32(_VALUE_HEADER), int32(1))), pc.invert(is_text)
            lengths = pc.if_else(is_text, lengths, int32(0))
        at = pc.add(starts, lengths)
        _require(pc.less_equal(starts, at))  # Or its length is negative, or overflows.
        yield block.values(starts, at, is_null), letters
    yield None, at


def _require(truths: pa.Array) -> None:
    if truths.false_count:
        raise malformed("a change")


def _completed(
    new: pa.Array, letters: pa.Array, old: pa.Array, is_update: pa.Array, definition: Definition
) -> pa.Array:
    if not (is_unchanged := pc.equal(letters, _UNCHANGED)).true_count:
        return new
    old = old.filter(is_update)
    if old.filter(is_unchanged).null_count:
        raise _without_old_row(definition)
    return pc.if_else(is_unchanged, old, new)


def _rows_of_each(entries: Sequence[Rows], is_update: pa.Array) -> list[int]:
    ends = pc.cumulative_sum(positions(len(entry.encoded) for entry in entries))
    totals = pc.cumulative_sum(pc.add(is_update.cast(pa.int32()), int32(1))).take(pc.subtract(ends, int32(1)))
    sizes: list[int] = pc.fill_null(pc.pairwise_diff(totals), totals[0]).to_pylist()
    return sizes


def _without_old_row(definition: Definition) -> JobError:
    table_id = definition.table.id
    return JobError(
        "a change was logged without its old row, so its values are not all known",
        fix=f"set REPLICA IDENTITY FULL on it and on any partitions, and then: qanat resume ID --snapshot {table_id}",
    )
