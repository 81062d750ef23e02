"""The soak's workflows. Each step leaves a mark outside Qanat, so that the audit need not take Qanat's word."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tests.soak.mixed.outages import PATIENCE
from tests.support.api import job
from tests.support.databases import Database
from tests.support.workflows import document, shell

PIPELINE, SERIAL, FAN = "pipeline", "serial", "fan"
SCHEDULED = {PIPELINE: 4, SERIAL: 12}
"""Seconds between ticks at a rate of 1. The serial line must drain even on a busy machine."""
POOL, POOL_SIZE = "soak", 2
CONNECTION = "marks"
POOLED_STEPS = ("fan-1", "fan-2", "fan-3", "fan-4", "low", "high")
_RUN = "${system.workflow.instance.id}"


def steps_due(workflow: str, run_id: int) -> Mapping[str, Sequence[str]]:
    """The steps that must leave a mark, each with those that it follows."""
    branch = "low" if run_id % 7 < 3 else "high"
    return {
        PIPELINE: {"draw": [], "copy": ["draw"], "count": ["copy"], branch: ["count"]},
        SERIAL: {"first": [], "second": ["first"]},
        FAN: {step: [] for step in POOLED_STEPS[:4]},
    }[workflow]


def tick_seconds(workflow: str, rate: float) -> int:
    """A schedule's steps start again with each minute, so only its divisors are even."""
    return min((n for n in range(2, 31) if 60 % n == 0), key=lambda n: abs(n - SCHEDULED[workflow] / rate))


def documents(source: Database, target: Database, marks: Path, rate: float) -> list[dict[str, Any]]:
    def marking(name: str, *deps: str, work: str = "sleep 0.3", **keys: Any) -> dict[str, Any]:
        command = f'began=$(date +%s.%N); {work}; echo "{_RUN} {name} $began $(date +%s.%N)" >> "{marks}"'
        return shell(name, command, *deps, **keys, **({"pool": POOL} if name in POOLED_STEPS else {}))

    reading = source.options(plugin_name="Jdbc", query=f"SELECT {_RUN} AS job, id, note FROM orders")
    writing = target.options(plugin_name="Jdbc", generate_sink_sql=True, database=target.name, table="arrivals")
    pipeline = [
        marking("draw", work=f'echo "#{{setValue(lot=$(({_RUN} % 7)))}}"', output_params={"lot": 0}),
        {
            "name": "copy",
            "task_type": "SeaTunnel",
            "deps": ["draw"],
            "config": json.dumps(job(reading, writing, **PATIENCE)),
        },
        {
            "name": "count",
            "task_type": "Sql",
            "deps": ["copy"],
            "datasource_name": CONNECTION,
            "sql": f"INSERT INTO counts SELECT job, count(*) FROM arrivals WHERE job = '{_RUN}' GROUP BY job",
            "fail_retry_times": 60,
            "fail_retry_interval": "2s",
        },
        {
            "name": "choose",
            "task_type": "Switch",
            "deps": ["count"],
            "condition": [{"task": "low", "condition": "${lot} < 3"}, {"task": "high"}],
        },
        marking("low"),
        marking("high"),
    ]
    cron = {name: f"*/{tick_seconds(name, rate)} * * * * ?" for name in SCHEDULED}
    in_line = {"execution_type": "serial_wait", "missed_fire_policy": "skip_missed"}
    return [
        document(*pipeline, name=PIPELINE, schedule=cron[PIPELINE]),
        document(marking("first"), marking("second", "first"), name=SERIAL, schedule=cron[SERIAL], **in_line),
        document(*map(marking, steps_due(FAN, 0)), name=FAN),
    ]
