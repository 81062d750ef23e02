"""What a finished job has done."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from qanat.model.errors import QanatError
from qanat.model.records import RunState
from qanat.service.shapes import Summary


@dataclass(frozen=True, kw_only=True)
class TableResult:
    """What one sink has committed of one table."""

    table: str
    sink: str
    rows: int
    delivery: str
    """`exactly once`, `once by key` or `at least once`."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """A job that has finished. Any other end is a `QanatError`."""

    id: int
    name: str
    rows: int
    rejected_rows: int
    seconds: float
    tables: tuple[TableResult, ...]
    warnings: tuple[str, ...]


def result_of(job: Summary, warnings: Iterable[str]) -> Result:
    if job["state"] is not RunState.FINISHED:
        cause = f"job {job['id']} ended as {job['state']}"
        raise QanatError(f"{cause}: {job['error']}" if job["error"] else cause)
    return Result(
        id=int(job["id"]),
        name=job["name"],
        rows=job["rows"],
        rejected_rows=job["rejects"]["rows"],
        seconds=job["seconds"],
        tables=tuple(
            TableResult(table=each["table"], sink=each["sink"], rows=each["rows"], delivery=str(each["delivery"]))
            for each in job["tables"]
        ),
        warnings=tuple(dict.fromkeys(warnings)),
    )
