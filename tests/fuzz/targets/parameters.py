"""`${..}` and `$[..]` in text and in SQL, and `setValue` in what a script prints."""

import json
import re
from datetime import UTC, datetime
from decimal import Decimal

from qanat.connectors.jdbc.address import Product
from qanat.model.errors import ConfigError, JobError
from qanat.model.values import Value, ValueType
from qanat.workflows.dates import surprise_in
from qanat.workflows.outputs import Outputs
from qanat.workflows.parameters import MAX_TEXT_CHARACTERS, Layer, Parameters, dates_in, time_built_ins
from qanat.workflows.statements import is_query, statements_of
from tests.fuzz.target import Target, numbered, pick, refusing, some, words

_TIME = datetime(2024, 3, 31, 1, 30, 15, tzinfo=UTC).timestamp()
_OUTSIDE = "\u2603"
"""Marks a foreign value, which must never be pasted."""
_DEFINITION = re.compile(r"(\w+)(?::([A-Z]+))?([=<])(.*)")
_GIVEN = {"f": Value.foreign(f"{_OUTSIDE}'; --\\"), "none": Value.foreign(""), "n": Value.own("2", ValueType.INTEGER)}


def split(text):
    """An input's first lines are parameters: `name=written`, or `name:TYPE<foreign`. The rest is the text."""
    lines, written, given = text.split("\n"), {}, dict(_GIVEN)
    count = 0
    while count < len(lines) - 1 and (found := _DEFINITION.fullmatch(lines[count])):
        name, type_, sign, value = found[1], ValueType.__members__.get(found[2]), found[3], found[4]
        (written if sign == "=" else given)[name] = (Value.own if sign == "=" else Value.foreign)(value, type_)
        count += 1
    layers = [Layer(time_built_ins(_TIME, "Europe/Berlin")), Layer(given), Layer(written, is_written=True)]
    return Parameters(layers, _TIME, "Europe/Berlin"), "\n".join(lines[count:])


def _number(random, depth=2):
    if not depth or random.random() < 0.6:
        return pick(random, "0 1 7 24 007 ${n} ${a} 2913000 740000 99999999999")
    return random.choice(("{}*{}", "{}/{}", "({}+{})", "{}-(-{})")).format(*(_number(random, depth - 1) for _ in "ab"))


def _date(random):
    pattern = some(random, lambda: pick(random, "yyyy MM dd HH mm ss - / 'T' EEE YYYY w D XXX VV SSS a"), 4, least=1)
    function = pick(random, "add_months month_first_day month_last_day week_first_day month_end week_begin year_week")
    shift = random.choice("+-") + _number(random)
    forms = (pattern, pattern + shift, f"{function}({pattern},{shift})", f"last_day({pattern})")
    return random.choice(
        (*forms, f"timestamp(yyyyMMddHHmmss{shift})", f"timestamp({function}(yyyyMMddHHmmss,{shift}))")
    )


def placeholder(random):
    return (
        f"$[{_date(random)}]"
        if random.random() < 0.3
        else "${" + pick(random, "a b c f n none no system.datetime") + "}"
    )


def _text(random):
    return some(random, lambda: random.choice((placeholder(random), pick(random, "x 1 $ $[0] $['a'] }"))), 3)


def definitions(random):
    def line(name):
        typed = pick(random, ':LONG<-5 :DOUBLE<1.5e3 :BOOLEAN<true :LIST<[1,"a",2.5,null] :LIST=[] <word =f(1) =3 =3')
        return name + random.choice((typed, typed, "=" + _text(random))) + "\n"

    return "".join(map(line, "abc"))


def _check_text(text):
    parameters, body = split(text)
    for expression in dates_in(body):
        surprise_in(expression)
    with refusing(ConfigError):
        values, filled = parameters.all(), parameters.as_text(body)
    assert len(filled) <= MAX_TEXT_CHARACTERS + len(body)
    assert "$" in body or filled == body
    assert Parameters.from_json(json.loads(json.dumps(parameters.to_json()))).as_text(body) == filled
    assert _OUTSIDE in text or not any(_OUTSIDE in value.guarded(lambda _: "") for value in values.values())
    assert sum(len(value.text) for value in values.values()) <= MAX_TEXT_CHARACTERS + len(text) + 100


def big(n):
    return f"big={'x' * min(64 * n, 1_000_000)}\n"


_WORDS = [*words("${ } $[ ] ( ) , + - * / ' ${a} ${f} timestamp( this_day( yyyy = <"), " ", "\n"]
PARAMETERS = Target(
    _check_text,
    lambda random: definitions(random) + _text(random),
    _WORDS,
    {
        "open names": lambda n: "${" * n,
        "open dates": lambda n: "$[" * n,
        "quotes in a date": lambda n: "$[" + "'" * n + "d",
        "dates": lambda n: "$[yyyy-1]" * n,
        "a chain": lambda n: numbered("p@=${p^}\n", n),
        "doubled text": lambda n: "p0=x\n" + numbered("p^=${p@}${p@}\n", n),
        "multiplied nothing": lambda n: "a=" + "${none}" * n + "\nb=" + "${a}" * n + "\nc=" + "${b}" * n + "\n",
        "uses of a value of many parts": lambda n: "a=" + "${none}" * n + "\n" + "${a}" * n,
        "uses of a long value": lambda n: big(n) + "${big}" * n,
        "copies of a long value": lambda n: big(n) + numbered("p@=${big}.\n", n),
        "a long value in a date": lambda n: big(n) + "$[d" + "${big}" * 299 + "]",
        "nested functions": lambda n: "a=" + "timestamp(" * n + ")" * n + "\n$[${a}]",
        "a long sum": lambda n: "a=" + "(9*" * n + "9" + ")" * n + "\n$[dd+${a}]",
    },
)


def _check_sql(text):
    parameters, sql = split(text)
    for product in (Product.MYSQL, Product.POSTGRES, Product.SQLITE):
        is_query(sql, product)
        with refusing(ConfigError, JobError):
            statements = statements_of(sql, parameters, product)
        for statement in statements:
            # As a driver does: it raises unless there is one place for each value.
            sent = statement.sql % tuple(f"{each:f}" if isinstance(each, Decimal) else "?" for each in statement.values)
            assert len(sent) <= 4 * MAX_TEXT_CHARACTERS + 100 * len(text)
            assert _OUTSIDE not in sent or _OUTSIDE in text or "!{" in sql


def _sql(random):
    def token():
        hole = placeholder(random)
        holes = (
            hole,
            hole,
            f"'{hole}'",
            f"'%''{hole}'",
            f"E'\\n{hole}'",
            f"t_{hole}",
            f'"{hole}"',
            f"/* {hole} */",
            "!{a}",
        )
        words = "select = in ( ) , ; - % ? :x between and values create trigger begin end if case $$a$$ 'a\\'' --"
        return random.choice(holes) if random.random() < 0.3 else pick(random, words)

    return definitions(random) + some(random, token, 12, " ")


SQL_STEP = Target(
    _check_sql,
    _sql,
    [*_WORDS, *words('!{ " ` $$ /* */ -- # ; % \\ e9')],
    {
        "statements": lambda n: "select ${n};" * n,
        "brackets": lambda n: "in (" * n + "${n}",
        "open quotes": lambda n: "$a" * n + "'" + "${f}" * n,
        "a value that is nearly SQL": lambda n: (
            "a=" + "1, " * n + "x\nb=(" + ") " * n + "x\nselect 1 = ${a} or 1 = ${b}"
        ),
        "pastes of a long value": lambda n: big(n) + "!{big}" * n,
        "a nested list": lambda n: "a:LIST<" + "[" * n + "\n${a}",
        "a large exponent": lambda n: f"a:DOUBLE<1e{n}0000000\n${{a}}",
        "a large exponent in a list": lambda n: f"a:LIST<[1e-{n}0000000]\n${{a}}",
    },
)


def _scan(parts):
    outputs = Outputs({"a", "b"})
    with refusing(JobError):
        for part in parts:
            outputs.read(part)
    return outputs.values, outputs.undeclared


def _check_outputs(text):
    """How the text is cut makes no difference, short of the limit on lines."""
    by_line = _scan(text.splitlines(keepends=True))
    for size in (1, 7, 65_536) if text.count("\n") < 1000 else ():
        assert _scan(text[start : start + size] for start in range(0, len(text), size)) == by_line


_MARKERS = [*words("${setValue( #{setValue( ${setValue(a= ${setValue(b= )} )} a= c= ) } $ # { ${set x"), "\n"]
OUTPUTS = Target(
    _check_outputs,
    lambda random: some(random, lambda: random.choice(_MARKERS), 12),
    _MARKERS,
    {
        "values": lambda n: "${setValue(a=1)}" * n,
        "open values": lambda n: "${setValue(c=\n" * n,
        "brackets": lambda n: "${setValue(a=" + ")" * n,
    },
)
