"""Writes plain values as HOCON that people can read, and that reads back as those values."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from qanat.jobfile.reading import Files, read_job
from qanat.jobfile.tree import Document
from qanat.model.json import Json

_PLAIN_KEY = re.compile(r"(?!include$)[A-Za-z_]\w*(?:[.-]\w+)*", re.ASCII)
_INDENT = "  "
_WIDTH = 100


@dataclass(frozen=True)
class Secret:
    """Written as a reference to a variable of the environment, and never as its value."""

    variable: str
    value: str = field(repr=False)


@dataclass(frozen=True)
class Plugins:
    """A section in which a name may come twice."""

    blocks: Sequence[tuple[str, Mapping[str, Json]]]


def to_hocon(job: Mapping[str, Json]) -> str:
    sections = [_member(name, section, "") for name, section in job.items()]
    if variables := sorted(environment_for(job)):
        sections.insert(0, f"# Needs in the environment: {', '.join(variables)}")
    return "\n\n".join(sections)


def environment_for(job: Mapping[str, Json]) -> dict[str, str]:
    return {secret.variable: secret.value for secret in _secrets_in(job)}


def read_own_text(text: str, name: str, variables: Mapping[str, str], environment: Mapping[str, str]) -> Document:
    """As if it were a file of that name. Unlike text that someone else sends, it may refer to the environment."""
    return read_job(Path(name), variables, _WithText(Path(name), text), environment)


class _WithText(Files):
    def __init__(self, path: Path, text: str) -> None:
        self._path = path
        self._text = text

    def read(self, path: Path) -> bytes:
        return self._text.encode(errors="surrogatepass") if path == self._path else super().read(path)

    def is_same(self, one: Path, other: Path) -> bool:
        return self._path not in (one, other) and super().is_same(one, other)


def _secrets_in(value: Json) -> Iterator[Secret]:
    if isinstance(value, Secret):
        yield value
    elif isinstance(value, Plugins):
        yield from _secrets_in([block for _, block in value.blocks])
    elif isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _secrets_in(inner)


def _member(key: str, value: Json, indent: str, *, is_inline: bool = False) -> str:
    name = key if _PLAIN_KEY.fullmatch(key) else _scalar(key)
    sign = " " if isinstance(value, Mapping | Plugins) else " = "
    return name + sign + (_inline(value) if is_inline else _block(value, indent))


def _block(value: Json, indent: str) -> str:
    inner = indent + _INDENT
    if isinstance(value, Mapping | Plugins):
        members = value.blocks if isinstance(value, Plugins) else value.items()
        lines, (start, end) = [_member(key, each, inner) for key, each in members], "{}"
    elif isinstance(value, list):
        lines = [line if len(line := _inline(each)) <= _WIDTH else _block(each, inner) for each in value]
        start, end = "[]"
    else:
        return f'"""{value}"""' if _reads_better_raw(value) else _scalar(value)
    return "\n".join([start, *(inner + line for line in lines), indent + end])


def _reads_better_raw(value: Json) -> bool:
    """As a query of several lines does."""
    if not isinstance(value, str) or "\n" not in value:
        return False
    return value.replace("\n", "").replace("\t", "").isprintable() and '"""' not in value and not value.endswith('"')


def _inline(value: Json) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(_member(key, each, "", is_inline=True) for key, each in value.items()) + " }"
    return f"[{', '.join(map(_inline, value))}]" if isinstance(value, list) else _scalar(value)


def _scalar(value: Json) -> str:
    if isinstance(value, Secret):
        return f"${{{value.variable}}}"
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
