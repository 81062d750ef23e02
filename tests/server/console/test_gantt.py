import pytest

from qanat.server.console.drawing.gantt import chart


def test_bars_are_in_the_order_of_their_starts_and_to_scale():
    drawn = chart({"late": (1300, 1600), "early": (1000, 1150)})

    assert [(bar.key, bar.left, bar.width) for bar in drawn.bars] == [("early", 0, 25), ("late", 50, 50)]
    assert drawn.ticks[:3] == [(0, "0"), (20, "2 min"), (40, "4 min")]


@pytest.mark.parametrize("length", [0, 0.003, 7, 86_400 * 400])
def test_every_bar_can_be_seen_even_if_it_ends_before_it_starts(length):
    drawn = chart({"whole": (5, 5 + length), "instant": (5 + length, 5 + length), "skewed": (5, 4)})

    assert all(bar.width > 0 and 0 <= bar.left <= 100 - bar.width and bar.seconds >= 0 for bar in drawn.bars)
    assert 2 <= len(drawn.ticks) <= 5
