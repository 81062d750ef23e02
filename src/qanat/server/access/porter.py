"""Tells who calls, from a password, a token or a browser's login."""

from __future__ import annotations

import base64
import hmac
import math
import time
from functools import partial
from typing import Annotated, NamedTuple

from fastapi import Depends, Request

from qanat.model.access import Access, Deed, Session, Token
from qanat.model.credentials import Credentials
from qanat.server.access.own_user import may_run_code
from qanat.server.access.register import RegisterCopy
from qanat.server.access.throttle import Throttle
from qanat.server.replies import Refusal
from qanat.service.access import tokens
from qanat.service.access.callers import Caller
from qanat.service.node import Node

COOKIE = "qanat_session"
SESSION_SECONDS = 12 * 3600
NOBODY = "(unknown)"


class Claim(NamedTuple):
    """A token stands in the password's place, under any user name."""

    user: str
    password: str

    @classmethod
    def of_header(cls, header: str) -> Claim:
        scheme, _, value = header.strip().partition(" ")
        if scheme.lower() != "basic":
            return cls("", value.strip() if scheme.lower() == "bearer" else "")
        try:
            user, _, password = base64.b64decode(value).decode(errors="surrogateescape").partition(":")
        except ValueError:
            return cls("", "")
        return cls(user, password)


class Porter:
    def __init__(self, node: Node, account: Credentials | None, may_be_open: bool) -> None:
        """Without `may_be_open`, credentials are needed even if the store should lose its tokens."""
        self._node = node
        self._account = account
        self._may_be_open = may_be_open and account is None
        self._throttle = Throttle()
        self.register = RegisterCopy(node.store.access.register)

    @property
    def is_guarded(self) -> bool:
        return self.register.latest.is_guarded or not self._may_be_open

    async def caller_of(self, request: Request, *, may_ask_store: bool = True) -> Caller:
        origin = origin_of(request)
        if may_ask_store:
            await self.register.recent()
        if not self.is_guarded:
            return Caller("(anonymous)", Access.ADMIN, origin, partial(may_run_code, request))
        found = None
        if header := request.headers.get("authorization"):
            found = await self._checked(Claim.of_header(header), origin, may_ask_store)
        elif cookie := request.cookies.get(COOKIE):
            if may_ask_store and not self._of_session(cookie, origin):
                await self.register.as_of(time.monotonic())  # Another server may just have made it.
            found = self._of_session(cookie, origin)
        return found or Caller(NOBODY, None, origin)

    async def log_in(self, claim: Claim, origin: str) -> tuple[Caller, str, Session] | None:
        """With the cookie's value, and the session to store."""
        await self.register.as_of(time.monotonic())
        if not (caller := await self._checked(claim, origin, may_ask_store=True)):
            return None
        secret, token = tokens.new_secret(), self._token(tokens.digest_of(claim.password))
        digest = tokens.digest_of(secret) if token else self._digest_under_account(secret)
        return caller, secret, Session(digest, token.digest if token else None, time.time() + SESSION_SECONDS)

    async def _checked(self, claim: Claim, origin: str, may_ask_store: bool) -> Caller | None:
        """A valid token always passes: it cannot be guessed, and nobody who shares its address can lock it out."""
        is_token, digest = claim.password.startswith(tokens.PREFIX), tokens.digest_of(claim.password)
        if is_token and may_ask_store and not self._token(digest):
            await self.register.as_of(time.monotonic())
        if token := self._token(digest):
            return Caller(token.name, token.role, origin)
        if seconds := math.ceil(self._throttle.wait_seconds(origin, now := time.monotonic())):
            message = f"There have been too many wrong passwords from this address. Try again in {seconds} s."
            raise Refusal(429, message, {"Retry-After": str(seconds)})
        if self._account and hmac.compare_digest(_bytes_of(claim), _bytes_of(self._account)):
            return self._as_account(origin)
        if self._throttle.count(origin, ":".join(claim), now):
            # Not the name that was given, since people type their passwords there.
            stale = self.register.latest.tokens.get(digest)
            subject = f"the {'revoked' if stale.revoked_at else 'expired'} token {stale.name}" if stale else ""
            self._node.scribe.record(Deed(time.time(), NOBODY, None, origin, "log in", subject, "denied"))
        if is_token and self.register.is_in_doubt:
            raise Refusal(503, "This token cannot be checked while the store is away.", {"Retry-After": "5"})
        return None

    def _token(self, digest: str | None) -> Token | None:
        token = self.register.latest.tokens.get(digest or "")
        return token if token and token.is_valid(time.time()) else None

    def _of_session(self, secret: str, origin: str) -> Caller | None:
        sessions = self.register.latest.sessions
        session = sessions.get(tokens.digest_of(secret)) or sessions.get(self._digest_under_account(secret))
        if session is None or session.expires_at <= time.time():
            return None
        if session.token_digest is None:
            # A cookie that itself ends in an earlier password must not match that password's session.
            is_current = self._account is not None and session.digest == self._digest_under_account(secret)
            return self._as_account(origin, session.digest) if is_current else None
        token = self._token(session.token_digest)
        return Caller(token.name, token.role, origin, session=session.digest) if token else None

    def _as_account(self, origin: str, session: str | None = None) -> Caller:
        assert self._account
        return Caller(f"account:{self._account.user}", Access.ADMIN, origin, session=session)

    def _digest_under_account(self, secret: str) -> str:
        """So that a new password ends the logins of the old one, of which the store still learns nothing."""
        return tokens.digest_of(":".join((secret, *(self._account or ()))))


async def _porter(request: Request) -> Porter:
    porter: Porter = request.app.state.porter
    return porter


ThePorter = Annotated[Porter, Depends(_porter)]


def origin_of(request: Request) -> str:
    return request.client.host if request.client else ""


def _bytes_of(pair: tuple[str, str]) -> bytes:
    return tokens.digest_of(":".join(pair)).encode()
