"""`qanat copy`."""

from __future__ import annotations

import getpass
import os
import sys
from contextlib import suppress

from qanat.cli.client import workflows_of_environment
from qanat.cli.resolving import runnable_here, supplies_here
from qanat.cli.run import run_plan
from qanat.cli.text import printable, say
from qanat.executors.nursery import Nursery
from qanat.model.masking import Masker
from qanat.runtime.collecting import collecting_warnings
from qanat.service.copying.naming import Surroundings, connections_in
from qanat.service.copying.planning import Copy, plan_copy
from qanat.service.copying.request import Request
from qanat.workflows.resources import Connection

_RENAMING = "add a --name that it has not had"
_DROPPING = "give `qanat drop-slot` the file of --print"


def run_copy(source: str, target: str, request: Request, nursery: Nursery) -> int:
    plan = runnable_here(_planned(source, target, request).plan)
    [plugin] = plan.pipelines[0].sources
    has_slot = "slot.name" in plugin.options
    afresh = f"first {_DROPPING}, or the server keeps its log for this one. Then {_RENAMING}" if has_slot else _RENAMING
    # Only describing every table shows whether the cursor will do, and the job does that anyway.
    judge = plugin if request.incremental else None
    code = run_plan(plan, None, request.resume, {}, nursery, judge, afresh)
    if has_slot and code > 128:
        say(f"The server keeps its log meanwhile. To end for good, {_DROPPING}", sys.stderr)
    return code


def show_copy(source: str, target: str, request: Request) -> int:
    copy = _planned(source, target, request)
    for warning in copy.plan.warnings:
        _warn(Masker(copy.plan.secrets)(warning))
    say(copy.text)
    return 0


def _connections() -> dict[str, Connection]:
    with workflows_of_environment() as workflows:
        return connections_in(workflows)


def _planned(source: str, target: str, request: Request) -> Copy:
    with collecting_warnings(_warn):
        return plan_copy(source, target, request, Surroundings(os.environ, _connections, _ask_password, supplies_here))


def _ask_password(whose: str) -> str | None:
    if sys.stdin.isatty():
        with suppress(EOFError):
            return getpass.getpass(printable(f"Password of {whose}: ", sys.stderr))
    return None


def _warn(warning: str) -> None:
    say(f"warning: {warning}", sys.stderr)
