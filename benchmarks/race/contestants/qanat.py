"""`qanat run`, with the default options and so with every guarantee on."""

import json
import tempfile
from pathlib import Path

from benchmarks import orders
from benchmarks.commands import jdbc_sink, jdbc_source, qanat_command
from benchmarks.race.task import Task


def command_for(task: Task) -> str:
    job = {
        "env": {"parallelism": min(task.case.tasks, task.parallelism)},
        "source": [_source(task)],
        "sink": [_sink(task)],
    }
    if task.is_filtered:
        job["transform"] = [{"plugin_name": "Sql", "query": task.query("orders")}]
    # Beside the state, which is cleared before each run.
    with tempfile.NamedTemporaryFile("w", suffix=".json", dir=task.state.parent, delete=False) as file:
        json.dump(job, file, indent=2)
    return qanat_command(task.state / "qanat", "run", file.name)


def _source(task: Task) -> dict[str, object]:
    if isinstance(task.source, Path):
        return _file(task.source, "csv") | {"skip_header_row_number": 1, "schema": {"fields": orders.FIELDS}}
    return jdbc_source(task.source)


def _sink(task: Task) -> dict[str, object]:
    if isinstance(task.target, Path):
        return _file(task.target, "parquet") | {"compress_codec": "snappy"}
    return jdbc_sink(task.target)


def _file(path: Path, form: str) -> dict[str, object]:
    return {"plugin_name": "LocalFile", "path": str(path), "file_format_type": form}
