"""What a server says of itself and of its log."""

from __future__ import annotations

import re
from dataclasses import dataclass

from qanat.connectors.cdc.mysql.points import BinlogPoint
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.model.errors import JobError

_COLLATIONS = "SELECT id, collation_name, character_set_name, is_default FROM information_schema.collations"
_MARIADB_COLLATIONS = """
    SELECT id, full_collation_name, character_set_name, is_default
    FROM information_schema.collation_character_set_applicability"""


@dataclass(frozen=True)
class Server:
    """The facts that last as long as a connection."""

    is_mariadb: bool
    version: int
    """As in a versioned comment: 80036."""
    identity: str
    folds_names: bool
    collations: dict[int, str]
    default_collations: dict[str, str]
    """Of each character set."""
    character_bytes: dict[str, int]
    """The most that a character takes in each."""

    @classmethod
    def of(cls, session: MySqlSession) -> Server:
        [(words, folds_names)] = session.query("SELECT VERSION(), @@lower_case_table_names")
        major, minor, patch = map(int, re.findall(r"\d+", words)[:3])
        version = major * 10_000 + minor * 100 + patch
        collations = session.query(_MARIADB_COLLATIONS if session.is_mariadb and version >= 101001 else _COLLATIONS)
        return cls(
            session.is_mariadb,
            version,
            identity_of(session),
            bool(folds_names),
            {number: name for number, name, _, _ in collations},
            {charset: name for _, name, charset, is_default in collations if is_default == "Yes"},
            dict(session.query("SELECT character_set_name, maxlen FROM information_schema.character_sets")),
        )

    @property
    def status_sql(self) -> str:
        return "SHOW MASTER STATUS" if self.is_mariadb or self.version < 80200 else "SHOW BINARY LOG STATUS"


def charset_of(collation: str | None) -> str:
    return (collation or "binary").partition("_")[0]


def identity_of(session: MySqlSession) -> str:
    return str(session.query(f"SELECT @@GLOBAL.{'server_id' if session.is_mariadb else 'server_uuid'}")[0][0])


def head(session: MySqlSession, server: Server) -> BinlogPoint:
    """Its GTIDs are read a moment before its offset, so they may lack the last few transactions."""
    history = "@@gtid_binlog_pos" if server.is_mariadb else "IF(@@gtid_mode = 'ON', @@GLOBAL.gtid_executed, NULL)"
    [(gtids,)] = session.query(f"SELECT {history}")
    if not (status := session.query(server.status_sql)):
        raise JobError("the server writes no binary log", fix="start it with --log-bin")
    file, offset, *_ = status[0]
    return BinlogPoint(
        server=server.identity, file=file, offset=offset, created=None, gtids=gtids and gtids.replace("\n", "")
    )


def file_bytes(session: MySqlSession) -> dict[str, int]:
    """The oldest first."""
    return {file: size for file, size, *_ in session.query("SHOW BINARY LOGS")}


def purged_gtids(session: MySqlSession) -> str | None:
    """What a file's own list of earlier transactions may lack. None if GTIDs are off."""
    if session.is_mariadb:
        return ""
    purged: str | None = session.query("SELECT IF(@@gtid_mode = 'ON', @@GLOBAL.gtid_purged, NULL)")[0][0]
    return purged
