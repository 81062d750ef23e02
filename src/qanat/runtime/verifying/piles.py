"""Rows kept in a temporary file, and dealt out by key until each part is small enough to compare in memory."""

from __future__ import annotations

import os
import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.batch import BATCH_BYTES, Batch
from qanat.data.digests import part_of
from qanat.data.lists import parents_of
from qanat.data.table import Table
from qanat.model.errors import TransientError

PART_ROWS = 200_000
_HANDS = 16
_DEALING_BYTES = 4 * BATCH_BYTES
_KEY_BYTES = range(2, 16)
"""The first two chose the range, so they are alike where few ranges differ."""


class Shelf:
    """One file for any number of piles, and for two threads."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(max_size=BATCH_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()

    def put(self, parts: tuple[pa.RecordBatch, pa.RecordBatch]) -> int:
        try:
            with self._lock:
                offset = self._file.seek(0, os.SEEK_END)
                pickle.dump(parts, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
        except OSError as error:
            cause = f"cannot write a temporary file: {error.strerror}"
            raise TransientError(cause, fix="free some space, or set TMPDIR") from None
        return offset

    def get(self, offset: int) -> tuple[pa.RecordBatch, pa.RecordBatch]:
        with self._lock:
            self._file.seek(offset)
            rows, prints = pickle.load(self._file)
        return rows, prints

    def close(self) -> None:
        with self._lock, suppress(OSError):  # What could not be written has been told.
            self._file.close()


class _Entry(NamedTuple):
    table: Table
    offset: int
    last_place: int


@dataclass(frozen=True)
class Printed:
    batch: Batch
    prints: pa.RecordBatch
    """Those of `ranges.prints_of`, and each row's `place` in its side's reading, and whether it was `rejected`."""

    def filter(self, is_kept: pa.Array) -> Printed:
        return Printed(self.batch.filter(is_kept), self.prints.filter(is_kept))


class Pile:
    """Rows in the order of their places."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._entries: list[_Entry] = []
        self.rows = 0

    def add(self, printed: Printed) -> None:
        if len(batch := printed.batch):
            offset = self._shelf.put((batch.rows, printed.prints))
            self._entries.append(_Entry(batch.table, offset, printed.prints["place"][-1].as_py()))
            self.rows += len(batch)

    def __iter__(self) -> Iterator[Printed]:
        return map(self._load, self._entries)

    def at(self, places: pa.Array, times: pa.Array | None = None) -> Iterator[Printed]:
        """The rows at these places, in the pile's order, and each so many times."""
        order = pc.sort_indices(places)
        places, times = places.take(order), pa.repeat(1, len(places)) if times is None else times.take(order)
        ends = pc.search_sorted(
            places, pa.array([entry.last_place for entry in self._entries], pa.int64()), side="right"
        )
        start = 0
        for entry, end in zip(self._entries, ends.to_pylist(), strict=True):
            if end > start:
                printed = self._load(entry)
                rows = pc.search_sorted(printed.prints["place"], places[start:end])
                for some in _repeated(rows, times[start:end], most=len(printed.batch)):
                    yield Printed(printed.batch.take(some), printed.prints.take(some))
            start = end

    def dealt(self, key_byte: int, shelf: Shelf, on_progress: Callable[[], None]) -> list[Pile]:
        hands = [Pile(shelf) for _ in range(_HANDS)]
        for printed in self._joined():
            on_progress()
            hand_of = pc.modulo(part_of(printed.prints["key"], pa.uint8(), key_byte), _HANDS)
            for number, hand in enumerate(hands):
                hand.add(printed.filter(pc.equal(hand_of, number)))
        return hands

    def _joined(self) -> Iterator[Printed]:
        """Or else each dealing would leave smaller crumbs."""
        run: list[Printed] = []
        size = 0
        for printed in self:
            if run and (size > _DEALING_BYTES or not _are_alike(run[0].batch, printed.batch)):
                yield _as_one(run)
                run, size = [], 0
            run.append(printed)
            size += printed.batch.nbytes + printed.prints.nbytes
        if run:
            yield _as_one(run)

    def _load(self, entry: _Entry) -> Printed:
        rows, prints = self._shelf.get(entry.offset)
        return Printed(Batch(entry.table, rows), prints)


def parts_of(piles: Sequence[Pile], on_progress: Callable[[], None], depth: int = 0) -> Iterator[Sequence[Pile]]:
    """Smaller piles for these, such that a key's rows stay together. Each is good until the next is asked for."""
    rows = sum(pile.rows for pile in piles)
    if rows <= PART_ROWS or depth == len(_KEY_BYTES):
        yield piles
        return
    with closing(Shelf()) as shelf:
        for hands in zip(*(pile.dealt(_KEY_BYTES[depth], shelf, on_progress) for pile in piles), strict=True):
            if (its_rows := sum(hand.rows for hand in hands)) == rows:  # They all have one key.
                yield hands
            elif its_rows:
                yield from parts_of(hands, on_progress, depth + 1)


def _are_alike(one: Batch, other: Batch) -> bool:
    return one.table is other.table and bool(one.rows.schema == other.rows.schema)


def _as_one(run: Sequence[Printed]) -> Printed:
    rows = pa.concat_batches([each.batch.rows for each in run])
    return Printed(Batch(run[0].batch.table, rows), pa.concat_batches([each.prints for each in run]))


def _repeated(rows: pa.Array, times: pa.Array, most: int) -> Iterator[pa.Array]:
    while len(rows):
        now = pc.min_element_wise(times, max(1, most // len(rows)))
        yield rows.take(parents_of(now.cast(pa.int32())))
        is_owed = pc.greater(times, now)
        rows, times = rows.filter(is_owed), pc.subtract(times, now).filter(is_owed)
