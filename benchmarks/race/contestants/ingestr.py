"""ingestr, which is one Go program."""

from pathlib import Path

from benchmarks import orders
from benchmarks.commands import account, command, qualified, ssl_mode
from benchmarks.race import peers
from benchmarks.race.cases import Start
from benchmarks.race.task import Task
from tests.support.databases import ServerDatabase


def command_for(task: Task) -> str:
    source, target = task.source, task.target
    flags = {
        "source-uri": f"csv://{source}" if isinstance(source, Path) else _url(source),
        "source-table": "orders" if isinstance(source, Path) else qualified(source),
        "dest-uri": f"parquet://{target}/orders.parquet" if isinstance(target, Path) else _url(target),
        "dest-table": "orders" if isinstance(target, Path) else qualified(target),
        # The default, `replace`, swaps in a table of its own making.
        "incremental-strategy": "merge" if task.case.start is Start.STALE else "append",
        "progress": "log",
        # Larger pages took less CPU for Parquet, and made no clear difference for a database.
        **({"page-size": 100_000} if isinstance(target, Path) else {}),
    }
    if task.case.start is not Start.EMPTY:
        flags["primary-key"] = "id"
    if task.numeric_flags:
        # Or it takes TINYINT(1) for a number, turns the target's column into text, and fails.
        flags["columns"] = ",".join(f"{name}:boolean" for name in task.numeric_flags)
    elif isinstance(source, Path):
        # Or it guesses them, and alters the target to match.
        types = orders.FIELDS | {"created_at": "timestamp_ntz"}
        flags["columns"] = ",".join(f"{name}:{kind}" for name, kind in types.items())
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    return command(
        [peers.HOME / "bin" / "ingestr", "ingest", "--yes", *arguments],
        HOME=task.state,
        INGESTR_DISABLE_TELEMETRY="true",
        DISABLE_TELEMETRY="true",
    )


def _url(database: ServerDatabase) -> str:
    server = database.server
    place = f"{account(database)}@{server.host}:{server.port}/{database.name}"
    if database.kind == "mysql":
        return f"mysql://{place}?tls={'skip-verify' if server.tls else 'false'}"
    return f"postgresql://{place}?sslmode={ssl_mode(database)}"
