"""dlt, reading with connectorx. `programs/dlt_pipeline.py` passes these settings on."""

import json
from pathlib import Path

from benchmarks import orders
from benchmarks.commands import account, command, ssl_mode
from benchmarks.race import peers
from benchmarks.race.cases import Start
from benchmarks.race.task import Task
from tests.support.databases import JDBC_SCHEMES, ServerDatabase

_PROGRAM = Path(__file__).parents[1] / "programs" / "dlt_pipeline.py"


def streaming(task: Task) -> str:
    """Writes its files while it reads, and loads PostgreSQL by COPY from CSV."""
    return _command(task, _source(task, "arrow_stream") | _destination(task))


def through_adbc(task: Task) -> str | None:
    """A binary COPY from Parquet. It took about the same CPU, so the main routes run both ways."""
    if task.case.name not in {"mysql-pg", "pg-pg"} or not _suits_connectorx(task.source):
        return None
    # `arrow_stream` widens integers, which a binary COPY refuses.
    plan = _source(task, "arrow") | _destination(task) | {"format": "parquet"}
    return _command(task, plan, DATA_WRITER__COMPRESSION="none")


def _command(task: Task, ends: dict[str, object], **settings: str) -> str:
    plan = ends | {"flags": task.numeric_flags, "hints": _hints(task)}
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
        **settings,
    )


def _source(task: Task, return_type: str) -> dict[str, object]:
    source = task.source
    if isinstance(source, Path):
        return {"source": {"csv": str(source), "fields": orders.FIELDS}}
    table = {"credentials": _sqlalchemy_url(source), "chunk_size": _batch_rows(task)}
    if not _suits_connectorx(source):
        return {"source": table | {"backend": "pyarrow"}}
    reading = {"conn": _url(source, JDBC_SCHEMES[source.kind]), "return_type": return_type}
    if task.parallelism > 1:
        reading |= {"partition_on": "id", "partition_num": task.parallelism}
    return {"source": table | {"backend": "connectorx", "backend_kwargs": reading}}


def _suits_connectorx(source: ServerDatabase) -> bool:
    """Its URL for MySQL has no setting for TLS."""
    return not (source.kind == "mysql" and source.server.tls)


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
    return {"destination": "postgres", "address": _url(target, "postgresql"), "dataset": "public", "format": "csv"}


def _batch_rows(task: Task) -> int:
    return task.rows if task.case.is_small else max(1, task.rows // 20)


def _sqlalchemy_url(database: ServerDatabase) -> str:
    if database.kind == "postgres":
        return _url(database, "postgresql+psycopg2")
    return _url(database, "mysql+pymysql") + ("" if database.server.tls else "?ssl_disabled=true")


def _url(database: ServerDatabase, scheme: str) -> str:
    url = f"{scheme}://{account(database)}@{database.server.host}:{database.server.port}/{database.name}"
    return f"{url}?sslmode={ssl_mode(database)}" if database.kind == "postgres" else url
