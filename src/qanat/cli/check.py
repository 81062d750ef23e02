"""`qanat check`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from qanat.cli.resolving import located_here, resolved_here
from qanat.cli.text import exit_code_of, say
from qanat.cli.variables import variables_of
from qanat.connectors.extras import how_to_install, missing_extra
from qanat.data.table import Table
from qanat.jobfile.reading import read_job
from qanat.model.errors import ConfigError, QanatError
from qanat.model.masking import Masker
from qanat.model.quantities import counted
from qanat.plan.differences import differences_in
from qanat.plan.model import Plan, Plugin
from qanat.plan.planner import plan_job
from qanat.plan.plugins import options_of
from qanat.runtime.collecting import collecting_warnings
from qanat.service.checking import Findings, check_connected, check_offline

_JOB_SUFFIXES = {".conf", ".config", ".hocon", ".json", ".sql", ".template"}


def check_jobs(paths: Sequence[Path], variables: Sequence[str], connect: bool, as_json: bool) -> int:
    values, files = variables_of(variables), list(_job_files(paths))
    if as_json or any(path.is_dir() for path in paths):
        return _report(files, values, connect, as_json)
    codes = [check_job(file, values, connect) for file in files]
    if len(codes) > 1:
        say(f"{codes.count(0)} of {len(codes)} jobs passed")
    return max(codes)


def _report(files: Sequence[Path], variables: Mapping[str, str], connect: bool, as_json: bool) -> int:
    from qanat.cli.migration import report_json, report_text
    from qanat.service.migration import assess

    assessments = [assess(file, variables, connect, resolved_here if connect else located_here) for file in files]
    say(json.dumps(report_json(assessments), indent=2) if as_json else report_text(assessments))
    return max((exit_code_of(e) for each in assessments for e in (*each.gaps, each.error) if e), default=0)


def _job_files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
        elif files := sorted(filter(_is_job_file, path.rglob("*"))):
            yield from files
        else:
            endings = ", ".join(sorted(_JOB_SUFFIXES))
            raise ConfigError("this folder holds no job file", at=str(path), fix=f"job files end in {endings}")


def _is_job_file(path: Path) -> bool:
    """A link that leads nowhere counts, so that the report shows it."""
    return path.suffix.lower() in _JOB_SUFFIXES and (path.is_file() or not path.exists())


def check_job(path: Path, variables: Mapping[str, str], connect: bool) -> int:
    mask = Masker(())

    def warn(warning: str) -> None:
        say(f"warning: {mask(warning)}", sys.stderr)

    try:
        plan = (resolved_here if connect else located_here)(plan_job(read_job(path, variables)))
        mask = Masker(plan.secrets)
        for warning in plan.warnings:
            warn(warning)
        for warning in () if connect else _missing_extras(plan):
            warn(warning)
        with collecting_warnings(warn):
            findings = check_connected(plan) if connect else check_offline(plan)
    except QanatError as error:
        say(f"error: {mask(str(error))}", sys.stderr)
        return exit_code_of(error)
    say(mask("\n".join(_describe(path, plan, findings))))
    for difference, at in differences_in(plan).items():
        say(f"differs from SeaTunnel: {at}: {difference.how} [{difference.name}]")
    return 0


def _missing_extras(plan: Plan) -> Iterator[str]:
    """No error, since the job may be meant for workers that have them."""
    for plugin in (plugin for pipeline in plan.pipelines for plugin in (*pipeline.sources, *pipeline.sinks)):
        if extra := missing_extra(plugin.name):
            yield f"{plugin.at}: {plugin.label} cannot run on this machine\n  fix: {how_to_install(extra)}"


def _describe(path: Path, plan: Plan, findings: Findings) -> Iterator[str]:
    yield f"{path}: OK, {'streaming' if plan.settings.is_streaming else 'batch'} job {plan.settings.name}"
    for pipeline in plan.pipelines:
        yield f"  pipeline {pipeline.number}"
        for source in pipeline.sources:
            yield f"    {_heading(source)}, parallelism {source.parallelism}"
            yield from (f"      {_table_line(table)}" for table in findings.tables.get(source.id, ()))
        for transform in pipeline.transforms:
            yield f"    {transform.label}, from {' and '.join(transform.inputs)}"
            yield from (f"      {_table_line(table)}" for table in findings.tables.get(transform.id, ()))
        for sink in pipeline.sinks:
            yield f"    {_heading(sink)}, from {' and '.join(sink.inputs)}"
            yield f"      {findings.guarantees[sink.id]}"


def _heading(plugin: Plugin) -> str:
    summary = options_of(plugin).summary()
    return f"{plugin.label}: {summary}" if summary else plugin.label


def _table_line(table: Table) -> str:
    key = f"key ({', '.join(table.unique_keys[0].columns)})" if table.unique_keys else "no key"
    return f"{table.id}: {counted(len(table.columns), 'column')}, {key}"
