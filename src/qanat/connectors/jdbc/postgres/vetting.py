"""Refuses the fitted values that PostgreSQL would change, or would refuse without naming their column."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting import Fit, Misfit, fit
from qanat.connectors.jdbc.postgres.session import PostgresSession
from qanat.connectors.jdbc.postgres.types import has_binary_form, unlimited
from qanat.connectors.losses import Loss
from qanat.data import text
from qanat.data.types import decimal
from qanat.model.errors import JobError

_MONEY_DIGITS = 19
_HOLDS_TIMES = re.compile(r"interval|time.*\[\]|time(\(\d\))? with time zone|ts(tz)?(multi)?range")


class Vetter:
    def __init__(self, session: PostgresSession) -> None:
        self._session = session

    def vet(self, values: pa.Array, how: Fit) -> pa.Array:
        native = how.target.native
        if native == "money":
            return self._as_money(values, how)
        if native == "oid":
            how.refuse(pc.less(values, 0), "is negative")
        if not text.is_text(values):
            return values
        if text.holds_any(values, "\0"):
            how.refuse(pc.match_substring(values, "\0"), "holds a NUL character", Loss.NUL_CHARACTERS)
            values = pc.replace_substring(values, "\0", "")
        if self._foreign_character:
            reason = f"has a character that the database's encoding, {self._encoding}, lacks"
            how.refuse(pc.match_substring_regex(values, self._foreign_character), reason)
        if native == "name":
            how.refuse(pc.greater(pc.binary_length(values), 63), "is longer than 63 bytes")
        if native == '"char"':
            how.refuse(
                pc.invert(pc.match_substring_regex(values, r"^([\x01-\x7f]?|\\[0-3][0-7]{2})$")), "is not one byte"
            )
        if native != how.source.native and _HOLDS_TIMES.match(native or ""):
            is_too_fine = pc.match_substring_regex(values, r"\.\d{6}0*[1-9]")
            how.refuse(is_too_fine, "has more than 6 digits after the second", Loss.ROUNDING)
        if native != how.source.native and not has_binary_form(how.target):
            self._require_kept_whole(values, how)
        return values

    def _require_kept_whole(self, values: pa.Array, how: Fit) -> None:
        """Only the server can read such as `interval(0)` and `numeric(4,2)[]`, so it is asked what it would change."""
        native = how.target.native or ""
        loss = Loss.TRUNCATION if native.startswith(("character", "date")) else Loss.ROUNDING
        if (free := unlimited(native)) is None or loss in how.rules.losses:
            return
        try:
            [(place,)] = self._session.query(
                "SELECT min(n) FROM unnest(%b::text[]) WITH ORDINALITY given(v, n) "
                f"WHERE v::{native}::text::{free} <> v::{free}",
                [values.to_pylist()],
            )
        except JobError as error:
            error.at = f"column {how.target.name} ({native})"
            raise
        if place:
            raise Misfit(place - 1, "would have to be rounded or cut", loss, column=how.target.name)

    def _as_money(self, values: pa.Array, how: Fit) -> pa.Array:
        scale, point = self._money_format
        fitted = replace(how.target, type=decimal(_MONEY_DIGITS, scale))
        return pc.replace_substring(text.render(fit(values, Fit(how.target, fitted, how.rules))), ".", point)

    @cached_property
    def _money_format(self) -> tuple[int, str]:
        """By `lc_monetary`. Where the decimal mark is a comma, the server would skip a full stop."""
        [(scale, point)] = self._session.query(
            r"SELECT scale(1::money::numeric), substring(1.5::money::text FROM '1(\D)5')"
        )
        return scale, point or "."

    @property
    def _encoding(self) -> str:
        return self._session.connection.info.parameter_status("server_encoding") or ""

    @cached_property
    def _foreign_character(self) -> str | None:
        """A pattern, for encodings of one byte a character. Of the others, Python's tables are not the server's."""
        if not re.fullmatch(r"LATIN\d+|ISO_8859_\d|WIN\d+|KOI8[RU]", self._encoding):
            return None
        characters = bytes(range(256)).decode(self._encoding.replace("WIN", "cp").replace("KOI8", "koi8_"), "ignore")
        return "[^" + "".join(rf"\x{{{ord(character):x}}}" for character in characters) + "]"
