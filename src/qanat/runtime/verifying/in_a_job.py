"""`job.verify`, as the last step of an attempt."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from qanat.connectors.contract import Fence
from qanat.model.errors import JobError
from qanat.model.masking import Masker
from qanat.plan.model import Plugin, Verification
from qanat.runtime.channel import Announce
from qanat.runtime.context import AttemptContext, doing_of
from qanat.runtime.flow import Origin
from qanat.runtime.verifying.comparing import Comparer
from qanat.runtime.verifying.host import Host
from qanat.runtime.verifying.subjects import Sources
from qanat.runtime.verifying.verdicts import conclusion
from qanat.runtime.verifying.verification import verify

log = logging.getLogger(__name__)


def require_equal(context: AttemptContext, failed: Collection[Origin]) -> None:
    """The targets of tables that have failed are left out."""
    settings, host = context.plan.settings, _Attempt(context)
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


class _Attempt(Host):
    def __init__(self, context: AttemptContext) -> None:
        self._context = context

    def progress(self) -> None:
        self._context.progress()

    def waiting(self) -> None:
        self._context.link.raise_if_stop_asked()

    @contextmanager
    def using(self, plugin: Plugin, doing: str) -> Iterator[Fence]:
        context = self._context
        outer, context.doing = context.doing, doing_of(plugin, doing)
        try:
            with context.using(plugin) as fence:
                yield fence
        finally:
            context.doing = outer
