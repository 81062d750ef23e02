"""The reply of `/pending-jobs`. A time is in milliseconds since the epoch, or text with `pretty`."""

from typing import NotRequired

from typing_extensions import TypedDict


class QueueSummary(TypedDict):
    size: int
    scheduleStrategy: str
    oldestEnqueueTimestamp: int | str | None
    newestEnqueueTimestamp: int | str | None
    lackingTaskGroups: int


class WorkerSnapshot(TypedDict):
    address: str
    tags: dict[str, str]
    totalSlots: int
    freeSlots: int
    dynamicSlot: bool
    cpuUsage: NotRequired[float]
    memUsage: NotRequired[float]
    runningJobIds: list[int]


class ClusterSnapshot(TypedDict):
    totalSlots: int
    freeSlots: int
    assignedSlots: int
    workerCount: int
    workers: list[WorkerSnapshot]


class TaskGroupLocation(TypedDict):
    jobId: int
    pipelineId: int
    taskGroupId: int


class Hindrance(TypedDict):
    failureReason: str | None
    failureMessage: str


class TaskGroupDiagnostic(Hindrance):
    taskGroupLocation: TaskGroupLocation
    taskFullName: str
    allocated: bool


class TaskGroupCounts(TypedDict):
    totalTaskGroups: int
    allocatedTaskGroups: int
    lackingTaskGroups: int


class PendingPipeline(TaskGroupCounts):
    pipelineId: int
    pipelineName: str
    taskGroupDiagnostics: list[TaskGroupDiagnostic]


class PendingJob(TaskGroupCounts, Hindrance):
    jobId: int
    jobName: str
    pendingSourceState: str
    jobStatus: str
    enqueueTimestamp: int | str
    checkTime: int | str
    waitDurationMs: int
    checkCount: int
    tagFilter: dict[str, str]
    blockingJobIds: list[int]
    pipelines: list[PendingPipeline]
    lackingTaskGroupDiagnostics: list[TaskGroupDiagnostic]


class PendingJobs(TypedDict):
    queueSummary: QueueSummary
    clusterSnapshot: ClusterSnapshot
    pendingJobs: list[PendingJob]
