"""What a session can learn of its own privileges and of another's work."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from qanat.connectors.jdbc.mysql.catalog import MySqlCatalog
from qanat.connectors.jdbc.session import Tag
from qanat.data.table import TablePath
from qanat.model.errors import TransientError
from tests.connectors.jdbc.mysql.helpers import session_of
from tests.support import direct
from tests.support.waiting import wait_until


@pytest.mark.parametrize(
    ("grants", "exists", "expected"),
    [
        ("SELECT INSERT UPDATE", True, True),
        ("SELECT INSERT", True, False),
        ("SELECT UPDATE", True, False),
        ("INSERT UPDATE", True, False),
        ("SELECT INSERT UPDATE CREATE", False, True),
        ("SELECT INSERT UPDATE", False, False),
        ("SELECT INSERT CREATE", False, False),
        ("SELECT UPDATE CREATE", False, False),
        ("INSERT UPDATE CREATE", False, False),
    ],
)
def test_may_write_knows_an_accounts_privileges_and_changes_nothing(db, grants, exists, expected):
    if exists:
        db.execute("CREATE TABLE commits (epoch int NOT NULL)")
    with session_of(db.create_user(*grants.split())) as session:
        assert MySqlCatalog(session).may_write(TablePath(db.name, None, "commits"), exists) is expected
    assert len(db.rows("SHOW TABLES")) == exists


@pytest.mark.parametrize(
    ("holding", "statement", "is_working", "words"),
    [
        ("UPDATE a SET n = 2", "UPDATE a SET n = 3", False, "row lock held by connection"),
        ("LOCK TABLES a WRITE", "SELECT * FROM a", False, "metadata lock"),
        ("DO 0", "SELECT BENCHMARK(100000000000, SHA2('a', 256))", True, "is working"),
    ],
)
def test_activity_tells_a_blocked_query_from_a_working_one(db, holding, statement, is_working, words):
    db.execute("CREATE TABLE a (n int); INSERT INTO a VALUES (1)")
    tag = Tag.of(direct.fence())
    with ThreadPoolExecutor() as pool, db.connect(autocommit=False) as holder, session_of(db) as worker:
        holder.cursor().execute(holding)
        with session_of(db) as observer:
            assert observer.activity(tag) is None
            worker.wear(tag)
            running = pool.submit(worker.query, statement)
            try:

                def told():
                    activity = observer.activity(tag)
                    return (
                        activity
                        and words in activity.description
                        and statement[:12] in activity.description
                        and activity
                    )

                assert wait_until(told, words, 20).is_working is is_working
            finally:
                observer.end_connections(tag)
        with pytest.raises(TransientError):
            running.result()
