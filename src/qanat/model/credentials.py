"""What a caller proves itself with: the one account of a server's basic authentication, or a token."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from qanat.model.errors import ConfigError


class Credentials(NamedTuple):
    user: str
    password: str

    def __repr__(self) -> str:
        return f"Credentials({self.user!r})"

    @classmethod
    def from_environment(cls) -> Credentials | None:
        if not (text := os.environ.get("QANAT_AUTH")):
            return None
        user, _, password = text.partition(":")
        if not (user and password):
            raise ConfigError("it needs both a user and a password", at="QANAT_AUTH", fix="write user:password")
        return cls(user, password)


@dataclass(frozen=True)
class Bearer:
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Bearer | None:
        if not (token := os.environ.get("QANAT_TOKEN", "").strip()):
            return None
        if not re.fullmatch(r"[!-~]+", token):
            fix = "set it to just the token that `qanat token create` printed"
            raise ConfigError("it holds a space or a letter that no token has", at="QANAT_TOKEN", fix=fix)
        return cls(token)
