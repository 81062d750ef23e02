"""Encryption at rest, as one transaction sees it.

A sealed document is its *outline*, which is free of secrets and enough for listings, and under one more key the
whole of it, encrypted. Whatever lacks that key was stored in the clear, and opens as it is.
"""

from __future__ import annotations

import base64
import hmac
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from importlib import import_module

import sqlalchemy as sa

from qanat.model.json import Json
from qanat.model.keys import Key, KeyPlaces, MissingKey
from qanat.store.columns import key, metadata

SEALED = "$sealed"
_MARK = "$qanat1$"
"""Then the key's id, `$`, and in Base64 the nonce and what AES-256-GCM gives."""
_BYTES_MARK = b"\0" + _MARK.encode()
_NONCE_BYTES = 12

key_ids = sa.Table("key_ids", metadata, key("id", sa.Text))
"""The keys that rows are sealed with. A process that has none of them may store no secret."""

_is_only_looking: ContextVar[bool] = ContextVar("is_only_looking", default=False)


@contextmanager
def only_looking(is_so: bool = True) -> Iterator[None]:
    """For what is shown and not acted on: without its key, a document then reads as its outline."""
    before = _is_only_looking.set(is_so)
    try:
        yield
    finally:
        _is_only_looking.reset(before)


class Seals:
    def __init__(self, places: KeyPlaces, connection: sa.Connection) -> None:
        self._places = places
        self._connection = connection

    @cached_property
    def keys(self) -> dict[str, Key]:
        return {each.id: each for each in self._places.read()}

    def ids_in_use(self) -> set[str]:
        return set(self._connection.scalars(sa.select(key_ids.c.id)))

    @cached_property
    def sealing_key(self) -> Key | None:
        """None for a shared store that has never had one. Only for a transaction that writes."""
        in_use = self.ids_in_use()
        if not in_use and not self._places.read():
            self._places.make()
            vars(self).pop("keys", None)
        if in_use and in_use.isdisjoint(self.keys):  # It would store what is readable to all, or to no other node.
            raise self._places.lack_of(in_use)
        # A key that is new to the store may be a mistake, and no other process need have it. Only rotating adopts one.
        return next((each for each in self.keys.values() if each.id in in_use), None) or self.adopt_first_key()

    def adopt_first_key(self) -> Key | None:
        if first := next(iter(self.keys.values()), None):
            insert = import_module(f"sqlalchemy.dialects.{self._connection.dialect.name}").insert(key_ids)
            self._connection.execute(insert.on_conflict_do_nothing(), {"id": first.id})
        return first

    def sealed(self, document: Json, outline: dict[str, Json]) -> Json:
        return outline | {SEALED: self.sealed_text(json.dumps(document))} if self.sealing_key else document

    def opened(self, stored: Json) -> Json:
        if not is_sealed(stored):
            return stored
        try:
            return json.loads(self.opened_text(stored[SEALED]))
        except MissingKey:
            if not _is_only_looking.get():
                raise
            return {name: value for name, value in stored.items() if name != SEALED}

    def sealed_text(self, text: str) -> str:
        if not text or text.startswith(_MARK) or not (first := self.sealing_key):
            return text
        return f"{_MARK}{first.id}${base64.b64encode(_encrypted(first, text.encode())).decode()}"

    def opened_text(self, stored: str) -> str:
        if not stored.startswith(_MARK):
            return stored
        key_id, _, body = stored.removeprefix(_MARK).partition("$")
        return self._decrypted(key_id, body).decode()

    def opened_digest(self, stored: str) -> str:
        """Without its key it stays as it is, and so equals no other."""
        try:
            return self.opened_text(stored)
        except MissingKey:
            return stored

    def sealed_bytes(self, content: bytes) -> bytes:
        first = self.sealing_key
        return b"%b%b$%b" % (_BYTES_MARK, first.id.encode(), _encrypted(first, content)) if first else content

    def opened_bytes(self, stored: bytes) -> bytes:
        key_id, _, body = stored.removeprefix(_BYTES_MARK).partition(b"$")
        return self._decrypted(key_id.decode("ascii", "replace"), body)

    def alias(self, digest: str) -> str:
        """What a row is filed under, since a plain digest would confirm a guess at a password."""
        return _alias(self.sealing_key, digest) if self.sealing_key else digest

    def aliases(self, digest: str) -> list[str]:
        return [digest, *(_alias(each, digest) for each in self.keys.values())]

    def lack(self) -> MissingKey:
        return self._places.lack_of(self.ids_in_use() - self.keys.keys())

    def _decrypted(self, key_id: str, body: str | bytes) -> bytes:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        if key_id not in self.keys:
            raise self._places.lack_of([key_id])
        try:
            data = base64.b64decode(body) if isinstance(body, str) else body
            cipher = AESGCM(self.keys[key_id].derived("seal"))
            return cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], _MARK.encode())
        except (InvalidTag, ValueError):
            cause = f"a row that was encrypted with the key {key_id} has been altered since"
            raise MissingKey(cause, fix="restore the store from a backup, or store that row anew") from None


def seals_of(connection: sa.Connection) -> Seals:
    seals: Seals = connection.info[Seals]
    return seals


def is_sealed(stored: Json) -> bool:
    return isinstance(stored, dict) and SEALED in stored


def is_alias(name: str) -> bool:
    return name.startswith(_MARK)


def is_under(key: Key | None, stored: Json) -> bool:
    """Of a document, a text or an alias."""
    text = stored[SEALED] if is_sealed(stored) else stored
    return key is not None and isinstance(text, str) and text.startswith(f"{_MARK}{key.id}$")


def _alias(key: Key, digest: str) -> str:
    return f"{_MARK}{key.id}${hmac.digest(key.derived('alias'), digest.encode(), 'sha256').hex()}"


def _encrypted(key: Key, content: bytes) -> bytes:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # A job without secrets need not wait for it.

    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(key.derived("seal")).encrypt(nonce, content, _MARK.encode())
