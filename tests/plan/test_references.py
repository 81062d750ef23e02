"""What a job may say about its secrets and connections, and what planning makes of it."""

import json

import pytest

from qanat.jobfile.reading import read_job
from qanat.model.errors import ConfigError
from qanat.model.references import Origin, Reference
from qanat.plan.locating import located
from qanat.plan.needs import needs_of
from qanat.plan.planner import plan_job
from qanat.plan.resuming import require_resumable
from qanat.plan.stored import plan_from_json, plan_to_json
from tests.plan.helpers import fake, jdbc, job, place_of, plan, refusal

KAFKA = 'Kafka { topic = t, bootstrap.servers = "b:9092", kafka.config { %s } }'
SASL = "security.protocol = SASL_SSL, sasl.mechanism = PLAIN, "
S3 = 'S3File { bucket = "s3a://b", path = "/p", %s }'
SFTP = 'SftpFile { host = h, port = 22, user = u, path = "/p", %s }'
NAMED = "Jdbc { connection = %s, generate_sink_sql = true, %s }"
CONNECTIONS = {
    "shop": {"url": "postgresql://db/shop"},
    "alias": {"url": "jdbc:postgresql://DB:5432/shop"},
    "legacy": {"url": "mysql://old/shop"},
}
SQL_JOB = """
CREATE TABLE a WITH ('connector' = 'Jdbc', 'type' = 'source', 'url' = 'jdbc:mysql://db/shop', 'table_path' = 't',
  'password' = '{ env = SHOP_PASSWORD }');
CREATE TABLE b WITH ('connector' = 'Console', 'type' = 'sink');
INSERT INTO b SELECT a;
"""
SOURCE = {"plugin_name": "Jdbc", "url": "jdbc:mysql://db/shop", "table_path": "t", "password": {"env": "SHOP_PASSWORD"}}
HOCON = 'source { Jdbc { url = "jdbc:mysql://db/shop", table_path = t, password { env = SHOP_PASSWORD } } }'


def sink_of(block):
    return plan(job(sinks=[block])).pipeline(1).sinks[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("job.conf", HOCON + "\nsink { Console {} }"),
        ("job.json", json.dumps({"source": [SOURCE], "sink": [{"plugin_name": "Console"}]})),
        ("job.sql", SQL_JOB),
    ],
)
def test_each_format_writes_a_reference_alike_and_planning_never_resolves_it(tmp_path, monkeypatch, name, text):
    monkeypatch.setenv("SHOP_PASSWORD", "never-read")
    (tmp_path / name).write_text(text)

    planned = plan_job(read_job(tmp_path / name, {}))

    assert planned.plugins[0].references == {("password",): Reference(Origin.ENV, "SHOP_PASSWORD")}
    assert planned.secrets == ()
    assert "never-read" not in (stored := json.dumps(plan_to_json(planned)))
    assert plan_from_json(json.loads(stored)) == planned


@pytest.mark.parametrize(
    ("block", "path"),
    [
        (jdbc("properties { sslpassword = { secret = s } }"), ("properties", "sslpassword")),
        (KAFKA % (SASL + "sasl.jaas.config = { secret = s }"), ("kafka.config", "sasl.jaas.config")),
        (KAFKA % (SASL + "sasl { username = u, password { secret = s } }"), ("kafka.config", "sasl", "password")),
        (S3 % "access_key = k, secret_key = { secret = s }", ("secret_key",)),
        (
            S3 % "access_key = k, hadoop_s3_properties { fs.s3a.secret.key = { secret = s } }",
            ("hadoop_s3_properties", "fs.s3a.secret.key"),
        ),
        (SFTP % "password = { secret = s }", ("password",)),
    ],
)
def test_any_secret_option_or_entry_may_be_a_reference(block, path):
    assert sink_of(block).references == {path: Reference(Origin.SECRET, "s")}


def test_what_only_resembles_a_reference_stays_a_literal():
    nested = KAFKA % "sasl.oauthbearer.client.credentials.client { secret = hunter2 }"

    for block, secret in [(jdbc('password = "{ env = X }"'), "{ env = X }"), (nested, "hunter2")]:
        assert sink_of(block).references == {}
        assert secret in plan(job(sinks=[block])).secrets


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("password = { vault = hunter2 }", "neither text nor a reference"),
        ("password = { env = A, file = hunter2 }", "neither text nor a reference"),
        ("password = { env = [hunter2] }", "neither text nor a reference"),
        ('password = { env = "" }', "no valid name"),
        ('password = { env = "A=hunter2" }', "no valid name"),
        ('password = { file = "a\\u0000b" }', "no valid name"),
        *((f"password = {{ env = QANAT_{own} }}", "Qanat's own") for own in ("KEY", "STORE", "AUTH", "TOKEN")),
        ("user = { env = A }", "is no secret"),
        ("properties { sslmode = { env = A } }", "is no secret"),
    ],
)
def test_a_bad_reference_is_refused_at_its_place_and_not_repeated(option, cause):
    error = refusal(job(sinks=[jdbc(option)]))

    assert cause in error.cause
    assert error.at.line == 6
    assert "hunter2" not in str(error)


@pytest.mark.parametrize(
    "option", ['url = "jdbc:postgresql://b/c"', "user = u", "username = u", "password = p", "properties { ssl = no }"]
)
def test_a_named_connection_takes_no_other_address_or_account(option):
    text = job(sinks=[NAMED % ("shop", option)])

    error = refusal(text)

    assert "names a connection, so it cannot also set" in error.cause
    assert str(error.at) == place_of(text, option)


def test_capture_takes_a_connection_of_its_own_product_and_no_other_address():
    def capture(name, more=""):
        source = f'MySQL-CDC {{ connection = {name}, table-names = ["shop.t"], {more} }}'
        return job([source], env="job.mode = STREAMING")

    assert located(plan(capture("legacy")), CONNECTIONS).plugins[0].database == "old:3306"
    assert "cannot also set 'base-url'" in refusal(capture("legacy", 'base-url = "jdbc:mysql://b/c"')).cause
    with pytest.raises(ConfigError, match="with the connection 'shop', this is not a URL of mysql"):
        located(plan(capture("shop")), CONNECTIONS)


def test_a_connection_counts_towards_the_cap_of_its_server():
    sinks = [NAMED % ("shop", "plugin_input = a"), jdbc("plugin_input = a")]

    planned = located(plan(job([fake("plugin_output = a")], sinks)), CONNECTIONS)

    assert needs_of(planned).pipelines[0].connections == {"db:5432": 2}


def test_an_unknown_connection_is_refused_with_the_nearest_name():
    with pytest.raises(ConfigError, match=r"no connection named 'shoop'(?s:.*)did you mean 'shop'"):
        located(plan(job(sinks=[NAMED % ("shoop", "")])), CONNECTIONS)


def test_two_names_for_one_database_cannot_hide_a_clash():
    sources = [fake("plugin_output = a"), fake("plugin_output = b")]
    emptying = NAMED % ("shop", "plugin_input = a, table = t, data_save_mode = DROP_DATA")
    planned = plan(job(sources, [emptying, NAMED % ("alias", "plugin_input = b, table = t")]))

    with pytest.raises(ConfigError, match="delete the rows of"):
        located(planned, CONNECTIONS)


def test_statements_are_counted_by_the_rules_of_the_connections_database():
    planned = plan(job(['Jdbc { connection = c, query = "select `a;b` from t" }']))

    assert located(planned, {"c": CONNECTIONS["legacy"]}).plugins[0].database == "old:3306"
    with pytest.raises(ConfigError, match="2 SQL statements"):
        located(planned, {"c": CONNECTIONS["shop"]})


def test_a_resume_follows_a_connection_to_another_server_but_not_to_another_database():
    def leading_to(url):
        return located(plan(job(sinks=[NAMED % ("c", "")])), {"c": {"url": url}})

    stored = leading_to("postgresql://db/shop")

    require_resumable(stored, leading_to("postgresql://standby/shop"), [1])
    require_resumable(stored, leading_to("postgresql://db/other"), [])
    with pytest.raises(ConfigError, match="now leads to another database"):
        require_resumable(stored, leading_to("postgresql://db/other"), [1])
