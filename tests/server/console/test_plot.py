"""The geometry of a plot."""

from datetime import datetime

import pytest

from qanat.model.samples import Point
from qanat.server.console.drawing.plot import BYTES_A_SECOND, ROWS_A_SECOND, SECONDS, plot

NOON = datetime(2025, 1, 15, 12).timestamp()


def test_a_line_breaks_where_nothing_was_measured():
    values = (0, 4000, None, 2000, None, 1000, 1000)
    drawn = plot("Rate", [Point(NOON + 600 * n, value) for n, value in enumerate(values)], ROWS_A_SECOND)

    assert drawn.line == "M0,100 16.67,0h0M50,50h0M83.33,75 100,75h0"
    assert [tick.label for tick in drawn.values] == ["0", "1k", "2k", "3k", "4k"]
    assert [tick.label for tick in drawn.times] == ["12:15", "12:30", "12:45"]
    assert drawn.summary == "last 1k rows/s, peak 4k rows/s"


@pytest.mark.parametrize("unit", [ROWS_A_SECOND, BYTES_A_SECOND, SECONDS])
def test_any_size_and_length_gets_a_few_short_labels(unit):
    for value, seconds in ((0, 0), (0.003, 7), (999, 100), (1001, 4000), (7e7, 90_000), (86_399, 3e6), (1, 1e8)):
        drawn = plot("Rate", [Point(NOON, 0), Point(NOON + seconds, value)], unit)

        assert 2 <= len(drawn.values) <= 5
        assert bool(seconds) <= len(drawn.times) <= 6
        assert max(len(tick.label) for tick in (*drawn.values, *drawn.times)) <= 8


def test_nothing_is_drawn_without_values():
    assert plot("Lag", [Point(NOON, None), Point(NOON + 5, 3)], SECONDS, end=NOON + 1).line == ""
