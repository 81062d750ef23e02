"""Jobs written in SQL."""

from qanat.jobfile.reading import Format
from tests.fuzz.target import Target, numbered, pick, some, words
from tests.fuzz.targets.jobs import hocon_value, read


def _tables(sink_options=""):
    return (
        "CREATE TABLE t WITH ('connector' = 'FakeSource', 'type' = 'source');\n"
        f"CREATE TABLE s WITH ('connector' = 'Console', 'type' = 'sink'{sink_options});\n"
    )


def _option(random):
    hocon = "'[" + hocon_value(random, 2).replace("'", "''") + "]'"
    value = random.choice((hocon, pick(random, r"""1 -1.5 'it''s' "x" '\t\u00e9' ${v} '${v}' '{}'""")))
    return f", {pick(random, '''a 'b' `c.d` 'plugin_input' ''')} = {value}"


def _query(random):
    columns = pick(random, "* a,b f(a,(b)) 'x;y' `from` a/*c*/ t.from EXTRACT(DAY/**/FROM/**/d)")
    return f"SELECT {columns} FROM {pick(random, 't t `t` db.t')}" + random.choice(("", " WHERE a > 1 -- why\n"))


def _job(random):
    statements = [
        random.choice(("", "/* note */", f"/* config\nenv {{ a = {hocon_value(random, 1)} }}\n-- note\n*/\n")),
        _tables(some(random, lambda: _option(random), 3)),
        random.choice(
            ("", f"create temporary table if not exists u (a int) as {_query(random)}; insert into s select u;")
        ),
        some(random, lambda: f"INSERT INTO s {random.choice(('SELECT t', _query(random)))};\n", 2, least=1),
    ]
    random.shuffle(statements)
    return "\n".join(statements)


def _name(n, step):
    return "".join(chr(0x4E00 + each * step % 211) for each in range(n))


SQL_JOB = Target(
    lambda text: read(text, Format.SQL),
    _job,
    [*words("' '' \" ` ( ) ; , . = -- /* */ ${ \\ SELECT FROM AS WITH INSERT INTO CREATE TABLE"), "/* config\n"],
    {
        "comments": lambda n: "/**/ --\n" * n,
        "config blocks": lambda n: "/* config\na += 1\n*/\n" * n + _tables() + "INSERT INTO s SELECT t",
        "brackets": lambda n: _tables() + "INSERT INTO s SELECT " + "(" * n + ")" * n + " FROM t",
        "doubled quotes": lambda n: _tables(", a = '[" + "'',''," * n + "]'") + "INSERT INTO s SELECT t",
        "inserts": lambda n: _tables() + "INSERT INTO s SELECT * FROM t;" * n,
        "a chain of tables": lambda n: (
            _tables().replace(" t ", " t0 ") + numbered("CREATE TABLE t^ AS SELECT * FROM t@;", n)
        ),
        "inserts into a sink of many values": lambda n: (
            _tables(", a = '{" + "b=1," * n + "}'") + "INSERT INTO s SELECT t;" * n
        ),
        "inserts into a sink of a long text": lambda n: (
            _tables(", a = '${x:" + " " * 64 * n + "}.'") + "INSERT INTO s SELECT t;" * n
        ),
        "a long misspelt name": lambda n: (
            _tables().replace(" s ", f" {_name(n, 1)} ") + f"INSERT INTO {_name(n, 2)} SELECT t"
        ),
    },
)
