"""How much open consoles slow jobs, and how often each of them is really updated."""

import http.client
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from http import HTTPStatus
from itertools import cycle, islice, pairwise
from statistics import median
from urllib.parse import urlsplit

from benchmarks.console_pages import run_workflow
from benchmarks.measure import BenchmarkFailed
from benchmarks.report import verdict
from benchmarks.workflow_rig import WorkflowRig
from qanat.model.records import RunState
from qanat.server.console.pacing import AGE_HEADER
from qanat.store.history import Among
from tests.support.api import fake_job, job, stream_job
from tests.support.databases import Database

GOAL_RATIO = 1.1
UPDATE_SECONDS = 2
"""As in console.js."""
_SETTLE_SECONDS = 4
"""Consoles that have just been opened cost more than they go on to, since the server has savings for updates."""
_PAGES = ["/", "/ui/jobs", "/ui/jobs/{live}", "/", "/ui/workflows", "/ui/jobs?q=job", "/ui/logs/{live}", "/ui/workers"]


@dataclass
class Console:
    path: str
    spells: list[list[float]] = field(default_factory=list)
    """For each time that it was open: when it opened, was updated, and closed."""

    def poll(self, url: str, delay_seconds: float, closed: threading.Event) -> None:
        """With the headers that console.js sends, on one connection."""
        self.spells.append(times := [time.monotonic()])
        due_at = times[0] + delay_seconds
        with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
            while not closed.wait(max(due_at - time.monotonic(), 0)):
                age = str(round(time.monotonic() - times[-1]))
                connection.request(
                    "GET", self.path, headers={"HX-Request": "true", "HX-Trigger": "updater", AGE_HEADER: age}
                )
                (reply := connection.getresponse()).read()
                if reply.status == HTTPStatus.OK:
                    times.append(time.monotonic())
                elif reply.status != HTTPStatus.NO_CONTENT:
                    raise BenchmarkFailed(f"{self.path} gave {reply.status}")
                due_at += UPDATE_SECONDS
        times.append(time.monotonic())

    @property
    def seconds_an_update(self) -> float:
        updates = sum(len(times) - 2 for times in self.spells)
        return sum(times[-1] - times[0] for times in self.spells) / max(updates, 1)

    @property
    def longest_seconds(self) -> float:
        return max(later - earlier for times in self.spells for earlier, later in pairwise(times))


class Load:
    def __init__(self, rig: WorkflowRig, shop: Database, consoles: int) -> None:
        """`shop` holds the table `orders`."""
        self._rig, self._api, self._shop = rig, rig.servers[0], shop
        run_workflow(self._api)
        self._api.wait_for(live := self._api.submit(stream_job()), "RUNNING")
        self._consoles = [Console(path.format(live=live)) for path in islice(cycle(_PAGES), consoles)]

    def compare(self, title: str, jobs: int, rows: int, repeats: int) -> bool:
        works: dict[str, Callable[[], float]] = {
            f"{jobs:,} tiny jobs": lambda: self._run([fake_job()] * jobs),
            f"a copy of {rows:,} rows": lambda: self._copy(rows),
        }
        for work in works.values():
            work()
        for console in self._consoles:
            self._api.get(console.path)
        seconds: dict[tuple[str, bool], list[float]] = {(name, it): [] for name in works for it in (False, True)}
        for repeat in range(repeats):
            for is_watched in (False, True)[:: -1 if repeat % 2 else 1]:
                with self._watching() if is_watched else nullcontext():
                    for name, work in works.items():
                        seconds[name, is_watched].append(work())
        print(f"\n{title:<34}{'alone, s':>12}{'watched, s':>12}{'ratio':>8}   of each pair")
        ratios = [_compared(name, seconds[name, False], seconds[name, True]) for name in works]
        print(f"Worst ratio: {max(ratios):.2f} {verdict(max(ratios), GOAL_RATIO)}")
        self._print_updates()
        return max(ratios) <= GOAL_RATIO

    def _print_updates(self) -> None:
        print(f"{'Seconds between updates':<34}{'longest':>12}   mean of each console")
        for path in dict.fromkeys(console.path for console in self._consoles):
            its = [console for console in self._consoles if console.path == path]
            means = " ".join(f"{console.seconds_an_update:.1f}" for console in its)
            print(f"{path:<34}{max(console.longest_seconds for console in its):12.1f}   {means}")

    @contextmanager
    def _watching(self) -> Iterator[None]:
        closed, count = threading.Event(), len(self._consoles)
        with ThreadPoolExecutor(count) as pool:
            polls = [
                pool.submit(console.poll, self._api.url, UPDATE_SECONDS * number / count, closed)
                for number, console in enumerate(self._consoles)
            ]
            try:
                time.sleep(_SETTLE_SECONDS)
                yield
            finally:
                closed.set()
        for poll in polls:
            poll.result()

    def _copy(self, rows: int) -> float:
        shop = self._shop
        shop.execute("DROP TABLE IF EXISTS copied; CREATE TABLE copied (LIKE orders); CHECKPOINT")
        source = shop.options(plugin_name="Jdbc", table_path=shop.table_path("orders"))
        sink = shop.options(plugin_name="Jdbc", generate_sink_sql=True, database=shop.name, table="copied")
        seconds = self._run([job(source, sink)])
        if (copied := shop.value("SELECT count(*) FROM copied")) != rows:
            raise BenchmarkFailed(f"{copied:,} of {rows:,} rows were copied")
        return seconds

    def _run(self, jobs: list[dict[str, object]]) -> float:
        """The seconds from the first submission to the last end."""
        history = self._rig.store.history
        before, asked_at = history.count(RunState.FINISHED), time.time()
        for each in jobs:
            self._api.submit(each)
        self._rig.wait(lambda: history.count(Among.LIVE) == 1, "the jobs to end")
        (last,) = history.page(Among.ENDED, 1)
        if (finished := history.count(RunState.FINISHED) - before) != len(jobs):
            raise BenchmarkFailed(f"{finished} of {len(jobs)} jobs finished; the last: {last.error or last.state}")
        return last.ended_at - asked_at


def _compared(name: str, alone: list[float], watched: list[float]) -> float:
    pairs = [each / other for each, other in zip(watched, alone, strict=True)]
    spread = " ".join(f"{pair:.2f}" for pair in pairs)
    print(f"{name:<34}{median(alone):12.2f}{median(watched):12.2f}{median(pairs):8.2f}   {spread}")
    return median(pairs)
