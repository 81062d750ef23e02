import pyarrow as pa
import pytest

from qanat.data.packets import Block, positions


def test_a_block_gives_its_values_and_refuses_one_that_overruns():
    block = Block(b"\0\2ab\0\1c", 2)
    assert block.number(positions([0, 4]), [0, 1]).to_pylist() == [2, 1]
    assert block.values(positions([2, 6]), positions([4, 7]), None).to_pylist() == [b"ab", b"c"]
    with pytest.raises(pa.ArrowInvalid):
        block.values(positions([2, 6]), positions([4, 8]), None)


def test_a_narrow_column_of_wide_rows_is_a_valid_array_that_never_took_the_room_of_the_block():
    rows, width = 1000, 4000
    block = Block(b"ab".ljust(width) * rows, rows)
    usual = pa.default_memory_pool()
    pa.set_memory_pool(watched := pa.proxy_memory_pool(usual))
    try:
        values = block.values(*(positions(range(at, rows * width, width)) for at in (0, 2)), None)
        values.validate(full=True)
        found = values.to_pylist()
        del values  # Before its pool.
    finally:
        pa.set_memory_pool(usual)
    assert found == [b"ab"] * rows
    assert 0 < watched.max_memory() < rows * width / 20
