"""Cuts a table into splits, and reads one with no lock but a query's own."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Log, Sight, View
from qanat.connectors.cdc.options import CaptureOptions
from qanat.connectors.cdc.position import Cut
from qanat.connectors.cdc.showing import Showing
from qanat.connectors.contract import Pace
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.dialect import Dialect, Selection
from qanat.connectors.jdbc.source_options import TableOptions
from qanat.connectors.jdbc.splitting import Split, Splitter, between, literals_of
from qanat.data import changes
from qanat.data.batch import Batch
from qanat.data.table import Key, KeyKind
from qanat.model.errors import TransientError

_KEYS_A_QUERY = 200
_TRIES_FOR_A_QUIET_MOMENT = 20


class Changed(Exception):
    """The table no longer has the definition by which it was to be read."""


def is_exact(options: CaptureOptions, definition: Definition) -> bool:
    """With no key, a change that came twice could not be told from two."""
    return options.exactly_once or not definition.key


class Snapshots:
    def __init__(self, options: CaptureOptions, dialect: Dialect[Any], log: Log[Any]) -> None:
        self._options = options
        self._dialect = dialect
        self._log = log
        self._session = log.session
        self._catalog: Catalog[Any] = dialect.catalog(log.session)

    def cut(self, definition: Definition, pace: Pace) -> tuple[Cut, list[Split]]:
        table, key = definition.table, definition.names_of(definition.key)
        # An exact snapshot needs each row to stay in its split, which only its key can promise.
        column = None if is_exact(self._options, definition) else self._options.config_of(table.id).split_column
        keys = [each for each in table.keys if set(each.columns) <= set(table.names)]
        if key and not any(each.columns == key for each in table.unique_keys):
            column = column or key[0]
        indexes = (replace(each, kind=KeyKind.INDEX) for each in keys)
        table = replace(
            table, keys=(Key(KeyKind.PRIMARY, None, key), *indexes) if key and not column else tuple(indexes)
        )
        entry = TableOptions(table_path=table.id, partition_column=column)
        self._require_current(definition)
        splitter = Splitter(self._dialect, self._catalog, table, entry, self._source(definition))
        splits = splitter.splits(pace, self._options.split_size)
        self._session.commit()
        ids = tuple(definition.ids[table.names.index(name)] for name in splits[0].key)
        return Cut(ids, tuple(split.start for split in splits[1:])), splits

    def read(self, showing: Showing, cut: Cut, number: int, *, exactly: bool) -> Generator[Batch, None, View]:
        """Raises `Changed` before any row, or not at all. Returns the view that the rows hold, if they are exact."""
        definition, sight = showing.definition, None
        if exactly:
            sight = self._sight(definition)
        else:
            self._require_current(definition)
        bounds = ((), *cut.bounds, ())
        key = [definition.columns[column] for column in cut.key]
        condition = between(self._catalog, key, bounds[number], bounds[number + 1])
        table = definition.table if sight and sight.doubtful else showing.read_as
        selection = Selection(table, self._source(definition), f" WHERE {condition}" if condition else "")
        if sight and sight.doubtful:
            latest = self._log.decode(definition, sight.doubtful)[0]
            latest = latest.filter(pa.array([each == number for each in self.splits_of(definition, cut, latest)]))
            batches = _merged(self._dialect.read(self._session, selection), latest, definition.names_of(definition.key))
        else:
            batches = self._dialect.read(self._session, selection)
        yield from map(showing, batches)
        self._session.commit()
        return sight and sight.view

    def splits_of(self, definition: Definition, cut: Cut, batch: Batch) -> list[int]:
        """The split of each row. Only the server knows how it orders anything but a whole number."""
        if not cut.bounds:
            return [0] * len(batch)
        names = definition.names_of(cut.key)
        if len(names) == 1 and pa.types.is_integer((values := batch.rows[names[0]]).type):
            bounds = [int(bound) for (bound,) in cut.bounds]
            return [0 if value is None else bisect_right(bounds, value) for value in values.to_pylist()]
        session = self._session
        keys = list(zip(*(literals_of(session, batch.rows[name]) for name in names), strict=True))
        # The first part gives the others its types and collations.
        typed = f"SELECT 0 AS qanat_place, {session.quote_all(names)} FROM {self._source(definition)} WHERE FALSE"
        search, found = self._search(names, cut.bounds, 0, len(cut.bounds)), []
        for start in range(0, len(keys), _KEYS_A_QUERY):
            rows = (
                f"SELECT {n}, {', '.join(part or 'NULL' for part in key)}"
                for n, key in enumerate(keys[start : start + _KEYS_A_QUERY])
            )
            listed = " UNION ALL ".join((typed, *rows))
            found += [
                number
                for (number,) in session.query(f"SELECT {search} FROM ({listed}) qanat_rows ORDER BY qanat_place")
            ]
        return found

    def _search(self, names: Sequence[str], bounds: Sequence[Sequence[str]], first: int, last: int) -> str:
        if first == last:
            return str(first)
        middle = (first + last + 1) // 2
        above, below = self._search(names, bounds, middle, last), self._search(names, bounds, first, middle - 1)
        return f"CASE WHEN {self._catalog.compare(names, '>=', bounds[middle - 1])} THEN {above} ELSE {below} END"

    def _source(self, definition: Definition) -> str:
        return f"{self._session.name_of(definition.table.path)} qanat_rows"

    def _require_current(self, definition: Definition) -> None:
        if not (self._log.hold_still(definition.table.path) and self._log.is_current(definition)):
            self._session.commit()
            raise Changed

    def _sight(self, definition: Definition) -> Sight:
        for _ in range(_TRIES_FOR_A_QUIET_MOMENT):
            sight = self._log.sight(definition)
            if sight and (definition.key or not sight.doubtful):
                return sight
            self._session.commit()
            if sight is None:
                raise Changed
        raise TransientError(
            "it has no key and never stands still, so nothing tells which of its changes a snapshot holds",
            fix="name its key in table-names-config, or turn GTIDs on",
        )


def _merged(batches: Iterator[Batch], latest: Batch, key: Sequence[str]) -> Iterator[Batch]:
    """The query's rows, with those that `latest` changes as it leaves them."""

    def keys_of(batch: Batch) -> Iterator[tuple[object, ...]]:
        return zip(*(batch.rows[name].to_pylist() for name in key), strict=True)

    if not len(latest):
        yield from batches
        return
    changed = set(keys_of(latest))
    for batch in batches:
        yield batch.filter(pa.array([each not in changed for each in keys_of(batch)]))
    latest = latest.take(changes.last_for_each_key(latest.rows, key))
    yield Batch(latest.table, latest.rows.filter(pc.invert(changes.is_removal(latest.kinds))))
