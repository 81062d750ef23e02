"""What a soak saw, and what that adds up to."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tests.soak.cluster import HISTORY_SECONDS
from tests.soak.jobs import Job, Kind
from tests.soak.levelling import Level, level_of
from tests.soak.load import Ending
from tests.soak.resources import GAUGES, Gauge, Sample
from tests.soak.steadiness import Steadiness
from tests.soak.wording import listed, paragraphs, ranked, row, verdict

CALM_SECONDS = 3 * HISTORY_SECONDS
"""One span of the history for the faults to fade, and one for each half, since logs are swept once in each."""


@dataclass(frozen=True)
class Strike:
    name: str
    began_at: float
    seconds: float
    lost_attempts: int

    def __str__(self) -> str:
        return f"{self.name}, healed in {self.seconds:.1f} s"

    def meets(self, first: float, last: float) -> bool:
        return first <= self.began_at + self.seconds and last >= self.began_at


@dataclass
class Findings:
    jobs: Sequence[Job]
    endings: list[Ending]
    retries: Counter[str]
    polls: Counter[str]
    samples: list[Sample] = field(default_factory=list)
    strikes: list[Strike] = field(default_factory=list)
    violations: list[str] = field(default_factory=list)
    steadiness: Steadiness = field(default_factory=Steadiness)
    calm_since: float = math.inf
    kept_for_resume: int | None = None
    gauges: Sequence[Gauge] = tuple(GAUGES)
    other_work: list[str] = field(default_factory=list)
    """The report's lines on what ran beside the small jobs."""

    @property
    def levels(self) -> dict[str, Level]:
        """Empty if the calm third was too short to tell."""
        judged = [sample for sample in self.samples if sample.at >= self.calm_since + HISTORY_SECONDS]
        if len(judged) < 2 or judged[-1].at < self.calm_since + CALM_SECONDS:
            return {}
        return {g.name: level_of([sample.values[g.name] for sample in judged], g.allowance) for g in self.gauges}

    def leaks(self) -> list[str]:
        return [
            f"{name} did not level off: from {level.earlier:,.0f} to {level.later:,.0f}"
            for name, level in self.levels.items()
            if not level.has_levelled
        ]

    def as_text(self) -> str:
        parts = (self._jobs(), self._speed(), self.other_work, self._faults(), self.steadiness.lines())
        return paragraphs(*parts, self._resources(), verdict(self.violations))

    def _jobs(self) -> Iterator[str]:
        for kind, count in sorted(Counter(job.kind for job in self.jobs).items(), key=lambda pair: -pair[1]):
            states = Counter(ending.run.state for ending in self.endings if ending.job.kind is kind)
            yield f"{count:>7,} {kind:<10} {'' if kind is Kind.REFUSED else listed(states)}".rstrip()
        yield f"Requests repeated: {listed(self.retries)}"
        yield f"Polls answered: {listed(self.polls)}"

    def _speed(self) -> Iterator[str]:
        yield row("Submission to FINISHED", "jobs", "a minute", "p50, s", "p99, s", "max, s")
        finished = [each.run for each in self.endings if each.job.kind.is_good and not each.violation]
        calm = [run for run in finished if run.created_at >= self.calm_since]
        for name, runs in (("the whole soak", finished), ("the calm third", calm)):
            if runs:
                minutes = (max(run.ended_at for run in runs) - min(run.created_at for run in runs)) / 60
                seconds = [run.ended_at - run.created_at for run in runs]
                yield row(name, f"{len(runs):,}", f"{len(runs) / minutes:,.0f}", *ranked(seconds))

    def _faults(self) -> Iterator[str]:
        if self.strikes:
            yield row("Faults", "times", "longest, s", "tasks lost")
        for name in sorted({strike.name for strike in self.strikes}):
            its = [strike for strike in self.strikes if strike.name == name]
            longest = max(strike.seconds for strike in its)
            yield row(name, len(its), f"{longest:.1f}", sum(strike.lost_attempts for strike in its))

    def _resources(self) -> Iterator[str]:
        if not self.samples:
            return
        levels = self.levels
        yield row("All nodes together", "first", "peak", "last", *(("earlier", "later", "limit") if levels else ()))
        for gauge in self.gauges:
            values = [sample.values[gauge.name] for sample in self.samples]
            judged = (level.earlier, level.later, level.limit) if (level := levels.get(gauge.name)) else ()
            yield row(gauge.name, *(f"{value:,.0f}" for value in (values[0], max(values), values[-1], *judged)))
        if levels:
            yield f"Earlier and later are the medians of the calm third's halves, after its first {HISTORY_SECONDS} s."
        else:
            yield f"NOT JUDGED: levelling off shows only in a calm third of {CALM_SECONDS} s or more. Run for longer."
        if self.kept_for_resume is not None:
            yield f"The history then emptied, but for {self.kept_for_resume} stopped jobs that can be resumed."
