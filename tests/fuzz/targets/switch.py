"""A Switch step's conditions."""

from qanat.model.errors import ConfigError
from qanat.workflows.expressions import holds
from tests.fuzz.target import Target, pick, refusing, some, words
from tests.fuzz.targets.parameters import big, definitions, placeholder, split


def _check(text):
    parameters, condition = split(text)
    with refusing(ConfigError):
        truth = holds(condition, parameters)
    assert isinstance(truth, bool)
    if len(text) < 1000 and sum(map(condition.count, "([!+-")) < 28:  # Or it may pass a limit in brackets.
        assert holds(f"!({condition.strip().removesuffix(';')})", parameters) is not truth


def condition(random, depth=3):
    def inner():
        return condition(random, depth - 1)

    match random.randrange(9 if depth else 3):
        case 0 | 1:
            return pick(
                random, r"""0 1 2.5 .1 1e21 1e-7 1e999 true false null '' 'a' "1" '0x1f' '1,2' 'it\'s' '${a}' """
            )
        case 2:
            return placeholder(random)
        case 3:
            return f"{random.choice('!-+')}({inner()})"
        case 4:
            return f"[{some(random, inner, 3, ', ')}]"
        case 5:
            member = pick(random, "length trim() toUpperCase() includes(@) indexOf(@) startsWith(@) endsWith(@)")
            return f"({inner()}).{member.replace('@', inner())}"
    return f"{inner()} {pick(random, '|| && == != === !== < <= > >= + + - * / %')} {inner()}"


SWITCH = Target(
    _check,
    lambda random: definitions(random) + condition(random),
    words("( ) [ ] ! - + . , ; ' \" \\ ${ $[ ${a} .length .includes( == && e9"),
    {
        "brackets": lambda n: "([" * n,
        "signs": lambda n: "!-" * n + "1",
        "a long sum": lambda n: "1+" * n + "1",
        "open dates": lambda n: "$[" * n,
        "open strings": lambda n: "'" + "\\'" * n,
        "a sum of long values": lambda n: big(16 * n) + "${big}+" * n + "1",
        "a list of long values": lambda n: big(16 * n) + "[" + "${big}," * n + "1] + 1",
        "calls on a long value": lambda n: big(16 * n) + "${big}" + ".toUpperCase()" * n,
    },
)
