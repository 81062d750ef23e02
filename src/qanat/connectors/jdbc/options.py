"""The options of the Jdbc source and sink."""

from __future__ import annotations

import re
from dataclasses import replace
from enum import StrEnum
from importlib import import_module
from typing import ClassVar, Self

from pydantic import Field, SecretStr, model_validator

from qanat.connectors.contract import Delivery, Guarantee, Sink, Source
from qanat.connectors.jdbc.address import CONNECT_SECONDS, Address, Product, parse_url, secrets_in
from qanat.connectors.jdbc.sql_text import statements
from qanat.connectors.options import Clash, OptionError, Options, SinkOptions, SourceOptions, SourceSetting
from qanat.connectors.save_modes import DataSaveMode, SchemaSaveMode

COMMIT_TABLE = "_qanat_commits"
_OWN_DIALECTS = ("mysql", "postgres", "postgresql", "postgreslow", "sqlite")


class ConnectionOptions(Options):
    url: str = Field(
        description="`jdbc:mysql://`, `jdbc:mariadb://` or `jdbc:postgresql://host:port/database?parameters`, "
        "or `jdbc:sqlite:path`."
    )
    user: str | None = Field(None, description="The account.")
    password: SecretStr | None = Field(None, description="Its password.")
    properties: dict[str, str] = Field({}, description="More driver parameters. Those in `url` win.")
    connection_check_timeout_sec: int = Field(
        CONNECT_SECONDS, gt=0, le=86_400, description="How long connecting may take, unless the URL says."
    )
    compatible_mode: str | None = Field(
        None, description="`postgresLow` upserts without `ON CONFLICT`. Other databases' dialects are refused."
    )

    old_names: ClassVar[dict[str, str]] = {"username": "user", "dialect": "compatible_mode"}
    without_effect: ClassVar[dict[str, str]] = {
        "driver": "The URL chooses the driver.",
        "decimal_type_narrowing": "It is for Oracle.",
    }
    adjustable: ClassVar[frozenset[str]] = frozenset(
        {"url", "user", "password", "properties", "connection_check_timeout_sec"}
    )

    @model_validator(mode="after")
    def _check_connection(self) -> Self:
        self._unknown_parameters()
        if self.compatible_mode and self.compatible_mode.lower() not in _OWN_DIALECTS:
            raise OptionError(
                f"Jdbc has no dialect {self.compatible_mode!r}",
                "compatible_mode",
                fix="it handles MySQL, MariaDB, PostgreSQL and SQLite",
                lacking=f"Jdbc for {self.compatible_mode.lower()}",
            )
        return self

    def address(self) -> Address:
        address = parse_url(self.url)
        parameters = self.properties | dict(address.parameters)
        password = self.password.get_secret_value() if self.password else None
        return replace(
            address,
            user=self.user or address.user or parameters.get("user"),
            password=password or address.password or parameters.get("password"),
            parameters=parameters,
            connect_seconds=self.connection_check_timeout_sec,
        )

    def _unknown_parameters(self) -> tuple[str, ...]:
        address = self.address()
        unknown: tuple[str, ...] = (
            import_module(f"{__package__}.{address.product}.settings").settings_of(address).unknown
        )
        return unknown

    def _require_one_statement(self, sql: str | None, *path: str | int) -> None:
        if sql is not None and (count := len(statements(sql, self.address().product))) != 1:
            raise OptionError(f"this holds {count} SQL statements", *path, fix="give exactly one")

    def secrets(self) -> list[str]:
        return secrets_in(self.url) + [value for name, value in self.properties.items() if "password" in name.lower()]

    def warnings(self) -> list[OptionError]:
        return [
            OptionError(f"the driver parameter {name} is not known, and has no effect", "url")
            for name in self._unknown_parameters()
        ]

    def summary(self) -> str:
        return str(self.address())

    def database_server(self) -> str | None:
        return self.address().server.lower() or None

    def slow_imports(self) -> list[str]:
        return [f"{__package__}.{module}" for module in (f"{self.address().product}.dialect", "source", "sink")]


class TableOptions(Options):
    table_path: str | None = Field(
        None,
        description="`database.table`, or `database.schema.table` on PostgreSQL. Leading parts may be left out. "
        "It brings keys, lengths and comments, also beside `query`.",
    )
    query: str | None = Field(None, description="Any SELECT.")
    use_regex: bool = Field(False, description="`table_path` is a regular expression for several tables.")
    partition_column: str | None = Field(None, description="Split on this column instead of the table's key.")
    partition_num: int | None = Field(
        None,
        gt=0,
        description="The number of splits. Without it and `split.size`: 10 on a column with no index, else by size.",
    )
    partition_lower_bound: str | None = Field(None, description="Leave out rows whose split column is below this.")
    partition_upper_bound: str | None = Field(None, description="Leave out rows whose split column is above this.")


class JdbcSourceOptions(ConnectionOptions, TableOptions, SourceOptions):
    """Reads tables or queries of MySQL, MariaDB, PostgreSQL or SQLite, in parallel splits."""

    table_list: list[TableOptions] = Field([], description="Several tables, instead of `table_path` and `query`.")
    where_condition: str | None = Field(None, description="A filter for every table. It starts with `where`.")
    split_size: int | None = Field(
        None, alias="split.size", gt=0, description="Rows in a split. Without it, a split is about 16 MB."
    )
    int_type_narrowing: bool = Field(
        False, description="Read MySQL's `TINYINT(1)` as boolean. A value other than 0 or 1 is then an error."
    )

    without_effect: ClassVar[dict[str, str]] = ConnectionOptions.without_effect | {
        "fetch_size": "Rows always stream, in batches of a bounded size.",
        **dict.fromkeys(
            (
                "split.even-distribution.factor.lower-bound",
                "split.even-distribution.factor.upper-bound",
                "split.sample-sharding.threshold",
                "split.inverse-sampling.rate",
            ),
            "Splits are balanced from the keys themselves.",
        ),
        **dict.fromkeys(("use_select_count", "skip_analyze"), "It is for Oracle."),
    }

    @model_validator(mode="after")
    def _check_tables(self) -> Self:
        if self.table_list and (self.table_path or self.query):
            raise OptionError(
                "table_list cannot stand beside table_path or query", "table_list", fix="move them into the list"
            )
        seen = set()
        for number, entry in enumerate(self.table_list):
            self._check_table(entry, "table_list", number)
            if entry.table_path and entry.table_path in seen:
                raise OptionError(f"{entry.table_path} is listed twice", "table_list", number, fix="remove one")
            seen.add(entry.table_path)
        if not self.table_list:
            self._check_table(self)
        if self.where_condition and not re.match(r"\s*where\b", self.where_condition, re.IGNORECASE):
            raise OptionError("this must start with 'where'", "where_condition", fix='such as "where id > 100"')
        self._require_one_statement(self.where_condition or None, "where_condition")
        return self

    def _check_table(self, entry: TableOptions, *path: str | int) -> None:
        if not (entry.table_path or entry.query):
            raise OptionError("there is nothing to read", *path, fix="set table_path, query or table_list")
        self._require_one_statement(entry.query or None, *path, "query")
        if entry.use_regex and entry.query:
            raise OptionError("a pattern cannot have a query", *path, "use_regex", fix="filter with where_condition")
        if self.is_pattern(entry):
            try:
                re.compile(entry.table_path or "")
            except (re.error, RecursionError, OverflowError) as error:
                raise OptionError(f"this is not a regular expression: {error}", *path, "table_path") from None

    def is_pattern(self, entry: TableOptions) -> bool:
        return (entry.use_regex or self.use_regex) and not entry.query

    def entries(self) -> list[TableOptions]:
        return self.table_list or [self]

    def build(self, setting: SourceSetting) -> Source:
        from qanat.connectors.jdbc.source import JdbcSource

        return JdbcSource(self)


class NameCase(StrEnum):
    ORIGINAL = "ORIGINAL"
    UPPERCASE = "UPPERCASE"
    LOWERCASE = "LOWERCASE"

    def apply(self, name: str) -> str:
        return {NameCase.UPPERCASE: name.upper(), NameCase.LOWERCASE: name.lower()}.get(self, name)


class Loss(StrEnum):
    ROUNDING = "ROUNDING"
    TRUNCATION = "TRUNCATION"
    NUL_CHARACTERS = "NUL_CHARACTERS"


class JdbcSinkOptions(ConnectionOptions, SinkOptions):
    """Writes to MySQL, MariaDB, PostgreSQL or SQLite, exactly once."""

    generate_sink_sql: bool = Field(False, description="Load `table` in bulk, and create it if need be.")
    query: str | None = Field(
        None,
        description="Your own statement, with `?` for each column in order, or `:column`. It runs for every row of "
        "every kind, turns save modes off, and wins over `generate_sink_sql`.",
    )
    database: str | None = Field(None, description="The target's database. Without it, the URL's.")
    schema_name: str | None = Field(None, alias="schema", description="The target's schema, on PostgreSQL.")
    table: str = Field("${table_name}", description="The target, or `schema.table` on PostgreSQL.")
    table_prefix: str = Field("", alias="tablePrefix", description="Put before the table's name.")
    table_suffix: str = Field("", alias="tableSuffix", description="Put after the table's name.")
    field_ide: NameCase = Field(NameCase.ORIGINAL, description="The letter case of table and column names.")
    primary_keys: list[str] = Field(
        [], description="The key for upserts and of a created table. Without it, the source's primary or unique key."
    )
    enable_upsert: bool = Field(True, description="If false, inserting a key that exists is an error.")
    support_upsert_by_insert_only: bool = Field(False, description="The same as `enable_upsert = false`.")
    use_copy_statement: bool = Field(
        False, description="The same as `enable_upsert = false`. PostgreSQL is loaded by `COPY` either way."
    )
    support_upsert_by_query_primary_key_exist: bool = Field(
        False, description="Upsert by `primary_keys` even though no unique index covers them."
    )
    schema_save_mode: SchemaSaveMode = Field(
        SchemaSaveMode.CREATE_SCHEMA_WHEN_NOT_EXIST, description="What to do about the table, once a run."
    )
    data_save_mode: DataSaveMode = Field(DataSaveMode.APPEND_DATA, description="What to do about its rows, once a run.")
    custom_sql: str | None = Field(None, description="The statements that `CUSTOM_PROCESSING` runs.")
    create_index: bool = Field(True, description="If false, created tables get no keys or indexes.")
    is_exactly_once: bool = Field(False, description="Fail, rather than warn, if only a weaker guarantee is possible.")
    commit_table: str = Field(
        COMMIT_TABLE,
        description="Where checkpoints are committed: `name`, beside the first target, or `schema.name` "
        '(`database.name` on MySQL). `""` does without one, and without exactly once.',
    )
    allow_loss: list[Loss] = Field(
        [],
        description="Changes to values that are otherwise errors. `ROUNDING`: of numbers and times. `TRUNCATION`: "
        "of text and bytes, and of a timestamp to its date. `NUL_CHARACTERS`: removed from text.",
    )

    without_effect: ClassVar[dict[str, str]] = ConnectionOptions.without_effect | {
        "batch_size": "Batches are bounded in bytes.",
        "auto_commit": "Rows are committed with each checkpoint.",
        "max_retries": "A failed task starts again from its checkpoint: see `job.retry.times`.",
        "is_primary_key_updated": "An update never changes the key that it finds its row by.",
        "int_type_narrowing": "Values are fitted to the target's own types.",
        **dict.fromkeys(
            ("xa_data_source_class_name", "max_commit_attempts", "transaction_timeout_sec"),
            "Exactly once needs no XA here.",
        ),
    }
    adjustable: ClassVar[frozenset[str]] = ConnectionOptions.adjustable | {"allow_loss", "primary_keys"}

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if not (self.query or self.generate_sink_sql):
            raise OptionError("nothing says how to write", fix="set generate_sink_sql = true, or give a query")
        self._require_one_statement(self.query or None, "query")
        if self.data_save_mode is DataSaveMode.CUSTOM_PROCESSING and not self.custom_sql:
            raise OptionError("CUSTOM_PROCESSING has nothing to run", "data_save_mode", fix="set custom_sql")
        if self.is_exactly_once and not self.commit_table:
            raise OptionError("is_exactly_once needs a commit table", "commit_table", fix="remove this option")
        return self

    @property
    def upserts(self) -> bool:
        return self.enable_upsert and not (self.support_upsert_by_insert_only or self.use_copy_statement)

    @property
    def merges_without_index(self) -> bool:
        is_old_postgres = (self.compatible_mode or "").lower() == "postgreslow"
        return self.support_upsert_by_query_primary_key_exist or is_old_postgres or not self.create_index

    def warnings(self) -> list[OptionError]:
        found = super().warnings()
        if self.query and self.data_save_mode is not DataSaveMode.APPEND_DATA:
            found.append(OptionError("save modes are off when a query is given", "data_save_mode"))
        return found

    @property
    def empties_tables(self) -> bool:
        is_recreated = self.schema_save_mode is SchemaSaveMode.RECREATE_SCHEMA
        return not self.query and (is_recreated or self.data_save_mode is DataSaveMode.DROP_DATA)

    def may_clash(self) -> bool:
        return self.empties_tables

    def clash_with(self, other: Options, shares_pipeline: bool) -> Clash | None:
        """Within a pipeline, save modes run before any row moves, and prepare looks at the real tables."""
        if shares_pipeline or not isinstance(other, ConnectionOptions):
            return None
        server, path = self._target()
        if isinstance(other, JdbcSinkOptions) and not other.query and other._target() == (server, path):
            fix = "give each a table of its own, or feed one sink from both sources"
            return Clash("its save mode may run late, and delete the rows of", fix, is_certain="${" not in path)
        read = [entry.table_path for entry in other.entries()] if isinstance(other, JdbcSourceOptions) else []
        if path in read and _site(other.address()) == server:
            fix = "write to another table, or run the two as separate jobs"
            return Clash("its save mode would destroy the rows that are to be read by", fix, is_certain=True)
        return None

    def _target(self) -> tuple[str, str]:
        """Its server, and its table as a source's `table_path` would name it."""
        address = self.address()
        database = None if address.product is Product.SQLITE else self.database or address.database
        parts = (database, self.schema_name, f"{self.table_prefix}{self.table}{self.table_suffix}")
        return _site(address), ".".join(filter(None, parts))

    def upserts_by_key(self) -> bool:
        return self.upserts and not self.query

    def can_hold_checkpoint(self) -> bool:
        return bool(self.commit_table)

    def must_hold_checkpoint(self) -> bool:
        return self.is_exactly_once

    def guarantee(self, may_hold_checkpoint: bool) -> Guarantee:
        if may_hold_checkpoint and self.commit_table:
            return Guarantee(Delivery.EXACTLY_ONCE, f"rows commit with their checkpoint, in {self.commit_table}")
        is_keyed = self.upserts and not self.query and bool(self.primary_keys) and "${" not in self.primary_keys[0]
        return replayed(self.reason_not_to_hold_checkpoint(), is_keyed)

    def reason_not_to_hold_checkpoint(self) -> str:
        return "another sink of the same source holds the checkpoint" if self.commit_table else "commit_table is off"

    def build(self) -> Sink:
        from qanat.connectors.jdbc.sink import JdbcSink

        return JdbcSink(self)


def replayed(cause: str, is_keyed: bool) -> Guarantee:
    if is_keyed:
        return Guarantee(Delivery.ONCE_BY_KEY, f"{cause}, so a crash replays rows, which their keys absorb")
    return Guarantee(Delivery.AT_LEAST_ONCE, f"{cause}, so a crash may repeat rows in a table with no upsert key")


def _site(address: Address) -> str:
    return address.server.lower() or str(address)
