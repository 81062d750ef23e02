"""The options that the Redis source and sink share."""

from __future__ import annotations

import re
from enum import StrEnum
from typing import ClassVar, NamedTuple, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from qanat.connectors.hosts import host_text
from qanat.connectors.local_paths import LocalPath
from qanat.connectors.options import OptionError, Options

_NODE = re.compile(r"(?:\[(?P<bracketed>[\w:.%]+)\]|(?P<host>[\w.-]+)):(?P<port>\d{1,5})")


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return host_text(self.host, self.port)


class Mode(StrEnum):
    SINGLE = "single"
    CLUSTER = "cluster"


class KeyType(StrEnum):
    KEY = "key"
    STRING = "string"
    HASH = "hash"
    LIST = "list"
    SET = "set"
    ZSET = "zset"


class Format(StrEnum):
    JSON = "json"
    TEXT = "text"


class CommonOptions(Options):
    mode: Mode = Field(Mode.SINGLE, description="One server at `host`, or a cluster that `nodes` lead to.")
    host: str | None = Field(None, min_length=1, description="The server, in the mode `single`.")
    port: int = Field(6379, gt=0, lt=1 << 16, description="Its port.")
    nodes: list[str] = Field([], description="Some of a cluster's nodes, each as `host:port`.")
    user: str | None = Field(None, description="The account, if it is not `default`.")
    auth: SecretStr | None = Field(None, description="The password.")
    db_num: int = Field(0, ge=0, description="The number of the database.")
    tls: bool = Field(False, description="Encrypt, and verify the server's certificate and name.")
    tls_ca_path: LocalPath | None = Field(None, description="A PEM file of further authorities to trust.")
    data_type: KeyType = Field(description="The type of the keys. `key` means `string`.")
    format: Format = Field(Format.JSON, description="How one value holds a row.")
    field_delimiter: str = Field(",", min_length=1, description="Text: what stands between fields.")
    batch_size: int = Field(10_000, gt=0, description="The most keys or rows in one round trip.")

    adjustable: ClassVar[frozenset[str]] = frozenset(
        {"host", "port", "nodes", "user", "auth", "tls", "tls_ca_path", "batch_size"}
    )

    @property
    def addresses(self) -> list[Address]:
        if self.mode is Mode.SINGLE:
            return [Address(self.host or "", self.port)]
        return list(filter(None, map(_address_in, self.nodes)))

    @property
    def place(self) -> str:
        return ",".join(map(str, self.addresses)) + (f"/{self.db_num}" if self.db_num else "")

    def warnings(self) -> list[OptionError]:
        if self.mode is Mode.SINGLE and self.nodes:
            return [OptionError("nodes has no effect on one server", "nodes", fix="set mode = cluster")]
        return []

    @field_validator("data_type")
    @classmethod
    def _as_the_server_names_it(cls, given: KeyType) -> KeyType:
        return KeyType.STRING if given is KeyType.KEY else given

    @model_validator(mode="after")
    def _check_server(self) -> Self:
        if self.mode is Mode.SINGLE and not self.host:
            raise OptionError("Redis needs a host", fix="set host, or mode = cluster and nodes", code="API-02")
        if self.mode is Mode.CLUSTER and not self.nodes:
            raise OptionError("a cluster needs nodes", "mode", fix='add nodes = ["one:6379"]', code="API-02")
        for index, node in enumerate(self.nodes):
            if not _address_in(node):
                raise OptionError("each node is a host and a port", "nodes", index, fix='write it like "one:6379"')
        if self.tls_ca_path and not self.tls:
            raise OptionError("tls_ca_path needs tls", "tls_ca_path", fix="set tls = true")
        return self


def _address_in(node: str) -> Address | None:
    if (found := _NODE.fullmatch(node.strip())) and 0 < int(found["port"]) < 1 << 16:
        return Address(found["bracketed"] or found["host"], int(found["port"]))
    return None
