"""A REST client that asks either server, and asks again until one answers."""

import http.client
import random
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable
from itertools import cycle
from typing import Any

from qanat.model.records import Run
from qanat.service.why import why
from tests.soak.cluster import Cluster
from tests.soak.crew import Abandoned
from tests.support.api import ENDED, Response

HANG_SECONDS = 180
"""The longest fault lasts about two leases."""
PAUSE_SECONDS = 0.1
POLLED = (
    "/metrics",
    "/overview",
    "/running-jobs",
    "/running-jobs?page=1",
    "/finished-jobs?page=1&rows=20",
    "/finished-jobs/FAILED",
)
_REPLY_SECONDS = 5


class Client:
    """A check that fails raises AssertionError."""

    def __init__(self, cluster: Cluster, chance: random.Random, is_over: threading.Event) -> None:
        self.retries: Counter[str] = Counter()
        self.polls: Counter[str] = Counter()
        self.is_over = is_over
        self._cluster = cluster
        self._chance = chance
        self._lock = threading.Lock()
        self._id = uuid.uuid4().hex

    def monitor(self, pause_seconds: float = PAUSE_SECONDS) -> None:
        """Polls as a dashboard would."""
        for path in cycle(POLLED):
            if self.is_over.wait(pause_seconds):
                return
            if reply := self._try("GET", path):
                assert reply.status == 200, f"{path} answered {reply.status}: {reply.text}"
                # Metrics are also served while the store is down, without its series.
                self.polls[path] += "job_count" in reply.text if path == "/metrics" else reply.json is not None

    def unanswered_polls(self) -> list[str]:
        return [f"{path} was never answered" for path in POLLED if not self.polls[path]]

    def submit(self, job: object, its_file: dict[str, Any], **query: object) -> Response:
        return self.post_once(job, "/submit-job", its_file, **query)

    def post_once(self, what: object, path: str, body: Any, **query: object) -> Response:
        """`what` must have a text that no other request has."""
        return self.ask("POST", path, body, headers={"Idempotency-Key": f"{self._id} {what}"}, **query)

    def info(self, job: object, job_id: str) -> Any:
        info = self.ask("GET", f"/job-info/{job_id}").ok()
        assert "jobStatus" in info, f"{job} was accepted as {job_id}, and is now unknown"
        return info

    def wait_for_end(self, job: object, job_id: str) -> tuple[Run, Any]:
        """Its run, and its `/job-info`."""

        def info_at_end() -> Any:
            info = self.info(job, job_id)
            return info["jobStatus"] in ENDED and info

        info = self.persist(info_at_end, lambda: self.explain_hang(int(job_id)))
        run = self._cluster.ask_store(lambda store: store.runs.find(int(job_id)))
        assert run, f"{job} left the store as soon as it had ended"
        return run, info

    def ask(self, method: str, path: str, body: Any = None, **keywords: Any) -> Response:
        return self.persist(lambda: self._try(method, path, body, **keywords), lambda: f"nobody answers {path}")

    def persist(
        self,
        attempt: Callable[[], Any],
        complaint: Callable[[], str],
        seconds: float = HANG_SECONDS,
        pause_seconds: float = PAUSE_SECONDS,
    ) -> Any:
        deadline = time.monotonic() + seconds
        while not (result := attempt()):
            assert time.monotonic() < deadline, complaint()
            if self.is_over.wait(pause_seconds):
                raise Abandoned
        return result

    def explain_hang(self, job_id: int) -> str:
        found = self._cluster.ask_store(lambda store: why(store, store.runs.find_any(job_id).id, time.time()))
        waits = [f"\n  it waits for: {wait.what}; next: {wait.then}" for wait in found.waits]
        return f"{found.run.name} hangs as {found.run.state}, under the id {job_id}{''.join(waits)}"

    def _try(self, method: str, path: str, body: Any = None, **keywords: Any) -> Response | None:
        """None if a client should try again."""
        try:
            api = self._chance.choice(self._cluster.apis())
            reply = api.request(method, path, body, timeout=_REPLY_SECONDS, **keywords)
        except (OSError, http.client.HTTPException):
            reply = None
        if reply and reply.status != 503:
            return reply
        with self._lock:
            self.retries[f"{method} after {'a 503' if reply else 'no reply'}"] += 1
        return None
