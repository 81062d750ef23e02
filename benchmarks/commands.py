"""Shell commands for Qanat and for the servers' own clients."""

import compileall
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import qanat
from tests.support.databases import ServerDatabase

PARALLELISM = 2
_QANAT = ["env", "-u", "QANAT_STORE", "-u", "QANAT_SERVER", sys.executable, "-m", "qanat"]


def compile_qanat() -> None:
    """Installing a wheel does so. A checkout would be compiled anew by every run under PYTHONDONTWRITEBYTECODE."""
    compileall.compile_dir(Path(qanat.__file__).parent, quiet=1)


def qanat_command(home: Path, *arguments: str | Path) -> str:
    return command([*_QANAT, *arguments], QANAT_HOME=home)


def qanat_copy(source: ServerDatabase, target: ServerDatabase, home: Path, *flags: str) -> str:
    def url(database: ServerDatabase) -> str:
        return str(jdbc_block(database)["url"]).removeprefix("jdbc:").replace("//", f"//{account(database)}@", 1)

    return qanat_command(home, "copy", url(source), url(target), *flags)


def jdbc_source(database: ServerDatabase) -> dict[str, object]:
    return jdbc_block(database, table_path=database.table_path("orders"))


def jdbc_sink(database: ServerDatabase, table: str = "orders") -> dict[str, object]:
    return jdbc_block(database, generate_sink_sql=True, database=database.name, table=qualified(database, table))


def jdbc_block(database: ServerDatabase, /, **options: object) -> dict[str, object]:
    if database.kind == "mysql":
        url = database.url_with(sslMode=ssl_mode(database), allowPublicKeyRetrieval="true")
    else:
        url = database.url_with(sslmode=ssl_mode(database))
    return {"plugin_name": "Jdbc", **database.options(url=url, **options)}


def psql(database: ServerDatabase, *statements: str) -> str:
    server = database.server
    connection = f"host={server.host} port={server.port} dbname={database.name} user={database.user}"
    connection += f" sslmode={ssl_mode(database)}"
    commands = [f"--command={statement}" for statement in statements]
    arguments = [server.program("psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1", connection, *commands]
    return command(arguments, PGPASSWORD=database.password)


def mysql(database: ServerDatabase, statement: str) -> str:
    server = database.server
    arguments = [
        server.program("mysql"),
        "--no-defaults",
        "--no-login-paths",
        f"--host={server.host}",
        f"--port={server.port}",
        f"--user={database.user}",
        f"--database={database.name}",
        f"--ssl-mode={ssl_mode(database)}",
        "--get-server-public-key",
        "--default-character-set=utf8mb4",
        "--local-infile",
        "--quick",
        "--batch",
        "--skip-column-names",
        f"--execute={statement}",
    ]
    return command(arguments, MYSQL_PWD=database.password)


def account(database: ServerDatabase) -> str:
    """As in a URL."""
    return f"{database.user}:{quote(database.password, safe='')}"


def qualified(database: ServerDatabase, table: str = "orders") -> str:
    return f"public.{table}" if database.kind == "postgres" else table


def ssl_mode(database: ServerDatabase) -> str:
    if database.kind == "mysql":
        return "REQUIRED" if database.server.tls else "DISABLED"
    return "require" if database.server.tls else "disable"


def command(arguments: Sequence[str | Path], **environment: object) -> str:
    assignments = [f"{name}={shlex.quote(str(value))}" for name, value in environment.items()]
    return " ".join([*assignments, shlex.join(map(str, arguments))])
