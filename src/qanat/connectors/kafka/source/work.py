"""Who reads which partition, from where and up to where. Pure. `Work` is stored, so fields are only ever added."""

from __future__ import annotations

import logging
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

from qanat.connectors.kafka.client.cluster import Offsets, Partition
from qanat.model.errors import JobError
from qanat.model.json import Json

log = logging.getLogger(__name__)


def offsets_to_json(offsets: Mapping[Partition, int]) -> dict[str, int]:
    return {f"{topic}-{number}": offset for (topic, number), offset in offsets.items()}


def offsets_from_json(stored: Mapping[str, int]) -> Offsets:
    keys = ((key.rpartition("-"), offset) for key, offset in stored.items())
    return {Partition(topic, int(number)): offset for (topic, _, number), offset in keys}


@dataclass(frozen=True)
class Work:
    reader: int
    readers: int
    starts: dict[str, int]
    ends: dict[str, int]
    """Of the partitions that have one."""
    known: dict[str, list[int]]
    """Every partition that prepare gave to some reader."""
    topic_ids: dict[str, str]
    most_messages: int | None
    most_bytes: int

    @staticmethod
    def of(stored: Json) -> Work:
        return Work(**stored)

    def adopts(self, partition: Partition) -> bool:
        """Whether this is the one reader of a partition that came later. Readers agree on that without a word."""
        is_new = partition.number not in self.known.get(partition.topic, ())
        return is_new and (zlib.crc32(partition.topic.encode()) + partition.number) % self.readers == self.reader


def deal(backlogs: Mapping[Partition, int], readers: int, is_endless: bool) -> list[list[Partition]]:
    """A stream's readers get equal numbers of partitions, and a batch job's about equal numbers of messages."""
    hands: list[list[Partition]] = [[] for _ in range(max(1, min(readers, len(backlogs))))]
    loads = [0] * len(hands)
    for partition in sorted(backlogs, key=lambda partition: (-backlogs[partition], partition)):
        lightest = loads.index(min(loads))
        hands[lightest].append(partition)
        loads[lightest] += 1 if is_endless else backlogs[partition] + 1
    return hands


@dataclass(frozen=True)
class Extent:
    """The offsets that a partition holds now."""

    partition: Partition
    first: int
    committed_end: int
    end: int

    def start_at(self, offset: int) -> int:
        if not self.first <= offset <= self.end:
            cause = f"start_mode.offsets says {offset}, {self._outside}"
            raise JobError(cause, at=str(self.partition), fix="choose an offset in that range")
        return offset

    def start_of_group(self, group: str, offset: int | None, reset: str | None) -> int:
        """`reset` is the user's auto.offset.reset. Only that lets a run pass over messages that have expired."""
        if offset is not None and self.first <= offset <= self.end:
            return offset
        cause = f"the group {group} " + ("has no offset" if offset is None else f"is at {offset}, {self._outside}")
        if reset == "none" or (offset is not None and reset is None):
            fix = "choose another start_mode, or set auto.offset.reset to earliest or latest in kafka.config"
            raise JobError(cause, at=str(self.partition), fix=fix)
        if offset is not None:
            log.warning("%s: %s; auto.offset.reset starts it at the %s", self.partition, cause, reset)
        return self.committed_end if reset == "latest" else self.first

    @property
    def _outside(self) -> str:
        return f"but the partition now runs from offset {self.first} to {self.end}"
