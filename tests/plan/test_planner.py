import subprocess
import sys

import pytest

from qanat.connectors.fake.options import FakeOptions
from qanat.plan.model import Role, Settings
from qanat.plan.plugins import options_of
from tests.plan.helpers import SCHEMA, fake, jdbc, job, place_of, plan, refusal


def test_a_plugin_has_its_registered_name_its_place_and_only_its_own_options():
    planned = plan(job([f"fakesource {{ {SCHEMA}, row.num = 7, result_table_name = t, parallelism = 2 }}"]))

    (source,) = planned.pipeline(1).sources
    assert (source.id, source.role, source.name, source.at) == ("Source[0]", Role.SOURCE, "FakeSource", "job:3:1")
    assert source.options == {"schema": {"fields": {"id": "int"}}, "row.num": 7}
    assert (source.output_name, source.parallelism) == ("t", 2)
    assert options_of(source).row_num == 7
    assert planned.warnings == ()


def test_a_job_without_env_has_the_default_settings():
    assert plan(f"source {{ {fake()} }}\nsink {{ Console {{}} }}").settings == Settings()


def test_env_becomes_the_settings():
    env = """job { name = nightly, mode = streaming, retry.times = 0, retry.interval.seconds = 9 }
        checkpoint.interval = 1500, checkpoint.timeout = "60000", job.stall.timeout = 5m
        read_limit.rows_per_second = 10, read_limit.bytes_per_second = 20, tag_filter { zone = 1 }"""

    planned = plan(job(env=env))

    assert planned.settings == Settings("nightly", True, 1.5, 60, 0, 9, 300, 10, 20, {"zone": "1"})
    assert planned.pipeline(1).is_endless


@pytest.mark.parametrize(("written", "seconds"), [("1500", 1.5), ('"1500"', 1.5), ("30s", 30), ("1.5 hours", 5400)])
def test_the_stall_timeout_is_milliseconds_or_has_a_unit(written, seconds):
    assert plan(job(env=f"job.stall.timeout = {written}")).settings.stall_timeout_seconds == seconds


def test_other_engines_keys_and_options_without_effect_are_silent():
    env = (
        "execution.parallelism = 4, spark { master = local }, flink.x = 1, jars = a, savemode.execute.location = CLIENT"
    )

    planned = plan(job(env=env, sinks=["Console { parallelism = 9, multi_table_sink_replica = 2 }"]))

    assert planned.warnings == ()
    assert planned.pipeline(1).sinks[0].parallelism == 1


@pytest.mark.parametrize(
    ("text", "marker", "words"),
    [
        ("", "", "the job is empty"),
        ("env {}\nsource {}\nsink { Console {} }", "{}\nsink", "the job has no source"),
        (f"source {{ {fake()} }}\nsinks {{ Console {{}} }}", "sinks", "did you mean 'sink'?"),
        ("source = Jdbc", "Jdbc", "must be a list of plugins"),
        ("source = [{ url = x }]", "{", "has no plugin_name"),
        ("env = 1", "1", "env must be an object"),
        (job(env="parallelism = 0"), "0", "parallelism of env must be at least 1"),
        (job(env=r'job.name = "a\u0000"'), '"a', "control character"),
        (job(env="job.mode = STREAM"), "STREAM", "did you mean 'STREAMING'?"),
        (job(env="job.stall.timeout = 5 parsecs"), "5", "length of time"),
        (job(env="job.stall.timeout = 0"), "0", "more than zero"),
        (job(sinks=["Consle {}"]), "Consle", "did you mean 'Console'?"),
        (job(sinks=["Zzz {}"]), "Zzz", "the sinks here are Assert, Clickhouse, Console"),
        (job(transforms=["LLM { prompt = x }"]), "LLM", "the LLM transform is not supported"),
        (job(sinks=["Paimon {}"]), "Paimon", "the Paimon sink is not supported"),
        (job(sinks=["ossfile {}"]), "ossfile", "use S3File"),
        (job(sinks=["Jdbc {}"]), "Jdbc", "the Jdbc sink needs the option 'url'"),
        (job(["FakeSource { schema { fields { id = integre } } }"]), "integre", "COMMON-07"),
    ],
)
def test_a_bad_job_is_refused_at_its_place(text, marker, words):
    error = refusal(text)

    assert str(error.at) == place_of(text, marker)
    assert words in str(error)


def test_misspelled_sections_and_wiring_options_are_warnings():
    text = f"day = 1\ntransfrom {{}}\nsource {{ {fake('plugin_ouput = t')} }}\nsink {{ Console {{}} }}"

    assert [warning.rpartition("; ")[2] for warning in plan(text).warnings] == [
        "did you mean 'transform'?",
        "did you mean 'plugin_output'?",
    ]


def test_a_source_without_end_is_refused_in_a_batch_job(monkeypatch):
    monkeypatch.setattr(FakeOptions, "is_endless", lambda self, setting: True)

    assert str(refusal(job())).startswith("job:3:1: the FakeSource source never ends")


def test_secrets_are_gathered_and_kept_out_of_the_plans_repr():
    planned = plan(job(sinks=[jdbc("password = hunter2, properties { sslpassword = hunter3 }")]))

    assert {"hunter2", "hunter3"} <= set(planned.secrets)
    assert "hunter" not in repr(planned)


@pytest.mark.parametrize(
    "options",
    [
        'url = "jdbc:postgresql://db/shop?encryption_key=hunter2&ssl=true"',
        'url = "jdbc:postgresql://db/shop?encryptionKey=hunter2"',
        'url = "jdbc:postgresql://db/shop", properties { encryption_key = hunter2 }',
    ],
)
def test_an_encryption_key_among_a_drivers_parameters_is_a_secret(options):
    planned = plan(job(sinks=[f"Jdbc {{ {options}, generate_sink_sql = true }}"]))

    assert "hunter2" in planned.secrets
    assert "hunter2" not in f"{planned!r} {planned.warnings}"


def test_shade_decodes_credentials_and_keeps_both_forms_secret():
    sink = jdbc('username = cm9vdA, password = "aHVudGVyMg==", table = "b3JkZXJz"')

    planned = plan(job(env="shade.identifier = base64, shade.options = [table]", sinks=[sink]))

    options = planned.pipeline(1).sinks[0].options
    assert (options["user"], options["password"], options["table"]) == ("root", "hunter2", "orders")
    assert set(planned.secrets) == {"hunter2", "aHVudGVyMg==", "orders", "b3JkZXJz"}


def test_shade_leaves_user_alone():
    planned = plan(job(env="shade.identifier = base64", sinks=[jdbc("user = cm9vdA")]))

    assert planned.pipeline(1).sinks[0].options["user"] == "cm9vdA"


def test_an_unknown_shade_decodes_nothing_and_says_so():
    planned = plan(job(env="shade.identifier = aes", sinks=[jdbc("password = cm9vdA")]))

    assert planned.pipeline(1).sinks[0].options["password"] == "cm9vdA"
    assert planned.warnings[0].startswith("job:1:26: this shade.identifier is unknown")


def test_a_password_that_is_not_encoded_is_refused_without_being_shown():
    text = job(env="shade.identifier = base64", sinks=[jdbc("password = hunter-2")])

    error = refusal(text)

    assert str(error.at) == place_of(text, "hunter")
    assert "hunter" not in str(error)


@pytest.mark.parametrize(
    ("statements", "unwanted"),
    [
        (
            "from qanat.plan.planner import plan_job; from qanat.jobfile.reading import read_job_text; "
            "plan_job(read_job_text(sys.argv[1], {}))",
            {"pyarrow", "psycopg", "pymysql", "sqlalchemy"},
        ),
        ("import qanat.plan.stored", {"pydantic"}),
    ],
    ids=["planning", "stored plans"],
)
def test_heavy_libraries_stay_unloaded(statements, unwanted):
    text = job([fake("plugin_output = t")], [jdbc("plugin_input = t"), "Console { plugin_input = t }"])
    command = [sys.executable, "-c", f"import sys; {statements}; print(*sys.modules)", text]

    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert unwanted.isdisjoint(loaded)


def test_a_plugin_that_is_missing_is_named_before_the_wiring_that_it_breaks():
    error = refusal(job([fake()], ["Console {}", "Nowhere {}"]))

    assert "no sink named 'Nowhere'" in str(error)
