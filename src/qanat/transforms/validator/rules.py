"""From a rule to the checks that it makes on a column."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.batch import Batch
from qanat.data.java.matching import ArrayPattern
from qanat.data.lists import as_lists
from qanat.data.table import Column
from qanat.transforms.steps import texts_of
from qanat.transforms.validator.options import Rule
from qanat.transforms.validator.ranges import Bound

_BEYOND_ONE_UTF16_UNIT = r"[\x{10000}-\x{10FFFF}]"
_WHAT_JAVA_TRIMS = "".join(map(chr, range(0x21)))
_EMAIL = r"""^(?:[^@"'`\x00]{1,63}@[a-zA-Z0-9-]*\.[a-zA-Z0-9.-]*)?$"""
_LONGEST_EMAIL = 254


@dataclass(frozen=True)
class Check:
    column: Column
    message: str
    passes: Callable[[Batch], pa.Array]
    """Null counts as a pass."""


def checks_of(rule: Rule, column: Column) -> Iterator[Check]:
    """Raises `Misfit` for a bound that does not suit the column."""
    for message, passes in _CHECKS[rule.rule_type or ""](rule, column):
        yield Check(column, rule.custom_message or message, passes)


_Checks = Iterator[tuple[str, Callable[[Batch], pa.Array]]]


def _not_null(rule: Rule, column: Column) -> _Checks:
    yield "must not be null", lambda batch: batch.rows[column.name].is_valid()


def _range(rule: Rule, column: Column) -> _Checks:
    def within(written: str, is_lower: bool, is_inclusive: bool) -> Callable[[Batch], pa.Array]:
        bound = Bound(written, column.type, is_lower=is_lower, is_inclusive=is_inclusive)
        return lambda batch: bound.admits(batch.rows[column.name])

    if rule.min_value is not None:
        words = "at least" if rule.min_inclusive else "more than"
        yield f"must be {words} {rule.min_value}", within(rule.min_value, True, rule.min_inclusive)
    if rule.max_value is not None:
        words = "at most" if rule.max_inclusive else "less than"
        yield f"must be {words} {rule.max_value}", within(rule.max_value, False, rule.max_inclusive)


def _length(rule: Rule, column: Column) -> _Checks:
    limits = (
        ("exactly", pc.equal, rule.exact_length),
        ("at least", pc.greater_equal, rule.min_length),
        ("at most", pc.less_equal, rule.max_length),
    )
    given = [(words, compare, limit) for words, compare, limit in limits if limit is not None]

    def passes(batch: Batch) -> pa.Array:
        lengths = _lengths(batch, column)
        return reduce(pc.and_, (compare(lengths, limit) for _, compare, limit in given))

    yield f"must have a length of {' and '.join(f'{words} {limit}' for words, _, limit in given)}", passes


def _lengths(batch: Batch, column: Column) -> pa.Array:
    values = batch.rows[column.name]
    if pa.types.is_binary(values.type):
        return pc.binary_length(values)
    if pa.types.is_map(values.type):
        return pc.list_value_length(as_lists(values))
    if pa.types.is_list(values.type):
        return pc.list_value_length(values)
    texts = texts_of(batch, column)
    characters = pc.utf8_length(texts)
    if characters.equals(pc.binary_length(texts)):
        return characters
    return pc.add(characters, pc.count_substring_regex(texts, _BEYOND_ONE_UTF16_UNIT))


def _regex(rule: Rule, column: Column) -> _Checks:
    pattern = ArrayPattern(rule.pattern or "", "" if rule.case_sensitive else "i")
    yield f"must match {rule.pattern}", lambda batch: pattern.fullmatch(texts_of(batch, column))


def _email(rule: Rule, column: Column) -> _Checks:
    def passes(batch: Batch) -> pa.Array:
        texts = pc.ascii_trim(texts_of(batch, column), _WHAT_JAVA_TRIMS)
        return pc.and_(pc.match_substring_regex(texts, _EMAIL), pc.less_equal(pc.utf8_length(texts), _LONGEST_EMAIL))

    yield "must be an email address", passes


_CHECKS = {"NOT_NULL": _not_null, "RANGE": _range, "LENGTH": _length, "REGEX": _regex, "UDF": _email}
