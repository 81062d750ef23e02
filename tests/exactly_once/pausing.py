"""The Jdbc source and sink, wrapped so that a test can hold a job at any step of the commit order.

This runs inside the engine, as a third party's connector would. `rig.py` is the test's side.
"""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from qanat.connectors.contract import Mark, Reader, TransactionalWriter
from qanat.connectors.jdbc.sink import JdbcSink
from qanat.connectors.jdbc.sink_options import JdbcSinkOptions
from qanat.connectors.jdbc.source import JdbcSource
from qanat.connectors.jdbc.source_options import JdbcSourceOptions

FOLDER_VARIABLE = "PAUSING_FOLDER"


def reach(step, checkpoint=0):
    """Wait here if the test has ordered it, until the test lets go or kills this process."""
    folder = Path(os.environ[FOLDER_VARIABLE])
    order = json.loads((folder / "order").read_text())
    if order["step"] == step and checkpoint >= order["checkpoint"]:
        (folder / f"reached-{order['number']}-{os.getpid()}").touch()
        while not (folder / f"released-{order['number']}").exists():
            time.sleep(0.01)


def note_closing():
    with suppress(OSError):
        (Path(os.environ[FOLDER_VARIABLE]) / f"closed-{os.getpid()}").touch()


class SourceOptions(JdbcSourceOptions):
    def build(self, setting):
        return PausingSource(self)


class SinkOptions(JdbcSinkOptions):
    def build(self):
        return PausingSink(self)


class PausingSource(JdbcSource):
    def open(self, tables, work, after, fence):
        return PausingReader(super().open(tables, work, after, fence), len(work["splits"]))


class PausingReader(Reader):
    def __init__(self, inner, splits):
        self._inner = inner
        self._splits = splits

    def __iter__(self):
        for event in self._inner:
            if event == Mark(self._splits):
                reach("before the last mark")
            yield event

    def acknowledge(self, position):
        reach("before the acknowledgement", position)
        self._inner.acknowledge(position)

    def close(self):
        self._inner.close()


class PausingSink(JdbcSink):
    session = None
    is_finishing = False

    def borrow(self, fence, *, writes=False, **others):
        loan = super().borrow(fence, writes=writes, **others)
        vars(loan.session).pop("commit", None)  # A spare one has its last writer's pauses.
        vars(loan.session).pop("execute", None)
        if writes:
            self.session = loan.session
        if self.is_finishing:
            _add_swap_pauses(loan.session)
        return loan

    def prepare(self, tables, may_hold_checkpoint, fence):
        reach("before the save modes")
        setup = super().prepare(tables, may_hold_checkpoint, fence)
        reach("after the save modes")
        return setup

    def open(self, tables, state, fence):
        writer = super().open(tables, state, fence)
        _add_pauses(writer, self.session)
        return writer

    def finish(self, tables, state, totals, fence):
        reach("before finish")
        self.is_finishing = True
        super().finish(tables, state, totals, fence)
        self.is_finishing = False
        reach("after finish")


def _add_swap_pauses(session):
    execute = session.execute

    def pausing_execute(sql, parameters=None):
        if sql.startswith("DROP TABLE"):
            reach("before the shadow is dropped")
        elif sql.startswith("INSERT") and " SELECT " in sql:
            reach("within the swap")
        return execute(sql, parameters)

    session.execute = pausing_execute


def _add_pauses(writer, session):
    write, commit, close = writer.write, session.commit, writer.close
    coming = 1
    has_rows = False

    def pausing_write(batch):
        nonlocal has_rows
        write(batch)
        has_rows = True
        time.sleep(0.002)  # Longer than the tests' checkpoint.interval, so that each split is one checkpoint.
        reach("after the rows", coming)

    def pausing_commit():
        nonlocal coming, has_rows
        if not has_rows:
            commit()
            return
        reach("before the commit", coming)
        commit()
        reach("after the commit", coming)
        coming, has_rows = coming + 1, False

    def noting_close():
        note_closing()
        close()

    writer.write, session.commit, writer.close = pausing_write, pausing_commit, noting_close
    if isinstance(writer, TransactionalWriter):
        recover = writer.recover

        def counting_recover(recorded):
            nonlocal coming
            checkpoint = recover(recorded)
            coming = checkpoint.sequence + 1
            return checkpoint

        writer.recover = counting_recover
