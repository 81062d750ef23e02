"""Writes the sample of this version: `python -m tests.compatibility.write_sample`.

Run it for each release. The sample of a version that has been released is never written again.
"""

import base64
import json
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.compatibility import samples
from tests.compatibility.samples import CANCELED, FAILED, FINISHED, ROWS, SAVEPOINT, SECRET
from tests.support import workflows
from tests.support.api import job
from tests.support.cli import Qanat
from tests.support.waiting import wait_until
from tests.support.workflows import document, shell

_STEP = 10
"""Rows in a split, and in a file."""
_SLOWLY = {"checkpoint__interval": 1, "read_limit__rows_per_second": 40}
_ORDERS = {"plugin_name": "Jdbc", "url": "jdbc:sqlite:shop.db", "table_path": "orders", "split.size": _STEP}
_INBOX = {"plugin_name": "LocalFile", "path": "inbox", "file_format_type": "csv", "schema": {"fields": {"id": "int"}}}
_EXPORT = {"plugin_name": "LocalFile", "path": "export", "file_format_type": "json"}
_FAR_OFF = "0 0 0 1 1 ? 2199"


def main():
    with TemporaryDirectory() as name, closing(Qanat(folder := Path(name).resolve())) as qanat:
        _lay_out(folder)
        api = samples.serve(qanat)
        api.request("PUT", "/api/resources/secret/password", {"value": SECRET}).ok()
        api.request("PUT", "/api/resources/pool/loads", {"size": 1}).ok()
        notes = {"incremental_job": _run_jobs(api), "failed_run": _run_workflow(api)}
        notes["replies"] = {path: api.get(path).ok() for path in _listings(notes["failed_run"])}
        notes["token"] = api.post("/api/tokens", name="sample", role="admin").ok()["token"]
        api.terminate()
        samples.execute(folder / "warehouse.db", "DROP TRIGGER failed_full; DROP TRIGGER loaded_full")
        samples.save(folder, notes, sample := samples.SAMPLES / version("qanat"))
    print(f"Wrote {sample}")


def _lay_out(folder):
    orders = ", ".join(f"({number})" for number in range(1, ROWS + 1))
    samples.execute(
        folder / "shop.db", f"CREATE TABLE orders (id INTEGER PRIMARY KEY); INSERT INTO orders VALUES {orders}"
    )
    for table in ("synced", "failed", "saved", "loaded"):  # With no key, so that a repeated row shows.
        samples.execute(folder / "warehouse.db", f"CREATE TABLE {table} (id INTEGER)")
    for table in ("failed", "loaded"):
        refusal = f"WHEN NEW.id > {ROWS // 2} BEGIN SELECT RAISE(ABORT, 'full'); END"
        samples.execute(folder / "warehouse.db", f"CREATE TRIGGER {table}_full BEFORE INSERT ON {table} {refusal}")
    (folder / "inbox").mkdir()
    for first in range(1, ROWS, _STEP):
        (folder / f"inbox/{first:02}.csv").write_text("".join(f"{n}\n" for n in range(first, first + _STEP)))


def _into(table, **options):
    target = {"plugin_name": "Jdbc", "url": "jdbc:sqlite:warehouse.db", "table": table}
    return {**target, "generate_sink_sql": True, "enable_upsert": False, **options}


def _run_jobs(api):
    incremental = job(_ORDERS | {"incremental.column": "id"}, _into("synced"), job__name="sync")
    api.wait_for(api.submit(incremental, jobId=FINISHED), "FINISHED")
    # A password in the job itself has its rows in the store sealed. So it names no file, whose path they would hide.
    api.submit(job(_ORDERS, _into("failed", password=SECRET), **_SLOWLY), jobId=FAILED)
    api.wait_for(FAILED, "FAILED")
    _stop_halfway(api, CANCELED, job(_ORDERS, _EXPORT, **_SLOWLY), "cancel", "CANCELED")
    from_files = job(_INBOX, _into("saved", password={"secret": "password"}), **_SLOWLY)
    _stop_halfway(api, SAVEPOINT, from_files, "savepoint", "SAVEPOINT_DONE")
    return incremental


def _stop_halfway(api, job_id, its_job, kind, state):
    api.submit(its_job, jobId=job_id)
    wait_until(lambda: api.get(f"/api/jobs/{job_id}").ok()["rows"], "the first checkpoint")
    api.post(f"/api/jobs/{job_id}/stop", kind=kind).ok()
    api.wait_for(job_id, state)


def _run_workflow(api):
    """Its first version has run at a tick. A run of its second has failed in the middle of a job."""
    workflows.send(api, document(schedule="* * * * * ?"))
    wait_until(lambda: api.get("/api/workflow-runs").ok()["runs"], "a tick")
    load = json.dumps(job(_ORDERS, _into("loaded"), **_SLOWLY))
    second = document(
        shell("count", "echo '${setValue(n=7)}'", output_params={"n": 0}),
        {"name": "load", "task_type": "SeaTunnel", "job": "load.json", "deps": ["count"], "pool": "loads"},
        shell("tell", "echo ${n} ${word} $[yyyy-MM-dd]", "load"),
        schedule=_FAR_OFF,
        param={"word": "none"},
    )
    workflows.send(api, second | {"files": {"load.json": base64.b64encode(load.encode()).decode()}})
    for tick in api.get("/api/workflow-runs").ok()["runs"]:
        workflows.wait_for(api, tick["id"], "FINISHED")
    run = workflows.start(api, parameters={"word": "hello"}, logical_time="2025-03-01")
    workflows.wait_for(api, run, "FAILED")
    return run


def _listings(run):
    yield from (f"/api/jobs/{job_id}" for job_id in (FINISHED, FAILED, CANCELED, SAVEPOINT))
    yield from ("/api/jobs", "/api/cursors", "/api/resources/secret", "/api/resources/pool")
    yield from ("/api/workflows/w", "/api/workflow-runs", f"/api/workflow-runs/{run}")


if __name__ == "__main__":
    main()
