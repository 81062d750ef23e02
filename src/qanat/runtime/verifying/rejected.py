"""The rows that targets have refused, as the job's rejects record them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.batch import Batch
from qanat.data.digests import digests, part_of
from qanat.model.confinement import Confinement
from qanat.model.errors import JobError
from qanat.plan.model import Plugin, Settings
from qanat.runtime.connectors import blaming
from qanat.runtime.rejects import row_data_of
from qanat.runtime.verifying.subjects import Subject

_TELLING = ("rejected_by", "source_table", "row_data")
_RECORDS_AT_ONCE = 1000


class Rejected:
    def __init__(self, settings: Settings, subjects: Sequence[Subject]) -> None:
        hashes = [_hashes(columns).unique() for columns in _records(settings, subjects)]
        self._known = pa.chunked_array(hashes, pa.uint64()).unique().sort()

    def among(self, sink: Plugin, batch: Batch) -> pa.Array:
        if not len(self._known):
            return pa.repeat(False, len(batch))
        wanted = _hashes([pa.repeat(sink.label, len(batch)), pa.repeat(batch.table.id, len(batch)), row_data_of(batch)])
        return pc.not_equal(pc.search_sorted(self._known, wanted), pc.search_sorted(self._known, wanted, side="right"))


def _hashes(columns: Sequence[pa.Array]) -> pa.Array:
    return part_of(digests(columns), pa.uint64())


def _records(settings: Settings, subjects: Sequence[Subject]) -> Iterator[list[pa.Array]]:
    if settings.rejects_table:
        for back, sink in {subject.back: subject.sink for subject in subjects}.items():
            with blaming(sink):
                for batch in back.rejects(settings.rejects_table):
                    if set(_TELLING) <= set(batch.table.names):
                        yield [batch.rows[name].cast(pa.string()) for name in _TELLING]
    elif settings.rejects_path:
        records = _in_folder(Path(settings.rejects_path))
        while some := list(islice(records, _RECORDS_AT_ONCE)):
            yield [pa.array(values, pa.string()) for values in zip(*some, strict=True)]


def _in_folder(folder: Path) -> Iterator[list[bytes]]:
    for path in filter(Path.is_file, folder.glob("*.json")):
        Confinement.from_environment().require_path(path.absolute(), at="env.rejects.path")
        try:
            with path.open("rb") as lines:
                for line in lines:
                    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):  # No record.
                        record = json.loads(line)
                        yield [record[name].encode() for name in _TELLING]
        except OSError as error:
            raise JobError(f"cannot read {path}: {error.strerror}", at="env.rejects.path") from None
