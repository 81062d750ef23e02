"""Deletes the rows whose keys a source no longer has. The keys go to a temporary table, so memory stays bounded."""

from __future__ import annotations

import logging
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from qanat.connectors.contract import Fence
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.dialect import Dialect
from qanat.connectors.jdbc.fitted_rows import fitted, rules_for
from qanat.connectors.jdbc.loader import Destination, Loader
from qanat.connectors.jdbc.mapping import TableMapping
from qanat.connectors.jdbc.preparing import Target
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.swapper import Reference
from qanat.connectors.ordering import parents_first
from qanat.connectors.sifting import sifted
from qanat.data.batch import Batch
from qanat.data.table import Table, TablePath
from qanat.model.errors import BadRow, JobError

log = logging.getLogger(__name__)


class Mirror:
    def __init__(
        self, dialect: Dialect[Any], session: Session, options: JdbcSinkOptions, targets: Sequence[Target]
    ) -> None:
        self._session = session
        self._catalog: Catalog[Any] = dialect.catalog(session)
        self._loader: Loader[Any] = dialect.loader(session)
        self._rules_for = partial(rules_for, dialect, session, options)
        # The source may be reading the same file.
        self._loading = nullcontext if dialect.locks_whole_database else session.transaction
        self._targets = {target.path: target for target in targets}
        self._target_of = {table_id: target for target in targets for table_id in target.mappings}
        self._keys = {target.path: self._key_table(target, number) for number, target in enumerate(targets)}

    def keep_only(self, present: Iterable[Batch], fence: Fence) -> dict[str, int]:
        """Nothing is deleted until every key has come."""
        for batch in present:
            with self._target_of[batch.table.id].blamed(), self._loading():
                deque(sifted(batch, self._add, BadRow), maxlen=0)  # A key that the target cannot hold is not in it.
        deleted, referrers = {}, defaultdict(list)
        for key in self._catalog.swapper().references(self._targets.keys()):
            referrers[key.parent].append(key)
        for path in self._children_first(referrers):
            with self._targets[path].blamed(), self._session.transaction():
                deleted[str(path)] = self._delete(path, referrers[path])
                fence.confirm()
            # At the session's end PostgreSQL would drop all in one transaction, and run out of locks.
            self._session.execute(f"DROP TABLE {self._session.name_of(self._keys[path].path)}")
        return deleted

    def _delete(self, path: TablePath, referrers: Sequence[Reference]) -> int:
        """A child that is about to get another parent must neither stop this, nor be swept away by a cascade."""
        session, table = self._session, self._session.name_of(path)
        unlisted = self._catalog.unlisted(path, self._keys[path])
        statement = f"DELETE FROM {table} WHERE {' AND '.join([unlisted, *map(self._childless, referrers)])}"
        deleted = latest = session.execute(statement)
        while latest and any(key.child == path for key in referrers):
            deleted += (latest := session.execute(statement))
        if referrers and (kept := int(session.query(f"SELECT COUNT(*) FROM {table} WHERE {unlisted}")[0][0])):
            cause = "rows that the source has lost stay until a run finds that nothing refers to them"
            log.warning("table %s: %s: %d", path, cause, kept)
        return deleted

    def _childless(self, key: Reference) -> str:
        session = self._session
        # MySQL lets a DELETE read its own table only by way of a result that it must first store.
        children = f"SELECT DISTINCT {session.quote_all(key.columns)} FROM {session.name_of(key.child)}"
        pairs = zip(map(session.quote, key.columns), map(session.quote, key.parent_columns), strict=True)
        is_its = " AND ".join(f"qanat_child.{own} = {session.name_of(key.parent)}.{its}" for own, its in pairs)
        return f"NOT EXISTS (SELECT 1 FROM ({children}) qanat_child WHERE {is_its})"

    def _key_table(self, target: Target, number: int) -> Table:
        with target.blamed():
            key, *others = {mapping.destination.key for mapping in target.mappings.values()}
            if others:
                raise JobError("its tables have different keys, so deletes cannot be mirrored", fix="set primary_keys")
            columns = tuple(map(target.table.column, key))
            path = self._catalog.create_key_table(target.path, columns, f"_qanat_keys_{number}")
        return Table(path, columns)

    def _add(self, batch: Batch) -> None:
        target = self._target_of[batch.table.id]
        keys, whole = self._keys[target.path], target.mappings[batch.table.id]
        source_of = dict(zip(whole.destination.names, whole.sources, strict=True))
        mapping = TableMapping(tuple(source_of[name] for name in keys.names), Destination(keys, keys.columns))
        rows = fitted(batch, mapping, self._rules_for(batch.table), self._loader).drop_null()
        if len(rows):
            with self._session.savepoint("qanat_keys", undone_by=BadRow):
                self._loader.append(mapping.destination, rows)

    def _children_first(self, referrers: Mapping[TablePath, Sequence[Reference]]) -> list[TablePath]:
        """Where the foreign keys do not say, parents are taken to be listed first."""
        paths = self._targets.keys()
        references = {(key.child, path) for path in paths for key in referrers.get(path, ()) if key.child in paths}
        return [path for group in parents_first(paths, references) for path in group][::-1]
