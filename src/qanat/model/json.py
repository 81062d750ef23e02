"""Whatever is stored as JSON, and the format version that it carries."""

import json
from typing import Any, TypeAlias

from qanat.model.errors import JobError

Json: TypeAlias = Any
"""Dicts with text keys, lists, text, numbers, booleans and None. Its shape is its owner's business."""


def require_format(stored: Json, newest_known: int, what: str) -> None:
    if stored["format"] > newest_known:
        raise JobError(
            f"this {what} has format {stored['format']}, and this Qanat reads up to format {newest_known}",
            fix="use the release of Qanat that wrote it, or a later one",
        )


def compact(value: Json) -> str:
    """Without spaces, and with every character as it is."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
