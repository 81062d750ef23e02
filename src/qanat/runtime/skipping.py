"""Giving up a table that fails while its rows move, so that the others can go on."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence

from qanat.data.table_changes import ChangeKind, TableChange
from qanat.model.errors import JobError, QanatError
from qanat.model.json import Json
from qanat.model.masking import Masker
from qanat.model.progress import Checkpoint, Failure
from qanat.plan.model import Plugin
from qanat.plan.prepared import Prepared
from qanat.runtime.context import AttemptContext
from qanat.runtime.flow import Flow, Origin

log = logging.getLogger(__name__)

_TABLES_NAMED = 20


def culprits_of(error: JobError, flow: Flow) -> set[Origin]:
    return flow.feeding(error.plugin, error.table) if error.plugin and error.table else set()


def failures_of(prepared: Prepared, checkpoints: Mapping[int, Checkpoint]) -> dict[Origin, str]:
    """Of prepare and of these tasks."""
    return prepared.failures({task: each.failures for task, each in checkpoints.items() if each.sequence})


def tables_failed(failures: Mapping[Origin, str], what_of_the_rest: str) -> QanatError:
    told = [f"\n  - {table}: {why}".replace("\n  fix:", "\n   ") for (_, table), why in sorted(failures.items())]
    more = f"\n  - and {len(told) - _TABLES_NAMED} more, which the log names" if len(told) > _TABLES_NAMED else ""
    count = "1 table was" if len(told) == 1 else f"{len(told):,} tables were"
    return QanatError(
        f"{count} given up, {what_of_the_rest}:{''.join(told[:_TABLES_NAMED])}{more}",
        fix="mend that, and start a new job for those tables; a resume does not go back to them",
    )


class Skipping:
    """One task's. Its failures ride in its checkpoint, and a log's reader starts with those of the snapshot."""

    def __init__(self, context: AttemptContext, prepared: Prepared, source: Plugin, start: Checkpoint) -> None:
        self._source = source
        self._mask = Masker(context.plan.secrets)
        self._failed = context.connectors.failed[source.id]
        self.failures = dict(start.failures)
        if not start.sequence:
            earlier = failures_of(prepared, context.assignment.checkpoints)
            self.failures = {table: Failure(why) for (owner, table), why in earlier.items() if owner == source.id}
        self._failed.errors |= {table: failure.error for table, failure in self.failures.items()}

    def __contains__(self, table_id: str) -> bool:
        return table_id in self._failed

    def give_up(self, error: JobError, flow: Flow, position: Json) -> bool:
        """Whether the job can go on without the tables that this error concerns."""
        culprits = culprits_of(error, flow) if self._failed.is_allowed else ()
        new = [table for source, table in culprits if source == self._source.id and table not in self]
        for table in new:
            log.warning("table %s is given up: %s", table, error)
            self.failures[table] = Failure(self._mask(str(error)), position)
        return bool(new)

    def still_wanted(
        self, change: TableChange, steps: Mapping[str, Sequence[TableChange]], flow: Flow
    ) -> Mapping[str, Sequence[TableChange]]:
        """Of the sinks' steps for a source's change. A new snapshot gives its table another chance."""
        table_id = change.table.id
        if table_id not in self:
            return steps
        if change.kind is ChangeKind.START_AGAIN and any(each.id == table_id for each in flow.tables[self._source.id]):
            del self.failures[table_id], self._failed.errors[table_id]
            return steps
        return dict.fromkeys(steps, ())
