"""`/pending-jobs`: the queue, and what each job in it waits for."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from qanat.control.explaining import Scene, Wait, for_a_namesake, for_room
from qanat.control.turns import Group, due_groups
from qanat.model.json import Json
from qanat.model.needs import Allocation, Demand
from qanat.server.calling import TheDesk
from qanat.server.replies import Reply
from qanat.server.seatunnel import pending_shapes as shapes
from qanat.server.seatunnel.arguments import Arguments, JobId
from qanat.server.seatunnel.cluster import free_slots, live_workers
from qanat.server.seatunnel.job_object import milliseconds, time_text
from qanat.server.streaming import Streamed, compact, json_array, reading
from qanat.service.seatunnel_status import job_status
from qanat.service.why import scene_of
from qanat.store import pending
from qanat.store.opening import Store

router = APIRouter()

_JOBS_AT_ONCE = 200
_MAX_BLOCKING_JOBS = 20
"""Each waiting job repeats them, and hundreds may hold the slots."""


class Choice(Arguments):
    job_id: JobId | None = None
    limit: int = Field(0, lt=2**31, description="0 for all. Ignored with `jobId`.")
    pretty: bool = False


@router.get("/pending-jobs", response_model=shapes.PendingJobs)
async def pending_jobs(request: Request, desk: TheDesk, choice: Annotated[Choice, Query()]) -> Response:
    """In the order of admission. Any other `tag=value` in the query narrows the workers."""
    own_keys = {field.alias for field in Choice.model_fields.values()}
    tags = {name: value for name, value in request.query_params.items() if name not in own_keys}
    return Streamed(await reading(desk, _parts(desk.node.store, choice, tags)), media_type=Reply.media_type)


def _parts(store: Store, choice: Choice, tags: Mapping[str, str]) -> Iterator[bytes]:
    """The summary comes last, since it adds up the jobs that were listed."""
    stamp, render = (time_text, _indented) if choice.pretty else (milliseconds, compact)
    extent, run_ids = pending.extent(store.database), _chosen(store, choice)
    scene = scene_of(store, time.time())
    diagnosis = _Diagnosis(scene, stamp)
    summary: shapes.QueueSummary = {
        "size": extent.size,
        "scheduleStrategy": scene.room.policy.strategy.value,
        "oldestEnqueueTimestamp": None if extent.oldest_since is None else stamp(extent.oldest_since),
        "newestEnqueueTimestamp": None if extent.newest_since is None else stamp(extent.newest_since),
        "lackingTaskGroups": 0,
    }

    def batches() -> Iterator[list[shapes.PendingJob]]:
        for start in range(0, len(run_ids), _JOBS_AT_ONCE):
            found = pending.pending_among(store.database, run_ids[start : start + _JOBS_AT_ONCE])
            jobs = [job for each in found if (job := diagnosis.of_job(each))]
            summary["lackingTaskGroups"] += sum(job["lackingTaskGroups"] for job in jobs)
            yield jobs

    yield b'{"clusterSnapshot":%s,"pendingJobs":' % render(_cluster(scene, tags))
    yield from json_array(batches(), render)
    yield b',"queueSummary":%s}' % render(summary)


def _chosen(store: Store, choice: Choice) -> list[str]:
    if choice.job_id is None:
        return pending.ids_in_order(store.database, choice.limit if choice.limit > 0 else None)
    run = store.runs.find(choice.job_id)
    return [run.id] if run else []


def _indented(value: Json) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=2).encode(errors="backslashreplace")


def _cluster(scene: Scene, tags: Mapping[str, str]) -> shapes.ClusterSnapshot:
    held: dict[str, list[int]] = defaultdict(list)
    for attempt in scene.room.holds:
        held[attempt.worker].append(scene.job_ids[attempt.id.run_id])
    chosen = live_workers(scene.room, tags)
    workers: list[shapes.WorkerSnapshot] = [
        {
            "address": worker.name,
            "tags": worker.tags,
            "totalSlots": worker.slots or 0,
            "freeSlots": free_slots(scene.room, worker),
            "dynamicSlot": worker.slots is None,
            "runningJobIds": sorted(set(held[worker.id])),
        }
        for worker in chosen
    ]
    for worker, snapshot in zip(chosen, workers, strict=True):
        if worker.load and scene.room.policy.allocation is Allocation.SYSTEM_LOAD:
            snapshot.update({"cpuUsage": worker.load.cpu_share, "memUsage": round(worker.load.memory_share, 4)})
    return {
        "totalSlots": sum(worker["totalSlots"] for worker in workers),
        "freeSlots": sum(worker["freeSlots"] for worker in workers),
        "assignedSlots": sum(
            len(held[each.id]) if each.slots is None else each.slots - free_slots(scene.room, each) for each in chosen
        ),
        "workerCount": len(workers),
        "workers": workers,
    }


class _Diagnosis:
    """Explains each distinct demand once. SeaTunnel's task group is a slot here."""

    def __init__(self, scene: Scene, stamp: Callable[[float], int | str]) -> None:
        self._scene = scene
        self._stamp = stamp
        self._waits: dict[str, Wait] = {}

    def of_job(self, queued: pending.PendingRun) -> shapes.PendingJob | None:
        """None for one that has started since it was read."""
        run, now = queued.run, self._scene.now
        # The clock of the server that took the job may be ahead of this one's.
        if not (groups := due_groups(queued.tasks, queued.needs, max(now, queued.since))):
            return None
        by_pipeline: dict[int, list[Group]] = defaultdict(list)
        for group in groups:
            by_pipeline[group.tasks[0].pipeline].append(group)
        held = None if run.held_since is None else for_a_namesake(run, queued.blocker)
        pipelines = [self._of_pipeline(run.job_id, number, by_pipeline[number], held) for number in sorted(by_pipeline)]
        wait = held or self._wait(groups[0].demand)
        return {
            "jobId": run.job_id,
            "jobName": run.name,
            "pendingSourceState": "RESTORE" if run.is_resumed else "SUBMIT",
            "jobStatus": job_status(run),
            "enqueueTimestamp": self._stamp(queued.since),
            "checkTime": self._stamp(now),
            "waitDurationMs": milliseconds(max(now - queued.since, 0)),
            "checkCount": 1,  # Each request works the wait out afresh.
            **_counts(groups),
            **_hindrance(wait),
            "tagFilter": queued.needs.tag_filter,
            "blockingJobIds": list(wait.blocking_job_ids[:_MAX_BLOCKING_JOBS]),
            "pipelines": pipelines,
            "lackingTaskGroupDiagnostics": [each for part in pipelines for each in part["taskGroupDiagnostics"]],
        }

    def _of_pipeline(
        self, job_id: int, number: int, groups: Sequence[Group], held: Wait | None
    ) -> shapes.PendingPipeline:
        diagnostics: list[shapes.TaskGroupDiagnostic] = [
            {
                "taskGroupLocation": {"jobId": job_id, "pipelineId": number, "taskGroupId": task.number},
                "taskFullName": task.label,
                "allocated": False,
                **_hindrance(held or self._wait(group.demand)),
            }
            for group in groups
            for task in group.tasks
        ]
        name = f"pipeline-{number}"
        return {"pipelineId": number, "pipelineName": name, **_counts(groups), "taskGroupDiagnostics": diagnostics}

    def _wait(self, demand: Demand) -> Wait:
        if (key := repr(demand)) not in self._waits:
            self._waits[key] = for_room(demand, self._scene)
        return self._waits[key]


def _hindrance(wait: Wait) -> shapes.Hindrance:
    reason = "RESOURCE_NOT_ENOUGH" if wait.lack else None
    return {"failureReason": reason, "failureMessage": f"{wait.what}; {wait.then}"}


def _counts(groups: Sequence[Group]) -> shapes.TaskGroupCounts:
    slots = sum(group.demand.slots for group in groups)
    return {"totalTaskGroups": slots, "allocatedTaskGroups": 0, "lackingTaskGroups": slots}
