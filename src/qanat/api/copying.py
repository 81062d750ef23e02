"""Copies between two places, as `qanat copy` does."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from typing import Literal

from qanat.api.arguments import Place, text_of
from qanat.api.checking import checking_types
from qanat.api.places import names_of, surroundings
from qanat.api.results import Result
from qanat.api.running import run_plan
from qanat.cli.resolving import runnable_here
from qanat.runtime.collecting import collecting_warnings
from qanat.service.copying.planning import plan_copy
from qanat.service.copying.request import Request


@checking_types()
def copy(
    source: Place,
    target: Place,
    *,
    tables: str | Sequence[str] = (),
    incremental: str | None = None,
    look_back: str | int | timedelta | None = None,
    mirror_deletes: bool = False,
    follow: bool = False,
    replace: bool = False,
    parallelism: int | None = None,
    format: Literal["parquet", "csv", "json", "orc", "excel"] | None = None,
    schema_changes: Literal["apply", "ignore", "stop"] = "apply",
    rejects: Place | None = None,
    max_rejects: int | None = None,
    skip_failed_tables: bool = False,
    verify: bool = False,
    name: str | None = None,
    overlap: Literal["allow", "wait", "refuse"] = "refuse",
    resume: int | None = None,
) -> Result:
    """Copy tables between databases, files and folders. Each keyword is the flag of `qanat copy` with its name."""
    request = Request(
        tables=names_of(tables),
        incremental=incremental,
        look_back=f"{look_back.total_seconds():f}s" if isinstance(look_back, timedelta) else look_back,
        mirror_deletes=mirror_deletes,
        follow=follow,
        replace=replace,
        parallelism=parallelism,
        format=format,
        schema_changes=schema_changes,
        rejects=None if rejects is None else text_of(rejects),
        max_rejects=max_rejects,
        skip_failed_tables=skip_failed_tables,
        verify=verify,
        name=name,
        overlap=overlap,
        resume=resume,
    )
    warnings: list[str] = []
    with collecting_warnings(warnings.append):
        planned = plan_copy(text_of(source), text_of(target), request, surroundings())
    return run_plan(runnable_here(planned.plan), resume, warnings)
