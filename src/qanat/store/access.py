"""Tokens and logins. Only their digests are stored."""

from __future__ import annotations

from typing import NamedTuple

import sqlalchemy as sa

from qanat.model.access import Access, Session, Token
from qanat.store.access_tables import sessions, tokens
from qanat.store.database import Database

_SESSIONS_OF_ONE_CALLER = 100
_UNREVOKED = tokens.c.revoked_at.is_(None)


class Register(NamedTuple):
    """All that a server needs to tell who calls, by digest."""

    tokens: dict[str, Token]
    sessions: dict[str, Session]

    @property
    def is_guarded(self) -> bool:
        """A token has been made, even if none is valid now."""
        return bool(self.tokens)


class AccessStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def register(self) -> Register:
        with self._database.reading() as connection:
            return Register(
                {row.digest: _token_of(row) for row in connection.execute(tokens.select())},
                {row.digest: Session(**row._asdict()) for row in connection.execute(sessions.select())},
            )

    def tokens(self) -> list[Token]:
        with self._database.reading() as connection:
            return list(map(_token_of, connection.execute(tokens.select().order_by(tokens.c.created_at))))

    def add_token(self, token: Token) -> bool:
        """False if its name is taken."""
        try:
            with self._database.writing() as connection:
                connection.execute(tokens.insert(), vars(token))
        except sa.exc.IntegrityError:
            return False
        return True

    def revoke_token(self, name: str, now: float) -> Token | None:
        revoking = tokens.update().where(tokens.c.name == name, _UNREVOKED).values(revoked_at=now).returning(tokens)
        with self._database.writing() as connection:
            row = connection.execute(revoking).first()
        return None if row is None else _token_of(row)

    def forget_tokens(self) -> int:
        with self._database.writing() as connection:
            return connection.execute(tokens.delete()).rowcount

    def add_session(self, session: Session, now: float) -> None:
        """Expired ones go, and so do the oldest of a caller who keeps logging in."""
        its_own = sa.select(sessions.c.digest).filter_by(token_digest=session.token_digest)
        surplus = its_own.order_by(sessions.c.expires_at.desc()).offset(_SESSIONS_OF_ONE_CALLER)
        with self._database.writing() as connection:
            connection.execute(sessions.insert(), vars(session))
            connection.execute(sessions.delete().where((sessions.c.expires_at < now) | sessions.c.digest.in_(surplus)))

    def end_session(self, digest: str) -> None:
        with self._database.writing() as connection:
            connection.execute(sessions.delete().filter_by(digest=digest))


def _token_of(row: sa.Row[*tuple[object, ...]]) -> Token:
    return Token(row.name, Access(row.role), row.digest, row.created_at, row.expires_at, row.revoked_at)
