from tests.support.api import stream_job
from tests.support.rest import new_id, queued_job, refusal
from tests.support.waiting import wait_until


def test_the_name_in_the_query_is_refused_or_waited_for(api):
    name = f"nightly {new_id()}"
    first = api.submit(queued_job(), jobName=name)

    refused = api.post("/submit-job", queued_job(job__overlap="refuse"), jobName=name)
    waiter = api.submit(queued_job(job__overlap="wait"), jobName=name)

    assert f"job {first} ({name}) has not ended" in refusal(refused, 500)
    (pending,) = api.get("/pending-jobs", jobId=waiter).ok()["pendingJobs"]
    assert (pending["jobStatus"], pending["blockingJobIds"]) == ("PENDING", [int(first)])


def test_a_stopped_job_is_continued_at_once_or_by_the_one_that_waited(api):
    job = stream_job(job__name=f"stream {new_id()}", job__resume_failed=True, checkpoint__interval=10)
    first = api.submit(job)
    wait_until(lambda: api.get(f"/api/jobs/{first}").ok()["tables"], "the job to prepare")
    api.stop(first)
    api.wait_for(first, "CANCELED")

    reply = api.post("/submit-job", job).ok()

    assert reply["jobId"] == first
    assert f"going on from the checkpoints of job {first}" in reply["notice"]

    waiter = api.submit(job | {"env": job["env"] | {"job.overlap": "wait"}})
    api.stop(first)
    api.wait_for(waiter, "RUNNING")
    assert api.state(first) == "CANCELED"
    assert api.get(f"/jobs/checkpoints/{first}").status == 200
