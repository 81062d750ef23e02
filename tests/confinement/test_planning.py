"""What is refused before a job starts. Nothing here connects to anything."""

import json
import re
from importlib.metadata import entry_points
from typing import get_args

import pytest

from qanat.connectors.local_paths import declared_paths
from qanat.connectors.options import Options
from qanat.jobfile.reading import read_job, read_job_text
from qanat.jobfile.tree import to_plain
from qanat.model.confinement import OutOfBounds
from qanat.model.environment import ALLOWED_VARIABLES
from qanat.model.errors import ConfigError
from qanat.model.references import Supplies
from qanat.plan.declarations import fields_by_option
from qanat.plan.env import EnvOptions
from qanat.plan.planner import plan_job
from qanat.runtime.resolving import resolved
from qanat.workflows.loading import load_files

FAKE = {"plugin_name": "FakeSource", "schema": {"fields": {"id": "int"}}}
FILES = {"plugin_name": "LocalFile", "file_format_type": "text"}
SFTP = {**FILES, "plugin_name": "SftpFile", "path": "/remote", "host": "localhost", "user": "u", "password": "pw-pw"}
S3 = {**FILES, "plugin_name": "S3File", "path": "/remote", "bucket": "s3a://b"}
POSTGRES, MYSQL = "jdbc:postgresql://localhost/d?", "jdbc:mysql://localhost/d?"
KERBEROS = {"security.protocol": "SASL_SSL", "sasl.mechanism": "GSSAPI"}


def jdbc(url, **more):
    return {"source": [{"plugin_name": "Jdbc", "url": url, "query": "SELECT 1", **more}]}


def kafka(config):
    return {
        "sink": [{"plugin_name": "Kafka", "bootstrap.servers": "localhost:1", "topic": "t", "kafka.config": config}]
    }


def capture(plugin, url):
    source = {"plugin_name": plugin, "url": url, "username": "u", "password": "pw-pw", "table-names": ["d.s.t"]}
    return {"env": {"job.mode": "STREAMING"}, "source": [source]}


def text_of(sections):
    return json.dumps({"source": [FAKE], "sink": [{"plugin_name": "Console"}], **sections}, indent=1)


def plan(text):
    return plan_job(read_job_text(text, {}))


WITH_A_PATH = {
    "source": {"source": [{**FILES, "path": "HERE"}]},
    "source as a URL": {"source": [{**FILES, "path": "file://HERE"}]},
    "second table": {
        "source": [
            {
                "plugin_name": "LocalFile",
                "tables_configs": [
                    {"file_format_type": "json", "path": path, "schema": {"table": name, "fields": {"id": "int"}}}
                    for name, path in (("a", "INSIDE"), ("b", "HERE"))
                ],
            }
        ]
    },
    "sink": {"sink": [{**FILES, "path": "HERE"}]},
    "placeholder": {"sink": [{**FILES, "path": "HERE/${table_name}"}]},
    "staging": {"sink": [{**FILES, "path": "INSIDE", "tmp_path": "HERE"}]},
    "rejects": {"env": {"rejects.path": "HERE"}},
    "python": {"transform": [{"plugin_name": "Python", "path": "HERE", "function": "f"}]},
    **{name: {"sink": [{**SFTP, name: "HERE"}]} for name in ("keyfile", "known_hosts")},
    "sqlite": jdbc("jdbc:sqlite:HERE"),
    "sqlite URI": jdbc("jdbc:sqlite:file://HERE?mode=ro"),
    **{name: jdbc(f"{POSTGRES}{name}=HERE") for name in ("sslcert", "SSLKEY", "sslrootcert")},
    **{name: jdbc(f"{MYSQL}{name}=file:HERE") for name in ("serverSslCert", "clientCertificateKeyStoreUrl")},
    "capture": capture("Postgres-CDC", f"{POSTGRES}sslkey=HERE"),
    **{
        name: kafka({**KERBEROS, name: "HERE"})
        for name in ("ssl.keystore.location", "ssl.ca.location", "librdkafka.sasl.oauthbearer.assertion.file")
    },
    "keytab": kafka({**KERBEROS, "sasl.jaas.config": "Krb5LoginModule required keyTab='FILE:HERE';"}),
}


@pytest.mark.parametrize("name", WITH_A_PATH)
def test_a_path_is_taken_inside_and_refused_at_its_line_outside(folders, name):
    text = text_of(WITH_A_PATH[name]).replace("INSIDE", str(folders.inside / "a"))
    assert plan(text.replace("HERE", str(folders.inside / "b"))).pipelines
    with pytest.raises(OutOfBounds) as caught:
        plan(text.replace("HERE", str(folders.inside / "link" / "b")))
    assert "HERE" in text.splitlines()[caught.value.at.line - 1]


def test_a_path_among_a_drivers_properties_is_refused(folders):
    with pytest.raises(OutOfBounds):
        plan(text_of(jdbc(POSTGRES, properties={"sslkey": str(folders.key)})))


def test_a_certificates_name_does_not_lead_to_the_key_beside_it(folders):
    with pytest.raises(OutOfBounds):
        plan(text_of({"sink": [{**SFTP, "keyfile": f"{folders.key}-cert.pub"}]}))


def test_a_placeholder_that_may_yet_lead_inside_is_left_to_the_attempt(folders):
    assert plan(text_of({"sink": [{**FILES, "path": f"{folders.inside.parent}/${{database_name}}/out"}]})).pipelines


def test_the_workers_aws_credentials_need_leave(folders, monkeypatch):
    assert plan(text_of({"sink": [{**S3, "access_key": "id-id", "secret_key": "key-key"}]})).pipelines
    with pytest.raises(OutOfBounds, match="worker's own AWS credentials"):
        plan(text_of({"sink": [S3]}))
    monkeypatch.setenv(ALLOWED_VARIABLES, "AWS_ACCESS_KEY_ID")
    assert plan(text_of({"sink": [S3]})).pipelines


@pytest.mark.parametrize(
    ("sections", "said"),
    [
        *(
            (kafka({**KERBEROS, f"librdkafka.{name}": "x"}), "would run code")
            for name in ("plugin.library.paths", "sasl.kerberos.kinit.cmd", "ssl.engine.location", "ssl.providers")
        ),
        (kafka({**KERBEROS, "sasl.jaas.config": "Krb5LoginModule required principal='a;b';"}), "the shell"),
        (kafka({**KERBEROS, "librdkafka.sasl.kerberos.keytab": "/a`b`"}), "the shell"),
        (jdbc(f"{POSTGRES}sslkey=engine:key"), "OpenSSL engine"),
    ],
)
def test_an_option_that_would_run_code_is_refused_without_confinement_too(sections, said):
    with pytest.raises(ConfigError, match=said):
        plan(text_of(sections))


def read(folders, text, **variables):
    (path := folders.inside / "job.conf").write_text(text)
    return read_job(path, variables)


@pytest.mark.parametrize("name", ["link/private.txt", "../inside-not/missing", "keys/key", "linked"])
def test_an_include_from_outside_is_refused_whether_or_not_it_exists(folders, name):
    (folders.inside / "own.conf").write_text("a = 1")
    (folders.inside / "linked.conf").symlink_to(folders.outside / "private.txt")
    assert to_plain(read(folders, 'include "own"').root) == {"a": 1}
    with pytest.raises(OutOfBounds, match=r"job\.conf:2:"):
        read(folders, f'\ninclude "{name}"')


def test_only_allowed_variables_are_substituted(folders, monkeypatch):
    monkeypatch.setenv("SHOP_NAME", "corner")
    monkeypatch.setenv("OTHER", "private")
    optional = read(folders, "a = ${SHOP_NAME}, b = ${?OTHER}")
    assert to_plain(optional.root) == {"a": "corner"}
    assert "${?OTHER} is left out" in optional.warnings[0]
    given = read(folders, "b = ${OTHER}", OTHER="given")
    assert (to_plain(given.root), given.warnings) == ({"b": "given"}, ())
    with pytest.raises(OutOfBounds, match=r"job\.conf:1:5: jobs may not read the environment variable 'OTHER'"):
        read(folders, "b = ${OTHER}")


@pytest.mark.parametrize(("form", "said"), [("$ENV{OTHER}", "may not read"), ('$FILE{"keys/key"}', "is outside")])
def test_a_workflow_file_expands_only_what_is_allowed(folders, form, said):
    document = {"workflow": {"name": "w"}, "tasks": [{"name": "a", "task_type": "Shell", "command": form}]}
    (path := folders.inside / "w.yaml").write_text(json.dumps(document))
    with pytest.raises(ConfigError, match=said):
        load_files([path])


PATH_LIKE = re.compile(
    r"path|file|dir|folder|location|hosts|cert|keytab|store|socket|url|uri|properties|config|debezium"
)
NOT_DECLARED = {
    "checked by stay_within": """
        Reading.path FileSinkOptions.path FileSinkOptions.tmp_path ConnectionOptions.url ConnectionOptions.properties
        CaptureOptions.url ClientOptions.client_config ConnectionOptions.client_properties
        CatalogOptions.catalog_config CatalogOptions.hadoop_config""",
    "Iceberg checks each file as it opens it": """
        IcebergSinkOptions.table_properties IcebergSinkOptions.create_properties IcebergSinkOptions.write_properties""",
    "below a folder, so checked by LocalStorage": """
        FileSinkOptions.partition_dir_expression FileSinkOptions.file_name_expression
        FileSinkOptions.filename_time_format Layout.filename_extension FileTable.file_filter_pattern
        FileTable.file_filter_modified_start FileTable.file_filter_modified_end""",
    "no file of the worker's": """
        TableOptions.table_path NamedTableRules.table_path PathColumn.path CaptureOptions.debezium
        S3Connection.hadoop_s3_properties MySqlCdcOptions.start_file MySqlCdcOptions.stop_file
        ClusterOptions.hosts TableEntry.table_path""",
}


def models_and_texts(annotation):
    is_model = isinstance(annotation, type) and issubclass(annotation, Options)
    if is_model or annotation is str:
        yield annotation
    for inner in get_args(annotation):
        yield from models_and_texts(inner)


def test_every_option_that_sounds_like_a_path_is_declared_or_known_not_to_need_it():
    groups = ("qanat.sources", "qanat.sinks", "qanat.transforms")
    models = [EnvOptions, *(entry.load() for group in groups for entry in entry_points(group=group))]
    undeclared = set()
    for model in models:
        fields_by_option(model)  # Resolves forward references.
        for name, field in model.model_fields.items():
            within = set(models_and_texts(field.annotation))
            models += within - {str, *models}
            if str in within and PATH_LIKE.search(f"{name} {field.alias}") and name not in declared_paths(model):
                owner = next(base for base in model.__mro__ if name in vars(base).get("__annotations__", {}))
                undeclared.add(f"{owner.__name__}.{name}")
    assert undeclared == set(" ".join(NOT_DECLARED.values()).split()), "give it the type LocalPath, or list it here"


def test_a_path_that_comes_from_a_reference_is_refused_once_it_is_known(folders):
    (login := folders.inside / "login").write_text(f"Krb5LoginModule required keyTab='{folders.key}';")
    planned = plan(text_of(kafka({**KERBEROS, "sasl.jaas.config": {"file": str(login)}})))
    with pytest.raises(OutOfBounds, match="keys/key"):
        resolved(planned, Supplies())
