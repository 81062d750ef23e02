"""How far one reader has come in each of its partitions. Pure: the caller reads the clock."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from qanat.connectors.kafka.client.cluster import Offsets, Partition
from qanat.connectors.kafka.source.work import Work, offsets_from_json, offsets_to_json
from qanat.model.errors import JobError
from qanat.model.json import Json
from qanat.model.progress import Lag

NEW_RUN = "start a new run, with a start_mode that says where to go on"


class Cursor:
    def __init__(self, work: Work, after: Json) -> None:
        self.offsets = offsets_from_json(after["offsets"] if after else work.starts)
        """The next to read."""
        self.ends = offsets_from_json(work.ends)
        self.skipped: Counter[str] = Counter(after["skipped"] if after else {})
        """Messages that gave no row, by reason. They ride in the checkpoint, so the counts are exact."""
        self.topic_ids: dict[str, str] = dict(after["topic_ids"] if after else work.topic_ids)
        """A topic that is made again has another id, and its offsets mean other messages."""
        self.absent: set[str] = set()
        """Topics that matched a pattern and have gone. Their offsets are kept, in case they come back."""
        self.given_up: set[str] = set()
        """Topics whose tables have failed. Their offsets stay where they are, so the group's do too."""
        self._newest: Offsets = {}
        self._seen_at = 0.0
        self._as_of: dict[Partition, float] = {}

    @property
    def position(self) -> Json:
        return {
            "offsets": offsets_to_json(self.offsets),
            "skipped": dict(+self.skipped),
            "topic_ids": dict(self.topic_ids),
        }

    @property
    def unfinished(self) -> Offsets:
        left_out = self.absent | self.given_up
        present = ((each, at) for each, at in self.offsets.items() if each.topic not in left_out)
        return {each: at for each, at in present if each not in self.ends or at < self.ends[each]}

    def is_the_end(self, offsets: Offsets) -> bool:
        return all(at == self.ends.get(each) for each, at in offsets.items() if each.topic not in self.given_up)

    def see_id(self, topic: str, seen: str) -> None:
        if self.topic_ids.setdefault(topic, seen) != seen:
            cause = "it is not the topic that this run has read: it was made again, or this is another cluster"
            raise JobError(cause, at=f"topic {topic}", fix=f"correct bootstrap.servers, or {NEW_RUN}")

    def advance(self, partition: Partition, offset: int, written_at: float | None = None) -> None:
        """All before `offset` has been read. Offsets have gaps, so this may leap over the partition's end."""
        self.offsets[partition] = max(self.offsets[partition], min(offset, self.ends.get(partition, offset)))
        if written_at is not None:
            self._as_of[partition] = max(self._as_of.get(partition, 0), written_at)

    def see_ends(self, newest: Mapping[Partition, int], at: float) -> None:
        self._note_caught_up()
        self._newest, self._seen_at = dict(newest), at

    def lag(self) -> Lag | None:
        """None until something is known of every partition."""
        self._note_caught_up()
        unfinished = self.unfinished
        if not self._seen_at or not unfinished.keys() <= self._as_of.keys():
            return None
        behind = (self.ends.get(each, self._newest.get(each, at)) - at for each, at in unfinished.items())
        as_of = min((self._as_of[each] for each in unfinished), default=self._seen_at)
        return Lag(as_of, messages=sum(max(count, 0) for count in behind))

    def _note_caught_up(self) -> None:
        for partition, end in self._newest.items():
            if self.offsets.get(partition, -1) >= end:
                self._as_of[partition] = max(self._as_of.get(partition, 0), self._seen_at)
