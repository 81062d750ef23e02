"""The options of the Clickhouse sink."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar, Self

from pydantic import Field, model_validator

from qanat.connectors.clickhouse.connection_options import ConnectionOptions
from qanat.connectors.clickhouse.source.options import ClickhouseSourceOptions
from qanat.connectors.contract import Delivery, Guarantee, Sink
from qanat.connectors.extras import needing
from qanat.connectors.losses import Loss
from qanat.connectors.options import Clash, OptionError, Options, SinkOptions
from qanat.connectors.placeholders import fill
from qanat.connectors.save_modes import DataSaveMode, SchemaSaveMode
from qanat.data.table import Table, TablePath
from qanat.model.errors import JobError

MOST_ROWS_IN_A_BLOCK = 1_000_000
"""Just under the server's `max_insert_block_size`."""
STAGED = Guarantee(
    Delivery.EXACTLY_ONCE, "rows wait in staging tables, and a checkpoint publishes them under deduplication tokens"
)


class ClickhouseSinkOptions(ConnectionOptions, SinkOptions):
    """Writes to ClickHouse, exactly once where the table honours deduplication tokens."""

    database: str = Field(min_length=1, description="The target's database.")
    table: str = Field("${table_name}", min_length=1, description="The target.")
    bulk_size: int = Field(
        MOST_ROWS_IN_A_BLOCK, gt=0, description="The most rows in one insert, which also ends at about 32 MB."
    )
    split_mode: bool = Field(False, description="Write straight to the shards of a Distributed table.")
    sharding_key: str | None = Field(
        None, description="Under `split_mode`, the column that picks a row's shard. Without it, chance does."
    )
    primary_key: str | None = Field(
        None,
        description="Columns, with commas, by which rows are updated and deleted, and a created table is ordered. "
        "Without it, the source's primary key.",
    )
    support_upsert: bool = Field(False, description="An inserted row replaces those that have its key.")
    allow_experimental_lightweight_delete: bool = Field(
        False, description="Delete by `DELETE FROM`, which only marks rows, in place of `ALTER TABLE ... DELETE`."
    )
    schema_save_mode: SchemaSaveMode = Field(
        SchemaSaveMode.CREATE_SCHEMA_WHEN_NOT_EXIST, description="What to do about the table, once a run."
    )
    data_save_mode: DataSaveMode = Field(
        DataSaveMode.APPEND_DATA,
        description="What to do about its rows, once a run. `MERGE_DATA` and `REPLACE_DATA` are refused.",
    )
    custom_sql: str | None = Field(None, description="The statements that `CUSTOM_PROCESSING` runs.")
    save_mode_create_template: str | None = Field(
        None, description="The statement that creates a table. By default a MergeTree, ordered by the primary key."
    )
    is_exactly_once: bool | None = Field(
        None,
        description="If true, a weaker guarantee is an error. If false, rows skip the staging tables, which halves "
        "the server's work. By default, exactly once where it can be had.",
    )
    allow_loss: list[Loss] = Field(
        [],
        description="Changes to values that are otherwise errors. `ROUNDING`: of numbers and times. `TRUNCATION`: "
        "of a FixedString, and of a timestamp to its date. `NUL_CHARACTERS`: removed from text.",
    )

    adjustable: ClassVar[frozenset[str]] = ConnectionOptions.adjustable | {
        "allow_experimental_lightweight_delete",
        "allow_loss",
        "bulk_size",
    }

    @model_validator(mode="after")
    def _check_modes(self) -> Self:
        if (mode := self.data_save_mode) in (DataSaveMode.MERGE_DATA, DataSaveMode.REPLACE_DATA):
            fix = "use DROP_DATA, or APPEND_DATA with support_upsert = true"
            raise OptionError(f"the Clickhouse sink has no {mode}", "data_save_mode", fix=fix)
        if mode is DataSaveMode.CUSTOM_PROCESSING and not self.custom_sql:
            raise OptionError("CUSTOM_PROCESSING has nothing to run", "data_save_mode", fix="set custom_sql")
        if self.is_exactly_once and self.support_upsert:
            raise OptionError("upserts are delivered once by key", "is_exactly_once", fix="remove one of the two")
        return self

    def warnings(self) -> list[OptionError]:
        if self.sharding_key and not self.split_mode:
            return [OptionError("it has no effect without split_mode = true", "sharding_key")]
        return []

    def target_of(self, table: Table) -> TablePath:
        database, name = fill(self.database, table), fill(self.table, table)
        if not database:
            fix = "name the database, or give the placeholder a default, as in ${database_name:default}"
            raise JobError(f"{self.database} gives it no database", at=f"table {table.id}", fix=fix)
        return TablePath(database, None, name)

    def key_of(self, table: Table) -> tuple[str, ...]:
        if self.primary_key and self.primary_key != "${primary_key}":
            key = tuple(filter(None, map(str.strip, fill(self.primary_key, table).split(","))))
        else:
            key = table.primary_key.columns if table.primary_key else ()
        if self.support_upsert and not key:
            raise JobError("support_upsert needs a key, and it has none", at=f"table {table.id}", fix="set primary_key")
        return _among_columns(table, "primary_key", *key)

    def sharding_key_of(self, table: Table) -> str | None:
        if not (self.split_mode and self.sharding_key):
            return None
        return _among_columns(table, "sharding_key", fill(self.sharding_key, table))[0]

    def table_check(self) -> Callable[[Table], object]:
        return lambda table: (self.key_of(table), self.sharding_key_of(table))

    def upserts_by_key(self) -> bool:
        return self.support_upsert

    def may_clash(self) -> bool:
        return self.schema_save_mode is SchemaSaveMode.RECREATE_SCHEMA or self.data_save_mode is DataSaveMode.DROP_DATA

    def clash_with(self, other: Options, shares_pipeline: bool) -> Clash | None:
        """Within a pipeline, prepare looks at the real tables."""
        if shares_pipeline or not isinstance(other, ConnectionOptions) or not self.shares_server_with(other):
            return None
        if isinstance(other, ClickhouseSinkOptions) and other.summary() == self.summary():
            fix = "give each a table of its own, or feed one sink from both sources"
            return Clash("its save mode may run late, and delete the rows of", fix, "${" not in self.summary())
        if isinstance(other, ClickhouseSourceOptions):
            read = {str(path) for entry in other.entries() for path in entry.reads_in(other.database)}
            if self.summary() in read:
                fix = "write to another table, or run the two as separate jobs"
                return Clash("its save mode would destroy the rows that are to be read by", fix, is_certain=True)
        return None

    def guarantee(self, may_hold_checkpoint: bool) -> Guarantee:
        if self.support_upsert:
            return Guarantee(Delivery.ONCE_BY_KEY, "a crash replays rows, which replace those that have their keys")
        if self.is_exactly_once is None:
            reason = (
                "that is the least, and a table that the job creates, or any that honours deduplication tokens, "
                "gets exactly once. `qanat check --connect` says which"
            )
            return Guarantee(Delivery.AT_LEAST_ONCE, reason)
        return STAGED if self.is_exactly_once else repeating("is_exactly_once is false")

    def summary(self) -> str:
        return f"{self.database}.{self.table}"

    def slow_imports(self) -> list[str]:
        return ["qanat.connectors.clickhouse.sink.sink"]

    def build(self) -> Sink:
        with needing("clickhouse", "the Clickhouse sink"):
            from qanat.connectors.clickhouse.sink.sink import ClickhouseSink

        return ClickhouseSink(self)


def repeating(cause: str) -> Guarantee:
    return Guarantee(Delivery.AT_LEAST_ONCE, f"{cause}, so a crash may repeat rows")


def _among_columns(table: Table, option: str, *names: str) -> tuple[str, ...]:
    for name in names:
        if name not in table.names:
            fix = f"choose among {', '.join(table.names)}"
            raise JobError(f"{option} names {name}, which is not one of its columns", at=f"table {table.id}", fix=fix)
    return names
