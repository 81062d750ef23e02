"""What only shows once a connector is at work."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from qanat.connectors.jdbc.address import parse_url
from qanat.connectors.jdbc.endpoint import JdbcEndpoint
from qanat.connectors.storage.local import LocalStorage
from qanat.model.confinement import OutOfBounds
from qanat.model.errors import JobError
from tests.support.direct import read, rows_of, source_of, write

FAKE = {"plugin_name": "FakeSource", "row.num": 2, "schema": {"table": "link", "fields": {"id": "int"}}}


def files(path, **more):
    return {"plugin_name": "LocalFile", "file_format_type": "text", "path": str(path), **more}


def untouched(folders):
    kept = (*folders.outside.iterdir(), *folders.home.iterdir(), folders.key)
    return [file.is_file() and file.read_text() for file in kept] == ["private\n"] * 3


@pytest.mark.parametrize("mode", ["APPEND_DATA", "DROP_DATA", "REPLACE_DATA"])
def test_files_are_written_and_read_inside(folders, mode):
    for _ in range(2):
        write(files(folders.inside / "new" / "${table_name}", data_save_mode=mode), *read(FAKE))
    assert len(rows_of(read(files(folders.inside / "new"))[1])) == (4 if mode == "APPEND_DATA" else 2)


@pytest.mark.parametrize("target", ["link", "link/private.txt", "keys/key", "own"])
def test_a_link_met_in_a_source_folder_does_not_lead_out(folders, target):
    (folder := folders.inside / "data").mkdir()
    (folder / "more").symlink_to(folders.inside / target)
    with pytest.raises(OutOfBounds, match="data/more"):
        read(files(folder))


@pytest.mark.parametrize(
    ("path", "more"),
    [
        ("${table_name}", {}),
        ("out", {"tmp_path": "${table_name}"}),
        ("own", {"data_save_mode": "DROP_DATA"}),
        ("own", {"schema_save_mode": "RECREATE_SCHEMA"}),
        ("keys", {"data_save_mode": "REPLACE_DATA"}),
    ],
)
def test_a_sink_neither_writes_nor_deletes_outside(folders, monkeypatch, path, more):
    monkeypatch.chdir(folders.inside)
    with pytest.raises(OutOfBounds):
        write(files(path, **more), *read(FAKE))
    assert untouched(folders)


def test_the_key_is_neither_replaced_nor_removed_with_its_folder(folders):
    storage, own = LocalStorage(), folders.inside / "own.txt"
    own.touch()
    with pytest.raises(OutOfBounds):
        storage.move(str(own), str(folders.key))
    with pytest.raises(OutOfBounds):
        storage.remove(str(folders.key.parent))
    assert untouched(folders)


def test_a_sink_creates_no_database_outside(folders):
    sink = {"url": f"jdbc:sqlite:{folders.inside}/${{table_name}}/new.db", "generate_sink_sql": True, "table": "t"}
    with pytest.raises(OutOfBounds):
        write(sink, *read(FAKE))
    assert untouched(folders)


def sqlite_at(path, **changes):
    sqlite3.connect(path).close()
    return closing(JdbcEndpoint(replace(parse_url(f"jdbc:sqlite:{path}"), **changes)).connect(None))


@pytest.mark.parametrize(
    "sql",
    [
        "ATTACH 'link/new.db' AS other",
        "ATTACH 'own/home/store.db' AS other",
        "ATTACH 'link/' || 'new.db' AS other",
        "ATTACH 'file:link/new.db' AS other",
        "VACUUM INTO 'link/' || 'new.db'",
        "PRAGMA Temp_Store_Directory = 'link'",
    ],
)
def test_sqlite_opens_no_file_outside(folders, monkeypatch, sql):
    monkeypatch.chdir(folders.inside)
    with sqlite_at("a.db") as session:
        for allowed in ("VACUUM", "VACUUM INTO 'b.db'", "ATTACH 'b.db' AS b"):
            session.execute(allowed)
        with pytest.raises(OutOfBounds):
            session.execute(sql)
    assert untouched(folders)


def test_an_administrators_connection_is_not_confined(folders):
    with sqlite_at(folders.outside / "a.db", is_trusted=True) as session:
        session.execute(f"VACUUM INTO '{folders.outside}/b.db'")
    assert (folders.outside / "b.db").exists()


def test_sqlite_loads_no_code_even_without_confinement(tmp_path):
    with sqlite_at(tmp_path / "a.db") as session, pytest.raises(JobError, match="could run code"):
        session.query("SELECT load_extension('none')")


@pytest.mark.parametrize("variable", ["PGPASSWORD", "PGPASSFILE"])
def test_postgres_is_not_offered_the_workers_own_password(postgres, folders, monkeypatch, variable):
    options = postgres.options(query="SELECT 1")
    assert rows_of(read(options)[1]) == [(1,)]
    password, file = options.pop("password"), folders.outside / "pgpass"
    file.touch(0o600)
    file.write_text(f"*:*:*:*:{password}\n")
    monkeypatch.setenv(variable, password if variable == "PGPASSWORD" else str(file))
    address = source_of(options).address
    JdbcEndpoint(replace(address, is_trusted=True)).connect(None).close()
    with pytest.raises(JobError, match="no password supplied"):
        JdbcEndpoint(address).connect(None)


def test_a_mysql_server_is_sent_no_file(mariadb, tmp_path):
    (file := tmp_path / "private.txt").write_text("private\n")
    mariadb.execute("CREATE TABLE t (line text)")
    endpoint = JdbcEndpoint(source_of(mariadb.options(query="SELECT 1")).address)
    with closing(endpoint.connect(None)) as session, pytest.raises(JobError, match="none is ever sent"):
        session.execute(f"LOAD DATA LOCAL INFILE '{file}' INTO TABLE t")
    assert mariadb.rows("SELECT * FROM t") == []
