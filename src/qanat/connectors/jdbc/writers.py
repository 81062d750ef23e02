"""A task's transaction on the target."""

from __future__ import annotations

from collections.abc import Callable

from qanat.connectors.contract import Fence, FlushingWriter, Reject, TransactionalWriter, Writer
from qanat.connectors.jdbc.commit_table import CommitTable
from qanat.connectors.jdbc.loans import Loan
from qanat.connectors.jdbc.table_writing import TableWriters
from qanat.connectors.sifting import sifted
from qanat.connectors.spool import Spool
from qanat.data.batch import Batch
from qanat.data.table import Table
from qanat.model.errors import BadRow, TransientError, concerning
from qanat.model.progress import Checkpoint


class _SessionWriter(Writer):
    def __init__(self, loan: Loan, writers: TableWriters, is_spooled: bool) -> None:
        """A spooling writer holds its rows back until it commits, and so holds no lock while it waits for more."""
        self._loan = loan
        self._session = loan.session
        self._writers = writers
        self._spool = Spool() if is_spooled else None
        self._spooled_rejects = Spool() if is_spooled else None
        self._is_in_transaction = False
        self._uncommitted: dict[str, Table] = {}
        self._spooled_bytes = 0
        self._take_reject: Callable[[Reject], None] | None = None

    def write(self, batch: Batch) -> None:
        self._uncommitted[batch.table.id] = batch.table
        if self._spool:
            self._spool.add(batch)
            self._spooled_bytes += batch.nbytes
        else:
            self._send(batch)

    def wants_checkpoint(self) -> bool:
        has_many_tables = len(self._uncommitted) >= self._writers.tables_a_transaction
        return has_many_tables or self._spooled_bytes >= self._writers.bytes_a_transaction

    def set_rows_aside(self, take: Callable[[Reject], None]) -> None:
        self._take_reject = take

    def send_held_rows(self) -> None:
        if self._spool and self._uncommitted and not self._take_reject:
            self._begin()
            if not any(map(self._matches_keys, self._uncommitted.values())):
                self._session.forgo_savepoints()
        for batch in self._spool.drain() if self._spool else ():
            self._send(batch)

    def write_rejects(self, batch: Batch) -> None:
        if self._spooled_rejects:
            self._spooled_rejects.add(batch)
        else:
            self._begin()
            self._writers.write_rejects(batch)

    def close(self) -> None:
        if not self._is_in_transaction:
            self._loan.give_back()
        self._loan.close()
        for spool in filter(None, (self._spool, self._spooled_rejects)):
            spool.close()

    def _begin(self) -> None:
        if not self._is_in_transaction:
            self._session.begin()
            self._is_in_transaction = True
            if self._take_reject:
                self._session.check_constraints_at_once()

    def _matches_keys(self, table: Table) -> bool:
        with concerning(table.id):
            return self._writers.matches_keys(table)

    def _send(self, batch: Batch) -> None:
        self._begin()
        with concerning(batch.table.id):
            if not (self._take_reject and self._writers.can_roll_back(batch.table)):
                self._writers.write(batch)
                return
            for reject in filter(None, sifted(batch, self._write_all_or_none, BadRow)):
                self._take_reject(reject)

    def _write_all_or_none(self, batch: Batch) -> None:
        with self._session.savepoint("qanat_rows", undone_by=BadRow):
            self._writers.write(batch)

    def _send_all(self) -> None:
        self._begin()
        self.send_held_rows()
        for batch in self._spooled_rejects.drain() if self._spooled_rejects else ():
            self._writers.write_rejects(batch)

    def _commit(self) -> None:
        self._session.commit()
        self._session.rest()
        self._is_in_transaction = False
        self._uncommitted.clear()
        self._spooled_bytes = 0


class CheckpointingWriter(_SessionWriter, TransactionalWriter):
    def __init__(self, loan: Loan, writers: TableWriters, is_spooled: bool, commits: CommitTable) -> None:
        super().__init__(loan, writers, is_spooled)
        self._commits = commits

    def recover(self, recorded: Checkpoint) -> Checkpoint:
        self._session.limit_lock_waits(True)
        checkpoint = self._commits.recover(recorded)
        self._session.limit_lock_waits(False)
        self._session.rest()
        return checkpoint

    def commit(self, checkpoint: Checkpoint) -> None:
        self._send_all()
        try:
            self._commits.advance(checkpoint)
        except TransientError:
            self._session.abandon()
            raise
        self._commit()


class ReplayingWriter(_SessionWriter, FlushingWriter):
    def __init__(self, loan: Loan, writers: TableWriters, is_spooled: bool, fence: Fence) -> None:
        super().__init__(loan, writers, is_spooled)
        self._fence = fence

    def flush(self) -> None:
        self._send_all()
        self._fence.confirm()  # With no row to fence by, this is what keeps a replaced attempt from committing.
        self._commit()
