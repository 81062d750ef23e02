"""FTP: fsspec's file system, made to take names literally and to read a file in one transfer."""

from __future__ import annotations

import ftplib
import posixpath
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import BinaryIO

from fsspec.implementations.ftp import FTPFileSystem

from qanat.connectors.storage.ftp_client import FtpClient, NoDataConnection
from qanat.connectors.storage.ftp_listings import facts_of, from_list, from_mlsd, moment_of
from qanat.connectors.storage.logins import FtpConnection, FtpMode
from qanat.connectors.storage.session import Denied, Failure, Info, Missing, Refusal, Session, Unsupported
from qanat.connectors.storage.streams import Chunks

_CHUNK_BYTES = 1 << 20


class _OtherEncoding(Refusal):
    fix = "set control_encoding to the encoding of the server's names"


class FtpSession(Session, FTPFileSystem):  # type: ignore[misc]
    connection_errors = (OSError, EOFError, ftplib.Error)

    def __init__(self, login: FtpConnection) -> None:
        self._login = login
        self._modes = [FtpMode.PASSIVE, FtpMode.ACTIVE]
        """Those left to try. SeaTunnel too turns to passive mode where active mode fails."""
        if login.connection_mode:
            self._modes = list(dict.fromkeys([login.connection_mode, FtpMode.PASSIVE]))
        self.ftp = FtpClient(login)
        super().__init__(login.host, login.port, use_listings_cache=False)

    def is_alive(self) -> bool:
        return self.ftp.is_quiet()

    def disconnect(self) -> None:
        with suppress(OSError):
            self.ftp.close()

    def home(self) -> str:
        return self._home

    def real_path(self, path: str) -> str:
        self._enter(path)
        return self.ftp.pwd() or path

    def folder_id(self, path: str) -> str:
        if self._has_mlsd:
            with suppress(Refusal):
                for line in self.ftp.sendcmd(f"MLST {path}").split("\n")[1:2]:
                    if unique := facts_of(line).get("unique"):
                        return unique
        return self.real_path(path)

    def info(self, path: str) -> Info:
        # Tried first, since some servers give the size of a folder too.
        with suppress(Missing, Denied):
            self._enter(path)
            return Info(name=path, type="directory", size=0, mtime=0)
        try:
            with _missing_unless_told():
                size = self.ftp.sendcmd(f"SIZE {path}")[4:].strip()
        except Unsupported:
            return self._listed(path)
        if not size.isdecimal():
            return self._listed(path)
        return Info(name=path, type="file", size=int(size), mtime=self._modified(path) or self._listed(path)["mtime"])

    def is_link(self, path: str) -> bool:
        return path in self._links_in(posixpath.dirname(path))

    def children(self, folder: str, *, marks_links: bool) -> list[Info]:
        found = self._mlsd(folder)
        if found is None:
            found = self._list(folder)
            for each in found:
                if each["type"] == "file":
                    each["mtime"] = self._modified(each["name"]) or each["mtime"]
        elif marks_links and any(each["type"] == "directory" for each in found):
            links = self._links_in(folder)
            found = [links.get(each["name"], each) for each in found]
        return found

    def chunks(self, path: str, start: int, end: int, wanted: int) -> Chunks:
        connection, position = self._transfer(f"RETR {path}", start=start)
        try:
            with connection:
                while chunk := connection.recv(_CHUNK_BYTES):
                    position += len(chunk)
                    if piece := chunk[max(0, start - position + len(chunk)) : end - position + len(chunk)]:
                        yield piece
                    if position > end:
                        break
        except GeneratorExit:
            pass
        if self.ftp.sock:
            self.ftp.catch_up()

    def upload(self, file: BinaryIO, path: str) -> None:
        connection, _ = self._transfer(f"STOR {path}")
        try:
            with connection:
                connection.sendfile(file)
        except ConnectionError:
            self.ftp.voidresp()  # It says why, as when the disk is full.
            raise
        self.ftp.voidresp()

    def mkdir(self, path: str) -> None:
        super().mkdir(path, create_parents=False)

    def _connect(self) -> None:
        try:
            self.ftp.log_in()
            if self._login.control_encoding == "utf-8":
                with suppress(Refusal):
                    self.ftp.sendcmd("OPTS UTF8 ON")
            self.ftp.voidcmd("TYPE I")
            self._home = self.ftp.pwd() or "/"
            self._has_mlsd = False
            with suppress(Refusal):
                self._has_mlsd = "MLST" in self.ftp.sendcmd("FEAT").upper()
        except BaseException:
            self.disconnect()
            raise

    def _enter(self, folder: str) -> None:
        with _missing_unless_told():
            self.ftp.voidcmd(f"CWD {folder}")

    def _modified(self, path: str) -> float | None:
        with suppress(Refusal):
            return moment_of(self.ftp.sendcmd(f"MDTM {path}")[4:])
        return None

    def _listed(self, path: str) -> Info:
        folder = posixpath.dirname(path)
        for each in self._mlsd(folder) or self._list(folder):
            if each["name"] == path:
                return each
        raise Missing("there is no such file")

    def _links_in(self, folder: str) -> dict[str, Info]:
        """Only LIST is sure to tell them."""
        with suppress(Unsupported, Denied):
            return {each["name"]: each for each in self._list(folder) if each["type"] == "link"}
        return {}

    def _mlsd(self, folder: str) -> list[Info] | None:
        if self._has_mlsd:
            try:
                return [info for line in self._lines("MLSD", folder) if (info := from_mlsd(folder, line))]
            except Unsupported:
                self._has_mlsd = False
        return None

    def _list(self, folder: str) -> list[Info]:
        try:
            lines = self._lines("LIST -a", folder)
        except (Missing, Failure):
            raise
        except Refusal:
            lines = self._lines("LIST", folder)
        now = datetime.now(UTC)
        return [info for line in lines if (info := from_list(folder, line, now))]

    def _lines(self, command: str, folder: str) -> list[str]:
        connection, _ = self._transfer(command, folder=folder)
        with connection, connection.makefile("rb") as stream:
            lines = [line.removesuffix(b"\n").removesuffix(b"\r") for line in stream]
        if "failed to open" in (reply := self.ftp.voidresp()):  # vsftpd counts that a success.
            raise Denied(reply)
        try:
            return [line.decode(self.ftp.encoding) for line in lines if line]
        except UnicodeDecodeError as error:
            raise _OtherEncoding(f"a name in it is not {self.ftp.encoding}: {error.object!r}") from None

    def _transfer(self, command: str, *, folder: str | None = None, start: int = 0) -> tuple[socket.socket, int]:
        while True:
            if folder:  # As the argument of a listing, it would be taken for a pattern.
                self._enter(folder)
            try:
                opened = self.ftp.transfer(command, self._modes[0], start)
            except (NoDataConnection, TimeoutError) as error:
                if len(self._modes) == 1:
                    # A reply may still be on its way, so this must not pass for a refusal.
                    raise ConnectionError(f"{error} (connection_mode is {self._modes[0]})") from None
                del self._modes[0]
                self.disconnect()
                self._connect()
            else:
                del self._modes[1:]
                return opened


@contextmanager
def _missing_unless_told() -> Iterator[None]:
    """FTP has one code for a path that is missing and one that is forbidden."""
    try:
        yield
    except Refusal as refusal:
        if type(refusal) is Refusal:
            raise Missing(refusal) from None
        raise
