"""The query of a request."""

from collections.abc import Mapping
from urllib.parse import urlencode


def query_of(parts: Mapping[str, object]) -> str:
    given = urlencode({name: value for name, value in parts.items() if value is not None}, errors="backslashreplace")
    return f"?{given}" if given else ""
