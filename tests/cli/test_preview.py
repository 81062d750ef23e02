"""`qanat preview` shows what a job would write, and writes nothing."""

import json

from tests.cli.helpers import CONSOLE, STREAMING, fake, table_lines
from tests.support.servers import PASSWORD

TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"


def reading(database, table, **options):
    return database.options(plugin_name="Jdbc", table_path=database.table_path(table), **options)


def writing(database, **options):
    return database.options(plugin_name="Jdbc", generate_sink_sql=True, **options)


def with_transform(job, transform):
    job.write_text(json.dumps(json.loads(job.read_text()) | {"transform": [transform]}))
    return job


def previewed(qanat, job, *flags):
    result = qanat("preview", job, "--json", *flags)
    assert result.code == 0, result
    [sink] = json.loads(result.out)["sinks"]
    return sink


def test_it_shows_transformed_rows_and_the_statements_that_a_run_needs(qanat, mysql, postgres):
    mysql.execute("CREATE TABLE orders (id int PRIMARY KEY, total decimal(30,2), secret text)")
    mysql.insert("orders", [(number, f"{10**25}.5", "x") for number in range(1, 501)])
    job = qanat.job(reading(mysql, "orders"), writing(postgres))
    with_transform(job, {"plugin_name": "Sql", "query": "select id, total from dual where id > 400"})

    sink = previewed(qanat, job, "--rows", 2)

    [table] = sink["tables"]
    assert [column["name"] for column in table["columns"]] == ["id", "total"]
    assert (table["key"], table["rows"]) == (["id"], [["401", f"{10**25}.50"], ["402", f"{10**25}.50"]])
    assert (postgres.rows(TABLES), qanat.home.exists()) == ([], False)
    postgres.execute(";".join(sink["statements"]))
    assert postgres.rows("SELECT id, total FROM orders") == []
    assert previewed(qanat, job)["statements"] == []


def test_a_save_mode_that_would_drop_a_table_is_shown_and_not_applied(qanat, sqlite, postgres):
    for database in (sqlite, postgres):
        database.execute("CREATE TABLE orders (id int); INSERT INTO orders VALUES (1)")
    job = qanat.job(reading(sqlite, "orders"), writing(postgres, schema_save_mode="RECREATE_SCHEMA"))

    assert previewed(qanat, job)["statements"][0].startswith("DROP TABLE")
    assert postgres.rows("SELECT id FROM orders") == [(1,)]


def test_capture_is_previewed_without_a_slot_or_a_publication(qanat, postgres, tmp_path):
    postgres.execute("CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1)")
    source = {"plugin_name": "Postgres-CDC", "url": postgres.url, "username": postgres.user, "password": PASSWORD}
    source["table-names"] = [postgres.table_path("orders")]
    sink = {"plugin_name": "Jdbc", "url": f"jdbc:sqlite:{tmp_path}/new.db", "generate_sink_sql": True}

    found = previewed(qanat, qanat.job(source, sink, STREAMING))

    assert (found["tables"][0]["rows"], len(found["statements"])) == ([["1"]], 1)
    slots = "SELECT 1 FROM pg_replication_slots WHERE database = current_database()"
    assert postgres.rows(f"{slots} UNION SELECT 1 FROM pg_publication") == []
    assert not list(tmp_path.iterdir())


def test_an_endless_source_is_left_after_its_first_rows(qanat):
    found = previewed(qanat, qanat.job(fake(50), CONSOLE, STREAMING), "--rows", 3)

    assert found["tables"][0]["rows"] == [["1"], ["2"], ["3"]]


def test_rows_are_shown_though_the_target_refuses_the_login(qanat, postgres):
    found = previewed(qanat, qanat.job(fake(1), writing(postgres, password="wrong-and-secret")))

    assert found["tables"][0]["rows"] == [["1"]]
    assert "cannot connect" in found["problem"]
    assert "wrong-and-secret" not in json.dumps(found)


def test_values_stay_text_in_the_terminal_and_passwords_are_masked(qanat, postgres):
    postgres.execute("CREATE TABLE notes (note text); CREATE TABLE other (id int)")
    postgres.insert("notes", [("a\n\x1b[2Jb",), (PASSWORD,), (None,)])
    job = qanat.job(reading(postgres, ".*", use_regex=True), CONSOLE)

    result = qanat("preview", job, "--table", "note?")

    lines = [cells[0] for cells in table_lines(result.out)]
    assert lines[2:6] == [f"{postgres.table_path('notes')}, no key", "note", "string", "a\\n\\x1b[2Jb"]
    assert lines[7:] == ["NULL"]
    unmatched = qanat("preview", job, "--table", "nots")
    assert (unmatched.code, "did you mean 'notes'" in unmatched.err) == (2, True), unmatched
