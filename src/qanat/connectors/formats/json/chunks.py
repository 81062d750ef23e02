"""Cuts a file into runs of whole rows."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from qanat.connectors.formats.json.scanning import MOST_ROW_BYTES, TOO_LONG, BadJson, Record, Scanner
from qanat.connectors.formats.layout import Layout
from qanat.data.batch import BATCH_BYTES

_HEAD_BYTES = 1 << 20
_NO_PLAIN_LINE_ENDS = ("utf-16", "utf-32", "utf-7", "iso2022", "hz")
_LINE_IS_NO_OBJECT = rb"[^} \t\r\n][ \t\r]*(?:\n|$)|(?:^|\n)[ \t\r]*[^{ \t\r\n]"
_LIKE_A_ROW = re.compile(r"^\{.*[^,\s][ \t\r]*$", re.MULTILINE)
_FILLED_LINE = re.compile(r"^.*\S", re.MULTILINE)
_MARK_BAD_BYTES = "qanat.json"
_BAD_BYTE = re.compile("[\udc00-\udcff]")
_ENCODING_FIX = "set `encoding` to the file's character set, such as gbk, windows-1252 or UTF-16"


def _mark(error: UnicodeError) -> tuple[str, int]:
    """No character set decodes to half of a surrogate pair, so one can stand for a bad byte until its row is known."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_MARK_BAD_BYTES, _mark)


@dataclass(frozen=True)
class Lines:
    """No value may run on from one of these to the next."""

    data: bytes
    first_line: int
    encoding: str = "UTF-8"

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, part: slice) -> Lines:
        return Lines(b"\n".join(self._lines[part]), self.first_line + (part.start or 0), self.encoding)

    @cached_property
    def _lines(self) -> list[bytes]:
        return self.data.split(b"\n")

    @property
    def text(self) -> str:
        return self.data.decode(self.encoding, "backslashreplace").removeprefix("\ufeff").removesuffix("\r")

    def objects(self) -> bytes | None:
        """The rows as a run of objects in UTF-8, if each line starts and ends as an object does."""
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        data = self.data if is_utf8 else _decoded(self.data, self.encoding, self.first_line).encode()
        data = data.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n")
        if data.startswith(b"{") and data.endswith(b"}") and data.count(b"\n") == data.count(b"}\n{"):
            return data
        return None if pc.match_substring_regex(pa.scalar(data), _LINE_IS_NO_OBJECT).as_py() else data

    def records(self) -> Iterator[Record]:
        for number, line in enumerate(_decoded(self.data, self.encoding, self.first_line).split("\n"), self.first_line):
            yield from Scanner([line], number)

    def several(self) -> Records | None:
        """The rows of one line, if it is sound JSON and has more than one, as an array may."""
        try:
            found = list(Scanner([self.data.decode(self.encoding, _MARK_BAD_BYTES)], self.first_line))
        except BadJson:
            return None
        return Records(found, self.encoding) if len(found) > 1 else None


@dataclass(frozen=True)
class Records:
    found: list[Record]
    encoding: str

    def __len__(self) -> int:
        return len(self.found)

    def __getitem__(self, part: slice) -> Records:
        return Records(self.found[part], self.encoding)

    @property
    def first_line(self) -> int:
        return self.found[0].line

    @property
    def text(self) -> str:
        return _BAD_BYTE.sub(lambda mark: f"\\x{ord(mark[0]) & 0xFF:02x}", "\n".join(each.text for each in self.found))

    def objects(self) -> bytes | None:
        try:
            data = "\n".join(record.text for record in self.found).encode()
        except UnicodeEncodeError:
            record, mark = next((each, mark) for each in self.found if (mark := _BAD_BYTE.search(each.text)))
            raise _bad_byte(ord(mark[0]) & 0xFF, record.text[: mark.start()], self.encoding, record.line) from None
        return data if all(record.text.startswith("{") for record in self.found) else None

    def records(self) -> Iterator[Record]:
        return iter(self.found)


def has_a_value_a_line(stream: BinaryIO, layout: Layout) -> bool:
    """As its first line shows, or if that is broken, the others. Only then can a file be cut at any line's end."""
    name = codecs.lookup(layout.encoding).name
    if layout.row_delimiter.strip("\r\n") or name.startswith(_NO_PLAIN_LINE_ENDS) or "\n".encode(name)[-1:] != b"\n":
        return False
    data = stream.read(_HEAD_BYTES)
    head = data.decode(name, "replace").lstrip("\ufeff \t\r\n")
    line, ending, _ = head.partition("\n")
    if ending and _fault_in(line) is None:
        return True
    if _starts_a_document(head) or 2 * len(_LIKE_A_ROW.findall(head)) < len(_FILLED_LINE.findall(head)):
        return False
    fault = _fault_in(head)  # One in the last line may only be where this look ends.
    return fault is not None and (len(data) < _HEAD_BYTES or fault.line <= head.count("\n"))


def _fault_in(text: str) -> BadJson | None:
    try:
        for _ in Scanner([text]):
            pass
    except BadJson as fault:
        return fault
    return None


def _starts_a_document(text: str) -> bool:
    """With a sound row that is in an array, or has several lines."""
    try:
        return "\n" in next(iter(Scanner([text]))).text or text.startswith("[")
    except (BadJson, StopIteration):
        return False


def lines_of(stream: BinaryIO, size: int | None, encoding: str, most_rows: int) -> Iterator[Lines]:
    """The lines that start within the next `size` bytes. They are counted from here."""
    number = 1
    while data := stream.read(BATCH_BYTES if size is None else min(BATCH_BYTES, max(size, 0))):
        if not data.endswith(b"\n"):
            room = MOST_ROW_BYTES - (len(data) - data.rfind(b"\n") - 1)
            data += (rest := stream.readline(room + 1))
            if len(rest.removesuffix(b"\n")) > room:
                raise BadJson(number + data.count(b"\n"), TOO_LONG)
        size = None if size is None else size - len(data)
        count = data.count(b"\n")
        lines, step = (data.split(b"\n"), most_rows) if count > most_rows else ([data], 1)
        for start in range(0, len(lines), step):
            yield Lines(b"\n".join(lines[start : start + step]), number + start, encoding)
        number += count


def skip_to_a_line(stream: BinaryIO, start: int, end: int) -> int:
    """Moves to the first line that starts at or after `start`, and returns its position, or one past `end`."""
    position = stream.seek(start - 1)
    while position < end and (skipped := stream.readline(BATCH_BYTES)):
        position += len(skipped)
        if skipped.endswith(b"\n"):
            break
    return position


def records_of(stream: BinaryIO, layout: Layout, most_rows: int, marks_bad_bytes: bool = False) -> Iterator[Records]:
    found: list[Record] = []
    size = 0
    for record in Scanner(_blocks(stream, layout.encoding, marks_bad_bytes), delimiter=layout.row_delimiter):
        found.append(record)
        size += len(record.text)
        if size >= BATCH_BYTES or len(found) == most_rows:
            yield Records(found, layout.encoding)
            found, size = [], 0
    if found:
        yield Records(found, layout.encoding)


def _blocks(stream: BinaryIO, encoding: str, marks_bad_bytes: bool) -> Iterator[str]:
    decoder, line = codecs.getincrementaldecoder(encoding)(_MARK_BAD_BYTES if marks_bad_bytes else "strict"), 1
    while True:
        data = stream.read(_HEAD_BYTES)
        try:
            block = decoder.decode(data, final=not data)
        except UnicodeError as error:
            raise _undecodable(error, encoding, line) from None
        line += block.count("\n")
        yield block
        if not data:
            return


def _decoded(data: bytes, encoding: str, first_line: int) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise _undecodable(error, encoding, first_line) from None


def _undecodable(error: UnicodeError, encoding: str, first_line: int) -> BadJson:
    if not isinstance(error, UnicodeDecodeError):
        return BadJson(first_line, f"it is not {encoding}: {error}", _ENCODING_FIX)
    before = error.object[: error.start].decode(encoding, "replace")
    return _bad_byte(error.object[error.start], before, encoding, first_line)


def _bad_byte(byte: int, before: str, encoding: str, first_line: int) -> BadJson:
    start_of_line = before.rpartition("\n")[2][-30:]
    where = f"after {start_of_line!r}" if start_of_line else "at the start of the line"
    return BadJson(first_line + before.count("\n"), f"the byte 0x{byte:02X} {where} is not {encoding}", _ENCODING_FIX)
