"""`job.verify`, as the last step of an attempt."""

from __future__ import annotations

import logging
from collections.abc import Collection

from qanat.model.errors import JobError
from qanat.model.masking import Masker
from qanat.plan.model import Verification
from qanat.runtime.channel import Announce
from qanat.runtime.context import AttemptContext
from qanat.runtime.flow import Origin
from qanat.runtime.host import AttemptHost
from qanat.runtime.verifying.comparing import Comparer
from qanat.runtime.verifying.subjects import Sources
from qanat.runtime.verifying.verdicts import conclusion
from qanat.runtime.verifying.verification import verify

log = logging.getLogger(__name__)


def require_equal(context: AttemptContext, failed: Collection[Origin]) -> None:
    """The targets of tables that have failed are left out."""
    settings, host = context.plan.settings, AttemptHost(context)
    repairs = settings.verification is Verification.REPAIR
    sources = Sources(context.pipeline, settings, host, failed)
    mask, has_copied = Masker(context.plan.secrets), settings.verification is Verification.AFTER
    verdicts = verify([Comparer(sources, settings, host, mask, repairs, excuses_rejects=has_copied)])
    for verdict in verdicts:
        log.log(logging.INFO if verdict.is_equal and not verdict.set_aside else logging.WARNING, "%s", verdict)
    if unequal := [verdict for verdict in verdicts if not verdict.is_equal]:
        more = f"\nand {len(unequal) - 1} more, which the log names" if len(unequal) > 1 else ""
        fix = None if repairs else "mend it with `qanat verify --repair`, or with job.verify = repair"
        raise JobError(f"a target differs from its source: {unequal[0]}{more}", at="env.job.verify", fix=fix)
    if verdicts:
        whose = f" (pipeline {context.assignment.attempt.pipeline})" if len(context.plan.pipelines) > 1 else ""
        context.link.ask(Announce(conclusion("Verified", verdicts) + whose))
