"""Writes batches, and names or sets aside the rows that cannot be written."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.contract import FlushingWriter, Reject
from qanat.connectors.elasticsearch.client.cluster import Cluster
from qanat.connectors.elasticsearch.sink.actions import Actions, actions_of
from qanat.connectors.elasticsearch.sink.bulk import Bulk
from qanat.connectors.elasticsearch.sink.documents import DocumentMaker
from qanat.connectors.elasticsearch.sink.options import ElasticsearchSinkOptions
from qanat.connectors.elasticsearch.sink.targets import Targets
from qanat.connectors.sifting import sifted
from qanat.data.batch import Batch
from qanat.data.places import place_of_change
from qanat.data.table import Table
from qanat.model.errors import BadRow

_INDEXES_REMEMBERED = 1000


class DocumentWriter(FlushingWriter):
    def __init__(self, options: ElasticsearchSinkOptions) -> None:
        self._options = options
        self._cluster = Cluster(options)
        self._targets = Targets(self._cluster, options.schema_save_mode)
        self._bulk = Bulk(self._cluster, options.max_batch_size, options.max_retry_count)
        self._makers: dict[str, Callable[[str], DocumentMaker]] = {}
        self._take: Callable[[Reject], None] | None = None

    def set_rows_aside(self, take: Callable[[Reject], None]) -> None:
        self._take = take

    def write(self, batch: Batch) -> None:
        if not len(batch):
            return
        if (table := batch.table).id not in self._makers:
            self._makers[table.id] = lru_cache(_INDEXES_REMEMBERED)(partial(self._maker_for, table))
        encode = partial(actions_of, options=self._options, maker_for=self._makers[table.id])
        for part in sifted(batch, encode, BadRow):
            if isinstance(part, Actions):
                self._send(part)
            elif self._take:
                self._take(part)
            elif isinstance(part.content, Batch):
                try:
                    encode(part.content)  # A reject has no fix.
                except BadRow as error:
                    raise self._bad_row(part.content, error.at, error.cause, error.fix) from None

    def flush(self) -> None:
        """Nothing is held, and the cluster has logged each row before it answered."""

    def close(self) -> None:
        self._cluster.close()

    def _maker_for(self, table: Table, index: str) -> DocumentMaker:
        return DocumentMaker(table, self._targets.ready(index, table), allows_loss=self._options.allow_loss)

    def _send(self, actions: Actions) -> None:
        """An update that moves a row deletes the old document only once the new one has been taken."""
        rows, start = pc.indices_nonzero(actions.lines.is_valid()).cast(pa.int64()), 0
        owed: list[int] = []
        for move in actions.moves() if self._take else ():
            place = pc.index(rows, move, start).as_py()
            run = pa.concat_arrays([pa.array(owed, pa.int64()), rows[start:place], rows[place + 1 : place + 2]])
            owed = [] if move + 1 in self._send_rows(actions, run) else [move]
            start = place + 2
        self._send_rows(actions, pa.concat_arrays([pa.array(owed, pa.int64()), rows[start:]]))

    def _send_rows(self, actions: Actions, rows: pa.Array) -> set[int]:
        """Gives those that were set aside."""
        refused = set()
        for row, fault in self._bulk.send(actions, rows):
            first = row - 1 if actions.starts_an_update(row - 1) else row
            change, (index, id_) = actions.batch.slice(first, row - first + 1), actions.document_of(row)
            place = f"index {index}" if id_ is None else f"index {index}, document {id_}"
            if not self._take:
                raise self._bad_row(change, place, fault.words, "correct the row, or the index's mapping")
            self._take(Reject(change.table.id, f"{place}: {fault.words}", change.origin, change))
            refused.add(row)
        return refused

    def _bad_row(self, change: Batch, place: object, cause: str, fix: str | None) -> BadRow:
        row = place_of_change(change, self._options.key_columns(change.table))
        return BadRow(cause, at=f"{row}, {place}" if place else row, fix=fix)
