"""What stays the same while a job runs. A page asks every few seconds, so it is worked out once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from qanat.connectors.headway import Itinerary, itinerary_of
from qanat.model.json import Json
from qanat.model.records import RunView
from qanat.plan.model import Plan
from qanat.plan.prepared import Prepared
from qanat.plan.stored import plan_from_json
from qanat.store.history import TaskKey
from qanat.store.opening import Store


@dataclass(frozen=True)
class Layout:
    plan: Plan
    """Only its outline, if this process lacks the key."""
    prepared: Mapping[int, Prepared]
    """Without columns, cursors or the shares' work, which may be large."""
    itineraries: Mapping[TaskKey, tuple[str, Itinerary]]
    """Each with the id of its source."""

    @property
    def takes_snapshots(self) -> bool:
        return any(share.follows for prepared in self.prepared.values() for _, share in prepared.shares)


def layout_of(store: Store, view: RunView) -> Layout:
    prepared = frozenset(number for number, shares in view.share_counts.items() if shares is not None)
    return _layout(store, view.run.id, (view.run.fingerprint, prepared))


@lru_cache(maxsize=32)
def _layout(store: Store, run_id: str, stage: object) -> Layout:
    """Only a resume changes the plan, and a stored prepare never changes."""
    prepared = {number: _of_bare_tables(stored) for number, stored in store.runs.prepared(run_id).items()}
    itineraries = {}
    for number, its in prepared.items():
        table_ids = {source: [table.id for table in its.tables[source]] for source in dict(its.shares)}
        for task in range(len(its.shares) + 1):
            if (own := its.share_of(task)) and (itinerary := itinerary_of(own[1], table_ids[own[0]])):
                itineraries[number, task] = own[0], itinerary
    plan = plan_from_json(store.runs.outline(run_id))
    return Layout(plan, {number: _without_work(its) for number, its in prepared.items()}, itineraries)


def _of_bare_tables(stored: Json) -> Prepared:
    tables = {id_: [{"path": table["path"], "columns": []} for table in its] for id_, its in stored["tables"].items()}
    return Prepared.from_json(stored | {"tables": tables, "cursors": {}})


def _without_work(prepared: Prepared) -> Prepared:
    return replace(prepared, shares=tuple((source, replace(share, work=None)) for source, share in prepared.shares))
