"""What following a table takes, beyond its columns. Checkpoints hold it as JSON, so fields are only ever added."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace

from qanat.connectors.cdc.definition import Definition
from qanat.connectors.jdbc.mysql import types
from qanat.data.table import Column


@dataclass(frozen=True)
class Notes:
    collation: str
    """For a text column that names none."""
    next_id: int
    members: dict[str, list[str]] = field(default_factory=dict)
    """By column id, for each enum or set whose members the catalog garbles."""
    counter: int | None = None
    """The id of the AUTO_INCREMENT column."""
    loosened: list[int] = field(default_factory=list)
    """The ids of NOT NULL columns that are given as nullable, because zero dates are read as NULL."""
    may_have_hashes: bool = False
    """MariaDB keeps each long unique key as a hidden BIGINT after the last column."""
    has_hidden_period: bool = False
    """System versioning has put two hidden timestamps after the last column."""
    row_end: int | None = None
    """The id of the column that ends a row's period, where system versioning shows it."""

    @classmethod
    def of(cls, definition: Definition) -> Notes:
        return cls(**definition.notes)

    def members_of(self, column_id: int, column: Column) -> list[str]:
        return self.members.get(str(column_id)) or types.members_of(column.native or "")


def noted(declared: Definition, notes: Notes, keeps_zero_dates: bool) -> Definition:
    """With these notes, and its columns as the Jdbc source finds them."""
    dated = (number for number, c in declared.columns.items() if c.type.kind in types.DATED and not c.nullable)
    loosened = [] if keeps_zero_dates else list(dated)
    return replace(_with_nullable(declared, loosened, True), notes=asdict(replace(notes, loosened=loosened)))


def as_declared(definition: Definition) -> Definition:
    return _with_nullable(definition, Notes.of(definition).loosened, False)


def _with_nullable(definition: Definition, ids: list[int], nullable: bool) -> Definition:
    columns = (replace(c, nullable=nullable) if number in ids else c for number, c in definition.columns.items())
    return replace(definition, table=replace(definition.table, columns=tuple(columns)))
