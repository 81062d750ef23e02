"""The base of every options model. One declaration gives validation, masking and the reference page."""

from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from qanat.connectors.contract import Guarantee, Sink, Source
from qanat.connectors.failed_tables import FailedTables
from qanat.data.table import Table
from qanat.model.confinement import Confinement


class OptionError(ValueError):
    """Raised by a validator to blame one place. `path` leads there from the value being validated."""

    def __init__(
        self, cause: str, *path: str | int, fix: str | None = None, code: str | None = None, lacking: str | None = None
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path = path
        self.fix = fix
        self.code = code
        self.lacking = lacking
        """Set if the fault is ours: see `Unsupported.feature`."""


class Options(BaseModel):
    """Options under their SeaTunnel names, which are the fields' aliases where they are not identifiers.

    Values are looked up and coerced by SeaTunnel's rules before a model sees them (`plan/binding.py`),
    so models use plain annotations. Secrets are `SecretStr`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True)

    old_names: ClassVar[dict[str, str]] = {}
    """Other accepted spellings, each mapped to the option's name."""
    without_effect: ClassVar[dict[str, str]] = {}
    """SeaTunnel options that are accepted because ignoring them cannot change the result, with the reason."""
    unsupported: ClassVar[dict[str, str]] = {}
    """SeaTunnel options that are refused, with what to do instead."""
    adjustable: ClassVar[frozenset[str]] = frozenset()
    """Options that may differ when a run is resumed, because they do not say which rows go where."""

    @classmethod
    def stand_in(cls, option: str, key: str) -> str | None:
        """If this entry of a map is a secret, a job may refer to it: a valid value that stands for it meanwhile."""
        return None

    def secrets(self) -> list[str]:
        """Secrets that sit inside other options, such as a password in a URL."""
        return []

    def warnings(self) -> list[OptionError]:
        """What is accepted but deserves a word."""
        return []

    def stay_within(self, confinement: Confinement) -> None:
        """Raises `OptionError` if it uses more of the worker than it may. A `LocalPath` is checked anyway."""

    def summary(self) -> str:
        """A few words for the plan, free of secrets."""
        return ""

    def database_server(self) -> str | None:
        """`host:port`, if each task holds a connection that counts towards that server's cap."""
        return None

    def slow_imports(self) -> list[str]:
        """Modules that a warm process should load before the job reaches it."""
        return []


def flattened(given: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """A key with dots may have been written as objects within objects."""
    for key, value in given.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield prefix + key, ",".join(map(str, value))
        elif value is not None:
            yield prefix + key, json.dumps(value) if isinstance(value, bool) else str(value)


def models_within(value: object, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Options]]:
    children: Iterator[tuple[str | int, object]] = iter(())
    if isinstance(value, Options):
        yield path, value
        children = ((name, getattr(value, name)) for name in type(value).model_fields)
    elif isinstance(value, Mapping):
        children = iter(value.items())
    elif isinstance(value, list | tuple):
        children = enumerate(value)
    for step, child in children:
        if not isinstance(child, str | int | float | None):
            yield from models_within(child, (*path, step))


@dataclass(frozen=True)
class SourceSetting:
    """What a source needs to know of the job around it."""

    output_name: str | None = None
    is_streaming: bool = False
    snapshots: tuple[str, ...] = ()
    """See `Settings.snapshots`."""
    may_repeat_rows: bool = False
    """Every row goes straight to sinks that replace the row with its key."""
    rows_per_mark: int | None = None
    """As in `Pace`, but as it is now: a resume may have changed the rate limit."""
    sets_rows_aside: bool = False
    """A reader gives a `Reject` for a row that it cannot parse, and goes on."""
    failed_tables: FailedTables = field(default_factory=FailedTables, compare=False)


def asks_for(pattern: str, table_id: str) -> bool:
    """Whether one of `SourceSetting.snapshots` names a table. A name may hold the signs of a glob."""
    return table_id == pattern or fnmatchcase(table_id, pattern)


class SourceOptions(Options):
    def is_endless(self, setting: SourceSetting) -> bool:
        return False

    def caveat(self) -> str | None:
        """How it falls short, if after a failure it cannot give exactly the rows that followed the checkpoint."""
        return None

    def takes_snapshots(self) -> bool:
        """Whether it heeds `SourceSetting.snapshots`."""
        return False

    def is_incremental(self) -> bool:
        """Then it builds an `IncrementalSource`."""
        return False

    def chosen_cursor_name(self) -> str | None:
        return None

    def why_incomparable(self) -> str | None:
        """None if reading it once more gives the rows that its targets should hold, so that they can be verified."""
        return "cannot be read a second time for the same rows"

    def as_it_stands(self) -> SourceOptions:
        """The options that read its present rows and end, with nothing kept on its server."""
        return self

    def follows_changes(self) -> bool:
        return False

    def deletes_what_it_lacks(self) -> bool:
        """Whether each run deletes from the targets every row that it does not give."""
        return False

    def declared_tables(self, setting: SourceSetting) -> Sequence[Table] | None:
        """What `describe` will give, if the options alone say so. A check tries the transforms on these."""
        return None

    @abstractmethod
    def build(self, setting: SourceSetting) -> Source:
        """Import the connector here, so that checking a job loads no driver."""


@dataclass(frozen=True)
class Clash:
    cause: str
    """The other source's or sink's title follows it."""
    fix: str
    is_certain: bool
    """If not, it hangs on whether the two get tables of the same name."""


class SinkOptions(Options):
    def may_clash(self) -> bool:
        """Whether it deletes or replaces anything, so that `clash_with` is worth asking."""
        return False

    def clash_with(self, other: Options, shares_pipeline: bool) -> Clash | None:
        """How it would destroy what another plugin of the job reads or writes."""
        return None

    def table_check(self) -> Callable[[Table], object] | None:
        """If the options name columns: what raises `JobError` for a table that they do not fit."""
        return None

    def upserts_by_key(self) -> bool:
        return False

    def keeps_rejects(self) -> bool:
        """Whether it has `prepare_rejects`, and its writers `write_rejects`."""
        return False

    def why_incomparable(self, repairs: bool) -> str | None:
        """None if its sink has `read_back`."""
        return "cannot be read back"

    def shares_target_with(self, other: SinkOptions) -> bool:
        """Only if the options alone make it certain."""
        return False

    def can_hold_checkpoint(self) -> bool:
        return False

    def must_hold_checkpoint(self) -> bool:
        """The user asked for exactly once, so anything less is an error."""
        return False

    def needs_an_end(self) -> str | None:
        """The option, if any, because of which it commits only when its input has ended."""
        return None

    @abstractmethod
    def guarantee(self, may_hold_checkpoint: bool) -> Guarantee:
        """What can be said without opening a connection."""

    @abstractmethod
    def build(self) -> Sink:
        """Import the connector here, so that checking a job loads no driver."""
