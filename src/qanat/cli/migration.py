"""The migration report of `qanat check FOLDER`, as a table or JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from qanat.cli.shapes import MigrationReport, Problem
from qanat.cli.text import columns
from qanat.model.errors import QanatError
from qanat.model.quantities import counted
from qanat.service.migration import Assessment, Verdict, most_common_differences, most_common_gaps

_MEANINGS = {
    Verdict.UNCHANGED: "run unchanged",
    Verdict.DIFFERS: "run, with a deliberate difference",
    Verdict.LACKS: "need something that Qanat lacks",
    Verdict.INVALID: "have an error",
}


def report_text(assessments: Sequence[Assessment]) -> str:
    return "\n\n".join(_paragraphs(assessments))


def report_json(assessments: Sequence[Assessment]) -> MigrationReport:
    verdicts = Counter(each.verdict for each in assessments)
    return {
        "totals": {verdict.value: verdicts[verdict] for verdict in Verdict},
        "lacks": [
            {"feature": feature, "jobs": jobs, "jobs_lacking_only_this": alone}
            for feature, jobs, alone in most_common_gaps(assessments)
        ],
        "differences": [
            {"name": difference.name, "how": difference.how, "jobs": jobs}
            for difference, jobs in most_common_differences(assessments)
        ],
        "jobs": [
            {
                "file": str(each.file),
                "verdict": each.verdict.value,
                "differences": [{"name": difference.name, "at": at} for difference, at in each.differences.items()],
                "lacks": [{"feature": gap.feature, **_problem(gap)} for gap in each.gaps],
                "error": _problem(each.error) if each.error else None,
                "warnings": list(each.warnings),
            }
            for each in assessments
        ],
    }


def _problem(error: QanatError) -> Problem:
    return {"at": str(error.at) if error.at else None, "cause": error.cause, "fix": error.fix}


def _paragraphs(assessments: Sequence[Assessment]) -> Iterator[str]:
    order = list(Verdict)
    in_order = sorted(assessments, key=lambda each: order.index(each.verdict))
    yield columns([("JOB", "VERDICT", "WHY"), *((str(each.file), each.verdict, _why(each)) for each in in_order)])
    yield from (f"error: {each.error}" for each in assessments if each.error)
    if differences := most_common_differences(assessments):
        rows = [(f"{jobs:,}", difference.name, difference.how) for difference, jobs in differences]
        yield columns([("JOBS", "DIFFERENCE", "HOW"), *rows], right_aligned={0})
    if gaps := most_common_gaps(assessments):
        rows = [(f"{jobs:,}", f"{alone:,}", feature) for feature, jobs, alone in gaps]
        yield columns([("JOBS", "ONLY THIS", "LACKING"), *rows], right_aligned={0, 1})
    verdicts = Counter(each.verdict for each in assessments)
    totals = [(f"{verdicts[verdict]:,}", meaning) for verdict, meaning in _MEANINGS.items()]
    yield f"Of {counted(len(assessments), 'job')}:\n{columns(totals, right_aligned={0})}"
    yield "`qanat check FILE` shows one job's plan, warnings and errors."


def _why(assessment: Assessment) -> str:
    if assessment.error:
        return assessment.error.cause.partition("\n")[0]
    reasons = [*(gap.feature for gap in assessment.gaps), *(each.name for each in assessment.differences)]
    return ", ".join(reasons + ([counted(len(assessment.warnings), "warning")] if assessment.warnings else []))
