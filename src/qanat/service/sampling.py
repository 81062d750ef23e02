"""The leader samples the totals that workers have stored anyway, apart from its pass. No job waits for that."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence

from qanat.model.progress import Count
from qanat.model.records import RunState
from qanat.model.samples import LONGEST_PERIOD_SECONDS, PERIOD_SECONDS, Curves, Sample, curves_of
from qanat.store import samples
from qanat.store.database import StoreUnavailable
from qanat.store.opening import Store
from qanat.store.samples import Reading

log = logging.getLogger(__name__)

_COMMIT_SECONDS = 2
"""An end is stamped before it is stored, so it is looked for this much later."""
_SHARE_OF_THE_TIME = 0.02


def curves_of_cluster(store: Store, since: float, spacing_seconds: float) -> Curves:
    return curves_of(samples.samples_of_cluster(store.database, since), spacing_seconds)


class Sampler:
    """Leaves turns out when they take long."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._due_at = 0.0

    def step(self) -> None:
        if (began := time.monotonic()) < self._due_at:
            return
        try:
            take_samples(self._store, time.time())
        except StoreUnavailable:
            raise
        except Exception:  # A loop that fails ends the leader's term, which no plot is worth.
            log.exception("the jobs' totals could not be sampled")
            self._due_at = began + LONGEST_PERIOD_SECONDS
        else:
            self._due_at = began + min((time.monotonic() - began) / _SHARE_OF_THE_TIME, LONGEST_PERIOD_SECONDS)


def take_samples(store: Store, now: float) -> None:
    last = samples.last_of_cluster(store.database)
    if last and 0 <= now - last.at < PERIOD_SECONDS / 2:  # The leader before this one has only just looked.
        return
    since = max(last.at if last else now, now - 2 * LONGEST_PERIOD_SECONDS)
    readings = samples.readings(store.database, since - _COMMIT_SECONDS, now - _COMMIT_SECONDS)
    samples.add_samples(store.database, *next_samples(last, readings, now))


def next_samples(
    last: Sample | None, readings: Sequence[Reading], now: float
) -> tuple[Sample, dict[str, list[Sample]]]:
    """The cluster's, and each run's."""
    total = Count(last.rows, last.bytes) if last else Count()
    of_runs, lags = {}, []
    for reading in readings:
        if reading.state.is_live and reading.last is None and now - reading.started_at < PERIOD_SECONDS:
            continue  # It will be counted when it has ended or lasted.
        before, sample = _step_of(reading, now)
        total += Count(sample.rows - before.rows, sample.bytes - before.bytes)
        lags += [] if sample.lag_seconds is None else [sample.lag_seconds]
        if reading.last:
            of_runs[reading.run_id] = [sample]
        elif reading.state.is_live or (reading.state is not RunState.FINISHED and sample.rows):
            # One that can be resumed must leave a note of what has been counted.
            of_runs[reading.run_id] = [before, sample]
    return Sample(last.number + 1 if last else 0, now, total.rows, total.bytes, max(lags, default=None)), of_runs


def _step_of(reading: Reading, now: float) -> tuple[Sample, Sample]:
    at, read = reading.ended_at or now, reading.read
    # Nobody knows how much of a resumed run's total is old, unless it was sampled then.
    first = Sample(0, at, read.rows, read.bytes) if reading.is_resumed else Sample(0, reading.started_at, 0, 0)
    before = reading.last or first
    lag = None if reading.delivered_until is None else max(now - reading.delivered_until, 0)
    return before, Sample(before.number + 1, at, max(read.rows, before.rows), max(read.bytes, before.bytes), lag)
