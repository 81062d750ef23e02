from collections import Counter
from dataclasses import replace

import pytest

from qanat.control.room import TASK_BYTES, Lack, Room
from qanat.model.needs import Allocation, Demand, Policy
from qanat.model.nodes import Load, Role
from qanat.model.records import Worker


def worker(name, slots, **more):
    return Worker(name, "host", 1, slots, **more)


def placed(count, allocation, *workers, demand=None):
    room = Room(workers, (), (), Policy(allocation=allocation), 0)
    return Counter(room.take(demand or Demand()).id for _ in range(count))


def test_slot_ratio_fills_unequal_workers_to_the_same_share():
    assert placed(8, Allocation.SLOT_RATIO, worker("small", 4), worker("large", 12)) == {"small": 2, "large": 6}


def test_random_spreads_evenly_whatever_the_sizes():
    counts = placed(400, Allocation.RANDOM, worker("small", 400), worker("large", 4000))
    assert 160 < counts["small"] < 240


def test_system_load_prefers_the_idle_machine_but_does_not_send_it_a_whole_burst():
    idle, busy = (worker(name, 96, load=Load(8, share)) for name, share in (("idle", 0.1), ("busy", 0.9)))
    assert placed(4, Allocation.SYSTEM_LOAD, busy, idle) == {"idle": 4}
    assert placed(40, Allocation.SYSTEM_LOAD, busy, idle)["busy"] > 10


@pytest.mark.parametrize("allocation", Allocation)
def test_every_strategy_keeps_to_slots_and_tags_and_passes_masters_and_leavers_over(allocation):
    east = worker("east", 2, tags={"zone": "east"})
    others = [
        replace(east, id="master", role=Role.MASTER, slots=None),
        replace(east, id="leaving", is_draining=True),
        worker("west", 50),
    ]
    found = placed(5, allocation, *others, east, replace(east, id="more", slots=3), demand=Demand({"zone": "east"}))
    assert found == {"east": 2, "more": 3}


@pytest.mark.parametrize(("pools", "fitting"), [("aa", 3), ("ab", 6)])
def test_workers_on_one_machine_share_its_memory(pools, fitting):
    free_bytes = Policy().min_free_bytes + 3 * TASK_BYTES
    workers = [worker(str(n), 96, free_bytes=free_bytes, load=Load(memory_pool=pool)) for n, pool in enumerate(pools)]
    room = Room(workers, (), (), Policy(), 0)
    for _ in range(fitting):
        assert room.obstacle(Demand()) is None
        room.take(Demand())
    assert room.obstacle(Demand()).lack is Lack.MEMORY
