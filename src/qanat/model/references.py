"""Secrets that are named rather than written: in a variable, in a file or in the store."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from qanat.model.environment import OWN_VARIABLES
from qanat.model.errors import JobError
from qanat.model.home import Home
from qanat.model.json import Json
from qanat.model.keys import KeyPlaces

MAX_SECRET_BYTES = 2**16
_NOT_OURS = "give the job a secret of its own"


class Origin(StrEnum):
    ENV = "env"
    FILE = "file"
    SECRET = "secret"


@dataclass(frozen=True)
class Reference:
    origin: Origin
    name: str

    @classmethod
    def from_json(cls, stored: Json) -> Reference:
        [(origin, name)] = stored.items()
        return cls(Origin(origin), name)

    def to_json(self) -> Json:
        """As a job writes it."""
        return {self.origin.value: self.name}

    def is_same(self, other: Reference) -> bool:
        is_same_file = self.origin is other.origin is Origin.FILE and _is_same_file(self.name, other.name)
        return self == other or is_same_file

    def __str__(self) -> str:
        return f"the secret {self.name}" if self.origin is Origin.SECRET else self.name


def reference_in(body: Mapping[str, Json], prefix: str) -> Reference | None:
    """A resource spells one as `password_env`, `password_file` or `password_secret`."""
    return next((Reference(origin, name) for origin in Origin if (name := body.get(f"{prefix}_{origin}"))), None)


def references_of(connections: Mapping[str, Json], channels: Mapping[str, Json]) -> dict[Reference, str]:
    """Each with its owner."""
    found = {reference_in(body, "url"): f"the channel {name}" for name, body in channels.items()}
    found |= {reference_in(body, "password"): f"the connection {name}" for name, body in connections.items()}
    return {reference: owner for reference, owner in found.items() if reference}


def own_files() -> tuple[str, ...]:
    home = Home.from_environment()
    store = (f"{home.store_path}{suffix}" for suffix in ("", "-wal"))
    return (*store, *map(str, filter(None, (KeyPlaces.of(home).named_file, home.key_path, home.own_key_path))))


@dataclass(frozen=True, repr=False)
class Supplies:
    """What is handed to one piece of work from the store: only what it names."""

    connections: dict[str, Json] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict)
    taken: dict[Reference, str] = field(default_factory=dict)
    """What connections and channels refer to, each with its owner. A job could send it to any address."""
    own_files: tuple[str, ...] = field(default_factory=own_files)
    """As the supervisor knows them, since an attempt is not told where the key is."""

    def read(self, reference: Reference, what: str) -> str:
        """`what` is its use, as in "the password"."""
        name, lead = reference.name, f"{what} is to come from {reference}"
        if self.is_own(reference):
            raise JobError(f"{lead}, which is Qanat's own and is never given out", fix=_NOT_OURS)
        match reference.origin:
            case Origin.ENV if name not in os.environ:
                raise JobError(f"{lead}, which is not set", fix="set it for every server")
            case Origin.ENV:
                return os.environ[name]
            case Origin.SECRET if name not in self.secrets:
                raise JobError(f"{lead}, which is not in the store", fix=f"qanat secret set {name}")
            case Origin.SECRET:
                return self.secrets[name]
        try:
            return read_secret_file(name)
        except OSError as error:
            raise JobError(
                f"{lead}, which cannot be read: {error.strerror}", fix="put that file on every server"
            ) from None

    def is_own(self, reference: Reference) -> bool:
        if reference.origin is not Origin.FILE:
            return reference.origin is Origin.ENV and reference.name in OWN_VARIABLES
        # /proc holds the server's environment.
        is_a_process = Path(os.path.realpath(reference.name)).is_relative_to("/proc")
        return is_a_process or any(_is_same_file(reference.name, own) for own in self.own_files)

    def owner_of(self, reference: Reference) -> str | None:
        return next((owner for taken, owner in self.taken.items() if reference.is_same(taken)), None)


def read_secret_file(path: str | Path) -> str:
    if not stat.S_ISREG(Path(path).stat().st_mode):  # A pipe or a device might never answer.
        raise OSError(0, "it is not a plain file")
    with Path(path).open("rb") as file:
        return secret_of(file.read(MAX_SECRET_BYTES + 1))


def secret_of(content: bytes) -> str:
    """Without what an editor or `echo` adds."""
    if len(content) > MAX_SECRET_BYTES:
        raise OSError(0, f"it is longer than {MAX_SECRET_BYTES:,} bytes")
    return content.decode("utf-8-sig", "surrogateescape").rstrip("\r\n")


def _is_same_file(one: str, other: str) -> bool:
    with suppress(OSError):
        return Path(one).samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)
