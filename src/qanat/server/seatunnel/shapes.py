"""The replies about jobs, key for key as SeaTunnel gives them."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # Before Python 3.12, pydantic reads no other.


def text_forms(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """Tells OpenAPI of replies that are not JSON. Naming their class would make it say the same of refusals."""
    return {200: {"content": {media_type: {"schema": {"type": "string"}} for media_type in media_types}}}


class Failure(TypedDict):
    status: Literal["fail"]
    message: str


class JobReference(TypedDict):
    jobId: str


class NumberedJobReference(TypedDict):
    jobId: int


class Accepted(JobReference):
    jobName: str
    notice: NotRequired[str]


class Vertex(TypedDict):
    vertexId: int
    type: str
    vertexName: str
    tablePaths: list[str]


class Edge(TypedDict):
    inputVertexId: str
    targetVertexId: str


class JobDag(JobReference):
    envOptions: dict[str, Any]
    vertexInfoMap: list[Vertex]
    pipelineEdges: dict[str, list[Edge]]


class JobInfo(Accepted):
    jobStatus: str
    createTime: str
    startTime: str
    jobDag: JobDag
    metrics: dict[str, str | dict[str, str]]
    pluginJarsUrls: list[dict[str, str]]
    envOptions: NotRequired[dict[str, Any]]
    isStartWithSavePoint: NotRequired[bool]
    finishTime: NotRequired[str]
    errorMsg: NotRequired[str | None]


class JobPage(TypedDict):
    data: list[JobInfo]
    total: int
