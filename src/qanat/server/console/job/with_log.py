"""Makes a page that holds lines of a log, so that a slow node holds up none of the store's calls."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import Response

from qanat.executors.run_log import fields_of
from qanat.server.console.page import Page
from qanat.server.logs import in_thread
from qanat.service.logs.scanning import Line

Variables = Mapping[str, Any]
ReadLog = Callable[[], Variables]

_MOST_LINE_BYTES = 2000
_TONES = {"WARNING": "warn", "ERROR": "bad", "CRITICAL": "bad"}


@dataclass(frozen=True)
class Entry:
    place: str
    at: str
    level: str
    origin: str
    text: str
    cut_bytes: int

    @classmethod
    def of(cls, line: Line) -> Entry:
        content = line.content.removesuffix(b"\n")
        fields = fields_of(content[:_MOST_LINE_BYTES].decode(errors="replace"))
        at, level, origin, text = (fields[name] or "" for name in ("at", "level", "origin", "message"))
        return cls(f"{line.part}.{line.start}", at, level, origin, text, max(len(content) - _MOST_LINE_BYTES, 0))

    @property
    def tone(self) -> str:
        return _TONES.get(self.level, "")


async def show_with_log(page: Page, template: str, load: Callable[[], tuple[Variables, ReadLog]]) -> Response:
    """As `page.show`. `load` asks the store, and what it returns asks the disks and the other nodes for the rest."""
    if page.is_left_out:
        return Response(status_code=204)

    def loaded() -> tuple[Variables, ReadLog]:
        with page.metered():
            return load()

    variables, read_log = await page.desk.read(loaded)

    def made() -> Response:
        with page.metered():
            return page.render(template, {**variables, **read_log()})

    return await in_thread(made)
