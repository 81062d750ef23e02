"""What replacing a table's rows asks of a database. The table itself stays, and so does all that hangs on it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Generic

from qanat.connectors.jdbc.session import S
from qanat.data.table import Table, TablePath


@dataclass(frozen=True)
class Shadow:
    """Holds a target's new rows until they are complete."""

    path: TablePath
    target: TablePath
    names: tuple[str, ...]
    """Of the columns that are written."""
    table_ids: tuple[str, ...]
    """Of the tables that go there."""


@dataclass(frozen=True)
class Reference:
    """A foreign key."""

    child: TablePath
    parent: TablePath
    columns: tuple[str, ...]
    parent_columns: tuple[str, ...]
    is_left_to_server: bool = False
    """During a swap too, the server refuses what would break it, and changes no row for it."""


def references_of(parts: Iterable[tuple[Any, TablePath, TablePath, str, str, bool]]) -> list[Reference]:
    """Each part is a key's id, its two tables, a column of each, and `is_left_to_server`. They come key by key."""
    found = []
    for (_, child, parent), group in groupby(parts, key=lambda part: part[:3]):
        *_, columns, parent_columns, flags = zip(*group, strict=True)
        found.append(Reference(child, parent, columns, parent_columns, flags[0]))
    return list(dict.fromkeys(found))


def linked(
    paths: Iterable[TablePath], references: Sequence[Reference]
) -> list[tuple[list[TablePath], list[Reference]]]:
    """The groups that foreign keys join, with those keys. All in one transaction would use up PostgreSQL's locks."""
    groups: dict[TablePath, tuple[list[TablePath], list[Reference]]] = {path: ([path], []) for path in paths}
    for reference in references:
        ends = [groups[path] for path in (reference.parent, reference.child) if path in groups]
        larger, *others = sorted(ends, key=lambda group: -len(group[0]))
        larger[1].append(reference)
        for smaller in (group for group in others if group is not larger):
            larger[0].extend(smaller[0])
            larger[1].extend(smaller[1])
            groups |= dict.fromkeys(smaller[0], larger)
    return list({id(group): group for group in groups.values()}.values())


class Swapper(ABC, Generic[S]):
    insert = "INSERT"
    holding_rows = ""
    """Ends a query whose answer must stay true until the transaction ends."""

    def __init__(self, session: S) -> None:
        self.session = session

    @abstractmethod
    def is_plain_table(self, path: TablePath) -> bool:
        """Not a view or the like."""

    @abstractmethod
    def references(self, paths: Collection[TablePath]) -> list[Reference]:
        """The foreign keys that a swap of these tables must mind."""

    def references_among(self, paths: Collection[TablePath]) -> set[tuple[TablePath, TablePath]]:
        """Each child with its parent, where both are among these."""
        return {(key.child, key.parent) for key in self.references(paths) if key.child in paths and key.parent in paths}

    def check(self, references: Sequence[Reference]) -> None:
        """Raise if a table that these refer to cannot be swapped."""

    @abstractmethod
    def create(self, shadow: Shadow, target: Table, always_written: Collection[str]) -> None:
        """With the target's constraints, but for its foreign keys, and without its triggers."""

    def set_up(self) -> None:
        """Once, outside a transaction, on a session that will do nothing but swap."""

    def lock(self, shadows: Sequence[Shadow], references: Sequence[Reference]) -> None:
        """Keep other writers of the targets out until the transaction ends. Readers go on."""

    def swap(self, shadows: Sequence[Shadow], references: Sequence[Reference]) -> None:
        """Within a transaction. Not by TRUNCATE, after which a reader's earlier snapshot would show no rows at all."""
        for shadow in shadows:
            self.session.execute(f"DELETE FROM {self.session.name_of(shadow.target)}")
            self.session.execute(self.insertion(shadow))

    def insertion(self, shadow: Shadow, clause: str = "") -> str:
        names, name_of = self.session.quote_all(shadow.names), self.session.name_of
        start = f"{self.insert} INTO {name_of(shadow.target)} ({names}) {clause}"
        return f"{start} SELECT {names} FROM {name_of(shadow.path)} s"
