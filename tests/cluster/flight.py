"""Work that is in flight while a test does harm: a batch job held in a commit, two streams, and a workflow."""

import secrets

from tests.connectors.cdc.rig import contents as table_of
from tests.connectors.cdc.rig import create, source_options
from tests.exactly_once.rig import ROWS, contents, create_target, numbered
from tests.support import workflows
from tests.support.api import job as job_of
from tests.support.waiting import wait_until


class Flight:
    """All four start on worker-1, and may go on anywhere. No job is allowed a retry."""

    def __init__(self, nodes, rig, target):
        self._nodes, self._rig, self._target = nodes, rig, create_target(target)
        group = f"g{secrets.token_hex(4)}"
        self._notes, self._gate = nodes.qanat.folder / f"{group}.notes", nodes.qanat.folder / f"{group}.gate"
        env = {"tag_filter": {"group": group}, "job.retry.times": 0}
        api = nodes.leader().api
        nodes.set_tags("worker-1", group=group)

        target.execute("CREATE TABLE streamed (id bigint)")
        self.stream = api.submit(_stream(target, env))
        create(target, "captured", "id bigint PRIMARY KEY, changes int")
        target.insert("captured", [(1, 0)])
        self.capture = api.submit(_capture(target, env))
        first = f"echo $$ >> {self._notes}; until [ -e {self._gate} ]; do sleep 0.1; done"
        steps = workflows.shell("first", first), workflows.shell("second", f"echo end >> {self._notes}", "first")
        workflows.send(api, workflows.document(*steps, name=group, worker_group=group))
        self.workflow = workflows.start(api, group)
        self._await_changes()  # A slot is made only when no transaction is open, and the batch job's will be.
        rig.aim_at(target, env)
        self.pause = rig.pause_at("before the commit", 4)
        self.batch = api.submit(rig.job.read_text())

        self.held_attempt = self.pause.reached(nodes["worker-1"].process)
        rig.pause_nowhere()
        [self.first_script] = workflows.pids_in(self._notes, 1)
        self.await_rows()
        for name in nodes.names:
            nodes.set_tags(name, group=group)

    def await_rows(self):
        before = self._streamed()
        wait_until(lambda: self._streamed() > before, "the stream to commit more rows")
        self._await_changes()

    def _await_changes(self):
        self._change_the_captured_table()
        wait_until(
            lambda: table_of(self._target, "mirror") == table_of(self._target, "captured"), "the captured changes"
        )

    def _change_the_captured_table(self):
        self._target.execute(
            "UPDATE captured SET changes = changes + 1; INSERT INTO captured SELECT max(id) + 1, 0 FROM captured"
        )

    def hold_successor(self):
        """Call it before the harm. The batch job's next attempt then waits at a later checkpoint."""
        self._change_the_captured_table()
        return self._rig.pause_at("before the acknowledgement", 8)

    def release(self):
        self._rig.pause_nowhere()
        self.pause.release()
        self._gate.touch()

    def land(self, api, attempts=None):
        """Every job ends, and each row has arrived once. `attempts` is how many each task and step has needed."""
        self.release()
        self.await_rows()
        api.stop(self.stream)
        api.stop(self.capture)
        api.wait_for(self.capture, "CANCELED")
        committed = int(api.wait_for(self.stream, "CANCELED")["metrics"]["SinkCommittedCount"])
        assert self._target.rows("SELECT id FROM streamed ORDER BY id") == [(n + 1,) for n in range(committed)]
        assert api.wait_for(self.batch, "FINISHED")["metrics"]["SinkCommittedCount"] == str(ROWS)
        assert contents(self._target) == numbered(ROWS)
        workflows.wait_for(api, self.workflow, "FINISHED")
        *starts, end = self._notes.read_text().split()
        assert (end, "end" in starts) == ("end", False)
        if attempts:
            epochs = [
                max(task.epoch for task in self._nodes.view(each).tasks)
                for each in (self.batch, self.stream, self.capture)
            ]
            assert [*epochs, len(starts)] == [attempts] * 4

    def _streamed(self):
        return self._target.value("SELECT count(*) FROM streamed")


def _capture(target, env):
    sink = target.options(plugin_name="Jdbc", generate_sink_sql=True, table="mirror")
    return job_of(source_options(target, "captured"), sink, job__mode="STREAMING", checkpoint__interval=300, **env)


def _stream(target, env):
    source = {
        "plugin_name": "FakeSource",
        "row.num": 100_000,
        "split.num": 10_000,
        "split.read-interval": 100,
        "auto.increment.enabled": True,
        "schema": {"fields": {"id": "bigint"}, "primaryKey": {"name": "key", "columnNames": ["id"]}},
    }
    sink = target.options(plugin_name="Jdbc", generate_sink_sql=True, table="streamed", enable_upsert=False)
    return job_of(source, sink, job__mode="STREAMING", checkpoint__interval=300, **env)
