"""Verifies a job in this process, with no run behind it. No store is opened, so no cursor can move."""

from __future__ import annotations

from collections.abc import Sequence

from qanat.model.errors import ConfigError
from qanat.model.masking import Masker
from qanat.plan.model import Plan
from qanat.plan.syncing import require_comparable
from qanat.runtime.host import Host
from qanat.runtime.verifying.comparing import Comparer
from qanat.runtime.verifying.subjects import Sources
from qanat.runtime.verifying.verdicts import Verdict
from qanat.runtime.verifying.verification import verify
from qanat.service import globs
from qanat.service.masked import masking_errors


def verify_plan(
    plan: Plan, patterns: Sequence[str] = (), *, repairs: bool = False, deletes_extra: bool = False
) -> list[Verdict]:
    """It runs the job's own Python code, if there is any. Secrets are masked, in errors too."""
    settings, host, mask = plan.settings, Host(), Masker(plan.secrets)
    with masking_errors(plan.secrets):
        require_comparable(plan.pipelines, repairs)
        all_sources = [Sources(pipeline, settings, host) for pipeline in plan.pipelines]
        paths = list(dict.fromkeys(path for sources in all_sources for path in sources.paths()))
        if not paths:
            raise ConfigError("no table reaches a sink, so there is nothing to compare")
        for pattern in patterns:
            if not any(globs.matches(pattern, path) for path in paths):
                raise globs.no_match(pattern, paths)
        comparers = [Comparer(sources, settings, host, mask, repairs, deletes_extra) for sources in all_sources]
        return verify(comparers, lambda path: not patterns or any(globs.matches(each, path) for each in patterns))
