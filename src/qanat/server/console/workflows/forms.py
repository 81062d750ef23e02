"""From a form's fields to the requests that the API takes too."""

from __future__ import annotations

import hashlib
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import ImmutableMultiDict

from qanat.model.errors import ConfigError
from qanat.server.console.fields import pairs_in
from qanat.service.workflows.shapes import BackfillRequest, OperationRequest, StartRequest

R = TypeVar("R")
Form = ImmutableMultiDict[str, str]

_START, _BACKFILL, _OPERATION = TypeAdapter(StartRequest), TypeAdapter(BackfillRequest), TypeAdapter(OperationRequest)


def start_request(form: Form) -> StartRequest:
    return _checked(_START, **_starting(form), **_filled(form, "logical_time"))


def backfill_request(form: Form) -> BackfillRequest:
    ends, times = _filled(form, "first", "last"), _lines(form, "times")
    if len(ends) != (0 if times else 2):
        raise ConfigError("a backfill needs its times", fix="fill in both From and To, or else only the list of times")
    others = _filled(form, "parallel", "descending", "dependents")
    return _checked(_BACKFILL, **_starting(form), **ends, times=times, **others)


def operation_request(form: Form) -> OperationRequest:
    return _checked(_OPERATION, **_steps(form), **_filled(form, "force", "whole_backfill"))


def key_of(form: Form, *request: object) -> str | None:
    """The same form that is sent twice starts one run. Changed after going back, it starts another."""
    key = form.get("key")
    return f"console {hashlib.sha256(ascii((key, request)).encode()).hexdigest()}" if key else None


def _starting(form: Form) -> dict[str, Any]:
    overrides = _filled(form, "dry_run", "priority", "failure_strategy", "worker_group")
    return {"parameters": pairs_in(form.get("parameters", ""), "parameters"), **_steps(form), **overrides}


def _steps(form: Form) -> dict[str, Any]:
    return {"steps": _lines(form, "step"), **_filled(form, "scope")}


def _lines(form: Form, name: str) -> list[str]:
    return [line.strip() for text in form.getlist(name) for line in text.split("\n") if line.strip()]


def _filled(form: Form, *names: str) -> dict[str, str]:
    return {name: text for name in names if (text := form.get(name, "").strip())}


def _checked(adapter: TypeAdapter[R], **fields: Any) -> R:
    try:
        return adapter.validate_python(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ConfigError(f"{fault['loc'][0]}: {fault['msg']}", fix="go back, and correct that field") from None
