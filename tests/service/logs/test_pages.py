"""A log is paged by offsets, wherever its parts lie."""

import logging
import random
from contextlib import ExitStack
from dataclasses import replace

import pytest

from qanat.executors.ports import Interface
from qanat.executors.run_log import stamped
from qanat.model.home import Home
from qanat.model.records import Worker
from qanat.service.cluster.network import Network
from qanat.service.cluster.tls import new_key
from qanat.service.logs.pages import PAGE_BYTES, PAGE_LINES, Asked, place_of, place_text, read_around, read_page
from qanat.service.logs.peers import Peers
from qanat.service.logs.port import serving_logs
from qanat.service.logs.scanning import Sieve
from qanat.service.logs.spans import MOST_BYTES
from qanat.service.logs.whole import WholeLog
from qanat.store.traces import Traces

RUN = "a" * 32
NOON = 1_700_000_000


def line(number, text="", level=logging.INFO):
    return stamped(NOON + number, level, "job", f"line {number} {text}").encode()


class Cluster:
    """The first home is the reader's own. Each of the others has a log port."""

    def __init__(self, folder, stack):
        self.homes, key = [Home(folder / name) for name in ("own", "east", "west")], new_key()
        self.ports, nodes = [stack.enter_context(ExitStack()) for _ in self.homes[1:]], []
        for home in self.homes:
            home.create()
        for home, port in zip(self.homes[1:], self.ports, strict=True):
            address = port.enter_context(serving_logs(home, Network(Interface("127.0.0.1"), key)))
            nodes.append(Worker("", "", 0, 1, label=home.path.name, home_id=home.read_id(), log_address=address))
        self.log = WholeLog(self.homes[0], RUN, Traces({}, []), Peers(nodes, key, set()), "", True)

    def write(self, place, content):
        with self.homes[place].log_path(RUN).open("ab") as file:
            file.write(content)


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


def contents(page):
    return [each.content for each in page.lines]


def paged_through(log, asked):
    lines = []
    while True:
        page = read_page(log, asked)
        if asked.is_backward:
            lines, asked = contents(page) + lines, replace(asked, stop=place_of(place_text(page.start)))
            left = page.bytes_before(page.start)
        else:
            lines, asked = lines + contents(page), replace(asked, start=place_of(place_text(page.stop)))
            left = page.size - page.bytes_before(page.stop)
        if not left:
            return lines


@pytest.mark.parametrize("is_backward", [True, False])
@pytest.mark.parametrize("text", ["", "NEEDLE"])
def test_the_pages_of_several_homes_hold_each_wanted_line_once_and_in_order(cluster, is_backward, text):
    chance = random.Random(1)
    lines = [line(n, "x" * chance.randrange(900) + chance.choice(["a needle", *[""] * 9])) for n in range(400)]
    for number, each in enumerate(lines):
        cluster.write(chance.choice([0, 1, 1, 1, 2] if number > 100 else [0]), each)

    asked = Asked(is_backward=is_backward, sieve=Sieve.of(text), most_lines=45, most_bytes=20_000)

    assert paged_through(cluster.log, asked) == [each for each in lines if text.lower().encode() in each]


@pytest.mark.parametrize("is_backward", [True, False])
def test_a_line_longer_than_a_page_or_without_its_end_loses_no_byte(cluster, is_backward):
    whole = line(1) + line(2, "x" * 2500) + b"\n\n" + line(3) + b"cut sho"
    cluster.write(0, whole)

    assert b"".join(paged_through(cluster.log, Asked(is_backward=is_backward, most_bytes=1000))) == whole


def test_a_page_of_five_gigabytes_on_another_node_looks_at_a_bounded_stretch(cluster):
    lines = [line(number) for number in range(500)]
    cluster.write(1, b"".join(lines[:250]))
    with cluster.homes[1].log_path(RUN).open("ab") as file:
        file.truncate(5 * 10**9)
    cluster.write(1, b"\n" + b"".join(lines[250:]))

    last, first = read_page(cluster.log, Asked()), read_page(cluster.log, Asked(is_backward=False))
    searched = read_page(cluster.log, Asked(stop=last.start, sieve=Sieve.of(levels=["ERROR"])))

    assert (contents(first), contents(last)) == (lines[:PAGE_LINES], lines[-PAGE_LINES:])
    assert last.size > 5 * 10**9
    assert not searched.lines
    assert 0 < last.bytes_before(last.start) - last.bytes_before(searched.start) <= MOST_BYTES
    assert len(b"".join(contents(read_page(cluster.log, Asked(stop=searched.start))))) == PAGE_BYTES


def test_following_gives_only_new_lines_and_a_node_that_is_away_is_named_and_keeps_its_place(cluster):
    for number in range(3):
        cluster.write(number, line(number))
    seen = read_page(cluster.log, Asked()).stop
    cluster.write(1, line(3))
    cluster.ports[1].close()

    page = read_page(cluster.log, Asked(seen))

    assert contents(page) == [line(3)]
    assert page.gaps == ["west does not answer, so its logs are missing here"]
    assert sum(page.stop.values()) == len(b"".join(map(line, range(4))))


def test_a_line_that_was_found_is_shown_among_those_of_its_own_part(cluster):
    cluster.write(0, line(0))
    cluster.write(2, line(1) + line(2, level=logging.ERROR) + line(3))

    [found] = read_page(cluster.log, Asked(sieve=Sieve.of(levels=["ERROR"]))).lines
    page = read_around(cluster.log, found.part, found.start)

    assert contents(page) == [line(1), found.content, line(3)]
    assert page.is_partial
