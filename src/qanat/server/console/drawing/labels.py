"""SVG neither wraps nor cuts its text, and the server has no fonts, so widths are estimated."""

from __future__ import annotations

from unicodedata import combining, east_asian_width

from qanat.server.console.wording import visible

_ELLIPSIS = "…"


def width_of(text: str, font_size: float) -> float:
    return font_size * sum(map(_ems, text))


def cut(text: str, width: float, font_size: float) -> str:
    """On one line. The middle goes, since names that start alike often differ at their end."""
    text = " ".join(visible(text).split())
    most = int(width)
    if len(text) <= most and width_of(text, font_size) <= width:
        return text
    room = width / font_size - _ems(_ELLIPSIS)
    return _start(text[:most], room * 0.65) + _ELLIPSIS + _start(text[-most:][::-1], room * 0.35)[::-1]


def _start(text: str, ems: float) -> str:
    for place, character in enumerate(text):
        ems -= _ems(character)
        if ems < 0:
            return text[:place]
    return text


def _ems(character: str) -> float:
    if character in " .,:;'|!ijlftr/-()·":
        return 0.4
    if character in "mwMW@%…" or east_asian_width(character) in "WF":
        return 1.05
    return 0 if combining(character) else 0.76 if character.isupper() else 0.66
