"""`CREATE TABLE` for MySQL, within its limits on the size of a row and of a key. Pure."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from qanat.connectors.jdbc.mysql import types
from qanat.connectors.jdbc.sink_types import chosen_type
from qanat.data.table import Column, Key, KeyKind, Table
from qanat.model.errors import JobError

_MAX_NAME = 64
_MAX_KEY_PARTS, _MAX_KEYS = 16, 64
_KEY_BYTES = 3072
_PREFIX, _TINY_PREFIX = 191, 63
_ROW_BYTES = 65_000
_PAGE_BYTES = 7_900
"""What InnoDB keeps of a row in its page, less its own headers."""
_LONGEST_KEPT_IN_PAGE = 255
_OFF_PAGE_BYTES = 41
_FIXED_BYTES, _DECIMAL_BYTES, _POINTER_BYTES = 8, 30, 12
_MAX_COLUMN_COMMENT, _MAX_TABLE_COMMENT = 1024, 2048
_EXACT_COLLATIONS = ("utf8mb4_0900_bin", "utf8mb4_nopad_bin", "utf8mb4_bin")
_ONLY_IN_MARIADB = ("uuid", "inet4", "inet6")
_SYNONYMS = {
    r"(national |n)(?=char|varchar)": "",
    r"char(acter)? (varying|varchar)": "varchar",
    r"character\b": "char",
    r"long( varchar| char(acter)? varying)?$": "mediumtext",
}
"""Under these names, a key would not get a collation that tells all texts apart."""
_INDEX_WORDS = {KeyKind.PRIMARY: "PRIMARY KEY", KeyKind.UNIQUE: "UNIQUE KEY", KeyKind.INDEX: "KEY"}


@dataclass(frozen=True)
class Server:
    is_mariadb: bool
    collations: Mapping[str, int]
    """With the most bytes that a character takes."""
    quote: Callable[[str], str]
    literal: Callable[[str], str]


@dataclass(frozen=True)
class _Storage:
    """A column's type as it will be declared."""

    sql: str
    collation: str | None = None
    unit_bytes: int = 1
    """Of one character, or one byte."""
    is_chosen: bool = False
    """By the job, so it is not altered to fit a limit."""

    @property
    def is_sized(self) -> bool:
        return bool(re.fullmatch(r"(var)?(char|binary)\(\d+\)", self.sql))

    @property
    def is_document(self) -> bool:
        """Of a type that an ordinary index cannot hold."""
        return self.sql == "json" or bool(types.GEOMETRIES.fullmatch(self.sql))

    @property
    def is_large(self) -> bool:
        return self.sql.endswith(("text", "blob")) or self.is_document

    @property
    def is_binary(self) -> bool:
        return not _is_collated(self.sql) and self.sql != "json"

    @property
    def row_bytes(self) -> int:
        if self.is_sized:
            return int(re.sub(r"\D", "", self.sql)) * self.unit_bytes
        if self.is_large:
            return _POINTER_BYTES
        return _DECIMAL_BYTES if self.sql.startswith(("decimal", *_ONLY_IN_MARIADB)) else _FIXED_BYTES

    @property
    def page_bytes(self) -> int:
        may_leave = self.is_large or self.row_bytes > _LONGEST_KEPT_IN_PAGE
        return _OFF_PAGE_BYTES if may_leave else self.row_bytes + self.is_sized

    def sized(self, length: int) -> _Storage:
        return replace(self, sql=f"{'varbinary' if self.is_binary else 'varchar'}({length})")

    def large(self) -> _Storage:
        width = "" if self.row_bytes < 1 << 16 else "medium" if self.row_bytes < 1 << 24 else "long"
        return replace(self, sql=width + ("blob" if self.is_binary else "text"))


def create_table(name: str, table: Table, server: Server) -> str:
    _check_names(table)
    unique = {part for key in table.unique_keys for part in key.columns}
    stores = {column.name: _storage(column, table, column.name in unique, server) for column in table.columns}
    table = replace(table, keys=tuple(_possible_key(key, table, stores) for key in table.keys))
    _bring_within_limits(table, stores)
    parts = [_column(column, stores[column.name], server) for column in table.columns]
    keys = sorted(table.keys, key=lambda key: list(_INDEX_WORDS).index(key.kind))
    parts += list(filter(None, (_index(key, stores, server) for key in keys)))[:_MAX_KEYS]
    comment = f" COMMENT = {server.literal(table.comment[:_MAX_TABLE_COMMENT])}" if table.comment else ""
    return f"CREATE TABLE IF NOT EXISTS {name} ({', '.join(parts)}) ENGINE = InnoDB CHARSET = utf8mb4{comment}"


def declared_type(column: Column, table: Table, server: Server) -> str:
    store = _storage(column, table, any(column.name in key.columns for key in table.unique_keys), server)
    if store.is_sized and store.row_bytes > _ROW_BYTES:
        store = store.large()
    return store.sql + (f" COLLATE {store.collation}" if store.collation else "")


def index_prefix(column: Column) -> str:
    """What follows the name of an existing column in a plain index, so that it fits there."""
    base = types.base_name(column.native)
    is_long = base.endswith(("text", "blob")) or (column.length or 0) > _PREFIX
    return f"({_longest_prefix(base)})" if is_long else ""


def _longest_prefix(sql_type: str) -> int:
    return _TINY_PREFIX if "tiny" in sql_type else _PREFIX


def _check_names(table: Table) -> None:
    fix = "give it another name, with the table option or with AS in the source's query"
    for given in (table.path.name, *table.names):
        if not 0 < len(given) <= _MAX_NAME or re.search(r"[ \t-\r]\Z|[\0\U00010000-\U0010ffff]", given):
            raise JobError(
                f"MySQL allows no name {given!r}: at most {_MAX_NAME} characters, no emoji, and no space at the end",
                fix=fix,
            )
    counts = Counter(name.lower() for name in table.names)
    if alike := [name for name in table.names if counts[name.lower()] > 1]:
        raise JobError(f"MySQL takes the columns {' and '.join(map(repr, alike))} for the same", fix=fix)


def _is_collated(sql_type: str) -> bool:
    return bool(re.match(r"(var)?char|\w*text|enum|set", sql_type))


def _storage(column: Column, table: Table, is_unique: bool, server: Server) -> _Storage:
    if chosen := chosen_type(column):
        for synonym, name in _SYNONYMS.items():
            chosen = re.sub(f"^{synonym}", name, chosen)
        return replace(_stored_as(chosen, column, is_unique, server), is_chosen=True)
    own = _own_type(column, server) if table.catalog == types.CATALOG else None
    return _stored_as(own or types.type_sql(column), column, is_unique, server)


def _stored_as(sql: str, column: Column, is_unique: bool, server: Server) -> _Storage:
    if sql == "json":
        return _Storage(sql, unit_bytes=4)
    if not _is_collated(sql):
        return _Storage(sql)
    # Under the default collation, 'a' and 'A' would be the same key, or the same member.
    is_exact = is_unique or sql.startswith(("enum", "set")) or (column.collation or "").endswith(("_bin", "_cs"))
    wanted = (column.collation, *(_EXACT_COLLATIONS if is_exact else ()))
    collation = next((name for name in wanted if name in server.collations), None)
    return _Storage(sql, collation, server.collations.get(collation or "", 4))


def _own_type(column: Column, server: Server) -> str | None:
    """That of a column from MySQL or MariaDB, if this server has it."""
    native, base = column.native or "", types.base_name(column.native)
    if base in ("enum", "set"):
        members = types.members_of(native)
        return None if "?" in native else f"{base}({','.join(map(server.literal, members))})"
    if base == "vector" or native == "decimal":
        return None
    is_only_in_mariadb = base in _ONLY_IN_MARIADB or (column.type.scale or 0) > types.MAX_SCALE
    return None if is_only_in_mariadb and not server.is_mariadb else native


def _possible_key(key: Key, table: Table, stores: Mapping[str, _Storage]) -> Key:
    if key.kind is KeyKind.INDEX:
        return key
    # MySQL's own unique key on long columns is on their prefixes or their hash, so the values may be of any length.
    is_too_long = table.catalog == types.CATALOG and bool(_room_for_each(key, stores))
    if key != table.unique_keys[0] and (is_too_long or len(key.columns) > _MAX_KEY_PARTS):
        return replace(key, kind=KeyKind.INDEX)
    if len(key.columns) > _MAX_KEY_PARTS:
        raise JobError(
            f"its key has {len(key.columns)} columns, and MySQL allows {_MAX_KEY_PARTS}",
            fix="name a shorter one in primary_keys, or set create_index = false",
        )
    return key


def _room_for_each(key: Key, stores: Mapping[str, _Storage]) -> dict[str, int]:
    """For the parts that are too long for the key: how many characters, or bytes, each can have."""
    parts = {name: stores[name] for name in key.columns}
    if not any(part.is_large for part in parts.values()) and sum(p.row_bytes for p in parts.values()) <= _KEY_BYTES:
        return {}
    long = [name for name, part in parts.items() if part.is_large or part.row_bytes > _KEY_BYTES // len(parts)]
    share = (_KEY_BYTES - sum(part.row_bytes for name, part in parts.items() if name not in long)) // len(long)
    return {
        name: min(share, parts[name].row_bytes if parts[name].is_sized else share) // parts[name].unit_bytes
        for name in long
    }


def _bring_within_limits(table: Table, stores: dict[str, _Storage]) -> None:
    # A unique key on a prefix would take different rows for the same, so its columns are shortened instead.
    for key in table.unique_keys:
        for name, room in _room_for_each(key, stores).items():
            if stores[name].is_chosen:
                cause = f"MySQL's keys cannot hold all of a {stores[name].sql}, which DefineSinkType gives it"
                raise JobError(cause, at=f"column {name}", fix=f"choose {stores[name].sized(room).sql} or less")
            stores[name] = stores[name].sized(room)
    unique = {name for key in table.unique_keys for name in key.columns}
    movable = [name for name, store in stores.items() if store.is_sized and not store.is_chosen and name not in unique]
    limits: dict[int, Callable[[_Storage], int]] = {
        _ROW_BYTES: lambda store: store.row_bytes + 2,
        _PAGE_BYTES: lambda store: store.page_bytes,
    }
    for limit, size in limits.items():
        excess = sum(map(size, stores.values())) - limit
        for name in sorted(movable, key=lambda name: -size(stores[name])):
            if excess > 0 and (saved := size(stores[name]) - size(stores[name].large())) > 0:
                stores[name], excess = stores[name].large(), excess - saved


def _column(column: Column, store: _Storage, server: Server) -> str:
    words = [server.quote(column.name), store.sql]
    if store.collation:
        words.append(f"COLLATE {store.collation}")
    words.append("NULL" if column.nullable else "NOT NULL")
    if column.comment:
        words.append(f"COMMENT {server.literal(column.comment[:_MAX_COLUMN_COMMENT])}")
    return " ".join(words)


def _index(key: Key, stores: Mapping[str, _Storage], server: Server) -> str | None:
    key = replace(key, columns=key.columns[:_MAX_KEY_PARTS])
    if any(stores[name].is_document for name in key.columns):
        return None
    prefixes = _room_for_each(key, stores)
    parts = (
        server.quote(name)
        + (f"({min(prefixes[name], _longest_prefix(stores[name].sql))})" if name in prefixes else "")
        + (" DESC" if name in key.descending else "")
        for name in key.columns
    )
    return f"{_INDEX_WORDS[key.kind]} ({', '.join(parts)})"
