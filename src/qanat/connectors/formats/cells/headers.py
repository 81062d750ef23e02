"""Finds a file's header among its first rows, and the columns in it."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from qanat.connectors.formats.cells.errors import BadHeader
from qanat.data.table import Column
from qanat.data.types import Kind
from qanat.model.suggestions import nearest

_SHOWN_NAMES = 12
_VALUE = re.compile(r"[-+]?\d[-+\d.,:/ TZ]*|true|false", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[str]], columns: Sequence[Column] | None) -> int:
    """The first row that names most of `columns`. Without them, the first that is as wide as the table."""
    if not any(map(filled, rows)):
        raise BadHeader("there is no header: the first rows are empty", "put the columns' names in the first row")
    if columns:
        names = {_loose(column.name) for column in columns}
        counts = [len(names & set(map(_loose, row))) for row in rows]
        if max(counts):
            return counts.index(max(counts))
    # A title has one cell, or stands apart above an empty row. A header may leave a column or two unnamed.
    widths = [filled(row) for row in rows]
    usual = max(Counter(filter(None, widths)).items(), key=lambda each: (each[1], each[0]))[0]
    first = next(index for index, width in enumerate(widths) if width)
    for index, (width, after) in enumerate(zip(widths, [*widths[1:], 1], strict=True)):
        lacks_first_name = width == usual - 1 > 0 and not rows[index][0].strip()  # As pandas writes its index.
        if width >= usual or lacks_first_name or (width > 1 and after and not _is_header_below(rows, index, usual)):
            # Rather than drop rows of values above it, let the first row be the header.
            return first if looks_like_values(rows[index]) and _is_ragged(rows[first], rows[index]) else index
    return first


def find_unmentioned_header(rows: Sequence[Sequence[str]], columns: Sequence[Column], skipped: int) -> int | None:
    """For a job that speaks of no header: a row that names every column, under only skipped rows and titles."""
    with suppress(BadHeader):
        index = find_header(rows, columns)
        match_header(rows[index], columns)
        if all(filled(row) * 2 <= len(columns) for row in rows[skipped:index]):
            return index
    return None


def weigh_unmentioned_header(header: Sequence[str], columns: Sequence[Column], *, is_skipped: bool) -> bool:
    """Whether to follow it gives other rows than to read by position. One that could be data is refused."""
    if not is_skipped and all(column.type.kind is Kind.STRING for column in columns):
        fix = "set csv_use_header_line = true if it is a header, or csv_use_header_line = false if it is data"
        raise BadHeader("this row holds the names of the columns", fix)
    return not is_skipped or match_header(header, columns) != list(range(len(columns)))


def refuse_shifted(skipped_row: Sequence[str], columns: Sequence[Column]) -> None:
    """Columns are not read by position under a header that has most of their names, in other places."""
    names = list(map(_loose, skipped_row))
    named = {place: column.name for place, column in enumerate(columns) if _loose(column.name) in names}
    if len(named) * 2 <= len(columns):
        return
    for place, name in named.items():
        if names[place : place + 1] != [_loose(name)]:
            found = names.index(_loose(name))
            cause = f"{name!r} is column {found + 1} of the header, and column {place + 1} of the schema"
            if absent := [column.name for column in columns if column.name not in named.values()]:
                cause = f"the header has no column {absent[0]!r}, and {cause}"
            fix = "make the schema's names those of the file, or set csv_use_header_line = false to read by position"
            raise BadHeader(cause, fix)


def _is_header_below(rows: Sequence[Sequence[str]], index: int, usual: int) -> bool:
    """Whether a row is a note such as `Exported,2024-12-31`, judging by the next full one."""
    full = next((row for row in rows[index + 1 :] if filled(row) >= usual), None)
    is_note = looks_like_values(rows[index]) or filled(rows[index]) * 2 <= usual
    return is_note and full is not None and not looks_like_values(full)


def _is_ragged(first: Sequence[str], row: Sequence[str]) -> bool:
    """Whether `first` is a header that names too few columns, and not a title over a header with years in it."""
    return all(_VALUE.fullmatch(cell.strip()) for cell in row[:1]) and not looks_like_values(first)


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def looks_like_values(row: Sequence[str]) -> bool:
    return any(_VALUE.fullmatch(cell.strip()) for cell in row)


def column_names(header: Sequence[str]) -> list[str]:
    """A column with no name is called `column_3`, after its place."""
    names = [cell.strip() or f"column_{place}" for place, cell in enumerate(header, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            raise BadHeader(f"the header has {count} columns named {name!r}", "rename them, or give a schema")
    return names


def match_header(header: Sequence[str], columns: Sequence[Column]) -> list[int]:
    """Each column's place. The same name wins over one in another letter case, or with spaces for underscores."""
    names = [cell if cell.strip() else f"column_{place}" for place, cell in enumerate(header, 1)]
    places: dict[str, int] = {}
    for spelling in (str, str.strip, _folded, _loose):
        free: dict[str, list[int]] = {}
        for place in sorted(set(range(len(names))) - set(places.values())):
            free.setdefault(spelling(names[place]), []).append(place)
        for column in columns:
            if column.name not in places and (found := free.pop(spelling(column.name), None)):
                if len(found) > 1:
                    cause = f"the header has {len(found)} columns named {column.name!r}"
                    raise BadHeader(cause, "rename all but one of them")
                places[column.name] = found[0]
    for column in columns:
        if column.name not in places:
            raise _missing(column.name, names, set(places.values()))
    return [places[column.name] for column in columns]


def _missing(name: str, names: Sequence[str], taken: set[int]) -> BadHeader:
    listed = ", ".join(repr(each[:60]) for each in names[:_SHOWN_NAMES]) + (", ..." if names[_SHOWN_NAMES:] else "")
    near = nearest(name, (each for place, each in enumerate(names) if place not in taken))
    fix = f"if {near!r} is meant, use that name in the schema" if near else "make the schema's names those of the file"
    return BadHeader(f"the header has no column {name!r}: it has {listed}", fix)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _loose(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", _folded(name))
