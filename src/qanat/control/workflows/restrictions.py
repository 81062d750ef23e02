"""What a run may not do if no admin started it. A job is whole only with its parameters, so it is judged here."""

from __future__ import annotations

from qanat.model.errors import Forbidden
from qanat.model.workflows import Start
from qanat.plan.model import Plan
from qanat.plan.plugins import plugin_with_code
from qanat.workflows.steps import AnyStep, Python, Shell

_NO_ADMIN = "and whoever started this run is no admin"
_FIX = "have an admin start a new run"


def require_allowed_step(start: Start, step: AnyStep) -> None:
    """A sub-workflow may have gained one since the start."""
    if start.is_restricted and isinstance(step, Shell | Python):
        raise Forbidden(f"it runs code, {_NO_ADMIN}", fix=_FIX)


def require_allowed_job(start: Start, plan: Plan) -> None:
    if not start.is_restricted:
        return
    if coded := plugin_with_code(plan):
        raise Forbidden(f"the {coded.name} transform runs code, {_NO_ADMIN}", at=coded.at, fix=_FIX)
    if plan.secrets and (start.values or any(value.is_foreign for value in start.inherited.values())):
        raise Forbidden(
            f"its job holds a password, which a parameter could send to another server, {_NO_ADMIN}",
            fix=f"give the job a named connection, start it without parameters, or {_FIX}",
        )
