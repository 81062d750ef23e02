"""Shell commands that copy `orders` into PostgreSQL: Qanat, and the servers' own clients in a pipe."""

import json
import shlex
import sys
from pathlib import Path
from urllib.parse import quote

from tests.support.databases import ServerDatabase

QANAT = "qanat"
PARALLELISM = 2
_QANAT_COMMAND = ["env", "-u", "QANAT_STORE", "-u", "QANAT_SERVER", sys.executable, "-m", "qanat"]


def contestants(source: ServerDatabase, target: ServerDatabase, folder: Path) -> dict[str, str]:
    """Commands by name. Qanat's job file and home go in `folder`."""
    return _pipes(source, target) | {QANAT: _qanat(source, target, folder)}


def psql(database: ServerDatabase, *statements: str) -> str:
    server = database.server
    connection = f"host={server.host} port={server.port} dbname={database.name} user={database.user}"
    connection += f" sslmode={_postgres_ssl_mode(database)}"
    commands = [f"--command={statement}" for statement in statements]
    return _command([server.program("psql"), "--no-psqlrc", connection, *commands], PGPASSWORD=database.password)


def _pipes(source: ServerDatabase, target: ServerDatabase) -> dict[str, str]:
    if source.kind == "mysql":
        # In batch mode mysql escapes as COPY's text format does, but spells a null NULL. No text in `orders` is that.
        load = psql(target, "COPY orders FROM STDIN (NULL 'NULL')")
        return {"mysql | psql": f"{_mysql(source, 'SELECT * FROM orders')} | {load}"}
    return {
        f"psql | psql, {form}": " | ".join(
            [
                psql(source, f"COPY orders TO STDOUT (FORMAT {form})"),
                psql(target, f"COPY orders FROM STDIN (FORMAT {form})"),
            ]
        )
        for form in ("text", "binary")
    }


def _mysql(database: ServerDatabase, query: str) -> str:
    server = database.server
    arguments = [
        server.program("mysql"),
        "--no-defaults",
        "--no-login-paths",
        f"--host={server.host}",
        f"--port={server.port}",
        f"--user={database.user}",
        f"--database={database.name}",
        f"--ssl-mode={_mysql_ssl_mode(database)}",
        "--get-server-public-key",
        "--default-character-set=utf8mb4",
        "--quick",
        "--batch",
        "--skip-column-names",
        f"--execute={query}",
    ]
    return _command(arguments, MYSQL_PWD=database.password)


def _qanat(source: ServerDatabase, target: ServerDatabase, folder: Path) -> str:
    job = {
        "env": {"job.mode": "BATCH", "parallelism": PARALLELISM},
        "source": [jdbc_block(source, table_path=source.table_path("orders"))],
        "sink": [jdbc_block(target, generate_sink_sql=True, database=target.name, table="public.orders")],
    }
    job_file = folder / f"{source.kind}-to-postgres.json"
    job_file.write_text(json.dumps(job, indent=2))
    return qanat_run(job_file, folder / f"{source.kind}-home")


def qanat_run(job_file: Path, home: Path) -> str:
    return _command([*_QANAT_COMMAND, "run", job_file], QANAT_HOME=home)


def qanat_copy(source: ServerDatabase, target: ServerDatabase, home: Path, *flags: str) -> str:
    def url(database: ServerDatabase) -> str:
        account = f"//{database.user}:{quote(database.password, safe='')}@"
        return str(jdbc_block(database)["url"]).removeprefix("jdbc:").replace("//", account, 1)

    return _command([*_QANAT_COMMAND, "copy", url(source), url(target), *flags], QANAT_HOME=home)


def jdbc_block(database: ServerDatabase, /, **options: object) -> dict[str, object]:
    if database.kind == "mysql":
        url = database.url_with(sslMode=_mysql_ssl_mode(database), allowPublicKeyRetrieval="true")
    else:
        url = database.url_with(sslmode=_postgres_ssl_mode(database))
    return {"plugin_name": "Jdbc", **database.options(url=url, **options)}


def _mysql_ssl_mode(database: ServerDatabase) -> str:
    return "REQUIRED" if database.server.tls else "DISABLED"


def _postgres_ssl_mode(database: ServerDatabase) -> str:
    return "require" if database.server.tls else "disable"


def _command(arguments: list[str | Path], **environment: object) -> str:
    assignments = [f"{name}={shlex.quote(str(value))}" for name, value in environment.items()]
    return " ".join([*assignments, shlex.join(map(str, arguments))])
