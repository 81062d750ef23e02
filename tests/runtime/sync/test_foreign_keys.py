"""Tables are read after those that their targets refer to."""

import pytest

from qanat.connectors.ordering import parents_first
from tests.runtime.sync.jobs import assert_equal, by_cursor, every_table, into, rows_of

TABLES = ("users", "orders", "items")
ROWS = [(n, "row", n) for n in range(1, 31)]


def create(database, **parents):
    for table, parent in parents.items():
        key = f", FOREIGN KEY (up) REFERENCES {parent} (id)" if parent else ""
        database.execute(f"CREATE TABLE {table} (id int PRIMARY KEY, note varchar(9), up int{key})")


def create_shop(database):
    create(database, users=None, orders="users", items="orders")


@pytest.fixture
def shop(new_database):
    create_shop(source := new_database("sqlite"))
    for table in TABLES:
        source.insert(table, ROWS)
    return source


@pytest.mark.parametrize(
    ("references", "expected"),
    [("", "a b c d"), ("da cb", "a b c d"), ("ab bd", "c d b a"), ("bb", "a b c d"), ("ab bc cb cd", "d bc a")],
)
def test_the_given_order_decides_what_the_references_leave_open(references, expected):
    groups = parents_first("abcd", [tuple(pair) for pair in references.split()])

    assert " ".join(map("".join, groups)) == expected


def test_a_pattern_copies_parents_first(jobs, shop, database):
    create_shop(database)
    checking = {"url": into(database)["url"] + "?foreign_keys=on"} if database.kind == "sqlite" else {}

    jobs.run(every_table(shop), into(database, **checking))

    assert_equal(shop, database, *TABLES)


def test_the_order_is_that_of_the_targets_behind_a_transform(jobs, shop, postgres):
    create(postgres, x_users=None, x_orders="x_users", x_items="x_orders")

    jobs.run(every_table(shop), into(postgres), [{"plugin_name": "TableRename", "prefix": "x_"}])

    assert rows_of(postgres, "x_items") == rows_of(shop, "items")


def test_files_are_read_parents_first(jobs, postgres, tmp_path):
    create_shop(postgres)
    (file := tmp_path / "rows.csv").write_text("1,row,1\n")
    fields = {"id": "int", "note": "string", "up": "int"}
    configs = [
        {"path": str(file), "file_format_type": "csv", "schema": {"table": table, "fields": fields}}
        for table in sorted(TABLES)
    ]

    jobs.run({"plugin_name": "LocalFile", "tables_configs": configs}, into(postgres))

    assert rows_of(postgres, "items") == {(1, "row"): 1}


@pytest.mark.parametrize("reading", [every_table, lambda shop: by_cursor(shop, "id")], ids=["whole", "incremental"])
def test_with_rejects_one_reader_sets_only_the_orphans_aside(jobs, shop, postgres, reading):
    create_shop(postgres)
    shop.insert("items", [(99, "orphan", 99)])

    report = jobs.run(reading(shop) | {"split.size": 5}, into(postgres), parallelism=3, rejects__table="bad")

    assert postgres.rows("SELECT origin FROM bad") == [("items, row with id = 99",)]
    assert postgres.rows("SELECT count(*) FROM _qanat_commits WHERE task ~ '/[0-9]+$'") == [(1,)]
    assert "one reader instead of 3" in jobs.log(report)


def test_with_rejects_a_cycle_and_a_table_that_refers_to_itself_are_warned_of(jobs, shop, postgres):
    create(postgres, users="users", orders=None, items="orders")
    postgres.execute("ALTER TABLE orders ADD item int REFERENCES items")

    every = jobs.run(every_table(shop), into(postgres), rejects__table="bad")
    alone = jobs.run(every_table(shop, table_path="users"), into(postgres), rejects__table="bad")

    assert "tables items, orders: their targets refer to each other" in jobs.log(every)
    assert "table users: its target refers to itself" in jobs.log(alone)


def test_replaced_targets_keep_their_readers(jobs, shop, postgres):
    create_shop(postgres)
    sink = into(postgres, data_save_mode="REPLACE_DATA")

    report = jobs.run(every_table(shop), sink, parallelism=3, rejects__table="bad")

    assert_equal(shop, postgres, *TABLES)
    assert "one reader" not in jobs.log(report)
