"""Running code is a higher privilege than submitting a job."""

from __future__ import annotations

from qanat.plan.model import Plan
from qanat.plan.plugins import plugin_with_code
from qanat.service.access.callers import Need, require


def require_leave_for_code(plan: Plan) -> None:
    if coded := plugin_with_code(plan):
        require(Need.CODE, f"the {coded.name} transform runs code, so a job with it", coded.at)
