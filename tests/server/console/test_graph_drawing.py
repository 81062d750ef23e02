import random
from itertools import combinations, pairwise

import pytest

from qanat.server.console.drawing.graph import MOST_NODES, Node, draw
from qanat.server.console.drawing.labels import cut, width_of
from qanat.server.console.drawing.layers import NODE_HEIGHT, arrange


def crossings(layers):
    return sum(
        layers.column[a] == layers.column[c]
        and (layers.middle[a] - layers.middle[c]) * (layers.middle[b] - layers.middle[d]) < 0
        for (a, b), (c, d) in combinations(layers.hops, 2)
    )


@pytest.mark.parametrize("seed", range(10))
def test_edges_go_rightwards_and_nothing_runs_through_a_node(seed):
    chance = random.Random(seed)
    order = chance.sample(range(30), 30)
    edges = [pair for pair in combinations(order, 2) if chance.random() < 0.1]

    layers = arrange(30, edges)

    assert all(layers.column[start] < layers.column[end] for start, end in edges)
    assert all(layers.column[start] + 1 == layers.column[end] for start, end in layers.hops)
    for node, other in combinations(range(len(layers.column)), 2):
        if node < 30 and layers.column[node] == layers.column[other]:
            assert abs(layers.middle[node] - layers.middle[other]) > NODE_HEIGHT / (1 if other < 30 else 2)
    assert all(NODE_HEIGHT / 2 <= y <= layers.height - NODE_HEIGHT / 2 for y in layers.middle[:30])


def test_a_tree_has_no_crossings_however_it_is_written():
    order = random.Random(1).sample(range(31), 31)

    assert crossings(arrange(31, [(order[(child - 1) // 2], order[child]) for child in range(1, 31)])) == 0


def test_a_chain_is_a_straight_line():
    drawing = draw({name: Node(name) for name in "cab"}, pairwise("abc"))

    assert [(box.label, box.follows) for box in drawing.boxes] == [("a", []), ("b", ["a"]), ("c", ["b"])]
    assert len({box.y for box in drawing.boxes}) == 1


def test_a_graph_past_a_cap_is_not_drawn():
    nodes = {number: Node("n") for number in range(MOST_NODES)}
    all_to_the_last = [*pairwise(nodes), *((number, MOST_NODES - 1) for number in range(MOST_NODES - 1))]

    assert draw(nodes, pairwise(nodes))
    assert draw(nodes | {-1: Node("n")}, []) is None
    assert draw(nodes, all_to_the_last) is None


@pytest.mark.parametrize("word", ["load_orders_", "每日订单同步", "WM", "\x1b[31m\n"])
def test_a_long_label_is_cut_to_fit_and_keeps_its_end(word):
    label = cut(word * 500 + "42", 200, 13)

    assert 150 < width_of(label, 13) <= 200
    assert label.endswith("42")
    assert label.isprintable()
