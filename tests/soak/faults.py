"""What is done to the cluster, and when. One fault is healed before the next begins."""

import os
import random
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from itertools import starmap

import psutil
import sqlalchemy as sa

from qanat.model.records import SERVERS, AttemptState
from qanat.store.opening import Store
from qanat.store.tables import attempts
from tests.soak.cluster import Cluster
from tests.soak.members import Member
from tests.support.processes import kill_and_wait
from tests.support.servers import Server
from tests.support.waiting import POLL_SECONDS, wait_until

_AIM_SECONDS = 3
_OUTAGE_SECONDS = 2
_VOLLEYS = 5
"""Well under the number of losses at which a task gives up."""


class Victim(StrEnum):
    LEADER = "the leader"
    STANDBY = "the standby"
    WORKER = "a worker"
    NO_NODE = ""


@dataclass(frozen=True)
class Fault:
    strike: Callable[[Cluster, Member], None]
    victim: Victim

    @property
    def name(self) -> str:
        return f"{self.strike.__name__.replace('_', ' ')} {self.victim}".strip()

    @property
    def may_move_the_lead(self) -> bool:
        return self.victim is Victim.LEADER or self.strike is crash_the_store

    @property
    def silences_its_victim(self) -> bool:
        return self.strike in (kill, freeze)

    @property
    def must_cost_its_victim_the_lease(self) -> bool:
        """A frozen leader is woken as soon as it has lost the lead."""
        return self.strike is kill or (self.strike is freeze and self.victim is not Victim.LEADER)

    def may_lose_tasks(self, *, has_workers: bool) -> bool:
        """Workers carry on through whatever happens to their masters and their store."""
        is_on_a_worker = self.victim is Victim.WORKER and self.silences_its_victim
        return not has_workers or is_on_a_worker or self.strike is kill_attempts


def in_rounds(count: int, chance: random.Random, *, has_workers: bool, more: Sequence[Fault] = ()) -> list[Fault]:
    """Each round has one fault of each kind, in an order of its own."""
    faults = []
    servers = [Victim.LEADER, Victim.STANDBY][:: chance.choice([1, -1])]
    for _ in range(max(count, 1)):
        servers.reverse()
        its = [(kill, Victim.LEADER), (kill, Victim.STANDBY), (freeze, servers[0]), (terminate, servers[1])]
        its += [(kill_attempts, Victim.NO_NODE), (crash_the_store, Victim.NO_NODE)]
        its += [(strike, Victim.WORKER) for strike in (kill, freeze, drain) if has_workers]
        faults += chance.sample([*starmap(Fault, its), *more], len(its) + len(more))
    return faults


def spread(faults: Sequence[Fault], span: float, chance: random.Random) -> list[tuple[int, Fault]]:
    """When each is due, in a span of jobs or seconds, with some of it left after the last."""
    gap = span / max(len(faults), 1)
    return [(int(gap * (place + chance.uniform(0.2, 0.5))), fault) for place, fault in enumerate(faults)]


def wait_for_an_attempt(cluster: Cluster, member: Member) -> None:
    """Attempts are so short that a blind strike would often miss them all. For a master, any worker's will do."""
    runners = [member] if member in cluster.runners else cluster.runners
    worker_ids, deadline = [_worker_id(cluster, runner) for runner in runners], time.monotonic() + _AIM_SECONDS
    while time.monotonic() < deadline:
        live = cluster.ask_store(lambda store: [each for one in worker_ids for each in store.attempts.live_on(one)])
        if any(each.state is AttemptState.RUNNING and not each.has_checkpointed for each in live):
            return
        time.sleep(POLL_SECONDS)


def kill(cluster: Cluster, member: Member) -> None:
    """Only the node's own process: the others must end by themselves."""
    os.kill(member.process.pid, signal.SIGKILL)
    _start_again(member)


def terminate(cluster: Cluster, member: Member) -> None:
    member.process.send_signal(signal.SIGTERM)
    _start_again_once_drained(member)


def drain(cluster: Cluster, member: Member) -> None:
    """With no grace, since any would see these short tasks end, and none would be handed back."""
    cluster.servers[0].api.post("/api/workers/drain", name=member.name, grace=0).ok()
    _start_again_once_drained(member)


def freeze(cluster: Cluster, member: Member) -> None:
    """With its attempts, as when a machine is paused, and until others have taken its lead or its tasks."""
    pid, frozen = member.process.pid, _worker_id(cluster, member)
    has_led = cluster.ask_store(lambda store: store.leader.read().worker) == frozen

    def is_replaced(store: Store) -> bool:
        return store.leader.read().worker != frozen if has_led else store.workers.find(frozen) is None

    os.killpg(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: cluster.ask_store(is_replaced), f"the frozen {member.name} to be replaced")
    finally:
        os.killpg(pid, signal.SIGCONT)


def kill_attempts(cluster: Cluster, _: Member) -> None:
    """A process may be between two attempts, so this goes on until one is lost."""
    began_at = time.time()
    for _volley in range(_VOLLEYS):
        for runner in cluster.runners:
            with suppress(psutil.NoSuchProcess):
                nurseries = psutil.Process(runner.process.pid).children()
                kill_and_wait([process for nursery in nurseries for process in nursery.children()])
        time.sleep(0.3)
        if lost_attempts(cluster, began_at):
            return


def crash_the_store(cluster: Cluster, _: Member) -> None:
    crash(cluster.store_database.server)


def crash(server: Server) -> None:
    server.kill()
    time.sleep(_OUTAGE_SECONDS)
    server.start()


def lost_attempts(cluster: Cluster, since: float) -> int:
    def count(store: Store) -> int:
        with store.database.reading() as connection:
            are_lost = (attempts.c.state == AttemptState.LOST, attempts.c.ended_at >= since)
            return connection.scalar(sa.select(sa.func.count()).where(*are_lost))

    return cluster.ask_store(count)


def _worker_id(cluster: Cluster, member: Member) -> str:
    def find(store: Store) -> str | None:
        return next((each.id for each in store.workers.serving(SERVERS) if each.pid == member.process.pid), None)

    return wait_until(lambda: cluster.ask_store(find), f"{member.name} to be among the workers")


def _start_again_once_drained(member: Member) -> None:
    result = member.process.wait()
    assert result.code == 0, f"{member.name} drained with {result}"
    _start_again(member)


def _start_again(member: Member) -> None:
    process, member.process, member.api = member.process, None, None
    wait_until(lambda: not process.processes(), f"the processes of {member.name} to end with it")
    process.kill_all()
    member.start()
