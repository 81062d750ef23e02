"""The Kafka source. Prepare turns the start mode into offsets, so that no later attempt looks at it."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from functools import cached_property

from qanat.connectors.contract import Fence, Pace, Reader, Share, Source
from qanat.connectors.kafka.client.cluster import Cluster, Leaders, Offsets, Partition
from qanat.connectors.kafka.source.group import GroupOffsets
from qanat.connectors.kafka.source.options import KafkaSourceOptions
from qanat.connectors.kafka.source.reader import KafkaReader
from qanat.connectors.kafka.source.rows import TableRows
from qanat.connectors.kafka.source.table import StartMode, TopicTable
from qanat.connectors.kafka.source.work import Extent, Work, deal, offsets_to_json
from qanat.connectors.options import SourceSetting
from qanat.data.batch import BATCH_BYTES
from qanat.data.table import Table
from qanat.model.errors import JobError, TransientError
from qanat.model.json import Json
from qanat.model.suggestions import did_you_mean

log = logging.getLogger(__name__)


class KafkaSource(Source):
    def __init__(self, options: KafkaSourceOptions, setting: SourceSetting) -> None:
        self._options = options
        self._is_endless = options.is_endless(setting)
        self._sets_rows_aside = setting.sets_rows_aside
        self._failed = setting.failed_tables
        self._configs = {config.to_table().id: config for config in options.tables}

    def describe(self, fence: Fence | None = None) -> Sequence[Table]:
        tables = [config.to_table() for config in self._options.tables]
        for table in tables:
            with self._failed.guarding(table.id):
                self._rows_of([table])  # A bad Avro or Protobuf schema shows here.
        _ = self._survey
        return [table for table in tables if table.id not in self._failed]

    def divide(self, tables: Sequence[Table], pace: Pace, fence: Fence) -> Sequence[Share]:
        starts, ends, topic_ids = self._survey
        known = defaultdict(list)
        for topic, number in sorted(starts):
            known[topic].append(number)
        backlogs = {partition: ends.get(partition, start) - start for partition, start in starts.items()}
        hands = deal(backlogs, pace.readers, self._is_endless)
        most_records = int(self._options.client.ours.get("max.poll.records", 0))
        return [
            Share(
                asdict(
                    Work(
                        reader,
                        len(hands),
                        offsets_to_json({partition: starts[partition] for partition in hand}),
                        offsets_to_json({partition: ends[partition] for partition in hand if partition in ends}),
                        dict(known) if self._is_endless else {},
                        {topic: topic_ids[topic] for topic, _ in hand if topic in topic_ids},
                        pace.rows_per_mark or most_records or None,
                        min(BATCH_BYTES, pace.bytes_per_mark or BATCH_BYTES),
                    )
                ),
                None if self._is_endless else sum(backlogs[partition] for partition in hand),
            )
            for reader, hand in enumerate(hands)
        ]

    def open(self, tables: Sequence[Table], work: Json, after: Json, fence: Fence) -> Reader:
        return KafkaReader(self._options, self._rows_of(tables), Work.of(work), after, self._is_endless)

    def _rows_of(self, tables: Sequence[Table]) -> list[TableRows]:
        return [
            TableRows(self._configs[table.id], table, self._sets_rows_aside)
            for table in tables
            if table.id not in self._failed
        ]

    @cached_property
    def _survey(self) -> tuple[Offsets, Offsets, dict[str, str]]:
        """Starts, ends and topics' ids. A check finds them too, and so every fault that prepare would."""
        cluster = Cluster(self._options.client)
        starts: Offsets = {}
        ends: Offsets = {}
        readers: dict[str, TopicTable] = {}
        topic_ids: dict[str, str] = {}
        for table_id, config in self._configs.items():
            if table_id in self._failed:
                continue
            with self._failed.guarding(table_id):
                topics = self._topics(cluster, config)
                topic_ids |= cluster.inspect(topics, "Read")
                for topic in topics.keys() & readers.keys():
                    _require_same_range(topic, readers[topic], config)
                partitions = self._led({topic: topics[topic] for topic in topics if topic not in readers})
                extents = self._extents(cluster, partitions)
                own = self._starts(cluster, config, extents, topics)
                if not self._is_endless or config.end_timestamp is not None:
                    ends |= {each: max(end, own[each]) for each, end in _ends(cluster, config, extents).items()}
                starts |= own
                readers = dict.fromkeys(topics, config) | readers
        return starts, ends, topic_ids

    def _topics(self, cluster: Cluster, config: TopicTable) -> dict[str, Leaders]:
        if config.pattern:
            matching = {name: leaders for name, leaders in cluster.topics().items() if config.reads(name)}
            if not matching:
                cause = f"no topic that this account may see matches {config.topic!r}"
                if not (self._is_endless and self._options.discovery_ms > 0):
                    raise JobError(cause, fix="correct the pattern, which must match a whole name")
                log.warning("%s yet", cause)
            return matching
        topics = {}
        for name in config.topics:
            if (leaders := cluster.topic(name)) is None:
                fix = did_you_mean(name, sorted(cluster.topics())) or "create it with kafka-topics.sh --create"
                raise JobError(f"Kafka at {cluster.settings.servers} has no topic {name!r}", fix=fix)
            topics[name] = leaders
        return topics

    def _led(self, topics: dict[str, Leaders]) -> list[Partition]:
        partitions = []
        for topic, leaders in topics.items():
            for number, has_leader in leaders.items():
                partition = Partition(topic, number)
                if has_leader:
                    partitions.append(partition)
                elif self._options.ignore_no_leader_partition:
                    log.warning("%s has no leader, and is left out", partition)
                else:
                    fix = "bring its broker back, or set ignore_no_leader_partition = true to leave it out"
                    raise TransientError("it has no leader", at=str(partition), fix=fix)
        return partitions

    def _extents(self, cluster: Cluster, partitions: list[Partition]) -> dict[Partition, Extent]:
        firsts = cluster.starts(partitions)
        committed = cluster.ends(partitions, self._options.reads_committed)
        ends = cluster.ends(partitions, is_committed=False)
        return {each: Extent(each, firsts[each], committed[each], ends[each]) for each in partitions}

    def _starts(
        self, cluster: Cluster, config: TopicTable, extents: dict[Partition, Extent], topics: dict[str, Leaders]
    ) -> Offsets:
        group, mode = self._options.group, config.start_mode
        uses_group = mode in (StartMode.GROUP_OFFSETS, StartMode.SPECIFIC_OFFSETS)
        # Asking also shows whether the account may use the group at all.
        with closing(GroupOffsets(cluster.settings, group)) as offsets:
            saved = offsets.read(extents) if uses_group or self._options.commit_on_checkpoint else {}
        if mode is StartMode.EARLIEST:
            return {partition: extent.first for partition, extent in extents.items()}
        if not uses_group:
            at_time = cluster.offsets_at(extents, config.start_timestamp or 0) if mode is StartMode.TIMESTAMP else {}
            return {partition: at_time.get(partition, extent.committed_end) for partition, extent in extents.items()}
        listed = config.offsets if mode is StartMode.SPECIFIC_OFFSETS else {}
        for topic, number in listed:
            if number not in topics.get(topic, ()):
                raise JobError("there is no such partition", at=f"start_mode.offsets, {Partition(topic, number)}")
        reset = self._options.client.ours.get("auto.offset.reset")
        return {
            partition: extent.start_at(listed[partition])
            if partition in listed
            else extent.start_of_group(group, saved.get(partition), reset)
            for partition, extent in extents.items()
        }


def _ends(cluster: Cluster, config: TopicTable, extents: dict[Partition, Extent]) -> Offsets:
    ends = {partition: extent.committed_end for partition, extent in extents.items()}
    if config.end_timestamp is None:
        return ends
    if config.end_timestamp > time.time() * 1000:
        log.warning("start_mode.end_timestamp has not come yet, so %s is read up to its present end", config.topic)
    at_time = cluster.offsets_at(extents, config.end_timestamp)
    return {partition: min(end, at_time.get(partition, end)) for partition, end in ends.items()}


def _require_same_range(topic: str, first: TopicTable, other: TopicTable) -> None:
    ranges = [(each.start_mode, each.start_timestamp, each.end_timestamp, each.offsets) for each in (first, other)]
    if ranges[0] != ranges[1]:
        fix = "give them the same start_mode options, or a source each"
        raise JobError("two tables read it, from or up to different places", at=f"topic {topic}", fix=fix)
