import json

import pytest

from qanat.model.errors import ConfigError
from qanat.model.values import Value, ValueType
from qanat.workflows.definition import Settings
from qanat.workflows.parameters import Parameters, requested
from qanat.workflows.precedence import Sources, parameters_of
from qanat.workflows.steps import BaseStep
from tests.workflows.helpers import SUNDAY, foreign, parameters

T = SUNDAY.timestamp()


def seen(rules="3.2", zone="UTC", param=None, inputs=None, **sources):
    settings = Settings(name="w", project="p", timezone=zone, parameter_rules=rules, param=param or {})
    return parameters_of(settings, BaseStep(name="s", input_params=inputs or {}), Sources(T, **sources))


def test_built_ins_tell_the_logical_time_and_the_names():
    names = "biz.date biz.curdate datetime project.name workflow.definition.name task.definition.name"
    text = " ".join(f"${{system.{name}}}" for name in [*names.split(), "task.instance.id", "workflow.instance.id"])

    assert seen(step_id=7, run_id=8).as_text(text) == "20240330 20240331 20240331023015 p w s 7 8"


def test_codes_are_numbers_that_differ_and_outlast_an_edit():
    text = "${system.project.code} ${system.workflow.definition.code} ${system.task.definition.code}"

    assert len(set(map(int, seen().as_text(text).split()))) == 3
    assert seen().as_text(text) == seen(param={"new": "1"}, run_id=2).as_text(text)


def test_dates_are_in_the_workflows_zone():
    assert seen(zone="America/New_York").as_text("${system.biz.curdate} $[dd HH]") == "20240330 30 22"


@pytest.mark.parametrize(
    "text",
    [
        "${HOME} ${x:-1} ${#a[@]} $x ${} #{setValue(a=1)} ${setValue(a=1)}",
        "$[0] $[*].a $[1+2] $[$i+1] $[yyyy-${unknown}]",
        "$['day'] '$[''day'']' $['a','d'] $[\"day\"] $[?(@.day)]",
    ],
)
def test_what_names_no_parameter_or_date_is_left_alone(text):
    assert parameters().as_text(text) == text


def test_values_may_hold_parameters_and_dates_and_dates_may_hold_parameters():
    values = parameters(path="/data/${day}", day="$[yyyyMMdd-${back}]", back="2")

    assert values.as_text("${setValue(p=${path})} $['day'd]") == "${setValue(p=/data/20240329)} day31"


def test_a_result_is_not_scanned_again():
    values = parameters(secret="s", dollar="$", given=foreign("${secret} $[yyyy]"))

    assert values.as_text("${given} ${dollar}[last]") == "${secret} $[yyyy] $[last]"


ORDER = ["start", "inputs", "upstream", "inherited", "param", "project"]


@pytest.mark.parametrize("winner", ORDER)
def test_under_the_rules_of_3_2_each_source_beats_all_below_it(winner):
    name = "system.biz.date"
    sources = {each: {name: each if each in ("inputs", "param") else Value.own(each)} for each in ORDER}

    assert seen(**{each: sources[each] for each in ORDER[ORDER.index(winner) :]}).get(name).text == winner


@pytest.mark.parametrize(
    ("rules", "inputs", "text"),
    [("3.2", {"x": ""}, "output"), ("3.3", {}, "global"), ("3.3", {"x": "local"}, "output")],
)
def test_an_output_replaces_an_empty_input_and_under_3_3_reaches_only_a_declared_one(rules, inputs, text):
    assert seen(rules, param={"x": "global"}, inputs=inputs, upstream={"x": foreign("output")}).as_text("${x}") == text


def test_under_the_rules_of_3_3_a_start_request_still_wins():
    assert seen("3.3", inputs={"x": ""}, upstream={"x": foreign("1")}, start={"x": foreign("2")}).get("x").text == "2"


def test_a_value_that_names_itself_extends_the_one_that_it_replaces():
    assert seen(param={"dir": "/data"}, inputs={"dir": "${dir}/in"}).as_text("${dir}") == "/data/in"


def test_a_requested_value_takes_the_declared_type_and_written_text_keeps_its_own():
    assert seen(param={"n": 1}, start={"n": foreign("2")}).get("n").type is ValueType.INTEGER
    assert seen(param={"n": 1}, inputs={"n": "many"}).get("n").type is ValueType.VARCHAR


def test_a_requested_value_may_hold_dates_and_stays_foreign():
    values = requested({"a": "$[yyyy-MM-dd-1] ${system.biz.date} $[i+1] ${password}"}, T, "UTC")

    assert values == {"a": foreign("2024-03-30 20240330 $[i+1] ${password}")}


def test_a_foreign_value_stays_foreign_inside_another_and_on_its_way_to_a_worker():
    sent = json.dumps(parameters(outer="<${inner}>", inner=foreign("x")).to_json())

    assert Parameters.from_json(json.loads(sent)).get("outer").guarded(str.upper) == "<X>"


def test_a_foreign_value_cannot_bring_text_in_through_a_date():
    assert parameters(n=foreign("2")).as_text("$[dd-${n}]") == "29"
    with pytest.raises(ConfigError, match="n cannot stand in"):
        parameters(n=foreign("'; ls'")).as_text("$[dd${n}]")


def test_parameters_in_a_circle_are_named():
    with pytest.raises(ConfigError, match="a -> b -> a"):
        parameters(a="${b}", b="${a}").get("a")


def test_parameters_that_multiply_each_other_are_refused():
    with pytest.raises(ConfigError, match="grows past the limit"):
        parameters(p0="x" * 1000, **{f"p{n + 1}": f"${{p{n}}}" * 10 for n in range(20)}).get("p20")


def test_an_empty_foreign_value_cannot_be_multiplied_without_bound():
    values = parameters(none=foreign(""), a="${none}" * 1000, b="${a}" * 1000, c="${b}" * 1000)

    assert values.get("a").is_foreign
    with pytest.raises(ConfigError, match="b holds more than 1,000 values"):
        values.get("c")


def test_the_limit_on_foreign_values_leaves_the_authors_own_alone():
    assert parameters(a="x", b="${a}," * 5000).as_text("${b}") == "x," * 5000


def test_copies_of_a_long_value_are_limited_together():
    values = parameters(long=foreign("x" * 1_000_000), **{f"p{n}": "${long}" for n in range(17)})

    with pytest.raises(ConfigError, match="with p16, the sum of the parameters grows past the limit"):
        values.all()


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("timestamp(" * 5000 + ")" * 5000, "pass the limit of 1,000"),
        ("timestamp(" * 90 + ")" * 90, "needs the pattern"),
    ],
    ids=["long", "nested"],
)
def test_a_parameter_cannot_make_a_date_of_any_size(value, cause):
    with pytest.raises(ConfigError, match=cause) as refused:
        parameters(a=value).as_text("$[${a}]")

    assert len(refused.value.cause) < 200
    assert parameters(a=value).as_text("$[${a}]", keeps_bad_dates=True) == "$[${a}]"
