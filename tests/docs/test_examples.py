"""The jobs and programs of the manual and of `examples/`, run as they stand but for their addresses."""

import gzip
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.docs.jobs import FIELDS, completed
from tests.docs.pages import ROOT, block_with, blocks_in, save_files
from tests.support.databases import create_database

TABLES = {"customers": 30, "products": 0, "orders": 300, "order_lines": 7}


def printed_by(qanat, job, name="job.conf"):
    """The rows that reach its Console sinks. `/data` is a folder of the test's."""
    (qanat.folder / name).write_text(job.replace("= /data/", f"= {qanat.folder}/data/"))
    result = qanat("run", name)
    assert (result.code, result.err) == (0, ""), result
    return re.findall(r"kind=INSERT : (.*)", result.out)


def data_file(qanat, name):
    (path := qanat.folder / "data" / name).parent.mkdir(parents=True)
    return path


def fake_source(table, fields, row):
    rows = f"rows = [{{ kind = INSERT, fields = {json.dumps(row)} }}]"
    return f"source {{ FakeSource {{ schema {{ table = {table}, fields {{ {fields} }} }}, {rows} }} }}\n"


def test_the_connectors_for_tests_pass_their_own_rules(qanat):
    rows = printed_by(qanat, block_with("docs/connectors/testing.md", "FakeSource {").text)

    assert sorted(int(row.partition(",")[0]) for row in rows) == [1, 2, 3, 4, 5, 6]


def test_the_sql_query_gives_a_row_for_each_tag(qanat):
    job = completed(block_with("docs/sql.md", "Sql {"), fake_source("orders", FIELDS, [1, "ann", 5, 3, "a;b", "paid"]))

    assert printed_by(qanat, job) == ["1, ANN, 15, a", "1, ANN, 15, b"]


def test_a_tables_own_entry_wins_over_its_transforms_block(qanat):
    source = fake_source("shop.users_0", "id = int, name = string, password = string", [1, "Ann", "secret"])

    assert printed_by(qanat, completed(block_with("docs/transforms.md", "Filter {"), source)) == ["1"]


def test_the_python_transform_gives_the_row_that_is_shown(qanat):
    save_files("docs/transforms.md", qanat.folder)
    [_function] = blocks_in("python", page="docs/transforms.md")
    [shown] = blocks_in("text", page="docs/transforms.md")

    assert printed_by(qanat, block_with("docs/transforms.md", "Python {").text) == shown.text.splitlines()


def test_csv_becomes_partitioned_parquet(qanat):
    data_file(qanat, "incoming/orders.csv").write_text("id,country\n1,IR\n2,ES\n")

    printed_by(qanat, block_with("docs/connectors/files.md", "LocalFile {").text)

    assert pq.read_table(qanat.folder / "data/lake/orders/country=IR").to_pylist() == [{"id": 1}]


def test_only_the_chosen_partitions_are_read(qanat):
    for day in ("2025-01-31", "2025-02-01"):
        data_file(qanat, f"orders/day={day}/part-0.csv.gz").write_bytes(gzip.compress(b"id\n7\n"))

    job = completed(block_with("docs/connectors/files-reading.md", "read_partitions"))

    assert printed_by(qanat, job) == ["7, 2025-01-31"]


def test_one_source_reads_tables_of_two_formats(qanat):
    pq.write_table(pa.table({"id": [1]}), data_file(qanat, "orders/a.parquet"))
    data_file(qanat, "people/a.json").write_text('{"id": 2}\n')

    job = completed(block_with("docs/connectors/files-reading.md", "tables_configs"))

    assert sorted(printed_by(qanat, job)) == ["1", "2"]


def test_the_python_apis_examples_run_as_a_script_with_no_main_guard_and_print_nothing(qanat, serve):
    script = "\n".join(block.text for block in blocks_in("python", page="docs/python.md"))
    (qanat.folder / "script.py").write_text(script)
    environment = qanat.env | {"QANAT_SERVER": serve().url}

    done = subprocess.run([sys.executable, "script.py"], cwd=qanat.folder, env=environment, capture_output=True)

    assert (done.returncode, done.stdout.decode(), done.stderr.decode()) == (0, "", "")
    with closing(sqlite3.connect(qanat.folder / "warehouse.db")) as warehouse:
        assert warehouse.execute("SELECT * FROM orders").fetchall() == [(1, 9.5), (2, 20.0), (3, None)]


@pytest.fixture
def shop(servers, qanat):
    database = create_database(servers("mysql"), "shop")
    qanat.env |= dict.fromkeys(("MYSQL_PASSWORD", "SHOP_PASSWORD"), database.password)
    for table, count in TABLES.items():
        columns = "id int unsigned PRIMARY KEY, total decimal(9,2), day date, updated_at datetime"
        database.execute(f"CREATE TABLE {table} ({columns})")
        database.insert(table, [(n, f"{n}.25", f"{2023 + n % 2}-06-01", "2024-06-01 12:00") for n in range(count)])
    yield database
    database.drop()


@pytest.fixture
def warehouse(servers, qanat):
    database = create_database(servers("postgres"), "warehouse")
    qanat.env |= dict.fromkeys(("POSTGRES_PASSWORD", "WAREHOUSE_PASSWORD"), database.password)
    yield database
    database.drop()


def on_our_servers(job, *databases):
    urls = {database.name: database.url for database in databases}
    job = re.sub(r"jdbc:\w+://[^/]+/(\w+)", lambda url: urls[url[1]], job)
    return re.sub(r"(user'? = '?)(reader|loader)", rf"\g<1>{databases[0].user}", job)


def rows_of(database, table, condition="true"):
    return database.rows(f"SELECT * FROM {table} WHERE {condition} ORDER BY id")


def test_the_example_copies_several_tables_from_mysql_to_postgres(qanat, shop, warehouse):
    variables = f"mysql_url={shop.url},mysql_user={shop.user},postgres_url={warehouse.url},postgres_user={shop.user}"

    result = qanat("run", ROOT / "examples/mysql-to-postgres.conf", "-i", variables)

    assert (result.code, result.err) == (0, "")
    assert result.out.count("exactly once") == len(TABLES)
    for table in TABLES:
        assert rows_of(warehouse, table) == rows_of(shop, table)


def test_the_readmes_job_copies_its_two_tables(qanat, shop, warehouse):
    printed_by(qanat, on_our_servers(block_with("README.md", "Jdbc {").text, shop, warehouse))

    for table in ("customers", "orders"):
        assert rows_of(warehouse, table) == rows_of(shop, table)


def test_the_first_job_file_copies_the_rows_since_its_default_day(qanat, shop, warehouse):
    printed_by(qanat, on_our_servers(block_with("docs/job-files.md", "where_condition").text, shop, warehouse))

    assert rows_of(warehouse, "copy_of_orders") == rows_of(shop, "orders", "id % 2 = 1")


def test_the_sql_job_prints_the_orders_above_its_default_total(qanat, shop):
    job = on_our_servers(block_with("docs/job-files.md", "INSERT INTO").text, shop)

    assert sorted(printed_by(qanat, job, "job.sql")) == [f"{n}, {n}.25" for n in range(100, 300)]
