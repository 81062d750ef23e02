"""Reads the workbooks of Excel 2003 and before. xlrd holds the file and one sheet, which has at most 65,536 rows."""

from __future__ import annotations

import io
from collections.abc import Iterator
from functools import cache
from typing import BinaryIO

from qanat.connectors.extras import needing
from qanat.connectors.formats.excel.sheet import SAVE_AS_XLSX, Cell, Row, Sheet, choose_sheet, kind_of_format
from qanat.model.errors import JobError

MOST_XLS_BYTES = 128 << 20

_ENCRYPTED_XLSX = "EncryptedPackage".encode("utf-16-le")


def open_xls(stream: BinaryIO, file: str, sheet_name: str | None, most_bytes: int) -> Sheet:
    if (size := stream.seek(0, io.SEEK_END)) > (limit := min(most_bytes, MOST_XLS_BYTES)):
        raise JobError(f"its {size:,} bytes pass the limit of {limit:,} for an .xls file", at=file, fix=SAVE_AS_XLSX)
    stream.seek(0)
    data = stream.read()
    with needing("excel", "reading an .xls workbook"):
        import xlrd

    try:
        book = xlrd.open_workbook_xls(
            file_contents=data, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        )
        sheet = book.sheet_by_index(choose_sheet(book.sheet_names(), sheet_name, file))
    except JobError:
        raise
    except Exception as error:  # Of a damaged file, xlrd lets out whatever its code runs into.
        if "encrypted" in str(error) or _ENCRYPTED_XLSX in data:
            raise JobError("the workbook is encrypted", at=file, fix="save it without a password") from None
        raise JobError("the workbook is damaged, or is another Office document", at=file, fix=SAVE_AS_XLSX) from None

    @cache
    def kind_of_style(style: int) -> Cell:
        number = book.xf_list[style].format_key if 0 <= style < len(book.xf_list) else 0
        return kind_of_format(number, getattr(book.format_map.get(number), "format_str", None))

    def rows() -> Iterator[Row]:
        for index in range(sheet.nrows):
            texts, kinds = {}, {}
            for column, (type_, value) in enumerate(zip(sheet.row_types(index), sheet.row_values(index), strict=True)):
                if type_ == xlrd.XL_CELL_TEXT:
                    texts[column] = value
                elif type_ in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                    texts[column] = repr(value)
                    kinds[column] = kind_of_style(sheet.cell_xf_index(index, column))
                elif type_ == xlrd.XL_CELL_BOOLEAN:
                    texts[column], kinds[column] = "true" if value else "false", Cell.BOOLEAN
                elif type_ == xlrd.XL_CELL_ERROR:
                    texts[column], kinds[column] = xlrd.error_text_from_code.get(value, "#N/A"), Cell.ERROR
            if size := sum(map(len, texts.values())):
                yield Row(index + 1, texts, kinds, size)

    return Sheet(file, sheet.name, bool(book.datemode), rows(), book.nsheets)
