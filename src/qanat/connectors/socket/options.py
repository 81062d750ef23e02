"""The options of the Socket source and sink."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from pydantic import Field, field_validator

from qanat.connectors.contract import Delivery, Guarantee, Sink, Source
from qanat.connectors.hosts import host_text
from qanat.connectors.options import OptionError, Options, SinkOptions, SourceOptions, SourceSetting
from qanat.connectors.schema import Schema
from qanat.data.table import Table


class PeerOptions(Options):
    host: str = Field(description="The name or address of the peer, which must be listening.")
    port: int = Field(gt=0, lt=1 << 16, description="Its TCP port.")

    adjustable: ClassVar[frozenset[str]] = frozenset({"host", "port"})

    def summary(self) -> str:
        return host_text(self.host, self.port)

    @field_validator("host")
    @classmethod
    def _check_host(cls, written: str) -> str:
        host = written.strip().removeprefix("[").removesuffix("]")
        try:
            is_sound = bool(host.encode("idna")) and host.isprintable() and set(host).isdisjoint("/@ ")
        except UnicodeError:
            is_sound = False
        if not is_sound or host.count(":") == 1:
            raise OptionError("host is neither a name nor an address", fix="write it without a scheme or a port")
        return host


class SocketSourceOptions(PeerOptions, SourceOptions):
    def is_endless(self, setting: SourceSetting) -> bool:
        return setting.is_streaming

    def caveat(self) -> str | None:
        return (
            "a socket cannot be read again, so a failure or a stop loses the lines since the last checkpoint, "
            "and those that the peer sends a second time are repeated"
        )

    def declared_tables(self, setting: SourceSetting) -> Sequence[Table]:
        return [Schema(fields={"value": "string"}).to_table("Socket", setting.output_name)]

    def build(self, setting: SourceSetting) -> Source:
        from qanat.connectors.socket.source import SocketSource

        return SocketSource(self, setting)

    def slow_imports(self) -> list[str]:
        return ["qanat.connectors.socket.source"]


class SocketSinkOptions(PeerOptions, SinkOptions):
    max_retries: int = Field(
        3, ge=-1, description="How often to try connecting again, half a second apart. -1: for five minutes."
    )

    adjustable: ClassVar[frozenset[str]] = PeerOptions.adjustable | {"max_retries"}

    def guarantee(self, may_hold_checkpoint: bool) -> Guarantee:
        reason = "only as far as the peer's machine: TCP cannot tell which rows a peer had read when it crashed"
        return Guarantee(Delivery.AT_LEAST_ONCE, reason)

    def build(self) -> Sink:
        from qanat.connectors.socket.sink import SocketSink

        return SocketSink(self)

    def slow_imports(self) -> list[str]:
        return ["qanat.connectors.socket.sink"]
