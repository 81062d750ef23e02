"""What every phase of one attempt works with."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial

from qanat.connectors.contract import Endpoint, Fence, Share
from qanat.model.assignment import Assignment
from qanat.model.keys import MissingKey
from qanat.model.progress import Checkpoint
from qanat.plan.model import Pipeline, Plan, Plugin
from qanat.plan.prepared import Prepared
from qanat.plan.stored import plan_from_json
from qanat.runtime.channel import Conceal, Confirm, SaveCheckpoint
from qanat.runtime.connectors import Connectors, blaming
from qanat.runtime.link import Link
from qanat.runtime.resolving import resolved


def doing_of(plugin: Plugin, doing: str) -> str:
    return f"{plugin.label} is {doing}" + (f", and waits for {plugin.database}" if plugin.database else "")


class AttemptContext:
    def __init__(self, assignment: Assignment, link: Link) -> None:
        self.assignment = assignment
        self.link = link
        self.is_settled: bool | None = None
        """See `Outcome.is_settled`."""
        self.in_use: dict[str, tuple[Endpoint, Fence]] = {}
        """The connectors that may hold a connection now."""
        self.doing = "its connectors are loading"
        """What the attempt waits for, should it fall silent."""

    @cached_property
    def plan(self) -> Plan:
        """Its own pipeline's references are resolved."""
        if self.assignment.obstacle:  # Of a task that is inherited from another run.
            raise MissingKey(self.assignment.obstacle)
        plan = plan_from_json(self.assignment.plan)
        if self.assignment.supplies is None:
            return plan
        plan = resolved(plan, self.assignment.supplies, plan.pipeline(self.assignment.attempt.pipeline).plugins)
        self.link.tell(Conceal(plan.secrets))
        return plan

    @property
    def pipeline(self) -> Pipeline:
        return self.plan.pipeline(self.assignment.attempt.pipeline)

    @cached_property
    def connectors(self) -> Connectors:
        settings = self.plan.settings
        return Connectors(self.pipeline, settings, may_skip_tables=settings.skips_failed_tables)

    def own_share(self, prepared: Prepared) -> tuple[Plugin, Share] | None:
        if not (own := prepared.share_of(self.assignment.attempt.task)):
            return None
        return next(source for source in self.pipeline.sources if source.id == own[0]), own[1]

    def record(self, checkpoint: Checkpoint) -> None:
        self.link.ask(SaveCheckpoint(checkpoint))

    def progress(self) -> None:
        """Between steps that move no rows."""
        self.link.raise_if_stop_asked()
        self.link.progress(None)

    def fence(self, plugin: Plugin) -> Fence:
        attempt, job_id = self.assignment.attempt, self.assignment.job_id
        confirm = partial(self.link.ask, Confirm())
        return Fence(attempt.run_id, attempt.pipeline, attempt.task, attempt.epoch, plugin.id, confirm, job_id)

    @contextmanager
    def calling(self, plugin: Plugin, doing: str) -> Iterator[None]:
        """Around each call of a connector, so that both an error and a silence name it."""
        _ = self.connectors  # Or this one would be blamed for another that cannot be built.
        outer, self.doing = self.doing, doing_of(plugin, doing)
        try:
            with blaming(plugin):
                yield
        finally:
            self.doing = outer

    @contextmanager
    def using(self, plugin: Plugin) -> Iterator[Fence]:
        fence = self.fence(plugin)
        self.in_use[plugin.id] = (self.connectors.endpoint(plugin), fence)
        try:
            yield fence
        finally:
            del self.in_use[plugin.id]
