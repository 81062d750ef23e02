"""An installed pandas costs a job nothing, unless the job has Python code of its own."""

import json

import pytest

from tests.cli.helpers import fake, into

TRANSFORM = """
import pandas as pd
import pyarrow as pa

def with_gaps(batch):
    days = pd.Series([pd.NaT] * len(batch), dtype=object)
    return batch.append_column("day", pa.array(days, pa.timestamp("us")))
"""


@pytest.mark.cold_start
def test_no_process_of_a_plain_job_loads_pandas(qanat, sqlite):
    (qanat.folder / "a.json").write_text('{"id": 1}')
    qanat.env["PYTHONPROFILEIMPORTTIME"] = "1"

    result = qanat("copy", "a.json", sqlite.path)

    assert (result.code, "qanat.runtime.move" in result.err, "pandas.core" in result.err) == (0, True, False)


def test_arrow_knows_the_nulls_of_pandas_in_a_python_transform(qanat, sqlite):
    (qanat.folder / "gaps.py").write_text(TRANSFORM)
    job = qanat.job(fake(1), into(sqlite))
    transform = {"plugin_name": "Python", "path": "gaps.py", "function": "with_gaps"}
    job.write_text(json.dumps(json.loads(job.read_text()) | {"transform": [transform]}))

    result = qanat("run", job)

    assert (result.code, sqlite.rows("SELECT * FROM copied")) == (0, [(1, None)]), result
