"""Running code is a higher privilege than submitting a job."""

from __future__ import annotations

from qanat.plan.model import Plan
from qanat.plan.plugins import runs_users_code
from qanat.service.access.callers import Need, require


def require_leave_for_code(plan: Plan) -> None:
    transforms = (transform for pipeline in plan.pipelines for transform in pipeline.transforms)
    if coded := next(filter(runs_users_code, transforms), None):
        require(Need.CODE, f"the {coded.name} transform runs code, so a job with it", coded.at)
