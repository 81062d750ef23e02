"""The phases of a pipeline: prepare, move, finish; and settle, after an unclean end."""

from __future__ import annotations

import logging
from contextlib import ExitStack
from dataclasses import replace

from qanat.connectors.contract import Share
from qanat.data.table import Table
from qanat.model.progress import Counts
from qanat.model.records import Phase
from qanat.plan.model import Plugin
from qanat.plan.plugins import source_options
from qanat.plan.prepared import Prepared
from qanat.runtime import pacing
from qanat.runtime.channel import Progress, SavePrepared
from qanat.runtime.commits import open_targets
from qanat.runtime.connectors import setting_of
from qanat.runtime.context import AttemptContext
from qanat.runtime.flow import Flow
from qanat.runtime.move import move

log = logging.getLogger(__name__)


def run(context: AttemptContext) -> None:
    assignment = context.assignment
    prepared = Prepared.from_json(assignment.prepared) if assignment.prepared else None
    if assignment.is_settling:
        _settle(context, prepared)
        return

    prepared = prepared or _prepare(context)
    counts = assignment.pipeline_counts
    if own := _own_share(context, prepared):
        counts = move(context, prepared, *own)
    if assignment.phase is Phase.FINISH or len(prepared.shares) <= 1:
        _finish(context, prepared, counts)


def _own_share(context: AttemptContext, prepared: Prepared) -> tuple[Plugin, Share] | None:
    if context.assignment.phase in (Phase.MOVE, Phase.FOLLOW):
        source_id, share = prepared.shares[context.assignment.attempt.task - 1]
    elif len(prepared.shares) == 1:
        source_id, share = prepared.shares[0]
    else:
        return None
    return next(source for source in context.pipeline.sources if source.id == source_id), share


def _prepare(context: AttemptContext) -> Prepared:
    pipeline, connectors = context.pipeline, context.connectors
    tables: dict[str, tuple[Table, ...]] = {}
    shares = []
    for plugin in pipeline.sources:
        source = connectors.sources[plugin.id]
        with context.calling(plugin, "describing and dividing its tables"), context.using(plugin) as fence:
            tables[plugin.id] = tuple(source.describe(fence))
            pace = pacing.pace_of(context.plan.settings, plugin.parallelism)
            shares += [(plugin.id, share) for share in source.divide(tables[plugin.id], pace, fence)]
        context.link.tell(Progress())
    flow = Flow(pipeline, tables, may_run_code=True)
    flow.log_warnings()
    tables = flow.tables

    # Save modes destroy data, so all that can be refused is refused before the first of them.
    for plugin in pipeline.sinks[1:]:
        with context.calling(plugin, "checking its tables"):
            connectors.sinks[plugin.id].check(tables[plugin.id], plugin.may_hold_checkpoint)
    setups = {}
    for plugin in pipeline.sinks:
        context.link.raise_if_stop_asked()
        with context.calling(plugin, "preparing its tables"), context.using(plugin) as fence:
            setups[plugin.id] = connectors.sinks[plugin.id].prepare(
                tables[plugin.id], plugin.may_hold_checkpoint, fence
            )
        log.info("%s delivers %s", plugin.label, setups[plugin.id].guarantee)

    prepared = Prepared(tables, _followers_last(context, shares), setups)
    followers = sum(share.follows for _, share in prepared.shares)
    context.link.ask(SavePrepared(prepared.to_json(), len(shares), followers))
    return prepared


def _followers_last(context: AttemptContext, shares: list[tuple[str, Share]]) -> tuple[tuple[str, Share], ...]:
    """An endless share would keep a follower waiting for ever, so it starts with the followers."""
    followed = {source_id for source_id, share in shares if share.follows}
    endless = {
        source.id
        for source in context.pipeline.sources
        if followed and source_options(source).is_endless(setting_of(source, context.pipeline, context.plan.settings))
    } - followed
    shares = [
        (source_id, replace(share, follows=True) if source_id in endless else share) for source_id, share in shares
    ]
    return tuple(sorted(shares, key=lambda pair: pair[1].follows))


def _finish(context: AttemptContext, prepared: Prepared, counts: Counts) -> None:
    for plugin in context.pipeline.sinks:
        sink, state = context.connectors.sinks[plugin.id], prepared.sinks[plugin.id].state
        with context.calling(plugin, "finishing"), context.using(plugin) as fence:
            sink.finish(prepared.tables[plugin.id], state, counts.get(plugin.id, {}), fence)


def _settle(context: AttemptContext, prepared: Prepared | None) -> None:
    """Opening the targets fences earlier attempts out and records the targets' checkpoint in the store."""
    with ExitStack() as afterwards:  # One database that is away must not leave queries running on the others.
        for plugin in (*context.pipeline.sinks, *context.pipeline.sources):
            afterwards.callback(_end_connections, context, plugin)
        if prepared and (own := _own_share(context, prepared)):
            with open_targets(context, prepared, own[0], prepared.tables):
                pass
        else:
            context.is_settled = True  # This task has moved no rows.


def _end_connections(context: AttemptContext, plugin: Plugin) -> None:
    with context.calling(plugin, "ending its connections"):
        context.connectors.endpoint(plugin).end_connections(context.fence(plugin))
