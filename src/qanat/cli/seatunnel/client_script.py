"""`seatunnel.sh`: its flags, and which action they come to."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from qanat.cli.client.interface import Client
from qanat.cli.seatunnel import actions, arguments
from qanat.cli.seatunnel.arguments import CLUSTER, HELP, JVM_OPTION, USAGE_CODE, Arguments, Flag, Takes, UsageError
from qanat.cli.seatunnel.connecting import cluster_client, engine_keys_if_readable
from qanat.cli.seatunnel.submitting import submit
from qanat.cli.text import say
from qanat.cli.variables import variables_of
from qanat.jobfile.reading import read_job
from qanat.jobfile.tree import Document
from qanat.model.errors import IdInUse
from qanat.model.home import Home
from qanat.model.records import StopKind
from qanat.server.config.engine import progress_seconds
from qanat.server.config.files import Files
from qanat.service.shapes import Order

CONFIG = Flag("-c --config", "The job file.", "FILE", Takes.ONE)
MASTER = Flag("-e --deploy-mode -m --master", "cluster (the default), or local to run here.", "MODE", Takes.ONE)
VARIABLE = Flag("-i --variable", "Set a variable of the job file.", "K=V", Takes.ONE_EACH_TIME)
NAME = Flag("-n --name", "The job's name.", "NAME", Takes.ONE)
ASYNC = Flag("--async", "Exit once the job is accepted.")
CLOSE_JOB = Flag("-cj --close --close-job", "Cancel the job if this client ends (the default).", "[false]", Takes.TRUTH)
SET_JOB_ID = Flag("--set-job-id", "Choose the job's id.", "ID", Takes.ONE)
RESTORE = Flag("-r --restore-job --restore", "Go on from this job's checkpoints. Needs --config.", "ID", Takes.ONE)
CHECK = Flag("--check", "Validate the job, and run nothing.")
ENCRYPT = Flag("--encrypt", "Print the job with its credentials encoded.")
DECRYPT = Flag("--decrypt", "Print the job with its credentials decoded.")
LIST = Flag("-l --list", "List the jobs.")
RUNNING_METRICS = Flag("--get_running_job_metrics", "Print the metrics of the running jobs.")
JOB_ID = Flag("-j --job-id", "Print a job's state.", "ID", Takes.ONE)
CANCEL = Flag("-can --cancel --cancel-job", "Cancel jobs.", "ID...", Takes.SEVERAL)
FORCE_CANCEL = Flag("-f --force-cancel-job --force-cancel", "Cancel jobs at once.", "ID...", Takes.SEVERAL)
METRICS = Flag("--metrics", "Print a job's metrics.", "ID", Takes.ONE)
SAVEPOINT = Flag("-s --savepoint-job --savepoint", "Stop a job with a savepoint.", "ID", Takes.ONE)

_FLAGS = (
    *(CONFIG, MASTER, VARIABLE, NAME, ASYNC, CLOSE_JOB, SET_JOB_ID, RESTORE, CLUSTER, CHECK, ENCRYPT, DECRYPT),
    *(LIST, RUNNING_METRICS, JOB_ID, CANCEL, FORCE_CANCEL, METRICS, SAVEPOINT, JVM_OPTION, HELP),
)
_ABOUT_JOBS = (LIST, RUNNING_METRICS, JOB_ID, CANCEL, FORCE_CANCEL, METRICS, SAVEPOINT)
_CHECK_INSTEAD = "use --check, or `qanat check --connect` to look at the databases too"
# To let one of these through as unknown would run a job that was not meant to run, or not from its start.
_REFUSED = [
    Flag(spellings, fix, takes=Takes.TRUTH)
    for spellings, fix in (
        ("-d --dry-run", _CHECK_INSTEAD),
        ("--sample-limit", _CHECK_INSTEAD),
        ("--sample-print-data", _CHECK_INSTEAD),
        ("--restore-with-checkpoint", "use --restore ID, which goes on from the job's last checkpoint"),
        ("--checkpoint-overview", "ask the route /jobs/checkpoints/ID"),
        ("--checkpoint-history", "ask the route /jobs/checkpoints/history/ID"),
    )
]
_DEFAULT_NAME = "SeaTunnel"
"""It yields to the job's own `env.job.name`."""


def run(words: Sequence[str], seatunnel_home: Path) -> int:
    given = arguments.parse(words, (*_FLAGS, *_REFUSED))
    if HELP in given or not words:
        say(arguments.usage("seatunnel.sh", _FLAGS))
        return USAGE_CODE
    _require_good_usage(given)
    for remark in arguments.remarks(given):
        say(f"warning: {remark}", sys.stderr)

    if CHECK in given:
        from qanat.cli.check import check_job

        return 1 if check_job(_job_path(given), _variables(given), connect=False) else 0
    if ENCRYPT in given or DECRYPT in given:
        from qanat.cli.seatunnel.converting import print_converted

        print_converted(_document(given), is_encoding=ENCRYPT in given)
        return 0
    files = Files.under(seatunnel_home)
    if any(flag in given for flag in _ABOUT_JOBS):
        with closing(_client(given, files)) as client:
            _act_on_jobs(given, client)
        return 0
    try:
        return _run_job(given, files)
    except IdInUse as error:  # Its own fix names flags of `qanat`, which mean something else here.
        raise IdInUse(error.cause.partition("\n")[0], fix=f"wait for it to end, or stop it with {CANCEL}") from None


def _require_good_usage(given: Arguments) -> None:
    """All of it before anything is done."""
    for flag in _REFUSED:
        if flag in given:
            raise UsageError(f"{flag} is not supported, so nothing was run", fix=flag.help)
    if CANCEL in given or FORCE_CANCEL in given:
        arguments.refuse_unknown(given)
    _is_local(given)
    _closes_job(given)
    for flag in (SET_JOB_ID, RESTORE, JOB_ID, CANCEL, FORCE_CANCEL, METRICS, SAVEPOINT):
        given.job_ids(flag)


def _act_on_jobs(given: Arguments, client: Client) -> None:
    if LIST in given:
        actions.print_jobs(client)
    elif RUNNING_METRICS in given:
        actions.print_running_metrics(client)
    elif (job_id := given.job_id(JOB_ID)) is not None:
        actions.print_state(client, job_id)
    elif CANCEL in given:
        actions.cancel(client, given.job_ids(CANCEL), StopKind.CANCEL)
    elif FORCE_CANCEL in given:
        actions.cancel(client, given.job_ids(FORCE_CANCEL), StopKind.FORCE)
    elif (job_id := given.job_id(METRICS)) is not None:
        actions.print_metrics(client, job_id)
    elif (job_id := given.job_id(SAVEPOINT)) is not None:
        actions.savepoint(client, job_id)


def _run_job(given: Arguments, files: Files) -> int:
    restored, chosen, name = given.job_id(RESTORE), given.job_id(SET_JOB_ID), given.one(NAME)
    if restored is not None and chosen not in (None, restored):
        raise UsageError("a restored job keeps its id", fix=f"leave {SET_JOB_ID} out")
    order = Order(
        _document(given),
        job_id=chosen if restored is None else restored,
        name=None if name in (_DEFAULT_NAME, "") else name,
        is_resume=restored is not None,
        has_client=ASYNC not in given and _closes_job(given),
    )
    if _is_local(given):
        if not order.has_client:
            say(f"warning: {ASYNC} and {CLOSE_JOB} false are ignored in local mode: the job runs here", sys.stderr)
        return _run_here(order, files)
    with closing(_client(given, files)) as client:
        return submit(client, order, None if ASYNC in given else progress_seconds(engine_keys_if_readable(files)))


def _run_here(order: Order, files: Files) -> int:
    from qanat.executors.nursery import Nursery

    with closing(Nursery(is_for_one_job=True)) as nursery:
        from qanat.cli.seatunnel.local import run_locally

        return run_locally(order, files, nursery)


def _client(given: Arguments, files: Files) -> Client:
    if not _is_local(given):
        return cluster_client(files, given.one(CLUSTER))
    from qanat.cli.client.direct import StoreClient

    return StoreClient(Home.from_environment())


def _is_local(given: Arguments) -> bool:
    return given.choice(MASTER, ("cluster", "local")) == "local"


def _closes_job(given: Arguments) -> bool:
    return given.choice(CLOSE_JOB, ("true", "false")) == "true"


def _document(given: Arguments) -> Document:
    return read_job(_job_path(given), _variables(given))


def _job_path(given: Arguments) -> Path:
    if not (path := given.one(CONFIG)):
        raise UsageError("no job file is named", fix=f"add {CONFIG} FILE; --help lists the other actions")
    return Path(path)


def _variables(given: Arguments) -> dict[str, str]:
    """In SeaTunnel a variable is a JVM property, so `-DJvmOption=-Dname=value` sets one too."""
    words = (word for text in given.every(JVM_OPTION) for word in text.strip("\"'").split())
    properties = (word.removeprefix("-D").partition("=") for word in words if word.startswith("-D"))
    return {name: value for name, _, value in properties} | variables_of(given.every(VARIABLE))
