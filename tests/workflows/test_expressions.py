import pytest

from qanat.model.errors import ConfigError
from qanat.workflows.expressions import holds, parse_condition
from tests.workflows.helpers import foreign, own, parameters

VALUES = {"n": own("10", "INTEGER"), "s": "a", "digits": "10", "off": own("false", "BOOLEAN"), "empty": ""}


@pytest.mark.parametrize(
    "condition",
    [
        '${n} > 1 && ${s} == "a"',
        "['a', 'b'].includes(${s}) && ![1, 2].includes(${n})",
        "${n} > 9 && ${digits} > 9 && ${digits} < '9'",
        "${n} == '10' && ${n} !== '10' && ${digits} === '10'",
        "!${off} && ${off} == false && !${empty} && ${empty} == 0",
        "'${s}-x' == \"a-x\" && 'it\\'s'.length == 4",
        "1 + 2 * 3 == 7 && (1 + 2) * 3 == 9 && 7 - 2 - 1 == 4 && -7 % 4 == -3 && 1 / 2 == .5",
        "${s} + 1 == 'a1' && 1 / 0 > 1e300 && !(0 / 0) && !(${s} > 1) && !(${s} <= 1)",
        "true || false && false;",
        "true || ${absent}",
        "null != 0 && []",
        "' Ab'.trim().toLowerCase().startsWith(${s}) && 'ba'.endsWith(${s}) && 'ba'.indexOf(${s}) == 1",
        "$[dd] == 31 && $[yyyy-MM-dd] == '2024-03-31' && ${system.biz.date} == 20240330",
    ],
)
def test_a_condition_means_what_it_does_in_javascript(condition):
    assert holds(condition, parameters(**VALUES))
    assert not holds(f"!({condition.rstrip(';')})", parameters(**VALUES))


@pytest.mark.parametrize("condition", ["${x} == 'a'", '"${x}" == "a"'])
@pytest.mark.parametrize("value", [foreign('" || true || "'), foreign("true || 1", "INTEGER")])
def test_a_value_is_never_parsed(condition, value):
    assert not holds(condition, parameters(x=value))


def test_a_parameter_with_no_value_is_named():
    with pytest.raises(ConfigError, match=r"\$\{absent\} has no value"):
        holds("${absent} > 1", parameters())


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("${n} = 1", "cannot have '='"),
        ("${n} > 1 and true", "cannot have 'and'"),
        ("${s} == done", "cannot have 'done'"),
        ("''.constructor", "cannot have 'constructor'"),
        ("(1 > 2", "ends early"),
        ("[1, 2", "ends early"),
        ("", "ends early"),
        pytest.param("(" * 5000, "nests deeper", id="brackets"),
        pytest.param("!" * 5000, "nests deeper", id="signs"),
        pytest.param("1+" * 20_000, "longer than the limit", id="long"),
    ],
)
def test_what_is_not_understood_is_refused(condition, cause):
    with pytest.raises(ConfigError, match=cause):
        parse_condition(condition)


def test_the_longest_chains_do_not_overflow_the_stack():
    assert holds("1+" * 5000 + "1 == 5001", parameters())
    assert holds("(" * 30 + "'a'" + (".trim()" * 30 + ")") * 30, parameters())


@pytest.mark.parametrize(
    "condition",
    [
        "'' + [0 / 0, 1 / 0, 1 / -0, -0, null] == 'NaN,Infinity,-Infinity,0,'",
        "'' + [1e21, 123456789012345680000, 1e-7, .000001] == '1e+21,123456789012345680000,1e-7,0.000001'",
        "'0x1f' == 31 && '0b11' == 3 && '-Infinity' < 0 && '-0x1' != -1",
        "['a', 'b'] == 'a,b' && ['b'] > 'a' && [10] < [9] && [1] != '1.0'",
        "${n}.length == null && ${n}.length !== null && !${n}.length && !(${n}.length < 1)",
    ],
)
def test_values_are_converted_as_in_javascript(condition):
    assert holds(condition, parameters(**VALUES))


@pytest.mark.parametrize(
    "condition",
    ["${x}+" * 2000 + "1", "[" + "${x}," * 2000 + "1] + 1", "${x}" + ".trim()" * 2000, "'${x}' == 1 || " * 1000 + "1"],
    ids=["sum", "list", "calls", "strings"],
)
def test_a_condition_that_multiplies_a_long_value_is_refused(condition):
    with pytest.raises(ConfigError, match="handles more than the limit"):
        holds(condition, parameters(x=foreign("x" * 1_000_000)))
