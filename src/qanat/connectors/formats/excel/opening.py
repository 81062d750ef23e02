"""Opens a workbook by what it holds, whatever its name says."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from qanat.connectors.formats.contract import InputFile
from qanat.connectors.formats.excel.sheet import SAVE_AS_XLSX, Sheet
from qanat.connectors.formats.excel.xlsx import open_xlsx
from qanat.connectors.formats.options import Reading
from qanat.model.errors import JobError

_ZIP = b"PK"
_OLD_WORKBOOKS = (b"\xd0\xcf\x11\xe0", b"\x09\x00", b"\x09\x02", b"\x09\x04", b"\x09\x08")
_HEAD_BYTES = 2048
_HTML = re.compile(rb"<(?:!doctype html|html|table|meta|body)|mime-version:", re.IGNORECASE)


@contextmanager
def open_sheet(file: InputFile, options: Reading) -> Iterator[Sheet]:
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
        stream.seek(0)
        if head.startswith(_ZIP) and b"\0" in head:
            yield open_xlsx(stream, file.name, options.sheet_name, options.max_unpacked_bytes)
        elif head.startswith(_OLD_WORKBOOKS) and b"\0\0" in head:
            from qanat.connectors.formats.excel.xls import open_xls

            yield open_xls(stream, file.name, options.sheet_name, options.max_unpacked_bytes)
        else:
            raise _foreign(file.name, head)


def _foreign(file: str, head: bytes) -> JobError:
    text = head.removeprefix(b"\xef\xbb\xbf")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = head.decode("utf-16", "ignore").encode()
    if file.rpartition("/")[2].startswith("~$"):
        fix = 'close the workbook, or set file_filter_pattern = "[^~].*"'
        return JobError("this is the lock that Excel keeps beside an open workbook", at=file, fix=fix)
    if _HTML.search(text):
        return JobError("this is an HTML page, not a workbook", at=file, fix=SAVE_AS_XLSX)
    if text.lstrip().startswith(b"<"):
        return JobError("this is XML, such as an Excel 2003 XML file, and not a workbook", at=file, fix=SAVE_AS_XLSX)
    if text and b"\0" not in text:
        return JobError("this is text, such as CSV, and not a workbook", at=file, fix='set file_format_type = "csv"')
    return JobError("this is not an .xlsx or .xls workbook", at=file, fix="leave it out with file_filter_pattern")
