"""Arguments and options that several commands take."""

import re
from pathlib import Path
from typing import Annotated

import typer

from qanat.model.records import MAX_JOB_ID, MIN_JOB_ID


def job_id_of(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,19}", text) or not MIN_JOB_ID <= int(text) <= MAX_JOB_ID:
        raise typer.BadParameter("a job id is a whole number of at most 64 bits")
    return int(text)


JobId = Annotated[int, typer.Argument(metavar="ID", parser=job_id_of, help="As `qanat jobs` lists it.")]
JobFile = Annotated[Path, typer.Argument(metavar="JOB", help="A job file: HOCON, unless it ends in .json or .sql.")]
ChosenId = Annotated[int | None, typer.Option(metavar="N", parser=job_id_of, help="Choose the job's id.")]
ResumedId = Annotated[
    int | None, typer.Option(metavar="ID", parser=job_id_of, help="Go on from this job's checkpoints.")
]
Snapshots = Annotated[
    list[str] | None,
    typer.Option("--snapshot", metavar="TABLE", help="Empty this CDC table's target and copy it again. A glob."),
]
Wait = Annotated[bool, typer.Option("--wait", help="Wait for the job to end. Ctrl-C leaves it running.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Variables = Annotated[
    list[str] | None, typer.Option("-i", "--variable", metavar="K=V", help="Set a variable of the job file.")
]


def pairs_of(given: list[str] | None, option: str) -> dict[str, str]:
    if not all(pair.find("=") > 0 for pair in given or ()):
        raise typer.BadParameter("write each as name=value", param_hint=option)
    return dict(pair.split("=", 1) for pair in given or ())


def require_one_id(job_id: int | None, resume: int | None) -> None:
    if resume is not None and job_id not in (None, resume):
        raise typer.BadParameter("a resumed job keeps its id; leave --job-id out", param_hint="--job-id")
