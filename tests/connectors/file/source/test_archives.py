import gzip
import io
import random
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest

from qanat.connectors.contract import Mark
from qanat.connectors.file.source.unpacking import guards
from qanat.connectors.formats.compression import compressing
from qanat.connectors.formats.options import Codec
from qanat.connectors.storage.local import LocalStorage
from qanat.model.errors import JobError
from tests.connectors.file.source.helpers import (
    ARCHIVERS,
    csv_in,
    failure_of,
    gzip_of,
    ids_in,
    lines,
    parquet_of,
    prepared,
    rows_in,
    tar_of,
    zip_of,
)
from tests.support import direct


def lzop_of(data):
    stream = io.BytesIO()
    with compressing(stream, Codec.LZO) as packing:
        packing.write(data)
    return stream.getvalue()


PACKERS = {"gz": gzip_of, "lzo": lzop_of} | {
    kind: lambda data, pack=pack: pack({"m.csv": data}) for kind, pack in ARCHIVERS.items()
}


def packed_in(folder, kind, **options):
    return csv_in(folder, **{"compress_codec" if kind == "lzo" else "archive_compress_codec": kind}, **options)


@pytest.mark.parametrize("kind", PACKERS)
def test_packed_files_are_read_from_every_storage_with_their_partitions(any_folder, kind):
    any_folder.put("k=v/a", PACKERS[kind](lines(range(100_000))))
    any_folder.put("k=v/nothing", PACKERS[kind](b""))

    assert rows_in(packed_in(any_folder, kind)) == [(id_, "v") for id_ in range(100_000)]


@pytest.mark.parametrize("kind", ARCHIVERS)
class TestMembers:
    def test_those_of_the_format_are_read_each_with_its_header(self, folder, kind, caplog):
        members = {"b.csv": b"id\n1\n", "./in/A.CSV": b"id\n2\n", "read me.txt": b"x", "empty.csv": b""}
        folder.put("a", ARCHIVERS[kind](members | {"__MACOSX/._b.csv": b"\0", ".hidden.csv": b"x"}))

        assert ids_in(packed_in(folder, kind, schema=None, csv_use_header_line=True)) == [1, 2]
        assert caplog.messages == [f"{folder.path}/a: skipped as not csv files: 'read me.txt'"]

    def test_an_archive_with_none_is_an_error_until_a_pattern_chooses(self, folder, kind, caplog):
        folder.put("a", ARCHIVERS[kind]({"x/a.dat": b"1\n", "y/a.dat": b"2\n"}))

        assert failure_of(packed_in(folder, kind)).cause == "it holds no csv file, only 'x/a.dat', 'y/a.dat'"
        assert ids_in(packed_in(folder, kind, archive_member_pattern="y/.*")) == [2]
        assert not caplog.messages
        assert ids_in(packed_in(folder, kind, archive_member_pattern="z")) == []
        assert "leaves out every member" in caplog.text

    def test_a_bad_value_has_its_archive_member_and_line(self, folder, kind):
        path = folder.put("a", ARCHIVERS[kind]({"a.csv": lines([1]), "in/b.csv": lines([*range(400_000), "x", 1])}))

        assert failure_of(packed_in(folder, kind)).at == f"{path}!in/b.csv:400001"

    def test_a_format_that_must_seek_is_read_too(self, folder, kind):
        folder.put("a", ARCHIVERS[kind]({f"{n}.parquet": parquet_of({"id": [n]}) for n in range(3)}))

        assert ids_in(packed_in(folder, kind, file_format_type="parquet", schema=None)) == [0, 1, 2]

    def test_a_name_that_leads_outside_is_only_a_name(self, folder, kind, tmp_path, monkeypatch):
        work = tmp_path / "a" / "b"
        work.mkdir(parents=True)
        monkeypatch.chdir(work)
        monkeypatch.setattr("tempfile.tempdir", str(work))
        names = ["../up.parquet", f"{tmp_path}/absolute.parquet"]
        folder.put("a", ARCHIVERS[kind]({name: parquet_of({"id": [n]}) for n, name in enumerate(names)}))

        assert ids_in(packed_in(folder, kind, file_format_type="parquet")) == [0, 1]
        assert sorted(tmp_path.rglob("*")) == [work.parent, work]
        assert folder.names() == ["a"]


@pytest.mark.parametrize("pattern", [None, ".*"])
def test_a_link_in_a_tar_is_not_followed_and_is_named(folder, tmp_path, caplog, pattern):
    (outside := tmp_path / "outside.csv").write_bytes(lines([666]))
    folder.put("a", tar_of({"link.csv": str(outside), "a.csv": lines([1])}))

    assert ids_in(packed_in(folder, "tar", archive_member_pattern=pattern)) == [1]
    assert "'link.csv' (a link or device)" in caplog.text


def test_a_tar_gz_of_many_members_is_not_read_from_its_start_for_each(folder, monkeypatch):
    chance, taken = random.Random(1), []
    members = {f"{n}.json": b'{"id":%d,"x":"%b"}\n' % (n, chance.randbytes(40_000).hex().encode()) for n in range(40)}
    folder.put("a", packed := ARCHIVERS["tar_gz"](members))

    class Counted(io.BytesIO):
        def read(self, size=-1):
            taken.append(len(data := super().read(size)))
            return data

    monkeypatch.setattr(LocalStorage, "open", lambda _, path: Counted(Path(path).read_bytes()))

    assert ids_in(packed_in(folder, "tar_gz", file_format_type="json")) == list(range(40))
    assert len(packed) <= sum(taken) < 4 * len(packed)


def test_gzip_streams_that_follow_one_another_are_all_read(folder):
    folder.put("a", gzip_of(b"1\n2") + gzip_of(b"") + gzip_of(b"3\n") + bytes(100))

    assert ids_in(packed_in(folder, "gz")) == [1, 23]


class TestDamage:
    @pytest.mark.parametrize("format_", ["csv", "text", "json"])
    @pytest.mark.parametrize("rows", [50, 300_000])
    def test_f3_a_truncated_gzip_gives_its_file_and_line(self, folder, format_, rows):
        whole = gzip_of(lines(f'{{"id":{id_}}}' if format_ == "json" else id_ for id_ in range(rows)))
        path = folder.put("a.gz", cut := whole[: len(whole) * 9 // 10])
        line = zlib.decompressobj(31).decompress(cut).count(b"\n") + 1

        error = failure_of(packed_in(folder, "gz", file_format_type=format_))

        assert (error.at, error.cause) == (f"{path}:{line}", "it is cut short")

    def test_a_truncated_tar_gives_its_member_and_line(self, folder):
        path = folder.put("a", tar_of({"m.csv": lines(range(10))})[: 512 + 7])

        assert failure_of(packed_in(folder, "tar")).at == f"{path}!m.csv:4"

    @pytest.mark.parametrize("kind", PACKERS)
    def test_a_cut_anywhere_is_an_error(self, folder, kind):
        members = {"a.csv": lines(range(20)), "b.csv": lines(range(20))}
        whole = ARCHIVERS[kind](members) if kind in ARCHIVERS else PACKERS[kind](lines(range(20)))

        for size in range(1, 2560, 32) if kind == "tar" else range(1, len(whole)):
            path = folder.put("a", whole[:size])
            assert failure_of(packed_in(folder, kind)).at.startswith(path), size

    def test_a_tar_that_ends_between_members_is_cut_short(self, folder):
        folder.put("a", tar_of({"a.csv": lines([1]), "b.csv": lines([2])})[:1024])

        assert failure_of(packed_in(folder, "tar")).cause == "it is cut short"

    @pytest.mark.parametrize("kind", ["gz", "lzo", "zip", "tar_gz"])
    def test_a_changed_byte_anywhere_is_an_error_or_changes_no_row(self, folder, kind):
        members = {"a.csv": lines(range(10)), "b.csv": lines(range(10, 20))}
        whole = ARCHIVERS[kind](members) if kind in ARCHIVERS else PACKERS[kind](lines(range(20)))

        for place in range(len(whole)):
            folder.put("a", whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
            try:
                ids = ids_in(packed_in(folder, kind, archive_member_pattern=".*"))
            except JobError:
                continue
            assert ids == list(range(20)), place

    def test_no_mark_follows_the_rows_of_a_small_file_whose_checksum_is_wrong(self, folder):
        whole = ARCHIVERS["tar_gz"]({"a.csv": lines([1])})
        folder.put("a", whole[:-8] + bytes(4) + whole[-4:])
        (events,), seen = prepared(packed_in(folder, "tar_gz")), []

        with pytest.raises(JobError, match="damaged"):
            seen.extend(events())

        assert not any(isinstance(event, Mark) for event in seen)


class TestLimits:
    @pytest.mark.parametrize("kind", PACKERS)
    def test_what_unpacks_past_the_size_is_refused(self, folder, kind):
        path = folder.put("a", PACKERS[kind](b"1\n" * 50_000))

        error = failure_of(packed_in(folder, kind, max_unpacked_bytes=99_999))

        assert (error.at, error.cause) == (path, "it unpacks to more than the limit of 99,999 bytes")
        assert len(ids_in(packed_in(folder, kind, max_unpacked_bytes=120_000))) == 50_000

    @pytest.mark.parametrize("kind", ARCHIVERS)
    def test_the_size_is_that_of_all_members_read_or_not(self, folder, kind):
        folder.put("a", ARCHIVERS[kind]({"a.csv": b"1\n"} | {f"{n}.bin": bytes(40_000) for n in range(3)}))

        assert "limit of 100,000 bytes" in failure_of(packed_in(folder, kind, max_unpacked_bytes=100_000)).cause

    def test_a_gzip_of_ten_gigabytes_of_zeros_is_refused_by_default(self, folder):
        folder.put("a", gzip.compress(bytes(10 << 20)) * 1000)

        error = failure_of(packed_in(folder, "gz", file_format_type="parquet"))

        assert error.cause == "it unpacks to more than the limit of 200 times its size"

    @pytest.mark.parametrize("kind", ["gz", "lzo", "zip", "tar_gz"])
    def test_the_ratio_can_be_raised(self, folder, kind, monkeypatch):
        monkeypatch.setattr(guards, "RATIO_FREE_BYTES", 1000)
        folder.put("a", PACKERS[kind](b"1\n" * 50_000))

        assert "raise max_unpacked_ratio" in failure_of(packed_in(folder, kind, max_unpacked_ratio=20)).fix
        assert len(ids_in(packed_in(folder, kind, max_unpacked_ratio=1000))) == 50_000

    def test_a_zip_member_is_not_read_past_the_size_that_it_states(self, folder):
        whole = zip_of({"a.csv": b"1\n" * 50_000})
        folder.put("a", whole.replace((100_000).to_bytes(4, "little"), (10).to_bytes(4, "little")))

        assert "damaged" in failure_of(packed_in(folder, "zip", max_unpacked_bytes=1000)).cause

    @pytest.mark.parametrize("kind", ARCHIVERS)
    def test_too_many_members_are_refused(self, folder, kind, monkeypatch):
        monkeypatch.setattr(guards, "MOST_MEMBERS", 5)
        folder.put("a", ARCHIVERS[kind]({f"{n}.csv": b"" for n in range(6)}))

        assert failure_of(packed_in(folder, kind)).cause == "it has more than the limit of 5 members"

    def test_a_huge_tar_header_is_refused_unread(self, folder):
        entry = tarfile.TarInfo("name")
        entry.type, entry.size = tarfile.GNUTYPE_LONGNAME, 1 << 32
        folder.put("a", entry.tobuf(tarfile.GNU_FORMAT))

        assert "a header claims to have 4,294,967,296 bytes" in failure_of(packed_in(folder, "tar")).cause


@pytest.mark.parametrize(
    ("name", "data", "kind", "fix"),
    [
        ("a.gz", gzip_of(b"1\n"), "none", "set archive_compress_codec = gz"),
        ("a.zip", zip_of({"a.csv": b"1\n"}), "gz", "set archive_compress_codec = zip"),
        ("a.tgz", gzip_of(tar_of({"a.csv": b"1\n"})), "gz", "set archive_compress_codec = tar_gz"),
        ("a.tar.gz", gzip_of(tar_of({"a.csv": b"1\n"})), "tar", "set archive_compress_codec = tar_gz"),
        ("a.lzo", lzop_of(b"1\n"), "none", "set compress_codec = lzo"),
        ("a.csv", b"1\n", "zip", "remove archive_compress_codec"),
        ("a.csv", b"1\n", "lzo", "remove compress_codec"),
        ("a.zst", b"\x28\xb5\x2f\xfd....", "none", "unpack it first"),
        ("a.zip", zip_of({"a.csv": b"1\n"}, zipfile.ZIP_BZIP2), "zip", "pack it again, with deflate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_packed_otherwise_than_the_job_says_is_told_the_option(folder, name, data, kind, fix):
    folder.put(name, data)

    assert failure_of(packed_in(folder, kind, file_format_type="csv")).fix.startswith(fix)


@pytest.mark.parametrize("format_", ["text", "json", "orc", "excel", "xml"])
def test_the_other_formats_are_read_plain_compressed_and_from_an_archive(folder, new_folder, format_):
    layout = {"file_format_type": format_, "xml_row_tag": "RECORD", "xml_use_attr_format": False}
    folder.put("a.csv", lines([1, 2]))
    target = new_folder("local")
    direct.write(target.options(**layout), *direct.read(csv_in(folder)))
    ((name, data),) = target.files().items()

    for kind, packed in {"none": data, "gz": gzip_of(data), "zip": zip_of({name: data})}.items():
        target.put(name, packed)
        has_header = format_ == "excel"
        assert ids_in(packed_in(target, kind, csv_use_header_line=has_header, **layout)) == [1, 2], kind


def test_what_the_sink_compresses_the_source_reads(folder, new_folder):
    folder.put("a.csv", lines(range(1000)))
    target = new_folder("local")

    direct.write(target.options(file_format_type="csv", compress_codec="lzo"), *direct.read(csv_in(folder)))

    assert ids_in(packed_in(target, "lzo")) == list(range(1000))
