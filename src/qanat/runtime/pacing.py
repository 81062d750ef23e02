"""How fast a reader may go, and how often it checkpoints. Pure: the caller reads the clock."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from qanat.connectors.contract import Pace
from qanat.data.kinds import RowKind
from qanat.plan.model import Settings

if TYPE_CHECKING:
    from qanat.data.batch import Batch

DEFAULT_CHECKPOINT_SECONDS = 1.0
_STAGED_STREAM_SECONDS = 10.0
_STAGED_BATCH_SECONDS = 300.0
"""Each checkpoint starts new files, and nobody wants a file a second."""
_PIECE_SECONDS = 0.1
_BURST_SECONDS = 1.0


def checkpoint_interval(settings: Settings, has_staged_sink: bool = False) -> float:
    staged = _STAGED_STREAM_SECONDS if settings.is_streaming else _STAGED_BATCH_SECONDS
    return settings.checkpoint_interval_seconds or (staged if has_staged_sink else DEFAULT_CHECKPOINT_SECONDS)


def pace_of(settings: Settings, readers: int) -> Pace:
    def between_marks(per_second: int | None) -> int | None:
        # A checkpoint waits for the next mark, so marks come several times an interval.
        return max(1, int(per_second * checkpoint_interval(settings) / 4)) if per_second else None

    return Pace(readers, between_marks(settings.rows_per_second), between_marks(settings.bytes_per_second))


class Throttle:
    """Holds one reader to `read_limit`."""

    def __init__(self, settings: Settings, now: float) -> None:
        self._settings = settings
        self._paid_until = now

    def pieces(self, batch: Batch, most_rows: int | None) -> Iterator[Batch]:
        """Small enough for rows to flow evenly."""
        seconds = max(self._cost_seconds(batch), _PIECE_SECONDS)
        rows = min(max(1, round(len(batch) * _PIECE_SECONDS / seconds)), most_rows or len(batch))
        if rows >= len(batch):
            yield batch
            return
        start = 0
        while start < len(batch):
            end = min(start + rows, len(batch))
            # The first half of an update, on its own, would be a delete.
            end += batch.kinds is not None and batch.kinds[end - 1].as_py() == RowKind.UPDATE_BEFORE
            yield batch.slice(start, end - start)
            start = end

    def delay(self, batch: Batch, now: float) -> float:
        """Seconds to wait before this batch may pass. Time spent idle earns only a short burst."""
        self._paid_until = max(self._paid_until, now - _BURST_SECONDS) + self._cost_seconds(batch)
        return max(0, self._paid_until - now)

    def _cost_seconds(self, batch: Batch) -> float:
        rows, size = self._settings.rows_per_second, self._settings.bytes_per_second
        return max(len(batch) / rows if rows else 0, batch.nbytes / size if size else 0)
