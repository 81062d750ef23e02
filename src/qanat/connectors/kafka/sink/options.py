"""The options of the Kafka sink."""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import StrEnum
from typing import ClassVar, Self

from pydantic import Field, model_validator

from qanat.connectors.contract import Delivery, Guarantee, Sink
from qanat.connectors.extras import needing
from qanat.connectors.kafka.formats import FIXED_COLUMNS
from qanat.connectors.kafka.options import (
    COMMIT_TOPIC,
    TOPIC_RULE,
    ClientOptions,
    Format,
    FormatOptions,
    is_topic_name,
)
from qanat.connectors.options import OptionError, SinkOptions
from qanat.connectors.placeholders import fill, fill_list
from qanat.data.table import DEFAULT_PATH, Table
from qanat.model.errors import JobError
from qanat.model.suggestions import suggest

_PLACEHOLDER = re.compile(r"\$\{([^}]*)\}")
_ANY_TABLE = Table(DEFAULT_PATH, ())
_NOT_WRITTEN = ("offset", "timestampType", "topic")


class Semantics(StrEnum):
    NON = "NON"
    AT_LEAST_ONCE = "AT_LEAST_ONCE"
    EXACTLY_ONCE = "EXACTLY_ONCE"


class KafkaSinkOptions(FormatOptions, ClientOptions, SinkOptions):
    """Writes each row to Kafka as one message."""

    topic: str | None = Field(
        None, description="The topic. `${table_name}` and its like are filled, and `${column}` is that column's value."
    )
    semantics: Semantics = Field(
        Semantics.NON, description="`EXACTLY_ONCE` writes in transactions. The other two give at least once."
    )
    transaction_prefix: str = Field(
        "qanat", min_length=1, description="The start of each transactional id, on which a grant can be given."
    )
    commit_topic: str = Field(COMMIT_TOPIC, description="`EXACTLY_ONCE`: the compacted topic that holds checkpoints.")
    key_fields: list[str] = Field([], alias="partition_key_fields", description="The columns that make the key.")
    partition: int | None = Field(None, ge=0, lt=2**31, description="The one partition to write to.")
    assign_partitions: list[str] = Field(
        [], description="A message that holds the n-th text goes to partition n. The rest share the other partitions."
    )

    adjustable: ClassVar[frozenset[str]] = frozenset({"bootstrap.servers", "kafka.config"})

    def topic_parts(self, table: Table) -> list[str]:
        """Texts, with the name of a column between each two."""
        return _PLACEHOLDER.split(fill(self.topic or "${topic}", table))

    def key_columns(self, table: Table) -> list[str]:
        """A row's changes stay in order only within a partition, so changes are keyed unless the job says otherwise."""
        if self.key_fields or self.partition is not None or not self.format.holds_changes:
            return fill_list(self.key_fields, table)
        return list(table.primary_key.columns) if table.primary_key else []

    def check_table(self, table: Table) -> None:
        parts, at = self.topic_parts(table), f"table {table.id}"
        for option, names in (("topic", parts[1::2]), ("partition_key_fields", self.key_columns(table))):
            for name in names:
                if name not in table.names:
                    raise JobError(f"it has no column {name!r} for {option}", at=at, fix=suggest(name, table.names))
        if len(parts) == 1 and not is_topic_name(parts[0]):
            raise JobError(f"{parts[0]!r} is no topic: {TOPIC_RULE}", at=at, fix="rename the table, or set the topic")
        for needed in FIXED_COLUMNS.get(self.format, ()):
            is_there = needed.name in table.names and table.column(needed.name).type == needed.type
            if not is_there and needed.name not in _NOT_WRITTEN:
                raise JobError(f"the format {self.format} needs a column {needed.name!r} of type {needed.type}", at=at)

    def table_check(self) -> Callable[[Table], object]:
        return self.check_table

    def must_hold_checkpoint(self) -> bool:
        return self.semantics is Semantics.EXACTLY_ONCE

    def guarantee(self, may_hold_checkpoint: bool) -> Guarantee:
        if self.must_hold_checkpoint() and may_hold_checkpoint:
            reason = f"messages commit with their checkpoint, in {self.commit_topic}, for readers with read_committed"
            return Guarantee(Delivery.EXACTLY_ONCE, reason)
        reason = "what followed the last checkpoint is sent again after a crash; semantics = EXACTLY_ONCE prevents that"
        return Guarantee(Delivery.AT_LEAST_ONCE, reason)

    def build(self) -> Sink:
        with needing("kafka", "the Kafka sink"):
            from qanat.connectors.kafka.sink.sink import KafkaSink

        return KafkaSink(self)

    def slow_imports(self) -> list[str]:
        return ["qanat.connectors.kafka.sink.sink"]

    def summary(self) -> str:
        return f"{self.topic or 'the topic of each row'} at {self.bootstrap_servers}"

    def warnings(self) -> list[OptionError]:
        found = super().warnings()
        if (acks := self.client.producer.get("acks")) in ("0", "1"):
            effect = "is ignored in transactions" if self.must_hold_checkpoint() else "loses messages if a broker fails"
            found.append(OptionError(f"acks = {acks} {effect}", "kafka.config", "acks", fix="remove it"))
        texts = self.topic_parts(_ANY_TABLE)[::2]
        if len(texts) > 2 or (len(texts) == 2 and any(texts)):
            cause = "the whole of this names the topic, where SeaTunnel takes the first column's value alone"
            found.append(OptionError(cause, "topic"))
        return found

    @model_validator(mode="after")
    def _check_topics(self) -> Self:
        if self.topic is None and self.format is not Format.COMPATIBLE_DEBEZIUM_JSON:
            raise OptionError("the Kafka sink needs a topic", code="API-02")
        for option, name in (("topic", self.topic), ("commit_topic", self.commit_topic)):
            if name is not None and not is_topic_name(_PLACEHOLDER.sub("x", name) if option == "topic" else name):
                raise OptionError(f"{name!r} is no topic: {TOPIC_RULE}", option)
        if self.topic == self.commit_topic:
            raise OptionError("rows cannot go to the topic that holds checkpoints", "topic")
        return self

    @model_validator(mode="after")
    def _check_routing(self) -> Self:
        if self.partition is not None and self.key_fields:
            raise OptionError("partition excludes partition_key_fields", "partition", fix="remove one", code="API-02")
        if self.format in FIXED_COLUMNS and self.key_fields:
            raise OptionError(f"in the format {self.format}, the column `key` is the key", "partition_key_fields")
        return self
