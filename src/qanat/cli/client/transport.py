"""One request to whichever server answers. It uses no proxy and follows no redirect."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http.client import BadStatusLine, HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from ssl import SSLEOFError

from qanat.cli.client.interface import Unreachable
from qanat.cli.client.members import Member
from qanat.cli.client.tls import HandshakeRefused, context_of_environment, refusal_in
from qanat.model.errors import ConfigError, IdInUse, QanatError, QueueFull, TransientError, UnknownJob
from qanat.model.json import Json

_PIECE_BYTES = 1 << 16
_REFUSALS = {
    400: ConfigError,
    403: ConfigError,
    404: UnknownJob,
    409: IdInUse,
    413: ConfigError,
    429: QueueFull,
    503: TransientError,
}
_GATEWAY_FAULTS = (502, 503, 504)
_UNKNOWN_CALLER = {
    "": "it needs a token, or a user and a password",
    "Basic": "the user name or password is wrong",
    "Bearer": "the token is wrong, or no longer valid",
}


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: bytes | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict)
    seconds: float = 35
    """A server that works answers within this, if only to say that its store does not."""


class Transport:
    """Each request has a connection of its own, so threads may share this."""

    def __init__(self, members: Sequence[Member], connect_seconds: float, setting: str) -> None:
        self._members = members
        self._connect_seconds = connect_seconds
        self._setting = setting
        self._first = 0
        self._tls = context_of_environment() if any(member.is_tls for member in members) else None

    def json(self, request: Request, keys: frozenset[str] = frozenset()) -> Json:
        """The reply must be an object with these keys."""
        failures: list[QanatError] = []
        for member in self._in_turn():
            try:
                with self._exchange(member, request) as reply:
                    answer = _parsed(reply.read())
            except (TransientError, HandshakeRefused) as failure:
                failures.append(failure)
                continue
            if not isinstance(answer, dict) or not keys <= answer.keys():
                raise self.not_qanat(member)
            return answer
        raise self._all_of(failures)

    def text(self, request: Request) -> Iterator[bytes]:
        failures: list[QanatError] = []
        for member in self._in_turn():
            has_begun = False
            try:
                with self._exchange(member, request) as reply:
                    if reply.headers.get_content_type() != "text/plain":
                        raise self.not_qanat(member)
                    while piece := reply.read(_PIECE_BYTES):
                        has_begun = True
                        yield piece
                return
            except (TransientError, HandshakeRefused) as failure:
                if has_begun:
                    raise
                failures.append(failure)
        raise self._all_of(failures)

    def not_qanat(self, member: Member | None = None, detail: str = "") -> QanatError:
        return QanatError(
            f"what answers here is not a Qanat server{detail}",
            at=str(member or self._members[self._first]),
            fix=f"set {self._setting} to the URL that `qanat server` prints when it starts",
        )

    def _in_turn(self) -> Iterator[Member]:
        """The one that was tried last comes first."""
        first, count = self._first, len(self._members)
        for step in range(count):
            self._first = index = (first + step) % count
            yield self._members[index]

    @contextmanager
    def _exchange(self, member: Member, request: Request) -> Iterator[HTTPResponse]:
        outage: TransientError
        kind = partial(HTTPSConnection, context=self._tls) if member.is_tls else HTTPConnection
        headers = {"Content-Type": "application/json", **request.headers}
        if member.authorization:
            headers["Authorization"] = member.authorization
        with closing(kind(member.host, member.port, timeout=min(self._connect_seconds, request.seconds))) as connection:
            try:
                connection.connect()
            except OSError as error:
                outage = Unreachable(f"cannot reach {member}: {_words(error)}")
                raise refusal_in(error, str(member)) or outage from None
            try:
                connection.sock.settimeout(request.seconds)
                with suppress(ConnectionError, SSLEOFError):  # A server that has hung up may have said why.
                    connection.request(request.method, member.path + request.path, request.body, headers)
                with connection.getresponse() as reply:
                    if reply.status != 200:
                        raise self._refusal(member, reply)
                    yield reply
            except (OSError, HTTPException) as error:
                if type(error) is BadStatusLine:  # Its subclass is a connection that was closed without a word.
                    raise self.not_qanat(member, ": it does not speak HTTP") from None
                outage = TransientError(f"lost the connection to {member}: {_words(error)}")
                raise refusal_in(error, str(member)) or outage from None

    def _refusal(self, member: Member, reply: HTTPResponse) -> QanatError:
        if reply.status == 401:
            fix = "set QANAT_TOKEN to a token from `qanat token create`, or else QANAT_AUTH=user:password"
            return QanatError(_UNKNOWN_CALLER[(member.authorization or "").partition(" ")[0]], at=str(member), fix=fix)
        match _parsed(reply.read(_PIECE_BYTES * 16)):
            case {"status": "fail", "message": str(message)}:
                return _REFUSALS.get(reply.status, QanatError)(message)
        if reply.status in _GATEWAY_FAULTS:
            return TransientError(f"{member} answers with HTTP status {reply.status}")
        return self.not_qanat(member, f" (HTTP status {reply.status})")

    def _all_of(self, failures: Sequence[QanatError]) -> QanatError:
        if reached := [failure for failure in failures if not isinstance(failure, Unreachable)]:
            return min(reached, key=lambda failure: isinstance(failure, HandshakeRefused))  # What was sent is in doubt.
        return Unreachable("; ".join(map(str, failures)), fix=f"start `qanat server`, or check {self._setting}")


def _parsed(body: bytes) -> Json:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _words(error: Exception) -> str:
    if isinstance(error, OSError):
        return error.strerror or str(error)
    return "its reply was cut short"
