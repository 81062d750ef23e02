"""A planned job. Plans are stored, so fields are only ever added."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TypeAlias

from qanat.model.json import Json
from qanat.model.records import DEFAULT_JOB_NAME
from qanat.model.references import Reference

OptionPath: TypeAlias = tuple[str | int, ...]


class Role(StrEnum):
    SOURCE = "source"
    TRANSFORM = "transform"
    SINK = "sink"


@dataclass(frozen=True)
class Plugin:
    id: str
    """`Source[0]`, `Sink[1]`: its role, and its place among those of the file."""
    role: Role
    name: str
    """As registered, whatever letter case the file used."""
    options: dict[str, Json] = field(repr=False)
    """Only those that the file sets, as `plugins.options_of` takes them. Holds the secrets that are written inline."""
    at: str
    """File, line and column of its block."""
    inputs: tuple[str, ...] = ()
    """Ids of the plugins that feed it."""
    output_name: str | None = None
    parallelism: int = 1
    may_hold_checkpoint: bool = False
    """Of the sinks that one source feeds, at most one has this."""
    database: str | None = None
    """The server to which each of its tasks holds a connection."""
    table_pattern: str | None = None
    """The tables to which a transform's `options` apply. None: it has only `table_options`."""
    table_options: dict[str, dict[str, Json]] = field(default_factory=dict, repr=False)
    """A transform's options for single tables, by their paths."""
    cursor_name: str | None = None
    """Of an incremental source."""
    references: dict[OptionPath, Reference] = field(default_factory=dict)
    """The places in `options` that name a secret instead of holding it."""
    connection: str | None = None
    """The named connection that it uses. Once that is resolved, `options` has its values and this is None."""
    url: str | None = None
    """That connection's, as it was when the job was submitted or last resumed."""

    @property
    def title(self) -> str:
        return f"the {self.name} {self.role}"

    @property
    def label(self) -> str:
        return f"{self.id}-{self.name}"


@dataclass(frozen=True)
class Pipeline:
    number: int
    """From 1."""
    sources: tuple[Plugin, ...]
    sinks: tuple[Plugin, ...]
    is_endless: bool = False
    transforms: tuple[Plugin, ...] = ()
    """Each stands after those that feed it."""

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        return (*self.sources, *self.transforms, *self.sinks)

    def sinks_of(self, source: Plugin) -> tuple[Plugin, ...]:
        reached = {source.id}
        for transform in self.transforms:
            if not reached.isdisjoint(transform.inputs):
                reached.add(transform.id)
        return tuple(sink for sink in self.sinks if not reached.isdisjoint(sink.inputs))


def named_by(plugins: Iterable[Plugin]) -> tuple[set[str], set[Reference]]:
    """Their connections, and their own references."""
    plugins = list(plugins)
    names = {plugin.connection for plugin in plugins if plugin.connection}
    return names, {reference for plugin in plugins for reference in plugin.references.values()}


class Overlap(StrEnum):
    ALLOW = "allow"
    WAIT = "wait"
    REFUSE = "refuse"


class Verification(StrEnum):
    NEVER = "never"
    AFTER = "after"
    ONLY = "only"
    REPAIR = "repair"

    @property
    def moves_rows(self) -> bool:
        return self in (Verification.NEVER, Verification.AFTER)


@dataclass(frozen=True)
class Settings:
    """What the engine uses of `env`."""

    name: str = DEFAULT_JOB_NAME
    is_streaming: bool = False
    checkpoint_interval_seconds: float | None = None
    checkpoint_timeout_seconds: float | None = None
    retry_times: int = 3
    retry_interval_seconds: float = 3
    stall_timeout_seconds: float = 1800
    rows_per_second: int | None = None
    bytes_per_second: int | None = None
    tag_filter: dict[str, str] = field(default_factory=dict)
    priority: int = 0
    snapshots: tuple[str, ...] = ()
    """The patterns of tables whose snapshot a resume has asked to be taken again. Each resume only adds to them."""
    overlap: Overlap = Overlap.ALLOW
    resumes_failed_run: bool = False
    skips_failed_tables: bool = False
    verification: Verification = Verification.NEVER
    rejects_table: str | None = None
    rejects_path: str | None = None
    rejects_limit: int = 1000

    @property
    def rejects_place(self) -> str | None:
        """None unless bad rows are set aside."""
        return self.rejects_table or self.rejects_path


@dataclass(frozen=True)
class Plan:
    settings: Settings
    pipelines: tuple[Pipeline, ...]
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """Every value to mask in logs and errors."""
    warnings: tuple[str, ...] = ()
    """Each starts with its place in the file."""
    env: dict[str, Json] = field(default_factory=dict)
    """The `env` section as written, with secrets masked. It is only shown."""

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        return tuple(plugin for pipeline in self.pipelines for plugin in pipeline.plugins)

    def with_plugins(self, change: Callable[[Plugin], Plugin]) -> Plan:
        def changed(pipeline: Pipeline) -> Pipeline:
            sources, sinks = tuple(map(change, pipeline.sources)), tuple(map(change, pipeline.sinks))
            return replace(pipeline, sources=sources, sinks=sinks, transforms=tuple(map(change, pipeline.transforms)))

        return replace(self, pipelines=tuple(map(changed, self.pipelines)))

    def pipeline(self, number: int) -> Pipeline:
        return self.pipelines[number - 1]
