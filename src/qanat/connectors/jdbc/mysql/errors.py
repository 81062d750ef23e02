"""The server's error numbers, and which of our errors each is."""

from __future__ import annotations

import re

import pyarrow as pa

from qanat.connectors.jdbc.address import Address
from qanat.connectors.jdbc.errors import PARENTS_FIRST, Denied, KeyConflict
from qanat.connectors.jdbc.loader import Destination
from qanat.data import text
from qanat.model.errors import BadRow, JobError, QanatError, TransientError

DUPLICATE_KEY = 1062
CHANGED_WHEN_WRITTEN = {1048, 1264, 1265, 1292, 1299, 1301, 1366, 1406}
"""Warnings that a value was rounded, cut or replaced."""
CUT_WHEN_READ = {1260: "group_concat_max_len", 1301: "max_allowed_packet"}
"""Warnings that a query's result was cut or made NULL, and the variable that limited it."""
_LOST_CONNECTION = {0, 1152, 1156, *range(1158, 1162), 1184, 2003, 2006, 2013, 2014, 2055, 4031}
_KILLED = {1053, 1317, 1927, 3169}
_LOST_A_RACE = {1020, 1180, 1205, 1213, 1412, 3101}
_NOT_READY = {1021, 1040, 1043, 1047, 1114, 1129, 1135, 1203, 1226, 1290, 1836, 3032}
"""Full, busy, starting, or read-only."""
PASSING = _LOST_CONNECTION | _KILLED | _LOST_A_RACE | _NOT_READY
_DENIED = {1044, 1045, 1095, 1142, 1143, 1227}
_SEVERAL_SUBQUERY_ROWS = 1242
_NO_PARENT_ROW = 1452
_BAD_VALUE = {*CHANGED_WHEN_WRITTEN, 1263, 1300, 1365, 1367, 1411, 1416, 1441, 1690, 3140, 3157}
_BROKEN_RULE = {1216, 1217, 1369, 1451, 1526, 1644, 3819, 4025}
"""A foreign key, a view's check, no partition, a trigger's SIGNAL, a CHECK."""
_BAD_ROW = _BAD_VALUE | _BROKEN_RULE
_BAD_DEFINITION = {1063, 1064, 1074, 1425, 1426, 1427, 1439, 4161}
_PLACE = re.compile(r"olumn (?:'(.*)'|`.*`\.`(.*)`) at row (\d+) \(error \d+\)$", re.DOTALL)


class SeveralRows(JobError):
    """A subquery that must give one row gave more."""


class BadDefinition(JobError):
    """Bad syntax, an unknown type, or a size that a type cannot have."""


def code_and_words(error: Exception) -> tuple[int, str]:
    """Of one of PyMySQL's errors. Those that it makes up itself may have no number."""
    code = error.args[0] if isinstance(error.args[0], int) else 0
    return code, str(error.args[-1]) or "the connection is closed"


def error_of(address: Address, code: int, said: str) -> QanatError:
    cause = f"{said} (error {code})"
    if code in PASSING:
        return TransientError(f"{address}: {cause}", fix="check the server, and resume the job")
    if code in _DENIED:
        return Denied(cause, fix=f"grant it to {address.user}")
    if code == DUPLICATE_KEY:
        return KeyConflict(cause, fix="see whether the key's collation takes different source values for the same")
    if code == _NO_PARENT_ROW:
        return BadRow(cause, fix=PARENTS_FIRST)
    if code in _BAD_ROW:
        return BadRow(cause)
    if code in _BAD_DEFINITION:
        return BadDefinition(cause)
    return (SeveralRows if code == _SEVERAL_SUBQUERY_ROWS else JobError)(cause)


def name_the_value(error: JobError, to: Destination, rows: pa.RecordBatch) -> None:
    """The server says only which column and which row of its statement, whose rows these are."""
    if not (place := _PLACE.search(error.cause)):
        return
    name, row = place[1] or place[2].replace("``", "`"), int(place[3]) - 1
    if name in to.names and 0 <= row < len(rows):
        column = to.table.column(name)
        key = ", ".join(f"{part} = {text.shown(rows[part], row)}" for part in to.key)
        error.at = f"column {name} ({column.native})" + (f", row with {key}" if key else "")
        said = re.sub(r" at row \d+( \(error \d+\))$", r"\1", error.cause)
        error.cause = f"the value {text.shown(rows[name], row)} is refused: {said}"
        error.fix = "change the column's type, or the value in the source's query"
        error.args = (error.cause,)
