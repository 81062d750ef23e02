import io
import random
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qanat.connectors.formats.compression import LZOP_MAGIC, BadLzop, compressing, lzop_blocks
from qanat.connectors.formats.options import Codec

HEADER_BYTES = 38


def packed(*writes):
    stream = io.BytesIO()
    with compressing(stream, Codec.LZO) as packing:
        for data in writes:
            packing.write(data)
    return stream.getvalue()


def unpacked(data):
    return b"".join(lzop_blocks(io.BytesIO(data)))


@given(st.lists(st.tuples(st.binary(max_size=20), st.sampled_from([1, 7, 20_000])), max_size=4))
def test_what_is_written_is_read_back(repeats):
    writes = [data * times for data, times in repeats]

    assert unpacked(packed(*writes)) == b"".join(writes)


def test_blocks_have_the_size_that_hadoop_reads_and_grow_only_by_their_headers():
    noise = random.Random(1).randbytes(600_000)

    assert list(map(len, lzop_blocks(io.BytesIO(packed(noise))))) == [262_144, 262_144, 75_712]
    assert len(packed(noise)) == HEADER_BYTES + len(noise) + 3 * 12 + 4
    assert len(packed(bytes(600_000))) < 5000


def test_containers_may_follow_one_another_but_nothing_else_may():
    assert unpacked(packed(b"a") + packed() + packed(b"b")) == b"ab"
    with pytest.raises(BadLzop, match="something else follows"):
        unpacked(packed(b"a") + b"junk")


def test_a_named_file_with_crc32_checksums_is_read():
    header = struct.pack(">HHHBBIIQB", 0x1040, 0x20A0, 0x0940, 1, 5, 0x1100, 0o100644, 0, 5) + b"a.txt"
    block = struct.pack(">III", 2, 2, zlib.crc32(b"hi")) + b"hi"

    assert unpacked(LZOP_MAGIC + header + zlib.crc32(header).to_bytes(4) + block + bytes(4)) == b"hi"


def test_no_cut_and_no_changed_byte_passes():
    whole = packed(b"some words, " * 20)

    for place in range(1, len(whole)):
        with pytest.raises((BadLzop, EOFError)):
            unpacked(whole[:place])
        with pytest.raises((BadLzop, EOFError)):
            unpacked(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])


def test_a_block_that_claims_a_huge_size_is_refused_unread():
    with pytest.raises(BadLzop, match="claims to hold 4,294,967,295 bytes in 10"):
        unpacked(packed()[:HEADER_BYTES] + struct.pack(">II", 0xFFFFFFFF, 10))


def test_an_abandoned_file_gets_no_ending():
    stream = io.BytesIO()
    compressing(stream, Codec.LZO).write(b"half")

    with pytest.raises(EOFError):
        unpacked(stream.getvalue())


@pytest.mark.parametrize("codec", [Codec.NONE, Codec.LZO])
def test_a_writer_counts_what_it_was_given_and_leaves_its_stream_open(codec):
    stream = io.BytesIO()

    with compressing(stream, codec) as packing:
        packing.write(memoryview(b"abcd").cast("I"))
        assert packing.tell() == 4

    assert not stream.closed
