"""A plan's named connections, looked up in the store before it is submitted or run."""

from __future__ import annotations

from qanat.model.workflows import ResourceKind
from qanat.plan.model import Plan
from qanat.store.opening import Store


def located_in(store: Store, plan: Plan) -> Plan:
    """With its connections' present addresses, and none of their secrets."""
    if not any(plugin.connection for plugin in plan.plugins):
        return plan
    from qanat.plan.locating import located

    return located(plan, store.resources.all(ResourceKind.CONNECTION))
