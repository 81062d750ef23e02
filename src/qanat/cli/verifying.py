"""`qanat verify`."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from qanat.cli.resolving import resolved_here
from qanat.cli.shapes import Comparison, DifferingRow, Repaired, Verification, VerifiedTable
from qanat.cli.text import say
from qanat.cli.variables import variables_of
from qanat.jobfile.reading import read_job
from qanat.model.errors import ConfigError, QanatError
from qanat.model.masking import Masker
from qanat.model.pandas_hiding import hide_pandas
from qanat.plan.planner import plan_job
from qanat.plan.plugins import plugin_with_code
from qanat.runtime.verifying.verdicts import Difference, Fault, Repair, Verdict, conclusion


def verify_job(
    path: Path, variables: Sequence[str], patterns: Sequence[str], repairs: bool, deletes_extra: bool, as_json: bool
) -> bool:
    plan = plan_job(read_job(path, variables_of(variables)))
    if not plugin_with_code(plan):
        hide_pandas()
    # Only now, since these make Arrow look for pandas.
    from qanat.runtime.collecting import collecting_warnings
    from qanat.service.verifying import verify_plan

    warnings = list(plan.warnings)
    try:
        with redirect_stdout(sys.stderr), collecting_warnings(warnings.append):  # A Python transform may print.
            plan = resolved_here(plan)
            verdicts = verify_plan(plan, patterns, repairs=repairs, deletes_extra=deletes_extra)
    except QanatError as error:  # The exit code 1 would say that they differ.
        raise ConfigError(error.cause, at=error.at, fix=error.fix, code=error.code) from None
    for warning in map(Masker(plan.secrets), dict.fromkeys(warnings)):
        say(f"warning: {warning}", sys.stderr)
    is_equal = all(verdict.is_equal for verdict in verdicts)
    if as_json:
        say(json.dumps(Verification(equal=is_equal, tables=list(map(_table, verdicts))), indent=2))
    else:
        say("\n".join([*map(str, verdicts), conclusion("Compared", verdicts) + "."]))
    return is_equal


def _table(verdict: Verdict) -> VerifiedTable:
    return {
        "sink": verdict.sink,
        "table": verdict.table,
        **_comparison(verdict),
        "unusable_rows": verdict.unusable,
        "changing": verdict.changing,
        "notes": list(verdict.notes),
        "repair": _repaired(verdict.repair) if verdict.repair else None,
    }


def _repaired(repair: Repair) -> Repaired:
    return {"before": _comparison(repair.before), "written": repair.written, "deleted": repair.deleted}


def _comparison(verdict: Verdict) -> Comparison:
    return {
        "equal": verdict.is_equal,
        "exists": verdict.exists,
        "source_rows": verdict.source_rows,
        "target_rows": verdict.target_rows,
        "missing": verdict.counts.get(Fault.MISSING, 0),
        "extra": verdict.counts.get(Fault.EXTRA, 0),
        "changed": verdict.counts.get(Fault.CHANGED, 0),
        "on_record": verdict.on_record,
        "first": list(map(_row, verdict.first)),
    }


def _row(row: Difference) -> DifferingRow:
    return {"fault": row.fault.value, "key": dict(row.key), "columns": [*row.columns], "on_record": row.is_on_record}
