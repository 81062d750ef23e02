"""The options of the Jdbc sink."""

from __future__ import annotations

from enum import StrEnum
from typing import ClassVar, Self

from pydantic import Field, model_validator

from qanat.connectors.contract import Delivery, Guarantee, Sink
from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.connection_options import ConnectionOptions
from qanat.connectors.jdbc.generic import products
from qanat.connectors.jdbc.source_options import JdbcSourceOptions
from qanat.connectors.losses import Loss
from qanat.connectors.options import Clash, OptionError, Options, SinkOptions
from qanat.connectors.save_modes import DataSaveMode, SchemaPolicy, SchemaSaveMode

COMMIT_TABLE = "_qanat_commits"


class NameCase(StrEnum):
    ORIGINAL = "ORIGINAL"
    UPPERCASE = "UPPERCASE"
    LOWERCASE = "LOWERCASE"

    def apply(self, name: str) -> str:
        return {NameCase.UPPERCASE: name.upper(), NameCase.LOWERCASE: name.lower()}.get(self, name)


class JdbcSinkOptions(ConnectionOptions, SinkOptions):
    """Writes to MySQL, MariaDB, PostgreSQL, SQLite or DuckDB exactly once, and to others through SQLAlchemy."""

    generate_sink_sql: bool = Field(False, description="Load `table` in bulk, and create it if need be.")
    query: str | None = Field(
        None,
        description="Your own statement, with `?` for each column in order, or `:column`. It runs for every row of "
        "every kind, turns save modes off, and wins over `generate_sink_sql`.",
    )
    database: str | None = Field(None, description="The target's database. Without it, the URL's.")
    schema_name: str | None = Field(None, alias="schema", description="The target's schema, where there are such.")
    table: str = Field("${table_name}", description="The target, or `schema.table`.")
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
    schema_policy: SchemaPolicy = Field(
        SchemaPolicy.STOP,
        alias="schema-changes.policy",
        description="What to do at the start of a run if the source has a column that the target lacks.",
    )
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
        "of text and bytes, and of a timestamp to its date. `NUL_CHARACTERS`: removed from text. "
        "`EMPTY_AS_NULL`: empty text and bytes become NULL, on Oracle.",
    )

    without_effect: ClassVar[dict[str, str]] = ConnectionOptions.without_effect | {
        "batch_size": "Batches are bounded in bytes.",
        "auto_commit": "Rows are committed with each checkpoint.",
        "max_retries": "A failed task starts again from its checkpoint: see `job.retry.times`.",
        "is_primary_key_updated": "An update never changes the key that it finds its row by.",
        "int_type_narrowing": "Values are fitted to the target's own types.",
        "decimal_type_narrowing": "Values are fitted to the target's own types.",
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
        if not self.commit_table and (self.is_exactly_once or self.replaces_rows):
            cause = f"{'is_exactly_once' if self.is_exactly_once else 'REPLACE_DATA'} needs a commit table"
            raise OptionError(cause, "commit_table", fix="remove this option")
        if self.replaces_rows and self.schema_save_mode is SchemaSaveMode.RECREATE_SCHEMA:
            raise OptionError(
                "RECREATE_SCHEMA would drop the rows that REPLACE_DATA keeps until the new ones are complete",
                "schema_save_mode",
                fix="remove it; schema-changes.policy = apply adds new columns",
            )
        if self.replaces_rows:
            self._require_own_dialect("REPLACE_DATA", "data_save_mode", "use DROP_DATA, or upsert by key")
        if self.is_exactly_once and not self._has_transactions:
            cause = f"is_exactly_once cannot be kept: {self.reason_not_to_hold_checkpoint()}"
            raise OptionError(cause, "is_exactly_once", fix="remove it, and upsert by key")
        return self

    @property
    def _has_transactions(self) -> bool:
        return not self.is_generic or products.has_transactions(self.address())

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

    @property
    def replaces_rows(self) -> bool:
        return not self.query and self.data_save_mode is DataSaveMode.REPLACE_DATA

    def needs_an_end(self) -> str | None:
        return "REPLACE_DATA" if self.replaces_rows else None

    def may_clash(self) -> bool:
        return self.empties_tables or self.replaces_rows

    def clash_with(self, other: Options, shares_pipeline: bool) -> Clash | None:
        """Within a pipeline, tables are emptied before any row moves, and prepare looks at the real ones."""
        if (shares_pipeline and not self.replaces_rows) or not isinstance(other, ConnectionOptions):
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
        is_unnamed = address.product.is_file or products.backend_of(address) in ("oracle", "sqlite")
        database = None if is_unnamed else self.database or address.database
        parts = (database, self.schema_name, f"{self.table_prefix}{self.table}{self.table_suffix}")
        return _site(address), ".".join(filter(None, parts))

    def upserts_by_key(self) -> bool:
        return self.upserts and not self.query

    def keeps_rejects(self) -> bool:
        return True

    def why_incomparable(self, repairs: bool) -> str | None:
        if self.is_generic:
            return "cannot be read back through SQLAlchemy"
        return "writes by a query of its own, which cannot change or delete a row" if repairs and self.query else None

    def shares_target_with(self, other: SinkOptions) -> bool:
        if not isinstance(other, JdbcSinkOptions) or self.query or other.query:
            return False
        return self._target() == other._target() and "${" not in self._target()[1]

    def can_hold_checkpoint(self) -> bool:
        return bool(self.commit_table) and self._has_transactions

    def must_hold_checkpoint(self) -> bool:
        return self.is_exactly_once

    def guarantee(self, may_hold_checkpoint: bool) -> Guarantee:
        if may_hold_checkpoint and self.can_hold_checkpoint():
            return Guarantee(Delivery.EXACTLY_ONCE, f"rows commit with their checkpoint, in {self.commit_table}")
        is_keyed = self.upserts and not self.query and bool(self.primary_keys) and "${" not in self.primary_keys[0]
        return replayed(self.reason_not_to_hold_checkpoint(), is_keyed)

    def reason_not_to_hold_checkpoint(self) -> str:
        if not self._has_transactions:
            return f"{products.backend_of(self.address())} is not known to have transactions and enforced keys"
        return "another sink of the same source holds the checkpoint" if self.commit_table else "commit_table is off"

    def build(self) -> Sink:
        if self.is_generic:
            from qanat.connectors.jdbc.generic.endpoints import GenericSink

            return GenericSink(self)
        from qanat.connectors.jdbc.sink import JdbcSink

        return JdbcSink(self)


def replayed(cause: str, is_keyed: bool) -> Guarantee:
    if is_keyed:
        return Guarantee(Delivery.ONCE_BY_KEY, f"{cause}, so a crash replays rows, which their keys absorb")
    return Guarantee(Delivery.AT_LEAST_ONCE, f"{cause}, so a crash may repeat rows in a table with no upsert key")


def _site(address: Address) -> str:
    return address.server.lower() or str(address)
