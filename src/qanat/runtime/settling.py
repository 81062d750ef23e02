"""After an unclean end: shut the task's attempts out of its targets, and learn how far they came."""

from __future__ import annotations

from contextlib import ExitStack

from qanat.model.progress import Checkpoint
from qanat.plan.model import Plugin
from qanat.plan.prepared import Prepared
from qanat.runtime.commits import open_targets
from qanat.runtime.context import AttemptContext


def settle(context: AttemptContext, prepared: Prepared | None) -> Checkpoint:
    """Opening the targets fences earlier attempts out and records the targets' checkpoint in the store."""
    with ExitStack() as afterwards:  # One database that is away must not leave queries running on the others.
        for plugin in (*context.pipeline.sinks, *context.pipeline.sources):
            afterwards.callback(_end_connections, context, plugin)
        if prepared and (own := context.own_share(prepared)):
            with open_targets(context, prepared, own[0], prepared.tables) as targets:
                return targets.checkpoint
        context.is_settled = True  # This task has moved no rows.
    return Checkpoint()


def _end_connections(context: AttemptContext, plugin: Plugin) -> None:
    with context.calling(plugin, "ending its connections"):
        context.connectors.endpoint(plugin).end_connections(context.fence(plugin))
