"""Makes, lists and revokes tokens."""

from __future__ import annotations

import hashlib
import re
import secrets

from qanat.model.access import Access, Token
from qanat.model.errors import ConfigError, UnknownName, WrongState
from qanat.model.suggestions import did_you_mean
from qanat.service.access.shapes import NewToken, TokenEntry
from qanat.service.shapes import time_or_none, time_text
from qanat.store.opening import Store

PREFIX = "qanat_"
"""So that scanners of repositories and logs can know one."""
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}")


def new_secret() -> str:
    return secrets.token_hex(32)


def digest_of(secret: str) -> str:
    """With 256 random bits to guess, a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()


def create(store: Store, name: str, role: Access, seconds: float | None, now: float) -> NewToken:
    if not _NAME.fullmatch(name):
        fix = "write up to 64 letters, digits and . _ @ -, such as the name of a person or a system"
        raise ConfigError("this cannot be the name of a token", fix=fix)
    secret = PREFIX + new_secret()
    token = Token(name, role, digest_of(secret), now, None if seconds is None else now + seconds)
    if not store.access.add_token(token):
        raise WrongState(f"there is a token named {name}", fix=f"choose another name, or: qanat token revoke {name}")
    return {**_entry_of(token, now), "token": secret}


def listing(store: Store, now: float) -> list[TokenEntry]:
    return [_entry_of(token, now) for token in store.access.tokens()]


def revoke(store: Store, name: str, now: float) -> TokenEntry:
    if token := _NAME.fullmatch(name) and store.access.revoke_token(name, now):
        return _entry_of(token, now)
    names = [each.name for each in store.access.tokens() if each.revoked_at is None]
    # The name is not repeated, since the token itself may have been given in its place.
    raise UnknownName("no token has this name", fix=did_you_mean(name, names) or "`qanat token list` shows the names")


def _entry_of(token: Token, now: float) -> TokenEntry:
    return {
        "name": token.name,
        "role": token.role,
        "state": "valid" if token.is_valid(now) else "expired" if token.revoked_at is None else "revoked",
        "created_at": time_text(token.created_at),
        "expires_at": time_or_none(token.expires_at),
        "revoked_at": time_or_none(token.revoked_at),
    }
