import os
from contextlib import closing

import psutil
import pytest

from qanat.executors.nursery import Nursery
from qanat.executors.pool import ProcessPool
from qanat.executors.run_log import with_last_lines
from qanat.model.nodes import ProcessLimits
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def nursery():
    with closing(Nursery()) as nursery:
        yield nursery


@pytest.mark.parametrize(
    ("limits", "processes"),
    [
        (ProcessLimits(), 1),
        (ProcessLimits(tasks=2), 2),
        (ProcessLimits(memory_bytes=2**20), 4),
        (ProcessLimits(idle_seconds=0), 4),
    ],
)
def test_a_process_is_used_again_until_it_has_reached_a_limit(nursery, limits, processes):
    pids = set()
    with closing(ProcessPool(nursery, limits)) as pool:
        for _ in range(4):
            pids.add((process := pool.borrow(tuple)).pid)
            pool.give_back(process)
            pool.shrink()
    assert len(pids) == processes


def test_every_thread_of_a_process_gives_way_to_its_node(nursery):
    with closing(ProcessPool(nursery, ProcessLimits(niceness=3))) as pool:
        pool.give_back(lent := pool.borrow(tuple))
        process = psutil.Process(lent.pid)
        wait_until(lambda: process.num_threads() > 1, "it to listen")

        assert {os.getpriority(os.PRIO_PROCESS, each.id) for each in process.threads()} == {min(os.nice(0) + 3, 19)}


def test_the_last_lines_stay_whole_and_few_however_much_is_written():
    tail = with_last_lines("first\n", "".join(f"line {n:060}\n" for n in range(10_000)))
    tail = with_last_lines(tail, "x" * 10**6 + "\nlast\n")

    *numbered, long, last = tail.splitlines()
    assert numbered == [f"line {n:060}" for n in range(10_000 - len(numbered), 10_000)]
    assert (len(long), last, 7000 < len(tail) <= 8000) == (2000, "last", True)
