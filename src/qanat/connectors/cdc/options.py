"""The options that MySQL-CDC and Postgres-CDC share."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, SecretStr, model_validator

from qanat.connectors.connectable import Connectable
from qanat.connectors.contract import Source
from qanat.connectors.jdbc.address import CONNECT_SECONDS, Address, Product
from qanat.connectors.jdbc.connection_options import ConnectionOptions
from qanat.connectors.options import OptionError, Options, SourceOptions, SourceSetting
from qanat.connectors.save_modes import SchemaPolicy
from qanat.data.table import TablePath
from qanat.data.zones import full_zone_name, zone_named
from qanat.model.confinement import Confinement

if TYPE_CHECKING:
    from qanat.connectors.cdc.log import Log, Place

_CHANGES_THE_ROWS = re.compile(
    r"column\.(include|exclude|mask|truncate|whitelist|blacklist).*|skipped\.operations|message\.key\.columns"
    r"|snapshot\.select\.statement\.overrides.*|converters|transforms"
)
_HEEDED = (
    *("include.schema.changes", "publication.name", "database.server.name", "topic.prefix"),
    *("key.converter.schemas.enable", "value.converter.schemas.enable"),
)


class Startup(StrEnum):
    INITIAL = "initial"
    SNAPSHOT_ONLY = "snapshot-only"
    EARLIEST = "earliest"
    LATEST = "latest"
    SPECIFIC = "specific"
    TIMESTAMP = "timestamp"


class Stop(StrEnum):
    NEVER = "never"
    LATEST = "latest"
    SPECIFIC = "specific"
    TIMESTAMP = "timestamp"


class TableConfig(Options):
    table: str = Field(description="Its path.")
    primary_keys: list[str] = Field([], alias="primaryKeys", description="The columns that tell its rows apart.")
    split_column: str | None = Field(
        None,
        alias="snapshotSplitColumn",
        description="Split its snapshot on this column, unless `exactly_once` is set.",
    )

    def is_of(self, table_id: str) -> bool:
        return f".{table_id}".endswith(f".{self.table}")


class CaptureOptions(Connectable, SourceOptions):
    url: str = Field(description="A JDBC URL, as for [Jdbc](#jdbc-source). Not with `connection`.")
    username: str = Field(description="The account. Not with `connection`.")
    password: SecretStr = Field(description="Its password. Not with `connection`.")
    table_names: list[str] = Field(
        [], alias="table-names", description="Each as `database.table`, or `database.schema.table` on PostgreSQL."
    )
    table_pattern: str | None = Field(
        None,
        alias="table-pattern",
        description="A regular expression for whole paths. A table that comes to match it later is added.",
    )
    database_names: list[str] = Field([], alias="database-names", description="`table-pattern` looks only in these.")
    database_pattern: str = Field(".*", alias="database-pattern", description="And only in those that match this.")
    table_configs: list[TableConfig] = Field([], alias="table-names-config", description="Settings for single tables.")
    startup: Startup = Field(
        Startup.INITIAL, alias="startup.mode", description="Whether to take a snapshot, and where the log starts."
    )
    stop: Stop = Field(Stop.NEVER, alias="stop.mode", description="Where the log ends.")
    stop_time_ms: int | None = Field(None, alias="stop.timestamp", ge=0, description="For `timestamp`: ms since 1970.")
    exactly_once: bool | None = Field(
        None,
        description="Pass over the changes that the snapshot already holds, so that a sink needs no key. "
        "Without it: true, unless the rows go straight to Jdbc sinks that upsert.",
    )
    split_size: int | None = Field(
        None, alias="snapshot.split.size", gt=0, description="Rows in a split. Without it, a split is about 16 MB."
    )
    schema_policy: SchemaPolicy | None = Field(
        None,
        alias="schema-changes.policy",
        description="What a change to a table's columns, or its truncation, does. Without it, `apply`.",
    )
    follows_schema: bool | None = Field(
        None, alias="schema-changes.enabled", description="True is the policy `apply`, and false is `ignore`."
    )
    zone: str | None = Field(None, alias="server-time-zone", description="As `serverTimezone` in the URL, which wins.")
    connect_ms: int = Field(
        CONNECT_SECONDS * 1000,
        alias="connect.timeout.ms",
        gt=0,
        le=86_400_000,
        description="How long connecting may take.",
    )
    format: Literal["DEFAULT", "COMPATIBLE_DEBEZIUM_JSON"] = Field(
        "DEFAULT", description="The second gives Debezium's messages, in the columns `topic`, `key` and `value`."
    )
    debezium: dict[str, str] = Field(
        {},
        description=f"Of Debezium's properties, these are heeded: {', '.join(f'`{name}`' for name in _HEEDED)}.",
    )

    product: ClassVar[Product]
    account_option: ClassVar[str] = "username"
    old_names: ClassVar[dict[str, str]] = {"base-url": "url", "user": "username"}
    without_effect: ClassVar[dict[str, str]] = {
        "driver": "The URL chooses the driver.",
        "snapshot.fetch.size": "Rows always stream, in batches of a bounded size.",
        "incremental.parallelism": "A log has one reader.",
        "connect.max-retries": "A failed task starts again from its checkpoint: see `job.retry.times`.",
        "connection.pool.size": "A task holds one connection, and one more for the log.",
        **dict.fromkeys(
            (
                "chunk-key.even-distribution.factor.lower-bound",
                "chunk-key.even-distribution.factor.upper-bound",
                "sample-sharding.threshold",
                "inverse-sampling.rate",
            ),
            "Splits are balanced from the keys themselves.",
        ),
    }
    adjustable: ClassVar[frozenset[str]] = frozenset(
        {"connection", "url", "username", "password", "connect_ms", "split_size", "schema_policy", "follows_schema"}
        | {"table_names", "table_pattern", "database_names", "database_pattern", "table_configs"}
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.zone and zone_named(full_zone_name(self.zone)) is None:
            raise OptionError(
                f"there is no zone {self.zone!r}", "server-time-zone", fix="use one such as Asia/Shanghai"
            )
        if self.address().product is not self.product:
            raise OptionError(f"this is not a URL of {self.product}", "url", fix="use the other CDC source")
        if not (self.table_names or self.table_pattern):
            raise OptionError("there is nothing to read", fix="set table-names or table-pattern")
        for number, name in enumerate(self.table_names):
            if "." not in name:
                raise OptionError(f"{name!r} is no whole path", "table-names", number, fix="put its database before it")
        for option, pattern in (("table-pattern", self.table_pattern), ("database-pattern", self.database_pattern)):
            try:
                re.compile(pattern or "")
            except (re.error, RecursionError, OverflowError) as error:
                raise OptionError(f"this is not a regular expression: {error}", option) from None
        if self.stop is Stop.TIMESTAMP and self.stop_time_ms is None:
            raise OptionError("timestamp needs a time", "stop.mode", fix="set stop.timestamp, in ms since 1970")
        if refused := next(filter(_CHANGES_THE_ROWS.fullmatch, self.debezium), None):
            cause = f"Debezium's {refused} is not implemented, and would change the rows"
            raise OptionError(cause, "debezium", fix="use a transform instead", lacking=f"Debezium's {refused}")
        return self

    @property
    def policy(self) -> SchemaPolicy:
        return self.chosen_policy or SchemaPolicy.APPLY

    @property
    def chosen_policy(self) -> SchemaPolicy | None:
        forwards = {"true": True, "false": False}.get(self.debezium.get("include.schema.changes", "").lower())
        is_enabled = forwards if self.follows_schema is None else self.follows_schema
        return self.schema_policy or (
            None if is_enabled is None else SchemaPolicy.APPLY if is_enabled else SchemaPolicy.IGNORE
        )

    @classmethod
    def scheme(cls) -> str:
        return "postgresql" if cls.product is Product.POSTGRES else "mysql"

    def _connection(self) -> ConnectionOptions:
        return ConnectionOptions.model_construct(
            url=self.url,
            user=self.username,
            password=self.password,
            properties={"serverTimezone": self.zone} if self.zone else {},
        )

    def address(self) -> Address:
        return replace(self._connection().address(), connect_seconds=self.connect_ms / 1000)

    def config_of(self, table_id: str) -> TableConfig:
        return next((each for each in self.table_configs if each.is_of(table_id)), TableConfig(table=table_id))

    def matches(self, path: TablePath) -> bool:
        database = path.database or ""
        is_searched = database in (self.database_names or [database]) and re.fullmatch(self.database_pattern, database)
        return bool(is_searched and self.table_pattern and re.fullmatch(self.table_pattern, str(path)))

    def start_place(self) -> Place:
        from qanat.connectors.cdc.log import Place

        return Place()

    def stop_place(self) -> Place | None:
        return None

    def narrows_flags(self) -> bool:
        return False

    @abstractmethod
    def log(self, session: Any, connect: Callable[..., Any]) -> Log[Any]:
        """`connect` opens another session."""

    def secrets(self) -> list[str]:
        own = [value for name, value in self.debezium.items() if "password" in name.lower()]
        return self._connection().secrets() + own

    def warnings(self) -> list[OptionError]:
        unheeded = (name for name in self.debezium if name not in _HEEDED)
        return self._connection().warnings() + [
            OptionError(f"Debezium's {name} has no effect here", "debezium") for name in unheeded
        ]

    def stay_within(self, confinement: Confinement) -> None:
        self._connection().stay_within(confinement)

    def summary(self) -> str:
        place = self.address() if self.is_located else f"the connection {self.connection}"
        return f"{place}, from {self.startup}"

    def database_server(self) -> str | None:
        return self.address().server.lower() if self.is_located else None

    def slow_imports(self) -> list[str]:
        return [f"{__package__}.source", f"{__package__}.{self.product}.log"]

    def is_endless(self, setting: SourceSetting) -> bool:
        return self.stop is Stop.NEVER and self.startup is not Startup.SNAPSHOT_ONLY

    def takes_snapshots(self) -> bool:
        return self.startup is not Startup.SNAPSHOT_ONLY

    def why_incomparable(self) -> str | None:
        return None if self.format == "DEFAULT" else "gives messages about its tables, and not their rows"

    def as_it_stands(self) -> Self:
        return self.model_copy(update={"startup": Startup.SNAPSHOT_ONLY})

    def follows_changes(self) -> bool:
        return self.startup is not Startup.SNAPSHOT_ONLY

    def build(self, setting: SourceSetting) -> Source:
        from qanat.connectors.cdc.source import CaptureSource

        may_replay = setting.may_repeat_rows and self.format == "DEFAULT"
        is_exact = not may_replay if self.exactly_once is None else self.exactly_once
        source = CaptureSource(self.model_copy(update={"exactly_once": is_exact}), setting)
        if self.format == "DEFAULT":
            return source
        from qanat.connectors.cdc.debezium import DebeziumSource

        return DebeziumSource(source, self)
