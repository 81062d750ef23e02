"""Whether jobs written for SeaTunnel run here: unchanged, with differences, or not at all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from qanat.jobfile.reading import read_job
from qanat.jobfile.tree import Document
from qanat.model.errors import QanatError, Unsupported
from qanat.model.masking import Masker
from qanat.plan.differences import Difference, differences_in
from qanat.plan.gaps import gaps_in
from qanat.plan.model import Plan
from qanat.plan.planner import plan_job
from qanat.runtime.collecting import collecting_warnings
from qanat.service.checking import check_connected, check_offline


class Verdict(StrEnum):
    UNCHANGED = "unchanged"
    DIFFERS = "differs"
    LACKS = "lacks"
    INVALID = "invalid"


@dataclass(frozen=True)
class Assessment:
    file: Path
    differences: Mapping[Difference, str] = field(default_factory=dict)
    """Each with the first place that it touches."""
    gaps: Sequence[Unsupported] = ()
    error: QanatError | None = None
    """What stops it, if that is not a gap."""
    warnings: Sequence[str] = ()

    @property
    def verdict(self) -> Verdict:
        if self.gaps or self.error:
            return Verdict.LACKS if self.gaps else Verdict.INVALID
        return Verdict.DIFFERS if self.differences else Verdict.UNCHANGED


def assess(
    file: Path, variables: Mapping[str, str], connect: bool, complete: Callable[[Plan], Plan] = lambda plan: plan
) -> Assessment:
    """`complete` looks up what the job names. Nothing in the result holds a secret."""
    document: Document | None = None
    mask = Masker(())
    try:
        document = read_job(file, variables)
        plan = complete(plan_job(document))
        mask = Masker(plan.secrets)
        warnings = list(plan.warnings)
        with collecting_warnings(warnings.append):
            (check_connected if connect else check_offline)(plan)
    except QanatError as error:
        gaps = gaps_in(document) if document else []
        if isinstance(error, Unsupported) and error.feature not in (gap.feature for gap in gaps):
            gaps.insert(0, error)
        error.cause, error.fix = mask(error.cause), error.fix and mask(error.fix)
        error.at = error.at and mask(str(error.at))
        return Assessment(file, gaps=gaps, error=None if gaps else error)
    return Assessment(file, differences_in(plan), warnings=[mask(warning) for warning in warnings])


def most_common_gaps(assessments: Iterable[Assessment]) -> list[tuple[str, int, int]]:
    """Each feature, how many jobs need it, and how many of those need nothing else."""
    needed: Counter[str] = Counter()
    alone: Counter[str] = Counter()
    spellings: dict[str, str] = {}  # A plugin's name is the same in any letter case.
    for assessment in assessments:
        features = {spellings.setdefault(gap.feature.lower(), gap.feature) for gap in assessment.gaps}
        needed.update(features)
        alone.update(features if len(features) == 1 else ())
    ranked = sorted(needed, key=lambda feature: (-needed[feature], feature.lower()))
    return [(feature, needed[feature], alone[feature]) for feature in ranked]


def most_common_differences(assessments: Iterable[Assessment]) -> list[tuple[Difference, int]]:
    counts = Counter(difference for assessment in assessments for difference in assessment.differences)
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0].name))
