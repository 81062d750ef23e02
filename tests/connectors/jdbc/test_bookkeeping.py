from qanat.connectors.jdbc.bookkeeping import STORE_TABLES, users_paths
from qanat.data.table import TablePath
from qanat.store import opening


def test_every_table_of_the_store_is_known():
    from qanat.store.columns import metadata

    assert {*metadata.tables, opening.schema.VERSION_TABLE} == STORE_TABLES


def test_a_users_table_with_the_name_of_one_of_the_stores_is_copied():
    store = [TablePath("db", "qanat", name) for name in ("events", "qanat_version")]
    own = [TablePath("db", "qanat", "orders"), TablePath("db", "public", "events")]
    assert users_paths([*store, *own, TablePath("db", "public", "_qanat_commits")]) == own
