"""Dates, times and timestamps from text: by the job's pattern, or in a spelling that can mean only one thing."""

from __future__ import annotations

import re
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.cells import kernels
from qanat.connectors.formats.cells.errors import Refused
from qanat.connectors.formats.cells.kernels import like, unlike
from qanat.connectors.formats.layout import Layout
from qanat.data.batch import arrow_type
from qanat.data.java.date_columns import parse_column
from qanat.data.java.dates import DatePattern
from qanat.data.text import first_where, joined, render
from qanat.data.types import DataType, Kind

DATE = r"\d{4}-\d\d-\d\d"
CLOCK = r"\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?"
OFFSET = r"(?:Z|[-+]\d\d(?::?\d\d)?)"

_ISO = {
    Kind.DATE: DATE,
    Kind.TIME: CLOCK,
    Kind.TIMESTAMP: rf"{DATE}(?:[ T](?:{CLOCK}|\d\d))?",
    Kind.TIMESTAMP_TZ: rf"{DATE}[ T](?:{CLOCK}|\d\d){OFFSET}",
}
_OPTIONS = {
    Kind.DATE: ("date_format", "{}"),
    Kind.TIME: ("time_format", "hh:mm:ss a"),
    Kind.TIMESTAMP: ("datetime_format", "{} HH:mm:ss"),
    Kind.TIMESTAMP_TZ: ("datetime_format", "{} HH:mm:ssXXX"),
}
_MONTHS = (
    *("jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?", "aug(?:ust)?"),
    *("sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?"),
)
_DAY_REWRITES = (
    (r"^(\d{4})(?:/(\d\d?)/|\.(\d\d?)\.)(\d\d?)", r"\1-\2\3-\4"),
    (r"^(\d{4})(\d\d)(\d\d)[ T]?(\d\d)(\d\d)(\d\d)(\D|$)", r"\1-\2-\3 \4:\5:\6\7"),
    (r"^(\d{4})(\d\d)(\d\d)([ T]|$)", r"\1-\2-\3\4"),
    (r"^(\d{4})年(\d\d?)月(\d\d?)日 ?(\d)", r"\1-\2-\3 \4"),
    (r"^(\d{4})年(\d\d?)月(\d\d?)日$", r"\1-\2-\3"),
    (r"^(\d\d?)[- ]([A-Za-z]{3,9})[- ](\d{4})\b", r"\3-\2-\1"),
    (r"^([A-Za-z]{3,9}) (\d\d?),? (\d{4})\b", r"\3-\1-\2"),
    *((rf"(?i)^(\d{{4}})-{name}-", rf"\1-{number:02}-") for number, name in enumerate(_MONTHS, 1)),
    (r"^(\d{4})-(\d)-", r"\1-0\2-"),
    (r"^(\d{4}-\d\d)-(\d)(\D|$)", r"\1-0\2\3"),
)
_CLOCK_REWRITES = (
    (r"(\d\d?)时(\d\d)分(\d\d)秒$", r"\1:\2:\3"),
    (r"(^|[ T])(\d:)", r"\10\2"),
    (r"(:\d\d),(\d)", r"\1.\2"),
    (r"(:\d\d(?:\.\d+)?) ?(?:UTC|GMT|z)$", r"\1Z"),
    (rf"(:\d\d(?:\.\d+)?) (?:UTC|GMT)?({OFFSET})$", r"\1\2"),
)
_MIDNIGHT = r"[ T]00:00(?::00(?:\.0+)?)?$"
_SOME_DAY = "1970-01-01 "


def pattern_for(kind: Kind, layout: Layout) -> DatePattern | None:
    """The job's pattern. An instant takes it only if it has a place for the offset."""
    pattern = getattr(layout, _OPTIONS[kind][0])
    if pattern is None or (kind is Kind.TIMESTAMP_TZ) != bool(re.search("[XxZOVz]", _letters(pattern))):
        return None
    return _compiled(pattern)


@cache
def _compiled(pattern: str) -> DatePattern:
    return DatePattern(pattern)


def _letters(pattern: str) -> str:
    return re.sub("'[^']*'", "", pattern)


def _contradicts_iso(kind: Kind, layout: Layout) -> bool:
    """Under `yyyy-dd-MM`, a date that looks like ISO's is not."""
    return bool(re.search("^[^Md]*[yu][^M]*d.*M", _letters(getattr(layout, _OPTIONS[kind][0]) or "")))


def plain_times(texts: pa.Array, type_: DataType, layout: Layout) -> pa.Array | None:
    if _contradicts_iso(type_.kind, layout):
        return None
    if type_.kind is not Kind.TIME:
        return kernels.cast_or_none(texts, arrow_type(type_))
    if (pc.min(pc.binary_length(texts)).as_py() or 0) < len("00:00"):
        return None
    moments = kernels.cast_or_none(joined(_SOME_DAY, texts), pa.timestamp("us"))
    return None if moments is None else moments.cast(arrow_type(type_))


def parse_times(texts: pa.Array, type_: DataType, layout: Layout) -> pa.Array:
    """`texts` are trimmed, and none is empty. The result is verbatim if a value has nanoseconds."""
    kind = type_.kind
    if (pattern := pattern_for(kind, layout)) is None:
        return _from_any_spelling(texts, type_, layout)
    matched = parse_column(texts, pattern, kind)
    if matched.null_count == texts.null_count:
        return matched
    others = kernels.null_where(texts, matched.is_valid())
    if _contradicts_iso(kind, layout):
        kernels.refuse(others.is_valid(), f"it is not like {getattr(layout, _OPTIONS[kind][0])!r}")
    parsed = _from_any_spelling(others, type_, layout)
    return pc.coalesce(matched, parsed) if matched.type == parsed.type else pc.coalesce(render(matched), render(parsed))


def _from_any_spelling(texts: pa.Array, type_: DataType, layout: Layout) -> pa.Array:
    kind = type_.kind
    rewrites = [*(() if kind is Kind.TIME else _DAY_REWRITES), *_CLOCK_REWRITES]
    if kind is Kind.DATE:
        rewrites.append((_MIDNIGHT, ""))
    iso = kernels.rewritten(texts, rewrites, until=_ISO[kind])
    if (row := first_where(unlike(iso, _ISO[kind]))) is not None:
        raise Refused(row, *_explain(iso[row].as_py(), kind, layout))
    if (values := plain_times(iso, type_, layout)) is not None:
        return values

    in_microseconds = pc.replace_substring_regex(iso, r"(\.\d{6})\d+", r"\1")
    why = f"there is no such {'date' if kind is Kind.DATE else 'time'}"
    if kind is Kind.TIME:
        moments = kernels.cast_or_refuse(joined(_SOME_DAY, in_microseconds), pa.timestamp("us"), why)
        values = moments.cast(arrow_type(type_))
    else:
        values = kernels.cast_or_refuse(in_microseconds, arrow_type(type_), why)
    if not like(iso, r".*\.\d{6}0*[1-9].*").true_count:
        return values
    nanoseconds = pc.struct_field(pc.extract_regex(iso, r"^[^.]*(?:\.\d{1,6}(?P<rest>\d*))?"), "rest")
    whole = render(values.cast(pa.timestamp("us")) if kind is Kind.TIMESTAMP_TZ else values, trims_fraction=False)
    verbatim = pc.ascii_rtrim(pc.ascii_rtrim(joined(whole, nanoseconds), "0"), ".")
    return joined(verbatim, "+00:00") if kind is Kind.TIMESTAMP_TZ else verbatim


def _explain(text: str, kind: Kind, layout: Layout) -> tuple[str, str | None]:
    option, example = _OPTIONS[kind]
    if kind is Kind.DATE and re.match(rf"{DATE}[ T]{CLOCK}", text):
        return "it has a time of day", "declare the column as a timestamp"
    if kind is Kind.TIMESTAMP and re.fullmatch(_ISO[Kind.TIMESTAMP_TZ], text):
        return "its time zone would be dropped", "declare the column as a timestamp_tz"
    if kind is Kind.TIMESTAMP_TZ and re.fullmatch(_ISO[Kind.TIMESTAMP], text):
        return "it has no time zone", "declare the column as a timestamp"
    if kind is not Kind.TIME and re.fullmatch(r"\d{5}(?:\.\d+)?", text):
        return "it seems to be a spreadsheet's count of days", "format the column as dates there, and save it again"
    if pattern := getattr(layout, option):
        return f"it is not like {pattern!r}", f"correct the value or {option}"
    if kind is not Kind.TIME and (found := re.match(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)\b", text)):
        year = "y" * len(found[2])
        day_first, month_first = (example.format(found[1].join((*order, year))) for order in ("dM", "Md"))
        return (
            "the job does not say whether day or month comes first",
            f'set {option} = "{day_first}" or "{month_first}"',
        )
    return "it is in no known form", f'set {option} to its pattern, such as "{example.format("dd/MM/yyyy")}"'
