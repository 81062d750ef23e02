"""The finish phase: every row is in. All of it may be repeated."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from qanat.model.progress import Checkpoint, add_counts, rejects_in
from qanat.plan.model import Verification
from qanat.plan.prepared import Prepared
from qanat.runtime import cursors
from qanat.runtime.channel import CountRejects
from qanat.runtime.context import AttemptContext
from qanat.runtime.flow import Origin
from qanat.runtime.rejects import require_within_limit
from qanat.runtime.routes import prepared_flow
from qanat.runtime.skipping import failures_of, tables_failed


def finish(context: AttemptContext, prepared: Prepared, checkpoints: Mapping[int, Checkpoint]) -> None:
    settings, failures = context.plan.settings, failures_of(prepared, checkpoints)
    counts = add_counts(checkpoint.counts for checkpoint in checkpoints.values())
    if settings.rejects_place and rejects_in(counts):  # Tasks that commit side by side can pass it together.
        own = checkpoints.get(context.assignment.attempt.task, Checkpoint())
        require_within_limit(rejects_in(own.counts) + context.link.ask(CountRejects()), settings)

    spoiled = _spoiled(context, prepared, failures)
    for plugin in (sink for sink in context.pipeline.sinks if sink.id in prepared.sinks):
        sink, state = context.connectors.sinks[plugin.id], prepared.sinks[plugin.id].state
        complete = [table for table in prepared.tables[plugin.id] if (plugin.id, table.id) not in spoiled]
        with context.calling(plugin, "finishing"), context.using(plugin) as fence:
            sink.finish(complete, state, counts.get(plugin.id, {}), fence)
    for source in context.pipeline.sources:
        if source.id in prepared.cursors:
            unfinished = {table for origins in spoiled.values() for owner, table in origins if owner == source.id}
            cursors.release(context, prepared, source, checkpoints, unfinished)
    if settings.verification is not Verification.NEVER:
        from qanat.runtime.verifying.in_a_job import require_equal  # Other jobs need not wait for its imports.

        require_equal(context, failures)
    if failures:
        raise tables_failed(failures, "and the others are complete")


def _spoiled(
    context: AttemptContext, prepared: Prepared, failed: Collection[Origin]
) -> dict[tuple[str, str], set[Origin]]:
    """By sink and table id: all that feeds each table that lacks the rows of a failed one."""
    if not failed:
        return {}
    flow = prepared_flow(context, prepared)
    places = ((sink.id, table.id) for sink in context.pipeline.sinks for table in prepared.tables[sink.id])
    return {place: origins for place in places if not (origins := flow.feeding(*place)).isdisjoint(failed)}
