"""From either side's rows to their prints."""

from __future__ import annotations

from dataclasses import replace
from itertools import filterfalse

import pyarrow as pa

from qanat.data import text
from qanat.data.batch import Batch, EncodedBatch
from qanat.data.digests import digests, digests_of_pieces, mixed, part_of
from qanat.runtime.connectors import blaming
from qanat.runtime.verifying.ranges import prints_of
from qanat.runtime.verifying.subjects import Subject


def exact_prints(subject: Subject, batch: Batch, *, is_stored: bool) -> pa.RecordBatch:
    return prints_of(_values(subject, batch, is_stored, roughly=False), _key_of(subject), subject.number)


def quick_prints(subject: Subject, batch: Batch, *, is_stored: bool) -> pa.RecordBatch:
    """Rows fall in the same ranges, and those that print alike are equal. But so may others be.

    Numbers and times are not spelled, and between like servers only the key is decoded.
    """
    if not (key := _key_of(subject)):
        return exact_prints(subject, batch, is_stored=is_stored)
    is_sent_alike = subject.is_direct and subject.copy.is_twin
    if is_sent_alike and isinstance(batch, EncodedBatch) and (layout := batch.layout):
        first = replace(batch.table, columns=batch.table.columns[: key[-1] + 1])
        values = subject.back.found(
            subject.copy, Batch.of(first, layout.decode_first(len(first.columns))), roughly=True
        )
        rows = part_of(digests_of_pieces(batch.data, layout.row_sizes, subject.number), pa.uint64())
    else:
        values = _values(subject, batch, is_stored, roughly=True)
        rows = part_of(digests(list(filter(text.is_text, values)), subject.number), pa.uint64())
        rows = mixed(rows, list(filterfalse(text.is_text, values)))
    if any(values[number].null_count for number in key):  # The range of such a row hangs on all its texts.
        return exact_prints(subject, batch, is_stored=is_stored)
    return pa.record_batch({"key": digests([values[number] for number in key], subject.number), "row": rows})


def _values(subject: Subject, batch: Batch, is_stored: bool, *, roughly: bool) -> list[pa.Array]:
    if is_stored:
        return subject.back.found(subject.copy, batch, roughly=roughly)
    with blaming(subject.sink):
        return subject.back.expected(subject.copy, batch, roughly=roughly)


def _key_of(subject: Subject) -> list[int]:
    return [number for number, column in enumerate(subject.copy.columns) if column.name in subject.copy.key]
