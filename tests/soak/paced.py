"""Jobs that hold a slot for a long time and no connection, and the check of the files that they left."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tests.soak.jobs import ROWS, Job
from tests.support.api import job


def file_of(paced: Job, folder: Path, rows_a_second: int) -> dict[str, Any]:
    schema = {"fields": {"id": "int"}, "primaryKey": {"name": "key", "columnNames": ["id"]}}
    reading = {"plugin_name": "FakeSource", "row.num": ROWS, "auto.increment.enabled": True, "schema": schema}
    writing = {"plugin_name": "LocalFile", "path": str(folder / str(paced.number)), "file_format_type": "csv"}
    return job(reading, writing, job__name=str(paced), read_limit__rows_per_second=rows_a_second)


def wrong_files(folder: Path, jobs: Iterable[Job]) -> list[str]:
    due = {str(number) for number in range(1, ROWS + 1)}
    faults = []
    for paced in jobs:
        files = filter(Path.is_file, (folder / str(paced.number)).rglob("*"))
        rows = [line for path in files for line in path.read_text().splitlines()]
        if sorted(rows) != sorted(due):
            faults.append(f"{paced} left {len(rows)} rows, and {len(due - set(rows))} of its {ROWS} are missing")
    return faults
