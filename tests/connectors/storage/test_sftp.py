import shutil
from pathlib import Path

import paramiko
import pytest
from cryptography.hazmat.primitives import serialization

from qanat.connectors.storage.host_keys import HostKey, known_keys
from qanat.model.errors import JobError
from tests.support.file_servers import write_key


@pytest.fixture
def folder(new_folder):
    return new_folder("sftp")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".ssh").mkdir()
    return tmp_path / ".ssh"


def test_a_relative_path_is_below_the_login_folder(storage_of, folder):
    storage = storage_of(folder)

    assert storage.resolve(f"{folder.disk.name}/a/") == f"{folder.path}/a"
    assert storage.resolve(f"sftp://127.0.0.1:{folder.server.port}/a") == "/a"


def test_a_folder_has_one_identity_through_a_link_or_another_name_of_its_host(storage_of, folder):
    folder.put("real/a", b"")
    (folder.disk / "link").symlink_to("real")

    other = storage_of(folder, host="localhost").identity(f"{folder.path}/link/new")

    assert other == storage_of(folder).identity(f"{folder.path}/real/new")


def test_a_line_break_is_an_ordinary_part_of_a_name(storage_of, folder):
    path, storage = folder.put("a\r\nb", b"1"), storage_of(folder)

    assert [entry.path for entry in storage.walk(folder.path)] == [path]
    assert storage.open(path).read() == b"1"


def test_a_name_that_is_not_utf8_is_named(storage_of, folder):
    folder.put("caf\udce9", b"1")

    with pytest.raises(JobError, match=r"caf\\xe9.* is not UTF-8"):
        list(storage_of(folder).walk(folder.path))


def test_an_unknown_host_is_accepted_and_not_recorded(storage_of, folder, home):
    assert storage_of(folder, known_hosts=None).is_folder(folder.path)
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
def test_the_server_is_asked_for_the_kind_of_key_that_is_known(storage_of, folder, home, kind):
    (home / "known_hosts").write_text(f"[127.0.0.1]:{folder.server.port} {folder.server.host_key(kind)}\n")

    assert storage_of(folder, known_hosts=None).is_folder(folder.path)
    assert storage_of(folder, host_key=folder.server.host_key(kind)).is_folder(folder.path)


@pytest.mark.parametrize("line", ["{name} {other}", "{hashed} {other}", "@revoked * {own}"])
def test_a_key_that_contradicts_known_hosts_is_refused(storage_of, folder, home, line):
    name, own = f"[127.0.0.1]:{folder.server.port}", folder.server.host_key("ed25519")
    hashed = paramiko.HostKeys.hash_host(name)
    (home / "known_hosts").write_text(line.format(name=name, hashed=hashed, own=own, other=write_key(home / "other")))

    with pytest.raises(JobError, match=r"contradicts ~/\.ssh/known_hosts"):
        storage_of(folder, known_hosts=None).is_folder(folder.path)


def test_a_pinned_fingerprint_admits_only_its_key(storage_of, folder):
    own = paramiko.PKey.from_path(folder.server.folder / "ed25519").fingerprint

    assert storage_of(folder, host_key=own).is_folder(folder.path)
    with pytest.raises(JobError) as failure:
        storage_of(folder, host_key="SHA256:" + "A" * 43).is_folder(folder.path)
    assert f"{own}, which contradicts host_key" in failure.value.cause


def test_known_hosts_is_read_as_openssh_reads_it():
    def applies(hosts, port=22):
        return list(known_keys([f"{hosts} ssh-rsa AAAA"], "Files.example", port)) == [HostKey.of("ssh-rsa", "AAAA")]

    assert all(map(applies, ["files.example", "other,*.example", "file?.example"]))
    assert not any(map(applies, ["*,!files.example", "# files.example", "@cert-authority *", "|1|damaged", "files"]))
    assert applies("[files.example]:2222", 2222)
    assert not applies("files.example", 2222)


def test_the_workers_own_key_is_not_used_unasked(storage_of, folder, home):
    shutil.copy(folder.connection["keyfile"], home / "id_ed25519")

    assert storage_of(folder, keyfile="~/.ssh/id_ed25519").is_folder(folder.path)
    with pytest.raises(JobError, match="refuses the login"):
        storage_of(folder, keyfile=None, password="any").is_folder(folder.path)


def test_a_key_is_opened_by_its_passphrase(storage_of, folder, tmp_path):
    key = serialization.load_ssh_private_key(Path(folder.connection["keyfile"]).read_bytes(), None)
    lock = serialization.PrivateFormat.OpenSSH.encryption_builder().kdf_rounds(1).build(b"sesame")
    keyfile = tmp_path / "key"
    keyfile.write_bytes(key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, lock))

    assert storage_of(folder, keyfile=str(keyfile), keyfile_passphrase="sesame").is_folder(folder.path)
    for wrong in ("barley", None):
        with pytest.raises(JobError, match="keyfile_passphrase does not open it"):
            storage_of(folder, keyfile=str(keyfile), keyfile_passphrase=wrong).is_folder(folder.path)


@pytest.mark.parametrize("option", ["keyfile", "known_hosts"])
def test_a_file_that_the_job_names_must_exist(storage_of, folder, tmp_path, option):
    with pytest.raises(JobError, match=f"{option} .*absent: cannot read it"):
        storage_of(folder, **{option: str(tmp_path / "absent")}).is_folder(folder.path)


def test_the_password_is_tried_where_the_key_is_refused(storage_of, new_folder, tmp_path):
    folder = new_folder("sftp-password")
    write_key(tmp_path / "key")

    assert storage_of(folder, keyfile=str(tmp_path / "key")).is_folder(folder.path)
