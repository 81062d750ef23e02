"""How far a task has come: the checkpoint, and the counts that ride in it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from qanat.model.json import Json, require_format


@dataclass(frozen=True)
class Count:
    rows: int = 0
    bytes: int = 0

    def __add__(self, other: Count) -> Count:
        return Count(self.rows + other.rows, self.bytes + other.bytes)


Counts = Mapping[str, Mapping[str, Count]]
"""By plugin id, then by table id: what each source read and each sink has taken."""
REJECTS = "Rejects"
"""Counted like a plugin: the rows that were set aside."""


def rejects_in(counts: Counts) -> int:
    return sum(count.rows for count in counts.get(REJECTS, {}).values())


def add_counts(parts: Iterable[Counts]) -> Counts:
    total: dict[str, dict[str, Count]] = {}
    for part in parts:
        for plugin, tables in part.items():
            sums = total.setdefault(plugin, {})
            for table, count in tables.items():
                sums[table] = sums.get(table, Count()) + count
    return total


def counts_to_json(counts: Counts) -> Json:
    return {plugin: {table: [c.rows, c.bytes] for table, c in tables.items()} for plugin, tables in counts.items()}


def counts_from_json(stored: Json) -> Counts:
    return {plugin: {table: Count(*pair) for table, pair in tables.items()} for plugin, tables in stored.items()}


@dataclass(frozen=True)
class Lag:
    """How far a reader of a log or a queue is behind it."""

    as_of: float
    """All that was written up to this time has been delivered. The lag in seconds grows from it, reported or not."""
    bytes: int | None = None
    messages: int | None = None


@dataclass(frozen=True)
class Report:
    """A live attempt's running totals, and what it waits for."""

    counts: Counts | None
    progress_at: float
    waiting_for: str | None
    last_lines: str | None = None
    """Of its log. None leaves the stored ones as they are."""
    lag: Lag | None = None


@dataclass(frozen=True)
class CheckpointNote:
    """What is remembered of a task's last few checkpoints."""

    sequence: int
    epoch: int
    began_at: float
    recorded_at: float
    size_bytes: int


@dataclass(frozen=True)
class Failure:
    """Why a task gave up a table."""

    error: str
    position: Json = None
    """No later row of the table is committed."""


@dataclass(frozen=True)
class Checkpoint:
    """Everything needed to go on from a mark. Starting is resuming from `Checkpoint()`."""

    sequence: int = 0
    position: Json = None
    counts: Counts = field(default_factory=dict)
    receipts: Mapping[str, Json] = field(default_factory=dict)
    """By sink id: what each staged sink has to publish or remember."""
    failures: Mapping[str, Failure] = field(default_factory=dict)
    """By the id of the source's table."""

    def to_json(self) -> Json:
        return {
            "format": 1,
            "sequence": self.sequence,
            "position": self.position,
            "counts": counts_to_json(self.counts),
            "receipts": dict(self.receipts),
            "failures": {table: vars(failure) for table, failure in self.failures.items()},
        }

    @classmethod
    def from_json(cls, stored: Json) -> Checkpoint:
        if stored is None:
            return cls()
        require_format(stored, 1, "checkpoint")
        counts = counts_from_json(stored["counts"])
        failures = {table: Failure(**failure) for table, failure in stored.get("failures", {}).items()}
        return cls(stored["sequence"], stored["position"], counts, stored.get("receipts", {}), failures)
