"""This release goes on from whatever any release has stored. A failure here calls for a migration, not a new sample."""

import json
from contextlib import closing
from importlib.metadata import version

import pytest

from qanat.model.home import Home
from qanat.model.workflows import ResourceKind
from qanat.store import schema
from qanat.store.opening import Store
from tests.cli.helpers import one_to
from tests.compatibility import samples
from tests.compatibility.samples import CANCELED, FAILED, ROWS, SAMPLES, SAVEPOINT, execute, ids_in
from tests.support import workflows

_HOW = "write it with: python -m tests.compatibility.write_sample"


def test_this_version_has_a_sample_of_the_store_as_it_is_now():
    store = SAMPLES / version("qanat") / "store.sql"

    assert store.exists(), _HOW
    assert f"""INSERT INTO "{schema.VERSION_TABLE}" VALUES('{schema.VERSION}')""" in store.read_text(), _HOW


@pytest.fixture(params=sorted(SAMPLES.iterdir()), ids=lambda sample: sample.name)
def notes(request, qanat):
    return samples.restore(request.param, qanat.folder)


def test_a_sample_is_listed_as_it_was_and_all_its_work_goes_on_to_the_right_rows(qanat, notes):
    api, warehouse = samples.serve(qanat), qanat.folder / "warehouse.db"
    assert api.get("/api/jobs").status == 401
    api.auth = f"anyone:{notes['token']}"

    for path, reply in notes["replies"].items():
        assert _keys_of(reply, api.get(path).ok()) == reply, path
    assert all(0 < len(ids_in(warehouse, table)) < ROWS for table in ("failed", "saved", "loaded"))
    assert 0 < len(_exported(qanat)) < ROWS

    for job_id in (FAILED, CANCELED, SAVEPOINT):
        api.post(f"/api/jobs/{job_id}/resume").ok()
    api.post(f"/api/workflow-runs/{notes['failed_run']}/recover").ok()
    for job_id in (FAILED, CANCELED, SAVEPOINT):
        api.wait_for(job_id, "FINISHED")
    run = workflows.wait_for(api, notes["failed_run"], "FINISHED")
    execute(qanat.folder / "shop.db", f"INSERT INTO orders VALUES ({ROWS + 1})")
    api.wait_for(api.submit(notes["incremental_job"]), "FINISHED")

    for table in ("failed", "saved", "loaded"):
        assert ids_in(warehouse, table) == one_to(ROWS), table
    assert _exported(qanat) == one_to(ROWS)
    assert ids_in(warehouse, "synced") == one_to(ROWS + 1)
    assert [step["tries"] for step in run["steps"]] == [1, 2, 1]
    assert "7 hello 2025-03-01" in api.get(f"/api/jobs/{run['id']}/log").text
    api.check_log()


def test_a_samples_secret_opens_to_its_value(qanat, notes, monkeypatch):
    monkeypatch.setenv("QANAT_KEY", samples.KEY)

    with closing(Store.of(Home(qanat.home))) as store:
        assert store.resources.get(ResourceKind.SECRET, "password") == {"value": samples.SECRET}
    assert samples.SECRET.encode() not in Home(qanat.home).store_path.read_bytes()


def _exported(qanat):
    files = (qanat.folder / "export").glob("[!.]*.json")
    return sorted(json.loads(line)["id"] for file in files for line in file.read_text().splitlines())


def _keys_of(old, new):
    """The new reply without the keys that have been added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _keys_of(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(_keys_of, old, new))
    return new
