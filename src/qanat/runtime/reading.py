"""Reads a source for a look at its rows. Nothing is acknowledged, so its server remembers nothing."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import closing

from qanat.connectors.contract import Event, Fence, Pace, Reader, Source
from qanat.data.table import Table
from qanat.model import ids
from qanat.plan.model import Plugin
from qanat.runtime.connectors import blaming
from qanat.runtime.read_ahead import ReadAhead


def events_of(
    source: Source, tables: Sequence[Table], plugin: Plugin, fence: Fence | None = None
) -> Generator[Event | None]:
    """Of tables that it has described. None comes now and then while it is silent."""
    fence = fence or Fence(ids.new_key(), pipeline=1, task=0, epoch=1, plugin=plugin.id, confirm=lambda: None)
    with blaming(plugin):
        shares = source.divide(tables, Pace(readers=1), fence)
    for share in shares:
        with blaming(plugin):
            reader = source.open(tables, share.work, None, fence)
        yield from read_in_a_thread(reader, plugin)


def read_in_a_thread(reader: Reader, plugin: Plugin) -> Generator[Event | None]:
    with closing(ReadAhead(reader, plugin)) as ahead:
        yield from ahead
