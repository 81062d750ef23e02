"""What both writers do with a batch: encode it, send it, and name or set aside the rows that cannot pass."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from qanat.connectors.contract import Reject
from qanat.connectors.mongodb.client import Client
from qanat.connectors.mongodb.errors import translating
from qanat.connectors.mongodb.sink.key_index import KeyIndex
from qanat.connectors.mongodb.sink.options import MongoSinkOptions
from qanat.connectors.mongodb.sink.sending import Refusal
from qanat.connectors.mongodb.sink.statements import Statements, statements_of
from qanat.connectors.sifting import sifted
from qanat.data.batch import Batch
from qanat.data.kinds import RowKind
from qanat.data.places import place_of_change
from qanat.model.errors import BadRow, concerning

_UPDATE = [RowKind.UPDATE_BEFORE, RowKind.UPDATE_AFTER]


class Loader:
    def __init__(self, options: MongoSinkOptions, client: Client) -> None:
        self._options = options
        self._client = client
        self._indexed: set[str] = set()
        self.take_reject: Callable[[Reject], None] | None = None

    def encode(self, batch: Batch) -> Iterator[tuple[Batch, list[Statements]]]:
        """The parts that BSON can hold, in order."""
        for outcome in sifted(batch, self._encode, BadRow) if len(batch) else ():
            if not isinstance(outcome, Reject):
                yield outcome
                continue
            row = outcome.content
            assert isinstance(row, Batch)
            try:
                statements_of(row, self._options)
            except BadRow as fault:  # Once more, for its fix.
                self._set_aside(row, fault)

    def refuse(self, batch: Batch, refusal: Refusal) -> Sequence[int]:
        """Returns the rows that it has set aside, which for an update are both halves."""
        rows = _change_at(batch, refusal.row)
        self._set_aside(batch.slice(rows.start, len(rows)), BadRow(refusal.cause))
        return rows

    def _encode(self, batch: Batch) -> tuple[Batch, list[Statements]]:
        statements = statements_of(batch, self._options)
        if batch.table.id not in self._indexed and statements[0].command != "insert" and not self._options.upserts:
            self._index(batch)
        return batch, statements

    def _index(self, batch: Batch) -> None:
        """Nothing says beforehand whether a table will have updates and deletes."""
        namespace, key = self._options.namespace_of(batch.table), self._options.key_of(batch.table)
        with translating(str(namespace)):
            if index := KeyIndex.missing(self._client, namespace, key, may_be_unique=False):
                index.create(self._client)
        self._indexed.add(batch.table.id)

    def _set_aside(self, change: Batch, fault: BadRow) -> None:
        place = place_of_change(change, [name for name in self._options.key if name in change.table.names])
        if self.take_reject is None:
            with concerning(change.table.id):
                raise BadRow(fault.cause, at=place, fix=fault.fix or "correct the row, or set rejects.path in env")
        self.take_reject(Reject(change.table.id, fault.cause, change.origin or place, change))


def _change_at(batch: Batch, row: int) -> range:
    for start in (max(row - 1, 0), row):
        if batch.kinds is not None and batch.kinds[start : start + 2].to_pylist() == _UPDATE:
            return range(start, start + 2)
    return range(row, row + 1)
