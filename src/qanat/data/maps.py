"""Most of Arrow's kernels take no maps."""

import pyarrow as pa


def as_lists(values: pa.Array) -> pa.Array:
    """A map as a list of its entries. Arrow's own cast and view of a slice leave fields of the null type too short."""
    if not pa.types.is_map(values.type):
        return values
    type_, buffers = pa.list_(values.type.field(0)), values.buffers()[:2]
    return pa.Array.from_buffers(type_, len(values), buffers, values.null_count, values.offset, [values.values])
