"""Finds the name that the user probably meant."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_LONGEST_COMPARED = 64
"""Comparing two names takes cubic time."""


def nearest(name: str, known: Iterable[str], *, likeness: float = 0.7) -> str | None:
    if len(name) > _LONGEST_COMPARED:
        return None
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=likeness)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    match = nearest(name, known)
    return f"did you mean {match!r}?" if match else None


def suggest(name: str, known: Sequence[str]) -> str:
    return did_you_mean(name, known) or f"use one of {', '.join(known)}"
