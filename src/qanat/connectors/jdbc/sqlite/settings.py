"""What the parameters of SQLite's JDBC driver mean here."""

from __future__ import annotations

from dataclasses import dataclass

from qanat.connectors.jdbc.address import Address, Parameters

_BUSY_SECONDS = 600
"""A job's tasks take turns at the file's one write lock, so they must wait out each other's commits."""


@dataclass(frozen=True)
class Settings:
    busy_seconds: float
    checks_foreign_keys: bool
    unknown: tuple[str, ...]
    zone: None = None


def settings_of(address: Address) -> Settings:
    parameters = Parameters(address, ("cache", "cache_size", "journal_mode", "synchronous", "transaction_mode"))
    return Settings(
        parameters.seconds("busy_timeout", 1000) or _BUSY_SECONDS,
        parameters.choice("foreign_keys", {"on": True, "true": True, "off": False, "false": False}) or False,
        parameters.unread(),
    )


def files_of(address: Address) -> list[str]:
    return [address.database] if address.database else []
