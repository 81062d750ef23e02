"""What the clauses of an ALTER TABLE ask for."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from qanat.connectors.cdc.mysql.ddl.columns import CHARSET, ColumnSpec, read_column
from qanat.connectors.cdc.mysql.ddl.statement import Mode, Statement, Unfollowable
from qanat.connectors.cdc.mysql.ddl.tokens import Tokens

_LOSSES = {
    "DROP PARTITION": "a partition was dropped",
    "TRUNCATE PARTITION": "a partition was truncated",
    "EXCHANGE PARTITION": "a partition was exchanged with a table",
    "CONVERT PARTITION": "a partition was made a table",
    "CONVERT TABLE": "a table was made one of its partitions",
    "DISCARD": "its tablespace was discarded",
    "IMPORT": "its tablespace was imported",
    "ADD SYSTEM VERSIONING": "it was given system versioning",
    "WITH SYSTEM VERSIONING": "it was given system versioning",
    "DROP SYSTEM VERSIONING": "its system versioning was dropped",
}
_ENDINGS = (
    *(f"{verb} PARTITION" for verb in ("ADD", "COALESCE", "REORGANIZE", "ANALYZE", "CHECK", "OPTIMIZE", "REBUILD")),
    *("REPAIR PARTITION", "PARTITION BY", "REMOVE PARTITIONING", "ORDER BY"),
)
"""They keep every row, and run to the end of the statement, commas and all."""
_CONSTRAINTS = ("PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "CHECK")
_OTHER_THAN_COLUMNS = (*_CONSTRAINTS, "INDEX", "KEY", "FULLTEXT", "SPATIAL", "CONSTRAINT", "PERIOD FOR")
_FLAGS = (
    *("FORCE", "ENABLE KEYS", "DISABLE KEYS", "WITH VALIDATION", "WITHOUT VALIDATION", "DEFAULT"),
    *("SECONDARY_LOAD", "SECONDARY_UNLOAD"),
)
_OPTIONS = """
    ALGORITHM LOCK COMMENT AUTO_INCREMENT AUTOEXTEND_SIZE AVG_ROW_LENGTH CHECKSUM COMPRESSION CONNECTION DELAY_KEY_WRITE
    ENCRYPTED ENCRYPTION ENCRYPTION_KEY_ID ENGINE_ATTRIBUTE KEY_BLOCK_SIZE MAX_ROWS MIN_ROWS PACK_KEYS PAGE_CHECKSUM
    PAGE_COMPRESSED PAGE_COMPRESSION_LEVEL ROW_FORMAT SECONDARY_ENGINE SECONDARY_ENGINE_ATTRIBUTE STATS_AUTO_RECALC
    STATS_PERSISTENT STATS_SAMPLE_PAGES STORAGE TABLE_CHECKSUM TABLESPACE TRANSACTIONAL
"""
ENGINES_THAT_LOG = ("innodb", "myisam", "aria", "rocksdb")


class Change(NamedTuple):
    spec: ColumnSpec
    old_name: str | None = None
    """In lower case. None for an added column."""
    is_optional: bool = False
    """IF EXISTS, or IF NOT EXISTS."""


@dataclass
class Clauses:
    """Names that are looked up are in lower case."""

    changes: list[Change] = field(default_factory=list)
    drops: dict[str, bool] = field(default_factory=dict)
    """With whether it says IF EXISTS, as for `renames`."""
    renames: dict[str, tuple[str, bool]] = field(default_factory=dict)
    new_defaults: set[str] = field(default_factory=set)
    dropped_keys: set[str] = field(default_factory=set)
    renamed_keys: dict[str, str] = field(default_factory=dict)
    primary_key: tuple[str, ...] = ()
    charset: str | None = None
    collation: str | None = None
    converts: bool = False
    says_unique: bool = False


def read_clauses(tokens: Tokens, statement: Statement) -> Clauses:
    if statement.sql_mode & (Mode.ORACLE | Mode.MAXDB):
        raise Unfollowable("it was altered in an sql_mode that gives types other meanings")
    clauses = Clauses(says_unique=tokens.has("UNIQUE") or tokens.has("SERIAL"))
    for item in tokens.items():
        if loss := item.sees(*_LOSSES):
            raise Unfollowable(_LOSSES[loss])
        if not item.sees(*_ENDINGS):
            _read_clause(clauses, item, statement)
        if item.sees(*_ENDINGS):
            break
    return clauses


def _read_clause(clauses: Clauses, tokens: Tokens, statement: Statement) -> None:
    if tokens.take("ADD"):
        _read_addition(clauses, tokens, statement)
    elif tokens.take("DROP"):
        _read_drop(clauses, tokens)
    elif verb := tokens.take("CHANGE", "MODIFY"):
        tokens.take("COLUMN")
        is_optional = bool(tokens.take("IF EXISTS"))
        old_name = tokens.name() if verb == "CHANGE" else None
        spec = read_column(tokens, statement)
        clauses.changes.append(Change(spec, (old_name or spec.name).lower(), is_optional))
    elif verb := tokens.take("RENAME COLUMN", "RENAME INDEX", "RENAME KEY"):
        is_optional, old_name = bool(tokens.take("IF EXISTS")), tokens.name().lower()
        tokens.take("TO")
        if verb == "RENAME COLUMN":
            clauses.renames[old_name] = tokens.name(), is_optional
        else:
            clauses.renamed_keys[old_name] = tokens.name()
    elif tokens.take("RENAME"):
        tokens.take("TO", "AS", "=")
        raise Unfollowable(f"it was renamed to {'.'.join(tokens.path(statement.database))}")
    elif tokens.take("ALTER"):
        if not tokens.sees(*_OTHER_THAN_COLUMNS):
            tokens.take_all("COLUMN", "IF EXISTS")
            clauses.new_defaults.add(tokens.name().lower())
    else:
        _read_options(clauses, tokens)


def _read_addition(
    clauses: Clauses, tokens: Tokens, statement: Statement, is_optional: bool = False, is_listed: bool = False
) -> None:
    if tokens.take("CONSTRAINT"):
        tokens.take("IF NOT EXISTS")
        if not tokens.sees(*_CONSTRAINTS):
            tokens.name()
    if tokens.take("PRIMARY KEY"):
        while not tokens.sees("("):
            tokens.pop()
        clauses.primary_key = tuple(part.name().lower() for part in tokens.bracketed())
    elif not tokens.sees(*_OTHER_THAN_COLUMNS, "VECTOR INDEX", "VECTOR KEY"):
        is_optional |= "IF NOT EXISTS" in tokens.take_all("COLUMN", "IF NOT EXISTS")
        if not tokens.sees("("):
            clauses.changes.append(Change(read_column(tokens, statement), None, is_optional))
        for item in tokens.bracketed():
            if is_listed:
                raise item.confusion()
            _read_addition(clauses, item, statement, is_optional, is_listed=True)


def _read_drop(clauses: Clauses, tokens: Tokens) -> None:
    if tokens.take("PRIMARY KEY"):
        clauses.dropped_keys.add("primary")
    elif tokens.take("INDEX", "KEY", "CONSTRAINT"):
        tokens.take("IF EXISTS")
        clauses.dropped_keys.add("primary" if tokens.take("PRIMARY KEY") else tokens.name().lower())
    elif not tokens.sees(*_OTHER_THAN_COLUMNS, "PERIOD IF EXISTS"):
        is_optional = "IF EXISTS" in tokens.take_all("COLUMN", "IF EXISTS")
        clauses.drops[tokens.name().lower()] = is_optional


def _read_options(clauses: Clauses, tokens: Tokens) -> None:
    while tokens and not tokens.sees(*_ENDINGS):
        if tokens.take("CONVERT TO"):
            clauses.converts = True
        elif tokens.take(*CHARSET):
            clauses.charset = tokens.setting()
        elif tokens.take("COLLATE"):
            clauses.collation = tokens.setting()
        elif tokens.take("ENGINE"):
            if (engine := tokens.setting()) not in ENGINES_THAT_LOG:
                raise Unfollowable(f"its engine became {engine}")
        elif tokens.take(*_OPTIONS.split(), "DATA DIRECTORY", "INDEX DIRECTORY"):
            tokens.setting()
        elif not tokens.take(*_FLAGS):
            raise tokens.confusion()
