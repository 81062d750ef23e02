"""What `Storage` promises, on every kind of server."""

import io
import random
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from qanat.model.errors import JobError
from tests.support.folders import OTHER_STORAGE_KINDS, STORAGE_KINDS

KINDS = (*STORAGE_KINDS, *OTHER_STORAGE_KINDS)
on_disks = pytest.mark.parametrize("folder", [kind for kind in KINDS if kind != "s3"], indirect=True)
DATA = random.Random(1).randbytes(3_000_017)
ODD_NAMES = ["*", "a[1]", "a1", "wh?t", "what", "#1", "{a,b}", " two  words ", "100%", "%41", "a+b&c=d", "-a", "~"]
ODD_NAMES += ["قنات é", 'say "x"', "a;b; c", "a -> b", "x?versionId=1"]


@pytest.fixture(params=KINDS)
def folder(request, new_folder):
    return new_folder(request.param)


@pytest.fixture
def storage(storage_of, folder):
    return storage_of(folder)


def write(storage, path, data):
    file = storage.create(path)
    file.stream.write(data)
    file.complete()


def read(storage, path):
    with storage.open(path) as stream:
        return stream.read()


def walked(storage, folder, **how):
    return sorted(entry.path.removeprefix(f"{folder.path}/") for entry in storage.walk(folder.path, **how))


def test_what_is_written_is_there_and_is_read_back(storage, folder):
    files = {"empty": b"", "lines": b"a\r\nb\n\xff", "large": DATA}

    for name, data in files.items():
        write(storage, f"{folder.path}/{name}", data)

    assert folder.files() == files
    assert {name: read(storage, f"{folder.path}/{name}") for name in files} == files


def test_files_and_folders_are_told_apart_afresh_each_time(storage, folder):
    path, parent = f"{folder.path}/sub/a", f"{folder.path}/sub"
    assert (storage.entry(path), storage.is_folder(parent), walked(storage, folder)) == (None, False, [])

    folder.put("sub/a", b"12345")

    entry = storage.entry(path)
    assert (entry.path, entry.size) == (path, 5)
    assert entry.modified == pytest.approx(time.time(), abs=600)
    assert list(storage.walk(folder.path)) == [entry]
    assert [storage.is_folder(each) for each in ("/", parent, path, f"{folder.path}/su")] == [True, True, False, False]
    assert [storage.entry(each) for each in ("/", parent, f"{path}/below")] == [None, None, None]


def test_paths_resolve_to_one_form(storage, folder):
    for spelling in (f"{folder.path}/a/", f"/{folder.path}//a", f"{folder.path}/./b/../a"):
        assert storage.resolve(spelling) == f"{folder.path}/a"
    assert storage.resolve("/") == "/"
    assert storage.resolve("a/b").startswith("/")
    assert storage.identity(f"{folder.path}/a/b") == f"{storage.identity(folder.path)}/a/b"
    assert storage.identity(folder.path).startswith(f"{storage.identity('/')}/")


def test_a_walk_leaves_out_hidden_names_below_its_folder_only(storage, folder):
    for name in ("a", "x/y/b.c", ".hidden", "x/.git/c", ".dot/d", "_SUCCESS"):
        folder.put(name, b"1")

    assert walked(storage, folder) == ["_SUCCESS", "a", "x/y/b.c"]
    assert [entry.path for entry in storage.walk(f"{folder.path}/.dot")] == [f"{folder.path}/.dot/d"]


def test_names_are_literal(storage, folder):
    for name in ODD_NAMES:
        storage.make_folder(f"{folder.path}/{name}")
        write(storage, f"{folder.path}/{name}/new", name.encode())
        storage.move(f"{folder.path}/{name}/new", f"{folder.path}/{name}/{name}")
    assert folder.files() == {f"{name}/{name}": name.encode() for name in ODD_NAMES}

    for name in ODD_NAMES:
        [entry] = storage.walk(f"{folder.path}/{name}")
        assert (entry.path, read(storage, entry.path)) == (f"{folder.path}/{name}/{name}", name.encode())
    for name in ("*", "a[1]", "wh?t"):
        storage.remove(f"{folder.path}/{name}")
    assert folder.folders() == sorted(set(ODD_NAMES) - {"*", "a[1]", "wh?t"})


def test_a_stream_seeks_as_a_file_does(storage, folder):
    choose, model = random.Random(2), io.BytesIO(DATA)
    with storage.open(folder.put("a", DATA)) as stream:
        for _ in range(25):
            offset, whence = choose.choice(
                [(choose.randrange(len(DATA)), 0), (choose.randrange(400_000), 1), (-choose.randrange(99), 2)]
            )
            count = choose.choice([0, 1, 5000, 700_000])
            assert stream.seek(offset, whence) == model.seek(offset, whence)
            assert stream.read(count) == model.read(count)
            assert stream.tell() == model.tell()


def test_reads_may_be_interleaved_with_each_other_and_with_other_calls(storage, folder):
    first, second = storage.open(folder.put("a", DATA)), storage.open(folder.put("b", DATA[::-1]))
    with first, second:
        for start in range(0, len(DATA), 1_100_000):
            assert first.read(1_100_000) == DATA[start : start + 1_100_000]
            write(storage, f"{folder.path}/c", b"1")
            assert second.read(1_100_000) == DATA[::-1][start : start + 1_100_000]


def test_many_files_are_written_at_once_in_little_memory(storage, folder):
    storage.is_folder(folder.path)
    tracemalloc.start()
    files = [storage.create(f"{folder.path}/{number}") for number in range(8)]
    for start in range(0, 1_000_000, 50_000):
        for number, file in enumerate(files):
            file.stream.write(DATA[start + number : start + number + 50_000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    for file in files:
        assert file.stream.tell() == 1_000_000
        file.complete()

    assert peak < 3_000_000
    assert folder.files() == {str(number): DATA[number : number + 1_000_000] for number in range(8)}


def test_an_abandoned_file_is_gone_once_it_is_removed(storage, folder):
    file = storage.create(f"{folder.path}/a")
    file.stream.write(b"half")

    file.abandon()
    file.abandon()
    storage.remove(f"{folder.path}/a")
    del file

    assert folder.names() == []


def test_a_move_replaces_its_target_and_leaves_nothing_else(storage, folder):
    storage.move(folder.put(".staging/1", b"new"), folder.put("a", b"the old one"))

    assert folder.files() == {"a": b"new"}


def test_a_move_of_nothing_spares_its_target(storage, folder):
    with pytest.raises(JobError):
        storage.move(f"{folder.path}/missing", folder.put("a", b"old"))

    assert folder.files() == {"a": b"old"}


def test_a_folder_is_made_with_its_parents_by_several_at_once(storage_of, folder):
    storages = [storage_of(folder) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda storage: storage.make_folder(f"{folder.path}/a/b/c"), storages))

    assert folder.folders() == ["a", "a/b", "a/b/c"]
    assert storages[0].is_folder(f"{folder.path}/a/b/c")
    assert walked(storages[0], folder) == []


def test_remove_takes_all_that_is_in_a_folder_and_nothing_beside_it(storage, folder):
    for name in ("a/1", "a/.b/.2", "ab", "a.csv", "c"):
        folder.put(name, b"")

    for name in ("a", "c", "missing", "missing/too", "ab/below"):
        storage.remove(f"{folder.path}/{name}")

    assert (folder.names(), folder.folders()) == (["a.csv", "ab"], [])


def test_prune_takes_only_visible_folders_that_hold_nothing(storage, folder):
    for name in ("empty", "empty/too", "full", "secret", ".own", "kept", "kept/.own"):
        storage.make_folder(f"{folder.path}/{name}")
    folder.put("full/a", b"1")
    folder.put("secret/.a", b"1")

    storage.prune(folder.path)

    assert folder.folders() == [".own", "full", "kept", "kept/.own", "secret"]
    assert storage.is_folder(folder.path)


def test_what_cannot_pass_is_a_job_error_with_its_place_and_a_fix(storage, folder):
    file = folder.put("sub/a", b"1")
    for call, path in (
        (storage.open, f"{folder.path}/missing"),
        (storage.open, f"{folder.path}/sub"),
        (storage.make_folder, file),
    ):
        with pytest.raises(JobError) as failure:
            call(path)
        assert failure.value.at.endswith(path)
        assert failure.value.fix
    with pytest.raises(JobError):
        storage.open(f"{folder.path}/a\0b")
    assert read(storage, file) == b"1"


@on_disks
def test_a_move_onto_a_folder_is_refused(storage, folder):
    folder.put("sub/a", b"1")

    with pytest.raises(JobError, match="a folder stands where a file is needed"):
        storage.move(folder.put("b", b"2"), f"{folder.path}/sub")

    assert folder.files() == {"b": b"2", "sub/a": b"1"}


@on_disks
def test_links_are_followed_except_round_in_a_circle(storage, folder):
    folder.put("real/a", b"123")
    for name, target in {"file": "real/a", "linked": "real", "real/up": "..", "self": "self", "lost": "x"}.items():
        (folder.disk / name).symlink_to(target)

    assert walked(storage, folder) == ["file", "linked/a", "real/a"]
    assert {entry.size for entry in storage.walk(folder.path)} == {3}


@on_disks
def test_what_a_link_leads_to_is_never_removed(storage, folder):
    folder.put("precious/a", b"1")
    folder.put("out/sub/b", b"2")
    for name, target in {"out/link": "../precious", "out/sub/link": "../../precious"}.items():
        (folder.disk / name).symlink_to(target)
    out = f"{folder.path}/out"

    found = [entry.path.removeprefix(out) for entry in storage.walk(out, follows_links=False)]
    storage.prune(out)
    storage.remove(f"{out}/link")
    storage.remove(out)

    assert sorted(found) == ["/link", "/sub/b", "/sub/link"]
    assert (folder.files(), folder.folders()) == ({"precious/a": b"1"}, ["precious"])
