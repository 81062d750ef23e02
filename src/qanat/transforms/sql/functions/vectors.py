"""Functions of vectors. As in Zeta, elements are multiplied as floats and the products are added as doubles."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from qanat.data.lists import offsets_of, parents_of, side_by_side, with_items
from qanat.data.piecewise import by_case
from qanat.data.types import NUMBERS, DataType, Kind
from qanat.transforms.sql.functions.settings import Kernel, in_groups, nulls, with_settings
from qanat.transforms.sql.functions.table import AS_BIGINT, TEXT, Group, Takes, function
from qanat.transforms.sql.java_random import JavaRandom
from qanat.transforms.sql.plans import DOUBLE, INT, Argument, Plan
from qanat.transforms.sql.values import BadValue, arrays, refuse, reserve

_FLOAT_VECTOR = DataType(Kind.FLOAT_VECTOR)
_DENSE = pa.list_(pa.float32())
_VECTOR = Takes(
    "a vector of floats or an array of numbers",
    frozenset({Kind.FLOAT_VECTOR, Kind.FLOAT16_VECTOR, Kind.BFLOAT16_VECTOR, Kind.SPARSE_FLOAT_VECTOR, Kind.ARRAY}),
    _FLOAT_VECTOR,
)
_PROJECTION_SEED = 42
_MAX_MATRIX_CELLS = 1 << 22


def _plan(type_: DataType, kernel: Kernel, *vectors: Argument) -> Plan:
    """The kernel gets each vector as a list of floats, and then any other operands."""
    for vector in vectors:
        if vector.type.kind is Kind.ARRAY and vector.type.children[0].kind not in NUMBERS:
            raise vector.error(f"a vector holds numbers, not {vector.type.children[0]}")
    count = len(vectors)
    return Plan(type_, lambda *values: kernel(*map(_dense, arrays(*values[:count])), *values[count:]))


def _dense(vectors: pa.Array) -> pa.Array:
    if pa.types.is_map(vectors.type):
        vectors = _filled_out(vectors)
    items = pc.list_flatten(vectors)
    if items.null_count:
        raise BadValue("a vector has a null element", _rows_of_items(vectors).filter(items.is_null())[0].as_py())
    return with_items(vectors, items.cast(pa.float32(), safe=False))


def _filled_out(sparse: pa.Array) -> pa.Array:
    """A sparse vector ends at its highest index."""
    vectors = [None if entries is None else dict(entries) for entries in sparse.to_pylist()]
    refuse(pa.array([min(vector or [0]) < 0 for vector in vectors]), "a sparse vector has a negative index")
    lengths = [max(vector or [-1]) + 1 for vector in vectors]
    reserve(32 * sum(lengths), len(vectors))
    pairs = zip(vectors, lengths, strict=True)
    return pa.array([None if v is None else [v.get(i, 0.0) for i in range(length)] for v, length in pairs], _DENSE)


def _rows_of_items(vectors: pa.Array) -> pa.Array:
    return parents_of(pc.list_value_length(vectors).fill_null(0))


def _sums(vectors: pa.Array, terms: pa.Array) -> pa.Array:
    """For each vector, the sum of its elements' terms."""
    doubles = memoryview(pa.concat_arrays([terms.cast(pa.float64())]).buffers()[1] or b"").cast("B")
    doubles = doubles[: 8 * len(terms)].cast("d")  # type: ignore[assignment]
    add = sum if pc.is_finite(terms).false_count else math.fsum  # fsum raises for opposite infinities.
    sums = [add(doubles[start:end]) for start, end in pairwise(offsets_of(vectors).to_pylist())]
    return pc.if_else(vectors.is_valid(), pa.array(sums, pa.float64()), None)


def _paired(v: pa.Array, w: pa.Array, term: Callable[[pa.Array, pa.Array], pa.Array]) -> pa.Array:
    lengths = pc.list_value_length(v), pc.list_value_length(w)
    refuse(pc.not_equal(*lengths), "the vectors have different numbers of dimensions")
    if v.null_count or w.null_count:
        is_null, null = pc.or_(v.is_null(), w.is_null()), pa.scalar(None, _DENSE)
        v, w = pc.if_else(is_null, null, v), pc.if_else(is_null, null, w)
    return _sums(v, term(pc.list_flatten(v), pc.list_flatten(w)))


def _norms(v: pa.Array) -> pa.Array:
    return pc.sqrt(_paired(v, v, pc.multiply))


@function(Group.VECTORS, "VECTOR_DIMS", [_VECTOR], "int")
def vector_dims(v: Argument) -> Plan:
    """The number of its elements. A sparse vector ends at its highest index."""
    return _plan(INT, pc.list_value_length, v)


@function(Group.VECTORS, "VECTOR_NORM", [_VECTOR], "double")
def vector_norm(v: Argument) -> Plan:
    """Its Euclidean length."""
    return _plan(DOUBLE, _norms, v)


@function(Group.VECTORS, "INNER_PRODUCT", [_VECTOR, _VECTOR], "double")
def inner_product(v: Argument, w: Argument) -> Plan:
    """The sum of the elements' products. Here and in the distances, vectors of different sizes are an error."""
    return _plan(DOUBLE, partial(_paired, term=pc.multiply), v, w)


@function(Group.VECTORS, "L1_DISTANCE", [_VECTOR, _VECTOR], "double")
def l1_distance(v: Argument, w: Argument) -> Plan:
    """The Manhattan distance."""
    return _plan(DOUBLE, partial(_paired, term=lambda a, b: pc.abs(pc.subtract(a, b))), v, w)


@function(Group.VECTORS, "L2_DISTANCE", [_VECTOR, _VECTOR], "double")
def l2_distance(v: Argument, w: Argument) -> Plan:
    """The Euclidean distance."""

    def squared_difference(a: pa.Array, b: pa.Array) -> pa.Array:
        difference = pc.subtract(a, b).cast(pa.float64())
        return pc.multiply(difference, difference)

    return _plan(DOUBLE, lambda a, b: pc.sqrt(_paired(a, b, squared_difference)), v, w)


@function(Group.VECTORS, "COSINE_DISTANCE", [_VECTOR, _VECTOR], "double")
def cosine_distance(v: Argument, w: Argument) -> Plan:
    """1 minus the cosine of the angle between them. It is 1 if either has no length."""

    def kernel(a: pa.Array, b: pa.Array) -> pa.Array:
        products, lengths = _paired(a, b, pc.multiply), pc.multiply(_norms(a), _norms(b))
        return pc.if_else(pc.equal(lengths, 0.0), 1.0, pc.subtract(1.0, pc.divide(products, lengths)))

    return _plan(DOUBLE, kernel, v, w)


@function(Group.VECTORS, "VECTOR_NORMALIZE", [_VECTOR], "float_vector")
def vector_normalize(v: Argument) -> Plan:
    """The vector of length 1 in its direction. One with no length stays as it is."""

    def kernel(vectors: pa.Array) -> pa.Array:
        norms = _norms(vectors)
        divisors = pc.if_else(pc.equal(norms, 0.0), 1.0, norms).take(_rows_of_items(vectors))
        return with_items(vectors, pc.divide(pc.list_flatten(vectors), divisors).cast(pa.float32()))

    return _plan(_FLOAT_VECTOR, kernel, v)


def _gaussian(random: JavaRandom, dims: int) -> float:
    return random.next_gaussian() * math.sqrt(1 / dims)


def _sparse(random: JavaRandom, dims: int) -> float:
    drawn = random.next_double()
    return math.sqrt(3) * (1 if drawn < 1 / 6 else -1 if drawn < 2 / 6 else 0)


_PROJECTIONS = {"RANDOM_PROJECTION": _gaussian, "SPARSE_RANDOM_PROJECTION": _sparse}


@function(Group.VECTORS, "VECTOR_REDUCE", [_VECTOR, AS_BIGINT, TEXT], "float_vector")
def vector_reduce(v: Argument, dims: Argument, method: Argument) -> Plan:
    """With at most `dims` elements, by `'TRUNCATE'`, `'RANDOM_PROJECTION'` or `'SPARSE_RANDOM_PROJECTION'`.
    Every row of every run is projected by the same matrix, which has at most 4,194,304 cells."""
    return _plan(_FLOAT_VECTOR, with_settings(_reducing, dims, method), v)


def _reducing(dims: int | None, method: str | None) -> Kernel:
    if dims is None or method is None:
        return nulls(_DENSE)
    if (name := method.upper()) not in ("TRUNCATE", *_PROJECTIONS):
        raise BadValue(f"there is no method {method!r}", fix=f"use TRUNCATE, {' or '.join(_PROJECTIONS)}")
    if dims < 1:
        raise BadValue("a vector needs at least one dimension")

    def shorten(vectors: pa.Array) -> pa.Array:
        if name == "TRUNCATE":
            return pc.list_slice(vectors, 0, dims)
        return in_groups(lambda size: partial(_projected, name, size, dims), (vectors,), (vectors.value_lengths(),))

    return lambda vectors: by_case(pc.greater(vectors.value_lengths(), dims), vectors, shorten, lambda short: short)


def _projected(method: str, size: int, dims: int, vectors: pa.Array) -> pa.Array:
    count, items = len(vectors), pc.list_flatten(vectors)
    sums = [
        _sums(vectors, pc.multiply(items, pa.concat_arrays([weights] * count))).cast(pa.float32())
        for weights in _matrix(method, size, dims)
    ]
    return side_by_side(sums)


@lru_cache(maxsize=4)
def _matrix(method: str, size: int, dims: int) -> list[pa.Array]:
    if size * dims > _MAX_MATRIX_CELLS:
        raise BadValue(f"the projection needs a matrix of more than {_MAX_MATRIX_CELLS:,} cells", fix="use TRUNCATE")
    random, draw = JavaRandom(_PROJECTION_SEED), _PROJECTIONS[method]
    return [pa.array([draw(random, dims) for _ in range(size)], pa.float32()) for _ in range(dims)]
