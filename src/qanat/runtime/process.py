"""The life of a warm process: take an assignment, carry it out, report, and wait for the next."""

from __future__ import annotations

import logging
import socket
import sys
import threading
from importlib.util import find_spec
from typing import NoReturn

import pyarrow as pa

from qanat.connectors.spares import SPARES
from qanat.model.assignment import Assignment
from qanat.model.errors import QanatError, TransientError
from qanat.model.records import AttemptState, Outcome, RunKind
from qanat.runtime import phases
from qanat.runtime.activity import watching_activity
from qanat.runtime.channel import Channel
from qanat.runtime.context import AttemptContext
from qanat.runtime.link import Link, LinkLogHandler, Stopped

log = logging.getLogger(__name__)


def serve(connection: socket.socket, is_for_one_job: bool) -> NoReturn:
    link = Link(Channel(connection))
    logging.basicConfig(handlers=[LinkLogHandler(link)], format="%(message)s", level=logging.ERROR, force=True)
    logging.getLogger("qanat").setLevel(logging.DEBUG)
    # This process shares the user's terminal, and only what goes through the log is masked.
    logging.captureWarnings(True)
    threading.excepthook = _log_thread_fault
    if find_spec("dateutil") is None:
        sys.modules["dateutil"] = None  # type: ignore[assignment]  # Or Arrow searches the disk for it at each scalar.
    SPARES.are_kept = True
    while True:
        outcome = _carry_out(link.next_assignment(), link)
        if is_for_one_job or outcome.state is not AttemptState.SUCCEEDED:
            SPARES.close()  # The process may be killed next, and MySQL counts a client that leaves without a word.
        link.tell(outcome)
        pa.default_memory_pool().release_unused()


def _log_thread_fault(fault: threading.ExceptHookArgs) -> None:
    log.debug("the traceback of an unexpected error in a thread", exc_info=fault.exc_value)


def _preview(context: AttemptContext) -> None:
    from qanat.runtime.previewing.attempt import run  # A job need not wait for these imports.

    run(context)


def _carry_out(assignment: Assignment, link: Link) -> Outcome:
    context = AttemptContext(assignment, link)
    try:
        if assignment.kind is RunKind.STEP:
            from qanat.runtime.steps.attempt import carry_out  # A job need not wait for these imports.

            return carry_out(assignment, link)
        _ = context.plan  # Before anything can log a secret that the supervisor has not heard of.
        with watching_activity(context):
            (_preview if assignment.kind is RunKind.PREVIEW else phases.run)(context)
    except Stopped:
        return Outcome(AttemptState.STOPPED, is_settled=context.is_settled)
    except QanatError as error:
        return Outcome(AttemptState.FAILED, str(error), isinstance(error, TransientError), context.is_settled)
    except Exception as error:
        log.debug("the traceback of an unexpected error", exc_info=True)
        unexpected = QanatError(
            f"unexpected {type(error).__name__}: {error}",
            at=assignment.attempt.label if assignment.kind is RunKind.JOB else None,
            fix="this may be a fault in Qanat or in a connector; `qanat logs` has the details to report",
        )
        is_retryable = isinstance(error, OSError | MemoryError)
        return Outcome(AttemptState.FAILED, str(unexpected), is_retryable, context.is_settled)
    return Outcome(AttemptState.SUCCEEDED, is_settled=True)
