"""The part of prepare that has tables read after those whose targets their own refer to."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from itertools import chain, product

from qanat.connectors.ordering import parents_first
from qanat.plan.model import Plugin
from qanat.plan.plugins import source_options
from qanat.runtime.context import AttemptContext
from qanat.runtime.flow import Origin
from qanat.runtime.lineup import Lineup

log = logging.getLogger(__name__)

_TABLES_NAMED = 5
_LOSS = "so a good row that comes before its parent is set aside"


def put_parents_first(context: AttemptContext, lineup: Lineup) -> None:
    references = lineup.without_failures(lambda: _references(context, lineup))
    for source in context.pipeline.sources:
        if not (own := {(child, parent) for (of, child), (to, parent) in references if of == to == source.id}):
            continue
        groups = parents_first((table.id for table in lineup.described[source.id]), own)
        if context.connectors.sources[source.id].reads_in_order:
            lineup.reorder(source, list(chain.from_iterable(groups)))
        if context.plan.settings.rejects_place:
            _guard_good_rows(context, lineup, source, groups, own)


def _references(context: AttemptContext, lineup: Lineup) -> set[tuple[Origin, Origin]]:
    flow, references = lineup.flow, set[tuple[Origin, Origin]]()
    for sink in context.pipeline.sinks:
        # One table has no order. If it refers to itself, that matters only where a refused row fails nothing.
        if len(tables := flow.tables[sink.id]) > (0 if context.plan.settings.rejects_place else 1):
            with context.calling(sink, "looking at its foreign keys"):
                for child, parent in context.connectors.sinks[sink.id].references(tables):
                    references.update(product(flow.feeding(sink.id, child), flow.feeding(sink.id, parent)))
    return references


def _guard_good_rows(
    context: AttemptContext,
    lineup: Lineup,
    source: Plugin,
    groups: Sequence[Sequence[str]],
    references: Collection[tuple[str, str]],
) -> None:
    if not context.connectors.sources[source.id].reads_in_order:
        log.warning("%s cannot read parents first, and its targets have foreign keys, %s", source.label, _LOSS)
        return
    if source.parallelism > 1:
        lineup.read_alone.add(source.id)
        why = "its targets have foreign keys, and a row that overtook its parent would be set aside"
        log.warning("%s has one reader instead of %d: %s", source.label, source.parallelism, why)
    for group in groups:
        if len(group) > 1:
            more = f" and {len(group) - _TABLES_NAMED:,} more" if len(group) > _TABLES_NAMED else ""
            log.warning(
                "tables %s%s: their targets refer to each other, %s", ", ".join(group[:_TABLES_NAMED]), more, _LOSS
            )
        elif (group[0], group[0]) in references:
            log.warning("table %s: its target refers to itself, %s", group[0], _LOSS)
    if context.plan.settings.is_streaming and source_options(source).takes_snapshots() and len(groups) > 1:
        log.warning("%s keeps the order of changes only within a table, %s", source.label, _LOSS)
