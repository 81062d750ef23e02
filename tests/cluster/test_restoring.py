"""A store that is restored from a backup has forgotten what its jobs did since."""

import subprocess

from tests.exactly_once.rig import ROWS, Rig, contents, create_target, numbered
from tests.support.api import Api


def test_after_a_restore_a_running_job_goes_on_from_its_target_and_a_queued_one_refuses_to_run_twice(
    qanat, new_database
):
    store, restored = new_database("postgres"), new_database("postgres")
    rig, targets = Rig(qanat, new_database("sqlite")), [create_target(new_database("sqlite")) for _ in range(2)]
    qanat.env["QANAT_STORE"] = store.store_url
    api, pause, job_ids = Api.start(qanat, "--slots", 1), rig.pause_at("after the commit", 4), []
    for target in targets:
        rig.aim_at(target)
        job_ids.append(api.submit(rig.job.read_text()))
    pause.reached(api.process)
    backup = subprocess.run([store.server.program("pg_dump"), store.store_url], capture_output=True, check=True).stdout
    rig.pause_nowhere()
    pause.release()
    for job_id in job_ids:
        api.wait_for(job_id, "FINISHED")
    api.process.kill_all()

    subprocess.run([store.server.program("psql"), restored.store_url], input=backup, capture_output=True, check=True)
    qanat.env["QANAT_STORE"] = restored.store_url
    api = Api.start(qanat)

    assert api.wait_for(job_ids[0], "FINISHED")["metrics"]["SinkCommittedCount"] == str(ROWS)
    assert "restored from a backup" in api.wait_for(job_ids[1], "FAILED")["errorMsg"]
    assert list(map(contents, targets)) == [numbered(ROWS)] * 2
