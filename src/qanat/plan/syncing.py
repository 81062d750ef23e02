"""What cursors, rejects and verifying ask of a job as a whole."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from qanat.connectors.options import Options, SinkOptions, SourceOptions
from qanat.model.errors import ConfigError
from qanat.model.records import DEFAULT_JOB_NAME
from qanat.plan.blocks import Block
from qanat.plan.model import Pipeline, Plugin, Settings
from qanat.plan.plugins import TableRules, sink_options, source_options
from qanat.plan.wiring import Feeders, sources_of


def cursor_names(options: Mapping[Block, Options], settings: Settings) -> dict[Block, str]:
    """By the job's own name and not its submission's, which a scheduler may change from run to run."""
    blocks: dict[str, Block] = {}
    for block, source in options.items():
        if not (isinstance(source, SourceOptions) and source.is_incremental()):
            continue
        name = source.chosen_cursor_name() or settings.name
        if name == DEFAULT_JOB_NAME:
            fix = "set job.name in env, or incremental.name here, to a name that no other job has"
            raise ConfigError(f"{block.title} has no name to keep its cursors under", at=block.at, fix=fix)
        if name in blocks:
            cause = f"{block.title} would share the cursors {name!r} with the source at {blocks[name].at}"
            raise ConfigError(cause, at=block.at, fix="give each its own incremental.name")
        blocks[name] = block
    return {block: name for name, block in blocks.items()}


def require_keepers_of_rejects(sinks: Mapping[Block, SinkOptions], feeders: Feeders, settings: Settings) -> None:
    if not settings.rejects_table:
        return
    sources = sources_of(feeders)
    served = {source for sink, options in sinks.items() if options.keeps_rejects() for source in sources[sink]}
    for source in (source for sink in sinks for source in sources[sink] if source not in served):
        cause = f"{source.title} feeds no database, so its bad rows cannot go to rejects.table"
        raise ConfigError(cause, at=source.at, fix="name a folder in rejects.path instead")


def require_comparable(pipelines: Sequence[Pipeline], repairs: bool) -> None:
    """As far as the options tell. It is asked of a job with `job.verify`, and of any job by `qanat verify`."""
    for plugin, reason, fix in (obstacle for pipeline in pipelines for obstacle in _obstacles(pipeline, repairs)):
        if reason:
            cause = f"this job cannot be {'repaired' if repairs else 'verified'}: {plugin.label} {reason}"
            raise ConfigError(cause, at=plugin.at, fix=fix)
    sinks = [(sink, sink_options(sink)) for pipeline in pipelines for sink in pipeline.sinks]
    for (first, its), (second, others) in combinations(sinks, 2):
        if its.shares_target_with(others):
            cause = f"this job cannot be verified: {first.label} and {second.label} write to the same table"
            raise ConfigError(cause, at=second.at, fix="feed one sink from both sources")


def _obstacles(pipeline: Pipeline, repairs: bool) -> Iterator[tuple[Plugin, str | None, str]]:
    """For each plugin, what stands in the way if anything does, and the way round."""
    changing = set()
    for source in pipeline.sources:
        options = source_options(source)
        changing |= {source.id} if options.follows_changes() else set()
        yield source, options.why_incomparable(), "verify a job that reads tables or files"
    for transform in pipeline.transforms:
        changing |= set() if changing.isdisjoint(transform.inputs) else {transform.id}
        for rule in TableRules(transform).all_options():
            yield transform, rule.why_incomparable(transform.id in changing), "verify a copy of the job without that"
    for sink in pipeline.sinks:
        fix = "verify a job whose sinks are all Jdbc, with generate_sink_sql = true"
        yield sink, sink_options(sink).why_incomparable(repairs), fix
