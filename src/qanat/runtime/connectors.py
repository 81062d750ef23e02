"""A pipeline's sources and sinks, built from its plan."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from qanat.connectors.contract import Endpoint, Sink, Source
from qanat.connectors.failed_tables import FailedTables
from qanat.connectors.local_paths import trespass_of
from qanat.connectors.options import SourceSetting
from qanat.model.confinement import Confinement, OutOfBounds
from qanat.model.errors import JobError, QanatError
from qanat.model.progress import REJECTS
from qanat.plan.model import Pipeline, Plugin, Role, Settings
from qanat.plan.plugins import all_options, sink_options, source_options
from qanat.runtime.pacing import pace_of


def setting_of(source: Plugin, pipeline: Pipeline, settings: Settings) -> SourceSetting:
    sinks = pipeline.sinks_of(source)
    may_repeat_rows = all(sink.inputs == (source.id,) and sink_options(sink).upserts_by_key() for sink in sinks)
    rows_per_mark = pace_of(settings, source.parallelism).rows_per_mark
    return SourceSetting(
        source.output_name,
        settings.is_streaming,
        settings.snapshots,
        may_repeat_rows,
        rows_per_mark,
        sets_rows_aside=settings.rejects_place is not None,
    )


def rejects_folder(settings: Settings) -> Plugin | None:
    if not settings.rejects_path:
        return None
    options = {"path": settings.rejects_path, "file_format_type": "json"}
    return Plugin(REJECTS, Role.SINK, "LocalFile", options, "env.rejects.path")


class Connectors:
    def __init__(self, pipeline: Pipeline, settings: Settings, *, may_skip_tables: bool = False) -> None:
        for plugin in filter(None, (*pipeline.plugins, rejects_folder(settings))):
            require_confined(plugin)
        self.failed = {plugin.id: FailedTables(may_skip_tables) for plugin in pipeline.sources}
        self.sources: dict[str, Source] = {}
        self.sinks: dict[str, Sink] = {}
        for plugin in pipeline.sources:
            setting = replace(setting_of(plugin, pipeline, settings), failed_tables=self.failed[plugin.id])
            with blaming(plugin):
                self.sources[plugin.id] = source_options(plugin).build(setting)
        for plugin in filter(None, (*pipeline.sinks, rejects_folder(settings))):
            with blaming(plugin):
                self.sinks[plugin.id] = sink_options(plugin).build()

    def endpoint(self, plugin: Plugin) -> Endpoint:
        return self.sources.get(plugin.id) or self.sinks[plugin.id]


def require_confined(plugin: Plugin) -> None:
    """Again, since the job may have been planned elsewhere, or before a link was made."""
    if Confinement.from_environment().is_on and (
        trespass := next(filter(None, map(trespass_of, all_options(plugin))), None)
    ):
        with blaming(plugin):
            raise OutOfBounds(trespass.cause, fix=trespass.fix)


@contextmanager
def blaming(plugin: Plugin) -> Iterator[None]:
    """Connectors name tables and columns. This adds which block of the job file they speak for."""
    try:
        yield
    except QanatError as error:
        error.at = f"{plugin.at}: {plugin.label}" + (f": {error.at}" if error.at else "")
        if isinstance(error, JobError):
            error.plugin = plugin.id
        raise
