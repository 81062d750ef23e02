"""Parquet's old timestamps: 8 bytes of nanoseconds since midnight, and 4 of the Julian day.

No unit of Arrow's holds both their range and their precision, so they are read in two units.
"""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.columnar.arrays import BadValue, leaves, nanosecond_texts, refuse

_DAY_MICROSECONDS = 86_400_000_000
_JULIAN_1970 = 2_440_588
_LAST_JULIAN_DAY = 100_000_000  # A little short of where microseconds overflow.


def exact(microseconds: pa.Array, nanoseconds: pa.Array) -> pa.Array:
    """One column from its two readings. The first is cut, and the second wraps round outside 1677 to 2262."""
    for coarse, fine in zip(leaves(microseconds), leaves(nanoseconds), strict=True):
        if coarse.type == fine.type:
            continue
        # This product wraps round in the same way, so the difference is right in any year.
        rest = pc.subtract(fine.view(pa.int64()), pc.multiply(coarse.view(pa.int64()), 1000))
        if not pc.any(pc.not_equal(rest, 0)).as_py():
            continue
        if pc.any(pc.or_(pc.less(rest, 0), pc.greater(rest, 999))).as_py():
            raise BadValue(None, "an INT96 value is no timestamp")
        if pa.types.is_nested(microseconds.type):
            cause = "a timestamp has more than the 6 digits after the second that an array, map or row holds"
            raise BadValue(None, cause, "leave the column out with read_columns")
        return nanosecond_texts(coarse, rest)
    return microseconds


def timestamps_of(values: pa.Array) -> pa.Array:
    """What Arrow will write as these very bytes."""
    fix = "take the column out of parquet_avro_write_fixed_as_int96"
    refuse(pc.not_equal(pc.binary_length(values), 12), values, "does not have the 12 bytes of an INT96", fix)
    nanoseconds = pc.binary_slice(values, 0, 8).cast(pa.binary(8)).view(pa.int64())
    days = pc.binary_slice(values, 8, 12).cast(pa.binary(4)).view(pa.uint32()).cast(pa.int64())
    clock = pc.divide(nanoseconds, 1000)
    is_in_range = pc.and_(pc.greater_equal(clock, 0), pc.less(clock, _DAY_MICROSECONDS))
    is_in_range = pc.and_(is_in_range, pc.less_equal(days, _LAST_JULIAN_DAY))
    is_whole = pc.equal(pc.multiply(clock, 1000), nanoseconds)
    refuse(pc.invert(pc.and_(is_in_range, is_whole)), values, "is no INT96 timestamp in whole microseconds", fix)
    return pc.add(pc.multiply(pc.subtract(days, _JULIAN_1970), _DAY_MICROSECONDS), clock).view(pa.timestamp("us"))
