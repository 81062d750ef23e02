"""What every client offers. An outage is a `TransientError`; any other `QanatError` is a refusal."""

from __future__ import annotations

import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from qanat.model.errors import TransientError, UnknownJob
from qanat.model.records import RunKind, StopKind
from qanat.service.access.interface import Administration
from qanat.service.shapes import CursorEntry, Explanation, Job, NodeReport, Order, Receipt, Report, Which

if TYPE_CHECKING:
    from qanat.service.workflows.interface import Workflows

T = TypeVar("T")

_RETRY_SECONDS = 30
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2


class Unreachable(TransientError):
    """Nothing was sent, so nothing was done."""


class Client(ABC):
    """A job id names its newest run. Where `run` is given, that run is meant, even if the id has been reused."""

    def submit(self, order: Order) -> Receipt:
        return once(partial(self._submit, order), "qanat jobs")

    def resume(self, job_id: int, snapshots: Sequence[str] = ()) -> Receipt:
        return once(partial(self._resume, job_id, snapshots), "qanat jobs")

    def is_workflow_run(self, run_id: int) -> bool:
        try:
            return self.why(run_id)["kind"] == RunKind.WORKFLOW
        except UnknownJob:
            return False

    @property
    @abstractmethod
    def workflows(self) -> Workflows: ...

    @property
    @abstractmethod
    def administration(self) -> Administration: ...

    def has_server(self) -> bool:
        return True

    def working_here(self, run_ids: Sequence[str], tags: Mapping[str, str]) -> AbstractContextManager[bool]:
        """Where no server runs, this process does the work of these workflows' runs. Gives whether it does."""
        return nullcontext(False)

    @abstractmethod
    def stop(self, job_id: int, kind: StopKind, run: str | None = None) -> Job:
        """Does not wait for running tasks. An ended job is left as it is."""

    @abstractmethod
    def jobs(self, which: Which = "all", limit: int | None = None, offset: int = 0) -> list[Job]:
        """Newest first. Without a limit, all of them."""

    @abstractmethod
    def status(self, job_id: int, run: str | None = None) -> Report: ...

    @abstractmethod
    def why(self, job_id: int) -> Explanation: ...

    @abstractmethod
    def log(self, job_id: int) -> Iterator[bytes]:
        """In pieces, since a Console sink's log can be larger than memory."""

    @abstractmethod
    def nodes(self) -> list[NodeReport]: ...

    @abstractmethod
    def drain(self, name: str, grace_seconds: float) -> NodeReport:
        """Does not wait."""

    @abstractmethod
    def cursors(self, name: str | None) -> list[CursorEntry]: ...

    @abstractmethod
    def set_cursors(self, name: str, table: str, value: str, creates: bool) -> list[CursorEntry]: ...

    @abstractmethod
    def reset_cursors(self, name: str, table: str | None) -> list[CursorEntry]: ...

    @abstractmethod
    def renew_lease(self, job_id: int, run: str) -> None:
        """Safe beside a call in another thread."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _submit(self, order: Order, key: str) -> Receipt: ...

    @abstractmethod
    def _resume(self, job_id: int, snapshots: Sequence[str], key: str) -> Receipt: ...


def once(send: Callable[[str], T], listing_command: str) -> T:
    """Every try carries the same idempotency key, so however many arrive they make one run."""
    key, pause = uuid.uuid4().hex, _FIRST_PAUSE_SECONDS
    deadline: float | None = None
    while True:
        try:
            return send(key)
        except TransientError as error:
            if deadline is None and isinstance(error, Unreachable):
                raise
            deadline = deadline or time.monotonic() + _RETRY_SECONDS
            if time.monotonic() >= deadline:
                fix = f"it may have been accepted all the same, so look at `{listing_command}` before you send it again"
                cause = str(error).partition("\n")[0]
                raise TransientError(f"gave up after {_RETRY_SECONDS} s: {cause}", fix=fix) from None
        time.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
