"""How many more slots to ask of a cluster that can grow. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from qanat.control.room import Lack, Room, missing_tags
from qanat.model.needs import Demand

MOST_WANTED_TASKS = 100
"""At a time. A cluster that has grown for these is asked again."""


def wanted_slots(room: Room, waiting: Iterable[tuple[Demand, int]], tags: Mapping[str, str]) -> int:
    """Beyond those in use. `waiting` has each demand with its count of tasks, and a new worker would have `tags`."""
    tasks, usable = 0, {worker.id for worker in room.workers}
    for demand, count in waiting:
        obstacle = room.obstacle(demand)
        if obstacle and obstacle.lack is not Lack.CONNECTIONS and not missing_tags(demand.tags, tags):
            tasks += max(count, demand.slots)
            usable &= set() if obstacle.lack is Lack.MEMORY else {worker.id for worker in room.available(demand)}
    # The cluster would count these as room for the tasks.
    useless = sum(room.free_slots(each) for each in room.workers if each.id not in usable and each.slots)
    return min(tasks, MOST_WANTED_TASKS) + int(useless)
