"""Looks at, creates and empties the indexes that are written to."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from qanat.connectors.contract import Fence
from qanat.connectors.elasticsearch.client.cluster import Cluster, Index, path_of
from qanat.connectors.elasticsearch.client.faults import Refused
from qanat.connectors.elasticsearch.mappings import Field
from qanat.connectors.elasticsearch.sink.fields import additions_to
from qanat.connectors.save_modes import SchemaSaveMode, target_is_missing
from qanat.data.table import Table
from qanat.model.errors import JobError, TransientError

_DELETED_AT_ONCE = 100_000


@contextmanager
def if_permitted() -> Iterator[None]:
    """Around what an account that may only write documents can do without."""
    try:
        yield
    except Refused as error:
        if error.fault.status != 403:
            raise


def missing(name: str) -> JobError:
    fix = "create it, or use schema_save_mode = CREATE_SCHEMA_WHEN_NOT_EXIST"
    return target_is_missing("there is no such index", f"index {name}", fix)


class Targets:
    def __init__(self, cluster: Cluster, mode: SchemaSaveMode) -> None:
        self._cluster = cluster
        self._mode = mode

    def behind(self, name: str) -> list[Index]:
        if self._mode is not SchemaSaveMode.IGNORE:
            return self._cluster.indexes(name)
        with if_permitted():
            return self._cluster.indexes(name)
        return []

    def ready(self, name: str, table: Table) -> Field:
        """Makes what the save mode allows, and gives the mapping that the table's rows will meet."""
        index = self._written_through(name)
        if self._mode is SchemaSaveMode.IGNORE:
            return index.mapping if index else {}
        if not index and self._mode is SchemaSaveMode.ERROR_WHEN_SCHEMA_NOT_EXIST:
            raise missing(name)
        index = index or self._create(name)
        if additions := additions_to(index.mapping, table):
            with if_permitted():
                self._cluster.ask("PUT", path_of(index.name, "/_mapping"), additions, at=f"index {name}")
                index = self._written_through(name) or index
        return index.mapping

    def exists(self, name: str) -> bool:
        return bool(self._cluster.indexes(name))

    def has_documents(self, name: str) -> bool:
        with if_permitted():
            self._cluster.refresh(name)
        return self._cluster.count(name, stops_at_one=True) > 0

    def drop(self, name: str) -> None:
        self._cluster.ask("DELETE", path_of(name, "?ignore_unavailable=true"), at=f"index {name}")

    def empty(self, name: str, fence: Fence) -> None:
        """Its mapping, settings and aliases stay. It goes in steps, so that an attempt that has died deletes little."""
        at = f"index {name}"
        target = path_of(name, f"/_delete_by_query?conflicts=proceed&max_docs={_DELETED_AT_ONCE}")
        self._cluster.refresh(name)
        for _ in range(0, self._cluster.count(name), _DELETED_AT_ONCE):
            fence.confirm()
            reply = self._cluster.ask("POST", target, {"query": {"match_all": {}}}, at=at)
            if reply["timed_out"] or reply["failures"]:
                raise TransientError("some of its documents could not be deleted", at=at)
            self._cluster.refresh(name)

    def _written_through(self, name: str) -> Index | None:
        def is_written(index: Index) -> tuple[bool, str]:
            return bool(index.aliases.get(name, {}).get("is_write_index")), index.name

        return max(self.behind(name), key=is_written, default=None)

    def _create(self, name: str) -> Index:
        """Bare, since fields in this request would win over those of the cluster's templates."""
        try:
            self._cluster.ask("PUT", path_of(name), {}, at=f"index {name}")
        except Refused as error:
            if "resource_already_exists_exception" not in error.fault.types:
                raise
        if not (index := self._written_through(name)):
            raise TransientError("it was created, and is not there", at=f"index {name}")
        return index
