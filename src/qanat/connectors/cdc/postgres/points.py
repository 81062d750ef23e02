"""Points and views in PostgreSQL's log. Pure.

A point is `{"lsn": n}`. Within the transaction that follows, it also has `"within": [its commit's LSN, changes read]`.
A view is the LSN and the snapshot of a moment. Transactions are visible in another order than they are logged.
"""

from __future__ import annotations

from typing import NamedTuple

from qanat.connectors.cdc.log import View

_XIDS = 1 << 32
_PAGE_BYTES = 8192
_PAGE_HEADERS = (24, 40)


class Transaction(NamedTuple):
    commit_lsn: int
    xid: int


def lsn_text(lsn: int) -> str:
    return f"{lsn >> 32:X}/{lsn % (1 << 32):X}"


def view_of(snapshot: str, insert_lsn: int, is_first_page: bool) -> View:
    """`snapshot` is written `xmin:xmax:running,running`."""
    _, xmax, running = snapshot.split(":")
    # After a full page, the next record will start past a header that no reader comes to until then.
    is_past_header = insert_lsn % _PAGE_BYTES == _PAGE_HEADERS[is_first_page]
    lsn = insert_lsn - insert_lsn % _PAGE_BYTES if is_past_header else insert_lsn
    return {"lsn": lsn, "xmax": int(xmax) % _XIDS, "running": [int(xid) % _XIDS for xid in running.split(",") if xid]}


def holds(view: View, transaction: Transaction) -> bool:
    had_begun = 0 < (view["xmax"] - transaction.xid) % _XIDS < _XIDS // 2
    return bool(transaction.commit_lsn < view["lsn"] and had_begun and transaction.xid not in view["running"])
