"""Where a server's certificate comes from, and whose certificates it trusts."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class PemFiles:
    certificate: Path
    """The server's own first, and then those of its issuers."""
    key: Path

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.certificate, self.key


@dataclass(frozen=True)
class JavaStore:
    name: str
    """As its keys in seatunnel.yaml start: key-store, or trust-store."""
    path: Path
    password: str = field(default="", repr=False)

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path,)


@dataclass(frozen=True)
class TlsSettings:
    own: PemFiles | JavaStore
    trusted: JavaStore | None = None
    """With it, every caller needs a certificate."""

    @property
    def paths(self) -> tuple[Path, ...]:
        return *self.own.paths, *(self.trusted.paths if self.trusted else ())
