"""A batch as the statements of MongoDB's commands `delete`, `update` and `insert`. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.columnar.arrays import BadValue
from qanat.connectors.mongodb.names import is_plain
from qanat.connectors.mongodb.sink.bson_columns import TRUE, ZERO, Values, array, document, encode, string
from qanat.connectors.mongodb.sink.options import MongoSinkOptions
from qanat.data.batch import Batch
from qanat.data.changes import is_removal
from qanat.data.kinds import RowKind
from qanat.data.table import Column
from qanat.model.errors import BadRow

LARGEST_DOCUMENT = 16 << 20
_ADDED_ID_BYTES = 17


class Statements(NamedTuple):
    command: str
    encoded: list[bytes]
    rows: Sequence[int]
    """Each one's place in the batch."""


def statements_of(batch: Batch, options: MongoSinkOptions) -> list[Statements]:
    """In the order in which to send them. Raises `BadRow` if a row cannot be written, without finding out which."""
    if not (options.upserts or has_changes(batch)):
        return [Statements("insert", documents_of(batch, options), range(len(batch)))]
    filters = _filters(batch, options)
    if not has_changes(batch):
        return [Statements("update", _upserts(batch, filters, options), range(len(batch)))]
    removed, written = _outcome(batch.kinds, filters.encoded.to_pylist())
    found = []
    if removed:
        deletes = document(filters.named("q"), ZERO.named("limit")).encoded.take(removed)
        found.append(Statements("delete", deletes.to_pylist(), removed))
    if written:
        own_filters = filters._replace(encoded=filters.encoded.take(written))
        found.append(Statements("update", _upserts(batch.take(pa.array(written)), own_filters, options), written))
    return found


def has_changes(batch: Batch) -> bool:
    return batch.kinds is not None and bool(pc.max(batch.kinds).as_py() != RowKind.INSERT)


def documents_of(batch: Batch, options: MongoSinkOptions) -> list[bytes]:
    return list(_documents(batch, options).encoded.to_pylist())


def _outcome(kinds: pa.Array, keys: Sequence[bytes]) -> tuple[list[int], list[int]]:
    """The rows to delete by, and then those to write. Each key ends as if its changes had been made one by one.

    What a later row deletes is not written, and so any mix of changes takes two commands.
    """
    codes, last_removal, written = kinds.to_pylist(), {}, []
    for row, removes in enumerate(is_removal(kinds).to_pylist()):
        if not removes:
            written.append(row)
        elif codes[row : row + 2] != [RowKind.UPDATE_BEFORE, RowKind.UPDATE_AFTER] or keys[row] != keys[row + 1]:
            last_removal[keys[row]] = row
    return sorted(last_removal.values()), [row for row in written if row > last_removal.get(keys[row], -1)]


def _upserts(batch: Batch, filters: Values, options: MongoSinkOptions) -> list[bytes]:
    """Fields that the table lacks stay as they are."""
    documents = _documents(batch, options)
    if all(map(is_plain, batch.table.names)):
        change = document(documents.named("$set"))
    else:  # `$set` would take a name with a dot for a path.
        merged = array(string("$$ROOT"), document(documents.named("$literal")))
        change = array(document(document(merged.named("$mergeObjects")).named("$replaceWith")))
    return list(document(filters.named("q"), change.named("u"), TRUE.named("upsert")).encoded.to_pylist())


def _filters(batch: Batch, options: MongoSinkOptions) -> Values:
    conditions = []
    for name in options.key_of(batch.table):
        try:
            values = _encoded(batch, batch.table.column(name), allow_loss=False)
        except BadRow as fault:
            raise BadRow(fault.cause, fix="make the column a string: any loss could give two rows one key") from None
        if values.encoded.null_count:
            raise BadRow(f"column {name}: a key cannot be NULL, which would match every document without that field")
        conditions.append(document(values.named("$eq")).named(name))
    return document(*conditions)


def _documents(batch: Batch, options: MongoSinkOptions) -> Values:
    columns = batch.table.columns
    try:
        documents = document(*(_encoded(batch, column, options.allow_loss).named(column.name) for column in columns))
    except BadValue as bad:
        raise BadRow(bad.cause, fix="rename the column") from None
    size = pc.max(pc.binary_length(documents.encoded)).as_py() + (0 if "_id" in batch.table.names else _ADDED_ID_BYTES)
    if size > LARGEST_DOCUMENT:
        raise BadRow(f"its document has {size:,} bytes, and MongoDB holds {LARGEST_DOCUMENT:,}")
    return documents


def _encoded(batch: Batch, column: Column, allow_loss: bool) -> Values:
    try:
        return encode(batch.rows[column.name], column.type, allow_loss)
    except BadValue as bad:
        raise BadRow(f"column {column.name}: {bad.cause}", fix=bad.fix) from None
