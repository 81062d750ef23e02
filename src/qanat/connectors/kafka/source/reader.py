"""Reads one share's partitions. They are assigned outright, so no rebalance can move them."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from qanat.connectors.contract import Event, Idle, Mark, Reader, Reject
from qanat.connectors.kafka.client.cluster import Cluster, Offsets, Partition
from qanat.connectors.kafka.client.connecting import new_consumer
from qanat.connectors.kafka.client.errors import MISSING, Troubles, error_in, translated
from qanat.connectors.kafka.source.cursor import NEW_RUN, Cursor
from qanat.connectors.kafka.source.group import GroupOffsets
from qanat.connectors.kafka.source.lookout import Lookout, Sighting
from qanat.connectors.kafka.source.options import KafkaSourceOptions
from qanat.connectors.kafka.source.rows import MALFORMED, TableRows
from qanat.connectors.kafka.source.table import StartMode
from qanat.connectors.kafka.source.work import Work, offsets_from_json
from qanat.data.batch import Batch
from qanat.model.errors import JobError, TransientError, concerning
from qanat.model.json import Json

log = logging.getLogger(__name__)

_WAIT_SECONDS = 0.2
_GATHER_SECONDS = 0.02
_MOST_MESSAGES = 20_000
_REPORT_SECONDS = 60.0


class KafkaReader(Reader):
    def __init__(
        self, options: KafkaSourceOptions, tables: Sequence[TableRows], work: Work, after: Json, is_endless: bool
    ) -> None:
        self._options = options
        self._tables = tables
        self._work = work
        self._is_endless = is_endless
        self._cursor = Cursor(work, after)
        self._cursor.given_up = {topic for topic, _ in self._cursor.offsets if not self._readers_of(topic)}
        self._group = GroupOffsets(options.client, options.group)
        self._consumer: Consumer | None = None
        self._lookout: Lookout | None = None
        self._sighting: Sighting | None = None
        self._assigned: set[Partition] = set()
        self._reported: Json = {}
        self._report_at = 0.0

    def __iter__(self) -> Iterator[Event]:
        try:
            yield from self._read()
        except KafkaException as exception:
            raise translated(error_in(exception)) from None

    def acknowledge(self, position: Json) -> None:
        offsets = offsets_from_json(position["offsets"])
        is_last = not self._is_endless and self._cursor.is_the_end(offsets)
        self._report_skipped(position["skipped"], is_last)
        if self._options.commit_on_checkpoint:
            starts_there = any(table.config.start_mode is StartMode.GROUP_OFFSETS for table in self._tables)
            self._group.commit(offsets, is_needed=is_last and starts_there)

    def close(self) -> None:
        if self._lookout:
            self._lookout.close()
        if self._consumer is not None:
            self._consumer.close()
        self._consumer = None
        self._group.close()

    def _read(self) -> Iterator[Event]:
        cursor, marked = self._cursor, None
        if not (self._is_endless or cursor.unfinished):
            yield Mark(cursor.position)  # Once more, since the last attempt may have died before it told the group.
            return
        consumer, lookout = self._connect()
        while self._is_endless or cursor.unfinished:
            lookout.raise_if_lost()
            self._heed(lookout.sighting)
            self._assign(consumer)
            for run in _runs(self._fetch(consumer), self._work.most_bytes):
                yield from self._batches(run)
                # The first mark comes at once, so that the group learns where a quiet stream started.
                if (position := cursor.position) != marked and (run or self._is_endless):
                    yield Mark(marked := position, cursor.lag())
                elif self._is_endless and lookout.is_answered:
                    yield Idle(cursor.lag())

    def _connect(self) -> tuple[Consumer, Lookout]:
        settings, cluster = self._options.client, Cluster(self._options.client)
        cursor, named = self._cursor, {name for table in self._tables for name in table.config.topics}
        for topic in {topic for topic, _ in cursor.unfinished}:
            with self._concerning(topic):
                if cluster.topic(topic):
                    continue
                if topic in named or not self._is_endless:
                    raise JobError("it has been deleted since this run began", at=f"topic {topic}", fix=NEW_RUN)
                log.warning("topic %s has been deleted, along with any of its messages that were unread", topic)
                cursor.absent.add(topic)
        configs = [table.config for table in self._tables]
        self._lookout = Lookout(
            self._options, configs, cluster, self._work, cursor.unfinished, cursor.absent, self._is_endless
        )
        self._consumer = new_consumer(settings, Troubles(settings.servers), self._options.group)
        return self._consumer, self._lookout

    def _heed(self, sighting: Sighting) -> None:
        if sighting is self._sighting:
            return
        self._sighting, cursor = sighting, self._cursor
        if back := sighting.returned:
            raise TransientError("it is there again", at=f"topic {min(back)}")  # The next attempt looks at its id.
        for topic, seen in sighting.topic_ids.items():
            with self._concerning(topic):
                cursor.see_id(topic, seen)
        cursor.offsets = sighting.found | cursor.offsets
        cursor.see_ends(sighting.ends, sighting.at)
        for partition in cursor.unfinished.keys() & cursor.ends.keys():
            if (now := sighting.ends[partition]) < cursor.ends[partition]:
                cause = f"it ended at offset {cursor.ends[partition]} when this run began, and now ends at {now}"
                raise TransientError(cause, at=str(partition), fix=f"if the brokers have lost messages, {NEW_RUN}")

    def _assign(self, consumer: Consumer) -> None:
        wanted: Offsets = self._cursor.unfinished
        if new := wanted.keys() - self._assigned:
            for topic in {topic for topic, _ in new} & {topic for topic, _ in self._assigned}:
                consumer.list_topics(topic, self._options.client.patience_seconds)  # It has grown since it was seen.
            consumer.incremental_assign([TopicPartition(*partition, wanted[partition]) for partition in new])
        if done := self._assigned - wanted.keys():
            consumer.incremental_unassign([TopicPartition(*partition) for partition in done])
        self._assigned = set(wanted)

    def _fetch(self, consumer: Consumer) -> list[Message]:
        """`consume` waits until it has all that it was asked for, so only the first message is waited for long."""
        most = min(self._work.most_messages or _MOST_MESSAGES, _MOST_MESSAGES)
        messages = consumer.consume(1, _WAIT_SECONDS)
        size = sum(map(len, messages))
        while messages and len(messages) < most and size < self._work.most_bytes:
            room = (self._work.most_bytes - size) * len(messages) // max(size, 1)
            count = max(1, min(most - len(messages), room, 8 * len(messages) + 100))
            messages += (more := consumer.consume(count, _GATHER_SECONDS))
            size += sum(map(len, more))
            if len(more) < count:
                break
        return messages

    def _batches(self, run: Sequence[Message]) -> Iterator[Batch | Reject]:
        by_topic: dict[str, list[Message]] = defaultdict(list)
        for (topic, number, is_data), alike in groupby(run, lambda m: (m.topic(), m.partition(), m.error() is None)):
            partition = Partition(topic or "", number or 0)
            if is_data:
                by_topic[partition.topic] += self._take(partition, list(alike))
            else:
                with self._concerning(partition.topic):
                    for notice in alike:
                        self._take_notice(partition, notice)
        for topic, messages in by_topic.items():
            for table in self._readers_of(topic):
                with concerning(table.id):
                    yield from table.batches(messages, self._cursor.skipped)

    def _readers_of(self, topic: str) -> list[TableRows]:
        return [table for table in self._tables if table.config.reads(topic)]

    def _concerning(self, topic: str) -> AbstractContextManager[None]:
        """If several tables read it, each meets the error in turn."""
        readers = self._readers_of(topic) if topic else []
        return concerning(readers[0].id) if readers else nullcontext()

    def _take(self, partition: Partition, messages: list[Message]) -> list[Message]:
        """Those before the partition's end."""
        after, written_ms = (messages[-1].offset() or 0) + 1, messages[-1].timestamp()[1]
        self._cursor.advance(partition, after, min(written_ms / 1000, time.time()) if written_ms >= 0 else None)
        end = self._cursor.ends.get(partition, after)
        return messages if after <= end else [message for message in messages if (message.offset() or 0) < end]

    def _take_notice(self, partition: Partition, notice: Message) -> None:
        error, offset = notice.error(), notice.offset() or 0
        assert error is not None
        if error.code() == KafkaError._PARTITION_EOF:
            self._cursor.advance(partition, offset)  # Past transaction markers and aborted messages, never seen.
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            cause = f"offset {offset} is no longer there: the messages have expired unread, or the log was cut back"
            raise JobError(cause, at=str(partition), fix=f"{NEW_RUN}, and keep the topic's messages for longer")
        elif error.code() in (*MISSING, KafkaError._UNKNOWN_PARTITION):
            # One broker may not have heard of it yet. If it is gone, the next attempt says so.
            raise TransientError(error.str(), at=str(partition))
        elif partition.topic or error.fatal():  # The others are about the group's coordinator, which is not used.
            raise translated(error, f"{partition}, offset {offset}")

    def _report_skipped(self, skipped: Json, is_last: bool) -> None:
        if skipped != self._reported and (is_last or time.monotonic() >= self._report_at):
            self._reported, self._report_at = skipped, time.monotonic() + _REPORT_SECONDS
            counts = ", ".join(f"{count:,} {reason}" for reason, count in sorted(skipped.items()))
            # Tombstones and notices are a usual part of a change log.
            is_usual = MALFORMED not in skipped and all(table.config.format.holds_changes for table in self._tables)
            log.log(logging.INFO if is_usual else logging.WARNING, "messages that this task has skipped: %s", counts)


def _runs(messages: list[Message], most_bytes: int) -> Iterator[list[Message]]:
    """Messages may turn out far larger than those before them."""
    if len(messages) > 1 and sum(map(len, messages)) > most_bytes * 3 // 2:
        half = len(messages) // 2
        yield from _runs(messages[:half], most_bytes)
        yield from _runs(messages[half:], most_bytes)
    else:
        yield messages
