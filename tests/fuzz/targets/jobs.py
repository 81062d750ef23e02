"""HOCON, JSON and YAML. What is read can be sent to a server, and printed, and is then still the same."""

import json

from qanat.jobfile.portable import document_from_json, document_to_json
from qanat.jobfile.reading import Format, read_job_text
from qanat.jobfile.sections import PLUGIN_SECTIONS
from qanat.jobfile.tree import ObjectNode, to_plain
from qanat.jobfile.variables import parse_variables
from qanat.jobfile.writing import to_hocon
from qanat.jobfile.yaml_tree import parse_yaml
from qanat.model.errors import ConfigError
from tests.fuzz.target import Target, numbered, pick, refusing, some, words

VARIABLES = parse_variables(["v=1,empty=", 'list=[a,"b,c"]', "again=${v}", "big=" + "x" * 10_000])
_LONGEST_COMPARED = 10_000


def read(text, format):
    with refusing(ConfigError, placed_in=text):
        document = read_job_text(text, VARIABLES, format=format)
    if len(text) > _LONGEST_COMPARED or len(shown := json.dumps(to_plain(document.root))) > _LONGEST_COMPARED:
        return None
    assert document_from_json(json.loads(json.dumps(document_to_json(document)))) == document
    # A variable would be filled again, and a section that is an object would be read as plugins.
    if "${" not in shown and not any(isinstance(document.root.get(name), ObjectNode) for name in PLUGIN_SECTIONS):
        printed = to_hocon(to_plain(document.root))
        assert json.dumps(to_plain(read_job_text(printed, {}).root)) == shown, printed
    return document


def _key(random):
    return pick(random, 'a a b b c source sink env "a" a.b "" 1 é "x\\ny" "include" a-')


def _path(random):
    return some(random, lambda: _key(random), random.choice((1, 1, 3)), "->", least=1)


def _scalar(random):
    return pick(
        random,
        r'1 -0 007 1.10 1e9 true null word /a/b "" "x\t\u00e9\ud83d\ude00" """a"b\n""" "${v}" "${big}" "${no:d}" '
        r'"${table_name}" "a\n\"b" "\"\"\n" ${v} ${list} ${again} ${?no} ${empty}',
    )


def hocon_value(random, depth=3):
    match random.randrange(8 if depth else 4):
        case 0 | 1 | 2:
            return _scalar(random)
        case 3:
            return "${" + random.choice(("", "?", "?")) + _path(random) + "}"
        case 4:
            return "[" + some(random, lambda: hocon_value(random, depth - 1), 3, random.choice(",\n")) + "]"
        case 5:
            return some(random, lambda: hocon_value(random, depth - 1), 2, random.choice(("", " ")), least=2)
    return "{" + _entries(random, depth - 1) + "}"


def _entries(random, depth=3):
    def entry():
        return _path(random) + random.choice((" = ", " = ", " = ", ":", " += ")) + hocon_value(random, depth)

    return some(random, entry, 4, random.choice(("\n", ", ", " # note\n", "\r\n", " // note\n\n")))


HOCON = Target(
    lambda text: read(text, Format.HOCON),
    _entries,
    [*words('{ } [ ] ${ ${? -> += = : , " """ \\u # // include required( file( url( ) source ${a} a{ ```'), " "],
    {
        "open lists": lambda n: "a = " + "[" * n,
        "open objects": lambda n: "a {" * n,
        "a long path": lambda n: "a = ${?" + "a->" * n + "a}",
        "a key of many words": lambda n: "a " * n + "= 1",
        "blank lines": lambda n: "\n" * n,
        "digits": lambda n: "a = " + "1" * n + "e" + "9" * n + "x",
        "escapes": lambda n: 'a = "' + "\\u00e9" * n + '"',
        "quotes": lambda n: 'a = """' + '"" ' * n,
        "open variables": lambda n: 'a = "' + "${x" * n + "${x:" * n + '}"',
        "a large variable": lambda n: 'a = "' + "${big}" * n + '"',
        "appends": lambda n: "a += 1\n" * n,
        "merges": lambda n: numbered("a { k@ = 1 }\n", n),
        "joined objects": lambda n: "b { x = 1 }\na = " + numbered("{ k@ = 1 } ${b} ", n),
        "copies of a wide object": lambda n: "a {" + numbered("k@ = 1\n", n) + "}\n" + numbered("b@ = ${a}\n", n),
        "copies of a long text": lambda n: f"a = {'x' * 16 * n}\n" + "b += ${a}\n" * n,
        "references to itself": lambda n: "a = x\n" + "a = ${a}x\n" * n,
        "absent references": lambda n: "a = 1\n" + "a = ${?no}\n" * n,
        "a chain": lambda n: numbered("a@ = ${?a^}\n", n),
        "doubled text": lambda n: "a0 = x\n" + numbered("a^ = ${a@}${a@}\n", n),
        "doubled nothing": lambda n: 'a0 = ""\n' + numbered("a^ = ${a@}${a@}\n", n),
        "a doubled tree": lambda n: "a0 = 1\n" + numbered("a^ = { l = ${a@}, r = ${a@} }\n", n),
        "sections": lambda n: "source { A {} }\n" * n,
    },
)


def _plain(random, depth=3):
    match random.randrange(4 if depth else 2):
        case 0 | 1:
            return random.choice((None, True, 0, -7, 10**30, "", "x", 'a"\n\\', "\U0001f600\0", "${v}", "a: b", "\t"))
        case 2:
            return [_plain(random, depth - 1) for _ in range(random.randrange(4))]
    return {pick(random, "a b c é a.b <<"): _plain(random, depth - 1) for _ in range(random.randrange(4))}


def _json_text(random):
    return json.dumps({"a": _plain(random)}, indent=random.choice((None, 1)), ensure_ascii=random.random() < 0.5)


def _check_json(text):
    """What it accepts, the standard library reads the same."""

    def whole(digits):
        return digits if len(digits.lstrip("-")) > 100 or digits == "-0" else int(digits)

    document = read(text, Format.JSON)
    try:
        theirs = json.loads(text, parse_float=str, parse_int=whole)
    except ValueError:  # Ours allows more kinds of white space.
        return
    if document and "${" not in json.dumps(theirs):
        assert to_plain(document.root) == theirs


JSON = Target(
    _check_json,
    _json_text,
    words('{ } [ ] " : , \\u \\ud800 null -0 1.5e3 // "a":'),
    {
        "open lists": lambda n: "[" * n,
        "keys": lambda n: "{" + numbered('"k@": 1,', n) + '"a": 1}',
        "digits": lambda n: '{"a": ' + "9" * n + "}",
    },
)


def _yaml_lines(random, indent=""):
    def line():
        start = f"{indent}{pick(random, 'a b c d e <<')}: "
        if len(indent) < 6 and random.random() < 0.3:
            return start + pick(random, "&x &y #") + "\n" + _yaml_lines(random, indent + "  ")
        written = ("*x", "[*x, *y]", f"|\n{indent}  text", "007", "~", "'it''s'", "!!str 1", "\t1", _json_text(random))
        return start + random.choice(written)

    return some(random, line, 3, "\n", least=1)


def _check_yaml(text):
    with refusing(ConfigError, placed_in=text):
        parse_yaml(text, "w.yaml", tells_kinds=True)


YAML = Target(
    _check_yaml,
    _yaml_lines,
    [*words("{ } [ ] &x *x <<: ! !! !<%ff> ? | >9 --- ... %YAML %TAG \\U \\x # 1:"), "- ", ": ", "\n  "],
    {
        "open lists": lambda n: "a: " + "[" * n,
        "tabs": lambda n: "a: [" + "1,\t" * n + "]",
        "a number in base 60": lambda n: "a: " + "1:" * n + "x",
        "doubled aliases": lambda n: "a0: &a0 x\n" + numbered("a^: &a^ [*a@, *a@]\n", n),
        "aliases of a long text": lambda n: f"a: &a {'x' * 16 * n}\nb: [" + "*a," * n + "]",
        "merges": lambda n: "a: &a {" + numbered("k@,", n) + "}\n<<: [*a, " + "{}," * n + "]",
    },
)
