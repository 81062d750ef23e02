"""The client that opens the store itself. It needs no server to be running."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from qanat.cli.client.interface import Client, Unreachable
from qanat.model.home import Home
from qanat.model.records import MAX_JOB_ID, StopKind
from qanat.service import answers, cursors, orders, starting, stopping
from qanat.service.access.audit import note_command
from qanat.service.access.interface import Administration
from qanat.service.access.stored import StoredAdministration
from qanat.service.cluster import roster
from qanat.service.owners import end_abandoned_runs, is_any_server_alive
from qanat.service.shapes import CursorEntry, Explanation, Job, NodeReport, Order, Receipt, Report, Which
from qanat.service.status import job_of
from qanat.store.database import StoreUnavailable
from qanat.store.opening import Store

if TYPE_CHECKING:
    from qanat.service.workflows.interface import Workflows


class StoreClient(Client):
    def __init__(self, home: Home) -> None:
        self._home = home
        self._opened = ExitStack()
        # The store's libraries log a traceback for each lost connection, which commands report in their own words.
        logging.getLogger().addHandler(logging.NullHandler())

    @cached_property
    def _store(self) -> Store:
        """Not opened for a job that is refused."""
        try:
            return self._opened.enter_context(closing(Store.of(self._home)))
        except StoreUnavailable as error:
            raise Unreachable(error.cause, at=error.at, fix=error.fix) from None

    @cached_property
    def workflows(self) -> Workflows:
        from qanat.service.workflows.stored import StoredWorkflows  # Commands about jobs start sooner without it.

        return StoredWorkflows(self._store, note=self._note)

    @property
    def administration(self) -> Administration:
        return StoredAdministration(self._store, self._note)

    def forget_tokens(self) -> int:
        """No route does this, since it lets everyone in."""
        count = self._store.access.forget_tokens()
        self._note("delete", "every token")
        return count

    def has_server(self) -> bool:
        return is_any_server_alive(self._store, time.time())

    @contextmanager
    def working_here(self, run_ids: Sequence[str], tags: Mapping[str, str]) -> Iterator[bool]:
        if self.has_server():
            yield False
            return
        from qanat.executors.nursery import Nursery
        from qanat.service.workflows.local import running_here

        with closing(Nursery()) as nursery, running_here(self._store, self._home, nursery, tags, run_ids):
            yield True

    def stop(self, job_id: int, kind: StopKind, run: str | None = None) -> Job:
        if (named := answers.named_run(self._store, job_id, run)).state.is_live:
            named = stopping.stop(self._store, job_id, kind, time.time())
            self._note(stopping.ACTIONS[kind], named.title)
        return job_of(named, time.time())

    def jobs(self, which: Which = "all", limit: int | None = None, offset: int = 0) -> list[Job]:
        return [job for page in answers.listing(self._store, which, limit or MAX_JOB_ID, offset) for job in page]

    def status(self, job_id: int, run: str | None = None) -> Report:
        return answers.report(self._store, job_id, run)

    def why(self, job_id: int) -> Explanation:
        return answers.explanation(self._store, job_id)

    def log(self, job_id: int) -> Iterator[bytes]:
        from qanat.service.logs.whole import WholeLog, in_blocks  # Other commands start sooner without TLS.

        return in_blocks(WholeLog.of(self._store, self._home, answers.logged_run(self._store, job_id)).open())

    def nodes(self) -> list[NodeReport]:
        return roster.nodes(self._store)

    def drain(self, name: str, grace_seconds: float) -> NodeReport:
        drained = roster.drain(self._store, name, grace_seconds)
        self._note("drain", drained["name"])
        return drained

    def cursors(self, name: str | None) -> list[CursorEntry]:
        return cursors.listing(self._store, name)

    def set_cursors(self, name: str, table: str, value: str, creates: bool) -> list[CursorEntry]:
        return cursors.set_to(self._store, name, table, value, creates, time.time(), self._note)

    def reset_cursors(self, name: str, table: str | None) -> list[CursorEntry]:
        return cursors.reset(self._store, name, table, time.time(), self._note)

    def renew_lease(self, job_id: int, run: str) -> None:
        self._store.clients.renew(run, time.time())

    def close(self) -> None:
        self._opened.close()

    def _submit(self, order: Order, key: str) -> Receipt:
        return self._enqueue(orders.planned(order, key))

    def _resume(self, job_id: int, snapshots: Sequence[str], key: str) -> Receipt:
        return self._enqueue(orders.resumption(self._store, job_id, key, snapshots))

    def _enqueue(self, submission: starting.Submission) -> Receipt:
        store = self._store
        end_abandoned_runs(store)
        run = starting.submit(store, submission, store.leader.read().policy, time.time())
        self._note(submission.action, run.title)
        accepted = orders.accepted(submission, run)
        accepted["warnings"] += orders.hindrances(store, run)  # Only this way can a job come while no server runs.
        return accepted

    def _note(self, action: str, subject: str) -> None:
        note_command(self._store, action, subject)
