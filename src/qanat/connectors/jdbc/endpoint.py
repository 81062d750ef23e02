"""What the source and the sink do alike: find their own connections on the server."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from qanat.connectors.contract import Activity, Endpoint, Fence
from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.dialect import dialect_of
from qanat.connectors.jdbc.errors import MissingDatabase
from qanat.connectors.jdbc.loans import Loan, borrow
from qanat.connectors.jdbc.session import Session, Tag
from qanat.data.table import TablePath
from qanat.model.errors import QanatError


class JdbcEndpoint(Endpoint):
    def __init__(self, address: Address) -> None:
        self.address = address
        self.dialect = dialect_of(address)

    def connect(self, fence: Fence | None, *, writes: bool = False) -> Session:
        """A session of its own, whose `close` ends its connection."""
        return self.borrow(fence, writes=writes, is_reusable=False).session

    def borrow(self, fence: Fence | None, *, writes: bool = False, is_reusable: bool = True) -> Loan:
        return borrow(self.dialect, self.address, Tag.of(fence) if fence else None, writes, is_reusable)

    def activity(self, fence: Fence) -> Activity | None:
        with self.connect(None) as session:
            return session.activity(Tag.of(fence))

    def end_connections(self, fence: Fence) -> None:
        with suppress(MissingDatabase), self.connect(None) as session:
            session.end_connections(Tag.of(fence))


@contextmanager
def naming(table: TablePath | str) -> Iterator[None]:
    """Says which table an error is about."""
    try:
        yield
    except QanatError as error:
        error.at = f"table {table}" + (f", {error.at}" if error.at else "")
        raise
