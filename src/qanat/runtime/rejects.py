"""The rows that one task sets aside: their records, and the job's limit on them."""

from __future__ import annotations

import logging
from datetime import UTC, datetime

import pyarrow as pa

from qanat.connectors.contract import Reject
from qanat.data import text
from qanat.data.batch import BATCH_BYTES, Batch, arrow_type
from qanat.data.json_columns import json_objects
from qanat.data.kinds import RowKind
from qanat.data.places import with_row
from qanat.data.table import Column, Table, TablePath
from qanat.data.types import DataType, Kind, row_of
from qanat.model.errors import JobError, QanatError
from qanat.model.masking import Masker
from qanat.model.rejects import REJECT_COLUMNS
from qanat.plan.model import Plugin, Settings
from qanat.runtime.channel import CountRejects
from qanat.runtime.context import AttemptContext

log = logging.getLogger(__name__)

_KINDS = {"job_id": Kind.BIGINT, "rejected_at": Kind.TIMESTAMP_TZ}


def rejects_table(settings: Settings) -> Table:
    columns = tuple(Column(name, DataType(_KINDS.get(name, Kind.STRING))) for name in REJECT_COLUMNS)
    path = TablePath(None, None, settings.rejects_table or "rejects")
    return Table(path, columns, comment="Rows that Qanat jobs have set aside, and why.")


def require_within_limit(count: int, settings: Settings, last: str = "") -> None:
    """The error is no `JobError`, since it is no single table's."""
    if count > settings.rejects_limit:
        raise QanatError(
            f"more than {settings.rejects_limit:,} rows are bad{last}",
            at="env.rejects.limit",
            fix=f"see the committed ones in {settings.rejects_place}; mend the cause or raise the limit, and resume",
        )


class Rejects:
    """Holds records until they are written, which is before the checkpoint that passes their rows."""

    def __init__(self, context: AttemptContext, table: Table, committed: int) -> None:
        self._context = context
        self._table = table
        self._mask = Masker(context.plan.secrets)
        self._count = committed
        self._elsewhere: int | None = None
        self._records: list[tuple[object, ...]] = []
        self._characters = 0
        self._tables_told_of: set[str] = set()

    @property
    def is_full(self) -> bool:
        return self._characters >= BATCH_BYTES

    def add(self, by: Plugin, reject: Reject) -> None:
        context, content = self._context, reject.content
        origin, reason = _origin_of(reject), self._mask(reject.reason)
        told = f"{by.label} refuses {origin}: {reason}"
        if self._elsewhere is None:
            self._elsewhere = context.link.ask(CountRejects())
        self._count += 1
        require_within_limit(self._count + self._elsewhere, context.plan.settings, f"; the last: {told}")
        if reject.table_id not in self._tables_told_of:
            self._tables_told_of.add(reject.table_id)
            log.warning(
                "bad rows are set aside in %s, of which the first: %s", context.plan.settings.rejects_place, told
            )

        kind, data = (None, content) if isinstance(content, str) else (_kind_of(content).name, _json_of(content))
        texts = (by.label, reject.table_id, origin, reason, kind, data)
        self._records.append((context.assignment.job_id, datetime.now(UTC), *map(_storable, texts)))
        self._characters += len(reason) + len(data)

    def drain(self) -> Batch | None:
        records, self._records, self._characters, self._elsewhere = self._records, [], 0, None
        if not records:
            return None
        pairs = zip(zip(*records, strict=True), self._table.columns, strict=True)
        return Batch.of(self._table, [pa.array(values, arrow_type(column.type)) for values, column in pairs])


def _origin_of(reject: Reject) -> str:
    place, row = reject.origin or reject.table_id, reject.content
    return place if isinstance(row, str) else with_row(place, row, len(row) - 1)


def _kind_of(row: Batch) -> RowKind:
    return RowKind.INSERT if row.kinds is None else RowKind(row.kinds[-1].as_py())


def row_data_of(rows: Batch) -> pa.Array:
    """As the record of each would have it."""
    table, columns = rows.table, rows.rows.columns
    try:
        return json_objects(columns, row_of({each.name: each.type for each in table.columns}))
    except JobError:  # A date past the years that JSON is written for.
        if half := len(rows) // 2:
            return pa.concat_arrays([row_data_of(rows.slice(0, half)), row_data_of(rows.slice(half, len(rows)))])
        pairs = zip(table.names, columns, strict=True)
        return pa.array([", ".join(f"{name} = {text.shown(values, 0)}" for name, values in pairs)])


def _json_of(row: Batch) -> str:
    """Of an update, the new half."""
    return str(row_data_of(row.slice(len(row) - 1, 1))[0])


def _storable(words: str | None) -> str | None:
    """What made the row bad must not keep its record out."""
    return words and words.replace("\0", "\\x00").encode(errors="backslashreplace").decode()
