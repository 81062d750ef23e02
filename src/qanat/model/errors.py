"""Errors that users are meant to read. Each gives a place, a cause and a fix."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Location:
    """A place in a user's file. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class QanatError(Exception):
    """An expected failure: shown as a message, never as a traceback.

    `at` is a place in a file, or words such as "table shop.orders, column total". `code` is
    SeaTunnel's error code for the same failure, which users' scripts search for.
    """

    def __init__(
        self, cause: str, *, at: Location | str | None = None, fix: str | None = None, code: str | None = None
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.at = at
        self.fix = fix
        self.code = code

    def __str__(self) -> str:
        place = f"{self.at}: " if self.at else ""
        code = f" [{self.code}]" if self.code else ""
        fix = f"\n  fix: {self.fix}" if self.fix else ""
        return f"{place}{self.cause}{code}{fix}"


class ConfigError(QanatError):
    """The job file or the command is wrong, and nothing was started."""


class Unsupported(ConfigError):
    """The job may be right for SeaTunnel, and needs something that Qanat lacks."""

    def __init__(
        self, cause: str, *, feature: str, at: Location | str | None, fix: str | None, code: str | None = None
    ) -> None:
        super().__init__(cause, at=at, fix=fix, code=code)
        self.feature = feature
        """In the same few words for every job that needs it: "the Kafka source"."""


class UnknownJob(ConfigError):
    """No run has this id, or its history has expired."""


class UnknownName(UnknownJob):
    """No workflow, step, connection or the like has this name."""


class WrongState(ConfigError):
    """The run or workflow is not in a state that allows this."""


class IdInUse(ConfigError):
    """Another job is live under this id."""


class Forbidden(ConfigError):
    """The caller's role does not allow this."""


class QueueFull(QanatError):
    """The same submission may be accepted later."""


class JobError(QanatError):
    """The job cannot pass as it stands (a bad value, a missing table), so it is not retried."""

    table: str | None = None
    """The id of the one table that it concerns, as the failing plugin knows it. Any other could go on."""
    plugin: str | None = None
    """That plugin's id, which the engine adds."""


class BadRow(JobError):
    """The fault lies in a row's own values, so the others would pass without it."""


@contextmanager
def concerning(table_id: str) -> Iterator[None]:
    try:
        yield
    except JobError as error:
        error.table = table_id
        raise


class TransientError(QanatError):
    """The same work may pass later (a lost connection, a deadlock), so it is retried."""


class Fenced(QanatError):
    """Someone newer has taken over this work. Whoever gets this must stop and change nothing."""
