"""Sessions on loan: a spare one if there is one, and kept as a spare after a use that has gone well."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.dialect import Dialect
from qanat.connectors.jdbc.session import Session, Tag
from qanat.connectors.spares import SPARES
from qanat.model.errors import QanatError

_MOST_AGE_SECONDS = 60
"""Then a changed password, certificate or DNS record takes effect, however busy the process is."""


@dataclass(frozen=True)
class _Connected:
    session: Session
    tag: Tag | None
    writes: bool
    is_wiped: bool = False
    since: float = field(default_factory=time.monotonic)

    def suits(self, tag: Tag | None, writes: bool) -> bool:
        """As it is. One task's reads leave nothing behind that would trouble its next."""
        return tag is not None and (self.tag, self.is_wiped, writes) == (tag, False, False)

    def close(self) -> None:
        self.session.close()


class Loan:
    """As a context, it gives the session, and takes it back unless there was an error."""

    def __init__(self, address: Address, connected: _Connected, is_reusable: bool) -> None:
        self.session = connected.session
        self._address = address
        self._connected = connected
        self._is_reusable = is_reusable
        self._is_over = False

    def soil(self) -> None:
        """Says that it may be left with a user's variables or settings, which not even the same task should find."""
        self._connected = replace(self._connected, tag=None)

    def give_back(self) -> None:
        """No statement or transaction is open, and the session is not used again."""
        connected = self._connected
        is_young = time.monotonic() - connected.since < _MOST_AGE_SECONDS
        if not self._is_over and self._is_reusable and SPARES.are_kept and is_young and self.session.can_serve_again:
            with suppress(QanatError):
                if connected.writes:  # It may hold locks that the next task needs.
                    self.session.wipe()
                SPARES.keep(self._address, replace(connected, is_wiped=connected.writes))
                self._is_over = True
        self.close()

    def close(self) -> None:
        """Ends the connection, unless it has been given back."""
        if not self._is_over:
            self._is_over = True
            self.session.close()

    def __enter__(self) -> Session:
        return self.session

    def __exit__(self, error_type: object, *error: object) -> None:
        if error_type is None:
            self.give_back()
        self.close()


def borrow(dialect: Dialect[Any], address: Address, tag: Tag | None, writes: bool, is_reusable: bool) -> Loan:
    spare = SPARES.take(address, lambda each: isinstance(each, _Connected) and each.suits(tag, writes))
    if isinstance(spare, _Connected) and spare.suits(tag, writes):
        return Loan(address, spare, is_reusable)
    if isinstance(spare, _Connected) and _is_renewed(spare, writes):
        connected = _Connected(spare.session, tag, writes, since=spare.since)
    else:
        connected = _Connected(dialect.connect(address, writes), tag, writes)
    try:
        if tag:
            connected.session.wear(tag)
    except BaseException:
        connected.close()
        raise
    return Loan(address, connected, is_reusable)


def _is_renewed(spare: _Connected, writes: bool) -> bool:
    """Otherwise it is closed. Whatever is wrong, a new connection will say it better."""
    with suppress(QanatError):
        if not spare.is_wiped:
            spare.session.wipe()
        if spare.session.renew(writes):
            return True
    spare.close()
    return False
