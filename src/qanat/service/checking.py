"""What a job would do, and with which guarantees. Nothing here changes a database."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from qanat.connectors.contract import Guarantee
from qanat.connectors.options import SourceSetting
from qanat.data.table import Table
from qanat.model.errors import ConfigError, JobError
from qanat.plan.model import Pipeline, Plan
from qanat.plan.plugins import sink_options, source_options
from qanat.runtime.connectors import Connectors, blaming


@dataclass(frozen=True)
class Findings:
    guarantees: dict[str, Guarantee]
    """By sink id."""
    tables: dict[str, tuple[Table, ...]] = field(default_factory=dict)
    """By plugin id, as far as they are known."""


def check_offline(plan: Plan, *, wants_tables: bool = False) -> Findings:
    """Transforms, and the columns that sinks name, are tried on the tables that the job itself declares."""
    findings = Findings({})
    for pipeline in plan.pipelines:
        checks = [(sink, check) for sink in pipeline.sinks if (check := sink_options(sink).table_check())]
        if wants_tables or pipeline.transforms or checks:
            declared = {
                source.id: tables
                for source in pipeline.sources
                if (tables := source_options(source).declared_tables(SourceSetting(source.output_name))) is not None
            }
            try:
                findings.tables.update(_tables_of(pipeline, declared))
                for sink, check in checks:
                    with blaming(sink):
                        for table in findings.tables.get(sink.id, ()):
                            check(table)
            except JobError as error:  # The file alone shows it.
                raise ConfigError(error.cause, at=error.at, fix=error.fix, code=error.code) from None
        for sink in pipeline.sinks:
            findings.guarantees[sink.id] = sink_options(sink).guarantee(sink.may_hold_checkpoint)
    return findings


def check_connected(plan: Plan) -> Findings:
    findings = Findings({})
    for pipeline in plan.pipelines:
        connectors = Connectors(pipeline, plan.settings)
        described = {}
        for source in pipeline.sources:
            with blaming(source):
                described[source.id] = connectors.sources[source.id].describe()
        findings.tables.update(_tables_of(pipeline, described))
        for sink in pipeline.sinks:
            with blaming(sink):
                findings.guarantees[sink.id] = (
                    connectors.sinks[sink.id].check(findings.tables[sink.id], sink.may_hold_checkpoint)
                    if sink.id in findings.tables
                    else sink_options(sink).guarantee(sink.may_hold_checkpoint)
                )
    return findings


def _tables_of(pipeline: Pipeline, described: Mapping[str, Sequence[Table]]) -> dict[str, tuple[Table, ...]]:
    from qanat.runtime.flow import Flow  # It loads Arrow, which a plain check does without.

    flow = Flow(pipeline, described, may_run_code=False)
    flow.log_warnings()
    return flow.tables
