"""A task's transaction on the target."""

from __future__ import annotations

from qanat.connectors.contract import Fence, FlushingWriter, TransactionalWriter, Writer
from qanat.connectors.jdbc.commit_table import CommitTable
from qanat.connectors.jdbc.dialect import Session
from qanat.connectors.jdbc.table_writing import TableWriters
from qanat.connectors.spool import Spool
from qanat.data.batch import Batch
from qanat.model.progress import Checkpoint


class _SessionWriter(Writer):
    def __init__(self, session: Session, writers: TableWriters, is_spooled: bool) -> None:
        """A spooling writer holds its rows back until it commits, and so holds no lock while it waits for more."""
        self._session = session
        self._writers = writers
        self._spool = Spool() if is_spooled else None
        self._is_in_transaction = False

    def write(self, batch: Batch) -> None:
        if self._spool:
            self._spool.add(batch)
        else:
            self._begin()
            self._writers.write(batch)

    def close(self) -> None:
        self._session.close()
        if self._spool:
            self._spool.close()

    def _begin(self) -> None:
        if not self._is_in_transaction:
            self._session.begin()
            self._is_in_transaction = True

    def _send_all(self) -> None:
        self._begin()
        for batch in self._spool.drain() if self._spool else ():
            self._writers.write(batch)

    def _commit(self) -> None:
        self._session.commit()
        self._is_in_transaction = False


class CheckpointingWriter(_SessionWriter, TransactionalWriter):
    def __init__(self, session: Session, writers: TableWriters, is_spooled: bool, commits: CommitTable) -> None:
        super().__init__(session, writers, is_spooled)
        self._commits = commits

    def recover(self, recorded: Checkpoint) -> Checkpoint:
        self._session.limit_lock_waits(True)
        checkpoint = self._commits.recover(recorded)
        self._session.limit_lock_waits(False)
        return checkpoint

    def commit(self, checkpoint: Checkpoint) -> None:
        self._send_all()
        self._commits.advance(checkpoint)
        self._commit()


class ReplayingWriter(_SessionWriter, FlushingWriter):
    def __init__(self, session: Session, writers: TableWriters, is_spooled: bool, fence: Fence) -> None:
        super().__init__(session, writers, is_spooled)
        self._fence = fence

    def flush(self) -> None:
        self._send_all()
        self._fence.confirm()  # With no row to fence by, this is what keeps a replaced attempt from committing.
        self._commit()
