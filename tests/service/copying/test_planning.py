"""The job that a copy becomes, and what is refused before there is one."""

import gzip
from pathlib import Path

import pytest

from qanat.model.errors import ConfigError, JobError
from qanat.model.home import Home
from qanat.service.checking import check_connected
from qanat.service.copying.naming import Surroundings
from qanat.service.copying.planning import plan_copy
from qanat.service.copying.request import Request
from qanat.store.opening import Store
from tests.support.servers import PASSWORD
from tests.support.urls import url_of

NOBODY = Surroundings({}, dict)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planned(source, target="out.db", around=NOBODY, **flags):
    place = source if isinstance(source, str) else url_of(source)
    return plan_copy(place, target, Request(**flags), around)


def read_by(copy):
    """The tables that its job finds, by name."""
    return {table.path.name: table for table in check_connected(copy.plan).tables["Source[0]"]}


def create(database, *tables):
    for table in tables:
        database.execute(f"CREATE TABLE {table} (id int PRIMARY KEY)")


def put(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def test_the_job_reads_the_tables_that_the_patterns_match_and_a_view_only_by_name(database):
    create(database, "orders", "order_1", "order_x", database.quote("a+b"), "aab", "_qanat_commits")
    database.execute("CREATE VIEW recent AS SELECT id FROM orders")

    def chosen(*patterns):
        return set(read_by(planned(database, tables=patterns)))

    assert chosen() == {"orders", "order_1", "order_x", "a+b", "aab"}
    assert chosen("order?") == {"orders"}
    assert chosen("order_[0-9]", "a+b", "recent") == {"order_1", "a+b", "recent"}
    for pattern in ("nope*", "_qanat_commits"):
        with pytest.raises(ConfigError, match="no table matches"):
            chosen("orders", pattern)


def test_a_store_is_not_copied_with_the_database_that_it_shares(postgres, monkeypatch, tmp_path):
    monkeypatch.setenv("QANAT_HOME", str(tmp_path))
    monkeypatch.setenv("QANAT_STORE", postgres.store_url)
    Store.of(Home.from_environment()).close()
    create(postgres, "orders")

    assert set(read_by(planned(postgres))) == {"orders"}


def test_two_schemas_that_would_share_a_target_are_refused(postgres, new_database):
    postgres.execute("CREATE SCHEMA old")
    create(postgres, "orders", "old.orders")

    with pytest.raises(ConfigError, match="would both be copied to orders"):
        planned(postgres)
    assert [table.path.schema for table in read_by(planned(postgres, tables=("old.*",))).values()] == ["old"]
    assert "${schema_name}.${table_name}" in planned(postgres, url_of(new_database("postgres"))).text


def test_a_database_is_not_copied_onto_itself_under_another_spelling(database):
    create(database, "orders")
    if database.kind == "sqlite":
        Path("link.db").symlink_to(database.path)

    with pytest.raises(ConfigError, match=r"orders would be copied onto itself"):
        planned(database, url_of(database, host="localhost") if database.server else "link.db")


def test_a_password_is_asked_for_only_when_the_server_refuses_and_stays_out_of_the_job(server_database):
    create(server_database, "orders")
    asked = []
    around = Surroundings({}, dict, lambda whose: asked.append(whose) or PASSWORD)

    planned(server_database, around=around)
    assert not asked
    copy = planned(url_of(server_database, has_password=False), around=around)

    assert len(asked) == 1
    assert set(read_by(copy)) == {"orders"}
    assert PASSWORD not in copy.text
    with pytest.raises(JobError, match="put the password in QANAT_FROM_PASSWORD"):
        planned(url_of(server_database, has_password=False))


def test_a_job_is_printed_though_its_server_is_out_of_reach(postgres, caplog):
    copy = planned(url_of(postgres, has_password=False), print=True)

    assert postgres.name in copy.text
    assert "the tables were not checked" in caplog.text


def test_flags_become_the_settings_of_the_job(sqlite):
    create(sqlite, "orders")
    flags = {"parallelism": 3, "name": "nightly", "overlap": "wait", "rejects": "bad/", "max_rejects": 0}

    copy = planned(sqlite, incremental="id", look_back="0", schema_changes="ignore", **flags)

    lines = {line.strip() for line in copy.text.splitlines()}
    assert lines >= {
        *("parallelism = 3", 'job.name = "nightly"', 'job.overlap = "wait"', 'schema-changes.policy = "ignore"'),
        *(f'rejects.path = "{Path.cwd()}/bad"', "rejects.limit = 0", 'incremental.look_back = "0"'),
    }


@pytest.mark.parametrize(
    ("target", "flags", "cause"),
    [
        ("out.db", {"look_back": "1m"}, "--look-back has no meaning without --incremental"),
        ("out.db", {"mirror_deletes": True}, "--mirror-deletes has no meaning without --incremental"),
        ("out.db", {"max_rejects": 0}, "--max-rejects has no meaning without --rejects"),
        ("out.db", {"incremental": ""}, "--incremental is empty"),
        ("out.db", {"incremental": "id", "look_back": "soon"}, "incremental.look_back: this is no distance"),
        ("out.db", {"follow": True}, "SQLite, which has no log"),
        ("out.db", {"follow": True, "replace": True}, "--replace cannot be used with --follow"),
        ("out.db", {"print": True, "resume": 7}, "--resume cannot be used with --print"),
        ("out.db", {"format": "csv"}, "when TO is a database"),
        ("no/out.db", {}, "there is no folder"),
        ("lake", {"format": "avro"}, "there is no format 'avro'"),
        ("lake", {"verify": True}, "--verify cannot be used when TO is files"),
        ("lake", {"rejects": "bad"}, "no database for a table of rejects"),
        ("out.txt", {}, "does not tell a format"),
        ("out.csv", {}, "one file cannot hold 2 tables"),
        ("out.csv", {"format": "json"}, "says csv, not json"),
        ("out.csv", {"parallelism": 2}, "when TO is one file"),
    ],
)
def test_what_makes_no_sense_is_refused_and_nothing_is_written(sqlite, target, flags, cause):
    create(sqlite, "orders", "customers")

    with pytest.raises(ConfigError, match=cause):
        planned(sqlite, target, **flags)
    assert not list(Path().iterdir())


def test_each_file_and_each_folder_in_a_folder_is_a_table(caplog):
    put(
        {
            "in/people.csv": "id,name\n1,Ann\n",
            "in/v1.2.tsv.gz": gzip.compress(b"id\tnote\n1\ta,b\n"),
            "in/sales/day=1/a.csv": "total\n1\n",
            "in/sales/day=2/b.csv": "total\n2\n",
            "in/sales/_SUCCESS": "",
            "in/README.md": "",
            "in/.hidden.csv": "a\n1\n",
        }
    )

    found = {name: table.names for name, table in read_by(planned("in")).items()}

    assert found == {"people": ("id", "name"), "v1_2": ("id", "note"), "sales": ("total", "day")}
    assert "passing over README.md" in caplog.text
    assert set(read_by(planned("in", tables=("people.csv",)))) == {"people"}
    assert set(read_by(planned("in/sales"))) == {"sales"}


def test_the_columns_of_json_come_from_every_row():
    put({"a.jsonl": '{"n":1,"mixed":1,"zip":"007"}\n' * 10_001 + '{"n":2.5,"mixed":"x","late":true,"o":{"a":1}}\n'})

    kinds = {column.name: column.type.kind.value for column in read_by(planned("a.jsonl"))["a"].columns}

    assert kinds == {"n": "decimal", "mixed": "string", "zip": "string", "late": "boolean", "o": "string"}


def test_a_broken_line_of_json_is_refused_unless_the_job_will_set_it_aside():
    put({"a.jsonl": b'{"a":1}\n{"b":oops}\n{"a":"\xff"}\n{"c":2}\n'})

    with pytest.raises(ConfigError, match=r"a\.jsonl:[23]"):
        planned("a.jsonl")
    assert read_by(planned("a.jsonl", rejects="bad"))["a"].names == ("a", "c")


@pytest.mark.parametrize(
    ("files", "source", "target", "flags", "cause"),
    [
        (["in/a.csv", "in/A.json"], "in", "out.db", {}, "would both become the table"),
        (["in/t/a.csv", "in/t/b.json"], "in", "out.db", {}, "holds both .csv and .json"),
        (["in/t/u/a.csv"], "in", "out.db", {}, "has folders of its own"),
        (["in/notes.md"], "in", "out.db", {}, "holds no file that can be copied"),
        (["in/a.csv"], "in/*.csv", "out.db", {}, "choose with --table"),
        (["in/a.csv"], "in", "in/copy", {}, "would write where it reads"),
        (["a.csv"], "a.csv", "./a.csv", {"replace": True}, "would write where it reads"),
        (["in/a.csv"], "in", "out.db", {"rejects": "in/bad"}, "would take the rejects for a table"),
        (["a.csv", "b.csv"], "a.csv", "b.csv", {}, "this file exists"),
        (["a.csv", "lake/a/part-0.parquet"], "a.csv", "lake", {}, "rows could be doubled"),
        (["a.csv", "lake/a/thesis.doc"], "a.csv", "lake", {"replace": True}, "which no copy wrote"),
    ],
)
def test_files_that_would_be_mixed_up_or_lost_are_refused(files, source, target, flags, cause):
    put(dict.fromkeys(files, "id\n1\n"))

    with pytest.raises(ConfigError, match=cause):
        planned(source, target, **flags)
