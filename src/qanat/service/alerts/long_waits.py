"""Tells each channel, once, of the runs that have waited for longer than it likes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from qanat.model.alerts import Alert, Occasion
from qanat.model.errors import UnknownJob
from qanat.model.records import Run
from qanat.service.answers import in_one_line, why_of
from qanat.store.opening import Store
from qanat.workflows.times import length_text

_NAMED = 5


def tell_of_long_waits(store: Store, now: float) -> None:
    for channel, subscription, told_until in store.outbox.subscriptions():
        until = now - subscription.waiting_seconds
        if not (waits := store.outbox.waits_begun(told_until or 0, until)):
            continue
        runs = [
            wait.run
            for wait in waits
            if channel in wait.channels
            or any(subscription.covers(Occasion.WAITING, name) for name in _names(store, wait.run))
        ]
        with suppress(UnknownJob):  # One has been deleted this moment. The next look does without it.
            alert = _alert(store, runs, subscription.waiting_seconds, now) if runs else None
            store.outbox.tell_of_waits(channel, told_until, until, alert, now)


def _names(store: Store, run: Run | None) -> Iterator[str]:
    """Its own, and those of the workflows above it."""
    while run:
        yield run.name
        run = store.runs.parent_of(run)


def _alert(store: Store, runs: Sequence[Run], seconds: float, now: float) -> Alert:
    """One for them all, since they mostly wait for the same thing."""

    def line(run: Run) -> str:
        waits = (in_one_line(wait) for wait in why_of(store, run, now).waits if not wait.is_working)
        return f"{run.title}: {next(waits, 'it has just gone on')}"

    who = f"{runs[0].title} has" if len(runs) == 1 else f"{len(runs):,} runs have"
    more = [f"and {len(runs) - _NAMED:,} more"] if len(runs) > _NAMED else []
    body = "\n".join([*map(line, runs[:_NAMED]), *more])
    return Alert(Occasion.WAITING, runs[0].name, f"{who} waited for more than {length_text(seconds)}", body)
