"""A table's cursor column: its greatest value, and conditions on it. The database does all the comparing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from qanat.connectors.jdbc.address import Product
from qanat.connectors.jdbc.dialect import Dialect, Selection
from qanat.connectors.jdbc.incremental import values
from qanat.connectors.jdbc.session import Session
from qanat.connectors.jdbc.splitting import all_of
from qanat.data import text
from qanat.data.batch import Batch
from qanat.data.table import Column, Table
from qanat.data.types import INTEGERS, Kind
from qanat.model.errors import JobError

_NUMBERS = {*INTEGERS, Kind.DECIMAL, Kind.DOUBLE}
_TIMES = {Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMP_TZ}
_NANOSECOND_DIGITS = 9
_ANY_ZONE = timedelta(days=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CHOOSE_ANOTHER = "choose a column that is higher in each new or changed row: a timestamp, a date or a serial number"


def any_of(*conditions: str | None) -> str | None:
    given = [f"({condition})" for condition in conditions if condition]
    return f"({' OR '.join(given)})" if given else None


class Scale:
    def __init__(
        self, dialect: Dialect[Any], product: Product, session: Session, table: Table, source: str, column: Column
    ) -> None:
        self._dialect = dialect
        self._product = product
        self._session = session
        self._table = table
        self._source = source
        self.column = column
        self._name = f"qanat_rows.{session.quote(column.name)}"
        self._is_text = product is Product.SQLITE or column.type.kind is Kind.STRING

    def require_usable(self) -> None:
        kind, native = self.column.type.kind, (self.column.native or "").lower()
        is_plain_text = kind is Kind.STRING and (
            self._product is Product.SQLITE or "char" in native or "text" in native
        )
        if not (kind in _NUMBERS or kind in _TIMES or is_plain_text):
            raise self._unusable(f"its type is {self.column.native or self.column.type}")
        if self._is_text:  # Only its values say what it holds.
            ends = [self._first(self._has_value, order) for order in ("ASC", "DESC")]
            for value in filter(None, ends):
                self.require_like(value)
            if len({values.is_number(value) for value in ends if value}) > 1:
                raise self._unusable("it holds both numbers and times")

    def require_like(self, value: str) -> None:
        kind = self.column.type.kind
        may_be_number = kind is not Kind.STRING and (self._is_text or kind in _NUMBERS)
        if not (may_be_number and values.is_number(value)) and (kind in _NUMBERS or not values.time_of(value)):
            wanted = "a number" if kind in _NUMBERS else "a time such as 2026-01-31 23:59:59"
            raise self._unusable(f"the value {value[:80]!r} is not {wanted}")

    @property
    def blank(self) -> str | None:
        """The rows that have no place on it. A zero date or `-infinity` says as little as NULL."""
        is_null = f"{self._name} IS NULL" if self.column.nullable else None
        if self._is_text:
            return any_of(is_null, f"{self._name} = ''")
        is_zero = f"{self._name} = 0" if self._product is Product.MYSQL else f"{self._name} < '0001-01-01'"
        if self._product is Product.DUCKDB and self.column.scale == _NANOSECOND_DIGITS:  # It has no such year.
            is_zero = f"{self._name} = '-infinity'"
        return any_of(is_null, is_zero if self.column.type.kind in _TIMES else None)

    def compare(self, operator: str, value: str | None) -> str | None:
        """No blank row meets it. With no value, there is no such bound."""
        if value is None:
            return None
        time, name, literal = values.time_of(value), self._name, self._session.literal
        is_floor = operator.startswith(">")
        if time is None:
            exact, rough = f"{name} {operator} {value}", None
        elif self._is_text:
            exact = f"REPLACE({name}, 'T', ' ') {operator} {literal(value.replace('T', ' '))}"
            rough = f"{name} >= {literal(values.day_of(value))}"
        elif self._product is Product.MYSQL and self.column.type.kind is Kind.TIMESTAMP_TZ:
            # MySQL would compare clock readings, which repeat an hour.
            instant = time.replace(tzinfo=time.tzinfo or self._session.clock_zone() or UTC)
            seconds = Decimal((instant - _EPOCH) // timedelta(microseconds=1)).scaleb(-6)
            exact = f"UNIX_TIMESTAMP({name}) {operator} {seconds:f}"
            rough = f"{name} >= {literal((max(instant, _EPOCH) - 2 * _ANY_ZONE).date().isoformat())}"
        else:
            exact, rough = f"{name} {operator} {literal(value)}", None
        # The rough bound is one that an index can serve.
        return all_of(rough if is_floor else None, exact, self._has_value if self._is_text or not is_floor else None)

    def greatest(self, above: str | None) -> tuple[str | None, str | None]:
        """The greatest value that is not in the future, and the greatest that is.

        A cursor that had gone there would pass over every row until then.
        """
        beyond = self.compare(">", above) or self._has_value
        if (value := self._first(beyond, "DESC")) is None:
            return None, None
        horizon, time = datetime.now(UTC) + _ANY_ZONE, values.time_of(value)
        if (time and values.in_utc(time) > horizon) or (value == "infinity" and self.column.type.kind in _TIMES):
            before = self.compare("<", f"{horizon:%Y-%m-%d %H:%M:%S}")
            return self._first(all_of(beyond, before), "DESC"), value
        self.require_like(value)
        return value, None

    def count(self, condition: str | None, limit: int) -> int:
        rows = f"SELECT 1 AS one FROM {self._source} WHERE {condition} LIMIT {limit}"
        return int(self._session.query(f"SELECT COUNT(*) FROM ({rows}) few")[0][0]) if condition else 0

    def rows(self, condition: str | None) -> Iterator[Batch]:
        if condition:
            yield from self._dialect.read(self._session, Selection(self._table, self._source, f" WHERE {condition}"))

    @property
    def _has_value(self) -> str | None:
        return self.blank and f"NOT {self.blank}"

    def _first(self, condition: str | None, order: str) -> str | None:
        key = self._name
        if self._is_text and self.column.type.kind not in _NUMBERS:
            key = f"CASE WHEN {key} LIKE '%-%T%' THEN REPLACE({key}, 'T', ' ') ELSE {key} END"
        suffix = f"{f' WHERE {condition}' if condition else ''} ORDER BY {key} {order} LIMIT 1"
        selection = Selection(replace(self._table, columns=(self.column,)), self._source, suffix)
        found = [
            str(text.render(batch.rows.column(0))[0])
            for batch in self._dialect.read(self._session, selection)
            if len(batch)
        ]
        return found[0] if found else None

    def _unusable(self, why: str) -> JobError:
        return JobError(f"it cannot be a cursor: {why}", at=f"column {self.column.name}", fix=_CHOOSE_ANOTHER)
