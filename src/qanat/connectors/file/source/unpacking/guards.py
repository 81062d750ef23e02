"""What is refused: content that is damaged, packed in another way than the options say, or too large."""

from __future__ import annotations

import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from qanat.connectors.file.source.options import FileTable
from qanat.connectors.formats import Format
from qanat.connectors.formats.compression import LZOP_MAGIC, BadLzop
from qanat.model.errors import JobError

MOST_MEMBERS = 100_000
RATIO_FREE_BYTES = 100 << 20
HEAD_BYTES = 512

_SIGNATURES = {
    "gz": rb"\x1f\x8b\x08",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "tar": rb".{257}ustar(\x00|  \x00)",
    "lzo": re.escape(LZOP_MAGIC),
    "bzip2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "7z": rb"7z\xbc\xaf\x27\x1c",
}
_ANY_SIGNATURE = re.compile(b"|".join(b"(?P<_%b>%b)" % (k.encode(), v) for k, v in _SIGNATURES.items()), re.DOTALL)


@dataclass(frozen=True)
class Limits:
    name: str
    options: FileTable

    def check_size(self, unpacked_bytes: int, packed_bytes: int) -> None:
        if unpacked_bytes > (most := self.options.max_unpacked_bytes):
            cause = f"it unpacks to more than the limit of {most:,} bytes"
            raise JobError(cause, at=self.name, fix="if you trust it, raise max_unpacked_bytes")
        if unpacked_bytes > max(RATIO_FREE_BYTES, (ratio := self.options.max_unpacked_ratio) * packed_bytes):
            cause = f"it unpacks to more than the limit of {ratio:,} times its size"
            raise JobError(cause, at=self.name, fix="if you trust it, raise max_unpacked_ratio")

    def check_members(self, count: int) -> None:
        if count > MOST_MEMBERS:
            cause = f"it has more than the limit of {MOST_MEMBERS:,} members"
            raise JobError(cause, at=self.name, fix="unpack it, or divide it into several archives")


@contextmanager
def explaining_damage(name: str, place_reached: Callable[[], str] | None = None) -> Iterator[None]:
    """A cut is met where it is. Other damage may show only much later, so no line is given for it."""
    fix = "get a whole copy of it"
    try:
        yield
    except EOFError:
        at = place_reached() if place_reached else name
        raise JobError("it is cut short", at=at, fix=fix, code="COMMON-01") from None
    except (BadLzop, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        raise JobError(f"it is damaged or cut short: {error}", at=name, fix=fix, code="COMMON-01") from None


def packing_of(head: bytes) -> str | None:
    found = _ANY_SIGNATURE.match(head)
    return found.lastgroup.removeprefix("_") if found and found.lastgroup else None


def require_plain(head: bytes, name: str, format_: Format | None) -> None:
    packing = packing_of(head)
    is_workbook = packing == "zip" and format_ is Format.EXCEL and not name.lower().endswith(".zip")
    if packing and not is_workbook:
        raise JobError(f"it is a {packing} file, not plain {format_}", at=name, fix=_way_to_read(packing, name))


def require_packing(head: bytes, name: str, expected: str) -> None:
    packing = packing_of(head)
    if packing == expected or (packing is None and expected == "tar"):  # The oldest tar files have no signature.
        return
    if packing:
        raise JobError(f"it is a {packing} file, not a {expected} file", at=name, fix=_way_to_read(packing, name))
    option = "compress_codec" if expected == "lzo" else "archive_compress_codec"
    fix = f"remove {option}, or leave this file out with file_filter_pattern"
    raise JobError(f"it is not a {expected} file", at=name, fix=fix)


def _way_to_read(packing: str, name: str) -> str:
    if name.lower().endswith(".xlsx") and packing == "zip":
        return "it is a workbook, so set file_format_type = excel"
    if name.lower().endswith((".tar.gz", ".tgz")) and packing in ("gz", "tar"):
        return "set archive_compress_codec = tar_gz"
    if packing == "lzo":
        return "set compress_codec = lzo"
    if packing in ("gz", "zip", "tar"):
        also = ", or tar_gz if it is compressed" if packing == "tar" else ""
        return f"set archive_compress_codec = {packing}{also}"
    return "unpack it first; archive_compress_codec takes zip, tar, tar_gz and gz"
