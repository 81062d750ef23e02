"""Hands a job to the servers, as `qanat submit` does."""

from __future__ import annotations

import math
import time

from qanat.api.arguments import Block, Place, Variables, document_of, opened_client
from qanat.api.checking import checking_types
from qanat.api.results import Result, result_of
from qanat.cli.client.waiting import wait_for_end
from qanat.model.records import StopKind
from qanat.service.shapes import Order, Receipt


class Job:
    """A job that `submit` has queued, which alone makes one. It goes on whatever becomes of this process."""

    def __init__(self, receipt: Receipt, /) -> None:
        self._receipt = receipt

    @property
    def id(self) -> int:
        return int(self._receipt["id"])

    @checking_types()
    def wait(self, timeout: float | None = None) -> Result:
        """Raises `TimeoutError` after that many seconds. Neither that nor an interruption stops the job."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout

        def mind_the_time(_: object) -> None:
            if time.monotonic() >= deadline:
                raise TimeoutError(f"job {self.id} has not ended yet; see: qanat why {self.id}")

        with opened_client() as client:
            report = wait_for_end(client, self._receipt, mind_the_time, mind_the_time)
        return result_of(report, self._receipt["warnings"])

    def stop(self) -> None:
        """Cancel it, without waiting for its tasks to end."""
        with opened_client() as client:
            client.stop(self.id, StopKind.CANCEL, self._receipt["run"])

    def __repr__(self) -> str:
        return f"<qanat.Job {self.id} ({self._receipt['name']})>"


@checking_types()
def submit(job: Place | Block, variables: Variables | None = None) -> Job:
    """Queue a job, given as to `run`, at the server that `QANAT_SERVER` names or else in the store."""
    document = document_of(job, variables)
    with opened_client() as client:
        return Job(client.submit(Order(document)))
