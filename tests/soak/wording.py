"""The form of a soak's report."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

_SHOWN_VIOLATIONS = 30


def paragraphs(*parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, map("\n".join, parts)))


def verdict(violations: Sequence[str]) -> Iterator[str]:
    yield f"FAILED, with {len(violations):,} violations:" if violations else "No violation."
    yield from (f"- {violation}" for violation in violations[:_SHOWN_VIOLATIONS])


def row(label: str, *cells: object) -> str:
    return f"{label:<28}" + "".join(f"{cell:>12}" for cell in cells)


def ranked(seconds: Iterable[float]) -> list[str]:
    """The median, the 99th percentile and the longest."""
    ordered = sorted(seconds)
    return [f"{ordered[math.ceil(share * len(ordered)) - 1]:.2f}" for share in (0.5, 0.99, 1) if ordered]


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common()) or "none"
