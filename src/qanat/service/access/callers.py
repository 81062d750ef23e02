"""On whose behalf the present request works. Operations ask here, so no route or page can forget to."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from qanat.model.access import Access
from qanat.model.errors import Forbidden, Location

CODE_SWITCH = "QANAT_ALLOW_CODE"

Note = Callable[[str, str], None]
"""Puts an action and its subject in the audit log."""


class Need(Enum):
    NOTHING = auto()
    READ = auto()
    SUBMIT = auto()
    ADMIN = auto()
    CODE = auto()
    """To choose what code runs. That is an admin's right, but not that of just anyone who finds a server open."""

    @property
    def role(self) -> Access | None:
        return {Need.NOTHING: None, Need.READ: Access.READ, Need.SUBMIT: Access.SUBMIT}.get(self, Access.ADMIN)


@dataclass
class Caller:
    name: str
    role: Access | None
    """None for someone who has yet to log in."""
    origin: str
    is_trusted: Callable[[], bool] = lambda: True
    """Only in doubt on a server that asks for no credentials."""
    session: str | None = None
    """The digest of a browser's login."""
    done: list[tuple[str, str]] = field(default_factory=list)
    """Actions and their subjects, for the audit log."""

    @cached_property
    def _is_trusted(self) -> bool:
        return self.is_trusted()

    def may(self, need: Need) -> bool:
        has_role = need.role is None or (self.role is not None and self.role.covers(need.role))
        return has_role and (need is not Need.CODE or self._is_trusted)

    def require(self, need: Need, what: str, at: Location | str | None = None) -> None:
        if self.may(need):
            return
        if self.role is Access.ADMIN:
            raise Forbidden(
                f"{what} needs the right to run code, which a server without credentials gives only to its own user "
                "on its own machine",
                at=at,
                fix=f"do it there, make an admin token with `qanat token create`, or set {CODE_SWITCH}=true for the "
                "server",
            )
        cause = f"{what} needs the {need.role} role, and {self.name} has {self.role or 'none'}"
        raise Forbidden(cause, at=at, fix=f"ask an admin for a token: qanat token create NAME --role {need.role}")


calling: ContextVar[Caller | None] = ContextVar("calling", default=None)
"""Set for every request. A command that opens the store itself has none, and may do anything, as its user could."""


def may(need: Need) -> bool:
    return (caller := calling.get()) is None or caller.may(need)


def require(need: Need, what: str, at: Location | str | None = None) -> None:
    if caller := calling.get():
        caller.require(need, what, at)


def note(action: str, subject: str) -> None:
    """Once it is stored."""
    if caller := calling.get():
        caller.done.append((action, subject))
