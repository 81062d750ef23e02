import random
import subprocess
import sys
from pathlib import Path

import pytest
import xlwt

from qanat.connectors.formats.excel import strings
from qanat.model.errors import JobError
from tests.connectors.formats.excel.helpers import EXCEL, SHEET, by_hand, saved, with_parts, xlsx
from tests.support.tables import comparable

FIELDS = {"a": "string"}
SAMPLES = Path(__file__).parents[5] / "shared/seatunnel/data"
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(1024)

GROWTH = """
import sys, psutil
from qanat.connectors.formats import reader_of
from qanat.connectors.formats.contract import InputFile
from qanat.connectors.file.source.options import FileTable

options = {"path": "in", "file_format_type": "excel", "schema": {"fields": {"a": "bigint"}}}
reader = reader_of(FileTable.model_validate(options))
columns, total, sizes = reader.describe([]), 0, [psutil.Process().memory_info().rss]
for batch in reader.read(InputFile("in", lambda: open(sys.argv[1], "rb"), None), None, columns, columns):
    total += sum(batch.column(0).to_pylist())
    sizes.append(psutil.Process().memory_info().rss)
print(total, max(sizes) - sizes[0] >> 20)
"""


def xls():
    book = xlwt.Workbook()
    book.add_sheet("s").write(0, 0, "a")
    return saved(book)


def test_f5_half_a_million_rows_are_read_in_bounded_memory(tmp_path):
    rows = "".join(f"<row><c><v>{n}</v></c></row>" for n in range(500_000))
    (path := tmp_path / "large.xlsx").write_bytes(by_hand(rows))

    total, grown_mib = map(int, subprocess.check_output([sys.executable, "-c", GROWTH, path]).split())

    assert total == sum(range(500_000))
    assert grown_mib < 100  # Holding the rows takes over 300.


def test_a_far_off_cell_costs_nothing():
    data = by_hand('<row r="1"><c r="A1"><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>2</v></c></row>')

    assert EXCEL.rows(data, FIELDS) == [("1",), (None,)]


def test_a_long_shared_string_does_not_make_long_batches():
    data = by_hand('<row><c t="s"><v>0</v></c></row>' * 1000, f"<si><t>{'x' * 30_000}</t></si>")
    sizes = [(len(batch), batch.nbytes) for batch in EXCEL.batches(data, FIELDS)]

    assert sum(count for count, _ in sizes) == 1000
    assert max(size for _, size in sizes) < 3 << 20


def test_what_passes_a_limit_is_refused(monkeypatch):
    assert "past the limit of 1,000\n  fix: raise max_unpacked" in EXCEL.refusal(
        xlsx(), FIELDS, max_unpacked_bytes=1000
    )
    assert "pass the limit of 1,000" in EXCEL.refusal(xls(), FIELDS, max_unpacked_bytes=1000)
    assert "nest deeper" in EXCEL.refusal(by_hand("<row>" * 300), FIELDS)
    assert "more than 16,384 cells" in EXCEL.refusal(by_hand(f"<row>{'<c><v>1</v></c>' * 16_385}</row>"), FIELDS)
    monkeypatch.setattr(strings, "MOST_SHARED_BYTES", 1 << 20)
    assert "shared strings take 1,500,011 bytes" in EXCEL.refusal(by_hand("", "<si/>" * 300_000), FIELDS)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: "\ufeff<html><table>", "an HTML page"),
        (lambda: "<?xml version='1.0'?><Workbook>", "Excel 2003 XML"),
        (lambda: "PK,name\n1,a\n", "text, such as CSV"),
        (lambda: "a\tb\n".encode("utf-16"), "text, such as CSV"),
        (lambda: b"\x89PNG\0", "not an .xlsx or .xls"),
        (lambda: OLE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        (lambda: xls().replace(b"\xe1\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x00\x00", 1), "encrypted"),
        (lambda: OLE, "damaged, or is another Office document"),
        (lambda: xlsx(["a"])[:-30], "cut short"),
        (lambda: with_parts(xlsx(), {"content.xml": ""}), "OpenDocument"),
        (lambda: with_parts(b"PK\5\6" + bytes(18), {"a.xlsx": xlsx()}), "archive_compress_codec"),
        (lambda: with_parts(xlsx(), {SHEET: '<!DOCTYPE a [<!ENTITY e "e">]><a/>'}), "has a DOCTYPE"),
        (lambda: by_hand('<row><c t="s"><v>5</v></c></row>'), "a shared string that is not there"),
        (lambda: by_hand('<row><c r="ZZZZ1"/></row>'), "a cell's address"),
    ],
)
def test_a_file_that_is_no_sound_workbook_is_named(make, words):
    message = EXCEL.refusal(make(), FIELDS)

    assert message.startswith("in.xlsx: ")
    assert words in message


def test_damage_is_a_named_error_and_changes_no_value_of_an_xlsx_file():
    dice, refused = random.Random(5), 0
    for whole in (xlsx(["a"]), xls()):
        for _ in range(150):
            data = bytearray(whole)
            data[dice.randrange(len(data))] ^= dice.randrange(1, 256)
            try:
                assert EXCEL.rows(bytes(data), FIELDS) == [("a",)] or not whole.startswith(b"PK")
            except JobError:
                refused += 1
    assert refused > 50


def test_only_xls_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "xlrd", None)

    assert EXCEL.rows(xlsx(["x"]), FIELDS) == [("x",)]
    assert "its extra `excel`" in EXCEL.refusal(xls(), FIELDS)


@pytest.mark.skipif(not SAMPLES.exists(), reason="SeaTunnel's files are not beside this checkout")
def test_seatunnels_workbook_reads_the_same_in_both_forms():
    new, old = (comparable(EXCEL.batches((SAMPLES / name).read_bytes())) for name in ("e2e.xlsx", "e2e.xls"))

    assert new == old
    assert "'c_timestamp': datetime.datetime(2023, 5, 17, 0, 36, 12)" in new[0]
