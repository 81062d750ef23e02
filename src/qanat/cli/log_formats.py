"""The two forms of a node's own log. In neither can users' text pass for an entry."""

from __future__ import annotations

import json
import logging
import math
import re
import sys
from collections.abc import Mapping
from datetime import datetime

from qanat.cli.text import printable
from qanat.model.json import Json

_LINE_BREAK = re.compile("[\n\u2028\u2029]")
_CONTINUED = "\n  | "


class PlainFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)-7s %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return printable(_LINE_BREAK.sub(_CONTINUED, super().format(record)), sys.stderr)


class JsonFormatter(logging.Formatter):
    """Times and levels are written as by `qanat logs --json`."""

    def __init__(self, node: str | None) -> None:
        super().__init__()
        self.node = node

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created).astimezone().isoformat("T", "milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            "node": self.node,
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        for name, value in getattr(record, "fields", {}).items():
            entry.setdefault(name, value)
        return json.dumps(_as_json(entry))


def _as_json(value: object) -> Json:
    """Strictly so: no NaN, and no half of a surrogate pair. A record, such as `Credentials`, is not taken apart."""
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        return {str(name): _as_json(each) for name, each in value.items()}
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return list(map(_as_json, value))
    return str(value).encode(errors="backslashreplace").decode()
