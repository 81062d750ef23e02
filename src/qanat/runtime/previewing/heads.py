"""The cheapest way to each kind of source's first rows."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from qanat.connectors.cdc.options import CaptureOptions, Startup
from qanat.connectors.contract import Event, Fence, Reader
from qanat.connectors.file.source.options import FileSourceOptions
from qanat.connectors.jdbc.dialect import Selection
from qanat.connectors.jdbc.endpoint import JdbcEndpoint, naming
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.source import JdbcSource
from qanat.connectors.jdbc.source_options import JdbcSourceOptions
from qanat.connectors.options import SourceOptions, SourceSetting
from qanat.data.table import Table
from qanat.plan.model import Plugin
from qanat.plan.plugins import source_options
from qanat.runtime.connectors import blaming
from qanat.runtime.reading import events_of, read_in_a_thread


@dataclass(frozen=True)
class Head:
    """Some tables, which are read together from their start."""

    tables: Sequence[Table]
    events: Callable[[Fence], Generator[Event | None]]


def heads_of(plugin: Plugin, setting: SourceSetting, most_rows: int) -> list[Head]:
    """They hold every table that the source describes."""
    options = _plain(source_options(plugin))
    with blaming(plugin):
        source = options.build(setting)
        tables = source.describe()
    if isinstance(source, JdbcEndpoint) and not _has_bounds(options):
        return [Head([table], partial(_limited, source, table, most_rows, plugin)) for table in tables]
    is_divisible = isinstance(options, FileSourceOptions | JdbcSourceOptions)
    groups = [[table] for table in tables] if is_divisible else [tables]
    return [Head(group, partial(events_of, source, group, plugin)) for group in groups]


def _plain(options: SourceOptions) -> SourceOptions:
    """With no log, for which a server would have to keep something."""
    if isinstance(options, CaptureOptions):
        return options.model_copy(update={"startup": Startup.SNAPSHOT_ONLY})
    return options


def _has_bounds(options: SourceOptions) -> bool:
    """They leave rows out, and only dividing applies them."""
    entries = options.entries() if isinstance(options, JdbcSourceOptions) else ()
    return any(entry.partition_lower_bound or entry.partition_upper_bound for entry in entries)


def _limited(
    source: JdbcEndpoint, table: Table, most_rows: int, plugin: Plugin, fence: Fence
) -> Generator[Event | None]:
    return read_in_a_thread(_Limited(source, table, most_rows, fence), plugin)


class _Limited(Reader):
    """One query with a LIMIT, since dividing a huge table takes time."""

    def __init__(self, source: JdbcEndpoint, table: Table, most_rows: int, fence: Fence) -> None:
        self._source = source
        self._table = table
        self._most_rows = most_rows
        self._fence = fence
        self._session: Session | None = None

    def __iter__(self) -> Iterator[Event]:
        source, table = self._source, self._table
        session = self._session = source.connect(self._fence)
        if isinstance(source, JdbcSource):
            rows = source.source_sql(session, table, source.query_of(table))
        else:
            rows = session.name_of(table.path)
        with naming(table.id):
            yield from source.dialect.read(session, Selection(table, rows, most_rows=self._most_rows))

    def close(self) -> None:
        if self._session:
            self._session.close()
