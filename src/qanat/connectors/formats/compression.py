"""`compress_codec = lzo`: LZO blocks in the container of the `lzop` program."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, BinaryIO, cast

from lzallright import LZOCompressor, LZOError

from qanat.connectors.formats.options import Codec

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

LZOP_MAGIC = b"\x89LZO\x00\r\n\x1a\n"
_BLOCK_BYTES = 256 << 10
"""As lzop and Hadoop write them."""
_MOST_BLOCK_BYTES = 4 << 20

_FIRST_MODERN_VERSION = 0x0940
_LZO1X_METHODS = (1, 2, 3)
_ADLER32_OF_DATA, _ADLER32_OF_PACKED, _CRC32_OF_DATA, _CRC32_OF_PACKED = 0x1, 0x2, 0x100, 0x200
_HAS_EXTRA_FIELD, _IS_MULTIPART, _HAS_FILTER, _CRC32_OF_HEADER = 0x40, 0x400, 0x800, 0x1000

_Checksum = Callable[[bytes], int]


class BadLzop(ValueError):
    """The content is damaged. Content that is cut short raises `EOFError`."""


def compressing(stream: BinaryIO, codec: Codec) -> BinaryIO:
    """Closing the result ends the container, and never closes `stream`."""
    assert codec in (Codec.NONE, Codec.LZO), "the other codecs are inside Parquet and ORC"
    return cast(BinaryIO, _LzopWriter(stream) if codec is Codec.LZO else _Writer(stream))


def lzop_blocks(stream: BinaryIO) -> Iterator[bytes]:
    """The content, with every checksum verified. Containers may follow one another."""
    while magic := stream.read(len(LZOP_MAGIC)):
        if magic != LZOP_MAGIC:
            raise BadLzop("something else follows its last block")
        flags = _read_header(stream)
        of_data = _checksums(flags, _ADLER32_OF_DATA, _CRC32_OF_DATA)
        of_packed = _checksums(flags, _ADLER32_OF_PACKED, _CRC32_OF_PACKED)
        while size := _number(stream):
            yield _read_block(stream, size, of_data, of_packed)


class _Writer(io.BufferedIOBase):
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._bytes_taken = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._bytes_taken

    def write(self, data: ReadableBuffer, /) -> int:
        view = memoryview(data)
        if view.nbytes:
            self._take(view.cast("B"))
        self._bytes_taken += view.nbytes
        return view.nbytes

    def _take(self, data: memoryview) -> None:
        self._stream.write(data)

    def __del__(self) -> None:
        """A file that was abandoned must not be given an ending."""


class _LzopWriter(_Writer):
    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        self._compressor = LZOCompressor()
        self._waiting = bytearray()
        # Versions old enough for Hadoop's readers, LZO1X-1 at level 5, and no time or name.
        header = struct.pack(
            ">HHHBBIIQB", 0x1010, 0x2050, _FIRST_MODERN_VERSION, 1, 5, _ADLER32_OF_DATA, 0o100644, 0, 0
        )
        stream.write(LZOP_MAGIC + header + zlib.adler32(header).to_bytes(4))

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._write_block()
            self._stream.write(bytes(4))

    def _take(self, data: memoryview) -> None:
        while data:
            room = _BLOCK_BYTES - len(self._waiting)
            self._waiting += data[:room]
            data = data[room:]
            if len(self._waiting) == _BLOCK_BYTES:
                self._write_block()

    def _write_block(self) -> None:
        if data := bytes(self._waiting):
            packed = min(data, self._compressor.compress(data), key=len)
            self._stream.write(struct.pack(">III", len(data), len(packed), zlib.adler32(data)) + packed)
            self._waiting.clear()


def _read_header(stream: BinaryIO) -> int:
    """Returns its flags."""
    header = bytearray()

    def field(size: int) -> int:
        header.extend(data := _exactly(stream, size))
        return int.from_bytes(data)

    is_modern = field(2) >= _FIRST_MODERN_VERSION
    field(4 if is_modern else 2)  # More versions.
    method = field(1)
    field(1 if is_modern else 0)  # The level.
    flags = field(4)
    field(4 if flags & _HAS_FILTER else 0)
    field(12 if is_modern else 8)  # The mode and the time.
    field(field(1))  # The name.
    if _number(stream) != (zlib.crc32 if flags & _CRC32_OF_HEADER else zlib.adler32)(header):
        raise BadLzop("the checksum of its header is wrong")
    if method not in _LZO1X_METHODS or flags & (_HAS_FILTER | _IS_MULTIPART | _HAS_EXTRA_FIELD):
        raise BadLzop("it uses a method or filter other than lzop's default")
    return flags


def _read_block(stream: BinaryIO, size: int, of_data: list[_Checksum], of_packed: list[_Checksum]) -> bytes:
    packed_size = _number(stream)
    if not 0 < packed_size <= size <= _MOST_BLOCK_BYTES:
        raise BadLzop(f"a block claims to hold {size:,} bytes in {packed_size:,}")
    is_stored = packed_size == size
    data_sums = [(checksum, _number(stream)) for checksum in of_data]
    packed_sums = [] if is_stored else [(checksum, _number(stream)) for checksum in of_packed]
    packed = _verified(_exactly(stream, packed_size), packed_sums)
    try:
        data = packed if is_stored else LZOCompressor.decompress(packed, size)
    except LZOError:
        raise BadLzop("a block cannot be decompressed") from None
    if len(data) != size:
        raise BadLzop("a block does not have the size that it claims")
    return _verified(data, data_sums)


def _checksums(flags: int, adler32_flag: int, crc32_flag: int) -> list[_Checksum]:
    return [checksum for flag, checksum in ((adler32_flag, zlib.adler32), (crc32_flag, zlib.crc32)) if flags & flag]


def _verified(data: bytes, sums: list[tuple[_Checksum, int]]) -> bytes:
    if any(checksum(data) != expected for checksum, expected in sums):
        raise BadLzop("the checksum of a block is wrong")
    return data


def _number(stream: BinaryIO) -> int:
    return int.from_bytes(_exactly(stream, 4))


def _exactly(stream: BinaryIO, size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise EOFError
    return data
