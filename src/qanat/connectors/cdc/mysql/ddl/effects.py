"""What a logged statement does to the tables that are watched."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.cdc.log import Altered, Watch
from qanat.connectors.cdc.mysql.ddl.altering import altered
from qanat.connectors.cdc.mysql.ddl.clauses import Clauses, read_clauses
from qanat.connectors.cdc.mysql.ddl.statement import Statement, Unfollowable
from qanat.connectors.cdc.mysql.ddl.tokens import Sort, Tokens

_WITH_ONE_TARGET = ("INSERT", "REPLACE", "LOAD")
_WITH_ANY_TARGETS = ("UPDATE", "DELETE", "WITH", "SELECT", "DO", "CALL", "(")
_BEFORE_TARGET = ("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE", "INTO")


@dataclass(frozen=True)
class Watched:
    watch: Watch
    folds_names: bool

    def find(self, database: str, name: str) -> Definition | None:
        found = self.watch.definition(f"{database}.{name}")
        if found is None and self.folds_names:
            return next((d for d in self.within(database) if d.table.path.name.lower() == name.lower()), None)
        return found

    def within(self, database: str) -> Iterator[Definition]:
        fold = str.lower if self.folds_names else str
        for listed in self.watch.definitions():
            if fold(listed.table.path.database or "") == fold(database):
                yield from filter(None, [self.watch.definition(listed.table.id)])


class WritesRows(Exception):
    """The statement may have changed rows of the table with this id."""


NOTHING = Altered(point=None)
"""An effect has no point until its transaction ends."""


def combined(first: Altered, second: Altered) -> Altered:
    return Altered(
        second.point,
        first.redefined + second.redefined,
        first.stale + second.stale,
        first.emptied + second.emptied,
        first.gone | second.gone,
        first.may_add_tables or second.may_add_tables,
    )


def effect_of(statement: Statement, watched: Watched) -> Altered:
    reader = _Reader(statement, watched)
    try:
        return reader.effect()
    except Unfollowable as doubt:  # Not even its tables' names could be read, so any that it mentions may be meant.
        words = {token.text.lower() for token in Tokens.of(statement).rest}
        named = (d.table.path for d in watched.watch.definitions() if d.table.path.name.lower() in words)
        return reader.gone({(path.database or "", path.name): str(doubt) for path in named}, may_add_tables=True)


class _Reader:
    def __init__(self, statement: Statement, watched: Watched) -> None:
        self._statement = statement
        self._watched = watched
        self._tokens = Tokens.of(statement)

    def effect(self) -> Altered:
        tokens = self._tokens
        if tokens.take("SET STATEMENT"):
            while not tokens.take("FOR"):
                tokens.skip()
        if tokens.sees(*_WITH_ONE_TARGET, *_WITH_ANY_TARGETS):
            return self._write()
        verb = tokens.take("ALTER", "CREATE", "DROP", "RENAME", "TRUNCATE")
        manner = tokens.take_all("ONLINE", "OFFLINE", "IGNORE", "OR REPLACE", "UNIQUE", "FULLTEXT", "SPATIAL")
        noun = tokens.take("TABLE", "TABLES", "INDEX", "DATABASE", "SCHEMA")
        tokens.take("IF EXISTS", "IF NOT EXISTS")
        replaces = "OR REPLACE" in manner
        match verb, noun:
            case "ALTER", "TABLE":
                return self._alter(drops_duplicates="IGNORE" in manner)
            case "CREATE", "TABLE":
                return self.gone({self._path(): "it was replaced"} if replaces else {}, may_add_tables=True)
            case "DROP", "TABLE" | "TABLES":
                return self.gone({item.path(self._statement.database): "it was dropped" for item in tokens.items()})
            case "RENAME", "TABLE" | "TABLES":
                return self._rename()
            case "TRUNCATE", _:
                found = self._watched.find(*self._path())
                return Altered(None, emptied=(found.table.id,) if found else ())
            case "CREATE" | "DROP", "INDEX":
                return self._index(is_dropped=verb == "DROP" or replaces, is_unique="UNIQUE" in manner)
            case "CREATE" | "DROP", "DATABASE" | "SCHEMA" if verb == "DROP" or replaces:
                return Altered(
                    None, gone={d.table.id: "its database was dropped" for d in self._watched.within(tokens.name())}
                )
        return NOTHING

    def _path(self) -> tuple[str, str]:
        return self._tokens.path(self._statement.database)

    def gone(self, fates: dict[tuple[str, str], str], may_add_tables: bool = False) -> Altered:
        found = ((self._watched.find(*path), fate) for path, fate in fates.items())
        return Altered(None, gone={d.table.id: fate for d, fate in found if d}, may_add_tables=may_add_tables)

    def _rename(self) -> Altered:
        fates: dict[tuple[str, str], str] = {}
        for item in self._tokens.items():
            old = item.path(self._statement.database)
            _skip_waiting(item)
            item.take("TO")
            new = item.path(self._statement.database)
            fates.setdefault(old, f"it was renamed to {'.'.join(new)}")
            fates[new] = f"it was replaced by {'.'.join(old)}"
        return self.gone(fates, may_add_tables=True)

    def _index(self, is_dropped: bool, is_unique: bool) -> Altered:
        name = self._tokens.name().lower()
        while not self._tokens.take("ON"):
            self._tokens.skip()
        found = self._watched.find(*self._path())
        clauses = Clauses(dropped_keys={name} if is_dropped else set(), says_unique=is_unique)
        return self._apply(found, clauses) if found else NOTHING

    def _alter(self, drops_duplicates: bool) -> Altered:
        path = self._path()
        _skip_waiting(self._tokens)
        others = self._moved_with(Tokens(self._tokens.rest))
        if (found := self._watched.find(*path)) is None:
            return others
        try:
            if self._statement.has_failed:
                raise Unfollowable("an ALTER TABLE failed part of the way")
            effect = self._apply(found, read_clauses(self._tokens, self._statement))
        except Unfollowable as fate:
            return combined(others, self.gone({path: str(fate)}))
        return replace(effect, stale=(found.table.id,)) if drops_duplicates else effect

    def _moved_with(self, clauses: Tokens) -> Altered:
        """The other table that an ALTER TABLE may name, which matters even if the first is not watched."""
        while clauses:
            if clauses.take("RENAME COLUMN", "RENAME INDEX", "RENAME KEY"):
                continue
            if clauses.take("RENAME TO", "RENAME AS", "RENAME =", "RENAME", "TO TABLE"):
                return self.gone({clauses.path(self._statement.database): "it was replaced"}, may_add_tables=True)
            if clauses.take("WITH TABLE", "CONVERT TABLE"):
                return self.gone({clauses.path(self._statement.database): "its rows were moved to a partition"})
            clauses.skip()
        return NOTHING

    def _apply(self, before: Definition, clauses: Clauses) -> Altered:
        after, is_stale = altered(before, clauses, self._statement)
        # A move that changes nothing may be one that a definition from a later time has already.
        is_same = after == replace(before, fills={}) and not re.search(r"(?i)\b(FIRST|AFTER)\b", self._statement.sql)
        return Altered(None, redefined=() if is_same else (after,), stale=(after.table.id,) if is_stale else ())

    def _write(self) -> Altered:
        """Views, triggers and functions hide what is written, so any write to a watched table's database counts."""
        tokens, database = self._tokens, self._statement.database
        if verb := tokens.take(*_WITH_ONE_TARGET):
            while verb == "LOAD" and not tokens.take("INTO TABLE"):
                tokens.skip()
            tokens.take_all(*_BEFORE_TARGET)
            database, name = self._path()
            databases, names = [database], {name}
        else:
            databases = [database, *(word.text for word, mark in pairwise(tokens.rest) if mark.keyword == ".")]
            names = {token.text for token in tokens.rest if token.sort in (Sort.WORD, Sort.NAME)}
        suspects = [found.table for database in dict.fromkeys(databases) for found in self._watched.within(database)]
        likeliest = max(suspects, key=lambda table: table.path.name in names, default=None)
        if likeliest:
            raise WritesRows(likeliest.id)
        return NOTHING


def _skip_waiting(tokens: Tokens) -> None:
    if tokens.take("NOWAIT", "WAIT") == "WAIT":
        tokens.pop()
