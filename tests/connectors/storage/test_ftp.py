import random
from datetime import UTC, datetime

import pytest

from qanat.connectors.storage.ftp_listings import from_list, from_mlsd
from qanat.connectors.storage.session import Refusal
from qanat.model.errors import JobError, TransientError

DATA = random.Random(1).randbytes(2_000_000)
NOW = datetime(2024, 1, 10, tzinfo=UTC)


@pytest.fixture
def folder(new_folder):
    return new_folder("ftp")


def check_that_it_works(storage, folder):
    file = storage.create(f"{folder.path}/.new")
    file.stream.write(DATA)
    file.complete()
    storage.move(f"{folder.path}/.new", folder.put("a", b"old"))

    assert folder.files() == {"a": DATA}
    [entry] = storage.walk(folder.path)
    assert (entry, entry.size) == (storage.entry(f"{folder.path}/a"), len(DATA))
    with storage.open(entry.path) as stream:
        for start in (1_500_000, 7):
            stream.seek(start)
            assert stream.read(100) == DATA[start : start + 100]


@pytest.mark.parametrize("kind", ["ftp", "vsftpd"])
def test_active_mode_works(storage_of, new_folder, kind):
    folder = new_folder(kind)
    user = {"user": "no-PASV-EPSV"} if kind == "ftp" else {}

    check_that_it_works(storage_of(folder, connection_mode="active_local", **user), folder)


@pytest.mark.parametrize("user", ["no-MLSD-MLST", "no-FEAT-OPTS", "no-SIZE-MDTM-MLSD", "no-REST", "no-PASV", "windows"])
def test_a_server_that_lacks_something_works_all_the_same(storage_of, folder, user):
    check_that_it_works(storage_of(folder, user=user), folder)


def test_active_mode_gives_way_to_passive_but_not_the_reverse(storage_of, folder):
    check_that_it_works(storage_of(folder, user="no-PORT", connection_mode="active_local"), folder)
    with pytest.raises(TransientError, match="connection_mode is passive_local"):
        list(storage_of(folder, user="no-PASV", connection_mode="passive_local").walk(folder.path))


def test_a_server_that_cannot_rename_loses_no_old_file(storage_of, folder):
    with pytest.raises(JobError, match="502"):
        storage_of(folder, user="no-RNFR").move(folder.put("new", b"new"), folder.put("a", b"old"))

    assert folder.files() == {"a": b"old", "new": b"new"}


def test_an_account_that_may_only_read_is_told_so(storage_of, folder):
    with pytest.raises(JobError, match="fix: give the account access"):
        storage_of(folder, user="reader").create(f"{folder.path}/a").complete()


@pytest.mark.parametrize("line_break", ["\r\n", "\n", "\r"])
def test_a_line_break_in_a_path_never_becomes_a_command(storage_of, folder, line_break):
    storage, kept = storage_of(folder), folder.put("kept", b"1")
    path = f"{folder.path}/a{line_break}DELE {kept}"

    for call in (
        *(storage.entry, storage.open, storage.remove, storage.make_folder),
        lambda path: list(storage.walk(path)),
        lambda path: storage.create(path).complete(),
        lambda path: storage.move(kept, path),
    ):
        with pytest.raises(JobError, match="line break"):
            call(path)
    assert folder.files() == {"kept": b"1"}


def test_names_are_in_the_control_encoding(storage_of, folder):
    path, storage = folder.put("数据", b"1"), storage_of(folder, user="gbk", control_encoding="GBK")

    assert [entry.path for entry in storage.walk(folder.path)] == [path]
    with pytest.raises(JobError, match="fix: change control_encoding"):
        storage.entry("/قنات")
    with pytest.raises(JobError, match="fix: set control_encoding"):
        list(storage_of(folder, user="gbk").walk(folder.path))


@pytest.mark.parametrize(
    ("line", "name", "kind", "size", "moment"),
    [
        ("-rw-r--r--   1 ftp ftp  12 Dec 31 23:59 a  b", "a  b", "file", 12, "2023-12-31 23:59"),
        ("-rw-r--r--+  1 Domain Users 7 Jan  9 01:02 5 Jan 1 2020 x", "5 Jan 1 2020 x", "file", 7, "2024-01-09 01:02"),
        ("drwxr-xr-x 2 0 4096 Feb 29  2020 sub", "sub", "directory", 4096, "2020-02-29 00:00"),
        ("lrwxrwxrwx 1 0 0 3 Mar  1  2020 to -> /x/y", "to", "link", 3, "2020-03-01 00:00"),
        ("03-04-21  12:05AM       <DIR>          my sub", "my sub", "directory", 0, "2021-03-04 00:05"),
        ("03-04-2021  01:05PM                 99 a.csv", "a.csv", "file", 99, "2021-03-04 13:05"),
    ],
)
def test_the_listings_of_unix_and_windows_are_read(line, name, kind, size, moment):
    seconds = datetime.fromisoformat(f"{moment}Z").timestamp()

    assert from_list("/in", line, NOW) == {"name": f"/in/{name}", "type": kind, "size": size, "mtime": seconds}


def test_a_listed_name_stays_inside_its_folder():
    assert from_mlsd("/in", "Type=file;Size=1; ../../etc/a")["name"] == "/in/a"
    assert from_mlsd("/in", "type=dir; ..") is None
    assert from_mlsd("/in", "type=OS.unix=slink:/x; a")["type"] == "link"


def test_a_line_that_is_not_understood_is_never_passed_over():
    with pytest.raises(Refusal, match="not understood"):
        from_list("/in", "A.CSV;1   12/16  1-JAN-2020", NOW)
    with pytest.raises(Refusal, match="not understood"):
        from_mlsd("/in", "type=file; a")
