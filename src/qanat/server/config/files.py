"""Finds the three files, and reads what a server takes from them."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from qanat.jobfile.tree import ObjectNode
from qanat.jobfile.yaml_tree import read_yaml
from qanat.model.errors import Location
from qanat.model.nodes import Role
from qanat.server.config import engine, hazelcast
from qanat.server.config.keys import Keys, Note, Vocabulary
from qanat.server.settings import ServerSettings
from qanat.server.tls.settings import PemFiles


@dataclass(frozen=True)
class Files:
    """A file that is not there leaves the defaults. One that was asked for by name must be there."""

    engine: Path | None = None
    member: Path | None = None
    client: Path | None = None

    @classmethod
    def beside(cls, engine: Path, role: Role = Role.BOTH) -> Files:
        return cls._in(engine.parent, engine, role)

    @classmethod
    def under(cls, seatunnel_home: Path, role: Role = Role.BOTH) -> Files:
        folder = seatunnel_home / "config"
        return cls._in(folder, _named("SEATUNNEL_CONFIG", folder / "seatunnel.yaml"), role)

    @classmethod
    def _in(cls, folder: Path, engine: Path | None, role: Role) -> Files:
        of_role = None if role is Role.BOTH else _named("HAZELCAST_CONFIG", folder / f"hazelcast-{role}.yaml")
        return cls(
            engine,
            of_role or _named("HAZELCAST_CONFIG", folder / "hazelcast.yaml"),
            _named("HAZELCAST_CLIENT_CONFIG", folder / "hazelcast-client.yaml"),
        )

    def engine_keys(self) -> Keys:
        return _keys(self.engine, engine.VOCABULARY)

    def member_keys(self) -> Keys:
        return _keys(self.member, hazelcast.MEMBER_VOCABULARY)

    def client_keys(self) -> Keys:
        return _keys(self.client, hazelcast.CLIENT_VOCABULARY)


@dataclass(frozen=True)
class Found:
    settings: ServerSettings
    notes: list[Note]
    sign_of_remote_callers: str | None
    """Set if the files name no address to listen on, yet suggest that other machines call."""


def read_server_files(files: Files, has_shared_store: bool, pem_files: PemFiles | None = None) -> Found:
    """`pem_files` are those of the flags, which win."""
    own, member = files.engine_keys(), files.member_keys()
    settings = hazelcast.with_member(engine.server_settings(own, hazelcast.has_member_port(member), pem_files), member)
    peers = hazelcast.peers(member, has_shared_store)
    engine.progress_seconds(own)  # Only clients use it, but a bad value is better found now.
    sign = None if "qanat.host" in own else _sign_of_remote_callers(settings, peers, member)
    return Found(settings, [*own.notes, *member.notes], sign)


def _sign_of_remote_callers(settings: ServerSettings, peers: list[hazelcast.Address], member: Keys) -> str | None:
    if remote := next((peer for peer in peers if not peer.is_loopback), None):
        return f"{member.at(hazelcast.MEMBER_LIST)}: member-list names {remote.host}"
    for name in ("network.interfaces", "network.public-address"):
        if name in member:
            return f"{member.at(name)}: {name} is set"
    return "seatunnel.yaml turns on basic authentication" if settings.credentials else None


def _named(variable: str, usual: Path) -> Path | None:
    if text := os.environ.get(variable):
        return Path(text)
    # A broken link, or a folder that may not be searched, is reported when it is read.
    try:
        usual.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        pass
    return usual


def _keys(path: Path | None, vocabulary: Vocabulary) -> Keys:
    return Keys(read_yaml(path) if path else ObjectNode({}, Location("", 1, 1)), vocabulary)
