"""What a URL means, what is refused in one, and that the real drivers take what they are given."""

import re
from pathlib import Path

import oracledb
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from qanat.connectors.jdbc.address import parse_url, secrets_in
from qanat.connectors.jdbc.generic.settings import settings_of
from qanat.connectors.local_paths import trespass_of
from qanat.connectors.options import OptionError
from qanat.jobfile.reading import read_job_text
from qanat.kit.testing.driving import options_of, people
from qanat.model.environment import ALLOWED_PATHS
from qanat.model.errors import ConfigError, JobError, QanatError, TransientError
from qanat.plan.planner import plan_job
from tests.connectors.jdbc.generic.rig import closed_port, rows, write
from tests.support import direct

JOBS = Path(__file__).parents[5] / "shared" / "seatunnel" / "jobs" / "other"
THIN = "jdbc:oracle:thin:"
DESCRIPTOR = "(DESCRIPTION=(ADDRESS=(PROTOCOL=tcps)(PORT=2484)(HOST=db))(CONNECT_DATA=(SERVICE_NAME=shop)))"


def source(url, **more):
    return options_of("source", {"plugin_name": "Jdbc", "url": url, "table_path": "t", **more})


@pytest.mark.parametrize(
    ("place", "meaning"),
    [
        ("db:1522:XE", ("tcp", "db", 1522, "XE", None)),
        ("db:1522/shop.example", ("tcp", "db", 1522, None, "shop.example")),
        ("//db/shop:pooled", ("tcp", "db", 1521, None, "shop")),
        ("tcps://[::1]:2484/shop?ssl_server_dn_match=on", ("tcps", "::1", 2484, None, "shop")),
        (DESCRIPTOR, ("tcps", "db", 2484, None, "shop")),
    ],
)
def test_oracles_driver_reads_the_address_as_jdbc_would(place, meaning):
    address, read = source(f"{THIN}@{place}").address(), oracledb.ConnectParams()

    read.parse_connect_string(address.locator)

    assert (read.protocol, read.host, read.port, read.sid, read.service_name) == meaning
    assert (address.hosts, address.database) == ((meaning[1:3],), meaning[3] or meaning[4])


@pytest.mark.parametrize(
    ("rest", "locator", "database", "encryption"),
    [
        ("db", "db:1433", None, "require"),
        ("db:14;DatabaseName=shop;encrypt=false;", "db:14", "shop", "request"),
        ("db\\SALES;database={a;b}}c} ;encrypt=strict", "db\\SALES", "a;b}c", "strict"),
        ("db\\SALES:14;encrypt=true;trustServerCertificate=true", "db:14", None, "require"),
        (";serverName=::1;portNumber=14;integratedSecurity=false", "[::1]:14", None, "require"),
        ("db;instanceName=SALES", "db\\SALES", None, "require"),
    ],
)
def test_sql_servers_url_is_taken_apart(rest, locator, database, encryption):
    address = source(f"jdbc:sqlserver://{rest}").address()

    assert (address.locator, address.database) == (locator, database)
    assert settings_of(address).query == {"encryption": encryption}


@pytest.mark.parametrize(
    ("url", "password"),
    [
        (f"{THIN}scott/ti:ger@db:1521:XE", "ti:ger"),
        (f'{THIN}scott/"ti@g/er"@{DESCRIPTOR}', "ti@g/er"),
        ("jdbc:sqlserver://db;user=scott;password=ti&ger;encrypt=false", "ti&ger"),
        ("jdbc:sqlserver://db;User=scott;Password={ti;g}}er};encrypt=false", "ti;g}er"),
        ("sqlalchemy:firebird://scott:ti%40g?er@db/shop", "ti@g?er"),
        ("jdbc:db2://db/shop?user=scott&password=tiger", "tiger"),
    ],
)
def test_an_account_in_the_url_is_used_and_its_password_masked(url, password):
    options = source(url)

    assert (options.address().user, options.address().password) == ("scott", password)
    assert password in options.secrets()
    assert password not in f"{options.summary()} {options.address()!r} {options.warnings()}"


def test_other_secrets_of_a_sqlalchemy_url_are_masked():
    assert {"t0", "k1", "PWD%3Dx"} <= set(
        secrets_in("sqlalchemy:x://db?access_token=t0&private_key=k1&odbc_connect=PWD%3Dx")
    )


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("jdbc:sqlserver://db;encrypt=true", "certificate to be checked"),
        ("jdbc:sqlserver://db;trustServerCertificate=false", "certificate to be checked"),
        ("jdbc:sqlserver://db;encrypt=maybe", "encrypt is 'maybe'"),
        ("jdbc:sqlserver://db;integratedSecurity=true", "integratedSecurity cannot be passed on"),
        ("jdbc:sqlserver://db;authentication=ActiveDirectoryMSI", "authentication cannot be passed on"),
        ("jdbc:sqlserver://db;encrypt=strict;hostNameInCertificate=x", "hostNameInCertificate cannot be passed on"),
        ("jdbc:sqlserver://db;columnEncryptionSetting=Enabled", "columnEncryptionSetting cannot be passed on"),
        ("jdbc:sqlserver://db;password={hush;encrypt=false", "malformed"),
        (f"{THIN}@db/shop?oracle.net.encryption_client=REQUIRED", "native encryption"),
        (f"{THIN}@db/shop?javax.net.ssl.trustStore=a.jks", "trustStore cannot be passed on"),
        (f"{THIN}a/hush@ldap://db:389/shop,cn=x", "malformed"),
        (f"{THIN}@(DESCRIPTION=(ADDRESS=(HOST=db)", "malformed"),
        ("jdbc:oracle:oci:@db", "jdbc:oracle:thin:"),
        ("jdbc:db2://db/shop:sslConnection=true;", "malformed"),
        ("jdbc:hive2://db/shop;principal=hive/x", "malformed"),
        ("jdbc:oceanbase://db/shop?useSSL=true", "useSSL cannot be passed on"),
        ("jdbc:vertica://db/shop", "no dialect for vertica"),
        ("sqlalchemy:postgresql://db/shop?plugin=x", "would load code"),
        ("sqlalchemy:postgresql://db/shop?autocommit=true", "autocommit"),
        ("sqlalchemy:postgresql://a:hush@hush@db/shop", "malformed"),
        ("sqlalchemy:mysql+pymysql://db/shop?charset=utf8", "charset other than utf8mb4"),
        ("sqlalchemy:sqlite://", "names no file"),
        ("sqlalchemy:sqlite:///file:a.db?uri=true", "names no file"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(url, words):
    with pytest.raises(OptionError) as raised:
        settings_of(parse_url(url))

    assert words in (said := f"{raised.value.cause} {raised.value.fix}")
    assert "hush" not in said


def test_properties_are_held_to_the_same_rules_as_the_url():
    with pytest.raises(ValidationError, match="trustStore cannot be passed on"):
        source("jdbc:sqlserver://db", properties={"trustStore": "a.jks"})
    with pytest.raises(ValidationError, match="no dialect 'oracle'"):
        source("jdbc:oceanbase://db/shop", compatible_mode="oracle")


def test_a_check_says_what_is_untested_unchecked_or_ignored():
    said = [warning.cause for warning in source("jdbc:sqlserver://db;colour=red").warnings()]

    assert re.search("certificate is not checked.*sqlserver .* is untested.*colour is not known", " ".join(said))
    assert source("sqlalchemy:mysql+pymysql://db/shop").warnings() == []


@given(
    st.sampled_from([THIN, f"{THIN}@", "jdbc:sqlserver://", "jdbc:sap://", "sqlalchemy:", "sqlalchemy:x://"]),
    st.text("a1:/@?&=;{}\\()[]%\n٣"),
)
def test_any_url_gives_settings_or_an_error(start, rest):
    secrets_in(start + rest)
    try:
        path = settings_of(parse_url(start + rest)) and ("url",)
    except OptionError as error:
        path = error.path

    assert path == ("url",)


@pytest.mark.parametrize(
    "url",
    [
        THIN + "@127.0.0.1:{port}:XE",
        THIN + "@tcps://127.0.0.1:{port}/shop?oracle.net.CONNECT_TIMEOUT=900&ssl_server_cert_dn=CN=db",
        THIN + "@(DESCRIPTION=(ADDRESS=(PROTOCOL=tcp)(HOST=127.0.0.1)(PORT={port}))(CONNECT_DATA=(SID=XE)))",
        "sqlalchemy:oracle+oracledb://127.0.0.1:{port}?service_name=shop",
        "jdbc:sqlserver://127.0.0.1:{port};databaseName=shop;loginTimeout=1;encrypt=false",
        "jdbc:sqlserver://127.0.0.1:{port};loginTimeout=1;socketTimeout=900;encrypt=strict;applicationIntent=ReadOnly",
    ],
)
def test_the_real_drivers_accept_their_arguments_and_get_as_far_as_the_port(url):
    with closed_port() as port, pytest.raises(TransientError, match=r"(?i)connection refused"):
        direct.read({"url": url.format(port=port), "user": "scott", "password": "tiger", "table_path": "t"})


@pytest.mark.parametrize(
    ("url", "fix"),
    [
        ("jdbc:db2://127.0.0.1:{port}/shop", "pip install ibm-db-sa"),
        ("sqlalchemy:mysql+cymysql://127.0.0.1:{port}/shop", "write mysql+pymysql"),
        ("sqlalchemy:nothing://127.0.0.1:{port}/shop", "SQLAlchemy's dialect nothing"),
    ],
)
def test_a_missing_dialect_or_driver_says_what_to_install(url, fix):
    with closed_port() as port, pytest.raises(JobError) as raised:
        direct.read({"url": url.format(port=port), "table_path": "t"})

    assert fix in raised.value.fix


@pytest.mark.parametrize(
    "url",
    [
        "sqlalchemy:sqlite:///{outside}/a.db",
        "jdbc:db2://{server}/shop?user=a;SSLServerCertificate={outside}/a",
        "sqlalchemy:duckdb:///{inside}/a.db",
        "sqlalchemy:postgresql+psycopg://{server}/shop?sslkey={outside}/key",
        "sqlalchemy:postgresql+psycopg://{server}/shop?passfile={inside}/passwords",
        "sqlalchemy:mysql+pymysql://{server}/shop?local_infile=1",
        "sqlalchemy:mysql+pymysql://{server}/shop?read_default_file={outside}/my.cnf",
        THIN + "@{server}/shop?wallet_location={outside}",
        THIN + "@{server}/shop?TNS_ADMIN={inside}",
        THIN + "@(DESCRIPTION=(ADDRESS=(HOST=127.0.0.1)(PORT={port}))(SECURITY=(MY_WALLET_DIRECTORY={outside})))",
    ],
)
def test_a_confined_node_refuses_a_url_that_could_reach_its_files_both_in_a_check_and_in_a_run(
    url, tmp_path, monkeypatch
):
    monkeypatch.setenv(ALLOWED_PATHS, str(inside := tmp_path / "in"))
    (tmp_path / "a.db").touch()
    with closed_port() as port:
        url = url.format(inside=inside, outside=tmp_path, server=f"127.0.0.1:{port}", port=port)

        assert trespass_of(source(url))
        with pytest.raises(ConfigError, match=r"confined|outside the folders"):
            direct.read({"url": url, "table_path": "t"})


def test_a_confined_node_runs_plain_urls_and_keeps_sqlites_sql_inside(postgres, sqlite, tmp_path, monkeypatch):
    monkeypatch.setenv(ALLOWED_PATHS, str(sqlite.path.parent))

    assert rows(postgres, query="SELECT 1 AS n") == [(1,)]
    with pytest.raises(QanatError, match="outside the folders"):
        write(sqlite, [people(1)], data_save_mode="CUSTOM_PROCESSING", custom_sql=f"ATTACH '{tmp_path}/b.db' AS b")


@pytest.mark.skipif(not JOBS.is_dir(), reason="SeaTunnel's job files are not beside the project")
def test_seatunnels_jobs_for_other_databases_pass_a_check_or_say_why_not():
    refused = {}
    for job in sorted(JOBS.glob("jdbc__jdbc_*.conf")):
        try:
            plan_job(read_job_text(job.read_text(), {}))
        except ConfigError as error:
            refused[job.stem.removeprefix("jdbc__jdbc_")] = error.cause

    assert {name: re.sub("Jdbc has no dialect |,.*", "", cause) for name, cause in refused.items()} == {
        "gbase8a_source_to_assert": "for gbase",
        "kingbase_source_and_sink": "for kingbase8",
        "oceanbase_source_and_milvus_sink": "the Milvus sink is not supported",
        "phoenix_source_and_sink": "for phoenix",
        "snowflake_source_and_sink": "this URL is malformed",  # Its host is <account_id>.
        "starrocks_dialect": "'starrocks'",
        "vertica_source_and_sink": "for vertica",
        "xugu_source_and_upsert_sink": "for xugu",
    }
