"""The keys that encrypt what the store holds of secrets, and where they come from. It is never the store."""

from __future__ import annotations

import base64
import hmac
import os
import re
import socket
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile

from qanat.model.environment import KEY, KEY_FILE
from qanat.model.errors import JobError
from qanat.model.home import Home

HOW_TO_GET_ONE = f"make one with `qanat key new`, and give it to every node and command as {KEY} or {KEY_FILE}"
_KEY_BYTES = 32
_WRITTEN = re.compile(r"[A-Za-z0-9+/_-]{43}=?")
_MAX_FILE_BYTES = 2**16


class MissingKey(JobError):
    """This process lacks the key. Not a `ConfigError`, which callers take to mean that the job itself is wrong."""


@dataclass(frozen=True)
class Key:
    material: bytes = field(repr=False)

    @classmethod
    def new(cls) -> Key:
        return cls(os.urandom(_KEY_BYTES))

    @cached_property
    def id(self) -> str:
        """Names it in the store and in messages, and tells nothing of it."""
        return self.derived("id").hex()[:12]

    @property
    def text(self) -> str:
        return base64.b64encode(self.material).decode()

    def derived(self, purpose: str) -> bytes:
        return hmac.digest(self.material, purpose.encode(), "sha256")


@dataclass(frozen=True)
class KeyPlaces:
    """They are read at each use, so that a changed file needs no restart."""

    text: str = field(default="", repr=False)
    named_file: Path | None = None
    usual_file: Path | None = None
    own_file: Path | None = None
    """Made for the embedded store. It has a name of its own, or a shared store would get a key that one node has."""

    @classmethod
    def of(cls, home: Home) -> KeyPlaces:
        named = os.path.expanduser(os.environ.get(KEY_FILE, ""))  # noqa: PTH111 - Never raises.
        own = None if home.store_url else home.own_key_path
        return cls(os.environ.get(KEY, "").strip(), Path(named).absolute() if named else None, home.key_path, own)

    def read(self) -> list[Key]:
        """The first that the store knows encrypts, and any decrypts."""
        if self.text:
            given = keys_in(self.text, KEY)
        elif self.named_file:
            given = _keys_in_file(self.named_file, may_be_absent=self.own_file is not None)
        else:
            given = _keys_in_file(self.usual_file)
        return [*given, *_keys_in_file(self.own_file)]

    def make(self) -> None:
        """Only for the embedded store, where no other machine has to agree."""
        if self.own_file:
            write_key_file(self.named_file or self.own_file)

    def lack_of(self, key_ids: Collection[str]) -> MissingKey:
        its_own = ", ".join(key.id for key in self.read())
        has = f"has only {its_own}" if its_own else "has no key"
        restore = f", or put {self.named_file or self.own_file} back" if self.own_file else ""
        return MissingKey(
            f"the store's secrets are encrypted with the key {' or '.join(sorted(key_ids))}, "
            f"and this process on {socket.gethostname()} {has}",
            fix=f"give it that key in {KEY} or {KEY_FILE}{restore}",
        )


def keys_in(text: str, at: str) -> list[Key]:
    words = re.sub("#.*", "", text).replace(",", " ").split()
    if not words or not all(map(_WRITTEN.fullmatch, words)):
        fix = "`qanat key new` makes one. Several have commas or line breaks between them"
        raise MissingKey(f"this is not a key, which is {_KEY_BYTES} random bytes in Base64", at=at, fix=fix)
    return [Key(base64.urlsafe_b64decode(word.rstrip("=") + "=")) for word in words]


def write_key_file(path: Path) -> bool:
    """False if there is one already. Of several processes one wins, and the others find its file whole."""
    try:
        with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}-", buffering=0) as draft:
            draft.write(f"{Key.new().text}\n".encode())
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
    except FileExistsError:
        return False
    except OSError as error:
        fix = f"choose another place with {KEY_FILE}, or set {KEY}"
        raise MissingKey(f"cannot write this key file: {error.strerror}", at=str(path), fix=fix) from None
    finally:
        _sync_folder(path.parent)  # No row may outlive a crash that its key does not.
    return True


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _keys_in_file(path: Path | None, *, may_be_absent: bool = True) -> list[Key]:
    if path is None:
        return []
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            content = file.read(_MAX_FILE_BYTES) or b""
    except OSError as error:
        if isinstance(error, FileNotFoundError) and may_be_absent:
            return []
        fix = f"correct {KEY_FILE}, or the file's permissions"
        raise MissingKey(f"cannot read this key file: {error.strerror}", at=str(path), fix=fix) from None
    return keys_in(content.decode("utf-8-sig", "replace"), str(path))
