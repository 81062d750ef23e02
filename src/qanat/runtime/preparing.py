"""The prepare phase: describe and divide the sources, then apply the sinks' save modes."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

from qanat.connectors.contract import Share, SinkSetup
from qanat.data.table import Table
from qanat.plan.model import Plugin, Verification
from qanat.plan.plugins import source_options
from qanat.plan.prepared import Prepared
from qanat.runtime.channel import Progress, SavePrepared
from qanat.runtime.connectors import setting_of
from qanat.runtime.context import AttemptContext
from qanat.runtime.increments import Increments
from qanat.runtime.lineup import Lineup
from qanat.runtime.parentage import put_parents_first

log = logging.getLogger(__name__)

_BULK_ROWS, _BULK_ROWS_A_TABLE = 50_000, 1000


def prepare(context: AttemptContext) -> Prepared:
    if context.plan.settings.verification.moves_rows:
        prepared = _prepare_to_move(context)
    else:
        prepared = Prepared({plugin.id: () for plugin in context.pipeline.plugins}, (), {})
    followers = sum(share.follows for _, share in prepared.shares)
    context.link.ask(SavePrepared(prepared.to_json(), len(prepared.shares), followers))
    return prepared


def _prepare_to_move(context: AttemptContext) -> Prepared:
    sources = context.pipeline.sources
    lineup = Lineup(context, {source.id: _describe(context, source) for source in sources})
    put_parents_first(context, lineup)
    increments = Increments(context, lineup)
    shares = [
        (source.id, share)
        for source in sources
        for share in (increments.divide(source) if source.cursor_name else _divide(context, lineup, source))
    ]
    lineup.bind()
    lineup.flow.log_warnings()

    # Save modes destroy data, so all that can be refused is refused before the first of them.
    lineup.without_failures(lambda: _check_sinks(context, increments))
    increments.clear_the_way()
    is_bulk = not context.plan.settings.is_streaming and _is_bulk(shares, sum(map(len, lineup.described.values())))
    setups = lineup.without_failures(lambda: _prepare_sinks(context, lineup, increments, is_bulk))
    return Prepared(
        lineup.flow.tables | lineup.described,
        _followers_last(context, shares),
        setups,
        lineup.failed,
        increments.cursors,
        increments.replaced,
    )


def _describe(context: AttemptContext, source: Plugin) -> tuple[Table, ...]:
    with context.calling(source, "describing its tables"), context.using(source) as fence:
        tables = tuple(context.connectors.sources[source.id].describe(fence))
    context.link.tell(Progress())
    return tables


def _divide(context: AttemptContext, lineup: Lineup, source: Plugin) -> Sequence[Share]:
    pace = lineup.pace_of(source)
    with context.calling(source, "dividing its tables"), context.using(source) as fence:
        shares = context.connectors.sources[source.id].divide(lineup.described[source.id], pace, fence)
    context.link.tell(Progress())
    return shares


def _check_sinks(context: AttemptContext, increments: Increments) -> None:
    """The first sink's prepare is its check, unless something is changed before that."""
    for plugin in context.pipeline.sinks if context.plan.settings.verification is Verification.AFTER else ():
        with context.calling(plugin, "checking that it can be verified"):
            context.connectors.sinks[plugin.id].check_read_back(increments.tables_of(plugin))
    for plugin in context.pipeline.sinks[0 if increments.has_way_to_clear else 1 :]:
        with context.calling(plugin, "checking its tables"):
            context.connectors.sinks[plugin.id].check(increments.tables_of(plugin), plugin.may_hold_checkpoint)


def _is_bulk(shares: Sequence[tuple[str, Share]], table_count: int) -> bool:
    rows = sum(share.estimated_rows or 0 for _, share in shares)
    return rows >= max(_BULK_ROWS, _BULK_ROWS_A_TABLE * table_count) and not any(share.follows for _, share in shares)


def _prepare_sinks(
    context: AttemptContext, lineup: Lineup, increments: Increments, is_bulk: bool
) -> dict[str, SinkSetup]:
    lineup.spare_shared_targets(increments.loses_rows)
    setups = {}
    for plugin in context.pipeline.sinks:
        context.link.raise_if_stop_asked()
        sink, tables = context.connectors.sinks[plugin.id], increments.tables_of(plugin)
        tables = [replace(table, is_bulk=True) for table in tables] if is_bulk else tables
        with context.calling(plugin, "preparing its tables"), context.using(plugin) as fence:
            setups[plugin.id] = sink.prepare(tables, plugin.may_hold_checkpoint, fence)
        log.info("%s delivers %s", plugin.label, setups[plugin.id].guarantee)
    return setups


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
