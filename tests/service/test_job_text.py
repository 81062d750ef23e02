"""A stored plan's text plans the same again, and shows no secret."""

import base64
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from qanat.jobfile.reading import read_job, read_job_text
from qanat.model.errors import ConfigError
from qanat.model.masking import MASK
from qanat.plan.env import overridden
from qanat.plan.planner import plan_job
from qanat.plan.stored import plan_from_json, plan_to_json
from qanat.service.job_text import masked_text

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT.parent / "shared" / "seatunnel" / "jobs"
SECRET = "pl4nted-s3cret"
FAKE = "FakeSource { schema { fields { id = int, author = string } } }"


def planned(text):
    return plan_from_json(plan_to_json(plan_job(read_job_text(text, {}))))


def meaning(plan):
    plugins = (each for pipeline in plan.pipelines for each in pipeline.plugins)
    return plan.settings, [(replace(each, at=""), json.dumps(each.options)) for each in plugins]


def assert_round_trip(plan):
    # Only what is masked may differ, so the plan's own secrets are left in.
    text = masked_text(replace(plan, secrets=()))
    again = planned(text)
    if MASK in text:
        plan, again = (each.with_plugins(lambda it: replace(it, options=list(it.options))) for each in (plan, again))
    assert meaning(again) == meaning(plan), text


@pytest.mark.parametrize("folder", [ROOT / "examples", CORPUS], ids=["examples", "corpus"])
def test_the_text_of_a_job_plans_the_same_again(folder):
    if not folder.is_dir():
        pytest.skip("SeaTunnel's job files are not beside this checkout")
    plans = []
    for path in sorted(folder.rglob("*.conf")):
        with suppress(ConfigError):
            plans.append(plan_job(read_job(path, {}, environment={})))
    assert plans
    for plan in plans:
        assert_round_trip(plan)


def test_wiring_rules_for_tables_and_what_a_submission_overrode_are_kept():
    plan = planned("""
        env { parallelism = 2, job { name = old, retry.times = 1 } }
        source {
          FakeSource { plugin_output = "a,b", parallelism = 3, schema { fields { id = int, author = string } } }
          FakeSource { plugin_output = c, schema { fields { id = int, author = string } } }
        }
        transform {
          Sql { plugin_input = ["a,b"], plugin_output = d, table_match_regex = "x.*", query = "select *\\nfrom t" }
          FieldMapper {
            plugin_input = [d, c], plugin_output = e
            table_transform = [{ table_path = t, field_mapper { author = writer } }]
          }
        }
        sink { Console { plugin_input = e }, Console { plugin_input = c } }
    """)
    plan = overridden(plan, name='new "name"', priority=7)

    assert meaning(planned(masked_text(plan))) == meaning(plan)
    assert '"""select *\nfrom t"""' in masked_text(plan)


def jdbc(options, url="jdbc:postgresql://db/shop"):
    return f'Jdbc {{ url = "{url}", query = "insert into t values (?, ?)", {options} }}'


@pytest.mark.parametrize(
    "sink",
    [
        jdbc(f"password = {SECRET}"),
        jdbc("", f"jdbc:postgresql://db/shop?password={SECRET}&ssl=true"),
        jdbc("", f"jdbc:postgresql://db/shop?accessToken={SECRET}"),
        jdbc("", f"jdbc:mysql://me:{SECRET}@db/shop"),
        jdbc(f"properties {{ sslpassword = {SECRET} }}"),
        jdbc(f"properties {{ apiKey = {SECRET} }}"),
        f"""Kafka {{ topic = t, bootstrap.servers = "k:9092", kafka.config {{
            security.protocol = SASL_PLAINTEXT, sasl.mechanism = PLAIN
            sasl.jaas.config = "a.PlainLoginModule required username=\\"me\\" password=\\"{SECRET}\\";" }} }}""",
    ],
)
def test_a_secret_is_masked_wherever_it_is_written(sink):
    text = masked_text(planned(f"env {{ my.token = {SECRET}x }}, source {{ {FAKE} }}, sink {{ {sink} }}"))

    assert SECRET not in text
    assert 'author = "string"' in text


def test_what_was_shaded_is_masked_and_no_longer_said_to_be_shaded():
    user, password = (base64.b64encode(each.encode()).decode() for each in ("someone", SECRET))
    sink = jdbc(f'username = "{user}", password = "{password}"')

    text = masked_text(planned(f"env {{ shade {{ identifier = base64 }} }}, source {{ {FAKE} }}, sink {{ {sink} }}"))

    assert not any(each in text for each in (user, password, "someone", SECRET, "shade"))
    planned(text)


def test_a_reference_to_a_secret_is_shown_as_written():
    plan = planned(f"source {{ {FAKE} }}, sink {{ {jdbc('password { secret = shop }')} }}")

    assert MASK not in masked_text(plan)
    assert meaning(planned(masked_text(plan))) == meaning(plan)
