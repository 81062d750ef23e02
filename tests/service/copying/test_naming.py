"""What a user types for FROM or TO becomes the place that was meant. Nothing here connects."""

import sqlite3
from contextlib import closing

import pytest

from qanat.jobfile.writing import Secret
from qanat.model.errors import ConfigError
from qanat.service.copying.naming import Surroundings, place_of
from qanat.service.copying.places import Database, Files
from qanat.workflows.resources import Connection


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def place(text, environment=None, connections=None):
    return place_of(text, "FROM", Surroundings(environment or {}, lambda: connections or {}))


@pytest.mark.parametrize(
    ("spellings", "name"),
    [
        (
            ["postgresql://a:b@db/shop", "postgres://c@DB:5432/shop?sslmode=require", "jdbc:postgresql://db/shop"],
            "postgresql://db:5432/shop",
        ),
        (["mysql://a@db/shop", "mysql+pymysql://db:3306/shop", "mariadb://db/shop"], "mysql://db:3306/shop"),
        (
            ["shop.db", "./x/../shop.db", "sqlite:///shop.db", "jdbc:sqlite:shop.db", "sqlite:///{}/shop.db"],
            "{}/shop.db",
        ),
    ],
)
def test_a_database_has_one_name_however_it_is_spelled(spellings, name, tmp_path):
    assert {str(place(each.format(tmp_path))) for each in spellings} == {name.format(tmp_path)}


def test_a_sqlite_file_is_known_by_its_content_whatever_its_name():
    with closing(sqlite3.connect("shop.data")) as connection:
        connection.execute("CREATE TABLE t (a)")

    assert isinstance(place("./shop.data"), Database)


@pytest.mark.parametrize(("text", "ending"), [("a.CSV", ".csv"), ("a.jsonl.gz", ".jsonl.gz"), ("a.csv/", "None")])
def test_a_path_names_one_file_by_its_ending_unless_a_slash_follows(text, ending):
    assert isinstance(found := place(text), Files)
    assert str(found.ending) == ending


@pytest.mark.parametrize(
    ("url", "environment", "password"),
    [
        ("postgresql://a:p%40ss%2F@db/shop", {"QANAT_FROM_PASSWORD": "x"}, Secret("QANAT_FROM_PASSWORD", "p@ss/")),
        ("jdbc:mysql://db/shop?user=a&password=hush", {}, Secret("QANAT_FROM_PASSWORD", "hush")),
        ("postgresql://a@db/shop", {"QANAT_FROM_PASSWORD": "x", "PGPASSWORD": "y"}, Secret("QANAT_FROM_PASSWORD", "x")),
        ("postgresql://a@db/shop", {"PGPASSWORD": "y", "MYSQL_PWD": "z"}, Secret("PGPASSWORD", "y")),
        ("mysql://a@db/shop", {"PGPASSWORD": "y", "MYSQL_PWD": "z"}, Secret("MYSQL_PWD", "z")),
        ("mysql://a@db/shop", {"QANAT_TO_PASSWORD": "x"}, None),
    ],
)
def test_a_password_comes_from_the_url_or_else_the_environment_and_leaves_the_url(url, environment, password):
    connection = place(url, environment).connection

    assert (connection["user"], connection.get("password")) == ("a", password)
    assert connection["url"].endswith("://db/shop")


def test_a_named_connection_brings_its_user_and_the_variable_of_its_password(monkeypatch):
    monkeypatch.setenv("DW_PASSWORD", "hush")
    connections = {"warehouse": Connection(url="postgresql://db/dw", user="loader", password_env="DW_PASSWORD")}

    expected = {"url": "jdbc:postgresql://db/dw", "user": "loader", "password": Secret("DW_PASSWORD", "hush")}
    assert place("warehouse", connections=connections).connection == expected
    assert isinstance(place("./warehouse", connections=connections), Files)
    with pytest.raises(ConfigError, match="did you mean 'warehouse'"):
        place("warehose", connections=connections)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("oracle://a:hush@db/shop", "the scheme 'oracle' is unknown"),
        ("jdbc:oracle:thin:a/hush@db", "no dialect for oracle"),
        ("a:hush@db/shop", "a URL without a scheme"),
        ("postgresql://a:hush@db", "names no database"),
        ("postgresql://a:hush?x@db/shop", "write "),
        ("postgresql://a:hush@db:port/shop", "port"),
        ("postgresql://a:hush@db/shop?host=other", "the parameter host is not heeded"),
        ("s3://key:hush@bucket/lake", "holds keys"),
        ("sftp://a:hush@host:port/lake", "malformed"),
        ("ftp://a:hush@host/lake?colour=red", "unknown"),
        ("sqlite:///:memory:", "would vanish"),
        ("./${day}.csv", "for a variable"),
        (" ", "names nothing"),
    ],
)
def test_a_bad_place_is_refused_without_repeating_its_password(text, cause):
    with pytest.raises(ConfigError) as refusal:
        place(text)

    assert str(refusal.value).startswith("FROM: ")
    assert cause in str(refusal.value)
    assert "hush" not in str(refusal.value)
