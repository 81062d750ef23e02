"""A table's rows as records for Kafka: each one's topic, partition, key and value. Pure."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from confluent_kafka import murmur2

from qanat.connectors.kafka.formats import FIXED_COLUMNS, encoder_of
from qanat.connectors.kafka.options import TOPIC_RULE, Format, is_topic_name
from qanat.connectors.kafka.sink.options import KafkaSinkOptions
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.changes import is_removal
from qanat.data.table import Table, TablePath
from qanat.model.errors import JobError

log = logging.getLogger(__name__)

ANY_PARTITION = -1
"""The client chooses: by the key's murmur2, as Java does, or else in turn."""

_NATIVE = {column.name: column for column in FIXED_COLUMNS[Format.NATIVE]}

Parts = dict[str, pa.Array]


def records_for(topic: str, parts: Parts) -> Batch:
    """Records are a batch whose table is named for their topic: value, key, partition, and perhaps time and headers."""
    return Batch.of(Table(TablePath(None, None, topic), tuple(_NATIVE[name] for name in parts)), list(parts.values()))


class RecordMaker:
    def __init__(self, options: KafkaSinkOptions, table: Table) -> None:
        options.check_table(table)
        self._options = options
        self._table = table
        self._topic_parts = options.topic_parts(table)
        self._key_table = replace(table, columns=tuple(map(table.column, options.key_columns(table))))
        self._values = None if options.format in FIXED_COLUMNS else encoder_of(options, table)
        self._keys = encoder_of(options, self._key_table, is_key=True) if self._key_table.columns else None
        self._may_warn_of_removals = not options.format.holds_changes

    @property
    def fixed_topic(self) -> str | None:
        return self._topic_parts[0] if len(self._topic_parts) == 1 else None

    def records(self, batch: Batch, partitions_of: Callable[[str], int]) -> Iterator[Batch]:
        self._warn_of_removals(batch)
        for topic, rows in self._by_topic(batch):
            parts = self._contents(rows)
            parts["partition"] = self._partitions(rows, parts, partitions_of(topic)).cast(pa.int32())
            yield records_for(topic, parts | self._extras(rows))

    def _by_topic(self, batch: Batch) -> list[tuple[str, Batch]]:
        if self.fixed_topic:
            return [(self.fixed_topic, batch)]
        parts = [self._topic_part(batch, part) if place % 2 else part for place, part in enumerate(self._topic_parts)]
        topics = text.joined(*parts)
        names = pc.unique(topics).to_pylist()
        for name in names:
            if name is None or not is_topic_name(name) or name == self._options.commit_topic:
                cause = f"a row's topic would be {'NULL' if name is None else repr(name[:80])}"
                raise JobError(cause, at=f"table {self._table.id}", fix=f"correct it with a transform: {TOPIC_RULE}")
        return [(name, batch.filter(pc.equal(topics, name))) for name in names]

    def _topic_part(self, batch: Batch, column: str) -> pa.Array:
        try:
            return text.render(batch.rows[column])
        except pa.ArrowException:
            raise JobError("its values cannot name topics", at=f"table {self._table.id}, column {column}") from None

    def _contents(self, batch: Batch) -> Parts:
        if self._values is None:
            values, keys = batch.rows["value"], batch.rows["key"]
        else:
            values, keys = self._values.encode(batch), pa.nulls(len(batch), pa.binary())
        if self._keys:
            keys = self._keys.encode(Batch.of(self._key_table, [batch.rows[name] for name in self._key_table.names]))
        return {"value": values.cast(pa.binary()), "key": keys.cast(pa.binary())}

    def _partitions(self, batch: Batch, made: Parts, count: int) -> pa.Array:
        options = self._options
        if options.partition is not None:
            return pa.repeat(options.partition, len(batch))
        if options.assign_partitions:
            return _assigned(made["value"], made["key"], options.assign_partitions, count)
        if options.format is Format.NATIVE:
            return pc.fill_null(batch.rows["partition"], ANY_PARTITION)
        if options.format.holds_changes and not self._keys:  # One partition keeps the whole table in order.
            return pa.repeat(zlib.crc32(self._table.id.encode()) % count, len(batch))
        if options.format is Format.COMPATIBLE_DEBEZIUM_JSON:  # Likewise for a table that has no key.
            return pc.if_else(made["key"].is_null(), 0, ANY_PARTITION)
        return pa.repeat(ANY_PARTITION, len(batch))

    def _extras(self, batch: Batch) -> Parts:
        if self._options.format is not Format.NATIVE:
            return {}
        return {"timestamp": pc.fill_null(batch.rows["timestamp"], 0), "headers": batch.rows["headers"]}

    def _warn_of_removals(self, batch: Batch) -> None:
        if self._may_warn_of_removals and batch.kinds is not None and is_removal(batch.kinds).true_count:
            self._may_warn_of_removals = False
            words = "table %s: in %s, deleted and replaced rows look like new ones; debezium_json tells them apart"
            log.warning(words, self._table.id, self._options.format)


def _assigned(values: pa.Array, keys: pa.Array, texts: list[str], count: int) -> pa.Array:
    hashed = pc.fill_null(pc.coalesce(keys, values), b"").to_pylist()
    partitions = pa.array([len(texts) + murmur2(each, count - len(texts)) for each in hashed], pa.int64())
    for number, wanted in reversed(list(enumerate(texts))):
        partitions = pc.if_else(pc.fill_null(pc.match_substring(values, wanted), False), number, partitions)
    return partitions
