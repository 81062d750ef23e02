"""Functions of nulls, conditions and arrays."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.batch import arrow_type
from qanat.data.lists import parents_of, side_by_side
from qanat.data.types import FLOATS, INTEGERS, NUMBERS, DataType, Kind, array_of
from qanat.transforms.sql.functions.table import ANYTHING, Group, Takes, function
from qanat.transforms.sql.operators import casts, comparisons
from qanat.transforms.sql.operators.widening import common_type
from qanat.transforms.sql.plans import NULL, STRING, Argument, Plan
from qanat.transforms.sql.values import Values, arrays, on_array, reserve, spread
from qanat.transforms.sql.verbatim import alike

log = logging.getLogger(__name__)

_AN_ARRAY = Takes("an array", frozenset({Kind.ARRAY}), array_of(STRING))


@function(Group.OTHERS, "COALESCE", [ANYTHING], "type of the first")
def coalesce(*value: Argument) -> Plan:
    """The first value that is not null. It is an error if the type of the first argument cannot hold it,
    though a float or double takes the nearest number that it has."""
    type_ = next((argument.type for argument in value if argument.type != NULL), NULL)
    converters = [casts.implicit(argument, type_).kernel for argument in value]
    are_like = [argument.type == type_ for argument in value]

    def kernel(first: pa.Array, *others: Values) -> pa.Array:
        results = converters[0](first)
        for convert, is_like, values in zip(converters[1:], are_like[1:], others, strict=True):
            if not results.null_count:
                break
            if not is_like:
                # Only the values that are needed have to fit.
                values = convert(_null_where(results.is_valid(), spread(values, len(results))))
            results = pc.if_else(results.is_valid(), *alike([results, values], type_))
        return results

    return Plan(type_, kernel, takes_verbatim=True)


@function(Group.OTHERS, "IFNULL", [ANYTHING, ANYTHING], "type of `a`")
def ifnull(a: Argument, b: Argument) -> Plan:
    """COALESCE of two values."""
    return coalesce(a, b)


@function(Group.OTHERS, "NULLIF", [ANYTHING, ANYTHING], "type of `a`")
def nullif(a: Argument, b: Argument) -> Plan:
    """Null if the two are equal, and otherwise `a`. Values of different types are never equal here, not even numbers:
    for a bigint, write `NULLIF(n, CAST(0 AS BIGINT))`."""
    if a.type.kind is not b.type.kind:
        if NULL not in (a.type, b.type):
            log.warning("%s: in NULLIF, %s never equals %s; CAST this to the type of the other", b.at, a.type, b.type)
        return Plan(a.type, lambda values, _: values, takes_verbatim=True)
    are_equal = comparisons.test_of("=", a, b)
    return Plan(a.type, lambda values, others: _null_where(are_equal(values, others), values))


def _null_where(is_hidden: Values, values: pa.Array) -> pa.Array:
    return pc.if_else(is_hidden, pa.scalar(None, values.type), values)


@function(
    Group.OTHERS, "MULTI_IF", [ANYTHING] * 3, "as CASE", is_case=True, written="MULTI_IF(condition, value, .., last)"
)
def multi_if(condition: Argument, value: Argument, *rest: Argument) -> None:
    """The value after the first condition that holds, or the last value if none does."""


@function(Group.OTHERS, "ARRAY", [ANYTHING], "array", required=0)
def array(*value: Argument) -> Plan:
    """An array of these values, nulls included. Integers and floats take the widest of their types, and booleans stay
    booleans. Any other values, or a mixture, become strings."""
    element = _element_type(value)
    converters = [casts.implicit(argument, element).kernel for argument in value]

    def kernel(*values: Values) -> Values:
        if not values:
            return pa.scalar([], pa.list_(arrow_type(element)))
        columns = arrays(*(on_array(convert, some) for convert, some in zip(converters, values, strict=True)))
        reserve(sum(column.nbytes for column in columns), len(columns[0]))
        return side_by_side(columns)

    return Plan(array_of(element), kernel, takes_verbatim=True)


def _element_type(values: Sequence[Argument]) -> DataType:
    kinds = {value.type.kind for value in values} - {Kind.NULL}
    return common_type(values) if kinds and (kinds <= INTEGERS | FLOATS or kinds == {Kind.BOOLEAN}) else STRING


@function(Group.OTHERS, "ARRAY_MAX", [_AN_ARRAY], "type of an element")
def array_max(a: Argument) -> Plan:
    """The greatest number or string. Nulls are skipped, and an empty array gives null."""
    return _first_in_order(a, "descending")


@function(Group.OTHERS, "ARRAY_MIN", [_AN_ARRAY], "type of an element")
def array_min(a: Argument) -> Plan:
    """As ARRAY_MAX, but the least."""
    return _first_in_order(a, "ascending")


def _first_in_order(a: Argument, direction: str) -> Plan:
    element = a.type.children[0]
    if element.kind not in (*NUMBERS, Kind.STRING) or (element.kind is Kind.DECIMAL and element.precision is None):
        raise a.error(f"elements of type {element} have no order here", "use an array of strings or of sized numbers")

    def kernel(lists: pa.Array) -> pa.Array:
        lengths, items = pc.list_value_length(lists).fill_null(0), pc.list_flatten(lists)
        pairs = pa.record_batch({"row": parents_of(lengths), "item": items})
        order = pc.sort_indices(pairs, [("row", "ascending"), ("item", direction)])
        starts = _null_where(pc.equal(lengths, 0), pc.subtract(pc.cumulative_sum(lengths), lengths))
        return items.take(order.take(starts))

    return Plan(element, kernel)
