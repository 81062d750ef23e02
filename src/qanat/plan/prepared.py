"""What prepare found and decided. It is stored before any row is written, so fields are only ever added."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

from pydantic import TypeAdapter

from qanat.connectors.contract import Share, SinkSetup
from qanat.data.table import Table
from qanat.model.cursors import Cursor
from qanat.model.json import Json, require_format
from qanat.model.progress import Failure


@dataclass(frozen=True)
class Prepared:
    tables: dict[str, tuple[Table, ...]]
    """By plugin id: what each source and transform gives, and each sink gets."""
    shares: tuple[tuple[str, Share], ...]
    """Each with the id of its source."""
    sinks: dict[str, SinkSetup]
    failed: dict[str, dict[str, str]] = field(default_factory=dict)
    """By source and table id: why it was given up. It reaches no other plugin, even if it is among the source's."""
    cursors: dict[str, dict[str, Cursor]] = field(default_factory=dict)
    """By source and table id: what it will be once every split is committed."""
    replaced: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By incremental source: the tables whose rows no target shows before the finish."""

    def flowing(self, source_id: str, tables: Iterable[Table]) -> tuple[Table, ...]:
        failed = self.failed.get(source_id, ())
        return tuple(table for table in tables if table.id not in failed)

    def share_of(self, task: int) -> tuple[str, Share] | None:
        """A lone share is moved by task 0, and several by tasks 1 and up."""
        place = task if len(self.shares) == 1 else task - 1
        return self.shares[place] if 0 <= place < len(self.shares) else None

    def failures(self, by_task: Mapping[int, Mapping[str, Failure]]) -> dict[tuple[str, str], str]:
        """By source and table id: why prepare, or one of these tasks, has given it up."""
        shares = {task: own for task in by_task if (own := self.share_of(task))}
        # A follower starts with the failures of the snapshot, and drops those that it copies again.
        followed = {source for source, share in shares.values() if share.follows}
        failures = {(source, table): why for source, tables in self.failed.items() for table, why in tables.items()}
        for task, (source, share) in shares.items():
            if share.follows or source not in followed:
                failures |= {(source, table): failure.error for table, failure in by_task[task].items()}
        return failures

    def to_json(self) -> Json:
        return {"format": 1, **json_form().dump_python(self, mode="json")}

    @classmethod
    def from_json(cls, stored: Json) -> Prepared:
        require_format(stored, 1, "prepared pipeline")
        return json_form().validate_python(stored)


@cache
def json_form() -> TypeAdapter[Prepared]:
    return TypeAdapter(Prepared)
