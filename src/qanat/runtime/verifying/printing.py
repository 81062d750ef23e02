"""From either side's rows to their prints."""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa

from qanat.data.batch import Batch, EncodedBatch
from qanat.runtime.connectors import blaming
from qanat.runtime.verifying.ranges import prints_of, rough_prints_of
from qanat.runtime.verifying.subjects import Subject


def exact_prints(subject: Subject, batch: Batch, *, is_stored: bool) -> pa.RecordBatch:
    if is_stored:
        texts = subject.back.found(subject.copy, batch)
    else:
        with blaming(subject.sink):
            texts = subject.back.expected(subject.copy, batch)
    return prints_of(texts, _key_of(subject), subject.number)


def quick_prints(subject: Subject, batch: Batch, *, is_stored: bool) -> pa.RecordBatch:
    """Rows that print alike are equal. Those that do not may be too, which only `exact_prints` can tell.

    Between like servers only the key is decoded, which halves the work.
    """
    key = _key_of(subject)
    if not (subject.is_direct and subject.copy.is_twin and key and isinstance(batch, EncodedBatch) and batch.layout):
        return exact_prints(subject, batch, is_stored=is_stored)
    count = key[-1] + 1
    first = Batch.of(replace(batch.table, columns=batch.table.columns[:count]), batch.layout.decode_first(count))
    texts = subject.back.found(subject.copy, first)
    if any(texts[number].null_count for number in key):  # The range of such a row hangs on all its values.
        return exact_prints(subject, batch, is_stored=is_stored)
    return rough_prints_of([texts[number] for number in key], batch.data, batch.layout.row_sizes, subject.number)


def _key_of(subject: Subject) -> list[int]:
    return [number for number, column in enumerate(subject.copy.columns) if column.name in subject.copy.key]
