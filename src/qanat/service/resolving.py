"""A plan's connections and secrets, looked up in the store: to submit it, or for work in this process."""

from __future__ import annotations

from qanat.model.workflows import ResourceKind
from qanat.plan.model import Plan, named_by
from qanat.store.opening import Store


def located_in(store: Store, plan: Plan) -> Plan:
    """With its connections' present addresses, and none of their secrets."""
    if not any(plugin.connection for plugin in plan.plugins):
        return plan
    from qanat.plan.locating import located

    return located(plan, store.resources.all(ResourceKind.CONNECTION))


def resolved_in(store: Store, plan: Plan) -> Plan:
    """Ready for `preview`, `check_connected` or `verify_plan`. It holds the secrets, and must not be submitted."""
    names, references = named_by(plan.plugins)
    if not (names or references):
        return plan
    from qanat.runtime.resolving import resolved

    return resolved(located_in(store, plan), store.resources.supplies(names, references))
