"""Brings the documents that are there into line with a change to their table. Each step can be repeated."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import bson
import pyarrow as pa
from pymongo.collection import Collection

from qanat.connectors.formats.columnar.arrays import BadValue
from qanat.connectors.mongodb.client import CODEC, Document
from qanat.connectors.mongodb.names import is_plain
from qanat.connectors.mongodb.sink.bson_columns import document, encode
from qanat.connectors.mongodb.sink.options import MongoSinkOptions
from qanat.data import text
from qanat.data.table import Column, Table
from qanat.data.table_changes import ChangeKind, TableChange
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

_BY_HAND = "change the documents yourself, and resume the job with the source's schema-changes.policy = ignore"


def alter(
    collection: Collection[Document], change: TableChange, sharers: Sequence[Table], options: MongoSinkOptions
) -> None:
    """`sharers` are the other tables that go to this collection."""
    old, new = change.old, change.new
    if change.kind.empties:
        _empty(collection, change, sharers)
    elif old and new and change.kind is ChangeKind.RENAME_COLUMN:
        _rename(collection, old, new, sharers)
    elif old and not new:
        if any(old.name in table.names for table in sharers):
            log.warning("%s keeps the field %s while other tables have it", collection.full_name, old.name)
        else:
            _require_unkeyed(collection, old.name)
            collection.update_many({_path(old): {"$exists": True}}, {"$unset": {old.name: ""}})
    elif new and not old and new.default is not None and not change.is_read_again:
        if sharers:
            fix = f"have this table's rows read again: qanat resume ID --snapshot {change.table.id}"
            raise JobError("it also holds other tables' rows, which must not get the default", fix=fix)
        collection.update_many({_path(new): {"$exists": False}}, {"$set": _default_of(new, options.allow_loss)})


def _empty(collection: Collection[Document], change: TableChange, sharers: Sequence[Table]) -> None:
    if not sharers:
        collection.delete_many({})  # Dropping it would lose its indexes, validator and shards.
    elif change.kind is ChangeKind.TRUNCATE:
        fix = f"delete that table's documents, and then: qanat resume ID --snapshot {change.table.id}"
        raise JobError("it also holds the rows of other tables", at=collection.full_name, fix=fix)
    else:
        log.warning("%s also holds other tables' rows, so it keeps any that the source has lost", collection.full_name)


def _rename(collection: Collection[Document], old: Column, new: Column, sharers: Sequence[Table]) -> None:
    if any(old.name in table.names for table in sharers):
        raise JobError(f"other tables that go to {collection.full_name} still have {old.name}", fix=_BY_HAND)
    _require_unkeyed(collection, old.name)
    has_old = {_path(old): {"$exists": True}}
    if collection.find_one(has_old | {_path(new): {"$exists": True}}, ["_id"]):
        raise JobError(f"documents have a field {new.name} already", fix="remove or rename it, and resume the job")
    collection.update_many(has_old, {"$rename": {old.name: new.name}})


def _require_unkeyed(collection: Collection[Document], name: str) -> None:
    """Documents that lose such a field would clash, with some of them changed and some not."""
    for index in collection.list_indexes():
        if name in index["key"] and (index.get("unique") or name == "_id"):
            fix = "drop that index, or else the collection, and resume the job"
            raise JobError(f"{name} is in the unique index {index['name']}", at=collection.full_name, fix=fix)


def _path(column: Column) -> str:
    if not is_plain(column.name):
        raise JobError(f"MongoDB would take {column.name!r} for a path or an operator", fix=_BY_HAND)
    return column.name


def _default_of(column: Column, allow_loss: bool) -> Document:
    try:
        value = encode(text.parse(pa.array([column.default]), column.type), column.type, allow_loss)
    except BadValue as bad:
        raise JobError(f"the default of {column.name}: {bad.cause}", fix=bad.fix) from None
    return bson.decode(document(value.named(column.name)).encoded[0].as_py(), CODEC)
