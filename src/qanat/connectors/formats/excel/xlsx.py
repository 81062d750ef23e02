"""Reads a sheet of an .xlsx workbook as a stream. Only the cells that are there cost anything.

The libraries either hold the whole rectangle of a sheet, or cannot tell an error or a formula with no
result from a blank cell.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from qanat.connectors.formats.excel.package import Package
from qanat.connectors.formats.excel.sheet import (
    MOST_COLUMNS,
    NULL_ROW_STYLE,
    SAVE_AS_XLSX,
    Cell,
    Row,
    Sheet,
    choose_sheet,
    kind_of_format,
)
from qanat.connectors.formats.excel.strings import SharedStrings, unescaped
from qanat.connectors.formats.xml.parser import MOST_DEPTH, MOST_ROW_BYTES, LocalNames
from qanat.model.errors import JobError


@dataclass
class _Styles:
    kinds: dict[str, Cell] = field(default_factory=dict)
    """Of those that show a number as a date or a time."""
    of_null_rows: set[str] = field(default_factory=set)


class _ColumnNumbers(dict[str, int]):
    def __missing__(self, letters: str) -> int:
        number = 0
        for letter in letters[:4].upper():
            number = number * 26 + ord(letter) - ord("A") + 1
        if not (letters.isascii() and letters.isalpha() and number <= MOST_COLUMNS):
            raise KeyError(letters)
        self[letters] = number - 1
        return number - 1


def open_xlsx(stream: BinaryIO, file: str, sheet_name: str | None, most_bytes: int) -> Sheet:
    package = Package(stream, file, most_bytes)
    workbook = _workbook_part(package)
    links = package.links(workbook)
    names, parts, counts_from_1904 = [], [], False
    for path, element in package.elements(workbook, "sheets/sheet", "workbook/workbookPr"):
        if path == "workbook/workbookPr":
            counts_from_1904 = element.get("date1904") in ("1", "true")
        elif (link := links.get(element.get("id", ""))) is None:
            raise package.damaged("it lacks one of its sheets")
        elif link.kind == "worksheet":
            names.append(unescaped(element.get("name", "")))
            parts.append(link.part)
    chosen = choose_sheet(names, sheet_name, file)
    strings, styles = SharedStrings(), _Styles()
    others = dict(links.values())
    if others.get("sharedStrings", "") in package:
        strings.load(package, others["sharedStrings"])
    if "styles" in others:
        styles = _read_styles(package, others["styles"])
    return Sheet(file, names[chosen], counts_from_1904, _rows(package, parts[chosen], strings, styles), len(names))


def _workbook_part(package: Package) -> str:
    part = dict(package.links("").values()).get("officeDocument", "xl/workbook.xml")
    if part.endswith(".bin"):
        raise JobError("this is a binary .xlsb workbook, which is not supported", at=package.file, fix=SAVE_AS_XLSX)
    if "content.xml" in package:
        raise JobError("this is an OpenDocument file, which is not supported", at=package.file, fix=SAVE_AS_XLSX)
    if part not in package:
        fix = 'if it holds workbooks, set archive_compress_codec = "zip"'
        raise JobError("this is a zip archive, not a workbook", at=package.file, fix=fix)
    return part


def _read_styles(package: Package, part: str) -> _Styles:
    codes: dict[str, str] = {}
    formats: list[tuple[str, str]] = []
    parent_of_null_rows = None
    for path, element in package.elements(part, "numFmts/numFmt", "cellXfs/xf", "cellStyles/cellStyle"):
        number, parent = element.get("numFmtId", "0"), element.get("xfId", "0")
        if path == "numFmts/numFmt":
            codes[number] = element.get("formatCode", "")
        elif path == "cellXfs/xf":
            formats.append((number, parent))
        elif element.get("name") == NULL_ROW_STYLE:
            parent_of_null_rows = parent
    kinds = {
        number: kind_of_format(int(number) if number.isdecimal() and len(number) < 9 else 0, codes.get(number))
        for number in {number for number, _ in formats}
    }
    return _Styles(
        {str(index): kinds[number] for index, (number, _) in enumerate(formats) if kinds[number] is not Cell.NUMBER},
        {str(index) for index, (_, parent) in enumerate(formats) if parent == parent_of_null_rows},
    )


def _rows(package: Package, part: str, strings: SharedStrings, styles: _Styles) -> Iterator[Row]:
    """The handlers run for every element, so their state is in local variables, which are the quickest."""
    parser, local, columns = package.parser(part), LocalNames(), _ColumnNumbers()
    kind_of_style, plain_number = styles.kinds.get, Cell.NUMBER
    done: deque[tuple[int, dict[int, str], dict[int, Cell], dict[int, int], bool]] = deque()
    pieces: list[str] = []
    texts: dict[int, str] = {}
    kinds: dict[int, Cell] = {}
    shared: dict[int, int] = {}
    cell: dict[str, str] = {}
    value: str | None = None
    depth, number, column = 0, 0, -1
    in_row = is_null_row = has_formula = is_phonetic = False

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth, number, column, cell, value, has_formula, texts, kinds, shared, in_row, is_null_row, is_phonetic
        depth += 1
        if depth > MOST_DEPTH:
            raise parser.too_deep()
        tag = local[name]
        if tag == "c":
            cell, value, has_formula = attributes, None, False
            column = columns[cell["r"].rstrip("0123456789")] if "r" in cell else column + 1
        elif tag == "v" or tag == "t":
            pieces.clear()
        elif tag == "f":
            has_formula = True
        elif tag == "rPh":
            is_phonetic = True
        elif tag == "row" and depth == 3:
            number, column, in_row = int(attributes.get("r", number + 1)), -1, True
            texts, kinds, shared = {}, {}, {}
            is_null_row = attributes.get("s") in styles.of_null_rows
        elif not in_row:
            pieces.clear()
            parser.held_bytes = 0

    def end(name: str) -> None:
        nonlocal depth, value, in_row, is_phonetic
        depth -= 1
        if not in_row:
            return
        tag = local[name]
        if tag == "c":
            type_ = cell.get("t", "n")
            if value and type_ == "n":
                texts[column], kinds[column] = value, kind_of_style(cell.get("s", "0"), plain_number)
            elif value and type_ == "s":
                shared[column] = int(value)
            elif value is not None and type_ in ("inlineStr", "str"):
                texts[column] = value
            elif value:
                texts[column], kinds[column] = _rare_cell(type_, value)
            elif has_formula:
                texts[column], kinds[column] = "=", Cell.UNCALCULATED
        elif tag == "v":
            value = "".join(pieces)
            if "_x" in value:
                value = unescaped(value)
        elif tag == "t" and not is_phonetic:
            value = (value or "") + unescaped("".join(pieces))
        elif tag == "rPh":
            is_phonetic = False
        elif depth == 2:
            if max(texts, default=0) >= MOST_COLUMNS or max(shared, default=0) >= MOST_COLUMNS:
                raise package.damaged(f"row {number} has more than {MOST_COLUMNS:,} cells")
            done.append((number, texts, kinds, shared, is_null_row))
            pieces.clear()
            in_row, parser.held_bytes = False, 0

    parser.expat.StartElementHandler = start
    parser.expat.EndElementHandler = end
    parser.expat.CharacterDataHandler = pieces.append
    for _ in package.parse(part, parser):
        while done:
            row_number, row_texts, row_kinds, references, is_kept = done.popleft()
            # Only now, a row at a time: one chunk can refer to a long string thousands of times.
            size = sum(map(len, row_texts.values()))
            for place, index in references.items():
                try:
                    text = row_texts[place] = strings[index]
                except IndexError:
                    raise package.damaged(f"row {row_number} refers to a shared string that is not there") from None
                if (size := size + len(text)) > MOST_ROW_BYTES:
                    cause = f"row {row_number} is larger than the limit of {MOST_ROW_BYTES >> 20} MiB"
                    raise JobError(cause, at=package.file)
            if size or is_kept:
                yield Row(row_number, row_texts, row_kinds, size)


def _rare_cell(type_: str, value: str) -> tuple[str, Cell]:
    match type_:
        case "b":
            return {"1": "true", "true": "true", "0": "false", "false": "false"}[value.strip().lower()], Cell.BOOLEAN
        case "e":
            return value, Cell.ERROR
        case "d":
            return value.removesuffix("Z").replace("T", " ").strip(), Cell.TEXT
    raise KeyError(type_)
