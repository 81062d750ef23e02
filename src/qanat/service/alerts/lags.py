"""Tells each channel of a stream that has fallen too far behind, once until it has caught up."""

from __future__ import annotations

from qanat.model.alerts import Alert, Occasion
from qanat.store import lags
from qanat.store.opening import Store
from qanat.workflows.times import length_text

_CAUGHT_UP = 0.5
"""Of the limit. A lag that hovers at the limit is one alert."""


def tell_of_lags(store: Store, now: float) -> None:
    channels = [(name, wish) for name, wish, _ in store.outbox.subscriptions() if Occasion.LAG in wish.on]
    if not channels:
        return
    told = lags.told(store.database)
    for stream in lags.streams_behind(store.database):
        run, seconds = stream.run, now - stream.lag.as_of
        for channel, wish in channels:
            if (run.id, channel) in told:
                if seconds < wish.lag_seconds * _CAUGHT_UP:
                    lags.forget(store.database, run.id, channel)
            elif seconds > wish.lag_seconds and wish.covers(Occasion.LAG, run.name):
                title = f"{run.title} is more than {length_text(wish.lag_seconds)} behind its source"
                alert = Alert(Occasion.LAG, run.name, title, f"See: qanat why {run.job_id}")
                lags.tell(store.database, run.id, channel, alert, now)
