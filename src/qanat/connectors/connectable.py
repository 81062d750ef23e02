"""Options whose address and account may come from a named connection."""

from __future__ import annotations

from typing import ClassVar

from pydantic import Field

from qanat.connectors.options import Options
from qanat.model.json import Json

_NOWHERE = "connection.invalid"
"""The host until the connection has been looked up. No resolver knows it."""


class Connectable(Options):
    connection: str | None = Field(
        None,
        min_length=1,
        max_length=255,
        description="A [named connection](secrets.md#named-connections), in place of the URL, account and password.",
    )
    url: str

    account_option: ClassVar[str] = "user"
    kept_from_jobs: ClassVar[tuple[str, ...]] = ()
    """Other options that could send the connection's password elsewhere, or less safely."""

    @classmethod
    def scheme(cls) -> str:
        """One that it accepts."""
        return "postgresql"

    @classmethod
    def nowhere(cls, name: str) -> str:
        return f"jdbc:{cls.scheme()}://{name.encode(errors='replace').hex()}.{_NOWHERE}/"

    @classmethod
    def typical(cls) -> Connectable:
        """Its defaults, unchecked, on a server of the usual kind: enough to ask what it guarantees."""
        return cls.model_construct(url=cls.nowhere("typical"))

    @classmethod
    def connection_values(cls, url: str, user: str | None = None, password: str | None = None) -> dict[str, Json]:
        return {"url": url, cls.account_option: user or "", "password": password or ""}

    @property
    def is_located(self) -> bool:
        return not (self.connection and self.url == self.nowhere(self.connection))
