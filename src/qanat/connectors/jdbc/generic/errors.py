"""Which of our errors a driver's is."""

from __future__ import annotations

import re

from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.errors import Denied, KeyConflict
from qanat.model.errors import BadRow, JobError, QanatError, TransientError

Fault = type[QanatError]

_BY_STATE: dict[tuple[str, ...], Fault] = {
    ("23505",): KeyConflict,
    ("22", "23", "44", "P0001"): BadRow,
    ("08", "40", "53", "57", "58", "55P03", "25006"): TransientError,
    ("42501",): Denied,
}
_IS_TAKEN = re.compile(r"(?i)unique|duplicate")
_EXISTS = re.compile(r"(?i)already (exists|used|an object)|duplicate key")
_WILL_NOT_PASS = re.compile(
    r'(?i)authentication|access denied|login failed|logon denied|password|pg_hba|" does not exist|unknown database'
    r"|cannot open database|certificate|not support ssl|invalid .*(option|value)|account is locked|DPY-[234]0(?!11)"
)


def words_of(error: BaseException) -> str:
    """Some drivers give a tuple of numbers and bytes."""

    def parts(value: object) -> list[str]:
        if isinstance(value, tuple):
            return [part for each in value for part in parts(each)]
        return [value.decode(errors="replace") if isinstance(value, bytes) else str(value)]

    said = ": ".join(parts(error.args)) if any(isinstance(arg, int | tuple) for arg in error.args) else str(error)
    return " ".join(said.split()) or type(error).__name__


def standard_fault(error: BaseException) -> Fault:
    """By its SQLSTATE, or else by its class in the DB-API."""
    if isinstance(state := getattr(error, "sqlstate", None), str):
        return next((fault for starts, fault in _BY_STATE.items() if state.startswith(starts)), JobError)
    classes = {each.__name__ for each in type(error).__mro__}
    if "IntegrityError" in classes:
        return KeyConflict if _IS_TAKEN.search(words_of(error)) else BadRow
    if "DataError" in classes:
        return BadRow
    return TransientError if classes & {"OperationalError", "InterfaceError", "OSError"} else JobError


def error_of(address: Address, fault: Fault, said: str, sql: str) -> QanatError:
    if sql.startswith("CREATE ") and _EXISTS.search(said):  # Another job has just made it, as a retry will see.
        fault = TransientError
    if fault is Denied:
        return Denied(f"{address}: {said}", fix="grant the privilege; if it is for the commit table, see commit_table")
    return fault(f"{address}: {said}" if fault is TransientError else said)


def connect_error(address: Address, error: BaseException) -> QanatError:
    cause = f"cannot connect to {address}: {(said := words_of(error))}"
    if isinstance(error, TypeError | ValueError | LookupError | AttributeError) or _WILL_NOT_PASS.search(said):
        return JobError(cause, fix="check the URL and its parameters, user and password")
    return TransientError(cause, fix="check the host and port, and that the server is up")
