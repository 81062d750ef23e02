"""A property of the table records each task's last commit. Unlike a snapshot's summary, it does not expire."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from qanat.model.quantities import DAY_SECONDS

PREFIX = "qanat.commit."
KEPT_DAYS = 30
"""A run that finishes takes its markers away. These are the days after which those of any other go."""


class Marker(NamedTuple):
    sequence: int = 0
    snapshot_id: int = 0
    lot: int = 0
    """The number of the one that the checkpoint listed."""
    seconds: int = 0
    """Since 1970."""

    def __str__(self) -> str:
        return f"sequence={self.sequence} snapshot={self.snapshot_id} lot={self.lot} time={self.seconds}"


def marker_of(properties: Mapping[str, str], writer: str) -> Marker:
    return Marker(*map(int, re.findall(r"=([0-9]+)", properties.get(PREFIX + writer, ""))[:4]))


def abandoned(properties: Mapping[str, str], now: float) -> list[str]:
    writers = (key.removeprefix(PREFIX) for key in properties if key.startswith(PREFIX))
    return [PREFIX + each for each in writers if now - marker_of(properties, each).seconds > KEPT_DAYS * DAY_SECONDS]


def may_have_gone(staged_at: float, now: float) -> bool:
    """A day early, since clocks differ."""
    return now - staged_at > (KEPT_DAYS - 1) * DAY_SECONDS
