"""The options of the Kafka source."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Self

from pydantic import Field, model_validator

from qanat.connectors.contract import Source
from qanat.connectors.extras import needing
from qanat.connectors.kafka.options import (
    ClientOptions,
)
from qanat.connectors.kafka.source.table import TopicTable
from qanat.connectors.options import OptionError, SourceOptions, SourceSetting
from qanat.data.table import Table


class KafkaSourceOptions(TopicTable, ClientOptions, SourceOptions):
    """Reads Kafka topics: up to their present ends in a batch job, and for ever in a streaming one."""

    tables_configs: list[TopicTable] | None = Field(
        None, min_length=1, description="Several tables, each with its own `topic`, `schema`, format and start."
    )
    group: str = Field(
        "SeaTunnel-Consumer-Group", alias="consumer.group", min_length=1, description="Whose offsets are read and kept."
    )
    commit_on_checkpoint: bool = Field(True, description="Commit the group's offsets after each checkpoint.")
    discovery_ms: int = Field(
        30_000,
        alias="partition-discovery.interval-millis",
        description="How often a streaming job looks for new partitions and topics. -1: never.",
    )
    ignore_no_leader_partition: bool = Field(
        False, description="Leave out, with a warning, a partition that has no leader when the run starts."
    )

    old_names: ClassVar[dict[str, str]] = {"table_list": "tables_configs"}
    without_effect: ClassVar[dict[str, str]] = TopicTable.without_effect | {
        "poll.timeout": "Messages are passed on as they come.",
        "reader_cache_queue_size": "Read-ahead is bounded in bytes.",
    }
    adjustable: ClassVar[frozenset[str]] = frozenset(
        {
            "bootstrap.servers",
            "kafka.config",
            "commit_on_checkpoint",
            "format_error_handle_way",
            "partition-discovery.interval-millis",
        }
    )

    @cached_property
    def tables(self) -> Sequence[TopicTable]:
        """An entry that does not say what a bad message does follows the block, where a resume may change it."""
        inherited = {"on_bad_message": self.on_bad_message}
        return [
            entry if "on_bad_message" in entry.model_fields_set else entry.model_copy(update=inherited)
            for entry in self.tables_configs or ()
        ] or [self]

    @property
    def reads_committed(self) -> bool:
        return self.client.consumer.get("isolation.level") != "read_uncommitted"

    def is_endless(self, setting: SourceSetting) -> bool:
        return setting.is_streaming and any(table.end_timestamp is None for table in self.tables)

    def declared_tables(self, setting: SourceSetting) -> Sequence[Table]:
        return [table.to_table() for table in self.tables]

    def build(self, setting: SourceSetting) -> Source:
        with needing("kafka", "the Kafka source"):
            from qanat.connectors.kafka.source.source import KafkaSource

        return KafkaSource(self, setting)

    def slow_imports(self) -> list[str]:
        return ["qanat.connectors.kafka.source.source"]

    def summary(self) -> str:
        return f"{'; '.join(table.topic or '' for table in self.tables)} at {self.bootstrap_servers}"

    def warnings(self) -> list[OptionError]:
        if self.tables_configs is None:
            return super().warnings()
        own = self.model_fields_set - {"on_bad_message"}
        stray = [field.alias or name for name, field in TopicTable.model_fields.items() if name in own]
        ignored = [
            OptionError(f"{name} has no effect here", name, fix="set it in each table's entry") for name in stray
        ]
        return ClientOptions.warnings(self) + ignored

    @model_validator(mode="after")
    def _check_tables(self) -> Self:
        if (self.topic is None) == (self.tables_configs is None):
            raise OptionError("the Kafka source takes either a topic or tables_configs", code="API-02")
        seen = set()
        for index, table in enumerate(self.tables):
            place = ("tables_configs", index) if self.tables_configs else ("topic",)
            if not (table.topic if table.pattern else table.topics):
                raise OptionError("a table needs a topic", *place, code="API-02")
            if (name := table.to_table().id) in seen:
                raise OptionError(f"two tables are named {name!r}", *place, fix="give each a schema.table of its own")
            seen.add(name)
        return self
