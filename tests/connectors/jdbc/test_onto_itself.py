"""A hand-written job whose source is also its target."""

import json

import pytest

from qanat.jobfile.writing import read_own_text
from qanat.model.errors import JobError
from qanat.plan.planner import plan_job
from qanat.service.checking import check_connected

SHOUTING = "select id, upper(note) as note from"


def check(database, target=None, transform=(), **source):
    """The sink spells the server's address in another way."""
    target = target or database
    path = database.table_path("orders")
    url = (
        target.url_with(host="localhost") if target.server else f"jdbc:sqlite:{target.path.parent}/./{target.path.name}"
    )
    job = {
        "source": [database.options(plugin_name="Jdbc", table_path=path, **source)],
        "transform": transform,
        "sink": [target.options(plugin_name="Jdbc", url=url, generate_sink_sql=True)],
    }
    check_connected(plan_job(read_own_text(json.dumps(job), "job.json", {}, {})))


def test_it_is_refused_unless_a_query_or_a_transform_changes_the_rows(database, new_database):
    database.execute("CREATE TABLE orders (id int PRIMARY KEY, note text)")

    with pytest.raises(JobError, match="orders: it is both source and target"):
        check(database)

    check(database, query=f"{SHOUTING} orders")
    check(database, transform=[{"plugin_name": "Sql", "query": f"{SHOUTING} dual"}])
    check(database, new_database(database.kind))
