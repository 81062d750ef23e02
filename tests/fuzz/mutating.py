"""Makes inputs from other inputs: changed at random, pumped up, or shrunk."""

import re
from collections.abc import Callable, Sequence
from random import Random

_AWKWARD = (
    *"\0\t\n\r\x1a\x7f\x85\xa0\xff\u200b\u2028\ufeff\u201c\udc80\U0001f600\\\"'",
    *"\u00b2\u0663\uff11\u017f\ufb05\u0130\u00df",  # Digits that are not 0 to 9, and letters whose case is odd.
    *("0", "-1", "255", "2147483648", "1e999999999", "1e-999999999", "9" * 30, "9" * 5000),
)
_MOST_CHARACTERS = 8000


def mutated(text: str, random: Random, words: Sequence[str], others: Sequence[str]) -> str:
    for _ in range(random.choice((1, 1, 1, 2, 4))):
        start, end = _span(text, random)
        other = random.choice(others)
        middle = random.choice(
            (
                "",
                text[start:end] * random.choice((2, 3, 70)),
                other[slice(*_span(other, random))],
                random.choice(_AWKWARD) + text[start:end] * random.randrange(2),
                random.choice(words or _AWKWARD) + text[start:end],
                random.choice(words or _AWKWARD),
                chr(random.randrange(256)) + text[start + 1 : end],
            )
        )
        text = text[:start] + middle + text[end:]
    return text[:_MOST_CHARACTERS]


def pumped(text: str, random: Random, words: Sequence[str]) -> Callable[[int], str]:
    """A family in which one short part repeats, which is what makes a regular expression backtrack."""
    start, end = _span(text, random)
    part = random.choice((text[start:end][:16], random.choice(words or _AWKWARD))) or " "
    rest = random.choice((text[end:], ""))
    return lambda n: text[:start] + part * n + rest


def shrunk(text: str, still_fails: Callable[[str], bool]) -> str:
    size = len(text) // 2
    while size:
        start = 0
        while start < len(text):
            if still_fails(shorter := text[:start] + text[start + size :]):
                text = shorter
            else:
                start += size
        size //= 2
    return text


def _span(text: str, random: Random) -> tuple[int, int]:
    """Half of them are whole words."""
    cuts = range(len(text) + 1) if random.randrange(2) else [0, *(word.end() for word in re.finditer(r"\w+|\W", text))]
    first = random.randrange(len(cuts))
    return cuts[first], cuts[min(first + random.choice((0, 1, 1, 2, 3, 8, 30)), len(cuts) - 1)]
