"""Each page of the console on a short history and on a long one."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus
from pathlib import Path

import sqlalchemy as sa

from benchmarks.cloning import name_apart
from benchmarks.control_plane import GOAL_RATIO, SMALL_QUEUED, Operation, median_seconds
from benchmarks.measure import BenchmarkFailed
from benchmarks.report import say, verdict
from benchmarks.stage import Stage
from qanat.model.records import Run, RunState
from qanat.server.console.job.heading import Tab
from qanat.store.history import Among
from qanat.store.rows import IS_JOB
from qanat.store.tables import runs
from tests.support import workflows
from tests.support.api import Api
from tests.support.cli import Qanat
from tests.support.databases import Database

SMALL_ENDED = 100
_WARM_UP_REPEATS = 3
_LISTINGS = {
    "overview": "/",
    "jobs": "/ui/jobs",
    "jobs, deep in the list": "/ui/jobs?after={deep}",
    "jobs, running": "/ui/jobs?state=running",
    "jobs, finished": "/ui/jobs?state=finished",
    "jobs, of the last day": "/ui/jobs?state=ended&within=day",
    "search, by id": "/ui/jobs?q={oldest_id}",
    "search, for a common name": "/ui/jobs?q=job",
    "search, for the oldest's name": "/ui/jobs?q={oldest_name}",
    "search, that finds nothing": "/ui/jobs?q=nothing",
    "search, among the failed": "/ui/jobs?q=nothing&state=failed",
}
_OTHERS = {
    **{f"job, {tab}": f"/ui/jobs/{{ended}}?tab={tab}" for tab in Tab},
    "job, queued": "/ui/jobs/{queued}",
    "log": "/ui/logs/{ended}",
    "workflows": "/ui/workflows",
    "workflow": "/ui/workflow?name=w",
    "run": "/ui/runs/{run}",
    **{name: f"/ui/{name}" for name in ("workers", "pools", "connections", "submit", "connectors", "audit")},
}


class ConsoleStage(Stage):
    """It also has a workflow that has run."""

    def _run_for_real(self, qanat: Qanat) -> list[Run]:
        server = Api.start(qanat)
        self._workflow_run = run_workflow(server)
        server.terminate()
        return super()._run_for_real(qanat)

    def choose_subjects(self) -> None:
        oldest = sa.select(*runs.c["job_id", "name"]).where(IS_JOB).order_by(runs.c.created_at).limit(1)
        with self.store.database.reading() as connection:
            oldest_id, oldest_name = connection.execute(oldest).one()
        (deep,) = self.store.history.page(Among.ALL, 1, self.store.history.count(Among.ALL) - 60)
        self._subjects = {
            "ended": self.ended_job_id,
            "queued": self.queued_job_id,
            "run": self._workflow_run,
            "oldest_id": oldest_id,
            "oldest_name": oldest_name.replace(" ", "+"),
            "deep": f"{deep.created_at!r}_{deep.id}",
        }

    def show(self, path: str) -> None:
        if (status := self.api.get(path := path.format(**self._subjects)).status) != HTTPStatus.OK:
            raise BenchmarkFailed(f"{path} gave {status}")


def run_workflow(server: Api) -> str:
    steps = [workflows.shell("first"), *(workflows.shell(f"part {number}", "true", "first") for number in range(4))]
    workflows.send(server, workflows.document(*steps))
    return workflows.wait_for(server, workflows.start(server), "FINISHED")["id"]


def compare_pages(title: str, stores: list[Database | None], shop: Database, ended: int, repeats: int) -> bool:
    """`stores` are the small one and the large one. None stands for SQLite."""
    with _stages(stores, shop) as stages:
        say(f"Storing {ended:,} ended jobs")
        for stage, count in zip(stages, (SMALL_ENDED, ended), strict=True):
            stage.grow(count, SMALL_QUEUED)
        ratios = _compare(title, _LISTINGS | _OTHERS, stages, repeats)
        say("Giving each a name of its own")
        for stage, store in zip(stages, stores, strict=True):
            name_apart(stage.store, RunState.FINISHED, RunState.FAILED, RunState.CANCELED)
            if store:
                store.execute("VACUUM ANALYZE runs")
        ratios += _compare(f"{title}, all names differ", _LISTINGS, stages, repeats)
    print(f"Worst ratio: {max(ratios):.2f} {verdict(max(ratios), GOAL_RATIO)}")
    return max(ratios) <= GOAL_RATIO


@contextmanager
def _stages(stores: list[Database | None], shop: Database) -> Iterator[list[ConsoleStage]]:
    with ExitStack() as cleanup:
        folders = (Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="qanat-benchmark-"))) for _ in stores)
        yield [
            cleanup.enter_context(ConsoleStage.set_up(folder, store and store.store_url, shop))
            for folder, store in zip(folders, stores, strict=True)
        ]


def _compare(title: str, pages: dict[str, str], stages: list[ConsoleStage], repeats: int) -> list[float]:
    for stage in stages:
        stage.choose_subjects()
    print(f"\n{title:<34}{'small, ms':>12}{'large, ms':>12}{'ratio':>8}")
    ratios = []
    for name, path in pages.items():
        operation = Operation(name, lambda stage, path=path: stage.show(path))
        median_seconds(operation, stages, _WARM_UP_REPEATS)
        small, large = median_seconds(operation, stages, repeats)
        ratios.append(large / small)
        print(f"{name:<34}{small * 1000:12.2f}{large * 1000:12.2f}{ratios[-1]:8.2f}")
    return ratios
