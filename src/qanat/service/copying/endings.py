"""What a file's name says of its content."""

from __future__ import annotations

import re
from dataclasses import dataclass

from qanat.model.json import Json

_FORMATS = {
    **dict.fromkeys(("csv", "tsv"), "csv"),
    **dict.fromkeys(("json", "jsonl", "ndjson"), "json"),
    "parquet": "parquet",
    "orc": "orc",
    **dict.fromkeys(("xlsx", "xls"), "excel"),
}
FORMATS = tuple(dict.fromkeys(_FORMATS.values()))
KNOWN = ", ".join(f".{ending}" for ending in _FORMATS)
_NAME = re.compile(rf"(.+)\.({'|'.join(_FORMATS)})(\.gz)?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Ending:
    letters: str
    """In lower case, without the dot and any `.gz`."""
    is_packed: bool

    @property
    def format(self) -> str:
        return _FORMATS[self.letters]

    @property
    def layout(self) -> dict[str, Json]:
        """The options that sources and sinks share."""
        return {"file_format_type": self.format} | ({"field_delimiter": "\t"} if self.letters == "tsv" else {})

    def __str__(self) -> str:
        return f".{self.letters}{'.gz' if self.is_packed else ''}"


def ending_of(name: str) -> Ending | None:
    return Ending(found[2].lower(), bool(found[3])) if (found := _NAME.fullmatch(name)) else None


def stem_of(name: str) -> str:
    return found[1] if (found := _NAME.fullmatch(name)) else name
