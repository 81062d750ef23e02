"""Documents as batches, with the few that do not fit named or set aside. Pure."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import bson
import pyarrow as pa
from bson.errors import InvalidBSON

from qanat.connectors.contract import Reject
from qanat.connectors.formats.bad_records import NULL_REFUSED
from qanat.connectors.mongodb.client import CODEC, Document
from qanat.connectors.mongodb.extended_json import readable_text, shown
from qanat.connectors.mongodb.source.columns import fields_of
from qanat.connectors.mongodb.source.options import MongoSourceOptions
from qanat.connectors.sifting import reject_or_raise
from qanat.data.batch import BATCH_BYTES, Batch
from qanat.data.json_values import Misfit
from qanat.data.table import Table
from qanat.data.types import row_of
from qanat.model.errors import BadRow

_LENIENT = CODEC.with_options(unicode_decode_error_handler="backslashreplace")


class _Garbled(dict[str, Any]):
    """A document with text that is not UTF-8, which the server stores without looking."""


def decode(reply: bytes) -> list[Document]:
    try:
        return bson.decode_all(reply, CODEC)
    except InvalidBSON:
        return list(_one_by_one(reply))


def _one_by_one(reply: bytes) -> Iterator[Document]:
    start = 0
    while start < len(reply):
        encoded = reply[start : start + int.from_bytes(reply[start : start + 4], "little")]
        start += len(encoded)
        try:
            yield bson.decode(encoded, CODEC)
        except InvalidBSON:
            yield _Garbled(bson.decode(encoded, _LENIENT))


class Rows:
    def __init__(self, options: MongoSourceOptions, table: Table, *, hides_id: bool, sets_rows_aside: bool) -> None:
        self._options = options
        self._table = table
        self._row = row_of({column.name: column.type for column in table.columns})
        self._origin = f"collection {options.database}.{options.collection}"
        self._hides_id = hides_id
        self._sets_rows_aside = sets_rows_aside

    def read(self, documents: list[Document], size_bytes: int) -> Iterator[Batch | Reject]:
        step = max(1, len(documents) * BATCH_BYTES // size_bytes)
        for start in range(0, len(documents), step):
            yield from self._sifted(documents[start : start + step])

    def _sifted(self, documents: list[Document]) -> Iterator[Batch | Reject]:
        try:
            batch = Batch.of(self._table, self._arrays(documents)).coming_from(self._origin)
            if batch.nbytes <= 2 * BATCH_BYTES or len(documents) == 1:
                yield batch
                return
        except Misfit as misfit:
            if len(documents) == 1:
                yield self._reject(documents[0], misfit)
                return
        yield from self._sifted(documents[: len(documents) // 2])
        yield from self._sifted(documents[len(documents) // 2 :])

    def _arrays(self, documents: list[Document]) -> list[pa.Array]:
        if _Garbled in set(map(type, documents)):
            raise Misfit("it holds text that is not UTF-8")
        if self._hides_id:
            documents = [{name: value for name, value in each.items() if name != "_id"} for each in documents]
        if self._options.is_flat:
            return [pa.array(list(map(readable_text, documents)), pa.string())]
        arrays = fields_of(documents, self._row, self._options.allow_loss, may_be_verbatim=True)
        for column, values in zip(self._table.columns, arrays, strict=True):
            if values.null_count and not column.nullable:
                raise Misfit(NULL_REFUSED, column.name)
        return arrays

    def _reject(self, document: Document, misfit: Misfit) -> Reject:
        origin = self._origin + (f", _id {shown(document['_id'])}" if "_id" in document else "")
        field = f"field {'.'.join(map(str, misfit.path))}" if misfit.path else None
        fix = misfit.fix or "change the type in the schema, or leave the document out with match.query"
        error = BadRow(misfit.cause, at=field, fix=fix)
        return reject_or_raise(error, self._table.id, origin, readable_text(document), sets_aside=self._sets_rows_aside)
