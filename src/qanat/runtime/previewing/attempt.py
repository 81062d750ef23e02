"""The one task of a preview's pipeline. What it finds is the position of its checkpoint, as a step's outputs are."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice

from qanat.model.errors import QanatError
from qanat.model.masking import Masker
from qanat.model.progress import Checkpoint
from qanat.runtime.collecting import collecting_warnings
from qanat.runtime.context import AttemptContext
from qanat.runtime.host import AttemptHost
from qanat.runtime.link import Stopped
from qanat.runtime.previewing.bounds import MOST_ROWS, MOST_TABLES, bounded
from qanat.runtime.previewing.sample import Sample


def run(context: AttemptContext) -> None:
    try:
        if not context.assignment.is_settling:
            context.record(Checkpoint(1, _found(context)))
    except Stopped:
        _end_queries(context)
        raise
    _end_queries(context)


def _found(context: AttemptContext) -> dict[str, object]:
    mask = Masker(context.plan.secrets)
    warnings: list[str] = []
    with collecting_warnings(warnings.append):
        sample = Sample(context.pipeline, context.plan.settings, MOST_ROWS, AttemptHost(context))
        tables = sample.chosen(lambda _: True)
        if len(tables) > MOST_TABLES:
            warnings.insert(0, f"only {MOST_TABLES} of {len(tables):,} tables are shown; `qanat preview` shows any")
        sinks = sample.take(dict(islice(tables.items(), MOST_TABLES)), mask)
    sinks, warnings = bounded(sinks, list(map(mask, dict.fromkeys(warnings))))
    return {"sinks": sinks, "warnings": warnings}


def _end_queries(context: AttemptContext) -> None:
    """One that waits for a lock would outlive its client."""
    for source in context.pipeline.sources:
        with suppress(QanatError), context.calling(source, "ending its connections"):
            context.connectors.endpoint(source).end_connections(context.fence(source))
