"""The fence and the pruning of `_qanat_commits`, through the connector contract."""

import time
from contextlib import closing
from dataclasses import replace

import pytest

from qanat.connectors.jdbc.commit_table import KEPT_AFTER_FINISH_SECONDS, KEPT_FOR_RESUME_SECONDS
from qanat.connectors.jdbc.sink import JdbcSink
from qanat.model.errors import Fenced, JobError, QanatError, TransientError
from qanat.model.progress import Checkpoint
from tests.exactly_once.rig import contents, create_target, numbered
from tests.support import direct


class Untagged(JdbcSink):
    """Its connections cannot be found and ended, as behind a pooler or under another account."""

    def borrow(self, fence, **others):
        return super().borrow(None, **others)


class Load:
    """One run's task, whose attempts a test plays by hand."""

    def __init__(self, source, target, **options):
        self.tables, self.batches = direct.read(source.options(table_path="numbered"))
        self.options = target.options(generate_sink_sql=True, table="copied", enable_upsert=False, **options)
        self.first = direct.fence()
        self.state = None

    def fence(self, epoch, **changes):
        return replace(self.first, epoch=epoch, **changes)

    def prepare(self, fence):
        self.state = direct.sink_of(self.options).prepare(self.tables, True, fence).state

    def open(self, fence, is_tagged=True):
        sink = direct.sink_of(self.options)
        if not is_tagged:
            sink.__class__ = Untagged
        return closing(sink.open(self.tables, self.state, fence))

    def move(self, fence):
        with self.open(fence) as writer:
            sequence = writer.recover(Checkpoint()).sequence
            writer.write(self.batches[0])
            writer.commit(Checkpoint(sequence + 1, "end"))

    def finish(self):
        direct.sink_of(self.options).finish(self.tables, self.state, {}, self.first)


@pytest.fixture
def new_load(new_database, database):
    source = new_database("sqlite")
    source.execute("CREATE TABLE numbered (id bigint PRIMARY KEY, note varchar(20))")
    source.insert("numbered", numbered(3))
    create_target(database)
    return lambda **options: Load(source, database, **options)


@pytest.fixture
def load(new_load):
    prepared = new_load()
    prepared.prepare(prepared.first)
    return prepared


def test_the_row_alone_refuses_a_stale_epoch_whose_connection_lives(load, database):
    with load.open(load.fence(1), is_tagged=False) as old:
        old.recover(Checkpoint())
        old.write(load.batches[0])
        with load.open(load.fence(2)) as new:
            assert new.recover(Checkpoint()) == Checkpoint()

        with pytest.raises(TransientError, match="has changed, so its last rows were rolled back"):
            old.commit(Checkpoint(1, "end"))

    assert contents(database) == []


def test_a_stale_epoch_that_arrives_late_cannot_take_the_row_back(load, database):
    with load.open(load.fence(2)) as new, load.open(load.fence(1), is_tagged=False) as old:
        new.recover(Checkpoint())

        with pytest.raises(Fenced):
            old.recover(Checkpoint())

        new.write(load.batches[0])
        new.commit(Checkpoint(1, "end"))
    assert contents(database) == numbered(3)


def test_a_prepare_that_wakes_after_its_successor_has_loaded_rows_does_not_wipe_them(new_load, database):
    load = new_load(data_save_mode="DROP_DATA")

    def freeze_once_the_store_has_answered():
        if has_prepare_row():
            load.prepare(load.fence(2))
            load.move(load.fence(2))

    def has_prepare_row():
        try:
            return database.rows("SELECT task FROM _qanat_commits")
        except Exception:  # Each driver has its own error for a missing table.
            return False

    with pytest.raises(QanatError):
        load.prepare(load.fence(1, confirm=freeze_once_the_store_has_answered))

    assert contents(database) == numbered(3)


def test_a_dropped_commit_table_is_an_error_that_says_what_to_do(load, database):
    database.execute("DROP TABLE _qanat_commits")

    with pytest.raises(JobError, match="has no checkpoint of this run"):
        load.move(load.fence(2))


def test_a_finishing_job_prunes_only_rows_whose_time_is_up(load, new_load, database):
    def days_kept(run):
        rows = database.rows("SELECT keep_until FROM _qanat_commits WHERE run_id = %s", [run.first.run_id])
        return [round((until - time.time()) / 86_400) for (until,) in rows]

    expired, revived, unfinished = new_load(), new_load(), new_load()
    for other in (expired, revived, unfinished):
        other.prepare(other.first)
        other.move(other.first)
    for other in (expired, revived):
        database.execute("UPDATE _qanat_commits SET keep_until = 1 WHERE run_id = %s", [other.first.run_id])
    with revived.open(revived.fence(2)) as writer:
        writer.recover(Checkpoint())

    load.move(load.first)
    load.finish()

    assert days_kept(load) == [KEPT_AFTER_FINISH_SECONDS // 86_400] * 2 == [7, 7]
    assert days_kept(unfinished) == [KEPT_FOR_RESUME_SECONDS // 86_400] * 2
    assert days_kept(revived) == [90]
    assert days_kept(expired) == []
