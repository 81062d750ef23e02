"""The phases of a pipeline: prepare, move, finish; and settle, after an unclean end."""

from __future__ import annotations

from qanat.model.records import Phase
from qanat.plan.prepared import Prepared
from qanat.runtime import cursors
from qanat.runtime.context import AttemptContext
from qanat.runtime.finishing import finish
from qanat.runtime.move import move
from qanat.runtime.preparing import prepare
from qanat.runtime.repeated_warnings import warning_once
from qanat.runtime.settling import settle


def run(context: AttemptContext) -> None:
    assignment = context.assignment
    prepared = Prepared.from_json(assignment.prepared) if assignment.prepared else None
    if assignment.is_settling:
        settle(context, prepared)
        return

    if prepared and context.plan.settings.verification.moves_rows:
        incremental = (source for source in context.pipeline.sources if source.id in prepared.cursors)
        for source in (*incremental, *cursors.refreshing(context)):
            cursors.require_own(context, source)
    with warning_once():
        prepared = prepared or prepare(context)
    checkpoints = assignment.checkpoints
    if own := context.own_share(prepared):
        checkpoints = checkpoints | {assignment.attempt.task: move(context, prepared, *own)}
    if assignment.phase is Phase.FINISH or len(prepared.shares) <= 1:
        finish(context, prepared, checkpoints)
