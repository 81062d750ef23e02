"""dlt, reading with connectorx. `programs/dlt_pipeline.py` passes these settings on."""

import json
from pathlib import Path

from benchmarks import orders
from benchmarks.commands import account, command, ssl_mode
from benchmarks.race import peers
from benchmarks.race.cases import Start
from benchmarks.race.task import Task
from tests.support.databases import ServerDatabase

_PROGRAM = Path(__file__).parents[1] / "programs" / "dlt_pipeline.py"


def command_for(task: Task) -> str:
    plan = {"source": _source(task), "flags": task.numeric_flags, "hints": _hints(task), **_destination(task)}
    return command(
        [peers.PYTHON, _PROGRAM, json.dumps(plan)],
        HOME=task.state,
        DLT_DATA_DIR=task.state / "dlt",
        DLT_PROJECT_DIR=task.state,
        RUNTIME__DLTHUB_TELEMETRY="false",
        # There is no state to fetch from the target.
        RESTORE_FROM_DESTINATION="false",
        # Its files are read back at once.
        DATA_WRITER__DISABLE_COMPRESSION="true",
        # It loads files side by side, so it needs several.
        DATA_WRITER__FILE_MAX_ITEMS=_batch_rows(task),
        LOAD__WORKERS=task.parallelism,
    )


def _source(task: Task) -> dict[str, object]:
    source = task.source
    if isinstance(source, Path):
        return {"csv": str(source), "fields": orders.FIELDS}
    # `arrow_stream` needs less memory, but took more CPU, and widens integers so that ADBC's load fails.
    reading = {"conn": _url(source, source.kind.replace("postgres", "postgresql")), "return_type": "arrow"}
    if task.parallelism > 1:
        reading |= {"partition_on": "id", "partition_num": task.parallelism}
    return {
        "credentials": _sqlalchemy_url(source),
        "backend": "connectorx",
        "backend_kwargs": reading,
        "chunk_size": _batch_rows(task),
    }


def _hints(task: Task) -> dict[str, object]:
    match task.case.start:
        case Start.EMPTY:
            return {"write_disposition": "append"}
        case Start.MISSING:
            # A unique index is the nearest that it makes to a primary key.
            return {"write_disposition": "append", "columns": {"id": {"unique": True}}}
        case Start.STALE:
            return {"write_disposition": {"disposition": "merge", "strategy": "upsert"}, "primary_key": "id"}


def _destination(task: Task) -> dict[str, object]:
    target = task.target
    if isinstance(target, Path):
        return {"destination": "filesystem", "address": str(target), "dataset": "shop", "format": "parquet"}
    if target.kind == "mysql":
        # Its ADBC driver for MySQL is not on PyPI, so this is batched INSERTs.
        address = _sqlalchemy_url(target)
        return {"destination": "sqlalchemy", "address": address, "dataset": target.name, "format": "parquet"}
    # Parquet goes through ADBC as a binary COPY, which spares the server. CSV starts sooner.
    form = "csv" if task.case.source == "csv" or task.case.is_small else "parquet"
    return {"destination": "postgres", "address": _url(target, "postgresql"), "dataset": "public", "format": form}


def _batch_rows(task: Task) -> int:
    return task.rows if task.case.is_small else max(1, task.rows // 10)


def _sqlalchemy_url(database: ServerDatabase) -> str:
    if database.kind == "postgres":
        return _url(database, "postgresql+psycopg2")
    return _url(database, "mysql+pymysql") + ("" if database.server.tls else "?ssl_disabled=true")


def _url(database: ServerDatabase, scheme: str) -> str:
    url = f"{scheme}://{account(database)}@{database.server.host}:{database.server.port}/{database.name}"
    return f"{url}?sslmode={ssl_mode(database)}" if database.kind == "postgres" else url
