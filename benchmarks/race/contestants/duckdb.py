"""DuckDB with its PostgreSQL and MySQL scanners."""

from pathlib import Path

from benchmarks import orders
from benchmarks.commands import command, ssl_mode
from benchmarks.race import peers
from benchmarks.race.cases import Start
from benchmarks.race.parquet import OFFLINE, read_csv
from benchmarks.race.task import Task
from tests.support.databases import ServerDatabase


def command_for(task: Task) -> str:
    ends = {"source": task.source, "target": task.target}
    statements = [_attach(end, alias) for alias, end in ends.items() if not isinstance(end, Path)]
    statements.append(_write(task, task.query(read_csv(task.source) if task.case.source == "csv" else "source.orders")))
    # Keeping the order would hold back its parallel readers, and no other contestant keeps it.
    settings = OFFLINE | {"preserve_insertion_order": "false"}
    program = f"import duckdb; duckdb.connect(config={settings!r}).execute({'; '.join(statements)!r})"
    return command([peers.PYTHON, "-c", program], HOME=task.state)


def _attach(database: ServerDatabase, alias: str) -> str:
    kind, server = database.kind, database.server
    scanner = next(peers.HOME.glob(f"lib/*/site-packages/*/extensions/*/{kind}_scanner.duckdb_extension"))
    name, tls = ("database", "ssl_mode") if kind == "mysql" else ("dbname", "sslmode")
    # With TLS its MySQL client always checks the certificate.
    host = f"localhost ssl_ca={server.ca_file}" if kind == "mysql" and server.tls else server.host
    connection = f"host={host} port={server.port} user={database.user} password={database.password}"
    connection += f" {name}={database.name} {tls}={ssl_mode(database).lower()}"
    return f"LOAD '{scanner}'; ATTACH '{connection}' AS {alias} (TYPE {kind})"


def _write(task: Task, query: str) -> str:
    if isinstance(task.target, Path):
        # A file for each thread, as Qanat writes.
        return f"COPY ({query}) TO '{task.target}' (FORMAT parquet, COMPRESSION snappy, PER_THREAD_OUTPUT)"
    match task.case.start:
        case Start.EMPTY:
            return f"INSERT INTO target.orders {query}"
        case Start.MISSING:
            # The key is cheaper to build after the load.
            return f"CREATE TABLE target.orders AS {query}; {_on_target('ALTER TABLE orders ADD PRIMARY KEY (id)')}"
        case Start.STALE:
            # Through a staging table, so that the server does the matching and no old row is read out.
            names = [column.name for column in task.case.columns if column is not orders.KEY]
            changes = ", ".join(f"{name} = excluded.{name}" for name in names)
            upsert = f"INSERT INTO orders SELECT * FROM fresh ON CONFLICT (id) DO UPDATE SET {changes}"
            return "; ".join(
                [
                    _on_target("CREATE UNLOGGED TABLE fresh (LIKE orders)"),
                    f"INSERT INTO target.fresh {query}",
                    _on_target(f"{upsert}; DROP TABLE fresh"),
                ]
            )


def _on_target(statement: str) -> str:
    return f"CALL postgres_execute('target', '{statement}')"
