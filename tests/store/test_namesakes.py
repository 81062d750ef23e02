from contextlib import closing

import pytest

from qanat.model.needs import Policy
from qanat.plan.model import Overlap
from qanat.service import starting
from qanat.store import schema
from qanat.store.job_search import newest_of_names
from qanat.store.namesakes import NameInUse
from qanat.store.opening import Store, database_of
from tests.control.story import plan_of

A_JOB_OF_VERSION_4 = """
    INSERT INTO runs (id, job_id, name, state, owner, version, needs, created_at, is_unsettled, is_resumed,
        fingerprint, kind, is_awaited)
    VALUES ('run', 7, 'café', 'PENDING', '', 0, '{}', 0, false, false, '', 'job', false)
"""


def test_a_job_from_before_the_upgrade_holds_its_name(home):
    with closing(database_of(home)) as database:
        schema.migrate(database, 4)
        with database.writing() as connection:
            connection.exec_driver_sql(A_JOB_OF_VERSION_4)
        schema.migrate(database)
        submission = starting.Submission(plan_of(name="café", overlap=Overlap.REFUSE))

        with pytest.raises(NameInUse, match="job 7"):
            starting.submit(Store(database), submission, Policy(), 1)
        assert [run.job_id for run in newest_of_names(database, "CAFÉ", 2)] == [7]
