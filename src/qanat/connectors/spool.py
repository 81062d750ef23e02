"""Batches set aside in a temporary file, so that a lock or a transaction is held only briefly."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

import pyarrow as pa

from qanat.data.batch import BATCH_BYTES, Batch
from qanat.data.table import Table
from qanat.model.errors import TransientError


class Spool:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(max_size=4 * BATCH_BYTES)  # noqa: SIM115
        self._labels: list[tuple[Table, str]] = []

    def add(self, batch: Batch) -> None:
        # Concatenating copies a slice out of its parent, which pickle would otherwise write whole.
        kinds = None if batch.kinds is None else pa.concat_arrays([batch.kinds])
        try:
            pickle.dump(([pa.concat_arrays([column]) for column in batch.rows.columns], kinds), self._file)
        except OSError as error:
            raise TransientError(
                f"cannot write a temporary file: {error.strerror}", fix="free some space, or set TMPDIR"
            ) from None
        self._labels.append((batch.table, batch.origin))

    def drain(self) -> Iterator[Batch]:
        labels, self._labels = self._labels, []
        self._file.seek(0)
        for table, origin in labels:
            yield Batch.of(table, *pickle.load(self._file)).coming_from(origin)
        self._file.seek(0)
        self._file.truncate()

    def close(self) -> None:
        self._file.close()
