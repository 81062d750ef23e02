"""The samples behind the plots."""

from itertools import pairwise

import pytest
import sqlalchemy as sa

from qanat.model.progress import Checkpoint
from qanat.model.samples import PERIOD_SECONDS, Sample, curves_of, displaced_by
from qanat.store import samples
from qanat.store.tables import samples as samples_table
from tests.service.overview.watch import counts


def totals(watch):
    return [sample.rows for sample in samples.samples_of_cluster(watch.store.database, 0)]


def finish(watch, job_id, rows):
    watch.store.attempts.save_checkpoint(watch.holds(job_id)[0].id, Checkpoint(1, None, counts(rows)), watch.now)
    watch.end(job_id)


def test_the_cluster_counts_each_row_once_through_short_jobs_and_roll_backs(watch):
    watch.sample()
    watch.begin(1)
    watch.begin(2)
    finish(watch, 2, 7)
    for rows in (100, 40, 150):
        watch.progress(1, rows, lag_seconds=1)
        watch.sample()
    finish(watch, 1, 200)
    watch.sample(1 + PERIOD_SECONDS)
    watch.sample()

    assert totals(watch) == [0, 107, 107, 157, 207, 207]
    long, short = (curves_of(samples.samples_of_run(watch.store.database, watch.job(job_id).id)) for job_id in (1, 2))
    assert [point.value for point in long.rows_a_second[:4]] == pytest.approx([20, 20, 0, 10], rel=0.01)
    assert [point.value for point in long.lag_seconds[1:4]] == [6, 6, 6]
    assert short.rows_a_second == []

    watch.store.history.expire(watch.now, watch.now, 10)
    with watch.store.database.reading() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(samples_table)) == 0


def test_stored_samples_are_thinned(watch):
    watch.begin(1)
    for _ in range(70):
        watch.sample()

    kept = [sample.number for sample in samples.samples_of_run(watch.store.database, watch.job(1).id)]

    assert (kept, len(totals(watch))) == ([0, 2, 4, *range(6, 71)], 67)


def test_a_month_leaves_few_samples_and_no_long_hole():
    last = 31 * 86_400 // PERIOD_SECONDS
    kept = sorted(set(range(last + 1)).difference(map(displaced_by, range(last + 1))))

    assert len(kept) < 500
    assert all(later - earlier <= max((last - earlier) / 16, 1) for earlier, later in pairwise(kept))


@pytest.mark.parametrize("spacing_seconds", [0, 30])
def test_time_in_which_nobody_sampled_is_a_gap_and_not_a_peak(spacing_seconds):
    taken = [Sample(0, 0, 0, 0), Sample(1, 5, 50, 0), Sample(2, 605, 9000, 0), Sample(3, 610, 9100, 0)]

    rates = curves_of(taken, spacing_seconds).rows_a_second

    assert rates == [(0, 10), (5, 10), (5, None), (605, 20), (610, 20)]
