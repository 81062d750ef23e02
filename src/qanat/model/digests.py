"""Stands in for a text that is only compared. Digests are stored, so the way of making them must not change."""

from __future__ import annotations

import hashlib


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
