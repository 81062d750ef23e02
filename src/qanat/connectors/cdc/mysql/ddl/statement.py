"""A logged statement, with all else that decides what it means."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntFlag

from qanat.connectors.cdc.mysql.events import Query
from qanat.connectors.cdc.mysql.server import Server, charset_of


class Mode(IntFlag):
    """The bits of sql_mode that change how a definition is read."""

    REAL_AS_FLOAT = 1
    ANSI_QUOTES = 1 << 2
    ORACLE = 1 << 9
    MAXDB = 1 << 12
    NO_BACKSLASH_ESCAPES = 1 << 20
    MARIADB_EMPTY_STRING_IS_NULL = 1 << 32


class Unfollowable(Exception):
    """What a statement did to a table cannot be told from its words. The message says what was done."""


@dataclass(frozen=True)
class Statement:
    sql: str
    database: str
    server: Server
    sql_mode: int = 0
    utf8mb4_collation: str | None = None
    has_explicit_timestamps: bool = True
    has_failed: bool = False
    keeps_zero_dates: bool = True
    """False if they are read as NULL."""

    @classmethod
    def of(cls, query: Query, server: Server, decode: Callable[[bytes, str], str], keeps_zero_dates: bool) -> Statement:
        try:
            sql = decode(query.sql, charset_of(server.collations.get(query.client_collation)))
        except ValueError:  # A literal may hold any bytes.
            sql = query.sql.decode(errors="surrogateescape")
        return cls(
            sql,
            query.database,
            server,
            query.sql_mode,
            server.collations.get(query.utf8mb4_collation),
            query.has_explicit_timestamps,
            query.has_failed,
            keeps_zero_dates,
        )

    def collation(self, charset: str | None, named: str | None, inherited: str) -> str:
        """What CHARACTER SET and COLLATE come to, as the catalog writes it."""
        charset = charset and self._spelled(charset)
        if named and named != "default":
            is_for_any_charset = named.startswith("uca1400")
            return f"{charset or charset_of(inherited)}_{named}" if is_for_any_charset else self._spelled(named)
        if not charset and not named:
            return inherited
        charset = charset or charset_of(inherited)
        if charset not in self.server.default_collations:
            raise Unfollowable(f"it was given the character set {charset}")
        return (charset == "utf8mb4" and self.utf8mb4_collation) or self.server.default_collations[charset]

    def character_bytes(self, collation: str | None) -> int:
        if (charset := charset_of(collation)) not in self.server.character_bytes:
            raise Unfollowable(f"it was given the character set {charset}")
        return self.server.character_bytes[charset]

    def _spelled(self, name: str) -> str:
        charset, mark, rest = name.partition("_")
        if charset in ("utf8", "utf8mb3"):
            charset = "utf8mb3" if "utf8mb3" in self.server.default_collations else "utf8"
        return charset + mark + rest
