"""`qanat workflow check`, `apply`, `convert` and `schedule`."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from qanat.cli.client import workflows_of_environment
from qanat.cli.text import say
from qanat.cli.variables import variables_of
from qanat.cli.workflows.clock import own_zone
from qanat.cli.workflows.tables import schedule_in_words
from qanat.model.errors import ConfigError
from qanat.model.quantities import counted
from qanat.workflows.definition import Overlap
from qanat.workflows.loading import Loaded, load_document, load_files
from qanat.workflows.writing import yaml_text


def check_files(files: Sequence[Path], project: str | None, names: Mapping[str, str]) -> None:
    for bundle in _with_warnings(load_files(files, project, names)).bundles:
        settings = bundle.definition.workflow
        schedule = f", on {settings.schedule} in {settings.timezone}" if settings.schedule else ""
        say(f"{settings.project}/{settings.name} is valid: {counted(len(bundle.definition.tasks), 'step')}{schedule}")


def apply_files(files: Sequence[Path], project: str | None, names: Mapping[str, str]) -> None:
    _apply(load_files(files, project, names))


def convert_files(files: Sequence[Path], project: str | None, names: Mapping[str, str], folder: Path | None) -> None:
    bundles = _with_warnings(load_files(files, project, names)).bundles
    if folder is None:
        if len(bundles) != 1:
            raise ConfigError(f"a file holds one workflow, and these are {len(bundles)}", fix="add --to DIR")
        say(yaml_text(bundles[0]).removesuffix("\n"))
        return
    stems = (re.sub(r"[^-\w]+", "_", each.definition.workflow.name)[:60] for each in bundles)
    paths = [folder / f"{stem}.yaml" for stem in stems]
    paths = [path if path not in paths[:n] else path.with_stem(f"{path.stem}.{n + 1}") for n, path in enumerate(paths)]
    try:
        if taken := next((path for path in paths if path.exists()), None):
            raise ConfigError("this file exists already", at=str(taken), fix="move it away, or name another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for path, bundle in zip(paths, bundles, strict=True):
            path.write_text(yaml_text(bundle), encoding="utf-8")
            say(str(path))
    except OSError as error:
        raise ConfigError(f"cannot write here: {error.strerror}", at=str(folder), fix="name another folder") from None


def schedule_job(job: Path, variables: Sequence[str], given: Mapping[str, str | None]) -> None:
    settings = {key: value for key, value in given.items() if value is not None}
    settings = {"name": job.stem, "execution_type": Overlap.SERIAL_WAIT, **settings}
    settings["timezone"] = settings.get("timezone") or own_zone()
    step = {"name": "job", "task_type": "SeaTunnel", "job": str(job), "variables": variables_of(variables)}
    _apply(load_document({"workflow": settings, "tasks": [step]}, str(job)))


def _apply(loaded: Loaded) -> None:
    with workflows_of_environment() as workflows:
        applied = workflows.apply(_with_warnings(loaded).bundles)
    for warning in applied["warnings"]:
        say(f"warning: {warning}", sys.stderr)
    for each in applied["workflows"]:
        what = "is now" if each["changed"] else "is unchanged at"
        started = f"; run {each['started']} has been started" if each["started"] else ""
        say(f"{each['project']}/{each['name']} {what} version {each['version']}, {schedule_in_words(each)}{started}")


def _with_warnings(loaded: Loaded) -> Loaded:
    for warning in loaded.warnings:
        say(f"warning: {warning}", sys.stderr)
    return loaded
