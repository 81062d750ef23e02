"""Every refusal has SeaTunnel's shape, and a status that tells a client whether to try again."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from starlette.responses import JSONResponse

from qanat.model.errors import Forbidden, QanatError, QueueFull
from qanat.store.database import StoreUnavailable

_RETRY_AFTER = {"Retry-After": "5"}


class Reply(JSONResponse):
    def render(self, content: Any) -> bytes:
        # Users' text may hold half of a surrogate pair, which UTF-8 cannot, and a JSON escape can.
        return json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


class Refusal(Exception):
    """For a route that chooses the status and the words itself."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.headers = headers

    @classmethod
    def of(cls, error: QanatError, status: int) -> Refusal:
        """`status` is for an error that waiting will not mend."""
        if isinstance(error, StoreUnavailable | QueueFull):
            return cls(429 if isinstance(error, QueueFull) else 503, str(error), _RETRY_AFTER)
        return cls(403 if isinstance(error, Forbidden) else status, str(error))

    def reply(self) -> Reply:
        return Reply({"status": "fail", "message": self.message}, self.status, self.headers)
