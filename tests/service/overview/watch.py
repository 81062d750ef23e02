"""A stage, and what the first page would say of it."""

from qanat.model.progress import Count, Lag, Report
from qanat.service.attention.concern import OfRuns
from qanat.service.overview import overview_of
from qanat.service.sampling import take_samples
from tests.control.workflows.theatre import Theatre


class Watch(Theatre):
    def __init__(self, store):
        super().__init__(store)
        self.join("leader", 0)

    def overview(self, loops=()):
        return overview_of(self.store, self.workflows.facts, loops, self.now)

    def concerns(self):
        return [each for each in self.overview().attention.concerns if isinstance(each, OfRuns)]

    def troubles(self):
        """The kind of each, the name of the run that stands for it, and how many have it."""
        return [(each.kind.name, each.run.name, each.count) for each in self.concerns()]

    def begin(self, job_id, *parallelisms, **settings):
        self.submit(job_id, *parallelisms, **settings)
        self.run()
        self.claim(job_id)

    def progress(self, job_id, rows=0, lag_seconds=None, waiting_for=None):
        lag = None if lag_seconds is None else Lag(self.now - lag_seconds)
        report = Report(counts(rows), self.now, waiting_for, lag=lag)
        self.store.attempts.report({attempt.id: report for attempt in self.holds(job_id)})

    def sample(self, seconds=5):
        self.now += seconds
        take_samples(self.store, self.now)


def counts(rows):
    return {"Source[0]": {"t": Count(rows, 10 * rows)}, "Sink[0]": {"t": Count(rows, 10 * rows)}}
