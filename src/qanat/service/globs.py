"""The PATTERN of `--table`: a glob on a table's name, or on `schema.table` if it has a dot."""

from __future__ import annotations

import re
from collections.abc import Sequence

from qanat.data.table import TablePath
from qanat.model.errors import ConfigError
from qanat.model.suggestions import did_you_mean

_PIECE = re.compile(r"\[(!?)(\]?[^\]]*)(?<![\[!])\]|\[\[\]|.", re.DOTALL)
# The Jdbc source takes a lone dot for the one between names.
_WILDCARDS = {"*": ".*", "?": ".{1}", "[[]": r"\["}


def parts_of(pattern: str) -> tuple[str, str]:
    """The globs for the schema and for the name."""
    schema, dot, name = pattern.partition(".")
    return (schema, name) if dot else ("*", pattern)


def schema_of(path: TablePath) -> str:
    """MySQL's schemas are its databases, and SQLite calls its own `main`."""
    return path.schema or path.database or "main"


def matches(pattern: str, path: TablePath) -> bool:
    schema, name = map(regex_of, parts_of(pattern))
    return bool(re.fullmatch(schema, schema_of(path)) and re.fullmatch(name, path.name))


def no_match(pattern: str, paths: Sequence[TablePath], at: str | None = None) -> ConfigError:
    names = [f"{schema_of(path)}.{path.name}" if "." in pattern else path.name for path in paths]
    some = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
    fix = did_you_mean(pattern, names) or f"a pattern is a glob, such as 'order*'. There are: {some}"
    return ConfigError(f"no table matches {pattern!r}", at=at, fix=fix)


def regex_of(glob: str) -> str:
    regex = _PIECE.sub(_translated, glob)
    try:
        re.compile(regex)
    except re.error as error:
        raise ConfigError(f"{glob!r} is not a pattern: {error.msg}", fix="use *, ? and [a-z]") from None
    return regex


def _translated(piece: re.Match[str]) -> str:
    if piece[2]:
        return f"[{'^' if piece[1] else ''}{'-'.join(map(re.escape, piece[2].split('-')))}]"
    return _WILDCARDS.get(piece[0]) or re.escape(piece[0])
