"""The parts of a written workbook that do not depend on its rows."""

from __future__ import annotations

import re
from enum import IntEnum
from xml.sax.saxutils import quoteattr

from qanat.connectors.formats.excel.sheet import NULL_ROW_STYLE, Cell, kind_of_format
from qanat.connectors.formats.layout import Layout
from qanat.data.table import Table
from qanat.data.types import Kind

SHEET_PART = "xl/worksheets/sheet1.xml"
SHEET_END = "</sheetData></worksheet>"

_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f"{_SCHEMAS}/spreadsheetml/2006/main"
_RELATIONSHIPS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_FIRST_OWN_FORMAT, _TEXT_FORMAT = 164, 49
_PLAIN_PATTERN = re.compile(r"(?:yyyy|yy|M{1,4}|dd?|HH?|mm|ss|(?<=ss)\.S{1,3}|[-/.:, 年月日]|'T')++")
_WIDTHS = {Kind.DATE: 12, Kind.TIME: 13, Kind.TIMESTAMP: 24, Kind.BIGINT: 17, Kind.DECIMAL: 17}


class Style(IntEnum):
    GENERAL = 0
    TEXT = 1
    NULL_ROW = 2
    DATE = 3
    TIME = 4
    FINE_TIME = 5
    TIMESTAMP = 6
    FINE_TIMESTAMP = 7


def fixed_parts(sheet_name: str, layout: Layout) -> dict[str, str]:
    kinds = {"xl/workbook.xml": "sheet.main", SHEET_PART: "worksheet", "xl/styles.xml": "styles"}
    overrides = "".join(
        f'<Override PartName="/{part}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"/>'
        for part, kind in kinds.items()
    )
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{overrides}</Types>',
        "_rels/.rels": _links(officeDocument="xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONSHIPS}">'
        f'<sheets><sheet name={quoteattr(sheet_name)} sheetId="1" r:id="rId1"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _links(worksheet="worksheets/sheet1.xml", styles="styles.xml"),
        "xl/styles.xml": _styles(layout),
    }
    return {name: _DECLARATION + text for name, text in parts.items()}


def sheet_start(table: Table) -> str:
    """Excel shows a date that is wider than its column as ####."""
    widths = "".join(
        f'<col min="{place}" max="{place}" width="{_WIDTHS.get(column.type.kind, 12)}" customWidth="1"/>'
        for place, column in enumerate(table.columns, 1)
    )
    return f'{_DECLARATION}<worksheet xmlns="{_MAIN}"><cols>{widths}</cols><sheetData>'


def _links(**targets: str) -> str:
    links = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATIONSHIPS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'


def _styles(layout: Layout) -> str:
    """In the order of `Style`."""
    codes = [
        _code_of(layout.date_format, Cell.DATE, "yyyy-mm-dd"),
        _code_of(layout.time_format, Cell.TIME, "hh:mm:ss"),
        _code_of(layout.time_format, Cell.TIME, "hh:mm:ss.000"),
        _code_of(layout.datetime_format, Cell.DATE_AND_TIME, "yyyy-mm-dd hh:mm:ss"),
        _code_of(layout.datetime_format, Cell.DATE_AND_TIME, "yyyy-mm-dd hh:mm:ss.000"),
    ]
    numbers = {code: number for number, code in enumerate(dict.fromkeys(codes), _FIRST_OWN_FORMAT)}
    formats = "".join(f'<numFmt numFmtId="{number}" formatCode={quoteattr(code)}/>' for code, number in numbers.items())
    plain = 'fontId="0" fillId="0" borderId="0"'
    cells = "".join(
        f'<xf numFmtId="{number}" {plain} xfId="{int(style is Style.NULL_ROW)}" applyNumberFormat="1"/>'
        for style, number in zip(Style, (0, _TEXT_FORMAT, 0, *map(numbers.get, codes)), strict=True)
    )
    return (
        f'<styleSheet xmlns="{_MAIN}"><numFmts count="{len(numbers)}">{formats}</numFmts>'
        '<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>'
        '<fills count="2"><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills>'
        '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
        f'<cellStyleXfs count="2"><xf numFmtId="0" {plain}/><xf numFmtId="0" {plain}/></cellStyleXfs>'
        f'<cellXfs count="{len(Style)}">{cells}</cellXfs>'
        '<cellStyles count="2"><cellStyle name="Normal" xfId="0" builtinId="0"/>'
        f'<cellStyle name="{NULL_ROW_STYLE}" xfId="1"/></cellStyles></styleSheet>'
    )


def _code_of(pattern: str | None, kind: Cell, default: str) -> str:
    """Excel's number format for a Java pattern, if it has one. It changes only how a value is shown."""
    if not pattern or not _PLAIN_PATTERN.fullmatch(pattern):
        return default
    code = re.sub("'t'|[年月日]", lambda sign: f'"{sign[0].strip(chr(39)).upper()}"', pattern.replace("S", "0").lower())
    return code if kind_of_format(0, code) is kind else default
