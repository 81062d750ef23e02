"""Into date, time and timestamp columns. Instants stay instants, and clock readings stay readings."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.fitting.fit import Fit
from qanat.connectors.losses import Loss
from qanat.data import clocks, text
from qanat.data.types import Kind

_DIGITS = 6
_DAY = 86_400_000_000
_DATE = r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])"
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?"
_OFFSET = r"(?:Z|[-+]\d\d(?::?\d\d)?)"
_ORDINARY = {
    rf"^{_DATE}(?:[ T]{_CLOCK})?$": pa.timestamp("us"),
    rf"^{_DATE}[ T]{_CLOCK}{_OFFSET}$": pa.timestamp("us", "UTC"),
}
_HAS_TIME_OF_DAY = "has a time of day"
_AFTER_CLOCK = r"(?i)\d:\d\d(?::\d\d)?(?:\.\d*)?\s*"
_NO_FIXED_TIME = r"(?i)\b(?:now|today|tomorrow|yesterday)\b|^\s*(?:\d{1,5}|\d{7}|\d{9,})(?:\.\d*)?\s*$"


def to_times(values: pa.Array, how: Fit) -> pa.Array:
    if text.is_text(values):
        return values if how.rules.holds_any_text else _from_text(values, how)
    if not pa.types.is_temporal(values.type) or pa.types.is_time(values.type) != (how.target.type.kind is Kind.TIME):
        how.refuse_type(values)
    if how.target.type.kind is Kind.TIME:
        return _at_scale(values, how)
    if how.target.type.kind is Kind.DATE and pa.types.is_date(values.type):
        return values
    return _from_timestamps(values.cast(pa.timestamp("us")) if pa.types.is_date(values.type) else values, how)


def _from_timestamps(values: pa.Array, how: Fit) -> pa.Array:
    kind, rules = how.target.type.kind, how.rules
    if values.type.tz and kind is not Kind.TIMESTAMP_TZ:
        values = clocks.readings_of(values, rules.reading_zone)
    elif not values.type.tz and kind is Kind.TIMESTAMP_TZ and rules.instant_zone:
        instants = clocks.instants_of(values, rules.instant_zone)
        how.refuse(
            pc.and_(instants.is_null(), values.is_valid()), f"is a time that clocks in {rules.instant_zone} skip"
        )
        values = instants
    if kind is Kind.DATE:
        dates = values.cast(pa.date32())
        how.refuse(pc.not_equal(dates.cast(values.type), values), _HAS_TIME_OF_DAY, Loss.TRUNCATION)
        return dates
    return _at_scale(values, how)


def _scale(how: Fit) -> int:
    return _DIGITS if how.target.scale is None else how.target.scale


def _too_fine(how: Fit) -> str:
    return f"has more than {_scale(how)} digits after the second"


def _at_scale(values: pa.Array, how: Fit) -> pa.Array:
    if _scale(how) >= _DIGITS:
        return values
    unit = 10 ** (_DIGITS - _scale(how))
    ticks = values.cast(pa.int64())
    rounded = pc.round_to_multiple(ticks, unit, "half_up")
    if not how.refuse(pc.not_equal(rounded, ticks), _too_fine(how), Loss.ROUNDING):
        return values
    if pa.types.is_time(values.type):
        rounded = pc.min_element_wise(rounded, _DAY - unit, skip_nulls=False)
    return rounded.cast(values.type)


def _from_text(values: pa.Array, how: Fit) -> pa.Array:
    """Ordinary values get the treatment of any other batch. The odd ones go to the server as they are."""
    kind = how.target.type.kind
    values = pc.replace_substring_regex(values, r"(:\d\d\.\d{6})0+(\D|$)", r"\1\2")
    if kind is not Kind.DATE:
        is_too_fine = pc.match_substring_regex(values, rf":\d\d\.\d{{{_scale(how)}}}0*[1-9]")
        how.refuse(is_too_fine, _too_fine(how), Loss.ROUNDING)
    if kind is Kind.TIME:
        how.refuse(pc.match_substring_regex(values, r"\d[-/]\d.*:"), "has a date")
        _refuse_misread(values, how)
        return values

    tidied = pc.replace_substring_regex(values, rf"(:[\d.]+) ({_OFFSET})$", r"\1\2")
    in_microseconds = pc.replace_substring_regex(tidied, r"(:\d\d\.\d{6})\d+", r"\1")
    rounds_up = pc.match_substring_regex(tidied, r":\d\d\.\d{6}[5-9]").cast(pa.int64())
    if kind is Kind.DATE:
        has_clock = pc.match_substring_regex(values, r"[ T](?:[0:.]*[1-9][\d:.]*:|[0:]*:[0:.]*[1-9])")
        how.refuse(pc.not_equal(in_microseconds, tidied), _HAS_TIME_OF_DAY, Loss.TRUNCATION)
    whole = tidied if _scale(how) > _DIGITS else in_microseconds  # Digits that the column holds make a value odd.
    is_odd = values.is_valid()
    for pattern, type_ in _ORDINARY.items():
        mask = pc.and_kleene(is_odd, pc.match_substring_regex(whole, pattern))
        with suppress(pa.ArrowInvalid):  # Such as the 30th of February, which the server will name.
            moments = pc.if_else(mask, in_microseconds, None).cast(type_)
            if kind is not Kind.DATE and _scale(how) >= _DIGITS:
                moments = pc.add(moments, rounds_up.cast(pa.duration("us")))
            fitted = _from_timestamps(moments, how)
            values, is_odd = pc.if_else(mask, text.render(fitted), values), pc.and_not(is_odd, mask)
    if is_odd.true_count:
        if kind is Kind.DATE:
            how.refuse(pc.and_(is_odd, has_clock), _HAS_TIME_OF_DAY, Loss.TRUNCATION)
        _refuse_misread(pc.if_else(is_odd, values, None), how)
    return values


def _refuse_misread(values: pa.Array, how: Fit) -> None:
    """What a server would accept, and store as another time."""
    kind = how.target.type.kind
    how.refuse(pc.match_substring_regex(values, _NO_FIXED_TIME), "does not spell out a date or time")
    how.refuse(pc.match_substring_regex(values, r":\d\d:60"), "is a leap second")
    if kind is Kind.TIMESTAMP_TZ:
        return
    bare = pc.replace_substring_regex(values, r"(?i)\s*(?:[ap]m\b|\bbc$|\bad$)", "")
    if kind is not Kind.TIME and how.rules.reading_zone is UTC:  # Dropping this zone leaves the right reading.
        bare = pc.replace_substring_regex(bare, r"(?i)\s*(?:z|utc|gmt|\+00(?::?00)?)$", "")
    how.refuse(pc.match_substring_regex(bare, _AFTER_CLOCK + "[-+a-z]"), "has a time zone, which would be dropped")
