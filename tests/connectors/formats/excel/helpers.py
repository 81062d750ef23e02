import io
import zipfile

import openpyxl

from tests.connectors.formats.xml.helpers import InMemory

EXCEL = InMemory("excel", "in.xlsx")
SHEET, STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"


def saved(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def xlsx(*rows):
    return saved(book_of(*rows))


def with_parts(data, parts):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(stream := io.BytesIO(), "w", 8, True, 1) as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | parts).items():
            new.writestr(name, content)
    return stream.getvalue()


def by_hand(rows, strings="", *formats):
    """A workbook around the XML of its rows and shared strings. Styles count from 1 through these number formats."""
    book = book_of(["x", *formats])
    for place, code in enumerate(formats, 2):
        book.active.cell(1, place).number_format = code
    data = saved(book)
    sheet = f'<worksheet><dimension ref="A1:XFD1048576"/><sheetData>{rows}</sheetData></worksheet>'
    link = f'<Relationship Id="shared" Type="a/sharedStrings" Target="/{STRINGS}"/></Relationships>'
    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        links = parts.read(name := "xl/_rels/workbook.xml.rels").decode().replace("</Relationships>", link)
    return with_parts(data, {SHEET: sheet, STRINGS: f"<sst>{strings}</sst>", name: links})


def one_cell(stored, code=None):
    return by_hand(f'<row><c s="{int(bool(code))}"><v>{stored}</v></c></row>', "", *filter(None, [code]))
