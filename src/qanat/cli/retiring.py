"""`qanat drop-slot`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from qanat.cli.resolving import resolved_here
from qanat.cli.text import say
from qanat.cli.variables import variables_of
from qanat.jobfile.reading import read_job
from qanat.model.errors import QanatError
from qanat.model.masking import Masker
from qanat.plan.planner import plan_job
from qanat.runtime.connectors import Connectors, blaming


def drop_slots(path: Path, variables: Sequence[str]) -> None:
    plan, dropped = resolved_here(plan_job(read_job(path, variables_of(variables)))), 0
    for pipeline in plan.pipelines:
        sources = Connectors(pipeline, plan.settings).sources
        for plugin in pipeline.sources:
            try:
                with blaming(plugin):
                    names = sources[plugin.id].give_up()
            except QanatError as error:
                error.cause = Masker(plan.secrets)(error.cause)
                raise
            for name in names:
                say(f"Dropped {name}.")
            dropped += len(names)
    if not dropped:
        say("No server keeps anything for this job.")
