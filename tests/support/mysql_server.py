"""MySQL, from conda-forge, and MariaDB, from Debian's packages."""

import os
import shutil
import subprocess
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import pymysql

from tests.support.servers import Server, ServerMissing

DEFAULT_MYSQL_HOME = Path(__file__).parents[2] / ".servers" / "mysql"
ZONES_FOLDER = Path("/usr/share/zoneinfo")
SMALL_AND_FAST = [
    "--innodb-buffer-pool-size=64M",
    "--innodb-log-buffer-size=4M",
    # 2 hands each commit to the kernel, so a killed server keeps it.
    "--innodb-flush-log-at-trx-commit=2",
    "--innodb-flush-method=nosync",
    "--innodb-doublewrite=0",
    "--innodb-use-native-aio=0",
    "--sync-binlog=0",
]


class MySqlFamilyServer(Server):
    """Knows one named zone, its own. As on most servers, 'UTC' is unknown and '+00:00' works."""

    ready_message = "ready for connections"
    daemon: ClassVar[str]
    zone_converter: ClassVar[str]

    @abstractmethod
    def _own_flags(self) -> list[str]:
        """The flags for serving that only this product has."""

    def connect(self, database: str | None = None, **arguments: Any) -> pymysql.Connection:
        defaults = {
            "host": self.host,
            "port": self.port,
            "user": self.user,
            "password": self.password,
            "database": database,
            "ssl_disabled": not any(name.startswith("ssl") for name in arguments),
            "autocommit": True,
        }
        return pymysql.connect(**defaults | arguments)

    @contextmanager
    def global_variable(self, name: str, value: object) -> Iterator[None]:
        """Set a variable for the length of a block: the next test uses the same server."""
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(f"SELECT @@GLOBAL.{name}")
            [(previous,)] = cursor.fetchall()
            cursor.execute(f"SET GLOBAL {name} = %s", [value])
        try:
            yield
        finally:
            with self.connect() as connection, connection.cursor() as cursor:
                cursor.execute(f"SET GLOBAL {name} = %s", [previous])

    def _write_setup_script(self) -> Path:
        convert = [self.program(self.zone_converter), ZONES_FOLDER / self.time_zone, self.time_zone]
        zone_tables = subprocess.run(convert, check=True, capture_output=True, text=True).stdout
        script = self.folder / "setup.sql"
        script.write_text(
            # The privileges are not loaded while a server initialises.
            "FLUSH PRIVILEGES;\n"
            f"CREATE USER {self.user} IDENTIFIED BY '{self.password}';\n"
            f"GRANT ALL ON *.* TO {self.user} WITH GRANT OPTION;\n"
            "DROP USER root@localhost;\n"
            f"USE mysql;\n{zone_tables}"
        )
        return script

    def _storage_flags(self) -> list[str]:
        as_root = ["--user=root"] if os.geteuid() == 0 else []
        tuning = [] if self.durable else SMALL_AND_FAST
        return ["--no-defaults", f"--datadir={self.data_folder}", *as_root, *tuning]

    def _command(self) -> list[str | Path]:
        tls = [f"--ssl-cert={self.certificate_file}", f"--ssl-key={self.key_file}"] if self.tls else []
        return [
            self.program(self.daemon),
            *self._storage_flags(),
            f"--bind-address={self.host}",
            f"--port={self.port}",
            f"--socket={self.folder / 'socket'}",
            "--skip-name-resolve",
            f"--default-time-zone={self.time_zone}",
            "--character-set-server=utf8mb4",
            "--local-infile=1",
            *tls,
            *self._own_flags(),
        ]


class MySqlServer(MySqlFamilyServer):
    kind = "mysql"
    time_zone = "America/New_York"
    daemon = "mysqld"
    zone_converter = "mysql_tzinfo_to_sql"

    def program(self, name: str) -> Path:
        path = Path(os.environ.get("QANAT_TEST_MYSQL_HOME") or DEFAULT_MYSQL_HOME).absolute() / "bin" / name
        if not path.exists():
            raise ServerMissing("MySQL")
        return path

    @contextmanager
    def gtids(self, *, on: bool = True) -> Iterator[None]:
        """Have GTIDs on, or off, for the length of a block. Since 9.5 a server starts with them on."""
        were_on = self._turn_gtids(on)
        try:
            yield
        finally:
            self.start()  # The test may have left it killed.
            self._turn_gtids(were_on)

    def _turn_gtids(self, on: bool) -> bool:
        """And say whether they were on. The mode moves one step at a time, with no transaction open."""
        steps = ["gtid_mode = OFF_PERMISSIVE", "gtid_mode = ON_PERMISSIVE"]
        up = ["enforce_gtid_consistency = ON", *steps, "gtid_mode = ON"]
        down = [*reversed(steps), "gtid_mode = OFF", "enforce_gtid_consistency = OFF"]
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute("SELECT @@gtid_mode = 'ON'")
            [(were_on,)] = cursor.fetchall()
            if were_on != on:
                for assignment in up if on else down:
                    cursor.execute(f"SET GLOBAL {assignment}")
        return bool(were_on)

    def _initialise(self) -> None:
        self._run(
            self.program(self.daemon),
            *self._storage_flags(),
            "--initialize-insecure",
            "--auto-generate-certs=OFF",
            f"--init-file={self._write_setup_script()}",
        )

    def _own_flags(self) -> list[str]:
        return ["--mysqlx=OFF", "--log-bin=binlog", "--auto-generate-certs=OFF"]


class MariaDbServer(MySqlFamilyServer):
    kind = "mariadb"
    time_zone = "Australia/Sydney"
    daemon = "mariadbd"
    zone_converter = "mariadb-tzinfo-to-sql"

    def program(self, name: str) -> Path:
        # An ordinary user's PATH lacks sbin.
        path = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
        if not path:
            raise ServerMissing("MariaDB")
        return Path(path)

    def _initialise(self) -> None:
        self._run(
            self.program("mariadb-install-db"),
            *self._storage_flags(),
            "--skip-test-db",
            "--skip-name-resolve",
            f"--extra-file={self._write_setup_script()}",
        )

    def _own_flags(self) -> list[str]:
        log = ["--log-bin=binlog", "--binlog-format=ROW"] if self.logs_changes else []
        return log if self.durable else [*log, "--aria-pagecache-buffer-size=8M", "--key-buffer-size=1M"]
