"""The options by which an SFTP or FTP server is reached."""

from __future__ import annotations

import base64
import re
from enum import StrEnum
from typing import ClassVar, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from qanat.connectors.extras import needing
from qanat.connectors.formats.charsets import python_charset
from qanat.connectors.local_paths import LocalPath, blaming_option
from qanat.connectors.options import OptionError
from qanat.connectors.storage.contract import Storage
from qanat.connectors.storage.options import Connection
from qanat.model.confinement import Confinement
from qanat.model.errors import JobError

HOST = re.compile(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[?[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*\]?")


class Login(Connection):
    host: str = Field(max_length=255, description="The server's name or address.")
    port: int
    user: str = Field(min_length=1, description="The account.")
    password: SecretStr | None = Field(None, description="Its password.")
    timeout_sec: float = Field(60, gt=0, le=86_400, description="How long the server may be silent.")

    scheme: ClassVar[str]
    adjustable: ClassVar[frozenset[str]] = frozenset({"host", "port", "user", "password", "timeout_sec"})

    def address(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"

    def site(self) -> object:
        return self.address(), self.user

    def refused(self, words: str | None = None) -> JobError:
        cause = f"the server refuses the login of {self.user!r}" + (f": {words}" if words else "")
        return JobError(cause, at=self.address(), fix="correct user, and its password or key", code="COMMON-01")

    @field_validator("host")
    @classmethod
    def _check_host(cls, host: str) -> str:
        if not HOST.fullmatch(host := host.strip()):
            raise OptionError("host is not a name or an address", fix="write it alone, without a scheme, user or port")
        return host.strip("[]")


class SftpConnection(Login):
    port: int = Field(22, gt=0, lt=65_536, description="The server's port.")
    keyfile: LocalPath | None = Field(
        None, min_length=1, description="A private key on the worker, tried before `password`."
    )
    keyfile_passphrase: SecretStr | None = Field(None, description="What opens that key.")
    host_key: str | None = Field(
        None, description="The only key that the server may have: `SHA256:...`, or the line of its `.pub` file."
    )
    known_hosts: LocalPath | None = Field(
        None,
        min_length=1,
        description="A file on the worker that the server's key must not contradict. By default `~/.ssh/known_hosts`.",
    )

    scheme: ClassVar[str] = "sftp"
    adjustable: ClassVar[frozenset[str]] = frozenset({"keyfile", "keyfile_passphrase", "host_key", "known_hosts"})

    @property
    def known_hosts_file(self) -> str:
        return self.known_hosts or "~/.ssh/known_hosts"

    def storage(self) -> Storage:
        from qanat.connectors.storage.tree import TreeStorage

        with needing("sftp", "SftpFile"):
            from qanat.connectors.storage.sftp import SftpSession
        return TreeStorage(self, SftpSession)

    def slow_imports(self) -> list[str]:
        return [*super().slow_imports(), f"{__package__}.tree", f"{__package__}.sftp"]

    def stay_within(self, confinement: Confinement) -> None:
        if self.keyfile:  # Given a key or its certificate, Paramiko reads both.
            with blaming_option("keyfile"):
                for ending in ("", "-cert.pub"):
                    confinement.require_path(self.keyfile.removesuffix("-cert.pub") + ending)

    @field_validator("host_key")
    @classmethod
    def _check_host_key(cls, text: str | None) -> str | None:
        if text is None or re.fullmatch(r"SHA256:[\w+/]{43}=?", text := text.strip()):
            return text
        try:
            kind, encoded, *_ = text.split()
            if base64.b64decode(encoded, validate=True)[4:].startswith(kind.encode()):
                return text
        except ValueError:
            pass
        raise OptionError("host_key is not a public key", fix="write `SHA256:...` or `ssh-ed25519 AAAA...`")

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        if self.password is None and self.keyfile is None:
            raise OptionError("there is nothing to log in with", fix="add password or keyfile", code="API-02")
        return self


class FtpMode(StrEnum):
    ACTIVE = "active_local"
    PASSIVE = "passive_local"


class FtpConnection(Login):
    port: int = Field(21, gt=0, lt=65_536, description="The server's port.")
    connection_mode: FtpMode | None = Field(
        None, description="Which mode to use for data. By default passive, or active where that fails."
    )
    remote_verification_enabled: bool = Field(
        True, description="In active mode, take data connections only from the server's own address."
    )
    control_encoding: str = Field("UTF-8", validate_default=True, description="The character set of files' names.")

    scheme: ClassVar[str] = "ftp"
    adjustable: ClassVar[frozenset[str]] = frozenset({"connection_mode", "remote_verification_enabled"})

    def storage(self) -> Storage:
        from qanat.connectors.storage.ftp import FtpSession
        from qanat.connectors.storage.tree import TreeStorage

        return TreeStorage(self, FtpSession)

    def slow_imports(self) -> list[str]:
        return [*super().slow_imports(), f"{__package__}.tree", f"{__package__}.ftp"]

    @field_validator("control_encoding")
    @classmethod
    def _check_control_encoding(cls, name: str) -> str:
        if (known := python_charset(name)) and "NOOP\r\n".encode(known) == b"NOOP\r\n":
            return known
        raise OptionError(f"FTP cannot be spoken in {name!r}", fix="write, for example, UTF-8 or gbk")

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        password = self.password.get_secret_value() if self.password else ""
        for option, text in (("user", self.user), ("password", password)):
            if re.search(r"[\r\n\0]", text):
                raise OptionError(f"FTP cannot send a {option} with a line break or a NUL", option, fix="take it out")
            if text.encode(self.control_encoding, "replace").decode(self.control_encoding) != text:
                raise OptionError(f"{self.control_encoding} cannot express this {option}", option)
        return self
