"""The standard library's FTP client, with our errors, and data connections that stay between the two hosts."""

from __future__ import annotations

import ftplib
import re
import selectors
import socket
from contextlib import ExitStack

from qanat.connectors.storage.logins import FtpConnection, FtpMode
from qanat.connectors.storage.session import Denied, Failure, Refusal, Unsupported, keep_alive
from qanat.model.errors import JobError

_DENIAL = re.compile(r"permission|denied|privilege|not allowed|not permitted", re.IGNORECASE)
_ABSENCE = re.compile(r"no such|not found|not exist|cannot find", re.IGNORECASE)
_CROWDED = re.compile(r"too many|maximum number", re.IGNORECASE)


class NoDataConnection(Failure):
    fix = "set the other connection_mode, or let data connections through the firewall"


class FtpClient(ftplib.FTP):
    sock: socket.socket

    def __init__(self, login: FtpConnection) -> None:
        super().__init__(timeout=login.timeout_sec, encoding=login.control_encoding)
        self._login = login

    def log_in(self) -> None:
        login = self._login
        password = login.password.get_secret_value() if login.password else ""
        try:
            self.connect(login.host, login.port)
            keep_alive(self.sock)
            self.login(login.user, password)
        except Refusal as refusal:
            words = str(refusal).replace(password, "***") if password else str(refusal)
            if isinstance(refusal, Failure) or _CROWDED.search(words):
                raise ConnectionError(words) from None
            raise login.refused(words) from None

    def is_quiet(self) -> bool:
        """Between commands a server speaks only to say that it is hanging up."""
        with selectors.DefaultSelector() as selector:
            selector.register(self.sock, selectors.EVENT_READ)
            return not selector.select(0)

    def transfer(self, command: str, mode: FtpMode, start: int) -> tuple[socket.socket, int]:
        """The data connection, and where in the file it starts: at 0 on a server that cannot do otherwise."""
        with ExitStack() as on_failure:
            try:
                opened = on_failure.enter_context(self._call() if mode is FtpMode.PASSIVE else self._listen())
            except (Refusal, OSError) as error:
                raise NoDataConnection(f"there is no {mode} connection for data: {error}") from None
            try:
                if start:
                    self.sendcmd(f"REST {start}")
            except Refusal:
                start = 0
            reply = self.sendcmd(command)
            if not reply.startswith("1"):  # Some servers say 200 first.
                self.getresp()
            if mode is FtpMode.ACTIVE:
                return self._accept(opened), start
            on_failure.pop_all()
            return opened, start

    def catch_up(self) -> None:
        """Pass over the one or two replies to a download that we may have broken off."""
        self.getmultiline()  # Awaited first, or the reply to NOOP could overtake it.
        self.putcmd("NOOP")
        while not self.getmultiline().startswith("200"):
            pass

    def putline(self, line: str) -> None:
        if "\r" in line or "\n" in line:
            raise JobError("FTP cannot express a name with a line break", at=repr(line.partition(" ")[2]))
        try:
            super().putline(line)
        except UnicodeEncodeError:
            cause, fix = f"{self.encoding} cannot express this name", "change control_encoding"
            raise JobError(cause, at=repr(line.partition(" ")[2]), fix=fix) from None

    def getline(self) -> str:
        if self.file and self.file.errors == "strict":
            self.file.reconfigure(errors="replace")  # type: ignore[attr-defined]  # A greeting may be in any language.
        return super().getline()

    def getresp(self) -> str:
        try:
            return super().getresp()
        except (ftplib.error_perm, ftplib.error_temp) as error:
            raise _meaning(" ".join(str(error).split())) from None

    def _call(self) -> socket.socket:
        # ftplib goes to the host that we are talking to, whichever address the server names.
        return socket.create_connection(self.makepasv(), self.timeout)

    def _listen(self) -> socket.socket:
        host = self.sock.getsockname()[0]
        with ExitStack() as on_failure:
            listener = on_failure.enter_context(socket.create_server((host, 0), family=self.af))
            listener.settimeout(self.timeout)
            announce = self.sendport if self.af == socket.AF_INET else self.sendeprt
            announce(host, listener.getsockname()[1])
            on_failure.pop_all()
        return listener

    def _accept(self, listener: socket.socket) -> socket.socket:
        connection, (caller, *_) = listener.accept()
        if self._login.remote_verification_enabled and caller != self.sock.getpeername()[0]:
            connection.close()
            raise JobError(
                f"a data connection came from {caller}, which is not the server's address",
                at=self._login.address(),
                fix="if that is the server too, set remote_verification_enabled = false",
            )
        connection.settimeout(self.timeout)
        return connection


def _meaning(reply: str) -> Exception:
    code = reply[:3]
    if code == "421":
        return ConnectionError(reply)
    if code == "425":
        return NoDataConnection(reply)
    if code.startswith("4") or code == "552":
        return Failure(reply)
    if code in ("500", "501", "502", "504"):
        return Unsupported(reply)
    words = re.sub(r"/\S*", "", reply)  # Servers quote the path, whose words say nothing.
    is_denied = code in ("530", "532") or (_DENIAL.search(words) and not _ABSENCE.search(words))
    return Denied(reply) if is_denied else Refusal(reply)
