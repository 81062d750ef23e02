"""Servers that die, freeze, hang up or refuse."""

import random

import pytest

from qanat.connectors.storage import tree
from qanat.model.errors import JobError, TransientError
from tests.support.file_servers import write_key
from tests.support.servers import PASSWORD

DATA = random.Random(1).randbytes(1 << 20) * 40
"""More than is read ahead, or fits in a socket's buffers."""
NO_RETRIES = {"fs.s3a.attempts.maximum": "0"}
on_disks = pytest.mark.parametrize("folder", ["sftp", "ftp", "sftp-password", "vsftpd"], indirect=True)


@pytest.fixture(params=["s3", "sftp", "ftp"])
def folder(request, new_folder):
    return new_folder(request.param)


@pytest.fixture
def impatient(storage_of, folder):
    """Makes a storage that is connected, however busy this machine is, and that soon gives up."""

    def create():
        brief = {} if folder.kind == "s3" else {"timeout_sec": 0.4}
        storage = storage_of(folder, NO_RETRIES | {"fs.s3a.connection.timeout": "400"}, **brief)
        for _ in range(50):
            try:
                assert storage.is_folder(folder.path)
                break
            except TransientError:
                continue
        return storage

    return create


def test_a_killed_server_cuts_no_download_short_in_silence_and_is_used_again_once_it_is_back(storage_of, folder):
    path, storage, idle = folder.put("a", DATA), storage_of(folder, NO_RETRIES), storage_of(folder)
    stream, unsent = storage.open(path), idle.create(f"{folder.path}/b")
    assert stream.read(1000) == DATA[:1000]
    assert idle.entry(path)
    unsent.stream.write(b"kept meanwhile")

    folder.server.kill()

    for call in (stream.read, lambda: storage.entry(path), lambda: storage.remove(path)):
        with pytest.raises(TransientError) as failure:
            call()
        assert failure.value.at.endswith(path)
    folder.server.start()
    unsent.complete()
    assert folder.get("b") == b"kept meanwhile"


def test_a_frozen_server_is_given_up_on(impatient, folder):
    asking, sending = impatient(), impatient()
    file = sending.create(f"{folder.path}/a")
    file.stream.write(DATA)

    with folder.server.frozen():
        for _ in ("on the connection that it has", "on a new one"):
            with pytest.raises(TransientError, match="did not answer"):
                asking.is_folder(folder.path)
        with pytest.raises(TransientError):
            file.complete()
        file.abandon()
        sending.close()


def test_a_server_that_freezes_in_a_download_is_given_up_on(impatient, folder):
    with impatient().open(folder.put("a", DATA)) as stream, folder.server.frozen(), pytest.raises(TransientError):
        stream.read()


@pytest.mark.parametrize("size", [1000, len(DATA) + 1], ids=["shorter", "longer"])
def test_a_file_that_changes_while_it_is_read_is_an_error(storage_of, folder, size):
    with storage_of(folder).open(folder.put("a", DATA)) as stream:
        stream.read(1000)
        folder.put("a", bytes(size))
        with pytest.raises(TransientError, match="changed while it was being read"):
            stream.read()


@on_disks
def test_a_download_goes_on_after_a_pause_in_which_its_connection_was_lost(storage_of, folder, monkeypatch):
    with storage_of(folder).open(folder.put("a", DATA[:9_000_000])) as stream:
        start = stream.read(100_000)
        folder.server.restart()
        monkeypatch.setattr(tree.time, "monotonic", lambda now=tree.time.monotonic: now() + 600)

        assert start + stream.read() == DATA[:9_000_000]


@pytest.mark.parametrize("folder", ["s3", "sftp", "ftp", "sftp-password", "vsftpd"], indirect=True)
def test_a_refused_login_is_a_job_error_without_the_secret(storage_of, folder, tmp_path):
    write_key(tmp_path / "key")
    wrong = {"s3": {"secret_key": f"{PASSWORD}!"}, "sftp": {"keyfile": str(tmp_path / "key")}}
    storage = storage_of(folder, **wrong.get(folder.kind, {"password": f"{PASSWORD}!"}))

    for call in (storage.is_folder, storage.entry):
        with pytest.raises(JobError, match=r"fix: correct (user|access_key)") as failure:
            call(folder.path)
        assert PASSWORD not in str(failure.value)


@pytest.mark.parametrize("folder", ["sftp", "vsftpd"], indirect=True)
def test_a_denied_path_is_a_job_error_and_never_an_empty_folder(storage_of, folder):
    storage, locked = storage_of(folder), f"{folder.path}/locked"
    inside, outside = folder.put("locked/a", b"old"), folder.put("b", b"new")
    (folder.disk / "locked/a").chmod(0)
    (folder.disk / "locked").chmod(0o100)

    for call in (
        lambda: list(storage.walk(folder.path)),
        lambda: storage.open(inside).read(),
        lambda: storage.create(f"{locked}/c").complete(),
        lambda: storage.make_folder(f"{locked}/d"),
        lambda: storage.move(outside, inside),
        lambda: storage.remove(inside),
    ):
        with pytest.raises(JobError) as failure:
            call()
        assert locked in failure.value.at
        assert failure.value.fix
    (folder.disk / "locked").chmod(0o700)
    assert folder.names() == ["b", "locked/a"]
