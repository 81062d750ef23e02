"""Boils a plan down to what the coordinator needs to know."""

from __future__ import annotations

from collections import Counter

from qanat.model.errors import ConfigError
from qanat.model.needs import Needs, PipelineNeeds
from qanat.model.records import DEFAULT_JOB_NAME
from qanat.plan.model import Overlap, Pipeline, Plan, Settings


def needs_of(plan: Plan) -> Needs:
    settings = plan.settings
    return Needs(
        tuple(map(_pipeline_needs, plan.pipelines)),
        dict(settings.tag_filter),
        settings.priority,
        settings.retry_times,
        settings.retry_interval_seconds,
        waits_for_name=settings.overlap is Overlap.WAIT,
        refuses_overlap=settings.overlap is Overlap.REFUSE,
        resumes_failed_run=settings.resumes_failed_run,
    )


def require_own_name(settings: Settings) -> None:
    """Not when the file is read, since a submission may bring the name."""
    if settings.name == DEFAULT_JOB_NAME and (settings.overlap is not Overlap.ALLOW or settings.resumes_failed_run):
        option = "job.resume_failed" if settings.overlap is Overlap.ALLOW else "job.overlap"
        cause = f"this goes by the job's name, and every job without one is called {DEFAULT_JOB_NAME}"
        raise ConfigError(cause, at=f"env.{option}", fix="give the job a name of its own, with job.name in env")


def _pipeline_needs(pipeline: Pipeline) -> PipelineNeeds:
    # A task connects to one source and to the sinks that it feeds. Which source is not known before prepare.
    most: Counter[str] = Counter()
    for source in pipeline.sources:
        most |= Counter(plugin.database for plugin in (source, *pipeline.sinks_of(source)) if plugin.database)
    return PipelineNeeds(sum(source.parallelism for source in pipeline.sources), pipeline.is_endless, dict(most))
