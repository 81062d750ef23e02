"""A preview in this process."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from qanat.data.table import TablePath
from qanat.model.masking import Masker
from qanat.plan.model import Plan
from qanat.runtime.collecting import collecting_warnings
from qanat.runtime.host import Host
from qanat.runtime.previewing.sample import Sample
from qanat.runtime.previewing.shapes import Preview
from qanat.service import globs
from qanat.service.masked import masking_errors


def preview(plan: Plan, rows: int, patterns: Sequence[str]) -> Preview:
    """It runs the job's own Python code, if there is any. Secrets are masked, in errors too."""

    def is_wanted(path: TablePath) -> bool:
        return not patterns or any(globs.matches(pattern, path) for pattern in patterns)

    mask, warnings = Masker(plan.secrets), list(plan.warnings)
    with masking_errors(plan.secrets), collecting_warnings(warnings.append):
        samples = [Sample(pipeline, plan.settings, rows, Host()) for pipeline in plan.pipelines]
        for pattern in patterns:
            if not any(sample.chosen(partial(globs.matches, pattern)) for sample in samples):
                tables = (table for sample in samples for table in sample.chosen(lambda _: True).values())
                raise globs.no_match(pattern, [table.path for table in tables])
        sinks = [sink for sample in samples for sink in sample.take(sample.chosen(is_wanted), mask)]
    return {"name": plan.settings.name, "sinks": sinks, "warnings": list(map(mask, dict.fromkeys(warnings)))}
