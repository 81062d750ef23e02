"""What is known of a run, put together for people."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from qanat.model.errors import UnknownJob
from qanat.model.progress import Count, Counts, rejects_in
from qanat.model.records import PREVIEW_SECONDS, Run, RunKind, Task
from qanat.plan.model import Plan, Plugin
from qanat.plan.prepared import Prepared
from qanat.plan.stored import plan_from_json
from qanat.service.shapes import GivenUp, Job, Summary, Table, time_or_none, time_text
from qanat.store.history import Totals
from qanat.store.opening import Store


@dataclass(frozen=True)
class Status:
    run: Run
    plan: Plan
    tasks: tuple[Task, ...]
    totals: Totals
    tables: tuple[Table, ...]
    given_up: tuple[GivenUp, ...]


def find_run(store: Store, job_id: int) -> Run:
    if run := store.runs.find(job_id):
        return run
    if (other := store.runs.find_any(job_id)) and other.kind is RunKind.WORKFLOW:
        raise UnknownJob(f"{job_id} is a run of the workflow {other.name}, not a job", fix="use `qanat workflow`")
    if other and other.kind is RunKind.PREVIEW:
        cause = f"{job_id} is a preview of {other.name}, not a job"
        raise UnknownJob(cause, fix=f"a preview ends by itself within {PREVIEW_SECONDS} s")
    if other and (parent := store.runs.parent_of(other)):
        cause = f"{job_id} is the step {other.name} of run {parent.job_id}, not a job"
        raise UnknownJob(cause, fix=f"use the run's id: qanat status {parent.job_id}")
    raise UnknownJob(f"there is no job {job_id} in {store.database.place}", fix="`qanat jobs` lists the ids")


def status_of(store: Store, run_id: str) -> Status:
    view = store.runs.view(run_id)
    plan = plan_from_json(store.runs.outline(run_id))
    totals = store.history.totals(run_id)
    prepared = prepared_pipelines(store, run_id)
    tables = _tables(plan, prepared, totals.committed)
    return Status(view.run, plan, view.tasks, totals, tables, _given_up(prepared, totals))


def job_of(run: Run, now: float) -> Job:
    return {
        "id": str(run.job_id),
        "name": run.name,
        "state": run.state,
        "created_at": time_text(run.created_at),
        "started_at": time_or_none(run.started_at),
        "ended_at": time_or_none(run.ended_at),
        "error": run.error,
        "run": run.id,
        "stop": run.stop_kind,
        "seconds": round(max((run.ended_at or now) - run.created_at, 0), 3),
    }


def summary_of(status: Status, now: float) -> Summary:
    return {
        **job_of(status.run, now),
        "rows": rows_read(status.plan, status.totals.committed),
        "rejects": {"rows": rejects_in(status.totals.committed), "place": status.plan.settings.rejects_place},
        "given_up": list(status.given_up),
        "unsettled": status.run.is_unsettled,
        "tables": list(status.tables),
    }


def prepared_pipelines(store: Store, run_id: str) -> dict[int, Prepared]:
    return {number: Prepared.from_json(stored) for number, stored in store.runs.prepared(run_id).items()}


def rows_read(plan: Plan, counts: Counts) -> int:
    sources = (source.id for pipeline in plan.pipelines for source in pipeline.sources)
    return sum(count.rows for source in sources for count in counts.get(source, {}).values())


def _given_up(prepared: Mapping[int, Prepared], totals: Totals) -> tuple[GivenUp, ...]:
    def of_pipeline(number: int) -> Mapping[tuple[str, str], str]:
        by_task = {task: its for (pipeline, task), its in totals.failures_by_task.items() if pipeline == number}
        return prepared[number].failures(by_task)

    found = (each for number in sorted(prepared) for each in sorted(of_pipeline(number).items()))
    return tuple(GivenUp(table=table, error=error) for (_, table), error in found)


def _tables(plan: Plan, prepared: Mapping[int, Prepared], counts: Counts) -> tuple[Table, ...]:
    def entry(number: int, sink: Plugin, table: str) -> Table:
        count = counts.get(sink.id, {}).get(table, Count())
        delivery = prepared[number].sinks[sink.id].guarantee.delivery
        return Table(table=table, sink=sink.label, rows=count.rows, bytes=count.bytes, delivery=delivery)

    return tuple(
        entry(number, sink, table)
        for number in sorted(prepared)
        for sink in plan.pipeline(number).sinks
        for table in dict.fromkeys((*(each.id for each in prepared[number].tables[sink.id]), *counts.get(sink.id, ())))
    )
