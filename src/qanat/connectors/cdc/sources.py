"""The options of MySQL-CDC and of Postgres-CDC."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, model_validator

from qanat.connectors.cdc.options import CaptureOptions, Startup, Stop
from qanat.connectors.jdbc.address import Product
from qanat.connectors.options import OptionError
from qanat.data.table import TablePath

if TYPE_CHECKING:
    from qanat.connectors.cdc.log import Log, Place

_MAX_SERVER_ID = (1 << 32) - 1


class MySqlCdcOptions(CaptureOptions):
    """Takes a snapshot of tables of MySQL or MariaDB, and then follows the binary log."""

    server_id: str | None = Field(
        None,
        alias="server-id",
        description="The log reader's id as a replica. Of a range, the first. Without it, a random one.",
    )
    start_file: str | None = Field(
        None, alias="startup.specific-offset.file", description="For `specific`: the log file."
    )
    start_offset: int | None = Field(
        None, alias="startup.specific-offset.pos", ge=0, description="And the place in it."
    )
    start_gtids: str | None = Field(
        None, alias="startup.specific-offset.gtid-set", description="Or the GTIDs that have been applied already."
    )
    start_time_ms: int | None = Field(
        None, alias="startup.timestamp", ge=0, description="For `timestamp`: ms since 1970."
    )
    stop_file: str | None = Field(None, alias="stop.specific-offset.file", description="For `specific`: the log file.")
    stop_offset: int | None = Field(None, alias="stop.specific-offset.pos", ge=0, description="And the place in it.")
    int_type_narrowing: bool = Field(False, description="Read `TINYINT(1)` as boolean, as for Jdbc.")

    product: ClassVar[Product] = Product.MYSQL
    adjustable: ClassVar[frozenset[str]] = CaptureOptions.adjustable | {"server_id"}

    @model_validator(mode="after")
    def _check_places(self) -> Self:
        ids = re.fullmatch(r"\s*([0-9]{1,10})\s*(?:-\s*[0-9]{1,10}\s*)?", self.server_id or "1")
        if not (ids and 0 < int(ids[1]) <= _MAX_SERVER_ID):
            raise OptionError("this is no server id", "server-id", fix="give a number, or a range such as 5400-5408")
        has_offset = self.start_file and self.start_offset is not None
        if self.startup is Startup.SPECIFIC and not (has_offset or self.start_gtids):
            fix = "set startup.specific-offset.file and .pos, or .gtid-set"
            raise OptionError("specific needs a place in the log", "startup.mode", fix=fix)
        if self.startup is Startup.TIMESTAMP and self.start_time_ms is None:
            raise OptionError("timestamp needs a time", "startup.mode", fix="set startup.timestamp, in ms since 1970")
        if self.stop is Stop.SPECIFIC and not (self.stop_file and self.stop_offset is not None):
            raise OptionError(
                "specific needs a place in the log", "stop.mode", fix="set stop.specific-offset.file and .pos"
            )
        return self

    def start_place(self) -> Place:
        from qanat.connectors.cdc.log import Place

        if self.startup is Startup.SPECIFIC:
            return Place(self.start_file, self.start_offset, self.start_gtids)
        return Place(time_ms=self.start_time_ms if self.startup is Startup.TIMESTAMP else None)

    def stop_place(self) -> Place | None:
        from qanat.connectors.cdc.log import Place

        return Place(self.stop_file, self.stop_offset) if self.stop is Stop.SPECIFIC else None

    def narrows_flags(self) -> bool:
        return self.int_type_narrowing

    def log(self, session: Any, connect: Callable[..., Any]) -> Log[Any]:
        from qanat.connectors.cdc.mysql.log import MySqlLog

        return MySqlLog(session, connect, int(self.server_id.partition("-")[0]) if self.server_id else None)


class PostgresCdcOptions(CaptureOptions):
    """Takes a snapshot of tables of PostgreSQL, and then follows a replication slot."""

    schema_names: list[str] = Field([], alias="schema-names", description="`table-pattern` looks only in these.")
    slot: str = Field("seatunnel", alias="slot.name", description="The replication slot. Each job needs its own.")
    plugin: str = Field("pgoutput", alias="decoding.plugin.name", description="`pgoutput` is used whatever this says.")

    product: ClassVar[Product] = Product.POSTGRES
    old_names: ClassVar[dict[str, str]] = CaptureOptions.old_names | {"schema-name": "schema-names"}
    adjustable: ClassVar[frozenset[str]] = CaptureOptions.adjustable | {"schema_names", "plugin"}

    @model_validator(mode="after")
    def _check_slot(self) -> Self:
        if not re.fullmatch(r"[a-z0-9_]{1,63}", self.slot):
            raise OptionError("this is no slot's name", "slot.name", fix="use up to 63 small letters, digits and _")
        if self.startup in (Startup.SPECIFIC, Startup.TIMESTAMP):
            fix = "earliest goes on from where the slot stands"
            raise OptionError(f"a replication slot cannot start at {self.startup}", "startup.mode", fix=fix)
        if self.stop is Stop.SPECIFIC:
            raise OptionError("only MySQL-CDC can stop at an offset", "stop.mode", fix="use latest or timestamp")
        return self

    def matches(self, path: TablePath) -> bool:
        return (not self.schema_names or path.schema in self.schema_names) and super().matches(path)

    def warnings(self) -> list[OptionError]:
        found = super().warnings()
        if self.plugin != "pgoutput":
            found.append(OptionError(f"pgoutput is used in place of {self.plugin}", "decoding.plugin.name"))
        return found

    def log(self, session: Any, connect: Callable[..., Any]) -> Log[Any]:
        from qanat.connectors.cdc.postgres.log import PostgresLog

        return PostgresLog(session, self.slot, self.debezium.get("publication.name"), self.startup is Startup.EARLIEST)
