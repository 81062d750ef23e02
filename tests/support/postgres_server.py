"""PostgreSQL, from Debian's packages."""

import hashlib
import hmac
import os
import pwd
import signal
from base64 import b64encode
from pathlib import Path
from typing import Any

import psycopg

from tests.support.servers import Server, ServerMissing

VERSIONS_FOLDER = Path("/usr/lib/postgresql")
# synchronous_commit stays on: without it, a killed server forgets commits.
SMALL_AND_FAST = {"shared_buffers": "32MB", "fsync": "off", "full_page_writes": "off", "max_wal_size": "256MB"}


class PostgresServer(Server):
    kind = "postgres"
    time_zone = "Europe/Berlin"
    ready_message = "database system is ready to accept connections"
    # As quick as SIGKILL, and it releases shared memory.
    stop_signal = signal.SIGQUIT

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            self.account = pwd.getpwnam("nobody")

    def program(self, name: str) -> Path:
        folders = [server.parent for server in VERSIONS_FOLDER.glob("*/bin/postgres")]
        if not folders:
            raise ServerMissing("PostgreSQL")
        return max(folders, key=lambda folder: float(folder.parent.name)) / name

    def connect(self, database: str | None = None, **arguments: Any) -> psycopg.Connection[Any]:
        defaults = {
            "host": self.host,
            "port": self.port,
            "user": self.user,
            "password": self.password,
            "dbname": database or "postgres",
            "sslmode": "disable",
            "connect_timeout": 30,
            "autocommit": True,
        }
        return psycopg.connect(**defaults | arguments)

    def _initialise(self) -> None:
        password_file = self.folder / "password"
        password_file.write_text(self.password if self.durable else _quick_verifier(self.password))
        self._hand_over(password_file)
        self._run(
            self.program("initdb"),
            f"--pgdata={self.data_folder}",
            f"--username={self.user}",
            f"--pwfile={password_file}",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-sync",
        )

    def _command(self) -> list[str | Path]:
        settings: dict[str, object] = {
            "listen_addresses": self.host,
            "port": self.port,
            "unix_socket_directories": "",
            "timezone": self.time_zone,
        }
        if self.tls:
            settings |= {"ssl": "on", "ssl_cert_file": self.certificate_file, "ssl_key_file": self.key_file}
        if self.logs_changes:
            settings["wal_level"] = "logical"
        if not self.durable:
            settings |= SMALL_AND_FAST
        flags = [f"--{name}={value}" for name, value in settings.items()]
        return [self.program("postgres"), "-D", self.data_folder, *flags]


def _quick_verifier(password: str) -> str:
    """A SCRAM secret of one round. The usual 4,096 are most of a client's work in connecting."""
    salt = os.urandom(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 1)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    return "SCRAM-SHA-256$1:{}${}:{}".format(*(b64encode(each).decode() for each in (salt, stored_key, server_key)))
