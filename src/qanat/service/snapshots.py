"""A resume that asks for some tables' snapshots to be taken again."""

from __future__ import annotations

from qanat.connectors.options import asks_for
from qanat.model.errors import ConfigError
from qanat.model.records import Run
from qanat.model.suggestions import suggest
from qanat.plan.env import with_snapshots
from qanat.plan.model import Plan
from qanat.plan.plugins import source_options
from qanat.plan.stored import plan_from_json
from qanat.service.status import prepared_pipelines
from qanat.store.opening import Store


def with_earlier_requests(store: Store, run: Run, plan: Plan) -> Plan:
    """A source counts the requests that it has carried out, so they are only ever added to."""
    if asked := plan.settings.snapshots:
        tables = _tables_with_snapshots(store, run, plan)
        for pattern in asked:
            if not any(asks_for(pattern, table) for table in tables):
                cause = f"job {run.job_id} captures the changes of no table {pattern!r}"
                raise ConfigError(cause, fix=suggest(pattern, tables) if tables else "resume it without --snapshot")
    return with_snapshots(plan, (*plan_from_json(store.runs.plan(run.id)).settings.snapshots, *asked))


def _tables_with_snapshots(store: Store, run: Run, plan: Plan) -> list[str]:
    counts = store.history.totals(run.id).committed  # They also name the tables that were added later.
    tables: list[str] = []
    for number, prepared in prepared_pipelines(store, run.id).items():
        for source in plan.pipeline(number).sources:
            if source_options(source).takes_snapshots():
                tables += (table_id for table in prepared.tables[source.id] for _, table_id in table.read_from)
                tables += (*(table.id for table in prepared.tables[source.id]), *counts.get(source.id, ()))
    return list(dict.fromkeys(tables))
