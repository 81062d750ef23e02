"""The tables that hold a run's new rows until they replace their targets': their names, and their making and end.

A name is `_qanat_`, a digest of the target and the commit table, one of the sink, and the run's id. Later releases
must know it, to drop what abandoned runs have left.
"""

from __future__ import annotations

import hashlib
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from functools import cache
from typing import Any

from qanat.connectors.contract import Fence
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.commit_table import CommitTable
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.swapper import Shadow
from qanat.data.table import KeyKind, Table, TablePath
from qanat.model.errors import JobError, TransientError
from qanat.model.json import Json

log = logging.getLogger(__name__)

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


@contextmanager
def unnamed(shadow: Table, target: TablePath) -> Iterator[None]:
    """Has errors name the target instead. `shadow` has the target's keys."""
    try:
        yield
    except JobError as error:
        # PostgreSQL names a shadow's keys after it and their columns, and cuts the run's id short to make room.
        keys = {
            "_pkey" if key.kind is KeyKind.PRIMARY else f"_{'_'.join(key.columns)}_key": key.name
            for key in shadow.unique_keys
        }
        stem = shadow.path.name[: len("_qanat_") + 16]
        names = rf"(?:{re.escape(shadow.path.name)}|{stem}_[0-9a-f]*)(\w*)"
        error.cause = re.sub(names, lambda found: keys.get(found[1]) or target.name + found[1], error.cause)
        error.args = (error.cause,)
        raise


def drop(session: Session, path: TablePath) -> None:
    session.execute(f"DROP TABLE IF EXISTS {session.name_of(path)}")


def drop_abandoned(catalog: Catalog[Any], commits: CommitTable, own: Iterable[Shadow]) -> None:
    """Those of idle runs with the same targets. Before loading, or a job that keeps failing would fill the disk."""
    targets, is_idle = {found["target"] for each in own if (found := _parts(each.path))}, cache(commits.is_idle)
    _drop_all(catalog, lambda found: found["target"] in targets and is_idle(found["run"]))


def drop_own(catalog: Catalog[Any], own: Sequence[Shadow], kept: Iterable[Shadow]) -> None:
    """Also those that an earlier prepare made for other tables."""
    ending, kept_names = own[0].path.name[len("_qanat_") + 12 :], {each.path.name for each in kept}
    _drop_all(catalog, lambda found: found[0].endswith(ending) and found[0] not in kept_names)


def _parts(path: TablePath) -> re.Match[str] | None:
    return _NAME.fullmatch(path.name)


def _drop_all(catalog: Catalog[Any], is_doomed: Callable[[re.Match[str]], bool]) -> None:
    for path in catalog.paths():
        if (found := _parts(path)) and is_doomed(found):
            try:
                drop(catalog.session, path)
            except (JobError, TransientError) as error:
                log.warning("%s is left for a later job to drop: %s", path, error.cause)
                if isinstance(error, TransientError):
                    return  # A backup may hold them all, and each would be waited for.
