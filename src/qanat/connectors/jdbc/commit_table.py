"""The target's `_qanat_commits` table: one row a task, changed in the transaction that holds the task's rows.

A run that replaces rows also has a row for its finish, and one for each swap that is done.
A table that is still owed indexes has a row that belongs to no run.
Its columns and the form of `task` are stored in users' databases, and every later release must read them.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Callable
from typing import Any

from qanat.connectors.contract import Fence
from qanat.connectors.jdbc.catalog import Catalog
from qanat.connectors.jdbc.errors import Denied, KeyConflict
from qanat.connectors.jdbc.session import Session
from qanat.data.table import Column, Key, KeyKind, Table, TablePath
from qanat.data.types import DataType, Kind
from qanat.model.errors import Fenced, JobError, TransientError
from qanat.model.json import Json
from qanat.model.progress import Checkpoint
from qanat.model.quantities import DAY_SECONDS

log = logging.getLogger(__name__)

KEPT_AFTER_FINISH_SECONDS = 7 * DAY_SECONDS
KEPT_FOR_RESUME_SECONDS = 90 * DAY_SECONDS
_PRUNED_AT_ONCE = 500
_PREPARE, _FINISH = "prepare", "finish"
_SWAPPED = "swapped "
_DEBTS = "indexes"
"""In place of a run's id."""
_OPEN_DEBTS = "WHERE run_id = %s AND sequence_number = 0"


def definition(path: TablePath) -> Table:
    def column(name: str, kind: Kind, length: int | None = None) -> Column:
        return Column(name, DataType(kind), nullable=False, length=length)

    columns = (
        column("run_id", Kind.STRING, 32),
        column("task", Kind.STRING, 64),
        column("epoch", Kind.BIGINT),
        column("sequence_number", Kind.BIGINT),
        column("checkpoint", Kind.STRING),
        column("keep_until", Kind.BIGINT),
    )
    keys = (Key(KeyKind.PRIMARY, None, ("run_id", "task")), Key(KeyKind.INDEX, None, ("keep_until",)))
    return Table(path, columns, keys, "Checkpoints of Qanat jobs, committed with their rows. It prunes itself.")


def ensure_exists(catalog: Catalog[Any], table: Table, then: Callable[[], None] | None = None) -> bool:
    """Whether this call created it, in one transaction with `then`. Any number of jobs may try at once."""
    with catalog.session.transaction():
        catalog.create_namespace(table.path)
        if catalog.has_table(table.path):
            return False
        for statement in catalog.creation(table):
            catalog.session.execute(statement)
        if then:
            then()
    return True


class CommitTable:
    def __init__(self, session: Session, path: TablePath, fence: Fence) -> None:
        self._session = session
        self.path = path
        self._name = session.name_of(path).replace("%", "%%")
        self._checkpoint = session.own_name("checkpoint")
        self._fence = fence
        self._prefix = f"{fence.pipeline}/{fence.plugin}/"
        self._task = str(fence.task)

    def begin_prepare(self) -> bool:
        """Shut earlier prepares out. Whether the save modes are still to be applied."""
        saved = self._sequences()
        if any(sequence for task, sequence in saved.items() if task != _PREPARE):
            raise JobError(
                f"{self.path} shows rows of this run, but the store says that it never started to move any",
                fix="the store was probably restored from a backup: empty the target and start a new job",
            )
        self._task = _PREPARE
        return not self._take(is_new=_PREPARE not in saved).sequence

    def begin_finish(self) -> set[str]:
        """Shut earlier finishes out, and return what they have noted."""
        saved = self._sequences_of_prepared_run()
        if _PREPARE not in saved:
            raise self._no_checkpoint()
        self._task = _FINISH
        self._take(is_new=_FINISH not in saved)
        return {task.removeprefix(_SWAPPED) for task in self._sequences() if task.startswith(_SWAPPED)}

    def note(self, swapped: str) -> None:
        """Within the transaction of the swap."""
        self._insert(self._key(_SWAPPED + swapped), Checkpoint().to_json(), self._session.on_conflict_keep("epoch"))

    def note_debt(self, identity: str, debt: Json) -> None:
        """Of indexes, to the table with this `Catalog.identity`."""
        self._insert((_DEBTS, identity), debt, self._session.on_conflict_keep("epoch"))

    def debts(self) -> dict[str, Json]:
        rows = self._session.query(f"SELECT task, {self._checkpoint} FROM {self._name} {_OPEN_DEBTS}", [_DEBTS])
        return {identity: json.loads(debt) for identity, debt in rows}

    def clear_debt(self, identity: str) -> bool:
        """Within the transaction that pays it. False if another has. An account need not be able to delete."""
        clearing = f"UPDATE {self._name} SET sequence_number = 1, keep_until = 0 {_OPEN_DEBTS} AND task = %s"
        return bool(self._session.execute(clearing, (_DEBTS, identity)))

    def is_idle(self, run_id: str) -> bool:
        """Whether that run has finished, or has committed nothing for a day."""
        recent = f"SELECT 1 FROM {self._name} WHERE run_id = %s AND keep_until > {self._session.now_sql} + %s"
        values = (run_id, KEPT_FOR_RESUME_SECONDS - DAY_SECONDS)
        return not self._session.query(self._session.limited(recent, 1), values)

    def recover(self, recorded: Checkpoint) -> Checkpoint:
        saved = self._sequences_of_prepared_run()
        if self._task not in saved and (recorded.sequence or _PREPARE not in saved):
            raise self._no_checkpoint()
        checkpoint = self._take(is_new=self._task not in saved)
        if checkpoint.sequence < recorded.sequence:
            log.warning(
                "the target has gone back from checkpoint %d to %d; going on from there",
                recorded.sequence,
                checkpoint.sequence,
            )
        return checkpoint

    def advance(self, checkpoint: Checkpoint) -> None:
        """Within the transaction that is about to commit."""
        matched = self._session.execute(
            f"UPDATE {self._name} SET sequence_number = %s, {self._checkpoint} = %s, "
            f"keep_until = {self._session.now_sql} + %s "
            "WHERE run_id = %s AND task = %s AND epoch = %s AND sequence_number = %s",
            (
                checkpoint.sequence,
                json.dumps(checkpoint.to_json()),
                KEPT_FOR_RESUME_SECONDS,
                *self._key(),
                self._fence.epoch,
                checkpoint.sequence - 1,
            ),
        )
        if matched != 1:
            raise TransientError(f"this task's row in {self.path} has changed, so its last rows were rolled back")

    def hold(self) -> None:
        """Keep later epochs out until the open transaction ends, or raise if one has come already."""
        row = "WHERE run_id = %s AND task = %s"
        self._session.execute(f"UPDATE {self._name} SET epoch = epoch {row}", self._key())
        if self._session.query(f"SELECT epoch FROM {self._name} {row}", self._key()) != [(self._fence.epoch,)]:
            raise Fenced(f"{self.path} shows that this attempt has been replaced")

    def retire(self) -> None:
        """Start the week for which a finished pipeline's rows stay, and delete some rows whose time is up."""
        session, row = self._session, "WHERE run_id = %s AND task = %s"
        # Rows are named by key: a range would lock gaps in MySQL that other jobs are inserting into.
        own = [(KEPT_AFTER_FINISH_SECONDS, self._fence.run_id, self._prefix + task) for task in self._sequences()]
        is_expired = f"keep_until < {session.now_sql}"
        # Oldest first: a prepare's row that outlived its tasks' rows would say that they never wrote.
        oldest = f"SELECT run_id, task FROM {self._name} WHERE {is_expired} ORDER BY keep_until"
        count = _PRUNED_AT_ONCE + len(own)  # More than a run adds, however many tables it swaps.
        expired = session.query(session.limited(oldest, count), ())
        with session.transaction():
            session.execute_for_each(f"UPDATE {self._name} SET keep_until = {session.now_sql} + %s {row}", own)
            if expired:
                session.execute_for_each(f"DELETE FROM {self._name} {row} AND {is_expired}", sorted(expired))

    def _no_checkpoint(self, detail: str = "") -> JobError:
        return JobError(
            f"{self.path} has no checkpoint of this run{detail}, so nothing says which rows the target has",
            fix="if this is the wrong database, correct the URL. If the rows there were deleted, emptied by a crash "
            "along with an unlogged target, or pruned "
            f"{KEPT_FOR_RESUME_SECONDS // DAY_SECONDS} days after the last commit, start a new job",
        )

    def _key(self, task: str | None = None) -> tuple[str, str]:
        return self._fence.run_id, self._prefix + (task or self._task)

    def _sequences(self) -> dict[str, int]:
        rows = self._session.query(
            f"SELECT task, sequence_number FROM {self._name} WHERE run_id = %s", [self._fence.run_id]
        )
        return {task.removeprefix(self._prefix): sequence for task, sequence in rows if task.startswith(self._prefix)}

    def _sequences_of_prepared_run(self) -> dict[str, int]:
        try:
            return self._sequences()
        except Denied:
            raise
        except JobError as error:
            raise self._no_checkpoint(f" ({error.cause})") from None

    def _is_first_to_insert(self) -> bool:
        try:
            self._insert(self._key(), Checkpoint().to_json())
        except KeyConflict:
            return False
        return True

    def _insert(self, key: tuple[str, str], content: Json, ending: str = "") -> None:
        session, fence = self._session, self._fence
        session.execute(
            f"INSERT INTO {self._name} (run_id, task, epoch, sequence_number, {self._checkpoint}, keep_until) "
            f"VALUES (%s, %s, %s, 0, %s, {session.now_sql} + %s) {ending}",
            (*key, fence.epoch, json.dumps(content), KEPT_FOR_RESUME_SECONDS),
        )

    def _take(self, is_new: bool) -> Checkpoint:
        """Raise the row's epoch to ours. That waits out any commit in flight, so what is read next is final."""
        if is_new and self._is_first_to_insert():
            self._fence.confirm()
            return Checkpoint()
        session, epoch = self._session, self._fence.epoch
        with session.transaction():
            row = "WHERE run_id = %s AND task = %s"
            session.execute(
                f"UPDATE {self._name} SET epoch = %s, keep_until = {session.now_sql} + %s {row} AND epoch < %s",
                (epoch, KEPT_FOR_RESUME_SECONDS, *self._key(), epoch),
            )
            [(holder, saved)] = session.query(f"SELECT epoch, {self._checkpoint} FROM {self._name} {row}", self._key())
        self._fence.confirm()
        if holder != epoch:
            raise Fenced(
                f"{self.path} shows a later attempt ({holder}) of this task than the store knows of ({epoch})",
                fix="the store was probably restored from a backup: resume again until it has caught up",
            )
        return Checkpoint.from_json(json.loads(saved))
