"""SFTP: fsspec's file system, with a connection that checks the host's key and waits for nothing for ever."""

from __future__ import annotations

import logging
import posixpath
import selectors
import socket
import stat
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from fsspec.implementations.sftp import SFTPFileSystem
from paramiko.pkey import UnknownKeyType

from qanat.connectors.storage.host_keys import HostKey, is_trusted, known_keys, pinned_key
from qanat.connectors.storage.logins import SftpConnection
from qanat.connectors.storage.session import Failure, Info, Missing, Refusal, Session, Unsupported, keep_alive
from qanat.connectors.storage.sftp_client import WINDOW_BYTES, SftpClient
from qanat.connectors.storage.streams import Chunks
from qanat.model.errors import JobError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# It logs a traceback for each error that it also raises.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


class _KeyRefused(Exception):
    """And there is a password to try."""


class SftpSession(Session, SFTPFileSystem):  # type: ignore[misc]
    connection_errors = (OSError, EOFError, paramiko.SSHException, paramiko.SFTPError)
    ftp: SftpClient

    def __init__(self, login: SftpConnection) -> None:
        self._login = login
        super().__init__(login.host)

    def is_alive(self) -> bool:
        return self._transport.is_active() and not (self._channel.closed or self._channel.eof_received)

    def disconnect(self) -> None:
        self._socket.cut()
        self._transport.close()
        self._socket.close()

    def home(self) -> str:
        return self.real_path(".")

    def real_path(self, path: str) -> str:
        try:
            return self.ftp.normalize(path)
        except UnicodeDecodeError:
            raise Refusal("it leads to a name that is not UTF-8") from None

    def info(self, path: str) -> Info:
        try:
            return _info(path, self.ftp.stat(path))
        except Failure as failure:
            if "symbolic links" in str(failure):  # A link that leads to itself. OpenSSH calls that missing.
                raise Missing(failure) from None
            raise

    def is_link(self, path: str) -> bool:
        return stat.S_ISLNK(self.ftp.lstat(path).st_mode or 0)

    def children(self, folder: str, *, marks_links: bool) -> list[Info]:
        try:
            return [_info(posixpath.join(folder, each.filename), each) for each in self.ftp.listdir_attr(folder)]
        except UnicodeDecodeError as error:
            raise Refusal(f"the name {error.object!r} in it is not UTF-8") from None

    def chunks(self, path: str, start: int, end: int, wanted: int) -> Chunks:
        return self.ftp.chunks(path, start, end, wanted)

    def upload(self, file: BinaryIO, path: str) -> None:
        self.ftp.upload(file, path)

    def mkdir(self, path: str) -> None:
        self.ftp.mkdir(path)

    def rm_file(self, path: str) -> None:
        self.ftp.remove(path)

    def mv(self, source: str, target: str) -> None:
        if self.ftp.offers("posix-rename@openssh.com"):
            with suppress(Unsupported):
                super().mv(source, target)
                return
        self.ftp.rename(source, target)

    def _connect(self) -> None:
        key, known = _own_key(self._login), _host_keys(self._login)
        try:
            self._connect_with(key, known)
        except _KeyRefused:
            # Paramiko starts each try with a request that strict servers take only once on a connection.
            self._connect_with(None, known)

    def _connect_with(self, key: paramiko.PKey | None, known: list[HostKey]) -> None:
        login = self._login
        self._socket = _Socket.to(login)
        self._transport = paramiko.Transport(self._socket, default_window_size=WINDOW_BYTES)
        # Some of paramiko's waits have no end, so one deadline stands for them all.
        self._transport.banner_timeout = self._transport.handshake_timeout = 2 * login.timeout_sec
        self._transport.auth_timeout = 2 * login.timeout_sec
        deadline = threading.Timer(login.timeout_sec, self._socket.cut)
        deadline.start()
        try:
            self._check_host(known)
            self._log_in(key)
            self._start_sftp()
        except BaseException:
            is_late = self._socket.is_cut
            self.disconnect()
            if is_late:
                raise TimeoutError from None
            raise
        finally:
            deadline.cancel()

    def _check_host(self, known: list[HostKey]) -> None:
        login, kinds = self._login, {key.kind for key in known if not key.is_revoked}
        if "ssh-rsa" in kinds:
            kinds |= {"rsa-sha2-512", "rsa-sha2-256"}
        security = self._transport.get_security_options()
        security.key_types = sorted(security.key_types, key=lambda kind: kind not in kinds)
        try:
            self._transport.start_client()
        except paramiko.ssh_exception.IncompatiblePeer as error:
            raise JobError(str(error), at=login.address(), fix="allow a current algorithm on the server") from None
        key = self._transport.get_remote_server_key()
        if not is_trusted(offered := HostKey.of(key.get_name(), key.get_base64()), known):
            source = "host_key" if login.host_key else login.known_hosts_file
            raise JobError(
                f"the server's key is {offered.kind} {offered.fingerprint}, which contradicts {source}",
                at=login.address(),
                fix=f"ask its owner whether the key has changed, and only then correct {source}",
            )

    def _log_in(self, key: paramiko.PKey | None) -> None:
        login, transport = self._login, self._transport
        try:
            if key:
                transport.auth_publickey(login.user, key)
            if login.password and not transport.is_authenticated():  # A server may want both.
                transport.auth_password(login.user, login.password.get_secret_value())
        except paramiko.AuthenticationException as error:
            if "transport shut down" in str(error):
                raise EOFError from None
            if key and login.password:
                raise _KeyRefused from None
        if not transport.is_authenticated():
            raise login.refused()

    def _start_sftp(self) -> None:
        self._channel = self._transport.open_session()
        self._channel.settimeout(self._login.timeout_sec)
        self._channel.invoke_subsystem("sftp")
        self.ftp = SftpClient(self._channel)


class _Socket(socket.socket):
    is_cut = False
    _patience_seconds: float

    @classmethod
    def to(cls, login: SftpConnection) -> _Socket:
        made = cls(fileno=socket.create_connection((login.host, login.port), login.timeout_sec).detach())
        made._patience_seconds = login.timeout_sec
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        keep_alive(made)
        return made

    def send(self, data: ReadableBuffer, flags: int = 0, /) -> int:
        try:
            return super().send(data, flags)
        except TimeoutError:  # Paramiko would try again for ever.
            with selectors.DefaultSelector() as selector:
                selector.register(self, selectors.EVENT_WRITE)
                if not selector.select(self._patience_seconds):
                    self.cut()
            raise

    def cut(self) -> None:
        self.is_cut = True
        with suppress(OSError):
            self.shutdown(socket.SHUT_RDWR)


def _own_key(login: SftpConnection) -> paramiko.PKey | None:
    if login.keyfile is None:
        return None
    passphrase = login.keyfile_passphrase and login.keyfile_passphrase.get_secret_value().encode()
    try:
        return paramiko.PKey.from_path(Path(login.keyfile).expanduser(), passphrase or None)  # type: ignore[arg-type]
    except OSError as error:
        cause, fix = f"cannot read it: {error.strerror}", "it must be on the worker that runs the task"
    except (ValueError, TypeError, UnsupportedAlgorithm, paramiko.SSHException, UnknownKeyType):
        cause = "it is not a private key, or keyfile_passphrase does not open it"
        fix = "give an RSA, ECDSA or Ed25519 key in OpenSSH's or PEM format, and its passphrase if it has one"
    raise JobError(cause, at=f"keyfile {login.keyfile}", fix=fix)


def _host_keys(login: SftpConnection) -> list[HostKey]:
    if login.host_key:
        return [pinned_key(login.host_key)]
    try:
        with Path(login.known_hosts_file).expanduser().open(encoding="utf-8-sig", errors="replace") as lines:
            return list(known_keys(lines, login.host, login.port))
    except (OSError, RuntimeError) as error:  # The second is for an account without a home.
        if login.known_hosts is None:
            return []
        cause, fix = (
            f"cannot read it: {getattr(error, 'strerror', error)}",
            "it must be on the worker that runs the task",
        )
        raise JobError(cause, at=f"known_hosts {login.known_hosts}", fix=fix) from None


def _info(path: str, status: paramiko.SFTPAttributes) -> Info:
    info = Info(name=path, type="other", size=status.st_size or 0, mtime=status.st_mtime or 0)
    match stat.S_IFMT(status.st_mode or 0):
        case stat.S_IFDIR:
            info["type"] = "directory"
        case stat.S_IFLNK:
            info["type"] = "link"
        case stat.S_IFREG | 0:
            if status.st_size is None:
                raise Refusal(f"the server does not tell the size of {path}, so a short download would go unnoticed")
            info["type"] = "file"
    return info
