"""A capture job's tables, whose source may move and whose target may catch up while they are compared."""

from qanat.runtime.host import Host
from tests.connectors.cdc.rig import STREAMING, create, source_options
from tests.runtime.sync.jobs import into
from tests.runtime.verifying.helpers import firsts


def test_only_keys_that_differ_again_while_the_target_stands_still_are_reported(postgres, sqlite, verify, monkeypatch):
    create(postgres, "t", "id int PRIMARY KEY, n int")
    postgres.insert("t", [(1, 9), (2, 9), (3, 9), (4, 9)])
    create(postgres, "other", "id int PRIMARY KEY")
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0), (4, 9)")

    def as_the_job_runs(_host, seconds):
        if not seconds:
            return
        sqlite.execute("UPDATE t SET n = 9 WHERE id = 1; UPDATE t SET n = 5 WHERE id = 2")
        postgres.execute("UPDATE t SET n = 10 WHERE id = 4")

    monkeypatch.setattr(Host, "sleep", as_the_job_runs)
    verdict = verify(source_options(postgres, "other", "t"), into(sqlite), tables=["t"], **STREAMING)

    assert (firsts(verdict), verdict.changing) == ([("changed", "3", "n")], 1)
    assert "may be moving" in str(verdict)
    assert postgres.rows("SELECT 1 FROM pg_replication_slots WHERE database = current_database()") == []
    assert postgres.rows("SELECT 1 FROM pg_publication") == []
