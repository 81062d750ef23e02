"""Reads the lines in which FTP servers list a folder."""

from __future__ import annotations

import posixpath
import re
from datetime import UTC, datetime, timedelta
from typing import Literal

from qanat.connectors.storage.session import Info, Refusal

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNIX = re.compile(
    r"(?P<kind>[-dlbcps])[-\w]{9}\S?\s.*?(?P<size>\d+)\s+"
    r"(?P<month>[^\W\d]{3})\s+(?P<day>\d\d?)\s+(?:(?P<year>\d{4})|(?P<hour>\d\d?):(?P<minute>\d\d)) (?P<name>.+)"
)
_WINDOWS = re.compile(
    r"(?P<month>\d\d)-(?P<day>\d\d)-(?P<year>\d\d|\d{4})\s+(?P<hour>\d\d):(?P<minute>\d\d)(?P<half>[AP]M)?\s+"
    r"(?:(?P<kind><DIR>|<JUNCTION>|<SYMLINKD?>)\s+|(?P<size>\d+) )(?P<name>.+)"
)
_TYPES: dict[str | None, Literal["file", "directory", "link", "other"]] = {
    **dict.fromkeys(("-", "file", None), "file"),
    **dict.fromkeys(("d", "dir", "<DIR>"), "directory"),
    **dict.fromkeys(("l", "os.unix=slink", "os.unix=symlink", "<JUNCTION>", "<SYMLINK>", "<SYMLINKD>"), "link"),
}


def facts_of(line: str) -> dict[str, str]:
    """Of a line of MLSD or MLST."""
    facts = (fact.partition("=") for fact in line.lstrip(" ").partition("; ")[0].split(";"))
    return {name.lower(): value for name, _, value in facts}


def from_mlsd(folder: str, line: str) -> Info | None:
    """None for the folder itself and its parent."""
    facts, name = facts_of(line), line.partition("; ")[2]
    kind = facts.get("type", "").lower().partition(":")[0]
    if not (kind and name) or (kind == "file" and not facts.get("size", "").isdecimal()):
        raise _not_understood(line)
    if kind in ("cdir", "pdir"):
        return None
    size = int(facts["size"]) if kind == "file" else 0
    return _info(folder, name, kind, size, moment_of(facts.get("modify", "")) or 0)


def from_list(folder: str, line: str, now: datetime) -> Info | None:
    """The same of a line of LIST. Its time is coarse, and is taken as UTC."""
    if re.fullmatch(r"total \d+", line):
        return None
    if not (found := _UNIX.fullmatch(line) or _WINDOWS.fullmatch(line)):
        raise _not_understood(line)
    name = found["name"].partition(" -> ")[0] if found["kind"] == "l" else found["name"]
    return _info(folder, name, found["kind"], int(found["size"] or 0), _listed_moment(found.groupdict(), now))


def moment_of(stamp: str) -> float | None:
    """Of `20240131235959.123`, which is in UTC. The fraction is dropped, since not every command gives it."""
    whole = stamp.strip().partition(".")[0]
    try:
        return datetime.strptime(whole, "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _listed_moment(parts: dict[str, str | None], now: datetime) -> float:
    month, year, hour = (parts["month"] or "").lower(), parts["year"], int(parts["hour"] or 0)
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half == "PM")
    if year is None:
        years = [now.year + 1, now.year, now.year - 1]
    else:
        years = [int(year) if len(year) == 4 else datetime.strptime(year, "%y").year]
    for each in years:
        try:
            number = int(month) if month.isdecimal() else _MONTHS.index(month) + 1
            moment = datetime(each, number, int(parts["day"] or 0), hour, int(parts["minute"] or 0), tzinfo=UTC)
        except ValueError:
            continue
        if year or moment <= now + timedelta(days=1):
            return moment.timestamp()
    return 0


def _info(folder: str, name: str, kind: str | None, size: int, moment: float) -> Info | None:
    name = posixpath.basename(name.rstrip("/"))  # Some servers give the whole path.
    if name in ("", ".", ".."):
        return None
    return Info(name=posixpath.join(folder, name), type=_TYPES.get(kind, "other"), size=size, mtime=moment)


def _not_understood(line: str) -> Refusal:
    # Passing over it could lose a file.
    return Refusal(f"the server lists something in it as {line[:200]!r}, which is not understood")
