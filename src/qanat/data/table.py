"""What is known of a table apart from its rows. Prepare stores these, so fields are only ever added."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from qanat.data.types import DataType
from qanat.model.json import Json


@dataclass(frozen=True)
class TablePath:
    database: str | None
    schema: str | None
    name: str

    def __str__(self) -> str:
        return ".".join(part for part in (self.database, self.schema, self.name) if part)


DEFAULT_PATH = TablePath("default", "default", "default")


@dataclass(frozen=True)
class Column:
    name: str
    type: DataType
    nullable: bool = True
    length: int | None = None
    """The most characters of a string, or bytes of a binary value. None: no limit is known."""
    scale: int | None = None
    """Digits after the point of a time, timestamp or float; a vector's dimension."""
    default: Json = None
    comment: str | None = None
    native: str | None = None
    """The type as the table's own database writes it, such as `int unsigned`."""
    collation: str | None = None
    generated: bool = False
    """The database computes it, so it cannot be written."""
    sink_type: str | None = None
    """The user's own words for its type, for a sink that creates the table."""


class KeyKind(StrEnum):
    PRIMARY = "PRIMARY_KEY"
    UNIQUE = "UNIQUE_KEY"
    INDEX = "INDEX_KEY"
    FOREIGN = "FOREIGN_KEY"
    VECTOR_INDEX = "VECTOR_INDEX_KEY"


@dataclass(frozen=True)
class Key:
    kind: KeyKind
    name: str | None
    columns: tuple[str, ...]
    descending: tuple[str, ...] = ()
    """Those of `columns` that are sorted downwards."""


@dataclass(frozen=True)
class Table:
    path: TablePath
    columns: tuple[Column, ...]
    keys: tuple[Key, ...] = ()
    comment: str | None = None
    catalog: str = ""
    """Where it comes from: `FakeSource`, `MySQL`, `Postgres`. It says whose words `Column.native` are."""
    zone: str | None = None
    """The time zone that the source's settings name, or UTC if its server runs in that."""
    server: str | None = None
    """Tells the server or file that it is read from apart from any other, however that is addressed."""
    origins: tuple[tuple[str, str], ...] = ()
    """The `read_from` of the tables whose rows it holds, once a query, a transform or a merge has made it."""
    replaces_target: bool = False
    """Told to a sink's prepare: treat it as under `REPLACE_DATA`, whatever the save mode."""
    is_bulk: bool = False
    """Told to a sink's prepare: very many rows will come, and then a finish."""

    @property
    def read_from(self) -> tuple[tuple[str, str], ...]:
        """Each server and table id that a save mode must not empty."""
        return self.origins or (((self.server, self.id),) if self.server else ())

    @property
    def id(self) -> str:
        return str(self.path)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def primary_key(self) -> Key | None:
        return next((key for key in self.keys if key.kind is KeyKind.PRIMARY), None)

    @property
    def unique_keys(self) -> tuple[Key, ...]:
        """Every key that tells rows apart, the primary key first."""
        return tuple(key for kind in (KeyKind.PRIMARY, KeyKind.UNIQUE) for key in self.keys if key.kind is kind)

    def column(self, name: str) -> Column:
        return self.columns[self.names.index(name)]
