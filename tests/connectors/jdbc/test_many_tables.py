"""PostgreSQL has room for a few thousand locks, so no transaction may touch every table of a large job."""

import pytest

TABLES = 230
_TRANSACTIONS = "SELECT count(DISTINCT xmin::text) FROM pg_class WHERE relname ~ '^t[0-9]+$'"


@pytest.fixture
def copy_all(qanat, sqlite, postgres):
    def for_each(template):
        return "; ".join(map(template.format, range(TABLES)))

    create = for_each("CREATE TABLE t{} (id int PRIMARY KEY, n int)")
    sqlite.execute(f"BEGIN; {create}; {for_each('INSERT INTO t{0} VALUES (1, {0})')}; COMMIT")
    postgres.execute(f"{create}; {for_each('INSERT INTO t{} VALUES (1, -1)')}")

    def run(**options):
        source = sqlite.options(plugin_name="Jdbc", table_path=r"t\d+", use_regex=True)
        sink = postgres.options(plugin_name="Jdbc", generate_sink_sql=True, **options)
        result = qanat("run", qanat.job(source, sink, {"checkpoint.interval": 3_600_000}))
        assert result.code == 0, result
        found = postgres.rows(for_each("SELECT n FROM t{}").replace(";", " UNION ALL") + " ORDER BY 1")
        assert found == [(number,) for number in range(TABLES)]

    return run


def test_upserts_commit_every_hundred_tables_however_long_the_checkpoint_interval(copy_all, postgres):
    copy_all()

    assert postgres.value("SELECT max(sequence_number) FROM _qanat_commits") == 3


def test_tables_are_emptied_in_portions_that_keep_those_with_foreign_keys_together(copy_all, postgres):
    postgres.execute("ALTER TABLE t99 ADD FOREIGN KEY (id) REFERENCES t0")

    copy_all(data_save_mode="DROP_DATA")

    assert postgres.value(_TRANSACTIONS) == 3
