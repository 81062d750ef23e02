"""A pipeline's sources and sinks, built from its plan."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from qanat.connectors.contract import Endpoint
from qanat.connectors.options import SourceSetting
from qanat.model.errors import QanatError
from qanat.plan.model import Pipeline, Plugin, Settings
from qanat.plan.plugins import sink_options, source_options
from qanat.runtime.pacing import pace_of


def setting_of(source: Plugin, pipeline: Pipeline, settings: Settings) -> SourceSetting:
    sinks = pipeline.sinks_of(source)
    may_repeat_rows = all(sink.inputs == (source.id,) and sink_options(sink).upserts_by_key() for sink in sinks)
    rows_per_mark = pace_of(settings, source.parallelism).rows_per_mark
    return SourceSetting(source.output_name, settings.is_streaming, settings.snapshots, may_repeat_rows, rows_per_mark)


class Connectors:
    def __init__(self, pipeline: Pipeline, settings: Settings) -> None:
        self.sources = {
            plugin.id: source_options(plugin).build(setting_of(plugin, pipeline, settings))
            for plugin in pipeline.sources
        }
        self.sinks = {plugin.id: sink_options(plugin).build() for plugin in pipeline.sinks}

    def endpoint(self, plugin: Plugin) -> Endpoint:
        return self.sources.get(plugin.id) or self.sinks[plugin.id]


@contextmanager
def blaming(plugin: Plugin) -> Iterator[None]:
    """Connectors name tables and columns. This adds which block of the job file they speak for."""
    try:
        yield
    except QanatError as error:
        error.at = f"{plugin.at}: {plugin.label}" + (f": {error.at}" if error.at else "")
        raise
