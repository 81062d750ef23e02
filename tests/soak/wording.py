"""The form of a soak's report."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

_SHOWN_VIOLATIONS = 30


def paragraphs(*parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, map("\n".join, parts)))


def verdict(violations: Sequence[str]) -> Iterator[str]:
    yield f"FAILED, with {len(violations):,} violations:" if violations else "No violation."
    yield from (f"- {violation}" for violation in violations[:_SHOWN_VIOLATIONS])


def row(label: str, *cells: object) -> str:
    return f"{label:<24}" + "".join(f"{cell:>12}" for cell in cells)


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common()) or "none"
