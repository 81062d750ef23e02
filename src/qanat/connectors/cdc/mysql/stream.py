"""The log from some point on, once it is sure that the server has all that follows it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from qanat.connectors.cdc.log import Entry, LostLog, Stream, Watch
from qanat.connectors.cdc.mysql import gtids, server
from qanat.connectors.cdc.mysql.charsets import Charsets
from qanat.connectors.cdc.mysql.cursor import OFFSET_RANGE, Cursor
from qanat.connectors.cdc.mysql.ddl.statement import Statement
from qanat.connectors.cdc.mysql.dump import Dump
from qanat.connectors.cdc.mysql.events import FIRST_OFFSET
from qanat.connectors.cdc.mysql.points import BinlogPoint, describe, position_of
from qanat.connectors.cdc.mysql.server import Server
from qanat.connectors.cdc.mysql.transactions import Transactions
from qanat.connectors.jdbc.mysql.session import MySqlSession
from qanat.connectors.jdbc.mysql.settings import ZeroDates


@dataclass(frozen=True)
class BinlogStream(Stream):
    dump: Dump
    cursor: Cursor
    entries: Iterator[Entry]

    def __iter__(self) -> Iterator[Entry]:
        return self.entries

    def close(self) -> None:
        self.dump.close()


def open_stream(
    session: MySqlSession, known: Server, server_id: int, after: BinlogPoint, watch: Watch, charsets: Charsets
) -> BinlogStream:
    """It owns the session, which may have reached another of the URL's hosts than the one that is `known`."""
    try:
        host = known if server.identity_of(session) == known.identity else Server.of(session)
        head, purged = server.head(session, host), server.purged_gtids(session)
        by_gtids = needs_gtids(after, head, server.file_bytes(session), host.is_mariadb)
    except BaseException:
        session.close()
        raise
    file, offset = ("", FIRST_OFFSET) if by_gtids else (after["file"], after["offset"])
    dump = Dump(session, server_id, file, offset, after["gtids"] if by_gtids else None)
    cursor = Cursor(host, after, purged, position_of(head) if by_gtids else None)
    keeps_zero_dates = session.settings.zero_dates is not ZeroDates.NULL
    read = partial(Statement.of, server=host, decode=charsets.decode, keeps_zero_dates=keeps_zero_dates)
    return BinlogStream(dump, cursor, Transactions(cursor, watch, host.folds_names, read).entries(dump))


def needs_gtids(after: BinlogPoint, head: BinlogPoint, file_bytes: dict[str, int], is_mariadb: bool) -> bool:
    """Whether reading goes on by GTIDs. An offset is preferred: it also finds transactions that have none."""
    if after["server"] != head["server"]:
        doubt = "this is not the server on which it lies"
    elif position_of(after) > position_of(head) or after["offset"] > file_bytes.get(after["file"], after["offset"]):
        raise LostLog(
            f"{describe(after)} is past the end of the server's binary log, which is at {describe(head)}: "
            "the log has been reset or cut short, or has not come so far"
        )
    elif after["file"] not in file_bytes:
        doubt = f"the server's oldest binary log is {next(iter(file_bytes))}"
    elif after.get("needs_gtids") or after["offset"] >= OFFSET_RANGE:
        doubt = "its offset cannot be used"
    else:
        return False
    if not after["gtids"] or head["gtids"] is None:
        lack = "without GTIDs nothing shows that no change would be missed"
    elif not gtids.history_of(head["gtids"], is_mariadb).covers(gtids.history_of(after["gtids"], is_mariadb)):
        lack = f"the server lacks some of those transactions: it has {head['gtids'] or 'none'}"
    elif gtids.has_tags(after["gtids"]):
        lack = "Qanat cannot ask for a place by tagged GTIDs"
    else:
        return True
    raise LostLog(f"reading cannot go on from {describe(after)}: " + (f"{doubt}, and " * bool(after["server"])) + lack)
