"""Java's regular expressions, for a column of texts. Null in, null out.

Arrow's kernels (RE2, or a plain search for a literal) take each row for which they mean what Java
means. The `regex` package takes the rest, once for each distinct text.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.java.patterns import Replacement, pattern_of
from qanat.data.java.pieces import one_of
from qanat.data.lists import filter_items
from qanat.data.piecewise import Kernel, by_case, for_each_distinct

_TEXTS = pa.list_(pa.string())
_NO_TEXT = pa.scalar(None, pa.string())
_LAST_RE2_REFERENCE = 9


class ArrayPattern:
    def __init__(self, pattern: str, flags: str = "") -> None:
        self._pattern = pattern_of(pattern, flags)
        self._piece = self._pattern.piece
        self._literal = self._piece.literal
        self._re2 = self._piece.re2 if _compiles(self._piece.re2) else None
        self._hazards = one_of(self._piece.hazards).re2 if self._piece.hazards.ranges else None
        self.groups = self._pattern.groups

    def search(self, texts: pa.Array) -> pa.Array:
        if self._literal:
            return pc.match_substring(texts, self._literal)
        return self._run(
            texts, lambda some: pc.match_substring_regex(some, self._re2), self._pattern.search, pa.bool_()
        )

    def fullmatch(self, texts: pa.Array) -> pa.Array:
        if self._literal is not None:
            return pc.equal(texts, self._literal)
        whole = rf"\A{self._re2}\z"
        return self._run(texts, lambda some: pc.match_substring_regex(some, whole), self._pattern.fullmatch, pa.bool_())

    def replace(self, texts: pa.Array, replacement: str, first_only: bool = False) -> pa.Array:
        parts = self._pattern.replacement(replacement)
        if self._literal and 0 not in parts:
            plain = "".join(map(str, parts))
            return pc.replace_substring(texts, self._literal, plain, max_replacements=1 if first_only else None)
        fast = self._replacing_first(parts) if first_only else self._replacing_all(parts)
        return self._run(texts, fast, lambda text: self._pattern.replace(text, parts, first_only), pa.string())

    def _replacing_all(self, parts: Replacement) -> Kernel | None:
        # RE2 finds no empty match straight after another match. Java does.
        if self._piece.may_be_empty or (rewrite := _rewrite(parts, 0)) is None:
            return None
        return lambda texts: pc.replace_substring_regex(texts, self._re2, rewrite)

    def _replacing_first(self, parts: Replacement) -> Kernel | None:
        # Told to replace once, Arrow matches again on the matched text alone, where anchors mean something else.
        if (rewrite := _rewrite(parts, 2)) is None:
            return None
        return lambda texts: pc.replace_substring_regex(texts, rf"\A((?s:.*?))({self._re2})", rf"\1{rewrite}")

    def extract(self, texts: pa.Array) -> list[pa.Array]:
        """Groups 1 to n of the first match."""
        return self._groups(texts, list(range(1, self.groups + 1))) if self.groups else []

    def find(self, texts: pa.Array, group: int = 0, occurrence: int = 1, start: int = 0) -> pa.Array:
        """One group of the nth match from a character on. Group 0 is the whole match."""
        return self._groups(texts, [group], occurrence, start)[0]

    def _groups(self, texts: pa.Array, numbers: list[int], occurrence: int = 1, start: int = 0) -> list[pa.Array]:
        names = [f"g{number}" for number in numbers]
        unsure = set(numbers) - self._piece.sure_groups - {0}

        def fast(some: pa.Array) -> pa.Array:
            found = pc.extract_regex(some, f"(?P<g0>{self._re2})")
            groups = [pc.struct_field(found, name) for name in names]
            # Arrow gives an empty text for a group that took no part.
            groups = [_null_if_empty(group) if n in unsure else group for n, group in zip(numbers, groups, strict=True)]
            return pa.StructArray.from_arrays(groups, names)

        def slow(text: str) -> tuple[str | None, ...] | None:
            found = next(islice(self._pattern.matches(text, start), occurrence - 1, None), None)
            return tuple(found[number] for number in numbers) if found and start <= len(text) else None

        suits_re2 = (occurrence, start) == (1, 0) and not unsure & self._piece.empty_groups
        type_ = pa.struct([(name, pa.string()) for name in names])
        return list(self._run(texts, fast if suits_re2 else None, slow, type_).flatten())

    def split(self, texts: pa.Array, limit: int = 0) -> pa.Array:
        """A positive limit is the most parts, and zero drops the empty parts at the end."""

        def fast(some: pa.Array) -> pa.Array:
            split = pc.split_pattern if self._literal else pc.split_pattern_regex
            parts = split(some, self._literal or self._re2, max_splits=limit - 1 if limit > 0 else None)
            return parts if limit else _without_empty_ends(parts)

        # Arrow looks for each separator in what is left of the text, where anchors mean something else.
        suits_re2 = not (self._piece.may_be_empty or self._piece.has_anchors)
        return self._run(texts, fast if suits_re2 else None, lambda text: self._pattern.split(text, limit), _TEXTS)

    def _run(self, texts: pa.Array, fast: Kernel | None, one: Callable[[str], object], type_: pa.DataType) -> pa.Array:
        def slow(some: pa.Array) -> pa.Array:
            return for_each_distinct(some, one, type_)

        if fast is None or self._re2 is None:
            return slow(texts)
        if self._hazards is None:
            return fast(texts)
        return by_case(pc.match_substring_regex(texts, self._hazards), texts, slow, fast)


def _compiles(re2: str | None) -> bool:
    """RE2 refuses a pattern that needs too much memory. This tries the largest form in which we use one."""
    if re2 is None:
        return False
    try:
        pc.replace_substring_regex(pa.array([""]), rf"\A((?s:.*?))({re2})\z", "")
    except pa.ArrowInvalid:
        return False
    return True


def _rewrite(parts: Replacement, shift: int) -> str | None:
    if any(isinstance(part, int) and part + shift > _LAST_RE2_REFERENCE for part in parts):
        return None
    return "".join(part.replace("\\", r"\\") if isinstance(part, str) else rf"\{part + shift}" for part in parts)


def _null_if_empty(texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(texts, ""), _NO_TEXT, texts)


def _without_empty_ends(lists: pa.Array) -> pa.Array:
    is_filled = pc.not_equal(pc.list_flatten(lists), "")
    if not is_filled.false_count:
        return lists
    owners = pc.list_parent_indices(lists)
    owner_of_next_filled = pc.fill_null_backward(pc.if_else(is_filled, owners, None))
    is_alone = pc.equal(pc.list_value_length(lists), 1).take(owners)
    return filter_items(lists, pc.or_(is_alone, pc.fill_null(pc.equal(owners, owner_of_next_filled), False)))
