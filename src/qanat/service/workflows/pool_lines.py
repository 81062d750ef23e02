"""Who holds each pool's places, and who waits for one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from qanat.model.workflows import POOL
from qanat.service.workflows.browsing import facts_of
from qanat.store.occupants import Occupant, counts_at_gates, first_at_gate
from qanat.store.opening import Store
from qanat.store.sealing import only_looking

_NAMED = 5


@dataclass(frozen=True)
class Line:
    count: int
    first: Sequence[tuple[Occupant, str]]
    """Each with the names of its workflow and step."""


@dataclass(frozen=True)
class PoolUse:
    name: str
    size: int
    holders: Line
    waiters: Line


@only_looking()
def use_of_pools(store: Store, sizes: Mapping[str, int]) -> list[PoolUse]:
    gates = [POOL + name for name in sizes]
    lines = _lines(store, gates, holding=True), _lines(store, gates, holding=False)
    return [PoolUse(*each) for each in zip(sizes, sizes.values(), *lines, strict=True)]


def _lines(store: Store, gates: Sequence[str], *, holding: bool) -> list[Line]:
    def title(occupant: Occupant) -> str:
        definition = facts_of(store).version(occupant.workflow_id, occupant.version)
        return f"{definition.workflow.name} / {definition.step(occupant.step).name}"

    counts = counts_at_gates(store.database, gates, holding=holding)
    first = {gate: first_at_gate(store.database, gate, _NAMED, holding=holding) for gate in counts}
    return [Line(counts.get(gate, 0), [(each, title(each)) for each in first.get(gate, ())]) for gate in gates]
