"""Strikes a cluster with one fault at a time, waits until it has healed, and notes what the fault cost."""

import random
import time

from tests.soak import faults
from tests.soak.cluster import Cluster
from tests.soak.faults import Fault, Victim
from tests.soak.findings import Findings, Strike
from tests.support.waiting import wait_until


class Storm:
    def __init__(self, cluster: Cluster, findings: Findings, chance: random.Random) -> None:
        self._cluster = cluster
        self._findings = findings
        self._chance = chance
        self._roles = cluster.wait_until_whole()
        self._term = cluster.term()

    def strike(self, fault: Fault) -> Strike:
        cluster, findings = self._cluster, self._findings
        leader, standby = self._roles
        if fault.victim is Victim.WORKER:
            victim = self._chance.choice(cluster.workers)
        else:
            victim = leader if fault.victim is Victim.LEADER else standby
        self.note_term()
        findings.steadiness.struck[victim.name] += fault.silences_its_victim
        given_up = cluster.given_up()[victim.name]
        faults.wait_for_an_attempt(cluster, victim)
        began_at = time.time()
        fault.strike(cluster, victim)
        self._roles = cluster.wait_until_whole()
        strike = Strike(fault.name, began_at, time.time() - began_at, faults.lost_attempts(cluster, began_at))
        self.note_term(is_prompted=fault.may_move_the_lead)
        findings.strikes.append(strike)
        if fault.must_cost_its_victim_the_lease:  # Which also shows that the logs are still read rightly.
            wait_until(lambda: cluster.given_up()[victim.name] > given_up, f"a leader to give up {victim.name}")
        if strike.lost_attempts and not fault.may_lose_tasks(has_workers=bool(cluster.workers)):
            findings.violations.append(f"{strike.lost_attempts} tasks were lost to: {fault.name}")
        return strike

    def note_term(self, *, is_prompted: bool = False) -> None:
        before, self._term = self._term, self._cluster.term()
        if not is_prompted:
            self._findings.steadiness.unprompted_terms += self._term - before
