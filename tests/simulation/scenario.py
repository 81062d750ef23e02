"""What a seed stands for: the servers, their policy, and the jobs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from qanat.model.needs import Policy, Strategy
from qanat.plan.model import Overlap, Pipeline, Plan, Plugin, Role, Settings

PRODUCTION_EVERY = 250
"""Seeds that are multiples of this have the production shape."""
_NAMESAKES_EVERY = 7
_DATABASES = ("orders:3306", "warehouse:5432")
_TAGS = ({}, {}, {"zone": "a"}, {"zone": "b"})


@dataclass(frozen=True)
class Machine:
    name: str
    may_lead: bool
    works: bool
    slots: int | None = None
    tags: dict | None = None


@dataclass(frozen=True)
class Flow:
    """One pipeline."""

    splits: int
    readers: int
    is_endless: bool
    is_transactional: bool
    databases: tuple
    """Of its source and its sink."""
    bad_split: int | None
    """It holds a value that fails the job, until somebody mends it."""


@dataclass(frozen=True)
class Job:
    settings: Settings
    flows: tuple
    split_seconds: float
    submitted_at: float
    job_id: int | None
    has_key: bool
    has_lease: bool

    @property
    def name(self):
        return self.settings.name

    @cached_property
    def plan(self):
        return Plan(self.settings, tuple(self._pipeline(number, flow) for number, flow in enumerate(self.flows, 1)))

    def _pipeline(self, number, flow):
        read, written = flow.databases
        source_id, sink_id, at = f"Source[{number}]", f"Sink[{number}]", f"{self.name}.conf:1:1"
        # Its own output name keeps one job from resuming another that has taken its id.
        source = Plugin(source_id, Role.SOURCE, "FakeSource", {}, at, (), self.name, flow.readers, database=read)
        sink = Plugin(sink_id, Role.SINK, "Console", {}, at, (source_id,), database=written)
        return Pipeline(number, (source,), (sink,), flow.is_endless)


@dataclass(frozen=True)
class Scenario:
    machines: tuple
    policy: Policy
    jobs: tuple
    storm_from: float
    storm_until: float
    skew_seconds: float
    knows_deaths: bool
    """As on one machine, where a file lock shows at once that a process has died."""
    has_wake_ups: bool

    def can_run(self, job):
        """If not, it rightly waits until somebody stops it."""
        wanted = job.settings.tag_filter.items()
        slots = sum(each.slots or math.inf for each in self.machines if each.works and wanted <= each.tags.items())
        for flow in job.flows:
            at_once = flow.readers if flow.is_endless else 1
            caps = {database: self.policy.cap_of(database) or math.inf for database in flow.databases if database}
            if at_once > slots or any(flow.databases.count(name) * at_once > cap for name, cap in caps.items()):
                return False
        return True


def scenario_of(seed, dice):
    if not seed % PRODUCTION_EVERY:
        return _production(dice)
    return small_scenario(dice) if seed % _NAMESAKES_EVERY else _with_namesakes(small_scenario(dice), dice)


def _with_namesakes(scenario, dice):
    """A scheduler submits the first job several times, with neither an id nor a key."""
    first, *others = scenario.jobs
    settings = replace(first.settings, overlap=dice.choice((Overlap.WAIT, Overlap.WAIT, Overlap.REFUSE)))
    job = replace(first, settings=settings, job_id=None, has_key=False)
    return replace(scenario, jobs=(job, job, job, *others))


def small_scenario(dice):
    def worker(name, may_lead):
        return Machine(name, may_lead, True, dice.choice((1, 1, 2, 3, 4, 8, None)), dice.choice(_TAGS))

    masters = range(dice.choice((1, 2, 2)))
    if dice.random() < 0.5:
        machines = [worker(f"server{n}", True) for n in masters]
        machines += [worker(f"worker{n}", False) for n in range(dice.choice((0, 0, 1)))]
    else:
        machines = [Machine(f"master{n}", True, False) for n in masters]
        machines += [worker(f"worker{n}", False) for n in range(dice.choice((1, 1, 2, 2, 3)))]
    policy = Policy(
        Strategy.REJECT if dice.random() < 0.2 else Strategy.WAIT,
        queue_limit=dice.choice((2, 100, 100, 100)),
        connection_cap=dice.choice((None, 32, 4, 3, 2)),
        connection_caps=dice.choice(({}, {}, {}, {_DATABASES[0]: 1})),
    )
    seconds = dice.choice((15, 30, 30, 45, 90 if dice.random() < 0.2 else 15))
    tags = [each.tags for each in machines if each.works]
    jobs = [_small_job(dice, f"job{n}", tags, seconds) for n in range(dice.choice((1, 2, 2, 3, 3, 4, 6)))]
    skew = dice.choice((0, 0.05, 0.05, 2, 2, 10))
    return Scenario(tuple(machines), policy, tuple(jobs), 0, seconds, skew, dice.random() < 0.25, dice.random() < 0.7)


def _small_job(dice, name, tags, storm_seconds):
    is_stream = dice.random() < 0.25
    flows = [
        _flow(dice, dice.choice((0, 1, 2, 4, 6, 10)), dice.choice((1, 1, 2, 3)), is_stream and (n == 0 or _coin(dice)))
        for n in range(dice.choice((1, 1, 1, 2)))
    ]
    wanted = {"zone": "nowhere"} if dice.random() < 0.03 else dice.choice([{}, {}, *tags])
    split_seconds, at = dice.choice((0.1, 0.3, 0.5, 1, 3)), dice.uniform(0, storm_seconds * dice.choice((0.1, 0.4)))
    return _job(dice, name, flows, wanted, split_seconds, at, dice.choice((None, None, 1, 1, 2)))


def _production(dice):
    """2 masters and 8 workers of 96 slots, which the jobs fill before the faults begin."""
    machines = [Machine(f"master{n}", True, False) for n in range(2)]
    machines += [Machine(f"worker{n}", False, True, 96, {"zone": "ab"[n % 2]}) for n in range(8)]
    jobs = []
    for n in range(18):
        flow = _flow(dice, 48, 48, dice.random() < 0.1)
        jobs.append(_job(dice, f"wide{n}", [flow], dice.choice(_TAGS) if n < 2 else {}, 12, dice.random(), None))
    jobs += [_small_job(dice, f"job{n}", _TAGS, 30) for n in range(12)]
    policy = Policy(connection_cap=dice.choice((None, 1400)))
    return Scenario(tuple(machines), policy, tuple(jobs), 8, 35, dice.choice((0.05, 1)), False, False)


def _flow(dice, splits, readers, is_endless):
    databases = tuple(dice.choice((None, *_DATABASES)) for _ in range(2))
    bad_split = dice.randrange(splits) if splits and dice.random() < 0.1 else None
    return Flow(splits, readers, is_endless, dice.random() < 0.7, databases, bad_split)


def _job(dice, name, flows, tag_filter, split_seconds, submitted_at, job_id):
    settings = Settings(
        name,
        is_streaming=any(flow.is_endless for flow in flows),
        retry_times=dice.choice((0, 1, 3)),
        retry_interval_seconds=dice.choice((0, 1, 3)),
        stall_timeout_seconds=dice.choice((4, 1800)),
        tag_filter=tag_filter,
        priority=dice.choice((0, 0, 5, -5)),
    )
    return Job(settings, tuple(flows), split_seconds, submitted_at, job_id, _coin(dice), dice.random() < 0.3)


def _coin(dice):
    return dice.random() < 0.5
