"""The tables that hold a run's new rows until they replace their targets': their names, and their making and end.

A name is `_qanat_`, a digest of the target and the commit table, one of the sink, and the run's id. Later releases
must know it, to drop what abandoned runs have left.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from typing import Any

from qanat.connectors.contract import Fence
from qanat.connectors.jdbc.commit_table import CommitTable
from qanat.connectors.jdbc.dialect import Catalog, Session
from qanat.connectors.jdbc.swapper import Shadow
from qanat.data.table import TablePath
from qanat.model.errors import JobError, TransientError
from qanat.model.json import Json

_NAME = re.compile(r"(?P<target>_qanat_[0-9a-f]{12})[0-9a-f]{4}_(?P<run>\w+)")


@dataclass(frozen=True)
class Replacement:
    """Part of the sink's stored state."""

    commit_table: TablePath
    """Where each swap is noted, even if the sink keeps no checkpoints there."""
    shadows: tuple[Shadow, ...]

    def to_json(self) -> Json:
        shadows = [[s.path.name, list(astuple(s.target)), list(s.names), list(s.table_ids)] for s in self.shadows]
        return {"commit_table": list(astuple(self.commit_table)), "shadows": shadows}

    @classmethod
    def in_state(cls, state: Json) -> Replacement | None:
        if not (stored := state.get("replacement")):
            return None
        shadows = (
            Shadow(TablePath(database, schema, own), TablePath(database, schema, name), tuple(names), tuple(table_ids))
            for own, (database, schema, name), names, table_ids in stored["shadows"]
        )
        return cls(TablePath(*stored["commit_table"]), tuple(shadows))


def shadow_path(target: TablePath, commit_table: TablePath, fence: Fence) -> TablePath:
    """Short enough for the names that MySQL makes of it for constraints."""

    def digest(*parts: object) -> str:
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    own = digest(astuple(target), astuple(commit_table))[:12] + digest(fence.pipeline, fence.plugin)[:4]
    return replace(target, name=f"_qanat_{own}_{fence.run_id}")


def require(catalog: Catalog[Any], path: TablePath) -> None:
    if not catalog.has_table(path):
        raise JobError(
            f"its new rows were kept in {path}, which is gone; it still has the rows that it had",
            fix="if this is the wrong database, correct the URL. Otherwise start a new job",
        )


def drop(session: Session, path: TablePath) -> None:
    session.execute(f"DROP TABLE IF EXISTS {session.name_of(path)}")


def tidy(catalog: Catalog[Any], commits: CommitTable, own: Sequence[Shadow], swapped: Collection[Shadow]) -> None:
    """Drop this sink's shadows, and those of idle runs whose rows are older than their target's now are."""
    ending = own[0].path.name[len("_qanat_") + 12 :]
    superseded = {found["target"] for shadow in swapped if (found := _NAME.fullmatch(shadow.path.name))}
    for path in catalog.paths():
        found = _NAME.fullmatch(path.name)
        if found and (path.name.endswith(ending) or (found["target"] in superseded and commits.is_idle(found["run"]))):
            with suppress(JobError, TransientError):  # Left to a later job.
                drop(catalog.session, path)
