"""Between JSON text and its parts, with every number as it was written."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from decimal import Decimal

from qanat.connectors.formats.json.decoding import SKIMMING
from qanat.model.json import Json

_SPACE = r"[ \t\r\n]*"
_OPENS_OBJECT = re.compile(rf"{_SPACE}\{{{_SPACE}")
_OPENS_LIST = re.compile(rf"{_SPACE}\[{_SPACE}")
_COLON = re.compile(f"{_SPACE}:{_SPACE}")
_COMMA = re.compile(f"{_SPACE},{_SPACE}")
_JOINT = re.compile(rf'\}}{_SPACE},{_SPACE}(?P<opening>\{{{_SPACE}"[^"]*")')
_CLOSES_LIST = re.compile(rf"{_SPACE}\]")


def as_json(value: Json) -> str:
    if isinstance(value, dict):
        return "{" + ",".join([f"{json.dumps(key)}:{as_json(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(as_json, value))}]"
    return str(value) if isinstance(value, Decimal) or type(value) is int else json.dumps(value)


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else as_json(value)


def cut_out_list(text: str, keys: Sequence[str | int], *, may_guess: bool = False) -> tuple[list[str], str] | None:
    """The text of each item of the list under these keys, and the document with that list emptied.

    It spares the items an exact parse in Python, since Arrow reads them from their text. None if there is no such list.
    A guess is right if, and only if, each of its items turns out to be one sound value.
    """
    at = 0
    try:
        for key in keys:
            at = _member(text, at, key)
        start = at = _past(_OPENS_LIST, text, at)
        items, at = _guessed_objects(text, at) if may_guess else ([], at)
        while items or not text.startswith("]", at):
            end = SKIMMING.raw_decode(text, at)[1]
            items.append(text[at:end])
            if not (comma := _COMMA.match(text, at := end)):
                break
            at = comma.end()
        return items, f"{text[:start]}]{text[_past(_CLOSES_LIST, text, at) :]}"
    except (ValueError, RecursionError):
        return None


def _guessed_objects(text: str, start: int) -> tuple[list[str], int]:
    """All but the last, and where that starts, if what joins the first two joins the others and nothing else."""
    if "\0" in text or not text.startswith("{", start):
        return [], start
    if not (joint := _JOINT.match(text, SKIMMING.raw_decode(text, start)[1] - 1)):
        return [], start
    *objects, rest = text[start:].replace(joint[0], f"}}\0{joint['opening']}").split("\0")
    return objects, len(text) - len(rest)


def _member(text: str, at: int, wanted: str | int) -> int:
    """Where its value starts, in the object that starts at `at`."""
    at = _past(_OPENS_OBJECT, text, at)
    while True:
        key, at = SKIMMING.raw_decode(text, at)
        at = _past(_COLON, text, at)
        if isinstance(key, str) and key == wanted:
            return at
        at = _past(_COMMA, text, SKIMMING.raw_decode(text, at)[1])


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    if not (found := pattern.match(text, at)):
        raise ValueError
    return found.end()
